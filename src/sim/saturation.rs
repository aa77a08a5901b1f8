//! The load at which the first source becomes unstable, found in one run by steering all rates.

use super::driver::Driver;
use crate::Time;
use crate::scenario::{Load, Scenario};

/// The backlog that a queued message is kept in, on average. The result reads low by about the
/// share of the time that such a queue is empty, which is under 1% once it is scaled.
const BACKLOG: f64 = 300.0;
const MESSAGES_PER_FLOW: usize = 20;
/// How far the load is moved from the throughput, and how fast that estimate forgets.
const GAIN: f64 = 0.3;
const MEMORY: f64 = 0.9;

/// How many times the backlog, and so the run, must be longer than for exponential sizes. A queue of
/// a given length is empty as often as a wait in it is long.
pub fn saturation_effort(scenario: &Scenario) -> f64 {
    let efforts = scenario.workload.flows.iter().map(|flow| (1.0 + flow.size.law.variance()) / 2.0);
    efforts.fold(1.0, f64::max)
}

/// Simulates about so many packets times the effort, and measures the last two thirds. All flows
/// must follow the load.
pub fn saturation_load(scenario: &Scenario, packets: u64, seed: u64) -> Load {
    let (flows, effort) = (scenario.workload.flows.len(), saturation_effort(scenario));
    let packets = (packets as f64 * effort) as u64;
    let rates = (0..flows).filter_map(|flow| scenario.interval(flow, Load(1.0)));
    let full_rate: f64 = rates.map(|interval| interval.0.recip()).sum();
    let round = MESSAGES_PER_FLOW * flows;
    let mut driver = Driver::new(scenario, Load(1.0), seed);
    let (mut seen, mut accepted, mut rounds, mut measured_us) = (0, None, 0.0, 0.0);
    while seen < packets {
        let start = driver.engine.now();
        let records = std::iter::from_fn(|| driver.next_before(Time::NEVER)).take(round);
        seen += records.map(|record| record.packets).sum::<u64>().max(1);
        let round_us = (driver.engine.now() - start).us();
        if 3 * seen > packets {
            (rounds, measured_us) = (rounds + 1.0, measured_us + round_us);
        }
        let latest = round as f64 / round_us / full_rate;
        let smooth = accepted.map_or(latest, |known: f64| MEMORY * known + (1.0 - MEMORY) * latest);
        accepted = Some(smooth);
        let backlogs = driver.backlogs();
        let backlog =
            backlogs.iter().map(|b| b * b).sum::<f64>() / backlogs.iter().sum::<f64>().max(1.0);
        driver
            .set_load(Load(smooth * (1.0 + GAIN * (1.0 - backlog / (BACKLOG * effort)).max(-2.0))));
    }
    Load(rounds * round as f64 / measured_us / full_rate)
}
