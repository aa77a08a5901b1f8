//! Reading measurements from wormcal's own files and from other tools' logs.
//!
//! `scan` passes each line by the readers in `formats`,
//! and [`classes`] sorts the series by the path they measured.

pub mod classes;
mod estimate;
mod findings;
mod formats;
mod grid;
mod limits;
mod options;
mod scan;
mod timings;
mod units;

use std::collections::HashSet;
use std::fmt;
use std::path::Path;

use itertools::Itertools;

pub use crate::text::numbers::DecimalMark;
pub use options::{Measured, Options};
pub use units::Unit;

use crate::measurements::{FILE_NAME, Series};
use crate::text::inputs;
use crate::{Error, Result};
use findings::Findings;

/// What some files hold.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Logs {
    /// The measurements.
    pub series: Vec<Series>,
    /// What gave none.
    pub skipped: Vec<Skipped>,
    /// What qualifies them, each with its file and line.
    pub warnings: Vec<String>,
    /// Why the measurements cannot be trusted, if a file says that they cannot.
    pub doubt: Option<String>,
}

/// A table, or a file in a folder, that gave no measurements.
#[derive(Clone, Debug, PartialEq)]
pub struct Skipped {
    /// The file, and the line if it is a table.
    pub place: String,
    /// The test, or whatever else was skipped.
    pub what: String,
    /// Why, with any remedy.
    pub reason: String,
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}: {}", self.place, self.what, self.reason)
    }
}

/// Reads files, folders and, for `-`, standard input. It fails unless there is a row to return.
pub fn read(paths: &[impl AsRef<Path>], options: &Options) -> Result<Logs> {
    let mut logs = Logs::default();
    let mut names = HashSet::new();
    for input in inputs::find(paths, limits::LOG, Some(FILE_NAME))? {
        let mut findings = Findings::new(&input);
        let outcome = scan::scan(&input, options, &mut findings);
        let mut found = findings.close(outcome)?;
        for series in &mut found.series {
            series.class = options.as_class.clone().or(series.class.take());
            while names.contains(&series.name) {
                series.name = format!("{}:{}", input.label, series.name);
            }
        }
        names.extend(found.series.iter().map(|series| series.name.clone()));
        logs.series.append(&mut found.series);
        limits::check_series(logs.series.len()).map_err(|error| error.in_file(input.name()))?;
        logs.skipped.append(&mut found.skipped);
        logs.warnings.append(&mut found.warnings);
        logs.doubt = logs.doubt.or(found.doubt);
    }
    if logs.series.is_empty() {
        let reasons = logs.skipped.iter().map(|skipped| format!("\n  skipped {skipped}"));
        let warnings = logs.warnings.iter().map(|warning| format!("\n  {warning}"));
        return Err(Error::new(
            format!("there are no measurements to use{}", reasons.chain(warnings).join("")),
            "give a point-to-point log, such as that of osu_latency or IMB PingPong",
        ));
    }
    Ok(logs)
}
