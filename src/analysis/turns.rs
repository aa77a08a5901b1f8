//! The traffic on every turn: a pair of an input and an output of a switch. A host's own channel
//! has one turn, with no input.

use std::ops::Range;

use super::demand::{Demand, Mass};
use crate::network::{ChannelId, HostId, Network};

#[derive(Clone)]
pub struct Turn {
    pub input: Option<ChannelId>,
    pub output: ChannelId,
    pub mass: Mass,
    /// The turns that its requests take next, with their rates.
    pub next: Vec<(usize, f64)>,
}

pub struct Turns {
    /// By output, and then in the order of its scan.
    pub all: Vec<Turn>,
    /// Where each channel's turns begin, and one entry more.
    starts: Vec<usize>,
}

/// A channel on the routes to one host.
#[derive(Clone, Copy, Default)]
struct Branch {
    to: Option<HostId>,
    /// The next channel, and the turn into it.
    onward: Option<(ChannelId, usize)>,
    /// Of the slowest link from here on, which sets a packet's pace.
    slowness: f64,
    mass: Mass,
}

impl Turns {
    pub fn new(demand: &Demand) -> Turns {
        let network = &demand.scenario.network;
        let mut turns = Turns::idle(network);
        let mut tree = vec![Branch::default(); network.channels().len()];
        let (spreaders, mut order) = (demand.spreaders(), Vec::new());
        for to in network.graph().hosts() {
            demand.towards(to, &spreaders, |from, mass| {
                let first = network.injection(from);
                turns.grow(network, first, to, &mut tree, &mut order);
                let branch = &mut tree[first.index()];
                let mass = Mass { wire: mass.wire.stretched(branch.slowness), ..mass };
                branch.mass += mass;
                turns.all[turns.starts[first.index()]].mass += mass;
            });
            order.drain(..).rev().for_each(|channel| turns.pass_on(channel, &mut tree));
        }
        for index in 0..turns.all.len() {
            let Turn { input, mass, .. } = turns.all[index];
            if let Some(first) = input.filter(|&c| network.channel(c).from.switch().is_none()) {
                let next = (mass.rate > 0.0).then_some((index, mass.rate));
                turns.all[turns.starts[first.index()]].next.extend(next);
            }
        }
        turns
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
                next: vec![],
            }));
            starts.push(all.len());
        }
        Turns { all, starts }
    }

    /// Follows a route until it joins the tree. `order` lists each channel after those it leads to.
    fn grow(
        &self,
        network: &Network,
        first: ChannelId,
        to: HostId,
        tree: &mut [Branch],
        order: &mut Vec<ChannelId>,
    ) {
        let (known, mut at) = (order.len(), Some(first));
        while let Some(channel) = at.filter(|channel| tree[channel.index()].to != Some(to)) {
            at = network.channel(channel).to.switch().map(|switch| network.forward(switch, to));
            let onward = at.map(|next| (next, self.between(network, channel, next)));
            tree[channel.index()] = Branch { to: Some(to), onward, ..Branch::default() };
            order.push(channel);
        }
        order[known..].reverse();
        let mut slowness = at.map_or(0.0, |joined| tree[joined.index()].slowness);
        for &channel in &order[known..] {
            slowness = network.slowness(channel).max(slowness);
            tree[channel.index()].slowness = slowness;
        }
    }

    fn pass_on(&mut self, channel: ChannelId, tree: &mut [Branch]) {
        let Branch { onward: Some((next, turn)), mass, .. } = tree[channel.index()] else { return };
        let turn = &mut self.all[turn];
        turn.mass += mass;
        tree[next.index()].mass += mass;
        if let Some((_, following)) = tree[next.index()].onward {
            match turn.next.iter_mut().rev().find(|known| known.0 == following) {
                Some(known) => known.1 += mass.rate,
                None => turn.next.push((following, mass.rate)),
            }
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
