//! Tests that run the experiments for real. Ranks spin, so these take turns on the machine.
//! They assert on what is measured and kept, never on how fast the machine is.

mod faults;
mod job;
mod loopback;
#[cfg(feature = "mpi")]
mod mpich;
#[cfg(feature = "mpi")]
mod other_mpi;
#[cfg(feature = "mpi")]
mod over_mpi;
#[allow(dead_code, reason = "the other test program uses the rest")]
#[path = "../suite/support.rs"]
mod support;
#[cfg(feature = "mpi")]
mod testbeds;

use std::path::Path;
use std::sync::{Mutex, MutexGuard};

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
