//! Times each command that needs no network, and the library calls behind it, on a small input, a
//! usual one and one ten times larger: `cargo bench --bench commands [-- NAME...]`.
//!
//! `WORMCAL` names another build of the program to time instead. docs/results.md has the figures.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::hint::black_box;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nix::libc;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;
use wormcal::analysis::{Analysis, Method};
use wormcal::calibration::Calibration;
use wormcal::compare::{Side, changes};
use wormcal::export::simgrid;
use wormcal::fit::{self, Pins};
use wormcal::measurements::{Point, Series};
use wormcal::report::Report;
use wormcal::scenario::{LoadArgs, Study};
use wormcal::sim::{Length, Run};
use wormcal::table::{Table, rounded};
use wormcal::{Bytes, logs, row};

/// Each figure is the median of this many runs, or of as many as start within the time.
const RUNS: (usize, Duration) = (7, Duration::from_secs(1));

struct Case {
    name: &'static str,
    /// What each input is made from, such as a number of samples.
    inputs: [&'static str; 3],
    /// Writes the input, if it is a file, and returns what stands for `{}` in the arguments.
    prepare: fn(&str) -> String,
    arguments: &'static str,
    /// The seconds that the library takes for the same, without reading, printing and writing.
    library: fn(&str) -> f64,
}

const RUN_FOLDERS: [&str; 3] = ["crossbar:2", "crossbar:8", "fattree:10x8x4"];
const REGIMES: [&str; 3] = ["1", "12", "120"];

const CASES: [Case; 12] = [
    Case {
        name: "import",
        inputs: ["23", "100000", "1000000"],
        prepare: samples,
        arguments: "import {}",
        library: |file| seconds(|| read(file)),
    },
    Case {
        name: "import-job-output",
        inputs: ["100", "10000", "100000"],
        prepare: job_output,
        arguments: "import {}",
        library: |file| seconds(|| read(file)),
    },
    Case {
        name: "fit-samples",
        inputs: ["23", "100000", "1000000"],
        prepare: samples,
        arguments: "fit {} --out out --force",
        library: fitting,
    },
    Case {
        name: "fit-many-samples",
        inputs: ["100000", "1000000", "10000000"],
        prepare: samples,
        arguments: "fit {} --out out --force",
        library: fitting,
    },
    Case {
        name: "fit-run",
        inputs: RUN_FOLDERS,
        prepare: run_folder,
        arguments: "fit {} --out out --force",
        library: fitting,
    },
    Case {
        name: "verify",
        inputs: RUN_FOLDERS,
        prepare: run_folder,
        arguments: "verify {} --tolerance 100%",
        library: |folder| reporting(folder, |report| assert!(!report.verdict.groups.is_empty())),
    },
    Case {
        name: "plot",
        inputs: RUN_FOLDERS,
        prepare: run_folder,
        arguments: "plot {}",
        library: |folder| reporting(folder, |report| drop(report.plots().unwrap())),
    },
    Case {
        name: "predict",
        inputs: ["1", "10000", "100000"],
        prepare: str::to_owned,
        arguments: "predict myrinet-2000 --step 1 --max-size {}",
        library: |count| {
            let preset = load("myrinet-2000");
            let (machine, sizes) = (preset.machine(&preset.classes[0]), 1..=count.parse().unwrap());
            let time = |size| machine.predict(&Point::pingpong(Bytes(size))).unwrap().0;
            seconds(|| sizes.clone().map(time).sum::<f64>())
        },
    },
    Case {
        name: "compare",
        inputs: REGIMES,
        prepare: calibration,
        arguments: "compare {} {} --out out --force",
        library: |file| {
            let calibration = load(file);
            let side = Side::new(&calibration, &calibration.classes[0]);
            seconds(|| changes(&side, &side, 0.1))
        },
    },
    Case {
        name: "export",
        inputs: REGIMES,
        prepare: calibration,
        arguments: "export {} --to simgrid",
        library: |file| {
            let calibration = load(file);
            seconds(|| {
                simgrid::platform(&calibration.machine(&calibration.classes[0]), 16).unwrap()
            })
        },
    },
    Case {
        name: "simulate",
        inputs: ["1000", "300000", "3000000"],
        prepare: str::to_owned,
        arguments: "simulate ideal --topology fattree:16x8x8 --warm-up 0 --packets {}",
        library: |packets| {
            let length = Length { warm_up: Some(0), packets: packets.parse().ok() };
            seconds(|| {
                let study = study("fattree:16x8x8");
                Run::new(&study.scenario, study.loads[0], 1).report(length, &mut ()).unwrap()
            })
        },
    },
    Case {
        name: "analyze",
        inputs: ["crossbar:8", "fattree:16x8x8", "fattree:40x32x32"],
        prepare: str::to_owned,
        arguments: "analyze ideal --topology {} --check never",
        library: |topology| {
            seconds(|| {
                let study = study(topology);
                let analysis = Analysis::new(&study.scenario, Method::default()).unwrap();
                analysis.at(study.loads[0], analysis.saturation().unwrap()).unwrap().percentiles()
            })
        },
    },
];

fn main() {
    let asked: Vec<String> =
        std::env::args().skip(1).filter(|name| !name.starts_with('-')).collect();
    let folder = tempfile::tempdir().unwrap();
    std::env::set_current_dir(&folder).unwrap();
    let cases =
        CASES.iter().filter(|case| asked.is_empty() || asked.iter().any(|name| name == case.name));
    let mut table =
        Table::new(&["command", "input", "wall_ms", "cpu_ms", "peak_mb", "library_ms"], []);
    let mut calls = Vec::new();
    for (case, input) in cases.flat_map(|case| case.inputs.map(|input| (case, input))) {
        let prepared = (case.prepare)(input);
        let [wall, cpu, peak] = medians(|| run(&case.arguments.replace("{}", &prepared)));
        table.rows.push(row![
            case.name,
            input,
            rounded(1e3 * wall, 3),
            rounded(1e3 * cpu, 3),
            rounded(peak, 3)
        ]);
        calls.push(move || (case.library)(&prepared));
    }
    // These come last, since a child's peak memory starts from that of its parent.
    for (row, call) in table.rows.iter_mut().zip(calls) {
        row.push(rounded(1e3 * call(), 3).into());
    }
    println!("{}", table.aligned());
}

fn medians<const N: usize>(mut measure: impl FnMut() -> [f64; N]) -> [f64; N] {
    let start = Instant::now();
    let runs: Vec<_> =
        (0..RUNS.0).take_while(|_| start.elapsed() < RUNS.1).map(|_| measure()).collect();
    std::array::from_fn(|index| fits::median(runs.iter().map(|run| run[index])).unwrap())
}

fn seconds<T>(call: impl Fn() -> T) -> f64 {
    medians(|| {
        let start = Instant::now();
        black_box(call());
        [start.elapsed().as_secs_f64()]
    })[0]
}

/// The wall and CPU seconds of the program, and its peak memory in MB.
#[allow(clippy::zombie_processes, reason = "wait4 reaps it, and says what it used")]
fn run(arguments: &str) -> [f64; 3] {
    let program = std::env::var_os("WORMCAL").unwrap_or(env!("CARGO_BIN_EXE_wormcal").into());
    let mut command = Command::new(program);
    command
        .args(arguments.split(' '))
        .stdout(Stdio::null())
        .stderr(File::create("errors").unwrap());
    let start = Instant::now();
    let (child, mut status) = (command.spawn().unwrap(), -1);
    // SAFETY: all zeros are a valid `rusage`, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage);
        usage
    };
    let wall = start.elapsed().as_secs_f64();
    assert_eq!(status, 0, "{arguments}: {}", fs::read_to_string("errors").unwrap());
    let cpu =
        [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6);
    [wall, cpu[0] + cpu[1], usage.ru_maxrss as f64 * 1024.0 / 1e6]
}

