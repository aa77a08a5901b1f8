//! What messages of one distribution of sizes ask of each stage.

use std::sync::Arc;

use itertools::Itertools;

use super::moments::{Moments, ratio};
use super::symmetry::totals;
use crate::model::closed_form::Path;
use crate::model::{Machine, Stage};
use crate::scenario::{Scenario, Sizes};
use crate::{Bytes, Micros};

/// Times are those of a whole message, unless they say otherwise.
#[derive(Debug, Default)]
pub struct Cargo {
    /// The times from send to receive with no wait and no switch, and their probabilities.
    pub unhindered: Vec<(f64, f64)>,
    pub packets: f64,
    pub wire: Moments,
    /// The wire times of a message's packets, each taken alone, added up.
    pub packet_wires: Moments,
    /// The wire time of all but the first packet.
    pub later: f64,
    /// The time for which it keeps the next message from the receiver.
    pub drain: Moments,
    /// The time for which it keeps the next from the sender's interface, and that packet by packet.
    pub feed: Moments,
    pub packet_feeds: Moments,
    /// For how long packets can be blocked before the interface is held up, and their shares.
    pub idle_links: Vec<(f64, f64)>,
    /// The same for the packets before the last, on average.
    pub idle_within: f64,
    /// The send DMA of its first packet, the wire time of its last, and the last's part of `feed`.
    pub first_dma: f64,
    pub last_wire: f64,
    pub ending: f64,
    pub gap: f64,
    pub send: Moments,
    pub receive: Moments,
    pub poll: f64,
    /// The receive overhead, as far as the link has already spaced messages by it.
    pub spaced_receive: Moments,
    /// The wire time of what one switch input stores.
    pub slack: f64,
    /// Whether every packet's wire time is a whole number of scan steps.
    pub is_in_step: bool,
}

/// A message's full packets and its last one: how many, and the time of each stage.
#[derive(Clone, Copy)]
struct Packets {
    count: f64,
    send_dma: f64,
    wire: f64,
    receive_dma: f64,
}

fn cut(machine: &Machine, size: Bytes) -> [Packets; 2] {
    let (costs, (full, rest)) = (machine.costs(size), machine.packets.split(size));
    let first = machine.packets.mtu.filter(|_| full > 0).unwrap_or(rest);
    [(full as f64, first), (1.0, rest)].map(|(count, payload)| Packets {
        count,
        send_dma: costs[Stage::SendDma].at(payload).0,
        wire: costs[Stage::Wire].at(payload + machine.packets.header).0,
        receive_dma: costs[Stage::ReceiveDma].at(payload).0,
    })
}

/// Joins equal times, and scales the weights to a sum of 1.
fn distribution(times: impl Iterator<Item = (f64, f64)>) -> Vec<(f64, f64)> {
    let times = totals(times.map(|(time, weight)| (time.to_bits(), weight)));
    let all: f64 = times.iter().map(|time| time.1).sum();
    times.into_iter().map(|(time, weight)| (f64::from_bits(time), weight / all)).collect()
}

impl Cargo {
    pub fn new(machine: &Machine, sizes: &Sizes) -> Cargo {
        let atoms = sizes.law.tail_atoms().into_iter().map(|(at, chance)| (sizes.at(at), chance));
        let atoms = atoms.map(|(size, chance)| (size, cut(machine, size), chance)).collect_vec();
        // An interface holds two packets, so its link and its DMA work on neighbours, and the slower
        // counts. At a sender the first packet of any message may come next, and at a receiver any packet.
        let sending = distribution(atoms.iter().map(|(_, cut, chance)| (cut[0].send_dma, *chance)));
        let receiving = distribution(atoms.iter().flat_map(|(_, cut, chance)| {
            cut.map(|packets| (packets.receive_dma, packets.count * chance))
        }));
        let mut cargo = Cargo { is_in_step: true, ..Cargo::default() };
        for (size, cut, chance) in atoms {
            cargo.add(machine, size, cut, &receiving, chance);
            cargo.add_feed(cut, machine.costs(size)[Stage::Gap].at(size).0, &sending, chance);
        }
        cargo.idle_within = ratio(cargo.idle_within, cargo.packets - 1.0);
        cargo.idle_links = distribution(cargo.idle_links.into_iter());
        cargo
    }

    pub fn mean_unhindered(&self) -> f64 {
        self.unhindered.iter().map(|(time, chance)| time * chance).sum()
    }

