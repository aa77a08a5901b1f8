//! An array with an object for each row, read one object at a time.

use std::fmt;
use std::io::{BufReader, Read};

use serde::Deserializer;
use serde::de::{self, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::records::{Layout, Records};
use crate::logs::cells::Separator;
use crate::logs::findings::Findings;
use crate::logs::lines::FILE_LIMIT;
use crate::logs::numbers::{DecimalMark, Notation};
use crate::{Error, Result};

/// Whether a file that starts so is such an array.
pub fn begins(start: &[u8]) -> bool {
    pattern!(r#"(?i)^\s*\[\s*\{[^}]*"size_bytes"\s*:"#).is_match(&String::from_utf8_lossy(start))
}

pub fn read(text: impl Read, findings: &mut Findings) -> Result<()> {
    let notation = Notation::new(Some(DecimalMark::Point), Separator::Spaces);
    let mut rows = Rows { records: Records::new(notation), failure: None };
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(text.take(FILE_LIMIT.0)));
    json.deserialize_seq(&mut rows).and_then(|()| json.end()).map_err(|error| {
        let remedy =
            format!("give one whole array of at most {FILE_LIMIT}, as --format json prints it");
        let malformed = || Error::new(format!("the JSON is malformed: {error}"), remedy);
        rows.failure.take().unwrap_or_else(malformed).at_line(error.line())
    })?;
    rows.records.finish(findings)
}

struct Rows {
    records: Records,
    /// Kept here because serde carries only the text of an error.
    failure: Option<Error>,
}

impl Rows {
    fn push(&mut self, object: &Map<String, Value>) -> Result<()> {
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

impl<'de> Visitor<'de> for &mut Rows {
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
