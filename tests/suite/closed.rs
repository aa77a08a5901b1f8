//! The closed network against exact solutions, and windowed flows against the simulator.

use wormcal::analysis::{Chain, ClosedNetwork, Visit};

use crate::analyze::analyze;
use crate::simulate_reference::{number, simulate};
use crate::support::{assert_close, stdout, wormcal};

/// `stations` has the visits in a cycle and the mean service of each.
fn throughput(stations: &[(f64, f64)], variability: f64, population: u32) -> f64 {
    let visit = |(station, &(per_cycle, service))| Visit {
        station,
        per_cycle,
        pieces: 1.0,
        service,
        variability,
    };
    let chain = Chain {
        population: population.into(),
        offered: None,
        unhindered: stations.iter().map(|(visits, service)| visits * service).sum(),
        visits: stations.iter().enumerate().map(visit).collect(),
    };
    ClosedNetwork { stations: stations.len(), chains: vec![chain] }.solve()[0].throughput
}

/// By Buzen's convolution.
fn exact_throughput(stations: &[(f64, f64)], population: usize) -> f64 {
    let mut constants = vec![0.0; population + 1];
    constants[0] = 1.0;
    for (visits, service) in stations {
        (1..=population).for_each(|n| constants[n] += visits * service * constants[n - 1]);
    }
    constants[population - 1] / constants[population]
}

#[test]
fn exponential_rings_and_central_servers_are_within_three_percent() {
    let networks: [(&str, &[(f64, f64)]); 4] = [
        ("even ring", &[(1.0, 1.0); 5]),
        ("uneven ring", &[(1.0, 1.0), (1.0, 2.0), (1.0, 0.5), (1.0, 1.5)]),
        ("central server", &[(1.0, 1.0), (0.5, 1.5), (0.3, 3.0), (0.2, 2.0)]),
        ("central server, slow disk", &[(1.0, 0.5), (0.7, 2.0), (0.3, 1.0)]),
    ];
    for (name, stations) in networks {
        let error =
            |n| (throughput(stations, 1.0, n) / exact_throughput(stations, n as usize) - 1.0).abs();
        let worst = (1..=30).map(error).fold(0.0, f64::max);
        println!("{name}: {:.2}%", 100.0 * worst);
        assert!(worst < 0.03, "{name}: {worst}");
    }
}

#[test]
fn a_clockwork_ring_runs_at_its_bounds() {
    for population in 1..=8 {
        let got = throughput(&[(1.0, 1.0), (1.0, 2.0), (1.0, 0.5), (1.0, 1.5)], 0.0, population);
        assert_close("throughput", got, (f64::from(population) / 5.0).min(0.5), 0.005);
    }
}

#[test]
fn windowed_flows_agree_with_the_simulator() {
    for flags in [
        "myrinet-2000 --topology crossbar:2 --traffic incast --size 4096 --window 1",
        "myrinet-2000 --topology crossbar:5 --traffic incast --size 16KiB --window 4",
        "ideal --topology crossbar:8 --size exp:1000 --window 4",
        "ideal --topology crossbar:16 --traffic hotspot:0.2 --size exp:1000 --window 2",
        "myrinet-2000 --topology crossbar:9 --size 4096 --window 16",
    ] {
        let (ours, theirs) = (analyze(flags), simulate(&format!("{flags} --packets 5e4")));
        assert_close(
            flags,
            number(&ours, "throughput_mb_s"),
            number(&theirs, "throughput_mb_s"),
            0.1,
        );
    }
}

#[test]
fn predicted_streams_share_their_receivers_link() {
    let command = "predict ideal --pattern stream --sizes 1000 --window 4 --peers 3 --format json";
    let rows: serde_json::Value = serde_json::from_str(&stdout(&mut wormcal(command))).unwrap();
    assert_close("time", number(&rows[0], "time_us"), 3.0, 0.01);
    assert_eq!(rows[0]["peers"], 3);
}

#[test]
fn predict_says_that_it_leaves_credits_out() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("credits.toml");
    let switch = "[switch]\nbuffer_bytes = 64\ncredit_us = 0.1\n";
    let class = "[[class]]\nname = 'network'\n[class.costs]\nwire_ns_per_byte = 1\n";
    std::fs::write(&path, format!("version = 1\n{switch}{class}")).unwrap();
    let run = wormcal(&format!("predict {} --sizes 1000", path.display())).assert().success();
    assert!(String::from_utf8_lossy(&run.get_output().stderr).contains("switch.credit_us"));
}
