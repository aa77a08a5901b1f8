//! What a replay finds.

use rustc_hash::FxHashMap;

use crate::model::Micros;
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
    connections: Vec<FxHashMap<Rank, Connection>>,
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

/// The messages from one rank to another.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Connection {
    pub messages: u64,
    pub bytes: Bytes,
    delays: Micros,
}

impl Connection {
    /// From the start of the send call to the end of the receive, without any wait for a rank
    /// that is not ready.
    pub fn mean_delay(&self) -> Option<Micros> {
        (self.messages > 0).then(|| self.delays * (self.messages as f64).recip())
    }

    fn add(&mut self, size: Bytes, delay: Time) {
        self.messages += 1;
        self.bytes.0 = self.bytes.0.saturating_add(size.0);
        self.delays = self.delays + delay.into();
    }
}

impl Outcome {
    pub(super) fn new(ranks: usize) -> Outcome {
        let connections = vec![FxHashMap::default(); ranks];
        Outcome { ranks: vec![RankTimes::default(); ranks], connections, ..Outcome::default() }
    }

    pub(super) fn record(&mut self, from: Rank, to: Rank, size: Bytes, delay: Time) {
        self.connections[to.index()].entry(from).or_default().add(size, delay);
        self.total.add(size, delay);
        self.delays.record(delay);
        self.largest = self.largest.max(size);
    }

    /// The traffic matrix: each sender and receiver that have messages, in no particular order.
    pub fn connections(&self) -> impl Iterator<Item = (Rank, Rank, &Connection)> {
        let to_each = (0..).map(Rank).zip(&self.connections);
        to_each.flat_map(|(to, senders)| senders.iter().map(move |(&from, sums)| (from, to, sums)))
    }

    /// How many pairs of ranks have messages.
    pub fn connection_count(&self) -> usize {
        self.connections.iter().map(FxHashMap::len).sum()
    }

    /// The messages from one rank to another, if there were any.
    pub fn connection(&self, from: Rank, to: Rank) -> Option<&Connection> {
        self.connections.get(to.index())?.get(&from)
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
