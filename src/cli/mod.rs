//! The command line: one file for each command.

mod common;
mod export;
mod import;
mod points;
mod predict;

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
}

/// Exits with 0 on success, 1 when a check fails, and 2 on an error.
pub fn main() -> ExitCode {
    let outcome: Result<ExitCode> = match Cli::parse().command {
        Command::Import(args) => import::run(args),
        Command::Export(args) => export::run(args),
        Command::Predict(args) => predict::run(args),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}
