//! Where the analysis is known to fail, and how long a simulation checks it there.

use super::cargo::Cargo;
use super::symmetry::totals;
use super::{Analysis, Delay, Estimate, Method, Saturation};
use crate::Micros;
use crate::model::Arbitration;
use crate::scenario::{Flow, Law, Load, Pace, Queueing, Scenario};
use crate::sim::{saturation_effort, saturation_load};

/// Shares of the saturation load. Past the last, no error seen is large enough to matter.
const NEAR_SATURATION: std::ops::Range<f64> = 0.7..3.0;
const LIGHT: f64 = 0.2;
const HALF: f64 = 0.5;
/// A rank draws the whole traffic of so many flows, or as much from more.
const CONVERGING: f64 = 2.0;
/// The squared coefficient of variation of sizes.
const VERY_VARIABLE: f64 = 2.0;
const EVEN: f64 = 0.5;
/// As a share of a message's time on the wire.
const LONG_SCAN: f64 = 0.3;
const LEAST_PACKETS: f64 = 4e5;
const MOST_PACKETS: f64 = 4e6;
const MESSAGES_PER_FLOW: f64 = 500.0;
/// The simulator's search needs so many to build up its backlogs and then measure.
const SEARCH_MESSAGES_PER_FLOW: f64 = 8e3;
const MOST_SEARCH_PACKETS: f64 = 1e7;

/// A reason to distrust the analysis. It displays as a clause.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Doubt {
    #[strum(to_string = "the load is near saturation")]
    NearSaturation,
    #[strum(to_string = "sizes vary greatly")]
    VariableSizes,
    #[strum(to_string = "even sizes on fixed routes can fall into a rhythm")]
    PhaseLocking,
    #[strum(to_string = "spacings are not exponential")]
    Spacing,
    #[strum(to_string = "flows converge on one rank, which lengthens the tail")]
    Convergence,
    #[strum(to_string = "flows have windows")]
    Windows,
    #[strum(to_string = "messages have several packets")]
    Trains,
    #[strum(to_string = "switches have buffers")]
    Buffers,
    #[strum(to_string = "links use credits")]
    Credits,
    #[strum(to_string = "links are shaped")]
    Shaped,
    #[strum(to_string = "links have virtual channels or differ in speed")]
    Links,
    #[strum(to_string = "arbitration is by priority")]
    Priority,
    #[strum(to_string = "host stages are slower than the wire")]
    HostBound,
    #[strum(to_string = "scans are long beside a message")]
    SlowScan,
    #[strum(to_string = "Veselov's method is inexact under load")]
    Independence,
}

impl Doubt {
    fn holds_at_any_load(self) -> bool {
        use Doubt::*;
        matches!(self, Windows | Links | Credits | Shaped | VariableSizes)
    }
}

