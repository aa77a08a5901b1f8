//! The commands that make and read a run folder, on a simulated machine.

use std::fs;
use std::path::Path;

use tempfile::TempDir;
use wormcal::calibration::Calibration;

use crate::support::{BINARY, assert_close, error, json, stdout, wormcal};

const CALIBRATE: &str =
    "calibrate --simulated myrinet-2000 --topology crossbar:4 --scan-step 40ns --max-size 32KiB";

fn run(folder: &TempDir, arguments: &str) -> assert_cmd::Command {
    let mut command = wormcal(arguments);
    command.current_dir(folder);
    command
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

#[test]
fn a_run_is_complete_and_refits_to_the_same_file() {
    let folder = TempDir::new().unwrap();
    let summary = stdout(&mut run(&folder, CALIBRATE));
    assert!(summary.starts_with("PASS") && summary.lines().count() <= 24, "{summary}");
    let made = fs::read_dir(folder.path().join("runs")).unwrap().next().unwrap().unwrap().path();
    for plot in [
        "latency",
        "bandwidth",
        "window",
        "delay",
        "senders",
        "shares",
        "arrivals",
        "survey-latency",
    ] {
        assert!(read(made.join(format!("plots/{plot}.svg"))).starts_with("<svg"));
        assert!(fs::read(made.join(format!("plots/{plot}.png"))).unwrap().starts_with(b"\x89PNG"));
    }
    assert!(read(made.join("fits/pingpong.csv")).lines().count() > 20);
    let page = read(made.join("report.html")).replace("http://www.w3.org/2000/svg", "");
    assert!(!page.contains("http") && page.find("PASS") < page.find("Parameters"));
    assert_close(
        "scan step",
        Calibration::load(&made).unwrap().switch.scan_step_us.value.unwrap().0,
        0.04,
        0.05,
    );

    stdout(run(&folder, "fit --out again").arg(made.join("measurements.csv")));
    assert_eq!(
        read(folder.path().join("again/calibration.toml")),
        read(made.join("calibration.toml"))
    );
}

#[test]
fn verify_fails_on_a_wrong_edit_and_plot_draws_again() {
    let folder = TempDir::new().unwrap();
    stdout(&mut run(&folder, &format!("{CALIBRATE} --out run")));
    let verdict = json(&mut run(&folder, "verify run"));
    let unseen =
        verdict["errors"].as_array().unwrap().iter().filter(|group| group["basis"] == "unseen");
    assert_eq!(unseen.filter(|group| group["median_pct"].as_f64().unwrap() < 0.5).count(), 8);

    fs::remove_dir_all(folder.path().join("run/plots")).unwrap();
    assert!(stdout(&mut run(&folder, "plot run")).contains("latency.png"));
    assert!(folder.path().join("run/plots/latency.png").exists());

    let path = folder.path().join("run/calibration.toml");
    let slower = |line: &str| {
        if line.starts_with("wire_ns_per_byte") {
            "wire_ns_per_byte = 6\n".into()
        } else {
            format!("{line}\n")
        }
    };
    fs::write(&path, read(&path).lines().map(slower).collect::<String>()).unwrap();
    run(&folder, "verify run").assert().code(1);
    run(&folder, "verify run --tolerance 60%").assert().success();
    assert!(error(&mut run(&folder, "verify ideal")).contains("no measurements"));
}

#[test]
fn a_result_is_replaced_only_with_force_and_other_files_stay() {
    let folder = TempDir::new().unwrap();
    let path = |name: &str| folder.path().join("run").join(name);
    stdout(&mut run(&folder, &format!("{CALIBRATE} --out run")));
    fs::write(path("plots/mine.png"), "mine").unwrap();
    let first = read(path("measurements.csv"));

    let smaller = "calibrate --simulated ideal --topology crossbar:2 --max-size 4KiB --out run";
    assert!(error(&mut run(&folder, smaller)).contains("--force"));
    stdout(&mut run(&folder, "fit run --out run --force"));
    assert_eq!(read(path("measurements.csv")), first);

    stdout(&mut run(&folder, &format!("{smaller} --force")));
    assert_ne!(read(path("measurements.csv")), first);
    assert_eq!(read(path("plots/mine.png")), "mine");
    assert!(!path("plots/shares.png").exists() && !path("unfinished").exists());
}

#[test]
fn an_unwritable_or_busy_folder_is_found_before_measuring() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("file"), "").unwrap();
    let message = error(&mut run(&folder, "calibrate --out file/run"));
    assert!(message.starts_with("error: file/run: cannot write"), "{message}");

    let _held =
        wormcal::run_folder::RunFolder::claim(Some(&folder.path().join("run")), false).unwrap();
    assert!(error(&mut run(&folder, "calibrate --out run --force")).contains("another run"));
}

