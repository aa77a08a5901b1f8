//! What each host sends to each other, without a table of all pairs.

use derive_more::{Add, AddAssign, Mul};

use super::cargo::Cargo;
use super::moments::{Moments, ratio};
use crate::network::HostId;
use crate::scenario::{Flow, Scenario};

/// A stream of requests. Every field is a sum over the requests of one microsecond.
#[derive(Clone, Copy, Debug, Default, Add, AddAssign, Mul)]
pub struct Mass {
    pub rate: f64,
    pub packets: f64,
    pub wire: Moments,
    /// The wire time on a link of the calibrated speed.
    pub bytes_time: f64,
    /// How much longer than `wire` the receive DMA takes.
    pub lag: f64,
}

impl Mass {
    /// One message as one request.
    pub fn whole(cargo: &Cargo) -> Mass {
        let lag = cargo.drain.mean - cargo.wire.mean;
        Mass {
            rate: 1.0,
            packets: cargo.packets,
            wire: cargo.wire,
            bytes_time: cargo.wire.mean,
            lag,
        }
    }

    /// One message as a request for each of its packets.
    pub fn split(cargo: &Cargo) -> Mass {
        Mass { rate: cargo.packets, wire: cargo.packet_wires, ..Mass::whole(cargo) }
    }

    /// The wire time of one request.
    pub fn transfer(&self) -> Moments {
        self.wire * ratio(1.0, self.rate)
    }

    /// The time for which one request keeps the next from a receiver.
    pub fn drain(&self) -> Moments {
        self.transfer().then(Moments::fixed(ratio(self.lag, self.rate)))
    }
}

pub struct Demand<'a> {
    pub scenario: &'a Scenario,
    ranks_on: Vec<f64>,
    /// By host: what it sends to every rank, and what every rank sends to it.
    to_each: Vec<Mass>,
    from_each: Vec<Mass>,
    /// By destination.
    listed: Vec<Vec<(HostId, Mass)>>,
}

impl<'a> Demand<'a> {
    pub fn new(scenario: &'a Scenario) -> Demand<'a> {
        let hosts = scenario.network.host_count();
        let none = vec![Mass::default(); hosts as usize];
        Demand {
            scenario,
            ranks_on: scenario.workload.ranks_on(hosts),
            to_each: none.clone(),
            from_each: none,
            listed: vec![Vec::new(); hosts as usize],
        }
    }

    /// Adds a flow's messages, and the replies to them.
    pub fn add(&mut self, flow: &Flow, messages: Mass, replies: Option<Mass>) {
        let workload = &self.scenario.workload;
        let (from, each) = (workload.host(flow.from), workload.spread_share(flow));
        self.to_each[from.index()] += messages * each;
        self.from_each[from.index()] += replies.unwrap_or_default() * each;
        for &(rank, share) in &flow.to.targets {
            let to = workload.host(rank);
            self.listed[to.index()].push((from, messages * share));
            self.listed[from.index()].extend(replies.map(|replies| (to, replies * share)));
        }
    }

    /// The hosts that send to all ranks.
    pub fn spreaders(&self) -> Vec<HostId> {
        let hosts = self.scenario.network.graph().hosts();
        hosts.filter(|host| self.to_each[host.index()].rate > 0.0).collect()
    }

    /// Calls `each` with all that the network carries to one host.
    pub fn towards(&self, to: HostId, spreaders: &[HostId], mut each: impl FnMut(HostId, Mass)) {
        let workload = &self.scenario.workload;
        let mut each = |from: HostId, mass: Mass| {
            if mass.rate > 0.0 && (from != to || workload.local.is_none()) {
                each(from, mass);
            }
        };
        let ranks = |on: HostId, other: HostId| {
            self.ranks_on[on.index()] - f64::from(on == other && !workload.to_self)
        };
        for &from in spreaders {
            each(from, self.to_each[from.index()] * ranks(to, from));
        }
        if self.from_each[to.index()].rate > 0.0 {
            for from in self.scenario.network.graph().hosts() {
                each(from, self.from_each[to.index()] * ranks(from, to));
            }
        }
        self.listed[to.index()].iter().for_each(|&(from, mass)| each(from, mass));
    }
}
