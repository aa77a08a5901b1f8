//! How busy each part of the network has been.

use super::Engine;
use crate::{Micros, Time};

/// How busy each part of the network has been.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    /// Indexed by channel.
    pub channels: Vec<ChannelUsage>,
    /// Indexed by host.
    pub interfaces: Vec<InterfaceUsage>,
}

/// The sums of one channel.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ChannelUsage {
    pub packets: u64,
    /// From claim to release, blocked or not.
    pub held: Time,
    /// The wire time of its packets at the calibrated rate.
    pub carried: Time,
    /// From request to claim, at a switch.
    pub waited: Micros,
}

/// For how long each stage of one interface has been busy.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct InterfaceUsage {
    pub gap: Time,
    pub send_dma: Time,
    pub receive_dma: Time,
}

impl Engine<'_> {
    /// What has been used since the last call.
    pub fn take_usage(&mut self) -> Usage {
        use std::mem::take;
        let halves = self.senders.iter_mut().zip(&mut self.receivers);
        let interfaces = halves.map(|(sender, receiver)| InterfaceUsage {
            receive_dma: take(&mut receiver.busy),
            ..take(&mut sender.usage)
        });
        Usage {
            interfaces: interfaces.collect(),
            channels: self
                .outputs
                .iter_mut()
                .zip(&mut self.contests)
                .map(|(output, contest)| output.take_usage(contest))
                .collect(),
        }
    }
}
