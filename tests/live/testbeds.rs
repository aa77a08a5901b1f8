//! Networks that are not ours and whose answers are known.

use std::fs;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use wormcal::Bytes;
use wormcal::calibration::Calibration;
use wormcal::measurements::Point;
use wormcal::model::{Arbitration, Stage};

use crate::other_mpi::{Target, build, can_run};
use crate::support::{BINARY, assert_close, json, stdout, wormcal};
use crate::take_turn;

fn testbed(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/testbeds").join(name)
}

#[test]
fn simgrid_gives_back_its_platform() {
    if !can_run("smpirun", &["-version"], "SimGrid's smpirun is not installed") {
        return;
    }
    let (_turn, folder) = take_turn();
    fs::write(
        folder.path().join("hosts"),
        (0..16).map(|node| format!("node{node}\n")).collect::<String>(),
    )
    .unwrap();
    let mut smpirun = Command::new("smpirun");
    smpirun
        .args(["-np", "16", "-hostfile", "hosts", "-platform"])
        .arg(testbed("smpi/platform.xml"));
    smpirun
        .args(["--cfg=surf/precision:1e-13", "--log=root.thres:warning"])
        .arg(build(Target::SmpiHarness, &testbed("smpi/mpicc")))
        .arg("measurements.csv");
    smpirun.current_dir(&folder).timeout(std::time::Duration::from_secs(900)).assert().success();
    stdout(wormcal("fit measurements.csv --out run").current_dir(&folder));

    let found = Calibration::load(&folder.path().join("run")).unwrap();
    let machine = found.machine(&found.classes[0]);
    // SimGrid looks its factors up with 16 bytes added, which it also sends.
    let starts: Vec<_> =
        machine.regimes.iter().map(|regime| (regime.earliest_from.0, regime.from.0)).collect();
    assert_eq!(starts, [(0, 0), (8177, 8177), (65536, 65536)]);
    assert_eq!(machine.eager_limit, Some(Bytes(65535)));
    for (size, latency_us, bytes_per_us, overheads) in
        [(1000, 2.0, 500.0, 1.0), (20_000, 6.0, 900.0, 1.0), (200_000, 6.0, 900.0, 0.0)]
    {
        let (costs, n) = (machine.costs(Bytes(size)), size as f64);
        let (send, receive) = (overheads * (1.0 + 1e-4 * n), overheads * (2.0 + 2e-4 * n));
        let one_way = machine.predict(&Point::pingpong(Bytes(size))).unwrap().0;
        assert_close(
            "one way",
            one_way,
            send + receive + latency_us + (n + 16.0) / bytes_per_us,
            0.01,
        );
        assert_close("bandwidth", costs[Stage::Wire].per_byte.0.recip(), bytes_per_us, 0.01);
        assert_close(
            "latency",
            (costs[Stage::Latency].fixed + costs[Stage::Wire].fixed).0,
            latency_us + 16.0 / bytes_per_us,
            0.01,
        );
        for (stage, expected) in [(Stage::SendOverhead, send), (Stage::ReceiveOverhead, receive)] {
            let got = costs[stage].at(Bytes(size)).0;
            assert!(
                (got - expected).abs() <= 0.01 * expected.max(1.0),
                "{stage} at {size}: {got}, expected {expected}"
            );
        }
    }
    assert_eq!(found.switch.arbitration.value, Some(Arbitration::NoneOfThese));
    assert_eq!(found.switch.scan_step_us.value, None);
}

/// Calibrates four hosts whose ports have these rates. `None` where namespaces cannot be made.
fn shaped(rates: [&str; 4], budget: &str, out: &Path) -> Option<Calibration> {
    let probe = [
        "--net", "tc", "qdisc", "add", "dev", "lo", "root", "tbf", "rate", "1mbit", "burst", "8k",
        "limit", "8k",
    ];
    can_run("unshare", &probe, "shaped network namespaces need root and iproute2").then_some(())?;
    let mut command = Command::new(testbed("shaped-hosts"));
    command.args(rates).args(["--", BINARY, "calibrate", "--budget", budget, "--out"]);
    command.arg(out).assert().success();
    Some(Calibration::load(out).unwrap())
}

/// At 200 Mbit/s, each frame of 1514 bytes carries 1448.
const PAYLOAD_BYTES_PER_US: f64 = 25.0 * 1448.0 / 1514.0;

#[test]
fn shaped_ports_give_their_rate_and_the_time_of_three_to_one() {
    let (_turn, folder) = take_turn();
    let Some(found) = shaped(["200mbit"; 4], "80s", folder.path()) else { return };
    let time = |arguments: &str| {
        json(wormcal(&format!("predict --sizes 1MiB {arguments}")).arg(folder.path()))[0]["time_us"]
            .as_f64()
            .unwrap()
    };
    let mebibyte_us = 1048576.0 / PAYLOAD_BYTES_PER_US;
    println!(
        "a MiB takes {} us and three at once {}",
        time("--pattern stream"),
        3.0 * time("--pattern fan-in --peers 3")
    );
    assert_close("payload rate", time("--pattern stream"), mebibyte_us, 0.03);
    assert_close("three to one", 3.0 * time("--pattern fan-in --peers 3"), 3.0 * mebibyte_us, 0.05);
    assert_ne!(found.switch.arbitration.value, Some(Arbitration::RoundRobin));
    assert!(
        !found.warnings.iter().any(|warning| warning.contains("large message")),
        "{:?}",
        found.warnings
    );
}

#[test]
fn a_slower_port_is_named() {
    let (_turn, folder) = take_turn();
    // The survey names it, and that covers four hosts whatever the budget.
    let Some(found) = shaped(["200mbit", "200mbit", "140mbit", "200mbit"], "10s", folder.path())
    else {
        return;
    };
    let slow: Vec<_> =
        found.warnings.iter().filter(|warning| warning.contains("large message")).collect();
    assert!(
        slow.len() == 1
            && slow[0].starts_with("Host node3 is slow")
            && slow[0].contains("to receive"),
        "{slow:?}"
    );
}
