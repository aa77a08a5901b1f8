//! What may happen to a run on a real machine. A full disk needs no timing, so the suite has that.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::signal::Signal;
use nix::unistd::Pid;
use wormcal::calibration::Calibration;

use crate::job::{Ended, Job};
use crate::support::{BINARY, error, stdout, wormcal};
use crate::{assert_complete, take_turn};

/// Neither ends by itself while a test waits.
const LONG_CALIBRATE: &str = "calibrate --budget 3600s --max-size 64KiB --out run";
const LONG_BENCH: &str = "bench --sizes 8,16 --budget 3600s --precision 0 --format csv --out run";
const MEASUREMENTS: &str = "run/measurements.csv";
/// Only the main sweep has this pattern.
const MAIN_SWEEP: &str = "late_receive";

fn start(arguments: &str, folder: &Path) -> Job {
    Job::start(Command::new(BINARY).args(arguments.split_whitespace()), folder)
}

/// The run fits, and its calibration says how it was made and that it was cut short.
fn assert_salvaged(folder: &Path) {
    assert!(!folder.join("run/calibration.toml").exists());
    stdout(wormcal("fit run --out fitted").current_dir(folder));
    let fitted = Calibration::load(&folder.join("fitted")).unwrap();
    assert!(fitted.run["command"].contains("calibrate"));
    assert!(fitted.warnings.iter().any(|warning| warning.contains("had not finished")));
}

/// The run in `folder` is marked in its verdict and in its calibration.
fn assert_not_trusted(ended: &Ended, folder: &Path) {
    let Ended { stdout, stderr, .. } = ended;
    assert!(stdout.starts_with("FAIL: The measurements are unreliable"), "{stdout}{stderr}");
    let found = Calibration::load(&folder.join("run")).unwrap();
    assert!(found.doubt().is_some() && found.warnings[0].starts_with("Do not rely"));
    wormcal("verify run").current_dir(folder).assert().code(1);
}

/// Runs `work` on this many cores, with `neighbours` threads spinning on each of them.
fn crowded<T: Send>(cores: usize, neighbours: usize, work: impl FnOnce() -> T + Send) -> T {
    const THIS_THREAD: Pid = Pid::from_raw(0);
    let confine = |cores: &[usize]| {
        let mut set = CpuSet::new();
        cores.iter().for_each(|&core| set.set(core).unwrap());
        sched_setaffinity(THIS_THREAD, &set).unwrap();
    };
    let allowed = sched_getaffinity(THIS_THREAD).unwrap();
    let cores: Vec<usize> =
        (0..CpuSet::count()).filter(|&core| allowed.is_set(core).unwrap()).take(cores).collect();
    let done = &AtomicBool::new(false);
    let outcome = std::thread::scope(|scope| {
        for &core in cores.iter().cycle().take(neighbours * cores.len()) {
            scope.spawn(move || {
                confine(&[core]);
                while !done.load(Ordering::Relaxed) {
                    std::hint::black_box(());
                }
            });
        }
        let worker = scope.spawn(|| {
            confine(&cores);
            work()
        });
        let outcome = worker.join();
        done.store(true, Ordering::Relaxed);
        outcome
    });
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[test]
fn a_run_ended_by_a_signal_can_be_fitted() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGKILL] {
        let (_turn, folder) = take_turn();
        let job = start(LONG_CALIBRATE, folder.path());
        job.wait_for(MEASUREMENTS, MAIN_SWEEP);
        job.signal(signal);
        let ended = job.end();
        assert_eq!(ended.status.signal(), Some(signal as i32));
        assert_eq!(ended.stderr.contains("`wormcal fit run`"), signal != Signal::SIGKILL);
        assert_salvaged(folder.path());
        // The lock died with the process.
        stdout(wormcal("fit run --out run --force").current_dir(&folder));
    }
}

#[test]
fn an_interrupted_bench_prints_what_it_has() {
    let (_turn, folder) = take_turn();
    let job = start(LONG_BENCH, folder.path());
    ["pingpong,8,", "pingpong,16,"].iter().for_each(|row| job.wait_for(MEASUREMENTS, row));
    job.signal(Signal::SIGINT);
    let ended = job.end();
    assert_eq!(ended.status.signal(), Some(Signal::SIGINT as i32));
    assert!(ended.stdout.lines().count() == 3 && ended.stderr.contains("had not finished"));
}

#[test]
fn a_second_run_is_kept_out_of_a_folder_in_use() {
    let (_turn, folder) = take_turn();
    let job = start(LONG_CALIBRATE, folder.path());
    job.wait_for(MEASUREMENTS, MAIN_SWEEP);
    for second in ["calibrate", "calibrate --force", "bench --force", "fit run --force"] {
        let message = error(wormcal(&format!("{second} --out run")).current_dir(&folder));
        assert!(message.contains("another run is writing there"), "{second}: {message}");
    }
    job.signal(Signal::SIGTERM);
    job.end();
    assert_salvaged(folder.path());
}

