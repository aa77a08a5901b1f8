//! The lanes of every link, and the switch input that each one feeds.

use itertools::Itertools;

use super::{ChannelId, Graph, Hop, LinkId, Node, Port, SwitchId};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Channel {
    pub link: LinkId,
    pub lane: u8,
    pub from: Node,
    pub to: Node,
    /// Which input of `to` it is.
    pub port: Port,
}

#[derive(Clone, Debug)]
pub(super) struct Channels {
    pub all: Vec<Channel>,
    first_of_link: Vec<ChannelId>,
    /// For each switch, the channel at each port.
    inputs: Vec<Vec<ChannelId>>,
}

impl Channels {
    /// Links between switches get `lanes` channels, and links of hosts one.
    pub fn new(graph: &Graph, lanes: u8) -> Channels {
        let (mut all, mut first_of_link) = (Vec::new(), Vec::new());
        for (link, ends) in (0..).map(LinkId).zip(graph.links()) {
            let is_trunk = ends.from.switch().and(ends.to.switch()).is_some();
            first_of_link.push(ChannelId(all.len() as u32));
            for lane in 0..if is_trunk { lanes } else { 1 } {
                all.push(Channel { link, lane, from: ends.from, to: ends.to, port: Port(0) });
            }
        }
        let mut inputs = vec![Vec::new(); graph.switch_count() as usize];
        for index in (0..all.len()).sorted_by_key(|&index| all[index].from) {
            if let Node::Switch(switch) = all[index].to {
                let ports = &mut inputs[switch.index()];
                all[index].port = Port(ports.len() as u32);
                ports.push(ChannelId(index as u32));
            }
        }
        Channels { all, first_of_link, inputs }
    }

    pub fn of(&self, hop: Hop) -> ChannelId {
        ChannelId(self.first_of_link[hop.link.index()].0 + u32::from(hop.lane))
    }

    pub fn inputs(&self, switch: SwitchId) -> &[ChannelId] {
        &self.inputs[switch.index()]
    }
}
