//! The most that a log may hold. docs/limits.md lists these for users.

use crate::text::extent::Extent;
pub use crate::text::numbers::LARGEST_SIZE;
use crate::{Bytes, Micros, Result};

/// As rows, that many lines take 2 GB of memory.
pub const LOG: Extent = Extent { kind: "log", bytes: Bytes::mib(2048), lines: 30_000_000 };
/// The survey of a large job has one for each pair that it timed.
pub const MOST_SERIES: usize = 1_000_000;

/// A week, which is also the limit on the command line.
pub const LONGEST_TIME: Micros = Micros(7.0 * 24.0 * 3600e6);
pub const LARGEST_WINDOW: u32 = 1 << 16;
pub const MOST_PEERS: u32 = 1 << 12;

pub fn check_series(count: usize) -> Result<()> {
    LOG.check(count <= MOST_SERIES, format_args!("there are more than {MOST_SERIES} series"))
}