#[test]
fn the_shipped_calibration_is_from_mpi_and_predicts() {
    let calibration = Calibration::load(Path::new(env!("CARGO_MANIFEST_DIR"))).unwrap();
    assert!(calibration.run["library"].contains("MPI"));
    assert_eq!(
        json(&mut wormcal("predict calibration.toml --sizes 8,1GiB"))[1]["extrapolated"],
        true
    );
}

/// The binary on a disk that is full once a file reaches this size.
fn with_room_for(kib: u64, folder: &TempDir, arguments: &str) -> assert_cmd::Command {
    let mut command = assert_cmd::Command::new("bash");
    command.args(["-c", r#"ulimit -f "$0" && exec "$@""#, &kib.to_string(), BINARY]);
    command.args(arguments.split_whitespace()).current_dir(folder);
    command
}

#[test]
fn a_disk_that_fills_while_measuring_keeps_what_fitted_on_it() {
    let folder = TempDir::new().unwrap();
    let message = error(&mut with_room_for(0, &folder, &format!("{CALIBRATE} --out run")));
    assert!(message.contains("run/measurements.csv: cannot write"), "{message}");

    let message = error(&mut with_room_for(128, &folder, &format!("{CALIBRATE} --out run")));
    assert!(message.contains("run/measurements.csv: cannot write"), "{message}");
    assert!(message.contains("`wormcal fit run`"), "{message}");
    assert!(error(&mut run(&folder, "verify run")).contains("`wormcal fit run`"));
    assert!(stdout(&mut run(&folder, "fit run")).contains("had not finished"));
}

#[test]
fn a_full_disk_spoils_no_earlier_result() {
    let folder = TempDir::new().unwrap();
    stdout(&mut run(&folder, &format!("{CALIBRATE} --out run")));
    let result = || {
        ["measurements.csv", "calibration.toml", "run.toml"]
            .map(|name| read(folder.path().join("run").join(name)))
    };
    let first = result();
    assert!(!first[1].contains("had not finished"));

    let message =
        error(&mut with_room_for(128, &folder, &format!("{CALIBRATE} --seed 2 --out run --force")));
    assert!(message.contains("`wormcal fit run/unfinished`"), "{message}");
    assert!(result() == first);
    let message = error(&mut with_room_for(2, &folder, "fit run --out run --force"));
    assert!(message.contains("run/calibration.toml: cannot write"), "{message}");
    assert!(result() == first);
}

#[test]
fn unreliable_measurements_never_pass_however_well_they_fit() {
    let folder = TempDir::new().unwrap();
    stdout(&mut run(&folder, &format!("{CALIBRATE} --out sound")));
    let notes = folder.path().join("sound/run.toml");
    let sound = read(&notes);
    fs::write(&notes, sound.replace("[run]\n", "[run]\nunreliable = 'ranks waited'\n")).unwrap();
    let summary = stdout(&mut run(&folder, "fit sound --out run"));
    assert!(
        summary.starts_with("FAIL: The measurements are unreliable: ranks waited"),
        "{summary}"
    );
    fs::write(&notes, sound).unwrap();
    let pooled = stdout(&mut run(&folder, "fit sound run --out pooled"));
    assert!(pooled.starts_with("FAIL: The measurements are unreliable"), "{pooled}");

    assert!(read(folder.path().join("run/report.html")).contains("ranks waited"));
    run(&folder, "verify run").assert().code(1);
    run(&folder, "verify sound run").assert().code(1);
    run(&folder, "verify sound").assert().success();
    assert!(stdout(&mut run(&folder, "compare sound run")).contains("run is unreliable"));
    let predicted = run(&folder, "predict run").assert().success();
    assert!(String::from_utf8_lossy(&predicted.get_output().stderr).contains("run is unreliable"));
}
