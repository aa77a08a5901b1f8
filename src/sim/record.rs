//! What a run knows about each message.

use crate::{Bytes, Rank, Time};

/// A message that has been received. Its delay is the sum of the three parts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Record {
    /// Its index in the scenario's flows.
    pub flow: usize,
    pub to: Rank,
    pub size: Bytes,
    pub packets: u64,
    /// Waiting for the window, the processor and the interface.
    pub source_queue: Time,
    /// From the first header's leaving the sender to its reaching the receiver.
    pub setup: Time,
    /// All the rest: the wire, latency, and the stages of both hosts.
    pub transfer: Time,
}

impl Record {
    /// From its making until it was received.
    pub fn delay(&self) -> Time {
        self.source_queue + self.setup + self.transfer
    }
}
