//! What the experiments measure when they run on the simulator.

use bench_mpi::{Conductor, Trial};
use itertools::Itertools;

use crate::measure::task;
use crate::measurements::{Pattern, Point};
use crate::model::Machine;
use crate::network::{Network, Shape};
use crate::simulated::Simulated;
use crate::{Micros, Rank, Result};

/// Enough to average over the phases of a scanning switch.
const MESSAGES: u32 = 32;
/// A point with more packets than this in one window would take seconds to simulate.
const MOST_PACKETS: u64 = 2_000_000;
/// Keeps the simulator's clock from overflowing over thousands of points.
const LONGEST_WINDOW: Micros = Micros(1e7);
const MOST_PEERS: u32 = 255;

/// The time of each point, or `None` for one that cannot be run.
pub fn simulate(
    machine: &Machine,
    points: impl IntoIterator<Item = Point>,
) -> Result<Vec<Option<Micros>>> {
    let points = points.into_iter().collect_vec();
    let others = points.iter().map(|point| point.peers.min(MOST_PEERS)).max().unwrap_or(1);
    let network = Network::of(&Shape::Crossbar { hosts: others + 1 })?;
    let machine = &machine.on_one_switch(others);
    let ranks = (0..=others).map(Rank).collect_vec();
    let time = |conductor: &mut Conductor, point: &Point| {
        let packets =
            (machine.packets.split(point.size).0 + 1) * u64::from(point.window * point.peers);
        let task = task(point, &ranks).filter(|_| packets <= MOST_PACKETS)?;
        (machine.predict(point)? * f64::from(point.window * point.peers) <= LONGEST_WINDOW)
            .then_some(())?;
        // A late receive read from a log does not say how late it was.
        (point.pattern != Pattern::LateReceive || point.delay.ps() > 0).then_some(())?;
        let messages = if packets > 256 { 2 } else { MESSAGES }.next_multiple_of(task.period());
        let trial = Trial::new(task, messages);
        Some(Micros(conductor.run(&trial).ok()?.elapsed.us() / trial.timed_messages()))
    };
    let simulated = Simulated { machine, network: &network, noise: 0.0, seed: 0 };
    simulated.run(|conductor| points.iter().map(|point| time(conductor, point)).collect())
}
