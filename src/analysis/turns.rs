//! The traffic on every turn: a pair of an input and an output of a switch. A host's own channel
//! has one turn, with no input.

use std::ops::Range;

use smallvec::SmallVec;

use super::demand::{Demand, Mass};
use crate::network::{ChannelId, HostId, Network};

#[derive(Clone)]
pub struct Turn {
    pub input: Option<ChannelId>,
    pub output: ChannelId,
    pub mass: Mass,
    /// The turns that its requests take next, with their rates.
    pub next: SmallVec<[(usize, f64); 4]>,
}

pub struct Turns {
    /// By output, and then in the order of its scan.
    pub all: Vec<Turn>,
    /// Where each channel's turns begin, and one entry more.
    starts: Vec<usize>,
}

/// The routes to one host.
struct Tree {
    /// By channel.
    branches: Vec<Branch>,
    /// Each channel comes after those that it leads to.
    order: Vec<ChannelId>,
}

#[derive(Clone, Copy, Default)]
struct Branch {
    /// The next channel, and the turn into it.
    onward: Option<(ChannelId, u32)>,
    /// Of the slowest link from here on, which sets a packet's pace. It is 0 outside the tree.
    slowness: f64,
    mass: Mass,
}

impl Turn {
    fn add(&mut self, mass: Mass, onward: Option<(ChannelId, u32)>) {
        self.mass += mass;
        let Some(following) = onward.map(|onward| onward.1 as usize) else { return };
        match self.next.iter_mut().rev().find(|known| known.0 == following) {
            Some(known) => known.1 += mass.rate,
            None => self.next.push((following, mass.rate)),
        }
    }
}

impl Turns {
    pub fn new(demand: &Demand) -> Turns {
        let network = &demand.scenario.network;
        let mut turns = Turns::idle(network);
        let mut tree =
            Tree { branches: vec![Branch::default(); network.channels().len()], order: Vec::new() };
        // Hosts that are alike send the same to other switches, so one of them stands for all.
        let groups = demand.spreaders();
        for to in network.graph().hosts() {
            for (group, mass) in demand.spread_from_afar(to, &groups) {
                turns.send(network, (group[0], to), mass, group.len() as f64, &mut tree);
            }
            turns.flush(&mut tree);
        }
        turns.copy_within(network, &groups);
        for to in network.graph().hosts() {
            demand.rest_towards(to, |from, mass| {
                turns.send(network, (from, to), mass, 1.0, &mut tree)
            });
            turns.flush(&mut tree);
        }
        for index in 0..turns.all.len() {
            let Turn { input, mass, .. } = turns.all[index];
            let first =
                input.filter(|&c| mass.rate > 0.0 && network.channel(c).from.switch().is_none());
            if let Some(entry) = first.map(|first| &mut turns.all[turns.starts[first.index()]]) {
                entry.mass += mass;
                entry.next.push((index, mass.rate));
            }
        }
        turns
    }

    /// Takes what each of so many hosts sends through its first turn, and leaves it in the tree.
    fn send(
        &mut self,
        network: &Network,
        (from, to): (HostId, HostId),
        mut mass: Mass,
        hosts: f64,
        tree: &mut Tree,
    ) {
        let own = network.injection(from);
        let first = network.forward(network.graph().switch_of(from), to);
        self.grow(network, first, to, tree);
        let branch = &mut tree.branches[first.index()];
        mass.wire = mass.wire.stretched(branch.slowness.max(network.slowness(own)));
        branch.mass += mass * hosts;
        let turn = self.between(network, own, first);
        self.all[turn].add(mass, branch.onward);
    }

    /// Carries what is in the tree to its root, and empties it.
    fn flush(&mut self, Tree { branches, order }: &mut Tree) {
        for channel in order.drain(..).rev() {
            let Branch { onward, mass, .. } = std::mem::take(&mut branches[channel.index()]);
            if let Some((next, turn)) = onward {
                let branch = &mut branches[next.index()];
                branch.mass += mass;
                self.all[turn as usize].add(mass, branch.onward);
            }
        }
    }

    /// Gives each host of a group the turns of its first.
    fn copy_within(&mut self, network: &Network, groups: &[Vec<HostId>]) {
        let mut others = vec![&[][..]; network.channels().len()];
        groups.iter().for_each(|group| others[network.injection(group[0]).index()] = &group[1..]);
        for index in 0..self.all.len() {
            let Turn { input: Some(input), output, mass, .. } = self.all[index] else { continue };
            for &host in others[input.index()].iter().filter(|_| mass.rate > 0.0) {
                let copy = self.between(network, network.injection(host), output);
                (self.all[copy].mass, self.all[copy].next) = (mass, self.all[index].next.clone());
            }
        }
    }

    fn idle(network: &Network) -> Turns {
        let (mut all, mut starts) = (Vec::new(), vec![0]);
        for output in network.channel_ids() {
            let from_host = network.channel(output).from.switch().is_none().then_some(None);
            let inputs = network.feeders(output).map(Some).chain(from_host);
            all.extend(inputs.map(|input| Turn {
                input,
                output,
                mass: Mass::default(),
                next: SmallVec::new(),
            }));
            starts.push(all.len());
        }
        Turns { all, starts }
    }

    /// Follows a route until it joins the tree.
    fn grow(&self, network: &Network, first: ChannelId, to: HostId, tree: &mut Tree) {
        let Tree { branches, order } = tree;
        let (known, mut at) = (order.len(), Some(first));
        while let Some(channel) = at.filter(|channel| branches[channel.index()].slowness == 0.0) {
            at = network.channel(channel).to.switch().map(|switch| network.forward(switch, to));
            branches[channel.index()].onward =
                at.map(|next| (next, self.between(network, channel, next) as u32));
            order.push(channel);
        }
        order[known..].reverse();
        let mut slowness = at.map_or(0.0, |joined| branches[joined.index()].slowness);
        for &channel in &order[known..] {
            slowness = network.slowness(channel).max(slowness);
            branches[channel.index()].slowness = slowness;
        }
    }

    pub fn entering(&self, output: ChannelId) -> Range<usize> {
        self.starts[output.index()]..self.starts[output.index() + 1]
    }

    fn between(&self, network: &Network, input: ChannelId, output: ChannelId) -> usize {
        let position = network.scan_position(network.channel(input).port, output);
        self.starts[output.index()] + position as usize
    }

    /// The turn between two channels of one switch, if any route takes it.
    pub fn find(&self, network: &Network, input: ChannelId, output: ChannelId) -> Option<usize> {
        let index = self.between(network, input, output);
        self.all.get(index).filter(|t| (t.input, t.output) == (Some(input), output)).map(|_| index)
    }

    /// The turns at the switches between two hosts.
    pub fn route(
        &self,
        network: &Network,
        from: HostId,
        to: HostId,
    ) -> impl Iterator<Item = usize> {
        let pairs = itertools::Itertools::tuple_windows(network.route(from, to));
        pairs.map(move |(input, output)| self.between(network, input, output))
    }
}
