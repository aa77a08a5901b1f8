//! The network with its traffic, as every method sees it, and what a method says about it.

use derive_more::{Add, AddAssign, Mul, Sub};
use itertools::Itertools;

use super::cargo::FlowCargo;
use super::demand::Demand;
use super::moments::{Moments, ratio};
use super::symmetry::Kinds;
use super::turns::Turns;
use crate::model::Arbitration;
use crate::network::{ChannelId, HostId};
use crate::scenario::Scenario;

pub struct Fabric<'a> {
    pub scenario: &'a Scenario,
    pub turns: Turns,
    pub kinds: Kinds,
    /// The time of an output to move to its next input.
    pub scan_step: f64,
}

/// What a request meets at one turn, or at several. Weighted sums of these are mixtures.
#[derive(Clone, Copy, Debug, Default, Add, AddAssign, Sub, Mul)]
pub struct Passage {
    /// The delay that is charged to these turns. The rest is charged to the source's queue.
    pub wait: Moments,
    /// The mean wait of a header.
    pub claim: f64,
    /// The chance of meeting no other packet.
    pub clear: f64,
    pub switches: f64,
    /// The part of `wait` that passes even then, until the scans come round.
    pub scanning: f64,
}

impl Passage {
    pub fn nothing() -> Passage {
        Passage { clear: 1.0, ..Passage::default() }
    }

    fn then(self, other: Passage) -> Passage {
        Passage {
            wait: self.wait.then(other.wait),
            clear: self.clear * other.clear,
            ..self + other
        }
    }
}

/// A method's solution at one load.
pub struct Contention {
    /// By kind of turn.
    pub passages: Vec<Passage>,
    /// By kind of channel: how long a request keeps it from the next one.
    pub holding: Vec<Moments>,
    /// By kind of channel. It saturates at 1.
    pub pressure: Vec<f64>,
}

impl<'a> Fabric<'a> {
    pub fn new(demand: &Demand<'a>) -> Fabric<'a> {
        let (scenario, turns) = (demand.scenario, Turns::new(demand));
        let switch = scenario.machine.switch;
        let scan_step =
            switch.scan_step.0 * f64::from(switch.arbitration == Arbitration::RoundRobin);
        Fabric { scenario, kinds: Kinds::new(&scenario.network, &turns), turns, scan_step }
    }

    /// One whole turn of an output over its inputs.
    pub fn scan(&self, output: ChannelId) -> f64 {
        self.scan_step * f64::from(self.scenario.network.scan_length(output))
    }

    /// The kind of the turn into a host's own channel, if it sends anything.
    pub fn entry(&self, host: HostId) -> Option<usize> {
        self.kinds.of_turn[self.turns.entering(self.scenario.network.injection(host)).start]
    }

    /// For each kind of turn, the passage from there to the destinations.
    pub fn onward(&self, passages: &[Passage]) -> Vec<Passage> {
        let mut onward: Vec<Passage> = Vec::with_capacity(passages.len());
        for (turn, passage) in self.kinds.turns.iter().zip(passages) {
            let rest = turn.next.iter().map(|&(next, share)| onward[next] * share);
            onward.push(passage.then(rest.reduce(|a, b| a + b).unwrap_or(Passage::nothing())));
        }
        onward
    }

    pub fn between(&self, passages: &[Passage], from: HostId, to: HostId) -> Passage {
        let route = self.turns.route(&self.scenario.network, from, to);
        let kinds = route.filter_map(|turn| self.kinds.of_turn[turn]);
        kinds.fold(Passage::nothing(), |passage, kind| passage.then(passages[kind]))
    }

    /// The mean passage of a flow's messages to the ranks it lists, or of the replies from them.
    pub fn listed(&self, passages: &[Passage], flow: usize, is_reply: bool) -> Passage {
        let workload = &self.scenario.workload;
        let flow = &workload.flows[flow];
        let (mut sum, mut shares) = (Passage::default(), 0.0);
        for &(rank, share) in &flow.to.targets {
            let (from, to) = (workload.host(flow.from), workload.host(rank));
            if from != to || workload.local.is_none() {
                let (from, to) = if is_reply { (to, from) } else { (from, to) };
                sum += self.between(passages, from, to) * share;
                shares += share;
            }
        }
        sum * ratio(1.0, shares)
    }

    /// For each flow. Those that spread their messages share what a host's other flows leave of
    /// its total, so that no route has to be followed for them.
    pub fn of_flows(
        &self,
        passages: &[Passage],
        rates: &[f64],
        cargoes: &[FlowCargo],
    ) -> Vec<Passage> {
        let (workload, onward) = (&self.scenario.workload, self.onward(passages));
        let mut known =
            vec![(Passage::default(), 0.0, 0.0); self.scenario.network.host_count() as usize];
        let listed = workload.flows.iter().enumerate().map(|(index, flow)| {
            let rate = rates[index] * (1.0 - cargoes[index].local_share);
            let listed = (flow.to.spread == 0.0).then(|| self.listed(passages, index, false));
            let (sum, all, spread) = &mut known[workload.host(flow.from).index()];
            *sum += listed.unwrap_or_default() * rate;
            *all += rate;
            *spread += if listed.is_none() { rate } else { 0.0 };
            listed
        });
        let listed = listed.collect_vec();
        let passages = workload.flows.iter().zip(listed).map(|(flow, listed)| {
            let host = workload.host(flow.from);
            let (sum, all, spread) = known[host.index()];
            let rest = |entry: usize| (onward[entry] * all - sum) * ratio(1.0, spread);
            listed.or(self.entry(host).map(rest)).unwrap_or_default()
        });
        passages.collect()
    }
}