/// Raw ping-pongs of random sizes, in three regimes and with 5% of noise.
fn samples(count: &str) -> String {
    let name = format!("{count}.csv");
    let Ok(file) = File::create_new(&name) else { return name };
    let (mut file, mut random) = (BufWriter::new(file), Pcg64::seed_from_u64(1));
    writeln!(file, "size_bytes,latency_us").unwrap();
    for _ in 0..count.parse().unwrap() {
        let size = 4e6f64.powf(random.random()).round();
        let clean = match size {
            ..300.0 => 1.0,
            ..12_000.0 => 1.4 + 3e-4 * size,
            _ => 7.0 + 9e-5 * size,
        };
        let noise = (0.05 * random.sample::<f64, _>(StandardNormal)).exp();
        writeln!(file, "{size},{:.4}", clean * noise).unwrap();
    }
    name
}

/// A short table after that many lines of an application, each of which might be a header.
fn job_output(lines: &str) -> String {
    let line = |step: u32| {
        format!("[node{}] step {step} of \"solver\", message size 4096, residual 1e-9\n", step % 8)
    };
    let text: String = (0..lines.parse().unwrap()).map(line).collect();
    let name = format!("{lines}.out");
    fs::write(&name, text + "size_bytes,latency_us\n8,1.5\n").unwrap();
    name
}

/// A whole calibration of a simulated Myrinet.
fn run_folder(topology: &str) -> String {
    // Under the topology's own name, it would be taken for a fabric's file.
    let folder = format!("run-{topology}");
    if !Path::new(&folder).exists() {
        let flags = "--simulated myrinet-2000 --noise 0.05 --seed 1";
        run(&format!("calibrate {flags} --topology {topology} --out {folder}"));
    }
    folder
}

/// That many regimes of random costs, between 0 and 4 MiB.
fn calibration(regimes: &str) -> String {
    let (count, mut random) = (regimes.parse().unwrap(), Pcg64::seed_from_u64(1));
    let mut text = "version = 1\n[[class]]\nmtu_bytes = 4096\ncosts.wire_us = 0.02\n".to_owned();
    for index in 0..count {
        let from = index + 4e6f64.powf(f64::from(index) / f64::from(count)) as u32 - 1;
        writeln!(text, "[[class.regime]]\nfrom_bytes = {from}").unwrap();
        for (cost, usual) in
            [("latency_us", 1.0), ("send_overhead_us", 0.2), ("wire_ns_per_byte", 0.1)]
        {
            writeln!(text, "costs.{cost} = {}", usual * random.random_range(0.8..1.2)).unwrap();
        }
    }
    let name = format!("{regimes}.toml");
    fs::write(&name, text).unwrap();
    name
}

fn read(input: &str) -> Vec<Series> {
    logs::read(&[input], &logs::Options::default()).unwrap().series
}

fn load(source: &str) -> Calibration {
    Calibration::load(Path::new(source)).unwrap()
}

fn fitting(input: &str) -> f64 {
    let series = read(input);
    seconds(|| fit::fit(&series, &Pins::default()).unwrap())
}

fn reporting(folder: &str, then: fn(&Report)) -> f64 {
    let (calibration, series, pins) = (load(folder), read(folder), Pins::default());
    seconds(|| {
        let (survey, data) = fit::sort(&series);
        then(&Report::new(&calibration, &data, survey.as_ref(), &pins, 1.0).unwrap())
    })
}

fn study(topology: &str) -> Study {
    let mut args = LoadArgs::default();
    args.topology = Some(topology.into());
    args.study(&load("ideal"), None).unwrap()
}
