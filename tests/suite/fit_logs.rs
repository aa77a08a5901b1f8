//! `fit` on other tools' logs: planted ones, and the public samples.

use std::fs;

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;
use tempfile::TempDir;
use wormcal::calibration::{Calibration, Standing};
use wormcal::fit::{Pins, fit};
use wormcal::measurements::{Point, Row, Series};
use wormcal::model::Stage;
use wormcal::{Bytes, Micros};

use crate::support::{assert_close, error, json, shared_data, stdout, wormcal};

/// Two protocols, which change at 10,000 bytes.
pub fn planted_us(size: f64) -> f64 {
    if size < 10_000.0 { 1.5 + size * 4e-4 } else { 8.0 + size * 1e-4 }
}

pub fn osu_log(title: &str, column: &str, value: impl Fn(f64) -> f64) -> String {
    let rows =
        (0..=22).map(|power| format!("{:<10}{:>18.2}\n", 1 << power, value(f64::from(1 << power))));
    format!("# OSU MPI {title} Test v5.6.3\n# Size      {column}\n{}", rows.collect::<String>())
}

pub fn latency_log(time: impl Fn(f64) -> f64) -> String {
    osu_log("Latency", "Latency (us)", time)
}

fn fit_text(folder: &TempDir, name: &str, text: &str) -> assert_cmd::Command {
    fs::write(folder.path().join(name), text).unwrap();
    let mut command = wormcal("fit --out run");
    command.arg(name).current_dir(folder);
    command
}

#[test]
fn a_saved_table_of_disturbed_samples_is_unreliable() {
    for (disturbed, verdict) in [(4, "PASS"), (5, "FAIL: The measurements are unreliable")] {
        let row = |power| {
            format!(
                "pingpong,{},{},9,{disturbed},net\n",
                1 << power,
                2.0 + 1e-3 * f64::from(1 << power)
            )
        };
        let table = format!(
            "pattern,size_bytes,time_us,samples,disturbed,class\n{}",
            (0..20).map(row).collect::<String>()
        );
        let folder = TempDir::new().unwrap();
        let summary = stdout(&mut fit_text(&folder, "bench.csv", &table));
        assert!(summary.starts_with(verdict), "{summary}");
        let verified = wormcal("verify run bench.csv").current_dir(&folder).output().unwrap();
        assert_eq!(verified.status.success(), verdict == "PASS");
    }
}

#[test]
fn a_latency_log_gives_its_lines_a_boundary_range_and_no_more() {
    let folder = TempDir::new().unwrap();
    let summary = stdout(&mut fit_text(&folder, "job.out", &latency_log(planted_us)));
    assert!(summary.contains("left-out") && summary.contains("Add osu_bw"), "{summary}");
    let found = Calibration::load(&folder.path().join("run")).unwrap();
    let [_, large] = &found.classes[0].regimes[..] else { panic!("{summary}") };
    assert_eq!(
        (large.from_bytes.low, large.from_bytes.high),
        (Some(Bytes(8193)), Some(Bytes(16384)))
    );
    assert_close("slope", large.measured["one_way_ns_per_byte"].value.unwrap().0, 0.1, 0.001);
    assert_close("intercept", large.measured["one_way_us"].value.unwrap().0, 8.0, 0.005);
    assert!(large.costs.values().all(|cost| cost.standing == Standing::Bounded));
    assert_eq!(
        found.classes[0].costs[&Stage::SendOverhead.fixed()].standing,
        Standing::NotIdentifiable
    );

    let predicted = json(
        wormcal("predict run --pattern pingpong,stream --sizes 3000,8MiB").current_dir(&folder),
    );
    assert_close("3000 B", predicted[0]["time_us"].as_f64().unwrap(), planted_us(3000.0), 0.005);
    assert_eq!([0, 1, 2].map(|row| predicted[row]["extrapolated"] == true), [false, true, true]);
}

#[test]
fn latency_and_bandwidth_logs_combine_and_both_are_predicted() {
    let folder = TempDir::new().unwrap();
    let gap = |size: f64| 0.25 + size * 1e-4;
    let both = latency_log(planted_us)
        + &osu_log("Bandwidth", "Bandwidth (MB/s)", |size| size / gap(size));
    stdout(&mut fit_text(&folder, "job.out", &both));
    let predicted =
        json(wormcal("predict run --pattern pingpong,stream --sizes 700").current_dir(&folder));
    assert_close("ping-pong", predicted[0]["time_us"].as_f64().unwrap(), planted_us(700.0), 0.01);
    assert_close("stream", predicted[1]["time_us"].as_f64().unwrap(), gap(700.0), 0.01);
}

