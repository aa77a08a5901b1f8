//! The events to come, in order of time.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::packet::{MessageId, PacketId};
use crate::Time;
use crate::network::{ChannelId, HostId};

#[derive(Clone, Copy, Debug)]
pub enum Event {
    Wake(u64),
    Sent(u64),
    /// The interface may be able to start a packet.
    Send(HostId),
    /// The header is at the front of an input, and has crossed the switch.
    Request(PacketId),
    Arbitrate(ChannelId),
    /// The receiver has made room for a header that holds its link.
    Advance(PacketId),
    /// The end of a transfer that holds its whole path.
    Finish(PacketId),
    Deliver(MessageId),
}

/// Within one instant, transfers end first, and outputs choose last, when all requests are in.
const ORDINARY: u64 = 1 << 62;
const LAST: u64 = 2 << 62;

#[derive(Default)]
pub struct Agenda {
    heap: BinaryHeap<Entry>,
    pushed: u64,
}

impl Agenda {
    pub fn push(&mut self, time: Time, event: Event) {
        self.pushed += 1;
        let class = if matches!(event, Event::Arbitrate(_)) { LAST } else { ORDINARY };
        self.heap.push(Entry { time, order: class | self.pushed, event });
    }

    /// Before the ordinary events of its instant, and by `lot` among its like.
    pub fn push_first(&mut self, time: Time, lot: u32, event: Event) {
        self.heap.push(Entry { time, order: lot.into(), event });
    }

    pub fn pop(&mut self) -> Option<(Time, Event)> {
        self.heap.pop().map(|entry| (entry.time, entry.event))
    }
}

struct Entry {
    time: Time,
    order: u64,
    event: Event,
}

impl Entry {
    /// One wide number compares without a branch.
    fn key(&self) -> u128 {
        (self.time.ps() as u128) << 64 | u128::from(self.order)
    }
}

impl Ord for Entry {
    fn cmp(&self, other: &Entry) -> Ordering {
        other.key().cmp(&self.key())
    }
}

impl PartialOrd for Entry {
    fn partial_cmp(&self, other: &Entry) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Entry) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Entry {}
