//! `analyze` against queueing theory, an independent simulator's results, and our simulator.

use serde_json::Value;

use crate::simulate_reference::{cell, number, reference_flags, rows, simulate};
use crate::support::{assert_close, error, stdout, wormcal};

fn checked(arguments: &str) -> Value {
    let text = stdout(&mut wormcal(&format!("analyze {arguments} --format json")));
    serde_json::from_str(&text).unwrap()
}

pub fn analyze(arguments: &str) -> Value {
    checked(&format!("{arguments} --check never"))
}

const ONE_SENDER: &str = "ideal --topology crossbar:2 --traffic incast";

#[test]
fn both_methods_solve_a_single_server_queue() {
    for method in ["backlog", "veselov"] {
        for (size, cv2) in [("1000", 0.0), ("exp:1000", 1.0), ("mix:200@0.8,4200@0.2", 2.56)] {
            let result =
                analyze(&format!("{ONE_SENDER} --size {size} --load 0.7 --method {method}"));
            let wait = 0.7 * (1.0 + cv2) / 0.6;
            assert_close(size, number(&result, "source_queue_us"), wait, 0.01);
            assert_close(size, number(&result, "saturation_load"), 1.0, 0.002);
        }
        let result = analyze(&format!("{ONE_SENDER} --size exp:1000 --load 0.5 --method {method}"));
        for (key, share) in [("p50_us", 0.5f64), ("p90_us", 0.9), ("p99_us", 0.99)] {
            assert_close(key, number(&result, key), -2.0 * (1.0 - share).ln(), 0.03);
        }
        // D/M/1: σ = 0.20319 solves σ = exp(−2 (1 − σ)).
        let result =
            analyze(&format!("{ONE_SENDER} --size exp:1000 --spacing 2us --method {method}"));
        assert_close(method, number(&result, "mean_delay_us"), 1.0 / (1.0 - 0.20319), 0.02);
    }
}

#[test]
fn bursts_wait_as_in_the_queue_with_exponential_service() {
    for (cv, load) in [(0.5f64, 0.8), (2.0, 0.2), (2.0, 0.8)] {
        // GI/M/1: σ is the Laplace transform of the spacing at 1 − σ.
        let transform = |at: f64| (1.0 + at * cv * cv / load).powf(-cv.powi(-2));
        let sigma = (0..10_000).fold(0.0, |sigma, _| transform(1.0 - sigma));
        let flags = format!("{ONE_SENDER} --size exp:1000 --spacing gamma:1,{cv} --load {load}");
        assert_close(&flags, number(&analyze(&flags), "mean_delay_us"), 1.0 / (1.0 - sigma), 0.01);
    }
}

#[test]
fn links_that_nothing_shares_saturate_at_1_however_the_sizes_vary() {
    let flags =
        "ideal --topology crossbar:16 --traffic complement --size mix:500@0.975,20500@0.025";
    assert_close(
        "saturation",
        number(&checked(&format!("{flags} --load 0.8")), "check_load"),
        1.0,
        0.015,
    );
}

#[test]
fn windows_take_128_ranks_even_with_a_hot_spot() {
    let result = analyze("ideal --topology crossbar:128 --traffic hotspot:0.2 --window 1");
    assert!(number(&result, "mean_delay_us") > 1.0);
}

#[test]
fn a_doubtful_saturation_load_is_simulated() {
    // Two flows share each link, and their rhythm keeps it full.
    let flags = "ideal --topology fattree:2x2x4x2x2 --traffic complement --load 0.01";
    let result = checked(flags);
    assert_eq!(result["saturation_by"], "simulation");
    assert_close("saturation", number(&result, "saturation_load"), 0.5, 0.02);
    assert_eq!(analyze(flags)["saturation_load"], result["analytic_load"]);
    let result = checked("ideal --topology crossbar:8 --load 0.2");
    assert_eq!(
        (&result["saturation_by"], &result["check_load"]),
        (&"analysis".into(), &Value::Null)
    );
}

#[test]
fn merging_flows_of_two_sizes_wait_as_in_one_queue() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("two.toml");
    let flow = |from, size| format!("[[flow]]\nfrom = '{from}'\nto = '0'\nsize = {size}\n");
    let head = "topology = 'crossbar:3'\narbitration = 'fifo'\nload = 0.2\n";
    std::fs::write(&path, format!("{head}{}{}", flow(1, 1000), flow(2, 2000))).unwrap();
    let result = analyze(&format!("ideal --scenario {}", path.display()));
    // Rates of 0.2 and 0.1 with times of 1 and 2: Pollaczek and Khinchine give a wait of 0.5.
    assert_close("delay", number(&result, "mean_delay_us"), 4.0 / 3.0 + 0.5, 0.03);
    assert_close("transfer", number(&result["flows"][1], "transfer_us"), 2.0, 1e-6);
    assert_close("saturation", number(&result, "saturation_load"), 0.5, 0.005);
}