    fn add(
        &mut self,
        machine: &Machine,
        size: Bytes,
        cut: [Packets; 2],
        before: &[(f64, f64)],
        chance: f64,
    ) {
        let (costs, switch) = (machine.costs(size), machine.switch);
        let (mut wire, mut drain) = (0.0, 0.0);
        for packets in cut {
            wire += packets.count * packets.wire;
            drain += packets.count
                * before.iter().map(|(dma, share)| share * dma.max(packets.wire)).sum::<f64>();
            self.packets += packets.count * chance;
            self.packet_wires += Moments::fixed(packets.wire) * (packets.count * chance);
            let steps = packets.wire / switch.scan_step.0;
            self.is_in_step &= (steps - steps.round()).abs() < 1e-6;
        }
        let weighted = |time: f64| Moments::fixed(time) * chance;
        let receive = costs[Stage::ReceiveOverhead].at(size).0;
        self.wire += weighted(wire);
        self.later += chance * (wire - cut[0].wire);
        self.drain += weighted(drain);
        self.send += weighted(costs[Stage::SendOverhead].at(size).0);
        self.receive += weighted(receive);
        self.poll += chance * costs[Stage::Poll].at(size).0;
        self.spaced_receive += weighted(receive.min(drain));
        self.slack += chance * costs[Stage::Wire].per_byte.0 * switch.buffer.as_f64();
        let path = Path { scan: Micros(0.0), switches: 0, ..machine.path() };
        self.unhindered.push((path.message(&costs, size).one_way.0, chance));
    }

    fn add_feed(&mut self, [full, last]: [Packets; 2], gap: f64, next: &[(f64, f64)], chance: f64) {
        let least = gap / (full.count + 1.0);
        let pace = |wire: f64, dma: f64| wire.max(dma).max(least);
        let ending = next.iter().map(|&(dma, share)| Moments::fixed(pace(last.wire, dma)) * share);
        let (ending, mut feed): (Moments, f64) = (ending.sum(), 0.0);
        for (count, dma) in
            [((full.count - 1.0).max(0.0), full.send_dma), (full.count.min(1.0), last.send_dma)]
        {
            let time = pace(full.wire, dma);
            feed += count * time;
            self.packet_feeds += Moments::fixed(time) * (count * chance);
            self.idle_links.push((time - full.wire, count * chance));
            self.idle_within += (time - full.wire) * count * chance;
        }
        self.feed += Moments::fixed(feed).then(ending) * chance;
        self.packet_feeds += ending * chance;
        self.first_dma += chance * full.send_dma;
        self.last_wire += chance * last.wire;
        self.ending += chance * ending.mean;
        self.gap += chance * gap;
        self.idle_links.push(((ending.mean - last.wire).max(0.0), chance));
    }
}

/// A flow's messages, over the network and within their host.
#[derive(Clone)]
pub struct FlowCargo {
    pub remote: Arc<Cargo>,
    pub local: Arc<Cargo>,
    pub local_share: f64,
}

impl FlowCargo {
    /// For each flow, with its own sizes or else with `sizes`. Flows alike share their costs.
    pub fn of_flows(scenario: &Scenario, sizes: Option<&Sizes>) -> Vec<FlowCargo> {
        let workload = &scenario.workload;
        let ranks_on = workload.ranks_on(scenario.network.host_count());
        let mut latest: Option<(&Sizes, FlowCargo)> = None;
        let cargoes = workload.flows.iter().map(|flow| {
            let sizes = sizes.unwrap_or(&flow.size);
            latest.take_if(|latest| latest.0 != sizes);
            let (_, like) = latest.get_or_insert_with(|| {
                let remote = Arc::new(Cargo::new(&scenario.machine, sizes));
                let local = workload.local.as_ref().map(|local| Arc::new(Cargo::new(local, sizes)));
                let local = local.unwrap_or(remote.clone());
                (sizes, FlowCargo { remote, local, local_share: 0.0 })
            });
            let host = workload.host(flow.from);
            let neighbours = ranks_on[host.index()] - f64::from(!workload.to_self);
            let listed = flow.to.targets.iter().filter(|target| workload.host(target.0) == host);
            let at_home = workload.spread_share(flow) * neighbours
                + listed.map(|target| target.1).sum::<f64>();
            FlowCargo { local_share: at_home * f64::from(workload.local.is_some()), ..like.clone() }
        });
        cargoes.collect()
    }

    /// A processor's time for a message, wherever it goes.
    pub fn blend(&self, time: impl Fn(&Cargo) -> Moments) -> Moments {
        time(&self.remote) * (1.0 - self.local_share) + time(&self.local) * self.local_share
    }
}
