//! Lines of text, and what launchers and loggers put in front of them.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::LazyLock;

use regex::Regex;

use super::cells::Separator;
use super::extent::Extent;
use super::patterns;
use crate::{Error, Result};

const BLOCK: usize = 1 << 16;

const CLOCK: &str = r"\d\d?:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d| UTC)?";
const DAY: &str = r"(?:\d{4}[-/]\d\d[-/]\d\d[T _]|(?:[A-Z][a-z]{2} )?[A-Z][a-z]{2} +\d\d? )";

/// Colours, and Open MPI's tags, which also land inside a line that is printed in pieces.
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    let tag = format!(
        r"(?:{DAY}{CLOCK} \d{{4}})?(?:\[[^\[\]]*\])*<std(?:out|err)>:|\x1b\[[0-9;]*[A-Za-z]"
    );
    patterns::compile(&tag)
});

/// Timestamps, `[0]`, `0:`, `node01:`, and the `>` of quoted mail.
static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let time = format!(r"{DAY}?{CLOCK}(?: (?:19|20)\d\d:|:)?");
    let prefix = format!(
        r"^(?:\s*(?:{time}(?:\s|$)|\[[^\[\]]*\]:?|(?:\d+|[A-Za-z][\w.-]*\d[\w.-]*):(?:\s|$)|>))+"
    );
    patterns::compile(&prefix)
});

pub struct Line<'a> {
    /// Counted from 1.
    pub number: usize,
    pub raw: &'a str,
    /// Whether a line break follows. If none does, the file may have been cut here.
    pub ended: bool,
    /// Without tags, and where its prefix ends.
    text: OnceCell<(Cow<'a, str>, usize)>,
}

impl<'a> Line<'a> {
    pub fn new(number: usize, raw: &'a str, ended: bool) -> Line<'a> {
        Line { number, raw, ended, text: OnceCell::new() }
    }

    /// The line as the benchmark printed it.
    pub fn text(&self) -> &str {
        let (text, start) = self.text.get_or_init(|| {
            let tagged = self.raw.contains(['<', '\x1b']);
            let text = if tagged { TAG.replace_all(self.raw, "") } else { self.raw.into() };
            // Text copied from a web page or a mail has no-break spaces.
            let text = if text.is_ascii() {
                text
            } else {
                text.replace(['\u{a0}', '\u{202f}'], " ").into()
            };
            let prefix =
                memchr::memchr3(b':', b'[', b'>', text.as_bytes()).and_then(|_| PREFIX.find(&text));
            let start = prefix.map_or(0, |prefix| prefix.end());
            (text, start)
        });
        &text[*start..]
    }

    pub fn is_prefixed(&self) -> bool {
        self.text().chars().count() != self.raw.chars().count()
    }

    /// The line as a row of named columns. Unless their header had a prefix too, what looks like
    /// one is a first cell that holds a date or a name.
    pub fn as_row(&self, prefixed_header: bool, separator: Separator) -> &str {
        if prefixed_header || separator == Separator::Spaces { self.text() } else { self.raw }
    }
}

pub fn unreadable(error: io::Error) -> Error {
    Error::new(format!("cannot read it: {error}"), "check that it is whole, and text or gzip")
}

/// Fails if the text is too long, or, where it `has_rows_in_lines`, has too many or too long ones.
/// It counts by the block, so it may pass what [`for_each`] then refuses.
pub fn check_extent(text: impl Read, extent: Extent, has_rows_in_lines: bool) -> Result<()> {
    let mut text = BufReader::with_capacity(BLOCK, text);
    let (mut length, mut ends, mut unbroken) = (0, [0; 2], 0);
    loop {
        let block = text.fill_buf().map_err(unreadable)?;
        let (size, found) =
            (block.len(), [b'\n', b'\r'].map(|end| memchr::memchr_iter(end, block).count()));
        if size == 0 {
            return Ok(());
        }
        text.consume(size);
        length += size as u64;
        extent.check_file(length)?;
        if has_rows_in_lines {
            ends = [ends[0] + found[0], ends[1] + found[1]];
            unbroken = if found == [0, 0] { unbroken + size } else { 0 };
            let lines = ends[0].max(ends[1]);
            extent.check_lines(lines)?;
            extent.check_line(unbroken).map_err(|error| error.at_line(lines + 1))?;
        }
    }
}

/// Calls `visit` with each line, whether LF, CRLF or CR ends it, and adds the line to its errors.
pub fn for_each(
    text: impl Read,
    extent: Extent,
    mut visit: impl FnMut(&Line) -> Result<()>,
) -> Result<()> {
    let mut text = BufReader::with_capacity(BLOCK, text);
    let mut line = Vec::new();
    let (mut number, mut length, mut after_return) = (1, 0, false);
    loop {
        let buffer = text.fill_buf().map_err(unreadable)?;
        let at_end = buffer.is_empty();
        let stop = memchr::memchr2(b'\n', b'\r', buffer);
        line.extend_from_slice(&buffer[..stop.unwrap_or(buffer.len())]);
        let (used, ending) = stop.map_or((buffer.len(), 0), |stop| (stop + 1, buffer[stop]));
        text.consume(used);
        length += used as u64;
        extent.check_file(length)?;
        extent.check_line(line.len()).map_err(|error| error.at_line(number))?;
        let rest_of_crlf = after_return && ending == b'\n' && line.is_empty();
        after_return = ending == b'\r';
        if (stop.is_some() && !rest_of_crlf) || (at_end && !line.is_empty()) {
            extent.check_lines(number)?;
            let raw =
                str::from_utf8(&line).map_or_else(|_| String::from_utf8_lossy(&line), Cow::from);
            visit(&Line::new(number, &raw, !at_end)).map_err(|error| error.or_at_line(number))?;
            number += 1;
            line.clear();
        }
        if at_end {
            return Ok(());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefixes_go_and_rows_stay() {
        for prefix in [
            "",
            "[1,0]<stdout>:",
            " 0: ",
            "[0] ",
            "node01: ",
            "> > ",
            "Mon Feb 19 15:13:08 2018[1,0]<stdout>:",
            "2024-05-01T10:00:00.123456Z ",
            "[2024-05-01 10:00:00] 0: ",
            "May  1 10:00:00 ",
            "\x1b[0m",
        ] {
            let raw = format!("{prefix}2048   1.50");
            assert_eq!(Line::new(1, &raw, true).text().trim(), "2048   1.50", "{prefix}");
        }
    }

    #[test]
    fn every_kind_of_line_break_counts_once() {
        let mut seen = Vec::new();
        let note = |line: &Line| {
            seen.push(format!("{} {} {}", line.number, line.raw, line.ended));
            Ok(())
        };
        for_each(
            &b"a\r\n\nb\rc"[..],
            Extent { kind: "test", bytes: crate::Bytes(7), lines: 4 },
            note,
        )
        .unwrap();
        assert_eq!(seen, ["1 a true", "2  true", "3 b true", "4 c false"]);
    }
}
