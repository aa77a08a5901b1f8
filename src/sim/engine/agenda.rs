//! The events to come, in order of time.

use std::cmp::Ordering;
use std::collections::{BinaryHeap, VecDeque};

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

/// Three queues in one order. A driver may keep a timer for every host, and headers that cross
/// switches fall due in the order they set out, so neither need weigh on the heap of the rest.
#[derive(Default)]
pub struct Agenda {
    timers: BinaryHeap<Entry<u64>>,
    crossings: VecDeque<Entry<PacketId>>,
    rest: BinaryHeap<Entry<Event>>,
    pushed: u64,
}

impl Agenda {
    pub fn push(&mut self, time: Time, event: Event) {
        let class = if matches!(event, Event::Arbitrate(_)) { LAST } else { ORDINARY };
        let key = self.key(time, class);
        self.rest.push(Entry { key, item: event });
    }

    /// Before the ordinary events of its instant, and by `lot` among its like.
    pub fn push_first(&mut self, time: Time, lot: u32, event: Event) {
        self.rest.push(Entry { key: Key::new(time, lot.into()), item: event });
    }

    /// An [`Event::Wake`].
    pub fn push_timer(&mut self, time: Time, token: u64) {
        let key = self.key(time, ORDINARY);
        self.timers.push(Entry { key, item: token });
    }

    /// An [`Event::Request`] that is no earlier than the last one pushed this way.
    pub fn push_crossing(&mut self, time: Time, packet: PacketId) {
        let key = self.key(time, ORDINARY);
        self.crossings.push_back(Entry { key, item: packet });
    }

    pub fn pop(&mut self) -> Option<(Time, Event)> {
        let timer = self.timers.peek().map_or(Key::NONE, |entry| entry.key);
        let crossing = self.crossings.front().map_or(Key::NONE, |entry| entry.key);
        let other = self.rest.peek().map_or(Key::NONE, |entry| entry.key);
        if crossing < timer.min(other) {
            Some((crossing.time(), Event::Request(self.crossings.pop_front()?.item)))
        } else if timer < other {
            Some((timer.time(), Event::Wake(self.timers.pop()?.item)))
        } else {
            Some((other.time(), self.rest.pop()?.item))
        }
    }

    fn key(&mut self, time: Time, class: u64) -> Key {
        self.pushed += 1;
        Key::new(time, class | self.pushed)
    }
}

/// The time and the place within it, as one wide number that compares without a branch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key(u128);

impl Key {
    const NONE: Key = Key(u128::MAX);

    fn new(time: Time, order: u64) -> Key {
        Key((time.ps() as u128) << 64 | u128::from(order))
    }

    fn time(self) -> Time {
        Time::from_ps((self.0 >> 64) as i64)
    }
}

/// Ordered by its key alone, the earliest greatest.
struct Entry<T> {
    key: Key,
    item: T,
}

impl<T> Ord for Entry<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.key.cmp(&self.key)
    }
}

impl<T> PartialOrd for Entry<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    /// The heap sifts with this, and the default through `cmp` branches.
    fn le(&self, other: &Self) -> bool {
        other.key.0 <= self.key.0
    }
}

impl<T> PartialEq for Entry<T> {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl<T> Eq for Entry<T> {}