#[test]
fn runs_started_together_get_a_folder_each() {
    let (_turn, folder) = take_turn();
    let run = || {
        stdout(
            wormcal("calibrate --simulated ideal --topology crossbar:2 --max-size 1KiB")
                .current_dir(&folder),
        )
    };
    std::thread::scope(|scope| drop([(); 3].map(|()| scope.spawn(run))));
    let runs = fs::read_dir(folder.path().join("runs")).unwrap().map(|run| run.unwrap().path());
    assert_eq!(runs.inspect(|run| assert_complete(run)).count(), 3);
}

#[test]
fn measuring_goes_on_when_nobody_reads_its_output() {
    for arguments in ["calibrate --budget 1s --max-size 16KiB", "bench --sizes 8 --count 5"] {
        let (_turn, folder) = take_turn();
        let (reader, closed) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(BINARY);
        command.args(arguments.split_whitespace()).arg("--out").arg(folder.path());
        let status = command.stdout(closed.try_clone().unwrap()).stderr(closed).status().unwrap();
        assert!(status.success(), "{arguments}: {status}");
        let notes = fs::read_to_string(folder.path().join("run.toml")).unwrap();
        assert!(!notes.contains("had not finished"));
    }
}

#[test]
fn one_core_or_busy_neighbours_give_no_trusted_number() {
    for (cores, neighbours) in [(1, 0), (2, 2)] {
        let (_turn, folder) = take_turn();
        let run = || start("calibrate --budget 2s --out run", folder.path()).end();
        assert_not_trusted(&crowded(cores, neighbours, run), folder.path());
    }
}

#[test]
fn a_run_on_one_core_is_marked_even_if_it_is_killed() {
    let (_turn, folder) = take_turn();
    let job = crowded(1, 0, || start(LONG_CALIBRATE, folder.path()));
    job.wait_for(MEASUREMENTS, MAIN_SWEEP);
    job.signal(Signal::SIGKILL);
    job.end();
    assert!(stdout(wormcal("fit run").current_dir(&folder)).contains("are unreliable"));
}

#[cfg(feature = "mpi")]
mod over_mpi {
    use super::*;

    /// Two ranks, each of which leaves its process id in `pid0` or `pid1`.
    fn start(options: &str, arguments: &str, folder: &Path) -> Job {
        let rank = r#"echo $$ > pid$OMPI_COMM_WORLD_RANK; exec "$0" "$@""#;
        let mut command = Command::new("mpirun");
        command.args(["--allow-run-as-root", "--oversubscribe", "-np", "2"]);
        command.args(options.split_whitespace()).args(["sh", "-c", rank, BINARY]);
        Job::start(command.args(arguments.split_whitespace()), folder)
    }

    #[test]
    fn a_killed_rank_ends_the_job_and_the_measurements_stay() {
        for rank in ["pid0", "pid1"] {
            let (_turn, folder) = take_turn();
            let job = start("", LONG_CALIBRATE, folder.path());
            job.wait_for(MEASUREMENTS, MAIN_SWEEP);
            let pid = fs::read_to_string(folder.path().join(rank)).unwrap().trim().parse().unwrap();
            nix::sys::signal::kill(Pid::from_raw(pid), Signal::SIGKILL).unwrap();
            assert!(!job.end().status.success());
            assert_salvaged(folder.path());
        }
    }

    #[test]
    fn a_signal_to_the_launcher_ends_the_job_and_the_measurements_stay() {
        for signal in [Signal::SIGINT, Signal::SIGTERM] {
            let (_turn, folder) = take_turn();
            let job = start("", LONG_CALIBRATE, folder.path());
            job.wait_for(MEASUREMENTS, MAIN_SWEEP);
            job.signal(signal);
            assert!(!job.end().status.success());
            assert_salvaged(folder.path());
        }
    }

    /// Each message then waits out a time slice, so all the planned rounds would take minutes.
    #[test]
    fn ranks_that_spin_on_one_core_stop_at_the_budget_and_are_not_trusted() {
        let (_turn, folder) = take_turn();
        let options = "--bind-to none --mca mpi_yield_when_idle 0";
        let run = || start(options, "calibrate --budget 2s --out run", folder.path()).end();
        let ended = crowded(1, 0, run);
        assert_not_trusted(&ended, folder.path());
        let found = Calibration::load(&folder.path().join("run")).unwrap();
        assert!(found.warnings.iter().any(|warning| warning.contains("time ran out")));
    }

    /// Short samples mostly fit between a neighbour's turns and are right. These cannot.
    #[test]
    fn long_samples_beside_busy_neighbours_are_not_trusted() {
        let (_turn, folder) = take_turn();
        let bench = "bench --sizes 8MiB,16MiB,32MiB,64MiB --count 3 --format csv --out run";
        let ended = crowded(2, 2, || start("--bind-to none", bench, folder.path()).end());
        assert!(ended.stderr.contains("the times are unreliable"), "{}", ended.stderr);
        stdout(wormcal("fit run --out fitted").current_dir(&folder));
        assert!(Calibration::load(&folder.path().join("fitted")).unwrap().doubt().is_some());
    }
}
