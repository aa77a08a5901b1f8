//! Deciding what to measure, and measuring it.
//!
//! ```text
//! survey the pairs → for each class: scout the boundaries → sweep → refine → race → sweep on
//! ```

mod pairs;
mod plan;
mod provenance;
mod races;
mod scout;
mod session;

use bench_mpi::{Host, Stop};
use rand::SeedableRng;

pub use pairs::{Route, default_route};
pub use provenance::provenance;
pub use session::{Recorder, Session, task};

use crate::fit::{ClassData, Pins};

use crate::sim::Random;
use crate::{Bytes, Result, Time};

/// The share of the budget that goes to measuring. The rest is for starting, fitting and drawing.
const MEASURING_SHARE: f64 = 0.7;
/// A point is precise enough when its 95% interval reaches this share of it.
const PRECISION: f64 = 0.002;
/// Rounds before each look at a fit. Fewer would let one disturbed round mislead it.
const PILOT_ROUNDS: u32 = 3;

pub struct Settings {
    pub budget: Time,
    pub max_size: Bytes,
    pub pins: Pins,
}

/// Measures every class of paths that the ranks span.
pub fn calibrate(session: &mut Session, settings: &Settings) -> Result<()> {
    let end = session.now() + settings.budget * MEASURING_SHARE;
    let routes = pairs::routes(session, settings.budget * (0.1 * MEASURING_SHARE))?;

    for (index, route) in routes.iter().enumerate() {
        let share = route.weight() / routes[index..].iter().map(Route::weight).sum::<f64>();
        // A survey that overran must not leave nothing for the classes.
        let budget = (end - session.now()).max(settings.budget * (0.1 * MEASURING_SHARE)) * share;
        measure_class(session, route, settings, budget)?;
    }
    Ok(())
}

fn measure_class(
    session: &mut Session,
    route: &Route,
    settings: &Settings,
    budget: Time,
) -> Result<()> {
    let end = session.now() + budget;
    let mut random = Random::seed_from_u64(session.seed());
    let scouted = scout::scout(session, route, settings.max_size, budget)?;
    let mut plan = plan::Plan::new(scouted, route, budget, &mut random);
    let sweep = |session: &mut Session, plan: &plan::Plan, rounds: u32| {
        let mut pace = session.pace(Stop::Together, end - session.now(), rounds);
        pace.fewest_rounds = if rounds == PILOT_ROUNDS { rounds } else { 1 };
        session.sweep("measuring", route, &plan.points, &pace, PRECISION).map(drop)
    };
    let so_far = |session: &Session| {
        let series =
            session.series().iter().filter(|series| series.class.as_deref() == Some(route.class));
        ClassData::new(route.class.into(), &series.collect::<Vec<_>>())
    };

    sweep(session, &plan, PILOT_ROUNDS)?;
    let data = so_far(session);
    plan.refine(&data, &data.machine(&settings.pins));

    // Ranks that take turns on a core would show the scheduler's order, not the switch's.
    let hosts: Vec<&Host> = route.ranks.iter().map(|rank| &session.hosts()[rank.index()]).collect();
    if route.ranks.len() > 3 && !Host::share_cores(&hosts) {
        sweep(session, &plan, PILOT_ROUNDS)?;
        let second = so_far(session).machine(&settings.pins);
        for size in plan.add_race_sizes(&second) {
            races::run(session, route, size, &second, &mut random)?;
        }
        plan.refine_scan(&second);
    }
    sweep(session, &plan, u32::MAX)
}
