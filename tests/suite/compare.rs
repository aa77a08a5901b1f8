use std::fs;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::Value;
use tempfile::TempDir;

use crate::fit_logs::{latency_log, planted_us};
use crate::support::{assert_close, error, stdout, wormcal};

/// Fits a log whose times are `factor` of the planted ones, give or take `noise`.
fn night(folder: &TempDir, seed: u64, noise: f64, factor: impl Fn(f64) -> f64) {
    let time = |size: f64| {
        let jitter = Pcg64::seed_from_u64(seed ^ size.to_bits()).random_range(-1.0..1.0);
        planted_us(size) * factor(size) * (1.0 + noise * jitter)
    };
    fs::write(folder.path().join("log"), latency_log(time)).unwrap();
    stdout(wormcal(&format!("fit log --out {seed}")).current_dir(folder));
}

#[test]
fn noise_is_no_change_and_a_slower_link_is_one() {
    let folder = TempDir::new().unwrap();
    let compare =
        |arguments: &str| wormcal(&format!("compare {arguments}")).current_dir(&folder).assert();
    night(&folder, 1, 0.02, |_| 1.0);
    night(&folder, 2, 0.02, |_| 1.0);
    night(&folder, 3, 0.02, |size| if size > 10_000.0 { 1.5 } else { 1.0 });
    compare("1 2").success();
    compare("1 1 --threshold 0").success();

    let output = compare("1 3 --format json --out pictures").code(1).get_output().stdout.clone();
    let result: Value = serde_json::from_slice(&output).unwrap();
    let [change] = &result["changes"].as_array().unwrap()[..] else { panic!("{result}") };
    assert_eq!((&change["from_bytes"], &change["to_bytes"]), (&16384.into(), &4194304.into()));
    assert_close("change", change["change_pct"].as_f64().unwrap(), 50.0, 0.1);
    assert!(
        fs::read_to_string(folder.path().join("pictures/compare.svg"))
            .unwrap()
            .contains("ping-pong, after")
    );
    compare("1 3 --out pictures").code(2);
}

#[test]
fn a_moved_eager_limit_is_a_change_and_runs_without_common_sizes_are_an_error() {
    let folder = TempDir::new().unwrap();
    let write = |name: &str, line: &str| {
        fs::write(
            folder.path().join(name),
            format!("version = 1\n[[class]]\ncosts.latency_us = 1\n{line}"),
        )
        .unwrap();
    };
    write("a", "eager_limit_bytes = 4040\nmeasured_bytes = [0, 8192]");
    write("b", "eager_limit_bytes = 8136");
    write("c", "measured_bytes = [16384, 65536]");
    let output =
        wormcal("compare a b").current_dir(&folder).assert().code(1).get_output().stdout.clone();
    assert!(String::from_utf8(output).unwrap().contains("eager_limit_bytes"));
    assert!(error(wormcal("compare a c").current_dir(&folder)).contains("common size"));
}
