//! One pass over a file, in which any format may begin a table on any line.

use super::findings::Findings;
use super::limits::LOG;
use super::{Options, formats};
use crate::Result;
use crate::text::inputs::{self, Input};
use crate::text::lines::{self, Line};
use crate::text::numbers;

/// Enough to hold the first row of a JSON file.
const SNIFFED_BYTES: usize = 4096;

pub type Opening = Result<Option<Box<dyn OpenTable>>>;

/// Watches the lines between tables.
pub trait Format {
    /// The table that begins with this line, be it a header or a first row.
    fn look(&mut self, line: &Line) -> Opening;
}

/// A table that is being read. It sees each line before the formats do.
pub trait OpenTable {
    fn take(&mut self, line: &Line, findings: &mut Findings) -> Result<Verdict>;
    fn finish(self: Box<Self>, findings: &mut Findings) -> Result<()>;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Taken,
    /// Not part of the table, which may still go on.
    Passed,
    /// The table ended before this line.
    Ended,
}

pub fn scan(input: &Input, options: &Options, findings: &mut Findings) -> Result<()> {
    let (start, text) = inputs::peek(input.open()?, SNIFFED_BYTES).map_err(lines::unreadable)?;
    let is_json = formats::json::begins(&start);
    // Counting takes a fraction of the time of reading, and no memory.
    if input.may_exceed_limits() {
        lines::check_extent(input.open()?, LOG, !is_json)?;
    }
    if is_json {
        return formats::json::read(text, findings);
    }
    let mut formats = formats::all(options);
    let mut open: Option<Box<dyn OpenTable>> = None;
    lines::for_each(text, LOG, |line| {
        findings.check_count()?;
        match open.as_mut().map(|table| table.take(line, findings)).transpose()? {
            Some(Verdict::Taken) => return Ok(()),
            Some(Verdict::Ended) => finish(open.take(), findings)?,
            _ if line.raw.trim().is_empty() => return Ok(()),
            _ => {}
        }
        for format in &mut formats {
            if let Some(mut table) = format.look(line)? {
                finish(open.take(), findings)?;
                table.take(line, findings)?;
                open = Some(table);
                return Ok(());
            }
        }
        let mut cells =
            line.text().split([' ', '\t', ',', ';', '|', '"']).filter(|c| !c.is_empty());
        if cells.clone().count() > 1 && cells.all(numbers::is_number) {
            findings.note_unread(line.number);
        }
        Ok(())
    })?;
    finish(open, findings)
}

fn finish(table: Option<Box<dyn OpenTable>>, findings: &mut Findings) -> Result<()> {
    table.map_or(Ok(()), |table| table.finish(findings))
}
