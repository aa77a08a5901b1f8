use std::path::PathBuf;
use std::process::ExitCode;

use itertools::Itertools;
use serde_json::json;

use super::common::{FormatArg, parse_share, print};
use crate::calibration::Calibration;
use crate::compare::{Change, Side, changes, curves};
use crate::report::{Plot, changes::figure, file_stem};
use crate::table::{Format, Table, rounded};
use crate::{Error, Result, row};

/// List what changed between two calibrations by more than their noise
///
/// Exits with 1 if anything did, so that it can serve as a nightly check.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  wormcal compare runs/baseline runs/tonight --out changes")]
pub struct Args {
    /// A calibration file, a run folder or a preset
    before: PathBuf,
    /// The one to compare with it
    after: PathBuf,
    /// Compare only this class [default: all that both have, or else the first of each]
    #[arg(long)]
    class: Option<String>,
    /// Smaller changes in time do not count, since launches of a healthy machine differ too
    #[arg(long, default_value = "10%", value_parser = parse_share)]
    threshold: f64,
    /// Draw the overlaid curves in this folder, as SVG and PNG
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace plots that are already there
    #[arg(long, requires = "out")]
    force: bool,
    #[command(flatten)]
    format: FormatArg,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (before, after) = (Calibration::load(&args.before)?, Calibration::load(&args.after)?);
    let mut names = before
        .classes
        .iter()
        .map(|class| Some(&*class.name))
        .filter(|&name| after.class(name).is_ok())
        .collect_vec();
    if args.class.is_some() || names.is_empty() {
        names = vec![args.class.as_deref()];
    }

    let mut table = Table::new(
        &["class", "what", "from_bytes", "to_bytes", "before", "after", "change_pct"],
        [],
    );
    let mut plots = Vec::new();
    for (index, &name) in names.iter().enumerate() {
        let (old, new) =
            (Side::new(&before, before.class(name)?), Side::new(&after, after.class(name)?));
        let (class, curves) = (&old.class.name, curves(&old, &new));
        if curves.is_empty() {
            let problem =
                format!("the two measured no experiment at a common size in class '{class}'");
            return Err(Error::new(problem, "compare runs of the same benchmark"));
        }
        let row = |Change { what, sizes, before, after, share }| {
            row![
                class,
                what,
                sizes.map(|s| s.0),
                sizes.map(|s| s.1),
                before,
                after,
                share.map(|share| rounded(100.0 * share, 3))
            ]
        };
        table.rows.extend(changes(&old, &new, args.threshold).into_iter().map(row));
        if args.out.is_some() {
            let figure = figure(
                format!("Before and after: {class}"),
                ["before", "after"],
                &curves,
                args.threshold,
            );
            plots.push(Plot::of(file_stem("compare", index, class), &figure)?);
        }
    }
    if let Some(folder) = &args.out {
        Plot::save_all(&plots, folder, args.force)?;
    }
    for (one, other) in [(&before, &after), (&after, &before)]
        .into_iter()
        .filter(|_| names[0].is_some() && args.class.is_none())
    {
        let alone = one.classes.iter().filter(|class| other.class(Some(&class.name)).is_err());
        alone.for_each(|class| {
            eprintln!("warning: only one of them has the class '{}'", class.name)
        });
    }

    let changed = !table.rows.is_empty();
    let doubts = [(&args.before, &before), (&args.after, &after)]
        .into_iter()
        .filter_map(|(path, side)| {
            Some(format!("{} is unreliable: {}", path.display(), side.doubt()?))
        })
        .collect_vec();
    let caveats = doubts.iter().map(|doubt| format!("\nBut {doubt}.")).join("");
    if args.format.format == Format::Csv {
        doubts.iter().for_each(|doubt| eprintln!("warning: {doubt}"));
    }
    print(|out| match args.format.format {
        Format::Table if changed => writeln!(out, "{}\n\nCHANGED{caveats}", table.aligned()),
        Format::Table => writeln!(
            out,
            "SAME: nothing changed by more than the noise and {}%.{caveats}",
            rounded(100.0 * args.threshold, 3)
        ),
        Format::Csv => table.write(Format::Csv, out),
        Format::Json => {
            writeln!(
                out,
                "{:#}",
                json!({ "changed": changed, "changes": table.json(), "warnings": doubts })
            )
        }
    })?;
    Ok(if changed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
