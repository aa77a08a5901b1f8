//! `simulate` as people use it: host stages, windows, overload, files, sweeps and errors.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::simulate_reference::{number, simulate};
use crate::support::{assert_close, error, stdout, wormcal};

fn file(folder: &TempDir, name: &str, lines: &str) -> String {
    let path = folder.path().join(name);
    fs::write(&path, lines.replace(';', "\n")).unwrap();
    path.display().to_string()
}

fn calibration(folder: &TempDir, class: &str) -> String {
    file(folder, "calibration.toml", &format!("version = 1;[[class]];{class}"))
}

const ONE_SENDER: &str = "--topology crossbar:2 --traffic incast";

#[test]
fn a_rare_message_takes_the_published_myrinet_latency() {
    let result =
        simulate("myrinet-2000 --topology crossbar:16 --size 0 --spacing exp:10ms --packets 2e4");
    assert_close("latency", number(&result, "mean_delay_us"), 6.7, 0.002);
    assert!(number(&result, "source_queue_us") < 0.01);
}

#[test]
fn large_messages_pay_the_handshake_and_both_processors() {
    let folder = TempDir::new().unwrap();
    let costs = "send_overhead_us = 3; overlap_us = 1; receive_overhead_us = 4; handshake_us = 20; wire_ns_per_byte = 1";
    let calibration =
        calibration(&folder, &format!("eager_limit_bytes = 1000;[class.costs];{costs}"));
    for (size, expected_us) in [(1000, 2.0 + 1.0 + 4.0), (2000, 2.0 + 20.0 + 2.0 + 4.0)] {
        let result = simulate(&format!(
            "{calibration} {ONE_SENDER} --size {size} --spacing 100us --packets 100"
        ));
        assert_close("delay", number(&result, "mean_delay_us"), expected_us, 1e-6);
    }
    let result = simulate(&format!("{calibration} {ONE_SENDER} --load 0.5 --packets 2e4"));
    assert_eq!(result["bottleneck"], "processor of rank 0");
    assert_close("one message in 4 us", number(&result, "throughput_mb_s"), 250.0, 0.001);
}

#[test]
fn a_window_allows_so_many_messages_in_a_round_trip() {
    let folder = TempDir::new().unwrap();
    let calibration = calibration(&folder, "[class.costs]; latency_us = 4.5; wire_ns_per_byte = 1");
    for (window, expected) in [(1, 100.0), (4, 400.0), (64, 1000.0)] {
        let result =
            simulate(&format!("{calibration} {ONE_SENDER} --window {window} --packets 2e4"));
        assert_close("MB/s", number(&result, "throughput_mb_s"), expected, 0.001);
        assert_eq!((&result["state"], &result["load"]), (&"steady".into(), &Value::Null));
    }
}

#[test]
fn the_receives_of_a_window_share_a_poll() {
    let folder = TempDir::new().unwrap();
    let costs = "send_overhead_us = 2; receive_overhead_us = 1; poll_us = 8; latency_us = 0.5";
    let calibration =
        calibration(&folder, &format!("[class.costs]; {costs}; wire_ns_per_byte = 0.1"));
    for (senders, window) in [(1, 1), (1, 2), (1, 16), (4, 2)] {
        let flags = format!(
            "{calibration} --topology crossbar:{} --traffic incast --window {window}",
            senders + 1
        );
        let expected = 1000.0 / (2.0 + 1.0 + 8.0 / f64::from(senders * window));
        for result in [simulate(&format!("{flags} --packets 2e4")), crate::analyze::analyze(&flags)]
        {
            assert_close(&flags, number(&result, "throughput_mb_s"), expected, 0.01);
        }
    }
}

#[test]
fn ranks_of_one_host_share_its_link_or_use_their_own_class() {
    let folder = TempDir::new().unwrap();
    let classes = "[class.costs]; wire_ns_per_byte = 1; [[class]]; name = 'node'; switches = 0; [class.costs]; latency_us = 0.25";
    let calibration = calibration(&folder, classes);
    let flags =
        format!("{calibration} --topology crossbar:2 --ranks-per-node 2 --load 0.3 --packets 3e5");
    let across = simulate(&format!("{flags} --traffic shift:2"));
    assert_close("M/D/1 at 0.6", number(&across, "mean_delay_us"), 1.75, 0.02);
    let mixed = simulate(&format!("{flags} --traffic shift:1 --local-class node"));
    assert_close("within a host", number(&mixed["flows"][0], "mean_delay_us"), 0.25, 1e-6);
    assert_close(
        "M/D/1 at 0.3",
        number(&mixed["flows"][1], "mean_delay_us"),
        1.0 + 0.3 / 1.4,
        0.02,
    );
}

