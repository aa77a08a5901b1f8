//! What `calibrate` and `fit` share: the run folder, the pins, and turning timings into results.

use std::path::PathBuf;
use std::process::ExitCode;

use itertools::Itertools;

use super::common::{FormatArg, print};
use crate::Result;
use crate::fit::{Fit, Pins};
use crate::report::Report;
use crate::run_folder::{Notes, REPORT, RunFolder};
use crate::table::Format;
use crate::verify::DEFAULT_TOLERANCE;

#[derive(clap::Args)]
pub struct ResultsArg {
    /// The run folder [default: runs/DATE-TIME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace a result that is already in that folder
    #[arg(long)]
    force: bool,
    /// Take a parameter as given, such as link_rate=100Gbit/s, mtu_bytes=4096 or switch.inputs=35
    #[arg(long, value_name = "NAME=VALUE")]
    pub pin: Vec<String>,
    #[command(flatten)]
    format: FormatArg,
}

impl ResultsArg {
    pub fn claim(&self) -> Result<RunFolder> {
        RunFolder::claim(self.out.as_deref(), self.force)
    }

    /// Verifies the fit, fills the folder and prints the verdict. A failed verdict is a result
    /// like any other, so it does not change the exit status.
    pub fn publish(&self, mut fit: Fit, notes: Notes, folder: &RunFolder) -> Result<ExitCode> {
        let (pins, doubt) = (Pins::parse(&notes.pins)?, notes.doubt());
        let warnings =
            notes.warnings.into_iter().chain(fit.calibration.warnings).unique().collect();
        (fit.calibration.warnings, fit.calibration.run) = (warnings, notes.run);
        let mut report = Report::new(
            &fit.calibration,
            &fit.data,
            fit.survey.as_ref(),
            &pins,
            DEFAULT_TOLERANCE,
        )?;
        report.verdict.doubt = doubt;
        // If saving fails halfway, an old report must not stand beside the new calibration.
        folder.remove(&[REPORT])?;
        report.save(folder.path())?;
        print(|out| match self.format.format {
            Format::Table => {
                writeln!(out, "{}Report: {}", report.summary(), folder.join(REPORT).display())
            }
            Format::Csv => report.parameters().write(Format::Csv, out),
            Format::Json => {
                let mut json = report.json();
                json["folder"] = folder.path().to_string_lossy().into();
                writeln!(out, "{json:#}")
            }
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

/// When and by what command this run was made.
pub fn invocation() -> [(String, String); 2] {
    let arguments = std::env::args_os().skip(1).map(crate::files::quoted);
    [
        ("date".into(), jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()),
        ("command".into(), std::iter::once("wormcal".into()).chain(arguments).join(" ")),
    ]
}
