//! What one file has yielded so far.

use super::{Logs, Skipped, limits};
use crate::measurements::Series;
use crate::text::inputs::Input;
use crate::{Error, Result};

const NO_TABLE: &str = "it holds no table of message sizes and times";
const FORMATS: &str = "`wormcal import --help` lists the formats; save a spreadsheet as CSV, and \
                       give a plain table a header such as `size_bytes,time_us`";

/// Of the warnings and of the skipped tables of one file. The rest are only counted.
const MOST_LISTED: usize = 100;

/// A warning, with the line of its first occurrence.
struct Warning {
    text: String,
    line: usize,
    count: usize,
}

pub struct Findings<'a> {
    input: &'a Input,
    logs: Logs,
    warnings: Vec<Warning>,
    /// The line of the first warning or skipped table that is not listed, and how many there are.
    unlisted: Option<(usize, usize)>,
    tables: usize,
    /// Whether the latest series is made of tables with one row each.
    piecemeal: bool,
    /// The first line of numbers that belongs to no table, and how many there are.
    unread: Option<(usize, usize)>,
}

impl<'a> Findings<'a> {
    pub fn new(input: &'a Input) -> Findings<'a> {
        Findings {
            input,
            logs: Logs::default(),
            warnings: Vec::new(),
            unlisted: None,
            tables: 0,
            piecemeal: false,
            unread: None,
        }
    }

    /// Adds a series under the name it has, or else under the file's.
    pub fn add_named(&mut self, mut series: Series) {
        if series.name.is_empty() {
            series.name.clone_from(&self.input.label);
        }
        self.logs.series.push(series);
    }

    /// Adds another tool's table as `file:number:test`. A script that runs a test once for each
    /// size makes one series.
    pub fn add(&mut self, test: &str, mut series: Series) {
        let follows_single = std::mem::replace(&mut self.piecemeal, series.rows.len() == 1);
        if let (Some(last), [row]) = (self.logs.series.last_mut(), &series.rows[..])
            && follows_single
            && last.name.rsplit(':').next() == Some(test)
            && last.pairs == series.pairs
            && last.rows.last().is_some_and(|before| before.point.size < row.point.size)
        {
            return last.rows.push(*row);
        }
        self.tables += 1;
        series.name = format!("{}:{}:{test}", self.input.label, self.tables);
        self.logs.series.push(series);
    }

    pub fn check_count(&self) -> Result<()> {
        limits::check_series(self.logs.series.len())
    }

    pub fn skip(&mut self, line: usize, what: &str, reason: &str) {
        if self.logs.skipped.len() == MOST_LISTED {
            self.unlisted.get_or_insert((line, 0)).1 += 1;
            return;
        }
        let place = format!("{}:{line}", self.input.name());
        self.logs.skipped.push(Skipped { place, what: what.into(), reason: reason.into() });
    }

    pub fn doubt(&mut self, reason: Option<String>) {
        self.logs.doubt = self.logs.doubt.take().or(reason);
    }

    pub fn note_unread(&mut self, line: usize) {
        self.unread.get_or_insert((line, 0)).1 += 1;
    }

    /// Repeats of the same text are counted, not listed.
    pub fn warn(&mut self, line: usize, text: &str) {
        let is_full = self.warnings.len() == MOST_LISTED;
        match self.warnings.iter_mut().find(|warning| warning.text == text) {
            Some(warning) => warning.count += 1,
            None if is_full => self.unlisted.get_or_insert((line, 0)).1 += 1,
            None => self.warnings.push(Warning { text: text.into(), line, count: 1 }),
        }
    }

    pub fn close(mut self, outcome: Result<()>) -> Result<Logs> {
        let file = self.input.name();
        if let Some((line, count)) = self.unread {
            let reason = "no header says what they are; for a plain table give --unit, and \
                          --size-column and --value-column unless they are 1 and 2";
            self.skip(line, &format!("{count} line(s) of numbers"), reason);
        }
        let barren = self.logs == Logs::default() && self.warnings.is_empty();
        let outcome = outcome.and(if barren { Err(Error::new(NO_TABLE, FORMATS)) } else { Ok(()) });
        match outcome {
            Err(error) if barren && self.input.incidental => {
                let reason = error.to_string().lines().next().unwrap_or_default().into();
                self.logs.skipped.push(Skipped {
                    place: file.clone(),
                    what: "the file".into(),
                    reason,
                });
            }
            other => other.map_err(|error| error.in_file(&file))?,
        }
        self.logs.warnings.extend(self.warnings.iter().map(|Warning { text, line, count }| {
            let more =
                if *count > 1 { format!(" (and {} more)", count - 1) } else { String::new() };
            format!("{file}:{line}{more}: {text}")
        }));
        let rest = |(line, count)| {
            format!(
                "{file}:{line}: from here on, {count} more warnings and skipped tables are not listed"
            )
        };
        self.logs.warnings.extend(self.unlisted.map(rest));
        Ok(self.logs)
    }
}
