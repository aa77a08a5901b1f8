//! Crossbars and fat trees, routed d-mod-k: the destination's number chooses the way up.

use std::sync::Arc;

use itertools::{Itertools, iproduct};

use super::Pod;
use crate::network::{Graph, Hop, HostId, LinkId, Routing, SwitchId};

struct DModK(Vec<Branch>);

/// Consecutive hosts lie below each switch, so a division finds the way down.
#[derive(Clone)]
struct Branch {
    first_host: u32,
    hosts_per_child: u32,
    /// How many ways up the levels below have already chosen among.
    ways_below: u32,
    down: Fan,
    up: Fan,
}

/// Links with evenly spaced numbers. Computing one is faster than a list that misses the cache.
#[derive(Clone, Copy, Default)]
struct Fan {
    first: u32,
    step: u32,
    count: u32,
}

impl Fan {
    fn push(&mut self, link: LinkId) {
        match self.count {
            0 => self.first = link.0,
            1 => self.step = link.0 - self.first,
            _ => {}
        }
        self.count += 1;
        assert_eq!(self.get(self.count - 1), Some(link), "cables are laid in regular order");
    }

    fn get(&self, index: u32) -> Option<LinkId> {
        (index < self.count).then(|| LinkId(self.first + index * self.step))
    }
}

impl Branch {
    fn new(first_host: u32, hosts_per_child: u32, ways_below: u32) -> Branch {
        Branch { first_host, hosts_per_child, ways_below, down: Fan::default(), up: Fan::default() }
    }

    fn leaf() -> Branch {
        Branch::new(u32::MAX, 1, 1)
    }
}

impl Routing for DModK {
    fn name(&self) -> &str {
        "d-mod-k"
    }

    fn forward(&self, at: SwitchId, to: HostId) -> Option<Hop> {
        let branch = &self.0[at.index()];
        let child = to.0.checked_sub(branch.first_host).map(|n| n / branch.hosts_per_child);
        let up = || branch.up.get((to.0 / branch.ways_below).checked_rem(branch.up.count)?);
        child.and_then(|child| branch.down.get(child)).or_else(up).map(Hop::from)
    }
}

#[derive(Default)]
struct Builder {
    graph: Graph,
    branches: Vec<Branch>,
}

impl Builder {
    fn level(&mut self, name: &str, count: u32, branch: impl Fn(u32) -> Branch) -> Vec<SwitchId> {
        self.branches.extend((0..count).map(branch));
        (0..count).map(|number| self.graph.add_switch(format!("{name}{number}"))).collect()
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
    let switch = tree.level("s", 1, |_| Branch::leaf())[0];
    tree.graph.add_hosts(hosts, switch);
    tree.finish()
}

pub fn fat_tree(pods: u32, pod: Pod, cores_per_spine: u32) -> (Graph, Arc<dyn Routing>) {
    let mut tree = Builder::default();
    let hosts_per_pod = pod.leaves * pod.hosts_per_leaf;
    let leaves = tree.level("leaf", pods * pod.leaves, |_| Branch::leaf());
    let spines = tree.level("spine", pods * pod.spines, |number| {
        Branch::new(number / pod.spines * hosts_per_pod, pod.hosts_per_leaf, pod.spines)
    });
    let cores =
        tree.level("core", pod.spines * cores_per_spine, |_| Branch::new(0, hosts_per_pod, 1));
    leaves.iter().for_each(|&leaf| tree.graph.add_hosts(pod.hosts_per_leaf, leaf));
    let spines_of_pods = spines.chunks(pod.spines as usize);
    for (leaves, spines) in leaves.chunks(pod.leaves as usize).zip(spines_of_pods.clone()) {
        tree.join_all(leaves, spines);
    }
    for (group, cores) in cores.chunks(cores_per_spine.max(1) as usize).enumerate() {
        tree.join_all(&spines_of_pods.clone().map(|spines| spines[group]).collect_vec(), cores);
    }
    tree.finish()
}
