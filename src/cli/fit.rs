//! `wormcal fit`.

use std::process::ExitCode;

use super::import::LogsArg;
use super::results::{ResultsArg, invocation};
use crate::Result;
use crate::fit::{self, Pins};
use crate::run_folder::Notes;

/// Make a run folder from wormcal's measurements or other tools' logs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wormcal fit slurm-1234.out
  wormcal fit osu_latency.out osu_bw.out --pin link_rate=100Gbit/s --out runs/ib")]
pub struct Args {
    #[command(flatten)]
    results: ResultsArg,
    #[command(flatten)]
    logs: LogsArg,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut notes = Notes::of(&args.logs.files)?;
    if !notes.run.contains_key("wormcal") {
        notes.run.extend(invocation());
        notes.run.insert("wormcal".into(), env!("CARGO_PKG_VERSION").into());
    }
    notes.pins.extend(args.results.pin.iter().cloned());
    let pins = Pins::parse(&notes.pins)?;

    let folder = args.results.claim()?;
    let logs = args.logs.read()?;
    notes.warnings.extend(logs.warnings);
    let notes = notes.doubting(logs.doubt);
    let fit = fit::fit(&logs.series, &pins).map_err(|error| match &args.logs.files[..] {
        [one] => error.in_file(one.display()),
        _ => error,
    })?;
    // Refitting a run in place must not rewrite what it measured.
    if !args.logs.files.iter().any(|file| folder.holds(file)) || args.logs.files.len() > 1 {
        folder.store(&logs.series)?;
    }
    folder.write_notes(&notes)?;
    drop(logs.series);
    args.results.publish(fit, notes, &folder)
}
