//! Inputs that once made a target of the fuzzer panic, hang or accept nonsense.

use crate::fuzzing::target;

#[track_caller]
fn assert_accepted(name: &str, input: &str, expected: bool) {
    assert_eq!((target(name).run)(input.as_bytes()), expected, "{input}");
}

/// The length of a calibration chooses what is done with it, so this tries each.
fn uses_accepted(calibration: &str) -> usize {
    let padded =
        (0..8).map(|spaces| format!("version = 1\n[[class]]\n{calibration}{}", " ".repeat(spaces)));
    padded.filter(|text| (target("calibration").run)(text.as_bytes())).count()
}

#[test]
fn a_calibration_without_costs_is_not_exported() {
    let simulated_only = 3;
    assert_eq!(uses_accepted(""), simulated_only);
}

#[test]
fn sizes_that_cost_nothing_are_exported() {
    let regimes = "[[class.regime]]\nfrom_bytes = 0\n[[class.regime]]\nfrom_bytes = 1000000000\ncosts.latency_us = 1";
    let exported_and_simulated = 6;
    assert_eq!(uses_accepted(regimes), exported_and_simulated);
}

#[test]
fn a_range_of_loads_is_never_empty() {
    assert_accepted("value", "0.1234567890126:0.1234567890126:1", true);
}

#[test]
fn a_value_that_is_never_drawn_does_not_make_the_mean() {
    assert_accepted("scenario", "topology = 'crossbar:2'\nsize = 'mix:1G@1e-300,0@1'", false);
    assert_accepted("scenario", "topology = 'crossbar:2'\nsize = 'mix:1G@0,8@1'", true);
}

#[test]
fn a_series_whose_name_looks_like_a_comment_reads_back() {
    assert_accepted("logs", "pattern,size_bytes,time_us,series\npingpong,8,1,# first\n", true);
}

#[test]
fn costs_that_no_calibration_may_hold_are_not_written() {
    assert_accepted(
        "fit",
        "size_bytes,latency_us\n1,1\n2,1\n4,1\n8,1\n16,4e9\n32,4e9\n64,4e9\n",
        false,
    );
}
