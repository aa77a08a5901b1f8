//! The command line: one file for each command.

/// Stands in for the standard macro in all of the modules below. That one panics when standard
/// error is closed or full, and would end a run for the sake of a progress line.
macro_rules! eprintln {
    ($($arguments:tt)*) => { $crate::cli::common::tell(format!($($arguments)*)) };
}

mod analyze;
mod analyze_plot;
mod analyze_tables;
mod analyze_verify;
mod bench;
mod calibrate;
mod common;
mod compare;
mod export;
mod fit;
mod help_files;
mod import;
mod interrupt;
mod launch;
mod place;
mod points;
mod predict;
mod progress;
mod replay;
mod replay_plots;
mod replay_tables;
mod results;
mod simulate;
mod simulate_plots;
mod simulate_tables;
mod trace;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::Result;

#[cfg(feature = "mpi")]
const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), " (with MPI)");
#[cfg(not(feature = "mpi"))]
const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), " (without MPI)");

/// Measure a cluster's network, fit a model of it, and check the model.
#[derive(Parser)]
#[command(name = "wormcal", version = VERSION, after_help = "Examples:
  mpirun -np 2 --map-by node wormcal calibrate
  wormcal fit osu_latency.out osu_bw.out
  wormcal plot calibration.toml osu_latency.out

`wormcal COMMAND --help` has that command's options and examples.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Calibrate(calibrate::Args),
    Bench(bench::Args),
    Fit(fit::Args),
    Verify(verify::VerifyArgs),
    Plot(verify::PlotArgs),
    Compare(compare::Args),
    Import(import::Args),
    Export(export::Args),
    Predict(predict::Args),
    Simulate(Box<simulate::Args>),
    Analyze(Box<analyze::Args>),
    Trace(trace::Args),
    Place(Box<place::Args>),
    HelpFiles(help_files::Args),
}

/// The definition of the command line.
pub fn command() -> clap::Command {
    Cli::command()
}

/// Exits with 0 on success, 1 when a check fails, and 2 on an error.
pub fn main() -> ExitCode {
    interrupt::survive_file_size_limit();
    let outcome: Result<ExitCode> = match Cli::parse().command {
        Command::Import(args) => import::run(args),
        Command::Export(args) => export::run(args),
        Command::Calibrate(args) => calibrate::run(args),
        Command::Bench(args) => bench::run(args),
        Command::Fit(args) => fit::run(args),
        Command::Verify(args) => verify::verify(args),
        Command::Plot(args) => verify::plot(args),
        Command::Compare(args) => compare::run(args),
        Command::Predict(args) => predict::run(args),
        Command::Simulate(args) => simulate::run(*args),
        Command::Analyze(args) => analyze::run(*args),
        Command::Trace(args) => trace::run(args),
        Command::Place(args) => place::run(*args),
        Command::HelpFiles(args) => help_files::run(args),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}