#[test]
fn the_reference_rows_are_met() {
    let folder = tempfile::tempdir().unwrap();
    for row in rows("reference/wormhole.csv") {
        let flags = reference_flags(&row, folder.path());
        let result = analyze(&format!("ideal {flags}"));
        let (got, expected) = (number(&result, "mean_delay_us"), cell(&row, "mean_delay"));
        println!("{:+.1}%  {flags}", 100.0 * (got / expected - 1.0));
        // The analysis alone cannot see a rhythm, so there the default check has to.
        let has_rhythm = result["doubts"].as_str().is_some_and(|doubts| doubts.contains("rhythm"));
        let got = if has_rhythm {
            number(&checked(&format!("ideal {flags}")), "mean_delay_us")
        } else {
            got
        };
        let is_trusted = has_rhythm || result["doubts"].is_null();
        assert_close(&flags, got, expected, if is_trusted { 0.07 } else { 0.15 });
    }
}

#[test]
fn hosts_packets_buffers_lanes_and_bursts_agree_with_the_simulator() {
    for flags in [
        "myrinet-2000 --topology fattree:4x4x4 --size 4096 --load 0.2",
        "myrinet-2000 --topology crossbar:8 --size 32KiB --load 0.2",
        "myrinet-2000 --topology crossbar:8 --size 32KiB --load 0.2 --queueing per-connection",
        "myrinet-2000 --topology crossbar:3 --traffic incast --size 64KiB --load 0.35",
        "myrinet-2000 --topology mesh:8x1 --size 32KiB --load 0.22 --queueing per-connection",
        "ideal --topology dragonfly:5x4x2 --size exp:1000 --load 0.2",
        "ideal --topology fattree:2x2x4x2x2 --traffic permutation:1 --size exp:1000 --load 0.18",
        "ideal --topology crossbar:4 --traffic incast --spacing gamma:1,2 --load 0.15",
        "ideal --topology mesh:4x4 --buffer 1000 --load 0.2",
        "ideal --topology crossbar:4 --slow h0 s0 2 --load 0.15",
    ] {
        let (ours, theirs) = (analyze(flags), simulate(&format!("{flags} --packets 2e5")));
        assert_close(flags, number(&ours, "mean_delay_us"), number(&theirs, "mean_delay_us"), 0.1);
    }
}

#[test]
fn past_saturation_it_names_the_channel() {
    let flags = "ideal --topology crossbar:5 --traffic incast --load 0.3";
    let result = checked(flags);
    assert_eq!((&result["state"], &result["mean_delay_us"]), (&"overloaded".into(), &Value::Null));
    assert_eq!(result["bottleneck"], "channel s0 > h0");
    assert_close("saturation", number(&result, "saturation_load"), 0.25, 0.002);
}

#[test]
fn a_rhythm_is_found_by_simulation_and_light_load_needs_none() {
    let result =
        checked("ideal --topology mesh:4x4 --traffic complement --load 0.42 --packets 1e5");
    assert_eq!(result["origin"], "simulation");
    assert_eq!(result["mean_delay_us"], result["check_us"]);
    let result = checked("ideal --topology crossbar:8 --load 0.2");
    assert_eq!((&result["origin"], &result["check_us"]), (&"analysis".into(), &Value::Null));
}

#[test]
fn a_tail_that_the_analysis_misses_is_simulated_though_the_mean_is_exact() {
    let flags = "ideal --topology fattree:5x5x5 --traffic incast --load 0.028";
    let (result, truth) = (checked(flags), simulate(&format!("{flags} --seed 9")));
    assert_close("mean", number(&result, "analytic_us"), number(&truth, "mean_delay_us"), 0.02);
    assert_close("p99", number(&result, "p99_us"), number(&truth, "p99_us"), 0.05);
}

#[test]
fn a_rough_check_is_repeated_for_longer_unless_its_length_is_given() {
    let flags = "ideal --topology crossbar:3 --traffic incast --size exp:1000 --load 0.47";
    let mean = |packets| number(&checked(&format!("{flags} {packets}")), "check_us");
    assert_eq!(mean(""), mean("--packets 16e5"));
    assert_ne!(mean(""), mean("--packets 4e5"));
}

#[test]
fn verify_passes_poisson_flows_and_fails_a_rhythm_that_the_analysis_misses() {
    let folder = tempfile::tempdir().unwrap();
    let flags = "verify ideal --topology crossbar:8 --size exp:1000 --load 0.1,0.4 --packets 2e5";
    let table = stdout(&mut wormcal(&format!("{flags} --out {}", folder.path().display())));
    assert_eq!(table.lines().count(), 3);
    assert!(folder.path().join("delay.png").exists());
    wormcal("verify ideal --topology fattree:2x2x4x2x2 --traffic complement --load 0.28")
        .assert()
        .code(1);
}

#[test]
fn what_cannot_be_analysed_is_refused() {
    for (flags, remedy) in [
        ("--topology fattree:512x32x32", "wormcal simulate"),
        ("--topology crossbar:4 --window 2 --method veselov", "drop --method"),
        ("--topology crossbar:4 --window 2 --size 0", "larger --size"),
    ] {
        assert!(error(&mut wormcal(&format!("analyze ideal {flags}"))).contains(remedy), "{flags}");
    }
}
