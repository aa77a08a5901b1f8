//! The engine against times that can be worked out by hand.

use std::collections::HashMap;

use itertools::{Itertools, iproduct};
use proptest::prelude::*;
use wormcal::calibration::Calibration;
use wormcal::model::{Arbitration, Machine};
use wormcal::network::{HostId, Network};
use wormcal::sim::{Engine, Notice, Options, Queueing};
use wormcal::{Bytes, Time};

use crate::support::assert_close;

/// A machine from the lines of its `[switch]`, `[[class]]` and `[class.costs]`, separated by `;`.
fn machine(switch: &str, class: &str, costs: &str) -> Machine {
    let text = format!("version = 1;[switch];{switch};[[class]];{class};[class.costs];{costs}");
    let calibration = Calibration::parse(&text.replace(';', "\n")).unwrap();
    calibration.machine(&calibration.classes[0])
}

const WIRE: &str = "wire_ns_per_byte = 1";

/// Submits `(from, to, bytes)` at time 0, and returns each one's index and time in ns as delivered.
fn deliveries(mut engine: Engine, messages: &[(u32, u32, u64)]) -> Vec<(usize, f64)> {
    for (token, &(from, to, size)) in (0..).zip(messages) {
        engine.submit(HostId(from), HostId(to), Bytes(size), token);
    }
    let mut delivered = Vec::new();
    while let Some(notice) = engine.next() {
        if let Notice::Delivered { token, .. } = notice {
            delivered.push((token as usize, engine.now().ps() as f64 / 1e3));
        }
    }
    assert_eq!(delivered.len(), messages.len());
    delivered
}

fn run(topology: &str, machine: &Machine, messages: &[(u32, u32, u64)]) -> Vec<(usize, f64)> {
    let network: Network = topology.parse().unwrap();
    deliveries(Engine::new(&network, machine, Options::default()), messages)
}

/// The time per message in the middle of a long run.
fn period_ns(delivered: &[(usize, f64)]) -> f64 {
    (delivered[320].1 - delivered[200].1) / 120.0
}

#[test]
fn a_lone_message_takes_the_sum_of_its_stages() {
    let costs = "send_dma_us = 0.3; wire_ns_per_byte = 2; receive_dma_ns_per_byte = 1;\
                 latency_us = 5; gap_us = 40";
    for (hop, buffer, size) in iproduct!([0, 7, 900], [0, 16, 4096], [0, 100]) {
        let switch = format!("hop_us = {hop}e-3; buffer_bytes = {buffer}");
        let machine = machine(&switch, "header_bytes = 10", costs);
        for (topology, switches) in [("crossbar:16", 1), ("fattree:4x4x2", 3), ("mesh:4x4", 7)] {
            let expected = 300 + 2 * (size + 10) + size + 5000 + switches * hop;
            assert_eq!(run(topology, &machine, &[(0, 15, size)]), [(0, expected as f64)]);
        }
    }
}

#[test]
fn packets_of_one_message_overlap_in_the_stages() {
    let costs = "send_dma_ns_per_byte = 1; wire_ns_per_byte = 3; receive_dma_ns_per_byte = 2";
    let machine = machine("", "mtu_bytes = 100", costs);
    assert_eq!(run("crossbar:2", &machine, &[(0, 1, 1000)]), [(0, 100.0 + 3000.0 + 200.0)]);
}

#[test]
fn a_stream_runs_at_its_slowest_stage_whatever_the_hop_and_buffer() {
    let stages = ["send_dma_us", "wire_us", "receive_dma_us", "gap_us"];
    for (slowest, hop, buffer) in iproduct!(stages, [0, 13, 40, 110, 170, 1000], [0, 7, 64, 999]) {
        let cost = |stage| format!("{stage} = {}", if stage == slowest { 0.11 } else { 0.1 });
        let switch = format!("hop_us = {hop}e-3; buffer_bytes = {buffer}");
        let machine = machine(&switch, "", &stages.map(cost).join(";"));
        for (topology, size) in iproduct!(["crossbar:16", "mesh:4x4"], [0, 64]) {
            let period = period_ns(&run(topology, &machine, &[(0, 15, size); 400]));
            assert_close(&format!("{slowest}, {switch}, {topology}"), period, 110.0, 1e-9);
        }
    }
}

#[test]
fn senders_to_one_receiver_share_a_scan() {
    for (senders, hop, buffer) in iproduct!(1..=4, [0, 30, 500], [0, 250]) {
        let switch = format!("scan_step_us = 0.012; hop_us = {hop}e-3; buffer_bytes = {buffer}");
        let messages = (1..=senders).cycle().take(480).map(|from| (from, 0, 100)).collect_vec();
        let period = period_ns(&run("crossbar:8", &machine(&switch, "", WIRE), &messages));
        assert_close(&switch, period, 100.0 + 7.0 * 12.0 / f64::from(senders), 1e-9);
    }
}

#[test]
fn each_rule_serves_waiting_inputs_in_its_own_order() {
    let messages = [3, 5, 1, 4, 2].map(|from| (from, 0, 100));
    for (rule, expected) in [
        (Arbitration::RoundRobin, [3, 4, 5, 1, 2]),
        (Arbitration::Fifo, [3, 5, 1, 4, 2]),
        (Arbitration::NoneOfThese, [3, 5, 1, 4, 2]),
        (Arbitration::FixedPriority, [3, 1, 2, 4, 5]),
    ] {
        let machine = machine(&format!("arbitration = '{rule}'"), "", WIRE);
        let order = run("crossbar:6", &machine, &messages).into_iter().map(|d| messages[d.0].0);
        assert_eq!(order.collect_vec(), expected, "{rule}");
    }
}

