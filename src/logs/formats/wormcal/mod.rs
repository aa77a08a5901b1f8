//! wormcal's own measurements, as CSV, as an aligned table or as JSON.

pub mod json;
mod records;

use crate::Result;
use crate::logs::Options;
use crate::logs::findings::Findings;
use crate::logs::grid::CUT_SHORT;
use crate::logs::scan::{Format, OpenTable, Opening, Verdict};
use crate::text::cells::{Cells, SEPARATORS, Separator};
use crate::text::lines::Line;
use crate::text::numbers::Notation;
use records::{Column, Layout, Records};

pub struct Wormcal<'a>(pub &'a Options);

impl Format for Wormcal<'_> {
    fn look(&mut self, line: &Line) -> Opening {
        let Some((cells, layout)) = header(line) else { return Ok(None) };
        let notation = Notation::new(self.0.decimal_mark, cells.separator);
        Ok(Some(Box::new(Rows {
            layout: layout.checked()?,
            first_line: line.number,
            width: cells.count(),
            prefixed: line.is_prefixed(),
            cells,
            records: Records::new(notation),
        })))
    }
}

fn header(line: &Line) -> Option<(Cells, Layout)> {
    if !pattern!("(?i)pattern").is_match(line.raw) {
        return None;
    }
    SEPARATORS.into_iter().find_map(|separator| {
        let cells = Cells::of(line.text(), separator);
        let layout = Layout::of(cells.iter())?;
        Some((cells, layout))
    })
}

struct Rows {
    layout: Layout,
    first_line: usize,
    width: usize,
    prefixed: bool,
    cells: Cells,
    records: Records,
}

impl OpenTable for Rows {
    fn take(&mut self, line: &Line, findings: &mut Findings) -> Result<Verdict> {
        let text = line.as_row(self.prefixed, self.cells.separator);
        if line.number == self.first_line || text.starts_with("# ") || !self.cells.read(text)? {
            return Ok(if text.starts_with('#') { Verdict::Passed } else { Verdict::Taken });
        }
        let (cells, layout) = (&self.cells, &self.layout);
        let aligned = cells.separator == Separator::Spaces;
        let record = layout.record(|index| match cells.get(index) {
            "-" if aligned => "",
            cell => cell,
        });
        let unversioned = layout.index(Column::FormatVersion) == Some(self.width - 1)
            && record[Column::FormatVersion].is_empty();
        if !line.ended && (cells.count() < self.width || unversioned) && !text.trim().is_empty() {
            findings.warn(line.number, CUT_SHORT);
            return Ok(Verdict::Taken);
        }
        if !record.has_pattern() && (!record.has_figures() || cells.is_total()) {
            if header(line).is_some() {
                return Ok(Verdict::Ended);
            }
            if !aligned && cells.iter().any(|cell| !cell.is_empty()) {
                findings.warn(line.number, "the line is no row of the table, and is left out");
            }
            return Ok(Verdict::Passed);
        }
        cells.check_width(self.width)?;
        self.records.push(&record)?;
        Ok(Verdict::Taken)
    }

    fn finish(self: Box<Self>, findings: &mut Findings) -> Result<()> {
        let located = |error: crate::Error| error.at_line(self.first_line);
        self.cells.check_closed().map_err(located)?;
        self.records.finish(findings).map_err(located)
    }
}
