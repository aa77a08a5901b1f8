//! Meshes and tori with one host on each switch, routed one dimension at a time, x first.

use std::sync::Arc;

use crate::network::{Graph, Hop, HostId, LinkId, Routing, SwitchId};

struct DimensionOrder {
    sides: Vec<u32>,
    wraps: bool,
    /// For each switch, one entry for each dimension.
    axes: Vec<Axis>,
}

#[derive(Clone, Copy, Default)]
struct Axis {
    coordinate: u32,
    plus: LinkId,
    minus: LinkId,
}

impl DimensionOrder {
    fn axes(&self, switch: usize) -> &[Axis] {
        &self.axes[switch * self.sides.len()..][..self.sides.len()]
    }
}

impl Routing for DimensionOrder {
    fn name(&self) -> &str {
        "dimension-order"
    }

    fn forward(&self, at: SwitchId, to: HostId) -> Option<Hop> {
        let pairs = self.axes(at.index()).iter().zip(self.axes(to.index()));
        let ((here, there), &side) = pairs
            .zip(&self.sides)
            .find(|((here, there), _)| here.coordinate != there.coordinate)?;
        let twice_direct = 2 * here.coordinate.abs_diff(there.coordinate);
        // Halfway round, even and odd destinations go opposite ways, to load both alike.
        let is_shorter_round = twice_direct + there.coordinate % 2 > side;
        let goes_round = self.wraps && side > 2 && is_shorter_round;
        let rises = (there.coordinate > here.coordinate) != goes_round;
        // A packet keeps to lane 1 until it has crossed the wrap-around link, which cuts the ring.
        Some(Hop { link: if rises { here.plus } else { here.minus }, lane: goes_round.into() })
    }

    fn lanes(&self) -> u8 {
        1 + u8::from(self.wraps)
    }
}

pub fn build(sides: &[u32], wraps: bool) -> (Graph, Arc<dyn Routing>) {
    let mut graph = Graph::default();
    graph.columns = sides.first().copied();
    let count: u32 = sides.iter().product();
    for number in 0..count {
        let switch = graph.add_switch(format!("s{number}"));
        graph.add_hosts(1, switch);
    }
    let mut axes = vec![Axis::default(); count as usize * sides.len()];
    let mut stride = 1;
    for (dimension, &side) in sides.iter().enumerate() {
        let slot = |switch: u32| switch as usize * sides.len() + dimension;
        for switch in 0..count {
            let coordinate = switch / stride % side;
            axes[slot(switch)].coordinate = coordinate;
            if coordinate + 1 < side || (wraps && side > 2) {
                let next = switch - coordinate * stride + (coordinate + 1) % side * stride;
                let link = graph.connect(SwitchId(switch), SwitchId(next));
                axes[slot(switch)].plus = link;
                axes[slot(next)].minus = link.reverse();
            }
        }
        stride *= side;
    }
    (graph, Arc::new(DimensionOrder { sides: sides.to_vec(), wraps, axes }))
}
