//! The closed form and the simulator, against sums done by hand and against each other.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use wormcal::measurements::{Ack, Pattern, Point};
use wormcal::verify::simulate;
use wormcal::{Bytes, Micros};

use crate::planted::{machine, random_machine};
use crate::support::{assert_close, error, json, wormcal};

fn predicted(arguments: &str) -> f64 {
    json(&mut wormcal(&format!("predict {arguments}")))[0]["time_us"].as_f64().unwrap()
}

#[test]
fn the_presets_give_their_published_figures() {
    assert_eq!(predicted("ideal --pattern pingpong --sizes 1000"), 1.0);
    assert_eq!(predicted("ideal --pattern stream --sizes 1000 --window 4 --delay 3us"), 3.0);
    assert_eq!(predicted("ideal --pattern fan-in --peers 3 --sizes 1000"), 1.0);
    assert_close("latency", predicted("myrinet-2000 --sizes 0"), 6.7, 0.005);
    assert_close(
        "MB/s",
        4194304.0 / predicted("myrinet-2000 --pattern stream --sizes 4MiB"),
        246.0,
        0.01,
    );
    assert_close(
        "half rate",
        900.0 / predicted("myrinet-2000 --pattern stream --sizes 900"),
        123.0,
        0.02,
    );
}

/// 1,000 bytes take 10 us on the wire, and a rested link has 30 us saved up.
pub const SHAPED: &str = "version = 1\n[[class]]\nburst_us = 30\n\
    costs = { send_overhead_us = 1, receive_overhead_us = 0.5, latency_us = 2, wire_ns_per_byte = 10 }";

#[test]
fn both_evaluators_match_a_token_bucket_by_hand() {
    let shaped = machine(SHAPED);
    let rested =
        |size| Point { delay: Micros(500.0).into(), ..Point::stream(Bytes(size), 1, Ack::Each) };
    for (point, expected) in [
        (rested(2000), 500.0 + 2.0 * 3.5),
        (rested(5000), 500.0 + 2.0 * 3.5 + 20.0),
        (Point::pingpong(Bytes(100)), 3.5),
        (Point::pingpong(Bytes(4000)), 20.0),
        (Point::pingpong(Bytes(10_000)), 73.5),
        (Point::stream(Bytes(2000), 16, Ack::Each), 20.0),
        (Point::stream(Bytes(10_000), 1, Ack::Each), 100.0),
        (Point { peers: 3, ..Point::new(Pattern::FanIn, Bytes(10_000)) }, 100.0),
    ] {
        let both = [shaped.predict(&point), simulate(&shaped, [point]).unwrap()[0]];
        for (time, evaluator) in both.into_iter().zip(["closed form", "simulation"]) {
            assert_close(&format!("{evaluator} of {point:?}"), time.unwrap().0, expected, 1e-3);
        }
    }
}

#[test]
fn both_evaluators_match_logp_by_hand() {
    let logp = machine(
        "version = 1\n[[class]]\ncosts = { send_overhead_us = 1, receive_overhead_us = 2, latency_us = 10, gap_us = 4 }",
    );
    let stream = |window, ack| Point::stream(Bytes(8), window, ack);
    for (point, expected) in [
        (Point::pingpong(Bytes(8)), 13.0),
        (stream(1, Ack::Each), 26.0),
        (stream(2, Ack::Each), 13.0),
        (stream(16, Ack::Each), 4.0),
        (Point { delay: Micros(20.0).into(), ..stream(16, Ack::Each) }, 23.0),
        (stream(10, Ack::End), (26.0 + 9.0 * 4.0) / 10.0),
    ] {
        assert_close(
            &format!("closed form of {point:?}"),
            logp.predict(&point).unwrap().0,
            expected,
            1e-9,
        );
        assert_close(
            &format!("simulation of {point:?}"),
            simulate(&logp, [point]).unwrap()[0].unwrap().0,
            expected,
            1e-6,
        );
    }
}

#[test]
fn points_past_the_limits_are_refused_with_a_remedy() {
    for (arguments, remedy) in [
        ("--sizes 2GiB", "at most 1 GiB"),
        ("--step 1 --max-size 1GiB", "larger --step"),
        ("--factor 1", "--factor above 1"),
        ("--min-size 8 --max-size 4", "raise --max-size"),
        ("--window 4", "add --pattern stream"),
        ("--pattern stream --window 0", "1..=4096"),
        ("--pattern stream --delay 5", "give a unit"),
        ("--class other", "one of: network"),
    ] {
        let message = error(&mut wormcal(&format!("predict ideal {arguments}")));
        assert!(message.contains(remedy), "{arguments}: {message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_two_evaluators_agree_on_any_pipeline(seed in 0..1000u64, size in 0..60_000u64, window in 0..20u32) {
        let (mut planted, _) = random_machine(seed);
        // A scan makes the simulator's times random.
        planted.switch.scan_step = Micros(0.0);
        let point = if window == 0 { Point::pingpong(Bytes(size)) } else { Point::stream(Bytes(size), window, Ack::Each) };
        let simulated = simulate(&planted, [point]).unwrap()[0].unwrap();
        assert_close("closed form", planted.predict(&point).unwrap().0, simulated.0, 0.01);
    }
}
