//! Dragonflies with minimal routes: at most a local, a global and a local link.

use std::sync::Arc;

use itertools::Itertools;

use crate::network::{Graph, Hop, HostId, LinkId, Routing, SwitchId};

struct Minimal {
    groups: u32,
    size: u32,
    hosts_per_switch: u32,
    /// For each switch, its link to each member of its group.
    local: Vec<Vec<LinkId>>,
    /// For each group, its link to each other group.
    global: Vec<Vec<LinkId>>,
}

impl Minimal {
    /// The member of a group that has the cable to another. The cables are dealt round in turn.
    fn gateway(&self, from: u32, to: u32) -> u32 {
        (to + self.groups - from - 1) % self.groups % self.size
    }
}

impl Routing for Minimal {
    fn name(&self) -> &str {
        "minimal"
    }

    fn forward(&self, at: SwitchId, to: HostId) -> Option<Hop> {
        let target = to.0 / self.hosts_per_switch;
        let (group, target_group) = (at.0 / self.size, target / self.size);
        let local = |member: u32| self.local[at.index()][member as usize];
        if group == target_group {
            // With the last local link on a lane of its own, no wait leads back to a global link.
            return Some(Hop { link: local(target % self.size), lane: 1 });
        }
        Some(match self.gateway(group, target_group) {
            gateway if gateway != at.0 % self.size => local(gateway).into(),
            _ => self.global[group as usize][target_group as usize].into(),
        })
    }

    fn lanes(&self) -> u8 {
        2
    }
}

pub fn build(groups: u32, size: u32, hosts_per_switch: u32) -> (Graph, Arc<dyn Routing>) {
    let mut graph = Graph::default();
    for number in 0..groups * size {
        let switch = graph.add_switch(format!("g{}s{}", number / size, number % size));
        graph.add_hosts(hosts_per_switch, switch);
    }
    let table = |rows: u32, columns: u32| vec![vec![LinkId(0); columns as usize]; rows as usize];
    let (local, global) = (table(groups * size, size), table(groups, groups));
    let mut routing = Minimal { groups, size, hosts_per_switch, local, global };
    let switch = |group: u32, member: u32| SwitchId(group * size + member);
    for (group, [a, b]) in (0..groups).cartesian_product((0..size).array_combinations()) {
        let link = graph.connect(switch(group, a), switch(group, b));
        routing.local[switch(group, a).index()][b as usize] = link;
        routing.local[switch(group, b).index()][a as usize] = link.reverse();
    }
    for [a, b] in (0..groups).array_combinations() {
        let link =
            graph.connect(switch(a, routing.gateway(a, b)), switch(b, routing.gateway(b, a)));
        routing.global[a as usize][b as usize] = link;
        routing.global[b as usize][a as usize] = link.reverse();
    }
    (graph, Arc::new(routing))
}
