//! Tests that run the experiments for real. Ranks spin, so these take turns on the machine.
//! They assert on what is measured and kept, never on how fast the machine is.

mod loopback;
#[cfg(feature = "mpi")]
mod over_mpi;
#[allow(dead_code, reason = "the other test program uses the rest")]
#[path = "../suite/support.rs"]
mod support;
#[cfg(feature = "mpi")]
mod testbeds;

use std::path::Path;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// The machine, and an empty folder to work in.
fn take_turn() -> (MutexGuard<'static, ()>, TempDir) {
    static MACHINE: Mutex<()> = Mutex::new(());
    (MACHINE.lock().unwrap_or_else(|failed| failed.into_inner()), TempDir::new().unwrap())
}

fn assert_complete(run: &Path) {
    for name in [
        "measurements.csv",
        "calibration.toml",
        "report.html",
        "fits/verification.csv",
        "plots/window.svg",
        "plots/delay.png",
    ] {
        assert!(std::fs::metadata(run.join(name)).unwrap().len() > 500, "{name}");
    }
}

/// Waits until a run in progress has written this text into its measurements.
fn wait_for(run: &Path, text: &str) {
    let start = Instant::now();
    while !std::fs::read_to_string(run.join("measurements.csv"))
        .is_ok_and(|rows| rows.contains(text))
    {
        assert!(start.elapsed() < Duration::from_secs(100), "'{text}' never reached the disk");
        std::thread::sleep(Duration::from_millis(20));
    }
}
