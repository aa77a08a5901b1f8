//! The lanes of every link, and the switch input that each one feeds.

use itertools::Itertools;

use super::{ChannelId, Graph, Hop, LinkId, Node, Port, SwitchId};

/// One lane of one direction of a cable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Channel {
    /// That direction.
    pub link: LinkId,
    /// Counted from 0.
    pub lane: u8,
    /// The end that sends.
    pub from: Node,
    /// The end that receives.
    pub to: Node,
    /// Which input of `to` it is.
    pub port: Port,
}

#[derive(Clone, Debug)]
pub(super) struct Channels {
    pub all: Vec<Channel>,
    /// Empty where every link has one lane, and so the same number as its channel.
    first_of_link: Vec<ChannelId>,
    /// Indexed by host. Routing reads these for every packet, so they are kept close together.
    pub attachments: Vec<Attachment>,
    /// For each switch, the channel at each port.
    inputs: Vec<Vec<ChannelId>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Attachment {
    pub switch: SwitchId,
    pub injection: ChannelId,
    pub ejection: ChannelId,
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
        let attach = |host| Attachment {
            switch: graph.switch_of(host),
            injection: first_of_link[graph.uplink(host).index()],
            ejection: first_of_link[graph.uplink(host).reverse().index()],
        };
        let attachments = graph.hosts().map(attach).collect();
        if lanes == 1 {
            first_of_link.clear();
        }
        Channels { all, first_of_link, attachments, inputs }
    }

    pub fn of(&self, hop: Hop) -> ChannelId {
        let first = self.first_of_link.get(hop.link.index()).map_or(hop.link.0, |first| first.0);
        ChannelId(first + u32::from(hop.lane))
    }

    pub fn inputs(&self, switch: SwitchId) -> &[ChannelId] {
        &self.inputs[switch.index()]
    }
}
