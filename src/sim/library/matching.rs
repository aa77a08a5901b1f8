//! Which receive takes which message, by MPI's rules.
//!
//! Messages of one sender are announced in the order they were sent, whichever way they took. The
//! queues are kept for each pair of ranks, so one sender's backlog does not slow the others.

use std::collections::hash_map::Entry as Place;

use rustc_hash::{FxHashMap, FxHashSet};
use slab::Slab;

use crate::Rank;
use crate::trace::Label;

/// A message or a receive, by its owner's number for it.
pub type Id = u32;

pub struct Matcher {
    /// By sender and receiver, while something is pending between them.
    peers: FxHashMap<(Rank, Rank), Peer>,
    inboxes: Vec<Inbox>,
    entries: Slab<Entry>,
    /// Numbers the entries, to compare those of different queues.
    count: u64,
}

/// What a rank's receives from any sender need.
#[derive(Clone, Default)]
struct Inbox {
    /// The senders of its unexpected messages.
    early: FxHashSet<Rank>,
    from_any: Queue,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Peer {
    coming: Queue,
    unexpected: Queue,
    posted: Queue,
}

/// Linked through the entries, since most queues live for one message.
#[derive(Clone, Copy, PartialEq)]
struct Queue {
    first: u32,
    last: u32,
}

const END: u32 = u32::MAX;

struct Entry {
    id: Id,
    next: u32,
    label: Label,
    order: u64,
}

/// An entry, and the one before it in its queue.
#[derive(Clone, Copy)]
struct Found {
    previous: u32,
    at: u32,
    order: u64,
}

impl Default for Queue {
    fn default() -> Queue {
        Queue { first: END, last: END }
    }
}

impl Queue {
    fn push(&mut self, entry: Entry, entries: &mut Slab<Entry>) {
        let at = entries.insert(Entry { next: END, ..entry }) as u32;
        match std::mem::replace(&mut self.last, at) {
            END => self.first = at,
            last => entries[last as usize].next = at,
        }
    }

    fn find(&self, entries: &Slab<Entry>, fits: impl Fn(Label) -> bool) -> Option<Found> {
        let (mut previous, mut at) = (END, self.first);
        while let Some(entry) = entries.get(at as usize) {
            if fits(entry.label) {
                return Some(Found { previous, at, order: entry.order });
            }
            (previous, at) = (at, entry.next);
        }
        None
    }

    fn remove(&mut self, found: Found, entries: &mut Slab<Entry>) -> Entry {
        let entry = entries.remove(found.at as usize);
        match found.previous {
            END => self.first = entry.next,
            previous => entries[previous as usize].next = entry.next,
        }
        if entry.next == END {
            self.last = found.previous;
        }
        entry
    }
}

impl Matcher {
    pub fn new(ranks: usize) -> Matcher {
        let (peers, entries, count) = Default::default();
        Matcher { peers, inboxes: vec![Inbox::default(); ranks], entries, count }
    }

    /// A message has been sent.
    pub fn expect(&mut self, from: Rank, to: Rank, message: Id, label: Label) {
        let peer = self.peers.entry((from, to)).or_default();
        peer.coming.push(Entry { id: message, next: END, label, order: 0 }, &mut self.entries);
    }

    /// Announces the sender's messages up to the first that has not arrived, and lists each that
    /// finds a receive, with that receive.
    pub fn announce(
        &mut self,
        (from, to): (Rank, Rank),
        has_arrived: impl Fn(Id) -> bool,
        matches: &mut Vec<(Id, Id)>,
    ) {
        let (entries, Inbox { early, from_any }) =
            (&mut self.entries, &mut self.inboxes[to.index()]);
        let Place::Occupied(mut place) = self.peers.entry((from, to)) else {
            unreachable!("its message was expected")
        };
        let peer = place.get_mut();
        while let Some(first) = peer.coming.find(entries, |_| true)
            && has_arrived(entries[first.at as usize].id)
        {
            let message = peer.coming.remove(first, entries);
            let takes = |receive: Label| receive.takes(message.label);
            let receive = match (peer.posted.find(entries, takes), from_any.find(entries, takes)) {
                (Some(own), any) if any.is_none_or(|any| own.order < any.order) => {
                    peer.posted.remove(own, entries)
                }
                (_, Some(any)) => from_any.remove(any, entries),
                _ => {
                    self.count += 1;
                    peer.unexpected.push(Entry { order: self.count, ..message }, entries);
                    early.insert(from);
                    continue;
                }
            };
            matches.push((message.id, receive.id));
        }
        if *peer == Peer::default() {
            place.remove();
        }
    }

    /// Posts a receive, unless a message that it takes has been announced, which is returned.
    pub fn post(
        &mut self,
        rank: Rank,
        from: Option<Rank>,
        receive: Id,
        label: Label,
    ) -> Option<Id> {
        let (entries, Inbox { early, from_any }) =
            (&mut self.entries, &mut self.inboxes[rank.index()]);
        let find = |peer: &Peer, entries: &_| peer.unexpected.find(entries, |l| label.takes(l));
        let earliest = || {
            let found = early
                .iter()
                .filter_map(|&from| Some((find(&self.peers[&(from, rank)], entries)?, from)));
            found.min_by_key(|(found, _)| found.order).map(|(_, from)| from)
        };
        self.count += 1;
        let entry = Entry { id: receive, next: END, label, order: self.count };
        let Some(from) = from.or_else(earliest) else {
            from_any.push(entry, entries);
            return None;
        };
        let peer = self.peers.entry((from, rank)).or_default();
        let Some(found) = find(peer, entries) else {
            peer.posted.push(entry, entries);
            return None;
        };
        let message = peer.unexpected.remove(found, entries).id;
        if peer.unexpected == Queue::default() {
            early.remove(&from);
        }
        if *peer == Peer::default() {
            self.peers.remove(&(from, rank));
        }
        Some(message)
    }
}
