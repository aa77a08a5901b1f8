//! What an analysis says about one load.

use std::iter::Sum;

use super::fabric::{Contention, Fabric};
use super::moments::ratio;
use super::tail::{self, Part};
use crate::network::{ChannelId, HostId, Node};
use crate::scenario::{Load, Scenario};
use crate::{Micros, Rank};

/// What the analysis finds at one load.
pub struct Estimate {
    /// Absent if no flow follows it.
    pub load: Option<Load>,
    /// The part that is nearest to its limit.
    pub bottleneck: Place,
    /// Absent past saturation.
    pub delay: Option<Delay>,
    /// In the scenario's order; empty past saturation.
    pub flows: Vec<FlowEstimate>,
    /// Those that carry traffic.
    pub channels: Vec<ChannelEstimate>,
}

/// The mean delay of a message, in the parts that the simulator reports.
#[derive(Clone, Copy, Debug, Default, PartialEq, derive_more::Add, derive_more::Mul)]
pub struct Delay {
    pub source_queue: Micros,
    pub setup: Micros,
    pub transfer: Micros,
}

/// One flow's part of an [`Estimate`].
pub struct FlowEstimate {
    pub messages_per_us: f64,
    pub delay: Delay,
    /// The distribution of the delay, where the method gives one.
    pub(super) parts: Vec<Part>,
}

/// One channel's part of an [`Estimate`].
pub struct ChannelEstimate {
    pub channel: ChannelId,
    /// The share of the time that it carries bytes.
    pub busy: f64,
    pub packets_per_us: f64,
    /// The mean wait of a header to claim it. Absent past saturation.
    pub mean_wait: Option<Micros>,
}

/// A part of the cluster that can be the bottleneck.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Channel(ChannelId),
    Interface(HostId),
    Processor(Rank),
    /// Of this rank's flow.
    Window(Rank),
}

impl Place {
    pub(crate) fn name(self, scenario: &Scenario) -> String {
        let network = &scenario.network;
        match self {
            Place::Channel(channel) => format!("channel {}", network.channel_name(channel)),
            Place::Interface(host) => {
                format!("interface of {}", network.graph().name(Node::Host(host)))
            }
            Place::Processor(rank) => format!("processor of rank {rank}"),
            Place::Window(rank) => format!("window of rank {rank}"),
        }
    }

    /// The place under most pressure, and that pressure. Of equals, the first.
    pub(super) fn tightest(places: impl Iterator<Item = (Place, f64)>) -> (Place, f64) {
        let places = places.map(|(place, pressure)| (place, pressure.min(f64::MAX)));
        let tighter =
            |a: (Place, f64), b: (Place, f64)| if b.1 > a.1 * (1.0 + 1e-6) { b } else { a };
        places.reduce(tighter).expect("there is a rank")
    }
}

impl Delay {
    /// The sum of its parts.
    pub fn mean(&self) -> Micros {
        self.source_queue + self.setup + self.transfer
    }
}

impl Sum for Delay {
    fn sum<I: Iterator<Item = Delay>>(delays: I) -> Delay {
        delays.fold(Delay::default(), |sum, delay| sum + delay)
    }
}

impl FlowEstimate {
    /// The median, and the 90th and 99th percentiles.
    pub fn percentiles(&self) -> Option<[Micros; 3]> {
        (!self.parts.is_empty()).then(|| tail::percentiles(&self.parts))
    }
}

impl Estimate {
    /// `scale` multiplies the fabric's rates. There are no flows past saturation.
    pub(super) fn new(
        (fabric, contention, scale): (&Fabric, &Contention, f64),
        load: Load,
        bottleneck: Place,
        flows: Vec<FlowEstimate>,
    ) -> Estimate {
        let (scenario, kinds) = (fabric.scenario, &fabric.kinds);
        let rate: f64 = flows.iter().map(|flow| flow.messages_per_us).sum();
        let delays = flows.iter().map(|flow| flow.delay * ratio(flow.messages_per_us, rate));
        let channel = |channel: ChannelId| {
            let kind = &kinds.channels[kinds.of_channel[channel.index()]?];
            let waits = kind.inputs.iter().map(|&(turn, count)| {
                count * kinds.turns[turn].mass.rate * contention.passages[turn].claim
            });
            let mean_wait =
                (!flows.is_empty()).then(|| Micros(waits.sum::<f64>() / kind.mass.rate));
            let busy = kind.mass.bytes_time * scale * scenario.network.slowness(channel);
            Some(ChannelEstimate {
                channel,
                busy,
                packets_per_us: kind.mass.packets * scale,
                mean_wait,
            })
        };
        Estimate {
            load: scenario.workload.follows_load().then_some(load),
            bottleneck,
            delay: (!flows.is_empty()).then(|| delays.sum()),
            channels: scenario.network.channel_ids().filter_map(channel).collect(),
            flows,
        }
    }

    pub(super) fn saturated_at(mut self, bottleneck: Place) -> Estimate {
        self.channels.iter_mut().for_each(|channel| channel.mean_wait = None);
        Estimate { bottleneck, delay: None, flows: Vec::new(), ..self }
    }

    /// The median, and the 90th and 99th percentiles, over all messages.
    pub fn percentiles(&self) -> Option<[Micros; 3]> {
        let parts = tail::pooled(self.flows.iter().flat_map(|flow| flow.parts.iter().cloned()));
        (!parts.is_empty()).then(|| tail::percentiles(&parts))
    }
}
