//! Exports, against real SimGrid and against LogGOPSim's formula.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;
use wormcal::Bytes;
use wormcal::calibration::Calibration;
use wormcal::measurements::Point;
use wormcal::model::Machine;

use crate::support::{assert_close, error, stdout, wormcal};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/export").join(name)
}

fn machine(source: &Path) -> Machine {
    let calibration = Calibration::load(source).unwrap();
    calibration.machine(calibration.class(None).unwrap())
}

fn pingpong(machine: &Machine, size: u64) -> f64 {
    machine.predict(&Point::pingpong(Bytes(size))).unwrap().0
}

fn property<'a>(platform: &'a str, id: &str) -> &'a str {
    platform.split_once(&format!("{id}\" value=\"")).unwrap().1.split('"').next().unwrap()
}

/// Both sides of the model's boundaries and of the platform's, and sizes unrelated to either.
fn sizes(machine: &Machine, platform: &str) -> Vec<u64> {
    let regimes = machine.regimes.iter().flat_map(|regime| [regime.earliest_from.0, regime.from.0]);
    let packets =
        machine.packets.mtu.into_iter().flat_map(|mtu| (1..40).map(move |count| count * mtu.0));
    let entries = ["smpi/lat-factor", "smpi/bw-factor"].map(|id| property(platform, id).split(';'));
    let exported = entries
        .into_iter()
        .flatten()
        .map(|entry| entry.split(':').next().unwrap().parse::<u64>().unwrap());
    let edges = regimes.chain(packets).chain(machine.eager_limit.map(|limit| limit.0));
    let edges = edges.chain(exported.map(|boundary| boundary.saturating_sub(16)));
    let spread = (0..120).map(|step| 1.137f64.powi(step) as u64);
    let sizes = edges.flat_map(|edge| edge.saturating_sub(1)..=edge + 1).chain(spread);
    sizes.filter(|&size| size < 5 << 20).sorted().dedup().collect()
}

#[test]
fn smpirun_reproduces_the_prediction() {
    let folder = tempfile::tempdir().unwrap();
    let mut compile = Command::new("smpicc");
    let Ok(built) =
        compile.arg(fixture("pingpong.c")).args(["-o", "pingpong"]).current_dir(&folder).status()
    else {
        return eprintln!("skipped: smpicc (SimGrid) is not installed");
    };
    assert!(built.success());
    fs::write(folder.path().join("hosts"), "node0\nnode1\n").unwrap();
    let shapes =
        ["three_protocols.toml", "sawtooth.toml", "overlap.toml", "ranges.toml"].map(fixture);
    for source in
        shapes.into_iter().chain(["ideal", "myrinet-2000", "calibration.toml"].map(Into::into))
    {
        let export = wormcal("export --to simgrid").arg(&source).output().unwrap();
        let (platform, advice) =
            (String::from_utf8(export.stdout).unwrap(), String::from_utf8(export.stderr).unwrap());
        fs::write(folder.path().join("platform.xml"), &platform).unwrap();
        let machine = machine(&source);
        let sizes = sizes(&machine, &platform);
        assert!(property(&platform, "smpi/lat-factor").split(';').count() < 500);
        let run = Command::new("smpirun")
            .args(
                "-np 2 -platform platform.xml -hostfile hosts --cfg=smpi/simulate-computation:no"
                    .split(' '),
            )
            .args(advice.split_whitespace().filter(|word| word.starts_with("--cfg")))
            .arg("./pingpong")
            .args(sizes.iter().map(u64::to_string))
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
        let mut worst: f64 = 0.0;
        for (time, &size) in String::from_utf8(run.stdout).unwrap().lines().zip_eq(&sizes) {
            let (time, expected): (f64, _) = (time.parse().unwrap(), pingpong(&machine, size));
            if expected == 0.0 {
                assert!(time < 1e-6, "{time} us for an empty message that costs nothing");
                continue;
            }
            assert_close(&format!("{} at {size} B", source.display()), time, expected, 0.01);
            worst = worst.max((time / expected - 1.0).abs());
        }
        eprintln!(
            "{}: {} sizes, at worst {:.2}% off",
            source.display(),
            sizes.len(),
            100.0 * worst
        );
    }
}

