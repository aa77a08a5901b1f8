//! What the benchmarks that run whole programs share.

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use wormcal::table::Table;

pub const WORMCAL: &str = env!("CARGO_BIN_EXE_wormcal");

/// It gives nothing if something that it needs is missing.
pub type Section = fn() -> Option<Table>;

/// Runs the sections that the arguments name, or all.
pub fn run_sections(sections: &[(&str, Section)]) {
    let asked: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, section) in sections {
        if asked.is_empty() || asked.iter().any(|word| word == name) {
            println!("{name}\n{}\n", section().map_or("skipped".into(), |table| table.aligned()));
        }
    }
}

pub fn named(variable: &str) -> Option<PathBuf> {
    let path = std::env::var_os(variable);
    if path.is_none() {
        eprintln!("{variable} is not set");
    }
    path.map(PathBuf::from)
}

pub fn launches(default: usize) -> usize {
    std::env::var("LAUNCHES").map_or(default, |count| count.parse().expect("LAUNCHES is a count"))
}

/// The standard output of a command that must succeed, and the seconds it took.
pub fn timed(command: &mut Command) -> (String, f64) {
    let start = Instant::now();
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    (String::from_utf8_lossy(&output.stdout).into_owned(), start.elapsed().as_secs_f64())
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    fits::median(values).unwrap_or(f64::NAN)
}
