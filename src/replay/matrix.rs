//! The traffic matrix, which is sparse for most programs and has millions of entries for some.

use crate::{Bytes, Micros, Rank, Time};

/// A longer row is not searched for each message, since every step would miss the cache.
const MOST_SEARCHED: usize = 32;

/// The messages from one rank to another.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Connection {
    pub messages: u64,
    pub bytes: Bytes,
    delays: Micros,
}

impl Connection {
    pub(super) fn of(size: Bytes, delay: Time) -> Connection {
        Connection { messages: 1, bytes: size, delays: delay.into() }
    }

    /// From the start of the send call to the end of the receive, without any wait for a rank
    /// that is not ready.
    pub fn mean_delay(&self) -> Option<Micros> {
        (self.messages > 0).then(|| self.delays * (self.messages as f64).recip())
    }

    pub(super) fn add(&mut self, other: Connection) {
        self.messages += other.messages;
        self.bytes.0 = self.bytes.0.saturating_add(other.bytes.0);
        self.delays = self.delays + other.delays;
    }
}

/// What one rank receives. New entries are appended, and merged whenever the row has doubled.
#[derive(Clone, Debug, Default)]
pub struct Row {
    entries: Vec<(Rank, Connection)>,
    merged: usize,
}

impl Row {
    #[inline]
    pub fn add(&mut self, from: Rank, message: Connection) {
        if self.merged <= MOST_SEARCHED
            && let Some(entry) =
                self.entries[..self.merged].iter_mut().find(|entry| entry.0 == from)
        {
            return entry.1.add(message);
        }
        self.entries.push((from, message));
        if self.entries.len() > 2 * self.merged {
            self.merge();
        }
    }

    pub fn merge(&mut self) {
        self.entries.sort_by_key(|entry| entry.0);
        self.entries
            .dedup_by(|later, first| (later.0 == first.0).then(|| first.1.add(later.1)).is_some());
        self.merged = self.entries.len();
    }

    /// By sender, as of the last merge.
    pub fn entries(&self) -> &[(Rank, Connection)] {
        &self.entries[..self.merged]
    }
}
