//! Reading logs, through the library and through `wormcal import`.

mod classes;
mod own_files;
mod plain;
mod public;
mod tools;
mod wrappings;

use std::fs;

use wormcal::logs::{self, Logs, Options};

/// Reads these bytes as a file named `run.txt`.
fn try_read(contents: impl AsRef<[u8]>) -> wormcal::Result<Logs> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.txt");
    fs::write(&path, contents).unwrap();
    logs::read(&[path], &Options::default())
}

#[track_caller]
fn read(contents: impl AsRef<[u8]>) -> Logs {
    try_read(contents).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn assert_refused(contents: impl AsRef<[u8]>, message: &str) {
    let error = try_read(contents).unwrap_err().to_string();
    assert!(error.contains(message), "no `{message}` in: {error}");
}

#[track_caller]
fn assert_warned(logs: &Logs, text: &str) {
    assert!(logs.warnings.iter().any(|w| w.contains(text)), "no `{text}` in {:?}", logs.warnings);
}

fn fixture(name: &str) -> String {
    fs::read_to_string(format!("{}/tests/fixtures/logs/{name}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

/// Sizes in bytes and times in microseconds.
fn points(series: &wormcal::measurements::Series) -> Vec<(u64, f64)> {
    series.rows.iter().map(|row| (row.point.size.0, row.time.0)).collect()
}
