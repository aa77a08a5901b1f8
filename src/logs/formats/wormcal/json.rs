//! An array with an object for each row, read one object at a time.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufReader, Read};

use serde::Deserializer;
use serde::de::{self, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::records::{Layout, Records};
use crate::logs::findings::Findings;
use crate::logs::limits;
use crate::text::cells::Separator;
use crate::text::extent::LONGEST_LINE;
use crate::text::lines::unreadable;
use crate::text::numbers::{DecimalMark, Notation};
use crate::{Error, Result};

/// Whether a file that starts so is such an array.
pub fn begins(start: &[u8]) -> bool {
    pattern!(r#"(?i)^\s*\[\s*\{[^}]*"size_bytes"\s*:"#).is_match(&String::from_utf8_lossy(start))
}

pub fn read(text: impl Read, findings: &mut Findings) -> Result<()> {
    let notation = Notation::new(Some(DecimalMark::Point), Separator::Spaces);
    let in_row = Cell::new(0);
    let mut rows =
        Rows { records: Records::new(notation), count: 0, in_row: &in_row, failure: None };
    let mut text = Metered { text, length: 0, in_row: &in_row, failure: None };
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(&mut text));
    let outcome = json.deserialize_seq(&mut rows).and_then(|()| json.end());
    outcome.map_err(|error| {
        let remedy = "give one whole array, as --format json prints it";
        let malformed = || Error::new(format!("the JSON is malformed: {error}"), remedy);
        rows.failure.take().or(text.failure).unwrap_or_else(malformed).at_line(error.line().max(1))
    })?;
    rows.records.finish(findings)
}

/// Stops at a row that is too long, which the parser would otherwise hold whole.
struct Metered<'a, R> {
    text: R,
    length: u64,
    /// The bytes read since the last row ended.
    in_row: &'a Cell<u64>,
    failure: Option<Error>,
}

impl<R: Read> Metered<'_, R> {
    fn checked_read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        if self.in_row.get() > LONGEST_LINE.0 {
            let problem = format!("a row is longer than {LONGEST_LINE}, the limit for a log");
            return Err(Error::new(problem, "check that it is the file you meant"));
        }
        let count = self.text.read(buffer).map_err(unreadable)?;
        self.length += count as u64;
        self.in_row.update(|length| length + count as u64);
        limits::LOG.check_file(self.length).map(|()| count)
    }
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.checked_read(buffer)
            .map_err(|error| io::Error::other(self.failure.insert(error).clone()))
    }
}

struct Rows<'a> {
    records: Records,
    count: usize,
    in_row: &'a Cell<u64>,
    /// Kept here because serde carries only the text of an error.
    failure: Option<Error>,
}

impl Rows<'_> {
    fn push(&mut self, object: &Map<String, Value>) -> Result<()> {
        self.in_row.set(0);
        self.count += 1;
        limits::LOG.check_lines(self.count)?;
        let incomplete = || Error::new("a row lacks pattern, size_bytes or time_us", "add it");
        let layout =
            Layout::of(object.keys().map(String::as_str)).ok_or_else(incomplete)?.checked()?;
        let cell = |value: &Value| match value {
            Value::Null => String::new(),
            Value::String(text) => crate::table::spreadsheet_text(text.trim()).into_owned(),
            other => other.to_string(),
        };
        let cells: Vec<_> = object.values().map(cell).collect();
        self.records.push(&layout.record(|index| &cells[index]))
    }
}

impl<'de> Visitor<'de> for &mut Rows<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array of rows")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> std::result::Result<(), A::Error> {
        while let Some(object) = array.next_element()? {
            self.push(&object).map_err(|error| de::Error::custom(self.failure.insert(error)))?;
        }
        Ok(())
    }
}
