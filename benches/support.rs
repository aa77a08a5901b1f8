//! What the benchmarks that run whole programs share.

#![allow(dead_code, reason = "each benchmark uses a part")]

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use wormcal::table::Table;

pub const WORMCAL: &str = env!("CARGO_BIN_EXE_wormcal");

/// It gives nothing if something that it needs is missing.
pub type Section = fn() -> Option<Table>;

/// Runs the sections that the arguments name, or all.
pub fn run_sections(sections: &[(&str, Section)]) {
    let asked = chosen(&sections.iter().map(|section| section.0).collect::<Vec<_>>());
    for (name, section) in sections.iter().filter(|section| asked.contains(&section.0)) {
        println!("{name}\n{}\n", section().map_or("skipped".into(), |table| table.aligned()));
    }
}

/// Those that the arguments name, or else all.
pub fn chosen<'a>(names: &[&'a str]) -> Vec<&'a str> {
    let is_named = |name: &&str| std::env::args().any(|argument| argument == *name);
    let named: Vec<_> = names.iter().copied().filter(is_named).collect();
    if named.is_empty() { names.into() } else { named }
}

pub fn named(variable: &str) -> Option<PathBuf> {
    let path = std::env::var_os(variable);
    if path.is_none() {
        eprintln!("{variable} is not set");
    }
    // Programs are started in folders of their own.
    path.map(|path| std::path::absolute(path).unwrap())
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
