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
    /// The header has crossed the switch, with no packet ahead of it in its input.
    Cross(PacketId),
    /// The header has crossed the switch, and the packet ahead of it has left.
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

/// Several queues in one order. Most kinds of event lie a fixed time ahead, so they fall due in the
/// order they were made and need no heap. A driver may keep a timer for every host, and those need
/// not weigh on the heap of the rest.
#[derive(Default)]
pub struct Agenda {
    lanes: [VecDeque<Entry>; 4],
    /// The lane whose first event is the earliest, and that event's key.
    leader: (usize, Key),
    timers: BinaryHeap<Entry>,
    rest: BinaryHeap<Entry>,
    pushed: u64,
}

impl Agenda {
    #[inline]
    pub fn push(&mut self, time: Time, event: Event) {
        let class = if matches!(event, Event::Arbitrate(_)) { LAST } else { ORDINARY };
        self.pushed += 1;
        let entry = Entry { key: Key::new(time, class | self.pushed), event };
        let (lane, heap) = match event {
            Event::Wake(_) => (0, &mut self.timers),
            Event::Send(_) => (1, &mut self.rest),
            Event::Cross(_) => (2, &mut self.rest),
            Event::Deliver(_) => (3, &mut self.rest),
            _ => return self.rest.push(entry),
        };
        if self.lanes[lane].back().is_some_and(|last| last.key > entry.key) {
            return heap.push(entry);
        }
        if entry.key < self.leader.1 {
            self.leader = (lane, entry.key);
        }
        self.lanes[lane].push_back(entry);
    }

    /// Before the ordinary events of its instant, and by `lot` among its like.
    pub fn push_first(&mut self, time: Time, lot: u32, event: Event) {
        self.rest.push(Entry { key: Key::new(time, lot.into()), event });
    }

    #[inline]
    pub fn pop(&mut self) -> Option<(Time, Event)> {
        let key = |first: Option<&Entry>| first.map_or(Key::default(), |entry| entry.key);
        let (timer, other) = (key(self.timers.peek()), key(self.rest.peek()));
        let entry = if self.leader.1 < timer.min(other) {
            let entry = self.lanes[self.leader.0].pop_front()?;
            let firsts = self.lanes.iter().map(|lane| key(lane.front()));
            self.leader = firsts.enumerate().min_by_key(|first| first.1)?;
            entry
        } else if timer < other {
            self.timers.pop()?
        } else {
            self.rest.pop()?
        };
        Some((entry.key.time(), entry.event))
    }
}

/// The time and the place within it, as one wide number that compares without a branch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key(u128);

impl Default for Key {
    /// After every event.
    fn default() -> Key {
        Key(u128::MAX)
    }
}

impl Key {
    fn new(time: Time, order: u64) -> Key {
        Key((time.ps() as u128) << 64 | u128::from(order))
    }

    fn time(self) -> Time {
        Time::from_ps((self.0 >> 64) as i64)
    }
}

/// Ordered by its key alone, the earliest greatest.
struct Entry {
    key: Key,
    event: Event,
}

impl Ord for Entry {
    fn cmp(&self, other: &Self) -> Ordering {
        other.key.cmp(&self.key)
    }
}

impl PartialOrd for Entry {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    /// The heap sifts with this, and the default through `cmp` branches.
    fn le(&self, other: &Self) -> bool {
        other.key.0 <= self.key.0
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for Entry {}
