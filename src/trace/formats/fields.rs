//! The words of a line, as ranks, sizes and times within the limits.

use std::borrow::Cow;
use std::str::SplitAsciiWhitespace;

use crate::text::inputs::Input;
use crate::text::lines;
use crate::trace::{LARGEST_MESSAGE, LONGEST_TIME, Label, MOST_RANKS};
use crate::{Bytes, Error, Rank, Result, Time};

/// Calls `visit` with each line that is neither blank nor a comment, and adds the place to errors.
pub fn for_each_line(
    input: &Input,
    mut visit: impl FnMut(Fields, u32) -> Result<()>,
) -> Result<()> {
    let each = |line: &lines::Line| {
        // Capitals, a launcher's prefix and no-break spaces are rare, and costly to look for.
        let is_odd = |byte: u8| (b':'..=b'[').contains(&byte) | !byte.is_ascii();
        let is_plain = !line.raw.bytes().fold(false, |odd, byte| odd | is_odd(byte));
        let text: Cow<str> =
            if is_plain { line.raw.into() } else { line.text().to_ascii_lowercase().into() };
        match text.trim_ascii() {
            text if text.is_empty() || text.starts_with('#') => Ok(()),
            text => visit(Fields::of(text), line.number as u32),
        }
    };
    input.for_each_line(each)
}

#[derive(Clone)]
pub struct Fields<'a> {
    line: &'a str,
    words: SplitAsciiWhitespace<'a>,
}

impl<'a> Fields<'a> {
    pub fn of(line: &'a str) -> Fields<'a> {
        Fields { line, words: line.split_ascii_whitespace() }
    }

    pub fn left(&self) -> usize {
        self.words.clone().count()
    }

    /// Reads the next word, which should be `what`.
    #[inline]
    pub fn take<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        let word = self.words.next();
        word.and_then(read).ok_or_else(|| self.expected(what, word))
    }

    #[inline]
    pub fn optional<T>(
        &mut self,
        what: &str,
        read: impl FnOnce(&'a str) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(word) = self.words.next() else { return Ok(None) };
        read(word).map(Some).ok_or_else(|| self.expected(what, Some(word)))
    }

    /// `None` for a word that starts with `any`, the format's mark for a wildcard.
    #[inline]
    pub fn take_or_any<T>(
        &mut self,
        what: &str,
        any: Option<&str>,
        read: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let is_any = |word: &str| any.is_some_and(|any| word.starts_with(any));
        self.take(what, |word| if is_any(word) { Some(None) } else { read(word).map(Some) })
    }

    pub fn word(&mut self, what: &str) -> Result<&'a str> {
        self.take(what, Some)
    }

    pub fn whole(&mut self, what: &str) -> Result<u64> {
        self.take(what, |word| word.parse().ok())
    }

    pub fn end(&mut self) -> Result<()> {
        self.words.next().map_or(Ok(()), |word| Err(self.expected("nothing more", Some(word))))
    }

    #[cold]
    fn expected(&self, what: &str, found: Option<&str>) -> Error {
        let found = found.map_or("the end".into(), |word| format!("`{word:.40}`"));
        let problem = format!("expected {what} and found {found}, in `{:.80}`", self.line);
        Error::new(problem, "correct the line; docs/replay.md describes the formats and limits")
    }
}

pub const RANK: &str = "a rank below 262,144";
pub const SIZE: &str = "a size of at most 64 GiB";
pub const TAG: &str = "a tag";

pub fn rank(word: &str) -> Option<Rank> {
    word.parse().ok().filter(|&rank| rank < MOST_RANKS).map(Rank)
}

pub fn tag(word: &str) -> Option<u32> {
    word.parse().ok().filter(|&tag| tag <= Label::LARGEST_TAG)
}

pub fn size(bytes: u64) -> Option<Bytes> {
    Some(Bytes(bytes)).filter(|&size| size <= LARGEST_MESSAGE)
}

pub fn nanoseconds(word: &str) -> Option<Time> {
    let ns = word.parse::<u64>().ok().filter(|&ns| ns <= LONGEST_TIME.ps() as u64 / 1000)?;
    Some(Time::from_ns(ns as i64))
}

pub fn seconds(seconds: f64) -> Option<Time> {
    (0.0..=LONGEST_TIME.seconds()).contains(&seconds).then(|| Time::from_us(seconds * 1e6))
}

/// Fails unless the rank is one of so many.
pub fn check_rank(rank: Rank, ranks: u32) -> Result<Rank> {
    if rank.0 >= ranks {
        let problem = format!("there is no rank {rank}, since the trace has {ranks}");
        return Err(Error::new(problem, "give the files of all ranks, or correct the line"));
    }
    Ok(rank)
}
