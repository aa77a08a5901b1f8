//! The rows of a plain table.

use super::header::{Layout, may_be_header};
use super::runs::Labels;
use crate::logs::estimate::Estimate;
use crate::logs::findings::Findings;
use crate::logs::grid::{CUT_SHORT, NOT_POINT_TO_POINT};
use crate::logs::options::{Measured, Options};
use crate::logs::scan::{OpenTable, Opening, Verdict};
use crate::logs::timings::{Timings, USUAL_WINDOW};
use crate::logs::units::Unit;
use crate::measurements::Pattern;
use crate::text::cells::{Cells, Separator};
use crate::text::lines::Line;
use crate::text::numbers::{self, Notation, Printed};
use crate::{Bytes, Error, Result};

/// Wide enough for a megabyte of either kind.
const BANDWIDTH_TOLERANCE: f64 = 0.08;

/// What stands above the first row.
pub struct Above {
    pub header: String,
    pub prefixed: bool,
    pub collective: Option<String>,
    /// The first lines of the row itself, if a quoted cell spans several.
    pub row_start: String,
}

struct Rows {
    layout: Layout,
    above: Above,
    options: Options,
    cells: Cells,
    notation: Notation,
    timings: Timings,
    labels: Labels,
    /// A half for round trips.
    share: f64,
    /// Spreadsheets drop trailing zeros, so only the finest digit in a column shows its rounding.
    finest_digit: i32,
}

/// Whether the cells could be a row. Words split at spaces are prose unless two are numbers.
pub fn may_be_row(cells: &Cells) -> bool {
    let numeric = cells.iter().filter(|cell| numbers::starts_with_digit(cell));
    cells.count() > 1 && numeric.take(2).count() > usize::from(cells.separator == Separator::Spaces)
}

pub fn open(
    line: &Line,
    separator: Separator,
    layout: Layout,
    above: Above,
    options: &Options,
) -> Opening {
    let name = layout.value_name.to_lowercase().replace('_', " ");
    let one_way = pattern!(r"half|one.?way|/ ?2").is_match(&name);
    let (usual, caution) = match layout.unit {
        Unit::Rate(_) => (
            Measured::Stream,
            Some(
                "bandwidths are read as those of a stream; if they come from a ping-pong, give --pattern pingpong",
            ),
        ),
        _ if !one_way && pattern!(r"\brtt\b|round.?trip").is_match(&name) => {
            (Measured::RoundTrip, None)
        }
        _ if one_way || name.contains("latency") => (Measured::Pingpong, None),
        _ => (
            Measured::Pingpong,
            Some(
                "times are read as half a round trip; if they are not, give --pattern round-trip or --pattern stream",
            ),
        ),
    };
    let measured = options.pattern.unwrap_or(usual);
    let pattern = if measured == Measured::Stream { Pattern::Stream } else { Pattern::Pingpong };
    let mut timings =
        Timings::new("table", pattern, line).with_window(options.window.unwrap_or(USUAL_WINDOW));
    timings.pairs = options.pairs.unwrap_or(1);
    if let Some(caution) = caution.filter(|_| options.pattern.is_none()) {
        timings.caution(caution);
    }
    if options.size_unit.is_none() && layout.size_unit.0.is_multiple_of(1000) {
        timings.caution("a kB is read as 1000 bytes; if it is 1024, give --size-unit KiB (or MiB)");
    }
    let mut cells = Cells::new(separator);
    if !above.row_start.is_empty() {
        cells.read(above.row_start.trim_end())?;
    }
    Ok(Some(Box::new(Rows {
        layout,
        above,
        options: options.clone(),
        cells,
        notation: Notation::new(options.decimal_mark, separator),
        timings,
        labels: Labels::default(),
        share: if measured == Measured::RoundTrip { 0.5 } else { 1.0 },
        finest_digit: i32::MAX,
    })))
}

impl Rows {
    /// What becomes of a line that has no size.
    fn remark(&self, line: &Line, findings: &mut Findings) -> Verdict {
        let text = line.text();
        if text == self.above.header || !text.contains(char::is_alphanumeric) {
            return Verdict::Taken;
        }
        let value = self.cells.get(self.layout.value);
        if numbers::is_number(value) && !text.trim_start().starts_with('#') {
            findings
                .warn(line.number, "the line has no size, so it is not a row of the table above");
            return Verdict::Passed;
        }
        let names_values = pattern!(r"(?i)time|lat|rtt|bandwidth|bw|/s|bps").is_match(text);
        let is_message = pattern!(r"(?i)warn|error|info").is_match(text);
        match may_be_header(text, &self.options) && names_values && !is_message {
            true => Verdict::Ended,
            false => Verdict::Passed,
        }
    }