#[test]
fn a_drifting_scan_costs_half_a_turn_on_average() {
    let network: Network = "crossbar:9".parse().unwrap();
    assert_eq!(network.scanned_inputs(HostId(0)), 8);
    let options = Options { drifting_scan: true, ..Options::default() };
    let mut engine = Engine::new(&network, &machine("scan_step_us = 0.01", "", ""), options);
    (1..=4000).for_each(|count| engine.wake_at(Time::from_ns(800 * count), 0));
    let mut waited = Time::ZERO;
    while let Some(notice) = engine.next() {
        match notice {
            Notice::Wake { .. } => engine.submit(HostId(1), HostId(0), Bytes(0), 0),
            Notice::Delivered { delivery, .. } => waited += engine.now() - delivery.submitted,
            Notice::Sent { .. } => {}
        }
    }
    assert_close("mean wait in us", waited.us() / 4000.0, 0.04, 0.03);
}

#[test]
fn a_short_message_does_not_overtake_a_long_one_to_the_same_host() {
    let machine = machine("", "", "latency_ns_per_byte = 1");
    let delivered = run("crossbar:3", &machine, &[(0, 1, 900), (0, 1, 0), (0, 2, 5)]);
    assert_eq!(delivered, [(2, 5.0), (0, 900.0), (1, 900.0)]);
}

#[test]
fn a_queue_per_connection_lets_a_short_message_pass_a_long_one() {
    let network: Network = "crossbar:3".parse().unwrap();
    let machine = machine("", "mtu_bytes = 100", WIRE);
    let run = |queueing| {
        let engine = Engine::new(&network, &machine, Options { queueing, ..Options::default() });
        deliveries(engine, &[(0, 1, 1000), (0, 2, 100)])
    };
    assert_eq!(run(Queueing::Fifo), [(0, 1000.0), (1, 1100.0)]);
    // Two packets of the long message are in the interface already.
    assert_eq!(run(Queueing::PerConnection), [(1, 300.0), (0, 1100.0)]);
}

#[test]
fn a_blocked_packet_frees_its_sender_only_if_the_buffer_takes_it() {
    // Host 1 waits for host 0's transfer to host 2, and has a message for host 3 behind.
    let messages = [(0, 2, 1000), (1, 2, 100), (1, 3, 100)];
    let network: Network = "mesh:4".parse().unwrap();
    for (buffer, expected_ns) in [(0, 1100), (40, 1060), (100, 100)] {
        let machine = machine(&format!("buffer_bytes = {buffer}"), "", WIRE);
        let mut engine = Engine::new(&network, &machine, Options::default());
        engine.submit(HostId(0), HostId(2), Bytes(messages[0].2), 0);
        engine.wake_at(Time::from_ps(1), 0);
        let mut entered = Time::NEVER;
        while let Some(notice) = engine.next() {
            match notice {
                Notice::Wake { .. } => (1..).zip(&messages[1..]).for_each(|(token, m)| {
                    engine.submit(HostId(m.0), HostId(m.1), Bytes(m.2), token)
                }),
                Notice::Delivered { token: 2, delivery } => entered = delivery.entered,
                _ => {}
            }
        }
        assert_eq!(entered.ps() / 1000, expected_ns, "{buffer} bytes of buffer");
    }
}

#[test]
fn a_small_buffer_with_credits_stalls_as_booksim_does() {
    // Its latency without load is 4H + 2 + (L − 1) cycles, plus ⌊(L − 1) / 4⌋ with 4-flit buffers.
    for (file, stall_every) in [("examples/booksim.toml", u64::MAX), ("examples/booksim-4.toml", 4)]
    {
        let calibration = Calibration::load(file.as_ref()).unwrap();
        let machine = calibration.machine(&calibration.classes[0]);
        for (flits, routers) in iproduct!([1, 4, 5, 16, 17, 256], [2, 3, 8]) {
            let expected = 4 * u64::from(routers) + 2 + (flits - 1) + (flits - 1) / stall_every;
            assert_eq!(run("mesh:8", &machine, &[(0, routers - 1, flits)]), [(0, expected as f64)]);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_burst_arrives_in_order_and_no_faster_than_the_wire(
        topology in prop::sample::select(&["mesh:3x4", "torus:4x3", "fattree:2x2x3x1x2", "dragonfly:3x2x2"][..]),
        (hop, buffer, step) in (0..3u32, prop::sample::select(&[0, 1, 30, 64, 500][..]), 0..2u32),
        credit in prop::sample::select(&["", "credit_us = 0.02"][..]),
        queueing in prop::sample::select(&[Queueing::Fifo, Queueing::PerConnection][..]),
        messages in prop::collection::vec((0..12u32, 1..12u32, 0..300u64), 1..200),
    ) {
        let switch = format!("hop_us = {}e-3; buffer_bytes = {buffer}; scan_step_us = {step}e-3; {credit}", hop * 35);
        let machine = machine(&switch, "mtu_bytes = 128", "wire_ns_per_byte = 1; receive_dma_us = 0.05");
        let messages = messages.iter().map(|&(from, on, size)| (from, (from + on) % 12, size)).collect_vec();
        let network: Network = topology.parse().unwrap();
        let engine = Engine::new(&network, &machine, Options { queueing, ..Options::default() });
        let (mut latest, mut carried) = (HashMap::new(), HashMap::new());
        for (index, ns) in deliveries(engine, &messages) {
            let (from, to, size) = messages[index];
            prop_assert!(latest.insert((from, to), index) < Some(index));
            for channel in network.route(HostId(from), HostId(to)) {
                let bytes = carried.entry(network.channel(channel).link).or_insert(0);
                *bytes += size;
                prop_assert!(*bytes as f64 <= ns);
            }
        }
    }
}
