//! Building against an MPI other than the default one, and skipping a test whose tools are missing.

use std::io::Write;
use std::path::{Path, PathBuf};

use assert_cmd::Command;

pub fn can_run(program: &str, arguments: &[&str], missing: &str) -> bool {
    let output = std::process::Command::new(program).args(arguments).output();
    let works = output.is_ok_and(|output| output.status.success());
    if !works {
        // Past the test runner's capture, so that a skip is seen.
        std::io::stderr().write_all(format!("skipped: {missing}\n").as_bytes()).unwrap();
    }
    works
}

pub enum Target {
    SmpiHarness,
    MpichBinary,
}

/// Builds with this compiler wrapper, and returns the product.
///
/// Cargo does not notice a change of `MPICC`. But it keeps each optimisation level of a crate
/// apart, so a level of its own for the bindings lets this share all other crates with the tests.
pub fn build(target: Target, mpicc: &Path) -> PathBuf {
    let (name, level, product) = match target {
        Target::SmpiHarness => ("smpi", "'s'", "debug/examples/libsmpi_harness.so"),
        Target::MpichBinary => ("mpich", "'z'", "debug/wormcal"),
    };
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let mut cargo = Command::new(env!("CARGO"));
    // An example brings in the tests' dependencies, and so the features that they were built with.
    cargo.args(["build", "--locked", "--features", "mpi", "--example"]);
    match target {
        Target::SmpiHarness => cargo.arg("smpi_harness"),
        Target::MpichBinary => cargo.args(["extend", "--bin", "wormcal"]),
    };
    cargo.args(["--config", &format!("profile.dev.package.mpi-sys.opt-level={level}")]);
    // Optimising it would take minutes, to save seconds.
    cargo.args(["--config", "profile.dev.package.wormcal.opt-level=0"]);
    cargo.env("CARGO_BUILD_BUILD_DIR", scratch.parent().unwrap()).env("MPICC", mpicc);
    cargo.arg("--target-dir").arg(scratch.join(name));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR")).assert().success();
    scratch.join(name).join(product)
}
