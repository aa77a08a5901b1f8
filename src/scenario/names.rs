//! Finding hosts and switches by the names that users give.

use std::collections::HashMap;

use itertools::Itertools;

use crate::network::{Graph, HostId, Node};
use crate::{Error, Result};

pub struct Names<'a> {
    graph: &'a Graph,
    nodes: HashMap<&'a str, Node>,
}

impl<'a> Names<'a> {
    /// Where a host and a switch share a name, it means the host.
    pub fn new(graph: &'a Graph) -> Names<'a> {
        let nodes = graph.switches().map(Node::Switch).chain(graph.hosts().map(Node::Host));
        Names { graph, nodes: nodes.map(|node| (graph.name(node), node)).collect() }
    }

    pub fn node(&self, name: &str) -> Result<Node> {
        self.nodes.get(name.trim()).copied().ok_or_else(|| self.unknown("host or switch", name))
    }

    pub fn host(&self, name: &str) -> Result<HostId> {
        match self.nodes.get(name.trim()) {
            Some(&Node::Host(host)) => Ok(host),
            _ => Err(self.unknown("host", name)),
        }
    }

    fn unknown(&self, what: &str, name: &str) -> Error {
        let graph = self.graph;
        let ends = |nodes: Vec<Node>| {
            let ends = nodes.first().into_iter().chain(nodes.last()).dedup();
            ends.map(|&node| format!("'{}'", graph.name(node))).join(" to ")
        };
        let hosts = ends(graph.hosts().map(Node::Host).collect());
        let switches = ends(graph.switches().map(Node::Switch).collect());
        let remedy = format!("the hosts are {hosts}, and the switches {switches}");
        Error::new(format!("there is no {what} named '{name}'"), remedy)
    }
}
