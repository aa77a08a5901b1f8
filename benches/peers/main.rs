//! wormcal beside its peers, measured in one run. docs/results.md has the figures.
//!
//! `cargo bench --features mpi --bench peers -- [osu] [calibrate] [pycewise]`
//!
//! | Variable | What it names |
//! |---|---|
//! | `OSU` | the folder of `osu_latency` and `osu_bw` |
//! | `NETGAUGE` | the `netgauge` program |
//! | `WORMCAL_DATA` | the folder of public samples; `python3` must have pycewise |
//! | `LAUNCHES` | how many times each is launched (10) |

mod fitting;
mod measuring;

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use wormcal::table::Table;

const WORMCAL: &str = env!("CARGO_BIN_EXE_wormcal");

fn main() {
    let asked: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    type Section = fn() -> Option<Table>;
    let sections: [(&str, Section); 3] = [
        ("osu", measuring::osu),
        ("calibrate", measuring::calibrate),
        ("pycewise", fitting::pycewise),
    ];
    for (name, section) in sections
        .iter()
        .filter(|section| asked.is_empty() || asked.iter().any(|name| name == section.0))
    {
        println!("{name}\n{}\n", section().map_or("skipped".into(), |table| table.aligned()));
    }
}

fn named(variable: &str) -> Option<PathBuf> {
    let path = std::env::var_os(variable);
    if path.is_none() {
        eprintln!("{variable} is not set");
    }
    path.map(PathBuf::from)
}

/// The standard output of a command that must succeed, and the seconds it took.
fn timed(command: &mut Command) -> (String, f64) {
    let start = Instant::now();
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    (String::from_utf8_lossy(&output.stdout).into_owned(), start.elapsed().as_secs_f64())
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    fits::median(values).unwrap_or(f64::NAN)
}