impl Analysis<'_> {
    /// The reasons to check an estimate by simulation.
    pub fn doubts(&self, estimate: &Estimate, saturation: Option<Saturation>) -> Vec<Doubt> {
        let share = estimate.load.zip(saturation).map(|(load, limit)| load.0 / limit.load.0);
        let is_overfull =
            !self.is_closed() && estimate.channels.iter().any(|channel| channel.busy >= 1.0);
        if is_overfull || share.is_some_and(|share| share >= NEAR_SATURATION.end) {
            return Vec::new();
        }
        // Without a saturation load, a delay that is mostly waiting is the sign.
        let is_waiting = |delay: Delay| delay.mean() > delay.transfer * 1.5;
        let is_near = share
            .map_or(!self.is_closed() && estimate.delay.is_none_or(is_waiting), |share| {
                share >= NEAR_SATURATION.start
            });
        let is_loaded = self.scalable.is_none() || share.is_none_or(|share| share > LIGHT);
        let is_spaced =
            self.scenario.workload.flows.iter().any(|flow| flow.spacing != Law::Exponential);
        let mut doubts = self.doubts_under_load();
        doubts.retain(|doubt| is_loaded || doubt.holds_at_any_load());
        let converges =
            !self.is_closed() && share.is_none_or(|share| share > HALF) && self.converges();
        let first = [
            (Doubt::NearSaturation, is_near),
            (Doubt::Spacing, is_spaced),
            (Doubt::Convergence, converges),
        ];
        holding(first).chain(doubts).collect()
    }

    fn converges(&self) -> bool {
        let targets = self.scenario.workload.flows.iter().flat_map(|flow| &flow.to.targets);
        totals(targets.copied()).iter().any(|&(_, flows)| flows >= CONVERGING)
    }

    /// The reasons to distrust the analysis of a loaded network, and so its saturation load.
    pub fn doubts_under_load(&self) -> Vec<Doubt> {
        let Scenario { network, machine, workload, .. } = self.scenario;
        let any = |test: fn(&Flow) -> bool| workload.flows.iter().any(test);
        let cargoes = || self.cargoes.iter().map(|cargo| &*cargo.remote);
        let mean_size = |of: fn(f64, f64) -> f64| {
            workload.flows.iter().map(|flow| flow.size.mean_bytes).reduce(of)
        };
        let is_mixed = mean_size(f64::max) > mean_size(f64::min).map(|least| least * VERY_VARIABLE);
        let is_rigid = |flow: &Flow| flow.size.law.variance() < EVEN && flow.to.spread == 0.0;
        let has_stages =
            network.graph().switch_count() > 1 || workload.queueing == Queueing::PerConnection;
        let is_slow = |c: &Cargo| {
            [c.feed, c.drain, c.send.then(c.receive)]
                .iter()
                .any(|stage| stage.mean > c.wire.mean * 1.01)
        };
        let is_uneven = network.routing().lanes() > 1
            || network.graph().links().iter().any(|link| link.slowness != 1.0);
        let inputs = network.channel_ids().map(|channel| network.scan_length(channel)).max();
        let longest_scan = machine.switch.scan_step.0 * f64::from(inputs.unwrap_or(0));
        let doubts = [
            (Doubt::Windows, self.is_closed()),
            (Doubt::Links, is_uneven),
            (Doubt::Credits, machine.switch.credit.is_some()),
            (Doubt::Shaped, machine.packets.burst > Micros(0.0)),
            (
                Doubt::VariableSizes,
                is_mixed || any(|flow| flow.size.law.variance() > VERY_VARIABLE),
            ),
            (Doubt::PhaseLocking, has_stages && workload.flows.iter().all(is_rigid)),
            (Doubt::Trains, cargoes().any(|cargo| cargo.packets > 1.05)),
            (Doubt::Buffers, cargoes().any(|cargo| cargo.slack > 0.0)),
            (Doubt::Priority, machine.switch.arbitration == Arbitration::FixedPriority),
            (Doubt::HostBound, cargoes().any(is_slow)),
            (Doubt::SlowScan, cargoes().any(|cargo| longest_scan > cargo.wire.mean * LONG_SCAN)),
            (Doubt::Independence, self.method == Method::Veselov),
        ];
        holding(doubts).collect()
    }

    /// How many packets a simulation measures to check one load.
    pub fn check_packets(&self) -> u64 {
        let packets: f64 = self.cargoes.iter().map(|cargo| cargo.remote.packets).sum();
        (packets * MESSAGES_PER_FLOW).clamp(LEAST_PACKETS, MOST_PACKETS) as u64
    }

    /// How many it measures where that was [too rough](super::Finding::has_rough_check).
    pub fn longer_check_packets(&self) -> u64 {
        4 * self.check_packets()
    }

    /// The saturation load by simulation. Absent if some flow does not follow the load, or if the
    /// search would take more than a few seconds.
    pub fn simulated_saturation(&self, seed: u64) -> Option<Load> {
        let flows = &self.scenario.workload.flows;
        let packets: f64 = self.cargoes.iter().map(|cargo| cargo.remote.packets.sqrt()).sum();
        let per_flow = SEARCH_MESSAGES_PER_FLOW.max(LEAST_PACKETS / flows.len() as f64);
        let packets = packets * per_flow;
        let follow = flows.iter().all(|flow| matches!(flow.pace, Pace::Weight(_)));
        let search = || saturation_load(self.scenario, packets as u64, seed);
        (follow && packets * saturation_effort(self.scenario) <= MOST_SEARCH_PACKETS)
            .then(search)
            .filter(|load| load.0.is_normal())
    }
}

fn holding(doubts: impl IntoIterator<Item = (Doubt, bool)>) -> impl Iterator<Item = Doubt> {
    doubts.into_iter().filter(|doubt| doubt.1).map(|doubt| doubt.0)
}
