//! Crossbars and fat trees, routed d-mod-k: the destination's number chooses the way up.

use std::sync::Arc;

use itertools::iproduct;

use crate::network::{Graph, Hop, HostId, LinkId, Routing, SwitchId};

/// Consecutive hosts lie below each switch, so a division finds the way down.
struct DModK(Vec<Branch>);

#[derive(Default)]
struct Branch {
    first_host: u32,
    hosts_per_child: u32,
    down: Vec<LinkId>,
    up: Vec<LinkId>,
    /// How many ways up the levels below have already chosen among.
    divisor: u32,
}

impl Routing for DModK {
    fn forward(&self, at: SwitchId, to: HostId) -> Option<Hop> {
        let branch = &self.0[at.index()];
        let child = to.0.checked_sub(branch.first_host).map(|n| n / branch.hosts_per_child);
        let up =
            || branch.up.get((to.index() / branch.divisor as usize).checked_rem(branch.up.len())?);
        child.and_then(|child| branch.down.get(child as usize)).or_else(up).map(|&link| link.into())
    }
}

#[derive(Default)]
struct Builder {
    graph: Graph,
    branches: Vec<Branch>,
}

impl Builder {
    fn leaves(&mut self, count: u32, hosts: u32) -> Vec<SwitchId> {
        let leaves = self.level("leaf", count, 1, |_| 0, 1);
        leaves.iter().for_each(|&leaf| self.graph.add_hosts(hosts, leaf));
        leaves
    }

    fn level(
        &mut self,
        name: &str,
        count: u32,
        hosts_per_child: u32,
        first_host: impl Fn(u32) -> u32,
        divisor: u32,
    ) -> Vec<SwitchId> {
        let add = |number| {
            let first_host = first_host(number);
            self.branches.push(Branch {
                first_host,
                hosts_per_child,
                divisor,
                ..Branch::default()
            });
            self.graph.add_switch(format!("{name}{number}"))
        };
        (0..count).map(add).collect()
    }

    fn join_all(&mut self, children: &[SwitchId], parents: &[SwitchId]) {
        for (&child, &parent) in iproduct!(children, parents) {
            let link = self.graph.connect(child, parent);
            self.branches[child.index()].up.push(link);
            self.branches[parent.index()].down.push(link.reverse());
        }
    }

    fn finish(self) -> (Graph, Arc<dyn Routing>) {
        (self.graph, Arc::new(DModK(self.branches)))
    }
}

pub fn crossbar(hosts: u32) -> (Graph, Arc<dyn Routing>) {
    let mut tree = Builder::default();
    let switch = tree.level("s", 1, 1, |_| 0, 1)[0];
    tree.graph.add_hosts(hosts, switch);
    tree.finish()
}

pub fn two_levels(leaves: u32, hosts_per_leaf: u32, spines: u32) -> (Graph, Arc<dyn Routing>) {
    let mut tree = Builder::default();
    let leaves = tree.leaves(leaves, hosts_per_leaf);
    let spines = tree.level("spine", spines, hosts_per_leaf, |_| 0, 1);
    tree.join_all(&leaves, &spines);
    tree.finish()
}