#[test]
fn a_slowed_link_is_the_server_and_the_bottleneck_whatever_the_buffers() {
    for buffer in [0, 300, 1000, 8000] {
        let result = simulate(&format!(
            "ideal --topology mesh:3 --hosts h0,h2 --traffic incast --slow s1 s2 4 --buffer {buffer} --load 0.15 --packets 3e5"
        ));
        assert_close("M/D/1 at 0.6", number(&result, "mean_delay_us"), 4.0 * 1.75, 0.02);
        assert_eq!(result["bottleneck"], "link s2 > s1");
    }
}

#[test]
fn the_lanes_of_a_link_share_its_rate() {
    // From h3 to h0 and from h2 to h4 the flows cross s3 > s4 on different lanes.
    for buffer in [0, 500, 4000] {
        let result = simulate(&format!(
            "ideal --topology torus:5 --hosts h3,h2,h0,h4 --traffic shift:2 --load 1 --buffer {buffer} --packets 2e4"
        ));
        for flow in result["flows"].as_array().unwrap() {
            assert_close("MB/s", number(flow, "throughput_mb_s"), 500.0, 0.01);
        }
        assert_close("busy", number(&result, "bottleneck_busy"), 1.0, 0.01);
    }
}

#[test]
fn overload_is_told_from_heavy_load() {
    for (load, is_overloaded) in [(0.9, false), (0.97, false), (1.03, true), (5.0, true)] {
        let result = simulate(&format!("ideal {ONE_SENDER} --load {load} --packets 2e5"));
        assert_eq!(result["state"] == "overloaded", is_overloaded, "{load}");
        assert_eq!(result["mean_delay_us"].is_null(), is_overloaded, "{load}");
        assert_close("accepted", number(&result, "accepted_load"), f64::min(load, 1.0), 0.01);
    }
}

#[test]
fn a_long_pipe_is_not_taken_for_overload() {
    let folder = TempDir::new().unwrap();
    let calibration =
        calibration(&folder, "[class.costs]; latency_us = 20000; wire_ns_per_byte = 1");
    let result = simulate(&format!("{calibration} {ONE_SENDER} --load 0.5 --packets 2e5"));
    assert_close("M/D/1 at 0.5", number(&result, "mean_delay_us") - 20_000.0, 1.5, 0.02);
}

#[test]
fn a_flow_that_keeps_up_has_a_delay_beside_one_that_does_not() {
    let folder = TempDir::new().unwrap();
    let flows =
        "[[flow]]; from = 0; to = 1; load = 2; [[flow]]; from = 'h2'; to = 'h3'; weight = 2";
    let scenario =
        file(&folder, "two.toml", &format!("topology = 'crossbar:4'; load = 0.25; {flows}"));
    let result = simulate(&format!("ideal --scenario {scenario} --packets 3e5"));
    assert_eq!(result["flows"][0]["overloaded"], true);
    assert_close("M/D/1 at 0.5", number(&result["flows"][1], "mean_delay_us"), 1.5, 0.02);
}

#[test]
fn a_scenario_file_says_what_the_flags_say() {
    let folder = TempDir::new().unwrap();
    let flags = "--topology fattree:3x2x2 --routing up-down --remove leaf0 spine0 --slow h1 leaf0 2 \
        --arbitration round-robin --scan-step 5ns --hop 20ns --buffer 1K --hosts h[0-4] \
        --ranks-per-node 2 --local-class network --queueing per-connection --traffic hotspot:0.1@3 \
        --to-self --size exp:500 --load 0.02,0.04 --spacing gamma:1,2 --window 9 --packets 5000 \
        --warm-up 700 --replications 2 --seed 5";
    let keys = "version = 1; topology = 'fattree:3x2x2'; routing = 'up-down'; remove = [['leaf0', 'spine0']];\
        slow = [['h1', 'leaf0', 2]]; arbitration = 'round-robin'; scan_step = '5ns'; hop = '20ns';\
        buffer = 1024; hosts = 'h[0-4]'; ranks_per_node = 2; local_class = 'network';\
        queueing = 'per-connection'; traffic = 'hotspot:0.1@3'; to_self = true; size = 'exp:500';\
        load = [0.02, 0.04]; spacing = 'gamma:1,2'; window = 9; packets = 5e3; warm_up = 700;\
        replications = 2; seed = 5";
    let from_file = format!("ideal --scenario {}", file(&folder, "all.toml", keys));
    assert_eq!(simulate(&from_file), simulate(&format!("ideal {flags}")));
    assert_ne!(
        simulate(&from_file)[0]["mean_delay_us"],
        simulate(&format!("{from_file} --seed 6"))[0]["mean_delay_us"]
    );
    assert_eq!(simulate(&from_file)[1]["packets"], 10_000);
}

const SWEEP: &str = "simulate ideal --topology mesh:4x4 --load 0.1:0.5:0.1 --replications 2 --packets 5000 --format json";

