//! A network's wiring and its routes, checked to be complete and free of deadlock.
//!
//! Routes are static and depend only on the switch and the destination, as in a forwarding table.
//! So the routes to one host form a tree, and nothing here keeps a table of all pairs of hosts.

mod channels;
mod dependencies;
pub mod fabric;
mod graph;
pub mod host_list;
mod ids;
mod layout;
pub(crate) mod limits;
mod shapes;
mod survey;
mod tables;
mod turns;

use std::num::NonZeroU16;
use std::str::FromStr;
use std::sync::Arc;

use itertools::iproduct;

pub use channels::Channel;
use channels::Channels;
pub use graph::{Graph, Link};
pub use ids::{ChannelId, HostId, LinkId, Node, Port, SwitchId};
pub use layout::Layout;
pub use limits::MOST_HOSTS;
pub use shapes::{Pod, Shape};
pub use survey::Pairs;
pub use tables::Tables;
use turns::Turns;

use crate::{Error, Result};

/// Looking an output up beats computing it while the table stays in the processor's cache.
const MOST_KNOWN_OUTPUTS: u32 = 1 << 16;

/// A wiring together with the routes that suit it.
pub trait Topology {
    /// Lays the cables, and chooses the routes.
    fn build(&self) -> (Graph, Arc<dyn Routing>);
}

/// A static choice of one path to each host.
pub trait Routing: Send + Sync {
    /// What `--routing` and the notes call it.
    fn name(&self) -> &str;

    /// Where a switch sends packets for a host that is not its own, if it knows.
    fn forward(&self, at: SwitchId, to: HostId) -> Option<Hop>;

    /// How many virtual channels it needs on each link between switches.
    fn lanes(&self) -> u8 {
        1
    }
}

/// One step of a route.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hop {
    /// The way out of the switch.
    pub link: LinkId,
    /// Its virtual channel, from 0.
    pub lane: u8,
}

impl From<LinkId> for Hop {
    fn from(link: LinkId) -> Hop {
        Hop { link, lane: 0 }
    }
}

/// A graph with its channels and checked routes.
#[derive(Clone)]
pub struct Network {
    graph: Graph,
    routing: Arc<dyn Routing>,
    channels: Channels,
    turns: Turns,
    downstream_first: Vec<ChannelId>,
    /// For a small network, the outputs by destination and then switch, counted from 1.
    known_outputs: Vec<Option<NonZeroU16>>,
}

impl Network {
    /// Fails if one of the pairs has no route, or if their routes can deadlock.
    pub fn new(graph: Graph, routing: Arc<dyn Routing>, pairs: &Pairs) -> Result<Network> {
        limits::check(&graph)?;
        let channels = Channels::new(&graph, routing.lanes());
        let (turns, downstream_first, known_outputs) = Default::default();
        let mut network =
            Network { graph, routing, channels, turns, downstream_first, known_outputs };
        network.turns = survey::turns(&network, pairs)?;
        network.downstream_first = dependencies::downstream_first(&network)?;
        let graph = &network.graph;
        if graph.host_count() * graph.switch_count() <= MOST_KNOWN_OUTPUTS {
            let short = |id: ChannelId| NonZeroU16::new((id.0 + 1).try_into().ok()?);
            let entries = iproduct!(graph.hosts(), graph.switches());
            network.known_outputs =
                entries.map(|(to, at)| network.try_forward(at, to).and_then(short)).collect();
        }
        Ok(network)
    }

    /// A topology with its own routes, in which every host may send to every other.
    pub fn of(topology: &dyn Topology) -> Result<Network> {
        let (graph, routing) = topology.build();
        let pairs = Pairs::every(&graph);
        Network::new(graph, routing, &pairs)
    }

    /// The hosts, switches and cables.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Whether or not they send anything.
    pub fn host_count(&self) -> u32 {
        self.graph.host_count()
    }

    /// Indexed by [`ChannelId`].
    pub fn channels(&self) -> &[Channel] {
        &self.channels.all
    }

