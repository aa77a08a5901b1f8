//! What a parallel program did, read from a trace. It knows nothing of networks.
//!
//! Every format is read once and checked, into a compact stream for each rank. The streams lie in
//! a temporary file once they outgrow a few megabytes, so a trace may be larger than memory.

mod collectives;
mod formats;
mod groups;
mod operation;
mod spool;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use collectives::Exchanges;
pub(crate) use groups::Group;
pub(crate) use operation::{
    Collective, Completion, Label, Operation, Request, Step, Successor, Task, TimedSend, Work,
};
pub(crate) use spool::Reader;
use spool::{Spool, Stream};

use crate::{Bytes, Error, Rank, Result, Time};

/// The most ranks in a trace.
pub const MOST_RANKS: u32 = 1 << 18;
/// The largest message, or block of a collective.
pub const LARGEST_MESSAGE: Bytes = Bytes::mib(64 << 10);
/// The longest time in a trace, and the longest replay.
pub const LONGEST_TIME: Time = Time::from_ms(30 * 24 * 3_600_000);

/// A program's communication, ready to be replayed any number of times.
pub struct Trace {
    spool: Spool,
    contents: Contents,
}

/// What orders the operations of a trace.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Order {
    /// Each rank makes its calls one after another.
    #[default]
    Program,
    /// Each rank's tasks depend on one another.
    Graph,
    /// Each message has its time.
    Clock,
}

/// What a trace leaves to its reader.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// How fast a rank computes, for SimGrid's traces, which count operations and not time.
    pub flops: Option<f64>,
    /// One element of a derived datatype, for SimGrid's traces, which leave that size out.
    pub derived_size: Option<Bytes>,
}

#[derive(Default)]
struct Contents {
    order: Order,
    ranks: u32,
    /// One for each rank, or for [`Order::Clock`] one for all.
    parts: Vec<Part>,
    groups: Vec<Arc<Group>>,
    recorded: Option<Time>,
    notes: Vec<String>,
}

#[derive(Clone, Default)]
struct Part {
    file: Arc<str>,
    stream: Stream,
}

impl Trace {
    /// Reads one trace from files or a folder, in whichever format they have.
    pub fn read(paths: &[PathBuf], options: Options) -> Result<Trace> {
        let spool = Spool::new();
        let contents = formats::read(paths, options, &spool)?;
        Ok(Trace { spool, contents })
    }

    /// How many ranks the program has.
    pub fn ranks(&self) -> u32 {
        self.contents.ranks
    }

    /// What orders its operations.
    pub fn order(&self) -> Order {
        self.contents.order
    }

    /// How long the recorded run took, if the trace says.
    pub fn recorded(&self) -> Option<Time> {
        self.contents.recorded
    }

    /// What was assumed or left out, for the user to read.
    pub fn notes(&self) -> &[String] {
        &self.contents.notes
    }

    /// A rank's stream. That of rank 0 holds all the messages of [`Order::Clock`].
    pub(crate) fn reader(&self, rank: Rank) -> Reader<'_> {
        self.spool.reader(&self.contents.parts[rank.index()].stream)
    }

    pub(crate) fn group(&self, label: Label) -> &Group {
        &self.contents.groups[label.group()]
    }

    /// Points an error at a line of a rank's file.
    pub(crate) fn blame(&self, rank: Rank, line: u32, error: Error) -> Error {
        let parts = &self.contents.parts;
        error.at_line(line as usize).in_file(&parts.get(rank.index()).unwrap_or(&parts[0]).file)
    }
}