#[test]
fn data_that_cannot_be_right_or_cannot_support_a_fit_are_refused() {
    let table = |rows: &[(u64, f64)]| {
        rows.iter().fold("bytes,time_us\n".to_owned(), |text, (size, time)| {
            format!("{text}{size},{time}\n")
        })
    };
    for (text, reason) in [
        (table(&[(8, 1.0), (64, 1.1)]), "at least 4 message sizes"),
        (table(&[(8, 90.0), (64, 50.0), (512, 9.0), (4096, 3.0)]), "time falls"),
        (table(&[(8, 1e-6), (64, 1e-6), (512, 2e-6), (4096, 3e-6)]), "cannot be right"),
    ] {
        let folder = TempDir::new().unwrap();
        let message = error(&mut fit_text(&folder, "times.csv", &text));
        assert!(message.contains("times.csv") && message.contains(reason), "{message}");
        assert!(!folder.path().join("run").exists());
    }
}

#[test]
fn names_stay_text_in_the_report_and_the_plots() {
    let folder = TempDir::new().unwrap();
    stdout(
        fit_text(&folder, "<script>.out", &latency_log(planted_us))
            .args(["--as-class", "=<script>"]),
    );
    for name in ["report.html", "plots/latency.svg"] {
        let text = fs::read_to_string(folder.path().join("run").join(name)).unwrap();
        assert!(text.contains("&lt;script&gt;") && !text.contains("<script"), "{name}");
    }
    assert!(
        fs::read_to_string(folder.path().join("run/fits/pingpong.csv"))
            .unwrap()
            .contains("\n'=<script>,")
    );
}

#[test]
fn raw_samples_of_random_sizes_give_the_planted_curve_despite_outliers() {
    let mut random = Pcg64::seed_from_u64(1);
    let row = |_| {
        let size = 1e6f64.powf(random.random()).round();
        let stall = if random.random_bool(0.02) { 20.0 } else { 1.0 };
        let time =
            planted_us(size) * stall * (1.0 + 0.03 * random.sample::<f64, _>(StandardNormal));
        Row::new(Point::pingpong(Bytes(size as u64)), Micros(time))
    };
    let series = Series { rows: (0..100_000).map(row).collect(), ..Series::default() };
    let found = fit(&[series], &Pins::default()).unwrap().calibration;
    let machine = found.machine(&found.classes[0]);
    assert_eq!(machine.regimes.len(), 2);
    assert_close("boundary", machine.regimes[1].from.as_f64(), 10_000.0, 0.01);
    for size in [1, 5_000, 20_000, 900_000] {
        assert_close(
            "time",
            machine.predict(&Point::pingpong(Bytes(size))).unwrap().0,
            planted_us(size as f64),
            0.005,
        );
    }
}

#[test]
fn public_pingpong_logs_are_fitted_within_2_percent_and_cross_validate_within_5() {
    let Some(public) = shared_data("public") else { return };
    let (mut fitted, mut left_out) = (Vec::new(), Vec::new());
    for log in include_str!("../../benches/peers/pingpong-logs.txt").lines() {
        let folder = TempDir::new().unwrap();
        let result = json(wormcal("fit --out").arg(folder.path()).arg(public.join(log)));
        let mean = |basis: &str| {
            let groups = result["errors"].as_array().unwrap();
            groups.iter().find(|group| group["basis"] == basis).unwrap()["mean_pct"]
                .as_f64()
                .unwrap()
        };
        fitted.push(mean("fitted"));
        left_out.push(mean("left-out"));
        assert!(Calibration::load(folder.path()).unwrap().classes[0].regimes.len() <= 7);
    }
    let mean = |errors: &[f64]| errors.iter().sum::<f64>() / errors.len() as f64;
    assert!(mean(&fitted) <= 2.0 && mean(&left_out) <= 5.0, "{fitted:?} {left_out:?}");
}

#[test]
fn public_runs_that_plainly_differ_are_not_averaged() {
    let Some(log) = shared_data("public/osu/aws_efa_v5.8_slurm_many_pairs.out") else { return };
    let folder = TempDir::new().unwrap();
    let result = json(wormcal("fit --out").arg(folder.path()).arg(log));
    // The log's pairs take 15.2 to 16.2 us, or 12.4 to 13.3 us.
    assert_close("far pairs", result["classes"][0]["latency_us"].as_f64().unwrap(), 15.7, 0.03);
    assert_close("near pairs", result["classes"][1]["latency_us"].as_f64().unwrap(), 12.8, 0.04);
}
