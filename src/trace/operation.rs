//! The operations that all formats are read into.

use std::fmt;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Bytes, Rank, Time};

/// One call of a program, and the line that it came from.
#[derive(Debug, Serialize, Deserialize)]
pub struct Step {
    pub line: u32,
    pub operation: Operation,
}

/// Without a request, an operation blocks until it is complete.
#[derive(Debug, Serialize, Deserialize)]
pub enum Operation {
    Compute(Time),
    Send {
        to: Rank,
        size: Bytes,
        label: Label,
        completion: Completion,
        request: Option<Request>,
    },
    Receive {
        from: Option<Rank>,
        label: Label,
        request: Option<Request>,
    },
    Wait(Request),
    /// Nobody will wait for it.
    Free(Request),
    Collective(Box<Collective>, Option<Request>),
}

/// Names an operation among those that its rank has pending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Request(pub u64);

/// When a send is complete.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Completion {
    /// At once up to the eager limit, and otherwise when the message has left.
    #[default]
    Standard,
    /// Only after its receive is posted.
    Synchronous,
    /// At once, whatever its size.
    Buffered,
}

/// What a message and its receive must have in common, beside their ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Label {
    /// Twice the index of the group, and one more inside a collective.
    context: u32,
    /// One more than the tag, and 0 for any.
    tag: u32,
}

impl Label {
    pub const LARGEST_TAG: u32 = u32::MAX - 1;

    pub fn new(group: usize, tag: Option<u32>) -> Label {
        Label { context: group as u32 * 2, tag: tag.map_or(0, |tag| tag + 1) }
    }

    /// For the `number`th collective of a group. Ranks that disagree on its kind do not match.
    pub fn collective(group: usize, number: u32, kind: Kind) -> Label {
        Label { context: group as u32 * 2 + 1, tag: number << 4 | (kind as u32 + 1) }
    }

    pub fn group(self) -> usize {
        self.context as usize / 2
    }

    /// Whether a receive with this label takes a message with that one.
    pub fn takes(self, message: Label) -> bool {
        self.context == message.context && (self.tag == message.tag || self.tag == 0)
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.context % 2, self.tag) {
            (0, 0) => write!(f, "with any tag"),
            (0, tag) => write!(f, "with tag {}", tag - 1),
            (_, tag) => {
                let kind = Kind::from_repr(tag as usize % 16 - 1).expect("it was made of a kind");
                write!(f, "in {kind}")
            }
        }
    }
}

/// One rank's part in a collective. Ranks are numbered within the label's group.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Collective {
    pub kind: Kind,
    pub label: Label,
    pub me: u32,
    pub root: u32,
    /// The buffer, or one rank's block.
    pub size: Bytes,
    /// Each member's block, where they differ.
    pub blocks: Vec<Bytes>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::FromRepr,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Barrier,
    Bcast,
    Reduce,
    Gather,
    Scatter,
    Gatherv,
    Scatterv,
    Allreduce,
    Allgather,
    Allgatherv,
    Alltoall,
    Alltoallv,
    #[strum(to_string = "reduce_scatter", serialize = "reducescatter")]
    ReduceScatter,
    Scan,
    Exscan,
}

impl Kind {
    pub fn has_root(self) -> bool {
        use Kind::*;
        matches!(self, Bcast | Reduce | Gather | Scatter | Gatherv | Scatterv)
    }

    /// Whether every member knows a block for each.
    pub fn has_blocks_everywhere(self) -> bool {
        matches!(self, Kind::Allgatherv | Kind::Alltoallv | Kind::ReduceScatter)
    }
}

/// A node of a rank's graph. Its successors lie later in the stream.
#[derive(Debug, Serialize, Deserialize)]
pub struct Task {
    pub line: u32,
    pub work: Work,
    pub processor: u8,
    pub predecessors: u32,
    pub successors: SmallVec<[Successor; 2]>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Work {
    Compute(Time),
    Send { to: Rank, size: Bytes, label: Label },
    Receive { from: Option<Rank>, label: Label },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Successor {
    /// How many tasks further on it is.
    pub distance: u32,
    /// Whether it waits only for the start.
    pub on_start: bool,
}

/// A row of a timed table.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TimedSend {
    pub line: u32,
    /// After the one before it.
    pub gap: Time,
    pub from: Rank,
    pub to: Rank,
    pub size: Bytes,
}
