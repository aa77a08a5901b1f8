//! What each host sends to each other, without a table of all pairs.

use derive_more::{Add, AddAssign, Mul};
use itertools::Itertools;

use super::cargo::Cargo;
use super::moments::{Moments, ratio};
use crate::network::HostId;
use crate::scenario::{Flow, Scenario};

/// A stream of requests. Every field is a sum over the requests of one microsecond.
#[derive(Clone, Copy, Debug, Default, PartialEq, Add, AddAssign, Mul)]
pub struct Mass {
    pub rate: f64,
    pub packets: f64,
    /// The wire times of its packets, each taken alone.
    pub wire: Moments,
    /// The wire time on a link of the calibrated speed.
    pub bytes_time: f64,
    /// How much longer than `wire` the receive DMA takes.
    pub lag: f64,
    /// The part of `bytes_time` that follows a request's first packet.
    pub later: f64,
}

impl Mass {
    /// One message as so many requests.
    pub fn of(cargo: &Cargo, requests: f64) -> Mass {
        let later = cargo.later * ratio(cargo.packets / requests - 1.0, cargo.packets - 1.0);
        Mass {
            rate: requests,
            packets: cargo.packets,
            wire: cargo.packet_wires,
            later: later * requests,
            bytes_time: cargo.wire.mean,
            lag: (cargo.drain.mean - cargo.wire.mean).max(0.0),
        }
    }

    /// One message as a request for each of its packets.
    pub fn split(cargo: &Cargo) -> Mass {
        Mass::of(cargo, cargo.packets)
    }

    /// The wire time of one request. Messages that take turns by packet slow each other as they would
    /// in order of arrival if each had a geometric number of packets, whatever their true sizes.
    pub fn transfer(&self) -> Moments {
        (self.wire * ratio(1.0, self.rate)).as_train(self.later())
    }

    /// The wire time of one request's packets after the first.
    pub fn later(&self) -> f64 {
        ratio(self.wire.mean, self.rate) * ratio(self.later, self.bytes_time)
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

    /// The hosts that send to all ranks, in groups that share a switch and are alike.
    pub fn spreaders(&self) -> Vec<Vec<HostId>> {
        let network = &self.scenario.network;
        let key = |host: &HostId| {
            let slowness = network.slowness(network.injection(*host));
            (network.graph().switch_of(*host), slowness, self.to_each[host.index()])
        };
        let hosts = network.graph().hosts().filter(|host| self.to_each[host.index()].rate > 0.0);
        hosts.chunk_by(key).into_iter().map(|group| group.1.collect()).collect()
    }

    /// What each host of the groups on other switches sends to this one.
    pub fn spread_from_afar<'s>(
        &'s self,
        to: HostId,
        groups: &'s [Vec<HostId>],
    ) -> impl Iterator<Item = (&'s [HostId], Mass)> {
        let (graph, ranks) = (self.scenario.network.graph(), self.ranks_on[to.index()]);
        let own = graph.switch_of(to);
        let far =
            groups.iter().filter(move |group| ranks > 0.0 && graph.switch_of(group[0]) != own);
        far.map(move |group| (&group[..], self.to_each[group[0].index()] * ranks))
    }

    /// Calls `each` with all else that the network carries to one host.
    pub fn rest_towards(&self, to: HostId, mut each: impl FnMut(HostId, Mass)) {
        let graph = self.scenario.network.graph();
        let workload = &self.scenario.workload;
        let mut each = |from: HostId, mass: Mass| {
            if mass.rate > 0.0 && (from != to || workload.local.is_none()) {
                each(from, mass);
            }
        };
        let ranks = |on: HostId, other: HostId| {
            self.ranks_on[on.index()] - f64::from(on == other && !workload.to_self)
        };
        for &from in graph.hosts_on(graph.switch_of(to)) {
            each(from, self.to_each[from.index()] * ranks(to, from));
        }
        if self.from_each[to.index()].rate > 0.0 {
            for from in graph.hosts() {
                each(from, self.from_each[to.index()] * ranks(from, to));
            }
        }
        self.listed[to.index()].iter().for_each(|&(from, mass)| each(from, mass));
    }
}
