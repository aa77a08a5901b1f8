//! Runs BookSim 2 and `wormcal simulate` side by side on the same meshes, and prints both results
//! and both speeds: `BOOKSIM=/path/to/booksim cargo bench --bench booksim [-- FILTER]`.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use serde_json::Value;
use wormcal::row;
use wormcal::table::{Table, rounded};

const NODES: f64 = 64.0;
/// Each program is timed this often, in turn, and its fastest run counts.
const ROUNDS: usize = 3;

struct Case {
    name: &'static str,
    calibration: &'static str,
    buffer_flits: u32,
    flits: u32,
}

const CASES: [Case; 5] = [
    Case {
        name: "buffer-16-flits-16",
        calibration: "examples/booksim.toml",
        buffer_flits: 16,
        flits: 16,
    },
    Case {
        name: "buffer-16-flits-256",
        calibration: "examples/booksim.toml",
        buffer_flits: 16,
        flits: 256,
    },
    Case {
        name: "buffer-4-flits-16",
        calibration: "examples/booksim-4.toml",
        buffer_flits: 4,
        flits: 16,
    },
    Case {
        name: "buffer-4-flits-256",
        calibration: "examples/booksim-4.toml",
        buffer_flits: 4,
        flits: 256,
    },
    // BookSim cannot run without buffers, so here the two models differ.
    Case { name: "unbuffered", calibration: "ideal", buffer_flits: 16, flits: 16 },
];

struct Outcome {
    latency_cycles: f64,
    packets_per_cpu_s: f64,
}

/// A command's standard output, and the CPU seconds it took.
fn timed(command: &mut Command) -> (String, f64) {
    let cpu_s = || {
        let usage = getrusage(UsageWho::RUSAGE_CHILDREN).expect("the call has no way to fail");
        (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6
    };
    let before = cpu_s();
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    (String::from_utf8_lossy(&output.stdout).into_owned(), cpu_s() - before)
}

fn booksim(program: &Path, case: &Case) -> Outcome {
    let Case { buffer_flits, flits, .. } = case;
    let mut config = tempfile::NamedTempFile::new().expect("there is a temporary folder");
    write!(
        config,
        "topology = mesh; k = 8; n = 2; routing_function = dor; router = iq; num_vcs = 1;
         vc_buf_size = {buffer_flits}; wait_for_tail_credit = 0; arb_type = round_robin;
         vc_allocator = separable_input_first; sw_allocator = separable_input_first;
         routing_delay = 0; vc_alloc_delay = 1; sw_alloc_delay = 1; st_final_delay = 1;
         credit_delay = 0; traffic = uniform; packet_size = {flits}; injection_rate = 0.1;
         injection_rate_uses_flits = 1; sim_type = latency; warmup_periods = 1; max_samples = 5;
         sample_period = 10000; stopping_thres = 0.0; acc_stopping_thres = 0.0; seed = 1;
         latency_thres = 1000000.0; deadlock_warn_timeout = 100000;"
    )
    .expect("there is room for it");
    let (output, cpu_s) = timed(Command::new(program).arg(config.path()));
    let last = |label: &str| -> f64 {
        let after = output.rsplit_once(label).and_then(|(_, rest)| rest.split_whitespace().next());
        after
            .and_then(|word| word.parse().ok())
            .unwrap_or_else(|| panic!("no '{label}' in {output}"))
    };
    let packets = last("Accepted packet rate average =") * NODES * last("Time taken is");
    Outcome { latency_cycles: last("Packet latency average ="), packets_per_cpu_s: packets / cpu_s }
}

fn wormcal(case: &Case) -> Outcome {
    let Case { calibration, flits, .. } = case;
    let flags = format!(
        "simulate {calibration} --topology mesh:8x8 --to-self --size {flits} --load 0.1 --format json"
    );
    let (output, cpu_s) = timed(Command::new(env!("CARGO_BIN_EXE_wormcal")).args(flags.split(' ')));
    let result: Value = serde_json::from_str(&output).expect("simulate prints JSON");
    let number = |key: &str| result[key].as_f64().expect("the load is below saturation");
    let packets = number("packets") + number("warm_up_packets");
    Outcome { latency_cycles: number("mean_delay_us") * 1e3, packets_per_cpu_s: packets / cpu_s }
}

fn main() {
    let Some(program) = std::env::var_os("BOOKSIM") else {
        return eprintln!("skipped: BOOKSIM does not name BookSim's program");
    };
    let filter = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    let compare = |case: &Case| {
        let runs = (0..ROUNDS).map(|_| (booksim(program.as_ref(), case), wormcal(case)));
        let (theirs, ours): (Vec<_>, Vec<_>) = runs.unzip();
        let speed =
            |runs: &[Outcome]| runs.iter().map(|run| run.packets_per_cpu_s).fold(0.0, f64::max);
        let speeds = [speed(&theirs), speed(&ours), speed(&ours) / speed(&theirs)];
        let [their_speed, our_speed, ratio] = speeds.map(|speed| rounded(speed, 3));
        row![
            case.name,
            theirs[0].latency_cycles,
            ours[0].latency_cycles,
            their_speed,
            our_speed,
            ratio
        ]
    };
    let columns = [
        "case",
        "booksim_cycles",
        "wormcal_cycles",
        "booksim_packets_s",
        "wormcal_packets_s",
        "ratio",
    ];
    let rows = CASES.iter().filter(|case| case.name.contains(&filter)).map(compare);
    println!("{}", Table::new(&columns, rows).aligned());
}
