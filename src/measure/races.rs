//! Senders competing for one output, started in a new order each time.

use bench_mpi::{Experiment, Task, Trial};
use rand::seq::SliceRandom;

use super::{Route, Session};
use crate::measurements::{Pattern, Point, Role, Row};
use crate::model::Machine;
use crate::sim::Random;
use crate::{Bytes, Result, Time};

/// Three senders can cycle in two ways, so FIFO repeats one in nearly all of these with chance 1 in 10⁴.
const RACES: u32 = 24;
const MESSAGES_EACH: u32 = 24;

pub fn run(
    session: &mut Session,
    route: &Route,
    size: Bytes,
    machine: &Machine,
    random: &mut Random,
) -> Result<()> {
    let senders = &route.ranks[1..];
    let point = Point {
        window: MESSAGES_EACH,
        peers: senders.len() as u32,
        ..Point::new(Pattern::Race, size)
    };
    // About one message apart: enough to fix the order, while the output stays busy.
    let spacing = machine
        .predict(&Point { window: 1, peers: 1, pattern: Pattern::FanIn, ..point })
        .unwrap_or_default();
    let mut starts: Vec<Time> =
        (0..senders.len()).map(|place| (spacing * (0.7 * place as f64)).into()).collect();
    let mut series = route.series(Role::Fit, session.hosts());

    for race in 0..RACES {
        if session.is_late() {
            break;
        }
        starts.shuffle(random);
        let task = Task {
            experiment: Experiment::Race { starts: starts.clone() },
            size,
            ranks: route.ranks.clone(),
        };
        let trial = Trial::new(task, MESSAGES_EACH);
        let (round, outcomes) =
            session.run("racing", f64::from(race) / f64::from(RACES), &[trial])?;
        let row = |arrival: &bench_mpi::Arrival| {
            let sender = senders.iter().position(|&rank| rank == arrival.from)?;
            Some(Row {
                round,
                sender: sender as u32,
                ..Row::new(Point { delay: starts[sender], ..point }, arrival.at.into())
            })
        };
        series.rows = outcomes[0].arrivals.iter().filter_map(row).collect();
        session.keep(&series)?;
    }
    Ok(())
}
