//! A flow as a chain of the closed network, given the waits in the switches.

use itertools::Itertools;

use super::{Chain, Visit};
use crate::Rank;
use crate::analysis::cargo::{Cargo, FlowCargo};
use crate::analysis::fabric::{Fabric, Passage};
use crate::analysis::moments::{Moments, ratio};
use crate::analysis::symmetry::totals;
use crate::network::HostId;
use crate::scenario::Load;

/// A chain's visits are its sender's two, then those to receivers, then the reply's.
pub const SENDER_VISITS: usize = 2;

/// The part of a cycle that is a message's delay.
pub struct Way {
    pub receivers: usize,
    pub setup: f64,
    pub transfer: f64,
}

pub struct Chains<'a> {
    fabric: &'a Fabric<'a>,
    passages: &'a [Passage],
    /// By flow.
    messages: &'a [FlowCargo],
    replies: &'a [FlowCargo],
    /// By host: the rates of its messages and of its replies, each times the DMA of a first packet.
    next: Vec<[(f64, f64); 2]>,
    /// By rank: the receives that share a poll.
    outstanding: Vec<f64>,
    load: Load,
}

/// A message between two ranks, with nothing queued before it.
#[derive(Clone, Copy, Default, derive_more::Add, derive_more::Mul)]
struct Leg {
    /// How long it keeps the sender's interface.
    service: Moments,
    setup: f64,
    transfer: f64,
}

impl<'a> Chains<'a> {
    pub fn new(
        (fabric, passages): (&'a Fabric, &'a [Passage]),
        [messages, replies]: [&'a [FlowCargo]; 2],
        rates: &[f64],
        load: Load,
    ) -> Chains<'a> {
        let workload = &fabric.scenario.workload;
        let mut next = vec![[(0.0, 0.0); 2]; fabric.scenario.network.host_count() as usize];
        let mut add = |rank: Rank, kind: usize, cargo: &FlowCargo, rate: f64| {
            let (rate, sums) =
                (rate * (1.0 - cargo.local_share), &mut next[workload.host(rank).index()][kind]);
            *sums = (sums.0 + rate, sums.1 + rate * cargo.remote.first_dma);
        };
        for (index, flow) in workload.flows.iter().enumerate() {
            add(flow.from, 0, &messages[index], rates[index]);
            for (to, share) in workload.receivers(flow).filter(|_| flow.window.is_some()) {
                add(to, 1, &replies[index], rates[index] * share);
            }
        }
        Chains {
            fabric,
            passages,
            messages,
            replies,
            next,
            outstanding: workload.outstanding(),
            load,
        }
    }

    pub fn of(&self, index: usize) -> (Chain, Way) {
        let scenario = self.fabric.scenario;
        let (workload, flow) = (&scenario.workload, &scenario.workload.flows[index]);
        let (cargo, reply) = (&self.messages[index], &self.replies[index]);
        let visit = |station: usize, per_cycle: f64, pieces: f64, time: Moments| Visit {
            station,
            per_cycle,
            pieces,
            service: time.mean / pieces,
            variability: time.variability(),
        };
        let processor = |rank: Rank, per_cycle, time| visit(rank.index(), per_cycle, 1.0, time);
        let interface = |rank: Rank, per_cycle, cargo: &FlowCargo, time| {
            let station = workload.ranks() as usize + workload.host(rank).index();
            visit(station, per_cycle, cargo.remote.packets, time)
        };
        let receivers = workload.receivers(flow).collect_vec();
        let legs = receivers.iter().map(|&(to, share)| self.leg(flow.from, to, cargo) * share);
        let (there, remote) = (legs.fold(Leg::default(), |a, b| a + b), 1.0 - cargo.local_share);
        let mut visits = vec![
            processor(flow.from, 1.0, cargo.blend(|cargo| cargo.send)),
            interface(flow.from, remote, cargo, there.service * ratio(1.0, remote)),
        ];
        let receive = |rank: Rank, per_cycle, cargo: &FlowCargo| {
            let polls = flow.window.map_or(0.0, |_| self.outstanding[rank.index()].recip());
            let time = cargo.blend(|cargo| cargo.receive.then(Moments::fixed(cargo.poll * polls)));
            processor(rank, per_cycle, time)
        };
        visits.extend(receivers.iter().map(|&(to, share)| receive(to, share, cargo)));
        let mut unhindered = there.setup + there.transfer;
        if flow.window.is_some() {
            for &(to, share) in &receivers {
                let back = self.leg(to, flow.from, reply);
                visits.push(processor(to, share, reply.blend(|reply| reply.send)));
                visits.extend(
                    self.crosses(to, flow.from).then(|| interface(to, share, reply, back.service)),
                );
                unhindered += share * (back.setup + back.transfer);
            }
            visits.push(receive(flow.from, 1.0, reply));
            // A lone request meets no other, yet must wait for its own polls.
            let demands =
                visits.iter().map(|visit| (visit.station, visit.per_cycle * visit.time()));
            let processors = totals(demands.filter(|demand| demand.0 < workload.ranks() as usize));
            unhindered = processors.iter().map(|demand| demand.1).fold(unhindered, f64::max);
        }
        let chain = Chain {
            population: flow.window.map_or(f64::INFINITY, f64::from),
            offered: scenario.interval(index, self.load).map(|time| time.0.recip()),
            unhindered,
            visits,
        };
        (chain, Way { receivers: receivers.len(), setup: there.setup, transfer: there.transfer })
    }

