//! Searches for a placement that spreads a traffic matrix thinly over the links.
//!
//! The cost is the sum of the squares of the links' loads, which falls both with shorter routes
//! and with fewer flows on one link. Simulated annealing lowers it, from a greedy start.

use std::collections::BinaryHeap;

use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::Outcome;
use crate::network::HostId;
use crate::scenario::Cluster;
use crate::sim::Random;

/// A rank's lighter connections hardly matter, and would make each move as costly as the job.
const MOST_PEERS: usize = 32;
/// Routes followed for each connection, and in all.
const EFFORT_PER_CONNECTION: usize = 40_000;
const MOST_EFFORT: usize = 40_000_000;
/// The last temperature over the first.
const COOLING: f64 = 1e-3;

struct Flow {
    from: usize,
    to: usize,
    load: f64,
}

struct Search<'a> {
    cluster: &'a Cluster,
    flows: Vec<Flow>,
    /// For each rank, the flows that it sends or receives.
    touching: Vec<Vec<usize>>,
    /// The host of each place. Those of one switch are together.
    hosts: Vec<HostId>,
    occupants: Vec<Option<usize>>,
    places: Vec<usize>,
    loads: Vec<f64>,
    cost: f64,
    effort: usize,
}

/// A placement that suits the traffic of an earlier replay. Only a replay can tell if it is better.
pub fn suggest(cluster: &Cluster, traffic: &Outcome, seed: u64) -> Vec<HostId> {
    let mut search = Search::new(cluster, traffic);
    if !search.flows.is_empty() {
        search.anneal(&mut Random::seed_from_u64(seed));
    }
    search.places.iter().map(|&place| search.hosts[place]).collect()
}

