//! `simulate` against queueing theory, an independent wormhole simulator, and BookSim.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::Value;

use crate::support::{assert_close, shared_data, stdout, wormcal};

pub fn simulate(arguments: &str) -> Value {
    serde_json::from_str(&stdout(&mut wormcal(&format!("simulate {arguments} --format json"))))
        .unwrap()
}

#[track_caller]
pub fn number(result: &Value, key: &str) -> f64 {
    result[key].as_f64().unwrap_or_else(|| panic!("{key} is {}", result[key]))
}

pub type Row = HashMap<String, String>;

pub fn rows(name: &str) -> Vec<Row> {
    let Some(path) = shared_data(name) else { return Vec::new() };
    csv::Reader::from_path(path).unwrap().deserialize().try_collect().unwrap()
}

pub fn cell(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

#[test]
fn one_sender_is_a_single_server_queue() {
    // Pollaczek and Khinchine: the wait is ρ (1 + cv²) / (2 (1 − ρ)) service times.
    for (size, cv2) in
        [("1000", 0.0), ("exp:1000", 1.0), ("uniform:0..2000", 1.0 / 3.0), ("gamma:1000,0.5", 0.25)]
    {
        let result = simulate(&format!(
            "ideal --topology crossbar:2 --traffic incast --size {size} --load 0.7 --packets 2e6"
        ));
        let wait = 0.7 * (1.0 + cv2) / 0.6;
        assert_close(size, number(&result, "mean_delay_us"), 1.0 + wait, 0.02);
        assert_close(size, number(&result, "source_queue_us"), wait, 0.03);
        assert_close(size, number(&result, "throughput_mb_s"), 700.0, 0.01);
        assert_close(size, number(&result["channels"][0], "busy"), 0.7, 0.01);
        assert_eq!(result["state"], "steady");
    }
}

#[test]
fn the_delay_of_an_exponential_queue_is_exponential() {
    let result =
        simulate("ideal --topology crossbar:2 --traffic incast --size exp:1000 --load 0.5");
    for (key, share) in [("p50_us", 0.5f64), ("p90_us", 0.9), ("p99_us", 0.99)] {
        let exact = -2.0 * (1.0 - share).ln();
        assert_close(key, number(&result, key), exact, 0.02);
        assert_close(key, number(&result["flows"][0], key), exact, 0.02);
    }
}

#[test]
fn evenly_spaced_messages_wait_as_in_a_d_m_1_queue() {
    let result =
        simulate("ideal --topology crossbar:2 --traffic incast --size exp:1000 --spacing 2us");
    // σ = 0.20319 solves σ = exp(−2 (1 − σ)).
    assert_close("delay", number(&result, "mean_delay_us"), 1.0 / (1.0 - 0.20319), 0.01);
}

#[test]
fn a_scanning_output_is_a_symmetric_polling_system() {
    for (size, second_moment) in [("1000", 1.0), ("exp:1000", 2.0)] {
        let result = simulate(&format!(
            "ideal --topology crossbar:9 --traffic incast --size {size} --load 0.08 --scan-step 20ns"
        ));
        // Takagi's wait for 1-limited service, with n queues and a switch-over time of r.
        let (n, rate, r) = (8.0, 0.08, 0.02);
        let wait =
            n * (rate * second_moment + r * (1.0 + rate)) / (2.0 * (1.0 - n * rate * (1.0 + r)));
        assert_close(size, number(&result, "mean_delay_us"), 1.0 + wait, 0.02);
    }
}

#[test]
fn a_saturated_crossbar_is_limited_by_head_of_line_blocking() {
    // Karol, Hluchyj and Morgan's throughputs for input queues and fixed packets.
    for (hosts, throughput) in [(2, 0.75), (4, 0.6553), (8, 0.6184)] {
        let result = simulate(&format!(
            "ideal --topology crossbar:{hosts} --to-self --load 1 --arbitration random --packets 2e5"
        ));
        assert_close("accepted", number(&result, "accepted_load"), throughput, 0.01);
        assert_eq!(
            (&result["state"], &result["mean_delay_us"]),
            (&"overloaded".into(), &Value::Null)
        );
    }
}

#[test]
fn the_interval_covers_the_true_mean_about_as_often_as_it_claims() {
    let covers = |seed: &u32| {
        let result = simulate(&format!(
            "ideal --topology crossbar:2 --traffic incast --size exp:1000 --load 0.6 --packets 3e4 --seed {seed}"
        ));
        assert_ne!(result["state"], "overloaded");
        (number(&result, "mean_delay_us") - 2.5).abs() <= number(&result, "half_width_us")
    };
    let covered = (0..200).filter(covers).count();
    assert!((180..=198).contains(&covered), "{covered} of 200");
}

/// The flags for a reference row's network and traffic. A line is a scenario file.
fn reference_network(row: &Row, folder: &std::path::Path) -> String {
    let name = &row["topology"];
    let (kind, numbers) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap());
    if kind == "line" {
        let last = numbers.parse::<u32>().unwrap() - 1;
        let switch =
            |n| format!("[[switch]]\nname = 's{n}'\nhosts = 'h{n}'\nlinks = 's{}'\n", n + 1);
        let end = format!("[[switch]]\nname = 's{last}'\nhosts = 'h{last},sink'\n");
        let path = folder.join("line.toml");
        std::fs::write(&path, (0..last).map(switch).join("") + &end).unwrap();
        return format!("--topology {} --traffic incast:{numbers}", path.display());
    }
    let kind = HashMap::from([("xbar", "crossbar"), ("ft", "fattree"), ("mesh", "mesh")])[kind];
    let patterns = ["uniform", "hotspot", "incast", "permutation", "transpose", "complement"];
    let traffic = patterns.iter().find(|pattern| pattern.starts_with(&row["pattern"])).unwrap();
    format!("--topology {kind}:{numbers} --traffic {traffic}")
}

