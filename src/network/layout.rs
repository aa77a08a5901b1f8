//! Where to draw each host and switch, in a unit square whose y grows downwards.

use std::f64::consts::TAU;

use itertools::Itertools;

use super::tables::hops_from;
use super::{Graph, Node, SwitchId};

type Place = (f64, f64);

/// A place for each node of a graph.
pub struct Layout {
    hosts: Vec<Place>,
    switches: Vec<Place>,
}

impl Layout {
    /// A grid as a grid, a tree in levels, and anything else as a ring.
    pub fn of(graph: &Graph) -> Layout {
        let mut layout = Layout {
            hosts: vec![(0.0, 0.0); graph.host_count() as usize],
            switches: vec![(0.0, 0.0); graph.switch_count() as usize],
        };
        let heights = hops_from(graph, graph.edge_switches(), |_, _| true);
        match graph.columns {
            Some(columns) => layout.grid(graph, columns),
            None if graph.switch_count() <= 2 || heights.contains(&1) => {
                layout.levels(graph, &heights)
            }
            None => layout.ring(graph),
        }
        layout
    }

    /// Its x and y.
    pub fn place(&self, node: Node) -> Place {
        match node {
            Node::Host(host) => self.hosts[host.index()],
            Node::Switch(switch) => self.switches[switch.index()],
        }
    }

    fn grid(&mut self, graph: &Graph, columns: u32) {
        let (across, down) = (f64::from(columns), f64::from(graph.switch_count() / columns));
        for switch in graph.switches() {
            let (x, y) = (f64::from(switch.0 % columns), f64::from(switch.0 / columns));
            self.put(graph, switch, ((x + 0.3) / across, (y + 0.3) / down), |_| {
                ((x + 0.68) / across, (y + 0.68) / down)
            });
        }
    }

    fn levels(&mut self, graph: &Graph, heights: &[u32]) {
        let rows = graph.switches().into_group_map_by(|switch| heights[switch.index()]);
        let count = rows.len() as f64;
        for (level, (_, row)) in rows.into_iter().sorted_by_key(|row| row.0).enumerate() {
            let (width, y) = (1.0 / row.len() as f64, 1.0 - (level as f64 + 0.6) / (count - 0.4));
            for (column, switch) in row.into_iter().enumerate() {
                let x = (column as f64 + 0.5) * width;
                self.put(graph, switch, (x, y), |spread| (x + spread * width, 1.0));
            }
        }
    }

    fn ring(&mut self, graph: &Graph) {
        let at = |position: f64, radius: f64| {
            let angle = TAU * position / f64::from(graph.switch_count());
            (0.5 + radius * angle.sin(), 0.5 - radius * angle.cos())
        };
        for switch in graph.switches() {
            let position = f64::from(switch.0);
            self.put(graph, switch, at(position, 0.38), |spread| at(position + spread, 0.5));
        }
    }

    /// `host_place` is given where among the switch's hosts one lies, from -0.45 to 0.45.
    fn put(
        &mut self,
        graph: &Graph,
        switch: SwitchId,
        place: Place,
        host_place: impl Fn(f64) -> Place,
    ) {
        self.switches[switch.index()] = place;
        let hosts = graph.hosts_on(switch);
        for (index, host) in hosts.iter().enumerate() {
            self.hosts[host.index()] =
                host_place(((index as f64 + 0.5) / hosts.len() as f64 - 0.5) * 0.9);
        }
    }
}
