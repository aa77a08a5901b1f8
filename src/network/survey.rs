//! Follows the routes before anything runs, to find the turns they take and any that fail.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::tables::are_connected;
use super::turns::Turns;
use super::{ChannelId, Graph, HostId, Network, Node, SwitchId};
use crate::{Error, Result};

/// The pairs of hosts that a network has to connect, without listing those of uniform traffic.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pairs {
    /// The hosts that take part.
    pub all: BTreeSet<HostId>,
    /// These send to each of `all` but themselves.
    pub to_all: BTreeSet<HostId>,
    /// These receive from each of `all` but themselves.
    pub from_all: BTreeSet<HostId>,
    /// Further pairs, each from the first to the second.
    pub listed: Vec<(HostId, HostId)>,
}

impl Pairs {
    /// Every host sends to every other.
    pub fn every(graph: &Graph) -> Pairs {
        Pairs { all: graph.hosts().collect(), to_all: graph.hosts().collect(), ..Pairs::default() }
    }
}

pub(super) fn turns(network: &Network, pairs: &Pairs) -> Result<Turns> {
    let mut survey = Survey {
        network,
        turns: Turns::none(&network.channels),
        visits: vec![None; network.graph.switch_count() as usize],
        walks: 0,
    };
    survey.between(&pairs.to_all, &pairs.all)?;
    survey.between(&pairs.all, &pairs.from_all)?;
    survey.listed(&pairs.listed)?;
    Ok(survey.turns)
}

struct Survey<'a> {
    network: &'a Network,
    turns: Turns,
    visits: Vec<Option<Visit>>,
    walks: u64,
}

/// The last time a walk passed a switch.
#[derive(Clone, Copy)]
struct Visit {
    to: HostId,
    walk: u64,
    output: ChannelId,
}

impl Survey<'_> {
    /// The hosts of one switch share their routes, so this walks from switches, not from hosts.
    fn between(&mut self, senders: &BTreeSet<HostId>, receivers: &BTreeSet<HostId>) -> Result<()> {
        let network = self.network;
        if senders.is_empty() || receivers.is_empty() {
            return Ok(());
        }
        senders.union(receivers).try_for_each(|&host| self.check_cable(host))?;
        let groups =
            senders.iter().copied().into_group_map_by(|&host| network.graph.switch_of(host));
        let groups = groups.into_iter().sorted().collect_vec();
        let mut is_first_hop = vec![false; network.channels().len()];
        for (&to, (switch, hosts)) in receivers.iter().cartesian_product(&groups) {
            let output = self.walk(*switch, to)?;
            if !std::mem::replace(&mut is_first_hop[output.index()], true) {
                for &from in hosts.iter().filter(|&&from| from != to) {
                    self.turn(network.injection(from), output);
                }
            }
        }
        Ok(())
    }

    fn listed(&mut self, pairs: &[(HostId, HostId)]) -> Result<()> {
        for &(from, to) in pairs.iter().sorted_by_key(|pair| pair.1) {
            self.check_cable(from)?;
            self.check_cable(to)?;
            let output = self.walk(self.network.graph.switch_of(from), to)?;
            self.turn(self.network.injection(from), output);
        }
        Ok(())
    }

    /// Follows a route until it joins a known one, and returns its first channel.
    fn walk(&mut self, start: SwitchId, to: HostId) -> Result<ChannelId> {
        self.walks += 1;
        let (first, mut is_known) = self.visit(start, to)?;
        let mut input = first;
        while let (false, Node::Switch(at)) = (is_known, self.network.channel(input).to) {
            let output;
            (output, is_known) = self.visit(at, to)?;
            self.turn(input, output);
            input = output;
        }
        Ok(first)
    }

    /// The output towards `to`, and whether an earlier walk has been on from here.
    fn visit(&mut self, at: SwitchId, to: HostId) -> Result<(ChannelId, bool)> {
        match self.visits[at.index()] {
            Some(visit) if visit.walk == self.walks => Err(self.broken(at, to, "runs in a loop")),
            Some(visit) if visit.to == to => Ok((visit.output, true)),
            _ => {
                let output = self.output(at, to)?;
                self.visits[at.index()] = Some(Visit { to, walk: self.walks, output });
                Ok((output, false))
            }
        }
    }

    fn output(&self, at: SwitchId, to: HostId) -> Result<ChannelId> {
        let network = self.network;
        let output = network.try_forward(at, to).ok_or_else(|| self.broken(at, to, "ends"))?;
        let channel = network.channel(output);
        if network.graph.link(channel.link).removed {
            let what = format!("takes the removed link {}", network.channel_name(output));
            return Err(self.broken(at, to, &what));
        }
        let arrives = channel.to.switch().is_some() || channel.to == Node::Host(to);
        if channel.from != Node::Switch(at) || !arrives {
            let what = format!("strays onto {}", network.channel_name(output));
            return Err(self.broken(at, to, &what));
        }
        Ok(output)
    }

    fn turn(&mut self, input: ChannelId, output: ChannelId) {
        self.turns.insert(self.network.channel(input).port, output);
    }

    fn check_cable(&self, host: HostId) -> Result<()> {
        let graph = &self.network.graph;
        if graph.link(graph.uplink(host)).removed {
            let problem = format!("the only cable of {} is removed", graph.name(Node::Host(host)));
            return Err(Error::new(problem, "keep the cable, or give that host no traffic"));
        }
        Ok(())
    }

    fn broken(&self, at: SwitchId, to: HostId, what: &str) -> Error {
        let graph = &self.network.graph;
        let is_connected = are_connected(graph, at, graph.switch_of(to));
        let (at, to) = (graph.name(Node::Switch(at)), graph.name(Node::Host(to)));
        if !is_connected {
            let problem =
                format!("the network is in pieces: no cables lead from switch {at} to {to}");
            return Error::new(problem, "join them, or choose the hosts of one piece with --hosts");
        }
        Error::new(
            format!("the route to {to} {what} at switch {at}"),
            "check that no forwarding table is missing or stale, or give --routing up-down",
        )
    }
}
