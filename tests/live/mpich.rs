//! The second MPI, and each one's binary under the other's launcher.

use std::path::Path;
use std::time::Duration;

use assert_cmd::Command;
use wormcal::calibration::Calibration;

use crate::other_mpi::{Target, build, can_run};
use crate::support::{BINARY, json, stdout};
use crate::{assert_complete, take_turn};

const MPICH: &str = "mpirun.mpich";
const OPEN_MPI: &str = "mpirun --allow-run-as-root --oversubscribe";

fn has_mpich() -> bool {
    [(MPICH, "--version"), ("mpicc.mpich", "-show")]
        .iter()
        .all(|(program, flag)| can_run(program, &[flag], "MPICH is not installed"))
}

fn launch(launcher: &str, binary: &Path, arguments: &str, folder: &Path) -> Command {
    let mut words = launcher.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words).args(["-np", "2"]).arg(binary).args(arguments.split_whitespace());
    command.current_dir(folder).timeout(Duration::from_secs(300));
    command
}

#[test]
fn a_build_against_mpich_calibrates_under_its_launcher() {
    if !has_mpich() {
        return;
    }
    let (_turn, folder) = take_turn();
    let binary = build(Target::MpichBinary, Path::new("mpicc.mpich"));
    let run = |arguments| launch(MPICH, &binary, arguments, folder.path());
    stdout(&mut run("calibrate --budget 3s --max-size 64KiB --check --out run"));
    assert_complete(&folder.path().join("run"));
    let found = Calibration::load(&folder.path().join("run")).unwrap();
    assert!(found.run["library"].contains("MPICH") && found.run["ranks"] == "2", "{:?}", found.run);
    let rows = json(&mut run(
        "bench --pattern pingpong,stream --sizes 0,1MiB --window 3 --count 6 --check",
    ));
    assert_eq!(rows.as_array().unwrap().len(), 4);
}

#[test]
fn the_launcher_of_the_other_mpi_gets_a_remedy_and_no_result() {
    if !has_mpich() {
        return;
    }
    let (_turn, folder) = take_turn();
    let with_mpich = build(Target::MpichBinary, Path::new("mpicc.mpich"));
    for (launcher, binary, library) in
        [(MPICH, Path::new(BINARY), "Open MPI"), (OPEN_MPI, &with_mpich, "MPICH")]
    {
        let failed = launch(launcher, binary, "calibrate", folder.path()).assert().failure();
        let message = String::from_utf8_lossy(&failed.get_output().stderr);
        assert!(message.contains(library) && message.contains("sees only one rank"), "{message}");
        assert!(!folder.path().join("runs").exists());
    }
}
