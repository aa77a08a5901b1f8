//! Running the binary, and finding the public sample files.

use std::path::PathBuf;

use assert_cmd::Command;

pub const BINARY: &str = env!("CARGO_BIN_EXE_wormcal");

/// The binary with these space-separated arguments.
pub fn wormcal(arguments: &str) -> Command {
    let mut command = Command::new(BINARY);
    command.args(arguments.split_whitespace());
    command
}

/// The binary under Open MPI's launcher, which may run as root and on too few cores.
#[cfg(feature = "mpi")]
pub fn mpirun(options: &str, arguments: &str) -> Command {
    let mut command = Command::new("mpirun");
    command.args(["--allow-run-as-root", "--oversubscribe"]).args(options.split_whitespace());
    command.arg(BINARY).args(arguments.split_whitespace());
    command.timeout(std::time::Duration::from_secs(120));
    command
}

/// The output of a command that must succeed and is given `--format json`.
pub fn json(command: &mut Command) -> serde_json::Value {
    serde_json::from_str(&stdout(command.args(["--format", "json"]))).unwrap()
}

/// Standard output of a command that must succeed.
pub fn stdout(command: &mut Command) -> String {
    String::from_utf8(command.assert().success().get_output().stdout.clone()).unwrap()
}

/// Standard error of a command that must end with an error.
pub fn error(command: &mut Command) -> String {
    String::from_utf8(command.assert().code(2).get_output().stderr.clone()).unwrap()
}

/// A path under the folder of public samples that `WORMCAL_DATA` names, if it is set.
pub fn shared_data(path: &str) -> Option<PathBuf> {
    let folder = std::env::var_os("WORMCAL_DATA");
    if folder.is_none() {
        eprintln!("skipped: WORMCAL_DATA does not name the folder of public samples");
    }
    Some(PathBuf::from(folder?).join(path))
}

#[track_caller]
pub fn assert_close(what: &str, got: f64, expected: f64, tolerance: f64) {
    let error = (got - expected).abs();
    assert!(
        error <= tolerance * expected.abs(),
        "{what}: {got}, expected {expected} ± {tolerance}"
    );
}