#[test]
fn simgrid_keeps_overheads_and_the_eager_limit() {
    let platform =
        stdout(wormcal("export --to simgrid --hosts 40").arg(fixture("three_protocols.toml")));
    let entries = |id| {
        property(&platform, id).split([';', ':']).map(|n| n.parse::<f64>().unwrap()).collect_vec()
    };
    assert_eq!(entries("smpi/os"), [0.0, 0.2e-6, 0.0, 256.0, 0.45e-6, 0.1e-9, 8192.0, 0.0, 0.0]);
    assert_eq!(entries("smpi/or"), [0.0, 0.3e-6, 0.0, 8192.0, 0.0, 0.0]);
    assert_eq!(entries("smpi/send-is-detached-thresh"), [8193.0]);
    assert!(platform.contains(r#"radical="0-39""#));
}

#[test]
fn simgrid_factors_are_positive_and_overlap_is_reported() {
    for name in ["overlap.toml", "ranges.toml", "sawtooth.toml"] {
        let export = wormcal("export --to simgrid").arg(fixture(name)).output().unwrap();
        let platform = String::from_utf8(export.stdout).unwrap();
        for entry in ["smpi/lat-factor", "smpi/bw-factor"]
            .iter()
            .flat_map(|id| property(&platform, id).split(';'))
        {
            let factor: f64 = entry.split_once(':').unwrap().1.parse().unwrap();
            assert!(factor > 0.0 && factor.is_finite(), "{name}: {entry}");
        }
        assert_eq!(
            String::from_utf8_lossy(&export.stderr).contains("scaled down"),
            name == "overlap.toml"
        );
    }
}

#[test]
fn loggopsim_keeps_a_fast_fabrics_gap_per_byte() {
    // 0.2 + 0.7 + 0.3 us and 0.081 ns/B, with the first byte counted in L.
    let text =
        stdout(wormcal("export --to loggopsim --size 1").arg(fixture("three_protocols.toml")));
    assert!(text.contains("# one tick is 1 ps"), "{text}");
    assert!(text.contains("\n-L 700081 -o 250000 -g 3000"), "{text}");
    assert!(text.ends_with(" -G 81 -O 0 -S 8192\n"), "{text}");
    assert!(
        stdout(&mut wormcal("export ideal --to loggopsim"))
            .contains("1 ns\n-L 1 -o 0 -g 1 -G 1 -O 0 ")
    );
}

#[test]
fn loggopsim_matches_the_size_asked_for() {
    for (name, size) in ["three_protocols.toml", "sawtooth.toml", "overlap.toml", "ranges.toml"]
        .into_iter()
        .cartesian_product([1, 300, 6000, 100_000, 1 << 22])
    {
        let text =
            stdout(wormcal(&format!("export --to loggopsim --size {size}")).arg(fixture(name)));
        let after = |words: &str| {
            text.split_once(words)
                .and_then(|(_, rest)| rest.split([' ', '\n']).next()?.parse::<f64>().ok())
        };
        let flag = |name: &str| after(&format!("-{name} ")).unwrap();
        let ticks = 2.0 * flag("o") + flag("L") + (size - 1) as f64 * flag("G").max(flag("O"));
        let time = ticks / after("results by ").unwrap_or(1.0) / 1e3;
        assert_close(&text, time, pingpong(&machine(&fixture(name)), size), 0.005);
    }
}

#[test]
fn a_flag_of_the_other_simulator_is_refused() {
    assert!(
        error(&mut wormcal("export ideal --to simgrid --size 8")).contains("--size for loggopsim")
    );
}
