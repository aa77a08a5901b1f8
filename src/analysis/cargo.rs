//! What messages of one distribution of sizes ask of each stage.

use std::sync::Arc;

use super::moments::Moments;
use crate::Bytes;
use crate::model::closed_form::Path;
use crate::model::{Machine, Micros, Stage};
use crate::scenario::{Scenario, Sizes};

/// Times are those of a whole message, unless they say otherwise.
#[derive(Debug, Default)]
pub struct Cargo {
    /// The times from send to receive with no wait and no switch, and their probabilities.
    pub unhindered: Vec<(f64, f64)>,
    pub packets: f64,
    pub wire: Moments,
    /// The wire times of a message's packets, each taken alone, added up.
    pub packet_wires: Moments,
    /// The slower of the wire and the receive DMA.
    pub drain: Moments,
    /// The slowest of the gap, the send DMA and the wire.
    pub feed: Moments,
    pub send: Moments,
    pub receive: Moments,
    /// The receive overhead, as far as the link has already spaced messages by it.
    pub spaced_receive: Moments,
    /// The wire time of what one switch input stores.
    pub slack: f64,
    /// Whether every packet's wire time is a whole number of scan steps.
    pub is_in_step: bool,
}

impl Cargo {
    pub fn new(machine: &Machine, sizes: &Sizes) -> Cargo {
        let mut cargo = Cargo { is_in_step: true, ..Cargo::default() };
        for (value, chance) in sizes.law.tail_atoms() {
            cargo.add(machine, sizes.at(value), chance);
        }
        cargo
    }

    pub fn mean_unhindered(&self) -> f64 {
        self.unhindered.iter().map(|(time, chance)| time * chance).sum()
    }

    fn add(&mut self, machine: &Machine, size: Bytes, chance: f64) {
        let (costs, switch) = (machine.costs(size), machine.switch);
        let (full, rest) = machine.packets.split(size);
        let (mut wire, mut drain, mut feed) = (0.0, 0.0, 0.0);
        for (count, payload) in [(full as f64, machine.packets.mtu.unwrap_or(rest)), (1.0, rest)] {
            let on_wire = costs[Stage::Wire].at(payload + machine.packets.header).0;
            wire += count * on_wire;
            drain += count * on_wire.max(costs[Stage::ReceiveDma].at(payload).0);
            feed += count * on_wire.max(costs[Stage::SendDma].at(payload).0);
            self.packet_wires += Moments::fixed(on_wire) * (count * chance);
            let steps = on_wire / switch.scan_step.0;
            self.is_in_step &= count == 0.0 || (steps - steps.round()).abs() < 1e-6;
        }
        let weighted = |time: f64| Moments::fixed(time) * chance;
        let receive = costs[Stage::ReceiveOverhead].at(size).0;
        self.packets += chance * (full + 1) as f64;
        self.wire += weighted(wire);
        self.drain += weighted(drain);
        self.feed += weighted(feed.max(costs[Stage::Gap].at(size).0));
        self.send += weighted(costs[Stage::SendOverhead].at(size).0);
        self.receive += weighted(receive);
        self.spaced_receive += weighted(receive.min(drain));
        self.slack += chance * costs[Stage::Wire].per_byte.0 * switch.buffer.as_f64();
        let path = Path { scan: Micros(0.0), switches: 0, ..machine.path() };
        self.unhindered.push((path.message(&costs, size).one_way.0, chance));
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
