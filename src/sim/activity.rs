//! How busy the channels, interfaces and processors were over a stretch of time.

use derive_more::AddAssign;
use serde::{Deserialize, Serialize};

use super::Usage;
use crate::network::{ChannelId, HostId, Network, Node};
use crate::{Micros, Rank, Time};

/// Sums that add across runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    pub(super) duration_us: f64,
    channels: Vec<ChannelSums>,
    interfaces: Vec<InterfaceSums>,
    processors_us: Vec<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, AddAssign, Serialize, Deserialize)]
struct ChannelSums {
    packets: u64,
    held_us: f64,
    carried_us: f64,
    waited_us: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, AddAssign, Serialize, Deserialize)]
struct InterfaceSums {
    gap_us: f64,
    send_dma_us: f64,
    receive_dma_us: f64,
}

/// How one channel was used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ChannelReport {
    pub channel: ChannelId,
    pub packets: u64,
    /// The share of the time that it carries bytes.
    pub busy: f64,
    /// The share of the time that it is claimed, by a moving packet or a blocked one.
    pub held: f64,
    pub mean_wait: Micros,
    /// How many headers wait for it, on average.
    pub waiting: f64,
}

/// The link, interface stage or processor that is busy for the greatest share of the time.
#[derive(Clone, Debug, PartialEq)]
pub struct Bottleneck {
    pub name: String,
    pub busy: f64,
}

#[derive(Clone, Copy)]
enum Part {
    /// By its first lane.
    Link(ChannelId),
    Interface(&'static str, HostId),
    Processor(Rank),
}

impl Activity {
    /// `processors` gives each rank's time spent on messages.
    pub(crate) fn new(
        usage: &Usage,
        processors: impl Iterator<Item = Time>,
        duration: Time,
    ) -> Activity {
        let channels = usage.channels.iter().map(|channel| ChannelSums {
            packets: channel.packets,
            held_us: channel.held.us(),
            carried_us: channel.carried.us(),
            waited_us: channel.waited.0,
        });
        let interfaces = usage.interfaces.iter().map(|interface| InterfaceSums {
            gap_us: interface.gap.us(),
            send_dma_us: interface.send_dma.us(),
            receive_dma_us: interface.receive_dma.us(),
        });
        Activity {
            duration_us: duration.us(),
            channels: channels.collect(),
            interfaces: interfaces.collect(),
            processors_us: processors.map(Time::us).collect(),
        }
    }

    pub(super) fn add(&mut self, other: Activity) {
        fn add<T: std::ops::AddAssign>(sums: &mut [T], more: Vec<T>) {
            sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
        }
        self.duration_us += other.duration_us;
        add(&mut self.channels, other.channels);
        add(&mut self.interfaces, other.interfaces);
        add(&mut self.processors_us, other.processors_us);
    }

    /// Indexed by [`ChannelId`].
    pub fn channels(&self, network: &Network) -> Vec<ChannelReport> {
        let reports =
            network.channel_ids().zip(&self.channels).map(|(channel, sums)| ChannelReport {
                channel,
                packets: sums.packets,
                busy: self.share(sums.carried_us * network.slowness(channel)),
                held: self.share(sums.held_us),
                mean_wait: Micros(sums.waited_us / sums.packets.max(1) as f64),
                waiting: self.share(sums.waited_us),
            });
        reports.collect()
    }

    /// The part that was busy the longest.
    pub fn bottleneck(&self, network: &Network) -> Bottleneck {
        let channels = self.channels(network);
        let link_of = |report: &ChannelReport| network.channel(report.channel).link;
        let links = (channels.chunk_by(|a, b| link_of(a) == link_of(b)))
            .map(|lanes| (Part::Link(lanes[0].channel), lanes.iter().map(|lane| lane.busy).sum()));
        let interfaces = network.graph().hosts().zip(&self.interfaces).flat_map(|(host, sums)| {
            [
                ("gap", sums.gap_us),
                ("send DMA", sums.send_dma_us),
                ("receive DMA", sums.receive_dma_us),
            ]
            .map(|(stage, us)| (Part::Interface(stage, host), self.share(us)))
        });
        let processors = (0..)
            .zip(&self.processors_us)
            .map(|(n, &us)| (Part::Processor(Rank(n)), self.share(us)));
        let parts = processors.chain(interfaces).chain(links);
        let (part, busy) =
            parts.max_by(|a, b| f64::total_cmp(&a.1, &b.1)).expect("there is a rank");
        let name = match part {
            Part::Link(channel) => format!("link {}", network.channel_name(channel)),
            Part::Interface(stage, host) => {
                format!("{stage} of {}", network.graph().name(Node::Host(host)))
            }
            Part::Processor(rank) => format!("processor of rank {rank}"),
        };
        Bottleneck { name, busy }
    }

    fn share(&self, us: f64) -> f64 {
        if us == 0.0 { 0.0 } else { us / self.duration_us }
    }
}
