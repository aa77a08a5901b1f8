//! Cutting the lines of a table into cells.

use std::cell::RefCell;
use std::ops::Range;

use csv_core::ReadRecordResult;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::extent::LONGEST_LINE;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Separator {
    Byte(u8),
    Spaces,
}

/// In the order to try them: a comma may be part of a number, and a space part of a name.
pub const SEPARATORS: [Separator; 5] = [
    Separator::Byte(b';'),
    Separator::Byte(b'|'),
    Separator::Byte(b'\t'),
    Separator::Byte(b','),
    Separator::Spaces,
];

thread_local! {
    /// By delimiter. Building one takes as long as splitting a hundred lines.
    static PARSERS: RefCell<FxHashMap<u8, csv_core::Reader>> = RefCell::default();
}

/// The cells of the latest record.
pub struct Cells {
    pub separator: Separator,
    text: String,
    spans: Vec<Range<usize>>,
    /// The lines so far of a record with a line break inside quotes.
    pending: String,
}

impl Cells {
    pub fn new(separator: Separator) -> Cells {
        let (text, pending) = Default::default();
        Cells { separator, text, spans: Vec::new(), pending }
    }

    /// The cells of one line on its own.
    pub fn of(line: &str, separator: Separator) -> Cells {
        let mut cells = Cells::new(separator);
        cells.split(line);
        cells
    }

    /// Takes the next line. False means that a quoted cell goes on in the line after.
    pub fn read(&mut self, line: &str) -> Result<bool> {
        if self.pending.is_empty() && self.split(line) {
            return Ok(true);
        }
        let may_close = !self.pending.is_empty() && line.contains('"');
        let mut record = std::mem::take(&mut self.pending) + line;
        if may_close && self.split(&record) {
            return Ok(true);
        }
        record.push('\n');
        self.pending = record;
        if self.pending.len() as u64 > LONGEST_LINE.0 / 16 {
            self.check_closed()?;
        }
        Ok(false)
    }

    pub fn check_closed(&self) -> Result<()> {
        match self.pending.lines().next() {
            Some(line) => {
                let problem = format!("a quote is never closed in `{line:.60}`");
                Err(Error::new(problem, "close the quote, or remove it"))
            }
            None => Ok(()),
        }
    }

    /// Takes a line as a whole record. False means that it leaves a quote open.
    pub fn split(&mut self, record: &str) -> bool {
        self.text.clear();
        self.spans.clear();
        let byte = match self.separator {
            Separator::Byte(byte) => byte,
            Separator::Spaces => b' ',
        };
        if record.contains('"') {
            return self.unquote(record, byte);
        }
        self.text.push_str(record);
        let spaces = self.separator == Separator::Spaces;
        let mut start = 0;
        let other = if spaces { b'\t' } else { byte };
        let ends = record.bytes().positions(|found| found == byte || found == other);
        ends.chain([record.len()]).for_each(|end| {
            if !spaces || end > start {
                self.spans.push(start..end);
            }
            start = end + 1;
        });
        true
    }

    fn unquote(&mut self, record: &str, byte: u8) -> bool {
        let record = format!("{record}\n");
        let (mut bytes, mut ends) = (vec![0; record.len()], vec![0; record.len()]);
        let (result, _, length, count) = PARSERS.with_borrow_mut(|parsers| {
            let parser = parsers
                .entry(byte)
                .or_insert_with(|| csv_core::ReaderBuilder::new().delimiter(byte).build());
            parser.reset();
            parser.read_record(record.as_bytes(), &mut bytes, &mut ends)
        });
        self.text.push_str(&String::from_utf8_lossy(&bytes[..length]));
        let starts = [0].into_iter().chain(ends.iter().copied());
        let spans = starts.zip(&ends[..count]).map(|(start, &end)| start..end);
        self.spans
            .extend(spans.filter(|span| self.separator != Separator::Spaces || !span.is_empty()));
        result == ReadRecordResult::Record
    }

    pub fn count(&self) -> usize {
        self.spans.len()
    }

    /// Empty beyond the last cell.
    pub fn get(&self, index: usize) -> &str {
        let cell = self.spans.get(index).map_or("", |span| &self.text[span.clone()]);
        // Most cells need no trimming, and this runs for each of millions.
        let bare = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_graphic);
        if bare(cell.as_bytes().first()) && bare(cell.as_bytes().last()) {
            cell
        } else {
            cell.trim()
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.count()).map(|index| self.get(index))
    }

    /// Whether a spreadsheet has summed the rows above in this one.
    pub fn is_total(&self) -> bool {
        let words = ["total", "totals", "sum", "subtotal", "grand total"];
        self.iter().any(|cell| words.iter().any(|word| cell.eq_ignore_ascii_case(word)))
    }

    /// Fails if there is anything to the right of the header's last column.
    pub fn check_width(&self, width: usize) -> Result<()> {
        if (width..self.count()).all(|index| self.get(index).is_empty()) {
            return Ok(());
        }
        Err(Error::new(
            format!("the row has {} cells, but the header names {width}", self.count()),
            "name every column, and put numbers that hold the separator in quotes",
        ))
    }
}