    /// In rising order.
    pub fn channel_ids(&self) -> impl Iterator<Item = ChannelId> + use<> {
        (0..self.channels().len() as u32).map(ChannelId)
    }

    /// Where a channel runs.
    pub fn channel(&self, channel: ChannelId) -> &Channel {
        &self.channels.all[channel.index()]
    }

    /// What chose the routes.
    pub fn routing(&self) -> &dyn Routing {
        &*self.routing
    }

    /// See [`Link::slowness`].
    pub fn slowness(&self, channel: ChannelId) -> f64 {
        self.graph.link(self.channel(channel).link).slowness
    }

    /// The channel from a host to its switch.
    pub fn injection(&self, host: HostId) -> ChannelId {
        self.channels.attachments[host.index()].injection
    }

    /// The channel from its switch to a host.
    pub fn ejection(&self, host: HostId) -> ChannelId {
        self.channels.attachments[host.index()].ejection
    }

    /// The output that a switch sends packets for `to` through.
    ///
    /// # Panics
    /// If there is none, which cannot be on the routes of the pairs that the network was made for.
    #[inline]
    pub fn forward(&self, at: SwitchId, to: HostId) -> ChannelId {
        let known =
            self.known_outputs.get(to.index() * self.graph.switch_count() as usize + at.index());
        known
            .and_then(|&short| Some(ChannelId(u32::from(short?.get()) - 1)))
            .or_else(|| self.try_forward(at, to))
            .expect("the survey followed this route")
    }

    fn try_forward(&self, at: SwitchId, to: HostId) -> Option<ChannelId> {
        if self.channels.attachments[to.index()].switch == at {
            return Some(self.ejection(to));
        }
        Some(self.channels.of(self.routing.forward(at, to)?))
    }

    /// The channels from one host to another, those of both hosts included.
    pub fn route(&self, from: HostId, to: HostId) -> impl Iterator<Item = ChannelId> {
        std::iter::successors(Some(self.injection(from)), move |&channel| {
            Some(self.forward(self.channel(channel).to.switch()?, to))
        })
    }

    /// The channels from which some route turns into `output`, in the order it scans them.
    pub fn feeders(&self, output: ChannelId) -> impl Iterator<Item = ChannelId> {
        let inputs =
            self.channel(output).from.switch().map_or(&[][..], |s| self.channels.inputs(s));
        self.turns.inputs(output).map(move |port| inputs[port.index()])
    }

    /// How many inputs an output scans.
    pub fn scan_length(&self, output: ChannelId) -> u32 {
        self.turns.count(output)
    }

    /// How many inputs the output that leads to this host scans.
    pub fn scanned_inputs(&self, host: HostId) -> u32 {
        self.scan_length(self.ejection(host))
    }

    /// Where in the scan of `output` an input comes, from 0.
    pub fn scan_position(&self, input: Port, output: ChannelId) -> u32 {
        self.turns.position(input, output)
    }

    /// Every channel, each before all from which a route leads to it.
    pub fn downstream_first(&self) -> &[ChannelId] {
        &self.downstream_first
    }

    /// Its two ends, then which of several parallel cables and which lane, if not the first.
    pub fn channel_name(&self, channel: ChannelId) -> String {
        let &Channel { link, lane, from, to, .. } = self.channel(channel);
        let mut name = format!("{} > {}", self.graph.name(from), self.graph.name(to));
        let trunks = from.switch().map_or(&[][..], |switch| self.graph.trunks(switch));
        let earlier = trunks.iter().filter(|t| Node::Switch(t.1) == to && t.0 < link).count();
        if earlier > 0 {
            name += &format!(" cable {}", earlier + 1);
        }
        if lane > 0 {
            name += &format!(" lane {lane}");
        }
        name
    }
}

impl FromStr for Network {
    type Err = Error;

    /// A generated topology, such as `crossbar:8`.
    fn from_str(text: &str) -> Result<Network> {
        Network::of(&text.parse::<Shape>()?)
    }
}
