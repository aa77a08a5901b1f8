//! What each stage of a message's way costs.

use std::fmt;
use std::ops::{Add, Index, IndexMut, Mul, Sub};
use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::{EnumCount, VariantArray};

use crate::{Bytes, Micros};

/// A duration that formulas compute with. The fit uses one that carries derivatives along.
pub trait Amount:
    Copy + From<Micros> + Add<Output = Self> + Sub<Output = Self> + Mul<f64, Output = Self>
{
    fn max(self, other: Self) -> Self;
}

impl Amount for Micros {
    fn max(self, other: Micros) -> Micros {
        Micros(self.0.max(other.0))
    }
}

/// A fixed time plus a time per byte.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Line<T = Micros> {
    pub fixed: T,
    pub per_byte: T,
}

impl<T: Amount> Line<T> {
    #[inline]
    pub fn at(&self, size: Bytes) -> T {
        self.fixed + self.per_byte * size.as_f64()
    }
}

/// A step of a message's way that takes time.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    EnumCount,
    VariantArray,
    strum::Display,
)]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    /// O_s: the sender's CPU, per message.
    SendOverhead,
    /// L_sdma and C_sdma, per packet.
    SendDma,
    /// C_send, per packet, its header included.
    Wire,
    /// L_rdma and C_rdma, per packet.
    ReceiveDma,
    /// O_r: the receiver's CPU, per message.
    ReceiveOverhead,
    /// Time in flight, per message. It occupies nothing.
    Latency,
    /// Request and reply before a message above the eager limit leaves. It occupies nothing.
    Handshake,
    /// The least time from the start of a message to the start of the same sender's next.
    Gap,
    /// The end of the send overhead that passes after the message has left.
    Overlap,
    /// One look at the network by a waiting rank, shared by the receives it has outstanding.
    Poll,
}

/// Whether a cost is paid once or for each byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Fixed,
    PerByte,
}

/// One number of a stage's line, such as `wire_ns_per_byte`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Term {
    pub stage: Stage,
    pub part: Part,
}

impl Stage {
    pub const fn fixed(self) -> Term {
        Term { stage: self, part: Part::Fixed }
    }
    pub const fn per_byte(self) -> Term {
        Term { stage: self, part: Part::PerByte }
    }
}

impl Term {
    /// Both parts of every stage.
    pub fn all() -> impl Iterator<Item = Term> {
        Stage::VARIANTS
            .iter()
            .flat_map(|stage| [stage.fixed(), stage.per_byte()])
            .filter(|&term| term != Stage::Handshake.per_byte())
    }

    /// The time, or time per byte, that 1 stands for under this term's name.
    pub fn unit(self) -> Micros {
        match self.part {
            Part::Fixed => Micros(1.0),
            Part::PerByte => Micros(1e-3),
        }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.part {
            Part::Fixed => write!(f, "{}_us", self.stage),
            Part::PerByte => write!(f, "{}_ns_per_byte", self.stage),
        }
    }
}

impl FromStr for Term {
    type Err = String;

    fn from_str(name: &str) -> Result<Term, String> {
        Term::all().find(|term| term.to_string().eq_ignore_ascii_case(name)).ok_or_else(|| {
            format!("unknown cost `{name}`, expected one of {}", Term::all().join(", "))
        })
    }
}

impl TryFrom<String> for Term {
    type Error = String;
    fn try_from(name: String) -> Result<Term, String> {
        name.parse()
    }
}

impl From<Term> for String {
    fn from(term: Term) -> String {
        term.to_string()
    }
}

/// A line for every stage.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Costs<T = Micros>([Line<T>; Stage::COUNT]);

impl<T> Costs<T> {
    pub fn from_fn(mut cost: impl FnMut(Term) -> T) -> Costs<T> {
        Costs(std::array::from_fn(|index| {
            let stage = Stage::VARIANTS[index];
            Line { fixed: cost(stage.fixed()), per_byte: cost(stage.per_byte()) }
        }))
    }
}

impl<T: Amount> Costs<T> {
    /// How long after its send call begins a message is handed to the network interface.
    pub fn departure(&self, size: Bytes) -> T {
        (self[Stage::SendOverhead].at(size) - self[Stage::Overlap].at(size)).max(Micros(0.0).into())
    }
}

impl<T> Index<Stage> for Costs<T> {
    type Output = Line<T>;
    fn index(&self, stage: Stage) -> &Line<T> {
        &self.0[stage as usize]
    }
}

impl<T> Index<Term> for Costs<T> {
    type Output = T;
    fn index(&self, term: Term) -> &T {
        match term.part {
            Part::Fixed => &self[term.stage].fixed,
            Part::PerByte => &self[term.stage].per_byte,
        }
    }
}

impl<T> IndexMut<Term> for Costs<T> {
    fn index_mut(&mut self, term: Term) -> &mut T {
        let line = &mut self.0[term.stage as usize];
        match term.part {
            Part::Fixed => &mut line.fixed,
            Part::PerByte => &mut line.per_byte,
        }
    }
}
