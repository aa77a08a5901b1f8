//! The work that a rank does itself for each message.

use crate::model::{Machine, Stage};
use crate::{Bytes, Time};

#[derive(Clone, Copy, Default)]
pub struct Processor {
    free_at: Time,
    pub busy: Time,
}

impl Processor {
    /// Queues work behind all that came before, and returns when it starts.
    pub fn book(&mut self, now: Time, work: Time) -> Time {
        let start = self.free_at.max(now);
        self.free_at = start + work;
        self.busy += work;
        start
    }
}

/// What one message costs outside the engine.
#[derive(Clone, Copy)]
pub struct HostCost {
    pub size: Bytes,
    pub packets: u64,
    pub send: Time,
    /// From the start of the send call until the interface has it.
    pub departure: Time,
    pub receive: Time,
}

impl HostCost {
    pub fn new(machine: &Machine, size: Bytes) -> HostCost {
        let costs = machine.costs(size);
        let handshake = machine.is_rendezvous(size).then(|| costs[Stage::Handshake].fixed);
        HostCost {
            size,
            packets: machine.packets.split(size).0 + 1,
            send: costs[Stage::SendOverhead].at(size).into(),
            departure: (costs.departure(size) + handshake.unwrap_or_default()).into(),
            receive: costs[Stage::ReceiveOverhead].at(size).into(),
        }
    }
}
