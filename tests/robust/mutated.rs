//! A short, repeatable run of each of the fuzzer's targets.

use std::path::Path;

use crate::fuzzing::{mutate, target};

fn check(name: &str, count: u64) {
    let target = target(name);
    let seeds = (target.seeds)(Path::new(env!("CARGO_MANIFEST_DIR")));
    let survives = |(number, seed): (u64, &Vec<u8>)| {
        let input = mutate(seed, number);
        std::panic::catch_unwind(|| (target.run)(&input))
            .unwrap_or_else(|_| panic!("on this input:\n{}", String::from_utf8_lossy(&input)))
    };
    let accepted = (0..count).zip(seeds.iter().cycle()).filter(|&case| survives(case)).count();
    // Damage that is always refused would test nothing behind the parser.
    assert!(5 * accepted as u64 >= count, "only {accepted} of {count} were accepted");
}

#[test]
fn damaged_logs_are_refused_or_read_back_the_same() {
    check("logs", 1500);
}

#[test]
fn odd_timings_are_refused_or_give_a_calibration_and_a_report() {
    check("fit", 100);
}

#[test]
fn damaged_fabrics_are_refused_or_routed() {
    check("fabric", 3000);
}

#[test]
fn odd_values_are_refused_or_make_sense() {
    check("value", 3000);
}

#[test]
fn damaged_scenarios_are_refused_or_run() {
    check("scenario", 300);
}

#[test]
fn damaged_calibrations_are_refused_or_usable() {
    check("calibration", 300);
}

#[test]
fn damaged_traces_and_rank_files_are_refused_or_replayed() {
    check("trace", 3000);
    check("placement", 500);
}
