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

use bench_mpi::{Conductor, Host, Stop};
use rand::SeedableRng;

pub(crate) use pairs::{Route, default_route};
pub(crate) use provenance::provenance;
pub(crate) use session::{Recorder, Session, task};

use crate::fit::{ClassData, Pins};
use crate::measurements::Series;
use crate::sim::Random;
use crate::{Bytes, Result, Time};

/// The share of the budget that goes to measuring. The rest is for starting, fitting and drawing.
const MEASURING_SHARE: f64 = 0.7;
/// A point is precise enough when its 95% interval reaches this share of it.
const PRECISION: f64 = 0.002;
/// Rounds before each look at a fit. Fewer would let one disturbed round mislead it.
const PILOT_ROUNDS: u32 = 3;
/// The points added after those decide the most, so they get this many even on a slow path.
const LAST_ROUNDS: u32 = 6;
/// A shaped link is steady only once its savings are spent, which takes this many times as long
/// if messages come a quarter faster than its rate. The second is a share of the class's budget.
const BURSTS_TO_DRAIN: f64 = 4.0;
const LONGEST_WARM_UP: f64 = 1.0 / 5000.0;

/// A class may overrun its share of the budget by this factor. Then it stops in the middle of a round.
const OVERRUN: f64 = 1.2;
/// A class may always take this long, since less is of no use on a path that needs the time.
const EARLIEST_DEADLINE: Time = Time::from_ms(3000);

/// What a calibration may spend, and what it is told.
pub struct Settings {
    /// About how long the whole run may take, fitting included.
    pub budget: Time,
    /// No message is larger.
    pub max_size: Bytes,
    /// The parameters that are given.
    pub pins: Pins,
}

/// The measurements of a calibration, kept only in memory. `seed` fixes the points and their order.
pub fn series(conductor: &mut Conductor, settings: &Settings, seed: u64) -> Result<Vec<Series>> {
    let mut recorder = ();
    let mut session = Session::new(conductor, &mut recorder, seed, false);
    calibrate(&mut session, settings)?;
    Ok(session.into_series())
}

/// Measures every class of paths that the ranks span, and returns warnings about the budget.
pub(crate) fn calibrate(session: &mut Session, settings: &Settings) -> Result<Vec<String>> {
    let end = session.now() + settings.budget * MEASURING_SHARE;
    let routes = pairs::routes(session, settings.budget * (0.1 * MEASURING_SHARE))?;

    let mut warnings = Vec::new();
    for (index, route) in routes.iter().enumerate() {
        let share = route.weight() / routes[index..].iter().map(Route::weight).sum::<f64>();
        // A survey that overran must not leave nothing for the classes.
        let budget = (end - session.now()).max(settings.budget * (0.1 * MEASURING_SHARE)) * share;
        if session.is_real() {
            session.deadline = session.now() + (budget * OVERRUN).max(EARLIEST_DEADLINE);
        }
        if !measure_class(session, route, settings, budget)? {
            warnings.push(format!("In class '{}', time ran out before every point was measured {PILOT_ROUNDS} times, so the fit is rough. Give a longer --budget.", route.class));
        }
    }
    Ok(warnings)
}

/// Returns whether there was time for the first rounds.
fn measure_class(
    session: &mut Session,
    route: &Route,
    settings: &Settings,
    budget: Time,
) -> Result<bool> {
    let end = session.now() + budget;
    let mut random = Random::seed_from_u64(session.seed());
    let scouted = scout::scout(session, route, settings.max_size, budget)?;
    // The scout runs while the launcher is still busy, and is fitted only if time runs out.
    if !session.is_late() {
        session.disturbance.forget(route.class);
    }
    let warm_up = (scouted.burst * BURSTS_TO_DRAIN).min(budget * LONGEST_WARM_UP);
    let mut plan = plan::Plan::new(scouted, route, session.is_real(), budget, &mut random);
    let sweep = |session: &mut Session, plan: &plan::Plan, rounds: u32| {
        let mut pace = session.pace(Stop::Together, end - session.now(), rounds);
        (pace.warm_up, pace.fewest_thinned_rounds) = (warm_up, LAST_ROUNDS);
        pace.fewest_rounds = if rounds == PILOT_ROUNDS { rounds } else { 1 };
        session.sweep("measuring", route, &plan.points, &pace, PRECISION).map(drop)
    };
    let so_far = |session: &Session| {
        let series =
            session.series().iter().filter(|series| series.class.as_deref() == Some(route.class));
        ClassData::new(route.class.into(), &series.collect::<Vec<_>>())
    };

    sweep(session, &plan, PILOT_ROUNDS)?;
    if session.is_late() {
        return Ok(false);
    }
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
    sweep(session, &plan, u32::MAX)?;
    Ok(true)
}
