//! The table that most tools print: a header, then a row for each size in rising order.

use super::estimate::Estimate;
use super::findings::Findings;
use super::scan::{OpenTable, Opening, Verdict};
use super::timings::{Reading, Timings};
use super::units::Unit;
use crate::text::cells::{Cells, Separator};
use crate::text::lines::Line;
use crate::text::numbers::{self, Printed};
use crate::{Bytes, Result};

pub const NOT_POINT_TO_POINT: &str = "only plain sends between two ranks are modelled";
pub const CUT_SHORT: &str = "the last line is cut short, and is left out";
pub const DAMAGED: &str = "a row is incomplete or damaged, and is left out";

/// One row, whose first cell is its size.
pub struct GridRow<'a> {
    pub size: Bytes,
    pub cells: &'a Cells,
}

impl GridRow<'_> {
    pub fn number(&self, column: usize) -> Option<Printed> {
        Printed::parse(&self.cells.get(column).replace(',', "."))
    }

    pub fn time(&self, column: usize, unit: Unit) -> Option<Estimate> {
        Some(unit.time(self.size, self.number(column)?))
    }

    pub fn reading(
        &self,
        time: Estimate,
        redundant: impl IntoIterator<Item = Estimate>,
    ) -> Reading {
        Reading { size: self.size, time, redundant: redundant.into_iter().collect() }
    }
}

/// `None` if the row lacks a number.
type Convert = Box<dyn FnMut(&GridRow, &mut Timings) -> Option<Reading>>;

struct Grid {
    sizes: Sizes,
    timings: Timings,
    convert: Convert,
    /// The number of cells in the previous row, and the decimals of its last one.
    shape: Option<(usize, Option<i32>)>,
    previous: String,
}

struct Ignored {
    sizes: Sizes,
    line: usize,
    test: String,
    reason: &'static str,
}

/// Tells a table's rows from the messages between them.
struct Sizes {
    cells: Cells,
    last: Option<Bytes>,
}

/// Opens a table at its header or first row.
pub fn read(
    line: &Line,
    timings: Timings,
    convert: impl FnMut(&GridRow, &mut Timings) -> Option<Reading> + 'static,
) -> Opening {
    let (sizes, convert) = (Sizes::new(line), Box::new(convert));
    Ok(Some(Box::new(Grid { sizes, timings, convert, shape: None, previous: line.text().into() })))
}

/// Opens a table whose rows no other format may take.
pub fn skip(line: &Line, test: &str, reason: &'static str) -> Opening {
    let test = test.to_owned();
    Ok(Some(Box::new(Ignored { sizes: Sizes::new(line), line: line.number, test, reason })))
}

/// The separator of a tool's table, which a spreadsheet may have changed.
pub fn separator(line: &Line) -> Separator {
    let found = [b';', b','].into_iter().find(|&byte| line.text().as_bytes().contains(&byte));
    found.map_or(Separator::Spaces, Separator::Byte)
}

impl Sizes {
    fn new(header: &Line) -> Sizes {
        Sizes { cells: Cells::new(separator(header)), last: None }
    }

    /// The size of a row, or else what becomes of the line.
    fn next(&mut self, line: &Line) -> std::result::Result<Bytes, Verdict> {
        self.cells.split(line.text());
        let size = numbers::size(self.cells.get(0), Bytes(1)).ok_or(Verdict::Passed)?;
        let second = self.cells.get(1);
        let numeric =
            second.starts_with(|c: char| c.is_ascii_digit()) || Printed::parse(second).is_some();
        let due = self.last.is_some_and(|last| size.0 == 2 * last.0 && size > last);
        let cut = !line.ended && second.is_empty();
        match self.last {
            _ if !numeric && !due && !cut => Err(Verdict::Passed),
            Some(last) if size < last && !cut => Err(Verdict::Ended),
            _ => Ok(*self.last.insert(size)),
        }
    }
}

impl OpenTable for Grid {
    fn take(&mut self, line: &Line, findings: &mut Findings) -> Result<Verdict> {
        let size = match self.sizes.next(line) {
            Ok(size) => size,
            // A client and a server that share a terminal print the header twice.
            Err(_) if self.shape.is_none() && line.text() == self.previous => {
                return Ok(Verdict::Taken);
            }
            Err(verdict) => return Ok(verdict),
        };
        let row = GridRow { size, cells: &self.sizes.cells };
        let count = row.cells.count();
        let shape = (count, row.number(count - 1).map(|number| number.last_digit));
        let reading = (self.convert)(&row, &mut self.timings);
        let whole = |reading: &Reading| {
            let shortened = |before: (usize, _)| count < before.0 || shape.1 > before.1;
            // A count that is cut to one digit is too coarse to contradict anything.
            let precise = reading.time.margin < reading.time.value / 5.0;
            !self.shape.is_some_and(shortened)
                && precise
                && reading.time.confirmed(&reading.redundant).is_some()
        };
        match reading.filter(|reading| line.ended || whole(reading)) {
            // The server of a perftest run repeats the client's last row.
            Some(_)
                if self.shape.is_some()
                    && self.previous.split_whitespace().eq(line.text().split_whitespace()) => {}
            Some(reading) => self.timings.push_confirmed(&reading, line, findings),
            None => findings.warn(line.number, if line.ended { DAMAGED } else { CUT_SHORT }),
        }
        self.shape = Some(shape);
        line.text().clone_into(&mut self.previous);
        Ok(Verdict::Taken)
    }

    fn finish(self: Box<Self>, findings: &mut Findings) -> Result<()> {
        self.timings.finish(findings);
        Ok(())
    }
}

impl OpenTable for Ignored {
    fn take(&mut self, line: &Line, _: &mut Findings) -> Result<Verdict> {
        Ok(self.sizes.next(line).err().unwrap_or(Verdict::Taken))
    }

    fn finish(self: Box<Self>, findings: &mut Findings) -> Result<()> {
        findings.skip(self.line, &self.test, self.reason);
        Ok(())
    }
}
