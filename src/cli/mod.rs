//! The command line: one file for each command.

mod common;
mod export;
mod import;
mod points;
mod predict;
mod simulate;
mod simulate_plots;
mod simulate_tables;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::Result;

/// Measure a cluster's network, fit a model of it, and check the model.
#[derive(Parser)]
#[command(name = "wormcal", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Import(import::Args),
    Export(export::Args),
    Predict(predict::Args),
    Simulate(Box<simulate::Args>),
}

/// Exits with 0 on success, 1 when a check fails, and 2 on an error.
pub fn main() -> ExitCode {
    let outcome: Result<ExitCode> = match Cli::parse().command {
        Command::Import(args) => import::run(args),
        Command::Export(args) => export::run(args),
        Command::Predict(args) => predict::run(args),
        Command::Simulate(args) => simulate::run(*args),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}
