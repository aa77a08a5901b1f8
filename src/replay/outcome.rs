//! What a replay finds.

use super::matrix::{Connection, Row};
use crate::sim::{Activity, Histogram};
use crate::{Bytes, Rank, Time};

/// The times and the traffic of one replay.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Until the last rank has finished.
    pub run_time: Time,
    /// Indexed by rank.
    pub ranks: Vec<RankTimes>,
    /// All messages together, those of collectives included.
    pub total: Connection,
    /// The packets of the messages.
    pub packets: u64,
    /// The largest message.
    pub largest: Bytes,
    /// How busy the channels and the interfaces were.
    pub activity: Activity,
    /// For each receiver, by sender.
    connections: Vec<Row>,
    delays: Histogram<10>,
}

/// Where one rank's time went. For the rest of the run it waited.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RankTimes {
    /// Between its calls.
    pub computing: Time,
    /// Its processor's part in sending and receiving.
    pub overhead: Time,
    /// When it finished.
    pub finish: Time,
}

impl Outcome {
    pub(super) fn new(ranks: usize) -> Outcome {
        let connections = vec![Row::default(); ranks];
        Outcome { ranks: vec![RankTimes::default(); ranks], connections, ..Outcome::default() }
    }

    pub(super) fn record(&mut self, from: Rank, to: Rank, size: Bytes, delay: Time) {
        let message = Connection::of(size, delay);
        self.connections[to.index()].add(from, message);
        self.total.add(message);
        self.delays.record(delay);
        self.largest = self.largest.max(size);
    }

    pub(super) fn close(&mut self) {
        self.connections.iter_mut().for_each(Row::merge);
    }

    /// The traffic matrix: each sender and receiver that have messages, in order of receiver.
    pub fn connections(&self) -> impl Iterator<Item = (Rank, Rank, &Connection)> {
        let rows = (0..).map(Rank).zip(&self.connections);
        rows.flat_map(|(to, row)| row.entries().iter().map(move |(from, sums)| (*from, to, sums)))
    }

    /// How many pairs of ranks have messages.
    pub fn connection_count(&self) -> usize {
        self.connections.iter().map(|row| row.entries().len()).sum()
    }

    /// The messages from one rank to another, if there were any.
    pub fn connection(&self, from: Rank, to: Rank) -> Option<&Connection> {
        let row = self.connections.get(to.index())?.entries();
        Some(&row[row.binary_search_by_key(&from, |entry| entry.0).ok()?].1)
    }

    /// The delay that this share of the messages stays below, within 0.1%.
    pub fn delay_quantile(&self, share: f64) -> Option<Time> {
        self.delays.quantile(share)
    }

    /// The part of the run in which the rank's processor did nothing.
    pub fn waiting(&self, rank: &RankTimes) -> Time {
        (self.run_time - rank.computing - rank.overhead).max(Time::ZERO)
    }
}
