//! Each parser, with the step that follows it. The tests here and the fuzzer in `fuzz/` share this.
//!
//! A target may refuse its input. It must not panic or hang, and what it accepts must make sense.

mod machines;
mod mutation;
mod networks;
mod timings;
mod traces;

use std::fs;
use std::path::{Path, PathBuf};

pub use mutation::mutate;

pub struct Target {
    pub name: &'static str,
    /// Whether the input was accepted.
    pub run: fn(&[u8]) -> bool,
    /// Good inputs, given the root of the repository.
    pub seeds: fn(&Path) -> Vec<Vec<u8>>,
}

pub const TARGETS: [Target; 8] = [
    Target { name: "logs", run: timings::read, seeds: timings::logs },
    Target { name: "fit", run: timings::fit_and_report, seeds: timings::runs },
    Target { name: "fabric", run: networks::fabric, seeds: networks::fabrics },
    Target { name: "value", run: networks::value, seeds: networks::values },
    Target { name: "scenario", run: networks::scenario, seeds: networks::scenarios },
    Target { name: "calibration", run: machines::calibration, seeds: machines::calibrations },
    Target { name: "trace", run: traces::replay, seeds: traces::traces },
    Target { name: "placement", run: traces::place, seeds: traces::rank_files },
];

pub fn target(name: &str) -> &'static Target {
    let names = TARGETS.map(|target| target.name);
    TARGETS
        .iter()
        .find(|target| target.name == name)
        .unwrap_or_else(|| panic!("give one of {names:?}"))
}

/// The contents of the files in a folder, in order of name.
fn files_in(folder: PathBuf) -> Vec<Vec<u8>> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().filter_map(|path| fs::read(path).ok()).collect()
}

/// Calls `read` with a file of these contents, which is alone in its folder and in the one above.
fn with_file<T>(name: &str, contents: &[u8], read: impl FnOnce(&Path) -> T) -> T {
    let outer = tempfile::tempdir().unwrap();
    let folder = outer.path().join("inner");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join(name), contents).unwrap();
    read(&folder.join(name))
}

#[track_caller]
fn assert_amount(value: f64) {
    assert!(value.is_finite() && value >= 0.0, "{value} is no amount");
}
