//! What one file has yielded so far.

use super::inputs::Input;
use super::{Logs, Skipped};
use crate::measurements::Series;
use crate::{Error, Result};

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
}

impl<'a> Findings<'a> {
    pub fn new(input: &'a Input) -> Findings<'a> {
        Findings { input, logs: Logs::default(), warnings: Vec::new() }
    }

    /// Adds a series under the name it has, or else under the file's.
    pub fn add_named(&mut self, mut series: Series) {
        if series.name.is_empty() {
            series.name.clone_from(&self.input.label);
        }
        self.logs.series.push(series);
    }

    /// Repeats of the same text are counted, not listed.
    pub fn warn(&mut self, line: usize, text: &str) {
        match self.warnings.iter_mut().find(|warning| warning.text == text) {
            Some(warning) => warning.count += 1,
            None => self.warnings.push(Warning { text: text.into(), line, count: 1 }),
        }
    }

    pub fn close(mut self, outcome: Result<()>) -> Result<Logs> {
        let file = self.input.name();
        outcome.map_err(|error| error.in_file(&file))?;
        if self.logs == Logs::default() && self.warnings.is_empty() {
            let reason = "it holds no table of message sizes and times";
            if !self.input.incidental {
                return Err(Error::new(reason, "give a measurement CSV").in_file(file));
            }
            let what = "the file".into();
            self.logs.skipped.push(Skipped { place: file.clone(), what, reason: reason.into() });
        }
        self.logs.warnings.extend(self.warnings.iter().map(|Warning { text, line, count }| {
            let more =
                if *count > 1 { format!(" (and {} more)", count - 1) } else { String::new() };
            format!("{file}:{line}{more}: {text}")
        }));
        Ok(self.logs)
    }
}
