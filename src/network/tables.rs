//! Routes that are stored as forwarding tables, and two ways to compute them for any graph.

use std::cmp::Reverse;
use std::collections::VecDeque;

use itertools::Itertools;

use super::{Graph, Hop, HostId, LinkId, Routing, SwitchId, limits};
use crate::Result;

/// For each switch, its link towards each host.
pub struct Tables {
    name: &'static str,
    switches: usize,
    /// By destination, then switch.
    entries: Vec<LinkId>,
}

const NO_ENTRY: LinkId = LinkId(u32::MAX);
const UNREACHED: u32 = u32::MAX;

impl Routing for Tables {
    fn name(&self) -> &str {
        self.name
    }

    fn forward(&self, at: SwitchId, to: HostId) -> Option<Hop> {
        let link = self.entries[to.index() * self.switches + at.index()];
        (link != NO_ENTRY).then(|| link.into())
    }
}

impl Tables {
    /// Tables with no route yet. Fails if they would be too large.
    pub fn empty(name: &'static str, graph: &Graph) -> Result<Tables> {
        limits::check_table(graph)?;
        let switches = graph.switch_count() as usize;
        Ok(Tables {
            name,
            switches,
            entries: vec![NO_ENTRY; switches * graph.host_count() as usize],
        })
    }

    /// Has a switch send the packets for a host over that link.
    pub fn set(&mut self, at: SwitchId, to: HostId, link: LinkId) {
        self.entries[to.index() * self.switches + at.index()] = link;
    }

    /// The fewest hops. On a graph with rings, such routes can deadlock.
    pub fn shortest(graph: &Graph) -> Result<Tables> {
        limits::check_search(graph)?;
        Tables::spread("shortest", graph, |target| {
            let hops = hops_from(graph, [target], |_, _| true);
            exits(graph, |from, to| is_nearer(&hops, from, to))
        })
    }

    /// Routes that never go up, towards a root, after they have gone down. So they cannot deadlock.
    pub fn up_down(graph: &Graph) -> Result<Tables> {
        limits::check_search(graph)?;
        let top_first = top_first(graph);
        let mut place = vec![0; top_first.len()];
        top_first.iter().enumerate().for_each(|(index, switch)| place[switch.index()] = index);
        let is_up = |from: SwitchId, to: SwitchId| place[to.index()] < place[from.index()];
        Tables::spread("up-down", graph, |target| {
            // A table cannot tell whether a packet has gone down yet, so whoever can go down does.
            let mut hops = hops_from(graph, [target], is_up);
            let descends = hops.iter().map(|&hops| hops != UNREACHED).collect_vec();
            for &switch in top_first.iter().filter(|switch| !descends[switch.index()]) {
                let above = graph.neighbours(switch).filter(|&(_, next)| is_up(switch, next));
                let nearest = above.map(|(_, next)| hops[next.index()]).min();
                hops[switch.index()] = nearest.unwrap_or(UNREACHED).saturating_add(1);
            }
            exits(graph, |from, to| {
                let is_allowed = match descends[from.index()] {
                    true => descends[to.index()] && is_up(to, from),
                    false => is_up(from, to),
                };
                is_allowed && is_nearer(&hops, from, to)
            })
        })
    }

    /// Of the exits that lead equally well to a host's switch, takes the one given fewest of that
    /// switch's hosts, and then fewest of all. Only switches on the way from some host count, or
    /// upper levels would all choose alike.
    fn spread(
        name: &'static str,
        graph: &Graph,
        exits_towards: impl Fn(SwitchId) -> Vec<Vec<(LinkId, SwitchId)>>,
    ) -> Result<Tables> {
        let mut tables = Tables::empty(name, graph)?;
        let mut uses = vec![0u32; graph.links().len()];
        let edge = graph.edge_switches().collect_vec();
        for &target in &edge {
            let (exits, earlier) = (exits_towards(target), uses.clone());
            for (&to, &(mut at)) in graph.hosts_on(target).iter().cartesian_product(&edge) {
                while tables.forward(at, to).is_none() {
                    let used = |link: usize| (uses[link] - earlier[link], uses[link]);
                    let least_used =
                        exits[at.index()].iter().min_by_key(|exit| used(exit.0.index()));
                    let Some(&(link, next)) = least_used else { break };
                    tables.set(at, to, link);
                    uses[link.index()] += 1;
                    at = next;
                }
            }
        }
        Ok(tables)
    }
}

fn exits(graph: &Graph, keep: impl Fn(SwitchId, SwitchId) -> bool) -> Vec<Vec<(LinkId, SwitchId)>> {
    let of = |from| graph.neighbours(from).filter(|&(_, to)| keep(from, to)).collect();
    graph.switches().map(of).collect()
}

fn is_nearer(hops: &[u32], from: SwitchId, to: SwitchId) -> bool {
    hops[to.index()].checked_add(1) == Some(hops[from.index()])
}

pub(super) fn are_connected(graph: &Graph, a: SwitchId, b: SwitchId) -> bool {
    hops_from(graph, [a], |_, _| true)[b.index()] != UNREACHED
}

/// For each switch, the fewest allowed steps from any of the starts.
pub(super) fn hops_from(
    graph: &Graph,
    starts: impl IntoIterator<Item = SwitchId>,
    allowed: impl Fn(SwitchId, SwitchId) -> bool,
) -> Vec<u32> {
    let mut hops = vec![UNREACHED; graph.switch_count() as usize];
    let mut queue: VecDeque<_> = starts.into_iter().collect();
    queue.iter().for_each(|start| hops[start.index()] = 0);
    while let Some(from) = queue.pop_front() {
        for (_, to) in graph.neighbours(from) {
            if hops[to.index()] == UNREACHED && allowed(from, to) {
                hops[to.index()] = hops[from.index()] + 1;
                queue.push_back(to);
            }
        }
    }
    hops
}

/// The switches by distance from the root of their part of the network. The root is the
/// best-connected switch with hosts: seen from a leaf, every shortest path of a fat tree is legal,
/// where a spine as the root would have to carry all traffic.
fn top_first(graph: &Graph) -> Vec<SwitchId> {
    let mut depth = vec![UNREACHED; graph.switch_count() as usize];
    let reach = |switch| graph.neighbours(switch).map(|(_, next)| next).unique().count();
    for root in graph.edge_switches().sorted_by_cached_key(|&switch| Reverse(reach(switch))) {
        if depth[root.index()] == UNREACHED {
            let hops = hops_from(graph, [root], |_, _| true);
            depth.iter_mut().zip(hops).for_each(|(depth, hops)| *depth = hops.min(*depth));
        }
    }
    graph.switches().sorted_by_key(|switch| depth[switch.index()]).collect()
}
