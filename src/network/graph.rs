//! Hosts, switches and the cables between them.

use super::{HostId, LinkId, Node, SwitchId};

/// One direction of a cable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    /// The end that sends.
    pub from: Node,
    /// The end that receives.
    pub to: Node,
    /// Wire time here over the calibrated wire time: 2 on a link of half the rate.
    pub slowness: f64,
    /// If so, no route may take it.
    pub removed: bool,
}

/// A wiring without routes. Its parts are numbered in the order they are added.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    hosts: Vec<Host>,
    switches: Vec<Switch>,
    links: Vec<Link>,
    /// How many switches to draw in a row, if they form a grid.
    pub(super) columns: Option<u32>,
}

#[derive(Clone, Debug)]
struct Host {
    name: String,
    switch: SwitchId,
    uplink: LinkId,
}

#[derive(Clone, Debug)]
struct Switch {
    name: String,
    hosts: Vec<HostId>,
    trunks: Vec<(LinkId, SwitchId)>,
}

impl Graph {
    /// Adds a switch with no cables.
    pub fn add_switch(&mut self, name: impl Into<String>) -> SwitchId {
        self.switches.push(Switch { name: name.into(), hosts: Vec::new(), trunks: Vec::new() });
        SwitchId(self.switches.len() as u32 - 1)
    }

    /// Adds a host, and its cable to that switch.
    pub fn add_host(&mut self, name: impl Into<String>, switch: SwitchId) -> HostId {
        let host = HostId(self.hosts.len() as u32);
        let uplink = self.add_cable(Node::Host(host), Node::Switch(switch));
        self.hosts.push(Host { name: name.into(), switch, uplink });
        self.switches[switch.index()].hosts.push(host);
        host
    }

    /// Adds hosts that are named by their numbers.
    pub fn add_hosts(&mut self, count: u32, switch: SwitchId) {
        for _ in 0..count {
            self.add_host(format!("h{}", self.hosts.len()), switch);
        }
    }

    /// Lays a cable, and returns its direction from `a` to `b`.
    pub fn connect(&mut self, a: SwitchId, b: SwitchId) -> LinkId {
        let link = self.add_cable(Node::Switch(a), Node::Switch(b));
        self.switches[a.index()].trunks.push((link, b));
        self.switches[b.index()].trunks.push((link.reverse(), a));
        link
    }

    fn add_cable(&mut self, a: Node, b: Node) -> LinkId {
        let link = |from, to| Link { from, to, slowness: 1.0, removed: false };
        self.links.extend([link(a, b), link(b, a)]);
        LinkId(self.links.len() as u32 - 2)
    }

    /// Multiplies the wire time of both directions.
    pub fn slow_cable(&mut self, link: LinkId, factor: f64) {
        [link, link.reverse()].iter().for_each(|link| self.links[link.index()].slowness *= factor);
    }

    /// The links keep their numbers, but no route may take them.
    pub fn remove_cable(&mut self, link: LinkId) {
        [link, link.reverse()].iter().for_each(|link| self.links[link.index()].removed = true);
    }

    /// One more than the last host's number.
    pub fn host_count(&self) -> u32 {
        self.hosts.len() as u32
    }

    /// One more than the last switch's number.
    pub fn switch_count(&self) -> u32 {
        self.switches.len() as u32
    }

    /// In rising order.
    pub fn hosts(&self) -> impl Iterator<Item = HostId> + Clone + use<> {
        (0..self.host_count()).map(HostId)
    }

    /// In rising order.
    pub fn switches(&self) -> impl Iterator<Item = SwitchId> + Clone + use<> {
        (0..self.switch_count()).map(SwitchId)
    }

    /// The switches that have hosts.
    pub fn edge_switches(&self) -> impl Iterator<Item = SwitchId> {
        self.switches().filter(|&switch| !self.hosts_on(switch).is_empty())
    }

    /// Indexed by [`LinkId`].
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// Where a link runs, and in what state it is.
    pub fn link(&self, link: LinkId) -> &Link {
        &self.links[link.index()]
    }

    /// The switch at the other end of a host's cable.
    pub fn switch_of(&self, host: HostId) -> SwitchId {
        self.hosts[host.index()].switch
    }

    /// The link from a host to its switch.
    pub fn uplink(&self, host: HostId) -> LinkId {
        self.hosts[host.index()].uplink
    }

    /// The hosts of a switch, in rising order.
    pub fn hosts_on(&self, switch: SwitchId) -> &[HostId] {
        &self.switches[switch.index()].hosts
    }

    /// The links to other switches with their far ends, in the order they were laid.
    pub fn trunks(&self, switch: SwitchId) -> &[(LinkId, SwitchId)] {
        &self.switches[switch.index()].trunks
    }

    /// The trunks that are not removed.
    pub fn neighbours(&self, switch: SwitchId) -> impl Iterator<Item = (LinkId, SwitchId)> {
        self.trunks(switch).iter().copied().filter(|trunk| !self.link(trunk.0).removed)
    }

    /// The hosts, and then the switches.
    pub fn nodes(&self) -> impl Iterator<Item = Node> + use<> {
        self.hosts().map(Node::Host).chain(self.switches().map(Node::Switch))
    }

    /// As it was given, so it may hold any character.
    pub fn name(&self, node: Node) -> &str {
        match node {
            Node::Host(host) => &self.hosts[host.index()].name,
            Node::Switch(switch) => &self.switches[switch.index()].name,
        }
    }
}
