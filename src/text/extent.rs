//! The most text that a reader takes.

use std::fmt::Display;

use crate::{Bytes, Error, Result};

/// Also of one row of a JSON file.
pub const LONGEST_LINE: Bytes = Bytes::mib(1);

/// The limits of one kind of file.
#[derive(Clone, Copy)]
pub struct Extent {
    pub kind: &'static str,
    /// After gunzip.
    pub bytes: Bytes,
    pub lines: usize,
}

impl Extent {
    pub fn check_file(&self, length: u64) -> Result<()> {
        self.check(length <= self.bytes.0, format_args!("it holds more than {}", self.bytes))
    }

    pub fn check_line(&self, length: usize) -> Result<()> {
        let is_within = length as u64 <= LONGEST_LINE.0;
        self.check(is_within, format_args!("the line is longer than {LONGEST_LINE}"))
    }

    pub fn check_lines(&self, count: usize) -> Result<()> {
        self.check(count <= self.lines, format_args!("there are more than {} lines", self.lines))
    }

    #[inline]
    pub fn check(&self, is_within: bool, problem: impl Display) -> Result<()> {
        if is_within {
            return Ok(());
        }
        let remedy = "check that it is the file you meant, or give a part of it";
        Err(Error::new(format!("{problem}, the limit for a {}", self.kind), remedy))
    }
}
