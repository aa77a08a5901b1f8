//! The most that a log may hold. docs/limits.md lists these for users.

use std::fmt::Display;

use crate::model::Micros;
use crate::{Bytes, Error, Result};

/// Of text, after gunzip.
pub const LARGEST_FILE: Bytes = Bytes::mib(2048);
/// Also of one row of a JSON file.
pub const LONGEST_LINE: Bytes = Bytes::mib(1);
/// As rows they take 2 GB of memory.
pub const MOST_LINES: usize = 30_000_000;
/// The survey of a large job has one for each pair that it timed.
pub const MOST_SERIES: usize = 1_000_000;

pub const LARGEST_SIZE: Bytes = Bytes::mib(1 << 20);
/// A week, which is also the limit on the command line.
pub const LONGEST_TIME: Micros = Micros(7.0 * 24.0 * 3600e6);
pub const LARGEST_WINDOW: u32 = 1 << 16;
pub const MOST_PEERS: u32 = 1 << 12;

pub fn check_file(length: u64) -> Result<()> {
    check(length <= LARGEST_FILE.0, format_args!("it holds more than {LARGEST_FILE}"))
}

pub fn check_line(length: usize) -> Result<()> {
    check(length as u64 <= LONGEST_LINE.0, format_args!("the line is longer than {LONGEST_LINE}"))
}

pub fn check_lines(count: usize) -> Result<()> {
    check(count <= MOST_LINES, format_args!("there are more than {MOST_LINES} lines"))
}

pub fn check_series(count: usize) -> Result<()> {
    check(count <= MOST_SERIES, format_args!("there are more than {MOST_SERIES} series"))
}

fn check(is_within: bool, problem: impl Display) -> Result<()> {
    let remedy = "check that it is the file you meant, or give a part of it";
    if is_within {
        Ok(())
    } else {
        Err(Error::new(format!("{problem}, the limit for a log"), remedy))
    }
}