impl<'a> Search<'a> {
    fn new(cluster: &'a Cluster, traffic: &Outcome) -> Search<'a> {
        let (ranks, graph) = (traffic.ranks.len(), cluster.network.graph());
        let flows = heaviest_flows(cluster, traffic);
        let mut touching = vec![Vec::new(); ranks];
        for (index, flow) in flows.iter().enumerate() {
            [flow.from, flow.to].iter().for_each(|&rank| touching[rank].push(index));
        }
        let mut hosts = cluster.slots.all().collect_vec();
        if hosts.len() < ranks {
            hosts = cluster.placement.clone();
        }
        hosts.sort_by_key(|&host| (graph.switch_of(host), host));
        let (occupants, places) = (vec![None; hosts.len()], vec![0; ranks]);
        let loads = vec![0.0; graph.links().len()];
        let mut search = Search {
            cluster,
            flows,
            touching,
            hosts,
            occupants,
            places,
            loads,
            cost: 0.0,
            effort: 0,
        };
        let starts = [(0..ranks).collect(), search.greedy_order()];
        let best = starts
            .iter()
            .map(|order| (search.fill(order), order))
            .min_by(|a, b| a.0.total_cmp(&b.0));
        search.fill(best.expect("there are two").1);
        search
    }

    /// Puts these ranks in the first places, and returns the cost.
    fn fill(&mut self, order: &[usize]) -> f64 {
        for (place, &rank) in order.iter().enumerate() {
            (self.occupants[place], self.places[rank]) = (Some(rank), place);
        }
        self.loads.fill(0.0);
        self.cost = 0.0;
        (0..self.flows.len()).for_each(|flow| self.route(flow, 1.0));
        self.cost
    }

    /// Fills one switch after another, always with the rank that talks most to those on it.
    fn greedy_order(&self) -> Vec<usize> {
        let (ranks, graph) = (self.places.len(), self.cluster.network.graph());
        let (mut order, mut is_placed, mut unplaced) = (Vec::new(), vec![false; ranks], 0..ranks);
        for hosts in self.hosts[..ranks].chunk_by(|&a, &b| graph.switch_of(a) == graph.switch_of(b))
        {
            let (mut pull, mut nearest) = (rustc_hash::FxHashMap::default(), BinaryHeap::new());
            for _ in hosts {
                let pulled =
                    std::iter::from_fn(|| nearest.pop()).map(|(_, std::cmp::Reverse(rank))| rank);
                let rank: usize =
                    pulled.chain(&mut unplaced).find(|&r| !is_placed[r]).expect("one is left");
                is_placed[rank] = true;
                order.push(rank);
                for flow in self.touching[rank].iter().map(|&flow| &self.flows[flow]) {
                    let peer = flow.from + flow.to - rank;
                    let sum: &mut f64 = pull.entry(peer).or_default();
                    *sum += flow.load;
                    nearest.push((sum.to_bits(), std::cmp::Reverse(peer)));
                }
            }
        }
        order
    }

    fn anneal(&mut self, random: &mut Random) {
        let budget = (self.flows.len() * EFFORT_PER_CONNECTION).min(MOST_EFFORT);
        // Hot enough at first to accept lengthening the route of a typical flow.
        let squares = self.flows.iter().map(|flow| flow.load * flow.load);
        let first_temperature = 4.0 * squares.sum::<f64>() / self.flows.len() as f64;
        let (mut best, mut check_at) = ((self.cost, self.places.clone()), 0);
        while self.effort < budget {
            let temperature = first_temperature * COOLING.powf(self.effort as f64 / budget as f64);
            let (before, (a, b, count)) = (self.cost, self.propose(random));
            (0..count).for_each(|offset| self.swap(a + offset, b + offset));
            if self.cost - before > -temperature * random.random::<f64>().ln() {
                (0..count).rev().for_each(|offset| self.swap(a + offset, b + offset));
            }
            self.effort += 1;
            if self.cost < best.0 && (self.effort >= check_at || self.effort >= budget) {
                (best, check_at) =
                    ((self.cost, self.places.clone()), self.effort + self.places.len());
            }
        }
        self.places = best.1;
    }

    /// Two places to swap, or the first places of two hosts and their number. One end of a flow
    /// mostly goes next to the other.
    fn propose(&self, random: &mut Random) -> (usize, usize, usize) {
        let flow = self.flows.choose(random).expect("there are flows");
        let (moved, peer) =
            if random.random() { (flow.from, flow.to) } else { (flow.to, flow.from) };
        let (all, per_host) = (self.hosts.len(), self.cluster.slots.per_host);
        let reach = (all as f64).powf(random.random()).ceil() as usize;
        let target = (self.places[peer] + all + random.random_range(0..=2 * reach) - reach) % all;
        let count =
            if all.is_multiple_of(per_host) && random.random_ratio(1, 4) { per_host } else { 1 };
        (self.places[moved] / count * count, target / count * count, count)
    }

    fn swap(&mut self, a: usize, b: usize) {
        if self.hosts[a] == self.hosts[b] {
            return;
        }
        self.route_both(a, b, -1.0);
        self.occupants.swap(a, b);
        for place in [a, b] {
            self.occupants[place].inspect(|&rank| self.places[rank] = place);
        }
        self.route_both(a, b, 1.0);
    }

    fn route_both(&mut self, a: usize, b: usize, sign: f64) {
        for (rank, skipped) in [(self.occupants[a], None), (self.occupants[b], self.occupants[a])] {
            let Some(rank) = rank else { continue };
            for number in 0..self.touching[rank].len() {
                let flow = self.touching[rank][number];
                if Some(self.flows[flow].from + self.flows[flow].to - rank) != skipped {
                    self.route(flow, sign);
                }
            }
        }
    }

    fn route(&mut self, flow: usize, sign: f64) {
        let (network, Flow { from, to, load }) = (&self.cluster.network, &self.flows[flow]);
        let [from, to] = [from, to].map(|&rank| self.hosts[self.places[rank]]);
        self.effort += 1;
        if from == to && self.cluster.local.is_some() {
            return;
        }
        for channel in network.route(from, to) {
            let total = &mut self.loads[network.channel(channel).link.index()];
            let added = sign * load * network.slowness(channel);
            self.cost += added * (2.0 * *total + added);
            *total += added;
        }
    }
}

/// A flow's load is the time that its messages take on an idle path, so small ones count too.
fn heaviest_flows(cluster: &Cluster, traffic: &Outcome) -> Vec<Flow> {
    let between_ranks = traffic.connections().filter(|(from, to, _)| from != to);
    let flows = between_ranks.map(|(from, to, sums)| {
        let each = cluster.machine.message(crate::Bytes(sums.bytes.0 / sums.messages)).one_way;
        Flow { from: from.index(), to: to.index(), load: each.0 * sums.messages as f64 }
    });
    let heavier = |a: &Flow, b: &Flow| b.load.total_cmp(&a.load).then(a.from.cmp(&b.from));
    let by_receiver = flows.chunk_by(|flow| flow.to);
    by_receiver
        .into_iter()
        .flat_map(|(_, flows)| flows.k_smallest_by(MOST_PEERS, heavier))
        .collect()
}