    /// The value with the unit it is in, which the cell may state itself. `None` if it is missing.
    fn value(&mut self) -> Result<Option<(Printed, Unit)>> {
        let cell = self.cells.get(self.layout.value);
        if let Some(number) = self.notation.number(cell)? {
            return Ok(Some((number, self.layout.unit)));
        }
        if pattern!(r"(?i)^(?:[-–—]*|#?n/?a|null|none)$").is_match(cell) {
            return Ok(None);
        }
        let digits = cell.trim_end_matches(|c: char| !c.is_ascii_digit());
        let unit = cell[digits.len()..].trim().parse::<Unit>().ok();
        let unit = unit.filter(|unit| unit.is_rate() == self.layout.unit.is_rate());
        let problem = || {
            Error::new(
                format!("`{cell:.40}` is not a time or a bandwidth"),
                "repair or remove the row",
            )
        };
        self.notation.number(digits)?.zip(unit).ok_or_else(problem).map(Some)
    }

    fn check_bandwidth(&self, size: Bytes, time: Estimate, line: &Line, findings: &mut Findings) {
        let Some((column, unit)) = self.layout.bandwidth else { return };
        let Some(number) = Printed::parse(self.cells.get(column)) else { return };
        let other = unit.time(size, number);
        let loose = Estimate { margin: time.margin + BANDWIDTH_TOLERANCE * time.value, ..time };
        if loose.confirmed(&[other]).is_none() {
            let text = "the bandwidth is not the size over the one-way time, and is ignored; check \
                        --unit and --pattern, or read it instead with --value-column";
            findings.warn(line.number, text);
        }
    }

    fn row(&mut self, line: &Line, findings: &mut Findings) -> Result<()> {
        self.layout.width.map_or(Ok(()), |width| self.cells.check_width(width))?;
        let cell = self.cells.get(self.layout.size);
        let size = numbers::size(cell, self.layout.size_unit).ok_or_else(|| {
            Error::new(
                format!("`{cell:.40}` is not a whole number of bytes"),
                "check --size-column and --size-unit",
            )
        })?;
        let Some((number, unit)) = self.value()? else {
            findings.warn(line.number, "the row has no value, and is left out");
            return Ok(());
        };
        if number.value < 0.0 {
            return Err(Error::new(
                "a time or bandwidth cannot be negative",
                "repair or remove the row",
            ));
        }
        self.finest_digit = self.finest_digit.min(number.last_digit);
        let time = unit.time(size, number) * self.share;
        self.check_bandwidth(size, time, line, findings);
        if time.is_positive() {
            self.labels.push(&self.cells);
        }
        self.timings.push(size, time, line, findings);
        Ok(())
    }
}

impl OpenTable for Rows {
    fn take(&mut self, line: &Line, findings: &mut Findings) -> Result<Verdict> {
        if !self.cells.read(line.as_row(self.above.prefixed, self.cells.separator))? {
            return Ok(Verdict::Taken);
        }
        let size = self.cells.get(self.layout.size);
        let prose = self.cells.count() == 1 && size.matches(' ').count() > 1;
        if prose || !numbers::starts_with_digit(size) {
            return Ok(self.remark(line, findings));
        }
        let short = self.cells.count() < self.layout.width.unwrap_or(self.layout.value + 1);
        let spaced = self.cells.separator == Separator::Spaces;
        if short && !line.ended {
            findings.warn(line.number, CUT_SHORT);
        } else if self.cells.get(0).starts_with('#')
            || (spaced && !may_be_row(&self.cells) && self.cells.count() > 2)
        {
            return Ok(Verdict::Passed);
        } else if self.cells.is_total() {
            findings.warn(line.number, "a total is no measurement, and is left out");
        } else if short && spaced {
            findings.warn(line.number, "the row lacks a cell, and is left out");
        } else {
            self.row(line, findings)?;
        }
        Ok(Verdict::Taken)
    }

    fn finish(mut self: Box<Self>, findings: &mut Findings) -> Result<()> {
        let line = self.timings.line;
        self.cells
            .check_closed()
            .and(self.notation.finish())
            .map_err(|error| error.at_line(line))?;
        if let Some(name) = self.above.collective.filter(|_| self.options.pattern.is_none()) {
            findings.skip(line, &format!("a table of {name}"), NOT_POINT_TO_POINT);
            return Ok(());
        }
        let step = 10f64.powi(self.finest_digit);
        for row in &mut self.timings.rows {
            let margin = match self.layout.unit {
                Unit::Time(micros) => 0.5 * step * micros * self.share,
                Unit::Rate(rate) => {
                    0.5 * step * rate * row.time.0.powi(2) / (row.point.size.as_f64() * self.share)
                }
            };
            row.error.0 =
                row.error.0.min(Estimate { value: row.time.0, margin }.standard_error().0);
        }
        self.labels.finish(self.timings, findings);
        Ok(())
    }
}
