use std::fs;

use wormcal::calibration::{Calibration, Standing};

use crate::support::{error, json, stdout, wormcal};
use crate::{assert_complete, take_turn};

#[test]
fn calibrate_leaves_a_run_folder_and_no_switch_parameter() {
    let (_turn, folder) = take_turn();
    let summary = stdout(wormcal("calibrate --budget 2s --check --out").arg(folder.path()));
    assert!(summary.contains("loopback inside one machine"), "{summary}");
    assert_complete(folder.path());
    let switch = Calibration::load(folder.path()).unwrap().switch;
    assert_eq!(
        (switch.arbitration.standing, switch.arbitration.value),
        (Standing::NotIdentifiable, None)
    );
    assert_eq!(
        (switch.scan_step_us.standing, switch.scan_step_us.value),
        (Standing::NotIdentifiable, None)
    );
}

#[test]
fn bench_measures_each_point_and_records_the_delay_achieved() {
    let (_turn, _) = take_turn();
    let rows = json(&mut wormcal(
        "bench --pattern stream --min-size 0 --max-size 2000 --step 1000 --window 1,3 --delay 0,200us --count 60 --check",
    ));
    assert_eq!(rows.as_array().unwrap().len(), 12);
    for row in rows.as_array().unwrap() {
        let [asked, achieved, min, low, time, high] =
            ["asked_delay_us", "delay_us", "min_us", "low_us", "time_us", "high_us"]
                .map(|key| row[key].as_f64().unwrap());
        assert!(achieved >= asked && (asked > 0.0) == (achieved > 0.0), "{row}");
        assert!(0.0 < min && min <= low && low <= time && time <= high, "{row}");
        assert_eq!(row["samples"], 20);
    }
}

#[test]
fn a_saved_bench_fits_like_its_samples() {
    let (_turn, folder) = take_turn();
    let printed = stdout(
        wormcal("bench --pattern pingpong,stream --max-size 64KiB --format csv --out raw")
            .current_dir(&folder),
    );
    fs::write(folder.path().join("bench.csv"), printed).unwrap();
    let [raw, printed] = [("raw", "a"), ("bench.csv", "b")].map(|(input, out)| {
        stdout(wormcal(&format!("fit {input} --out {out}")).current_dir(&folder));
        Calibration::load(&folder.path().join(out)).unwrap().classes
    });
    assert_eq!(raw, printed);
}

#[test]
fn a_launcher_never_gets_a_loopback_result() {
    let (_turn, folder) = take_turn();
    // What MPICH's launcher sets; no MPI here answers to it.
    let message = error(
        wormcal("calibrate").envs([("PMI_RANK", "0"), ("PMI_SIZE", "2")]).current_dir(&folder),
    );
    assert!(message.contains("PMI_RANK") && message.contains("rebuild"), "{message}");
    assert!(!folder.path().join("runs").exists());
}