pub fn reference_flags(row: &Row, folder: &std::path::Path) -> String {
    let sizes =
        HashMap::from([("det", "1000"), ("exp", "exp:1000"), ("bimodal", "mix:200@0.8,4200@0.2")]);
    let (network, size) = (reference_network(row, folder), sizes[&*row["transfer"]]);
    format!("{network} --size {size} --scan-step {}us --load {}", row["eta"], row["rate_per_host"])
}

#[test]
fn every_reference_row_is_met_within_two_percent() {
    let folder = tempfile::tempdir().unwrap();
    for row in rows("reference/wormhole.csv") {
        let (expected, their_half) = (cell(&row, "mean_delay"), cell(&row, "half_width_95"));
        // Enough packets for an interval of about 1%, or on the noisiest row 2%.
        let packets = (cell(&row, "packets") * (their_half / expected / 0.01).powi(2))
            .clamp(2e5, 3e6)
            .round();
        let flags = format!("{} --packets {packets}", reference_flags(&row, folder.path()));
        let result = simulate(&format!("ideal {flags}"));
        let (got, half) = (number(&result, "mean_delay_us"), number(&result, "half_width_us"));
        println!(
            "{:+.2}% ± {:.2}%  {flags}",
            100.0 * (got / expected - 1.0),
            100.0 * half.hypot(their_half) / expected
        );
        assert_close(&flags, got, expected, f64::max(0.02, half.hypot(their_half) / expected));
    }
}

#[test]
fn booksim_meshes_are_met_within_five_percent() {
    let rows = rows("reference/booksim.csv").into_iter().filter(|row| row["topology"] == "mesh");
    let flags = |row: &Row| {
        let calibration = if row["vc_buf_size"] == "4" { "booksim-4" } else { "booksim" };
        let (side, traffic, size) = (&row["k"], &row["traffic"], &row["packet_size"]);
        format!(
            "examples/{calibration}.toml --topology mesh:{side}x{side} --traffic {traffic} --size {size} --to-self"
        )
    };
    let mut misses = Vec::new();
    for (flags, rows) in
        rows.into_group_map_by(flags).into_iter().sorted_by_key(|group| group.0.clone())
    {
        let (saturated, loaded): (Vec<_>, Vec<_>) =
            rows.iter().partition(|row| row["sim_type"] == "throughput");
        let saturation =
            saturated.first().map_or(f64::MAX, |row| cell(row, "accepted_flits_node_cycle"));
        // Under transpose, seven flows share the busiest link, whatever the others get through.
        let saturation = if flags.contains("transpose") {
            saturation.min(transpose_limit(&rows[0]))
        } else {
            saturation
        };
        let moderate =
            loaded.into_iter().filter(|row| cell(row, "injection_rate") <= 0.7 * saturation);
        for row in saturated.into_iter().chain(moderate) {
            let result =
                simulate(&format!("{flags} --load {} --packets 1e5", row["injection_rate"]));
            let (got, expected) = match &*row["sim_type"] {
                "throughput" => {
                    (number(&result, "accepted_load"), cell(row, "accepted_flits_node_cycle"))
                }
                _ => (number(&result, "mean_delay_us") * 1e3, cell(row, "mean_packet_latency")),
            };
            let line = format!(
                "{:+.2}%  {flags} --load {}",
                100.0 * (got / expected - 1.0),
                row["injection_rate"]
            );
            println!("{line}");
            misses.extend(((got / expected - 1.0).abs() > 0.05).then_some(line));
        }
    }
    assert!(misses.is_empty(), "{misses:#?}");
}

/// The load at which seven flows fill one link, given the cycles that each packet takes on it.
fn transpose_limit(row: &Row) -> f64 {
    let flits = cell(row, "packet_size");
    let stalls = if row["vc_buf_size"] == "4" { ((flits - 1.0) / 4.0).floor() } else { 0.0 };
    flits / (flits + 1.0 + stalls) / 7.0
}
