//! `wormcal import`, and the reading of logs that other commands share.

use std::path::PathBuf;
use std::process::ExitCode;

use super::common::print;
use crate::logs::{self, Logs};
use crate::measurements::{Row, Series};
use crate::table::{self, Format, Table};
use crate::{Result, measurements};

/// Print other tools' logs as wormcal's measurement CSV
///
/// Reads OSU, IMB, NetPIPE, perftest, mx_pingpong, fi_pingpong, ucx_perftest, Netgauge, SimGrid's
/// calibration samples, and plain tables of size against time or bandwidth.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wormcal import slurm-1234.out > measurements.csv
  wormcal import allsize.txt --size-column 1 --value-column 2 --unit us")]
pub struct Args {
    /// How to print the rows
    #[arg(long, value_enum, default_value_t = Format::Csv, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    logs: LogsArg,
}

#[derive(clap::Args)]
pub struct LogsArg {
    /// Logs (plain or gzip), folders of logs, run folders, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub options: logs::Options,
}

impl LogsArg {
    pub fn read(&self) -> Result<Logs> {
        read(&self.files, &self.options)
    }
}

/// Reads the files, and lists skipped tables and warnings on standard error.
pub fn read(files: &[PathBuf], options: &logs::Options) -> Result<Logs> {
    let logs = logs::read(files, options)?;
    logs.skipped.iter().for_each(|skipped| eprintln!("skipped: {skipped}"));
    logs.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    logs.doubt.iter().for_each(|doubt| eprintln!("warning: the times are unreliable: {doubt}"));
    Ok(logs)
}

pub fn run(args: Args) -> Result<ExitCode> {
    let series = args.logs.read()?.series;
    print(|out| match args.format {
        Format::Csv => measurements::write_csv(&series, out),
        format => {
            let columns = measurements::table(&[]).columns;
            table::write_parts(&columns, series.iter().flat_map(parts), format, out)
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

/// As a table, a row takes twenty times the memory, so only a few are one at a time.
fn parts(series: &Series) -> impl Iterator<Item = Table> + Clone {
    let Series { name, role, class, ends, pairs, rows } = series;
    let part = |rows: &[Row]| Series {
        name: name.clone(),
        role: *role,
        class: class.clone(),
        ends: ends.clone(),
        pairs: *pairs,
        rows: rows.to_vec(),
    };
    rows.chunks(256).map(move |rows| measurements::table(&[part(rows)]))
}