#[test]
fn a_sweep_gives_the_same_numbers_on_any_number_of_threads() {
    let alone = stdout(&mut wormcal(&format!("{SWEEP} --threads 1")));
    assert_eq!(alone, stdout(&mut wormcal(SWEEP)));
    let point = simulate("ideal --topology mesh:4x4 --load 0.3 --replications 2 --packets 5000");
    assert_eq!(serde_json::from_str::<Value>(&alone).unwrap()[2], point);
}

#[cfg(feature = "mpi")]
#[test]
fn a_sweep_over_ranks_gives_the_same_numbers_and_one_error() {
    let mpirun = |arguments: &str| crate::support::mpirun("-np 3", arguments);
    assert_eq!(stdout(&mut mpirun(SWEEP)), stdout(&mut wormcal(SWEEP)));
    assert_eq!(error(&mut mpirun("simulate ideal --topology mesh:0")).matches("error:").count(), 1);
}

#[test]
fn a_folder_gets_tables_and_plots_and_keeps_them() {
    let folder = TempDir::new().unwrap();
    let graph = file(&folder, "graph.toml", "[[switch]]; name = '<b>'; hosts = ['=cmd()', 'b']");
    let out = folder.path().join("out");
    let command = format!(
        "simulate ideal --topology {graph} --load 0.5,2 --packets 5000 --out {}",
        out.display()
    );
    stdout(&mut wormcal(&command));
    let read = |name: &str| fs::read_to_string(out.join(name)).unwrap();
    assert!(
        read("flows.csv").contains(",'=cmd(),") && read("channels.csv").contains(",'=cmd() > <b>,")
    );
    assert!(
        read("topology.svg").contains("&lt;b&gt;")
            && read("delay.svg").contains("overloaded from 2")
    );
    assert!(error(&mut wormcal(&command)).contains("--force"));
    stdout(&mut wormcal(&format!("{command} --force")));
}

#[test]
fn what_the_calibration_leaves_open_is_said() {
    let folder = TempDir::new().unwrap();
    let calibration =
        calibration(&folder, "switches = 0; measured_bytes = [0, 64]; [class.costs]; gap_us = 1");
    let notes = simulate(&format!("{calibration} {ONE_SENDER} --hop 1ns --packets 100"))["notes"]
        .to_string();
    for expected in
        ["crosses no switch", "round-robin", "no buffers", "extrapolated", "slowest stage"]
    {
        assert!(notes.contains(expected), "{expected}: {notes}");
    }
    assert!(!notes.contains("no time to cross"), "{notes}");
    assert_eq!(
        simulate(&format!("ideal {ONE_SENDER} --packets 100"))["notes"],
        serde_json::json!([])
    );
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    for (flags, expected) in [
        ("", "give --topology"),
        ("--topology missing.txt", "neither a topology nor a file"),
        ("--topology Cargo.lock", "describes no network"),
        ("--topology crossbar:1", "no traffic"),
        ("--topology crossbar:8 --traffic transpose", "square"),
        ("--topology crossbar:8 --traffic incast:8", "no rank 8"),
        ("--topology crossbar:8 --load 30", "30%"),
        ("--topology crossbar:8 --size 0", "take no time"),
        ("--topology crossbar:8 --size 2GiB", "limited to 1 GiB"),
        ("--topology crossbar:8 --packets 0", "no packets"),
        ("--topology crossbar:8 --load 1e-9 --size 1GiB", "30 days"),
        ("--topology crossbar:8 --scan-step 1h", "hours"),
        ("--topology crossbar:8 --spacing 5us --load 0.1", "changes nothing"),
        ("--topology crossbar:8 --window 4000000000", "the limit is"),
        ("--topology crossbar:8 --replications 4000000000", "fewer loads or replications"),
        ("--topology crossbar:8 --routing dimension-order", "does not fit"),
    ] {
        let message = error(&mut wormcal(&format!("simulate ideal {flags}")));
        assert!(message.contains(expected), "{flags}: {message}");
    }
    let folder = TempDir::new().unwrap();
    for (lines, expected) in [
        ("topology = 'mesh:4'; lod = 0.1", "bad.toml:2: unknown field `lod`"),
        ("topology = 'mesh:4'; scan_step = 10", "bad.toml:2: give a unit"),
        ("version = 2; novelty = 1", "format version 2"),
        (
            "topology = 'mesh:4';; [[flow]]; from = 0; to = 'h7'",
            "bad.toml:3: there is no host named 'h7'",
        ),
        (
            "[[switch]]; name = 'a'; hosts = 'h[0-1]'; links = 'b'",
            "bad.toml:1: there is no switch b",
        ),
    ] {
        let message = error(&mut wormcal(&format!(
            "simulate ideal --scenario {}",
            file(&folder, "bad.toml", lines)
        )));
        assert!(message.contains(expected), "{lines}: {message}");
    }
}
