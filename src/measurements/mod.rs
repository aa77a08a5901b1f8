//! Timings, whether taken by wormcal or read from another tool's log.

mod file;

use serde::{Deserialize, Serialize};

pub use file::{FILE_NAME, FORMAT_VERSION, table, write_csv, write_header, write_rows};
pub(crate) use file::{columns, first_cells};

use crate::Micros;
use crate::{Bytes, Time};

/// The experiment that a time comes from.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Pattern {
    /// Half a round trip.
    #[default]
    Pingpong,
    /// Time per message of a one-way stream.
    Stream,
    /// Time in a non-blocking send call alone.
    SendCall,
    /// Time to complete a receive whose message has already arrived.
    LateReceive,
    /// Time until a send completes when its receive is posted only after `delay`.
    LateMatch,
    /// Time per message at one receiver that `peers` senders stream to.
    FanIn,
    /// Time per message at one sender that streams to `peers` receivers.
    FanOut,
    /// When one message of `peers` competing senders arrived, counted from the start.
    Race,
    /// Time for two messages sent towards each other at once. It gives the duplex ratio.
    Pingping,
    /// Time per message in each direction of a two-way stream. Read from logs, not modelled.
    Bistream,
}

/// When the receiver of a stream acknowledges.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Ack {
    /// Every message: a sliding window of messages sent and not yet received
    #[default]
    Each,
    /// Once after each whole window, as osu_bw does
    End,
}

/// The settings of one measurement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Point {
    /// The experiment.
    pub pattern: Pattern,
    /// The size of each message.
    pub size: Bytes,
    /// For a stream, when it is acknowledged.
    pub ack: Ack,
    /// The most messages outstanding at once.
    pub window: u32,
    /// The senders of a fan-in or race, or the receivers of a fan-out; otherwise 1.
    pub peers: u32,
    /// The delay asked for before each send.
    pub delay: Time,
}

impl Point {
    /// One message at a time between two ranks, with no delay.
    pub fn new(pattern: Pattern, size: Bytes) -> Point {
        Point { pattern, size, ack: Ack::Each, window: 1, peers: 1, delay: Time::ZERO }
    }

    /// A ping-pong of this size.
    pub fn pingpong(size: Bytes) -> Point {
        Point::new(Pattern::Pingpong, size)
    }

    /// A stream with no delay.
    pub fn stream(size: Bytes, window: u32, ack: Ack) -> Point {
        Point { window, ack, ..Point::new(Pattern::Stream, size) }
    }
}

/// One timing: a raw sample, or a summary of several.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row {
    /// What was timed.
    pub point: Point,
    /// What this covers depends on the [`Pattern`].
    pub time: Micros,
    /// The delay achieved before each send.
    pub delay: Micros,
    /// The standard error of `time`, from a summary's interval or a log's rounding; else 0.
    pub error: Micros,
    /// The pass over all points in which it was taken, or the number of its race.
    pub round: u32,
    /// In a race, which sender's message this is.
    pub sender: u32,
}

impl Row {
    /// Whether a late match's send finished before its receive was posted.
    pub fn finished_early(&self) -> bool {
        self.time.0 < 0.995 * self.point.delay.us()
    }

    /// A single sample whose delay was exactly as asked.
    pub fn new(point: Point, time: Micros) -> Row {
        Row { point, time, delay: point.delay.into(), error: Micros(0.0), round: 0, sender: 0 }
    }
}

/// What a series is for.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Role {
    /// The fit may use it.
    #[default]
    Fit,
    /// Kept from the fit, to verify it.
    Check,
    /// Taken early, to decide what to measure. Fitted only if the run ended before its main sweep.
    Scout,
    /// Compares pairs of hosts.
    Survey,
}

/// One table of one input.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Series {
    /// Tells it from the other tables of its input.
    pub name: String,
    /// What it may be used for.
    pub role: Role,
    /// The class of paths, if known. The fit sorts the other series into classes itself.
    pub class: Option<String>,
    /// The two ends, if known.
    pub ends: Option<[String; 2]>,
    /// How many pairs ran at once, if more than one. Times are those of each pair.
    pub pairs: Option<u32>,
    /// In the order in which they were taken or read.
    pub rows: Vec<Row>,
}