    fn crosses(&self, from: Rank, to: Rank) -> bool {
        let workload = &self.fabric.scenario.workload;
        workload.host(from) != workload.host(to) || workload.local.is_none()
    }

    fn leg(&self, from: Rank, to: Rank, cargo: &FlowCargo) -> Leg {
        if !self.crosses(from, to) {
            return Leg { transfer: cargo.local.mean_unhindered(), ..Leg::default() };
        }
        let (scenario, cargo) = (self.fabric.scenario, &*cargo.remote);
        let [from, to] = [from, to].map(|rank| scenario.workload.host(rank));
        let passage = self.fabric.between(self.passages, from, to);
        let entry = self.fabric.entry(from).map(|entry| self.fabric.kinds.turns[entry].mass);
        let slowness = entry.map_or(1.0, |mass| ratio(mass.wire.mean, mass.bytes_time).max(1.0));
        let own = (cargo.wire.mean * slowness).max(cargo.drain.mean) - cargo.wire.mean;
        let blocking = passage.wait.then(Moments::fixed(own / cargo.packets));
        let (service, later) = self.service(from, cargo, blocking);
        Leg {
            service,
            setup: passage.switches * scenario.machine.switch.hop.0 + passage.wait.mean,
            transfer: cargo.mean_unhindered()
                + later
                + cargo.wire.mean * (slowness - 1.0) / cargo.packets,
        }
    }

    /// Each packet keeps an interface for its own time and its waits, or for the DMA of the packet
    /// behind it if that is longer. Also gives the delay that this adds to the later packets.
    fn service(&self, host: HostId, cargo: &Cargo, blocking: Moments) -> (Moments, f64) {
        let felt = |idle: f64| blocking.beyond(idle).mean;
        let later = (cargo.packets - 1.0) * felt(cargo.idle_within);
        let (last, next) = (cargo.last_wire, self.next[host.index()]);
        let ending = next.map(|(rate, dma)| {
            let idle = (ratio(dma, rate) - last).max(0.0);
            rate * (last + idle + felt(idle))
        });
        let ending = ratio(ending[0] + ending[1], next[0].0 + next[1].0);
        let feed = cargo.feed.mean - cargo.ending;
        let mean = (feed + later + ending).max(cargo.gap);
        // The packets of a message meet the same rivals, so their waits vary together.
        let waits = blocking.variability() * (cargo.packets * blocking.mean).powi(2);
        let stretch = 1.0 + ratio(later, cargo.feed.mean);
        let variance = cargo.feed.variability() * (cargo.feed.mean * stretch).powi(2) + waits;
        (Moments::with_exponential_tail(mean, mean * mean + variance), later)
    }
}
