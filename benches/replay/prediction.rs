//! Programs recorded in shared memory and predicted for TCP, beside their real runs there.

use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use serde_json::Value;
use wormcal::row;
use wormcal::table::{Table, rounded};

use crate::support::{WORMCAL, launches, median, named, timed};

const PROGRAMS: &str = "cg.A is.A ft.W mg.A lu.W cg.S lu.S";
const SHARED_MEMORY: &str = "mpirun --allow-run-as-root -np 2";
const LOOPBACK: &str = "--mca btl tcp,self --mca btl_tcp_if_include lo";
/// Otherwise the first message waits 10 ms for its connection, which the model does not have.
const CONNECTED: &str = "--mca mpi_preconnect_all 1";
const SHAPED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/testbeds/shaped-hosts");

/// `NETWORKS` and `PROGRAMS` choose among them.
pub fn against_real_runs() -> Option<Table> {
    let (programs, folder) = (named("NPB")?, tempfile::tempdir().unwrap());
    let chosen = |variable, all: &str| std::env::var(variable).unwrap_or(all.into());
    let mut rows = Vec::new();
    for network in chosen("NETWORKS", "loopback 200mbit").split(' ') {
        let launcher = match network {
            "loopback" => format!("{SHARED_MEMORY} {LOOPBACK} {CONNECTED}"),
            rate => format!("{SHAPED} {rate} {rate} -- {CONNECTED}"),
        };
        let names = chosen("PROGRAMS", PROGRAMS);
        let replay = |launcher: &str, program: &str| {
            let mut trace =
                words(&format!("{WORMCAL} trace --out trace --force -- {launcher}"), folder.path());
            timed(trace.arg(programs.join(format!("{program}.x"))));
            let simulate = format!("{WORMCAL} simulate {network} --trace trace --format json");
            serde_json::from_str::<Value>(&timed(&mut words(&simulate, folder.path())).0).unwrap()
        };
        let launch = |number| {
            // Loopback follows the machine's pace, which drifts. A shaped link does not.
            let budget =
                if network == "loopback" { Some("10s") } else { (number == 0).then_some("30s") };
            if let Some(budget) = budget {
                let calibrate = ["calibrate", "--force", "--budget", budget, "--out", network];
                timed(words(&launcher, folder.path()).arg(WORMCAL).args(calibrate));
            }
            let both =
                |program| [SHARED_MEMORY, &launcher].map(|launcher| replay(launcher, program));
            names.split(' ').map(both).collect_vec()
        };
        let launched = (0..launches(5)).map(launch).collect_vec();
        for (index, program) in names.split(' ').enumerate() {
            let runs = launched.iter().map(|launch| &launch[index]).collect_vec();
            let seconds = |run: usize, key| {
                median(runs.iter().map(|runs| runs[run][key].as_f64().unwrap() / 1e6))
            };
            let (predicted, real) = (seconds(0, "run_time_us"), seconds(1, "recorded_us"));
            let communicating = 1.0 - seconds(1, "computing_us") / real;
            let errors =
                [predicted, seconds(1, "run_time_us")].map(|time| 100.0 * (time / real - 1.0));
            let figures = [
                seconds(0, "recorded_us"),
                real,
                100.0 * communicating,
                predicted,
                errors[0],
                errors[1],
            ];
            rows.push(
                [row![network, program], figures.map(|figure| rounded(figure, 3).into()).into()]
                    .concat(),
            );
        }
    }
    // The last column replays the real run's own trace, so its times of computing are right.
    let columns = [
        "network",
        "program",
        "recorded_s",
        "real_s",
        "in_mpi_%",
        "predicted_s",
        "error_%",
        "own_trace_%",
    ];
    Some(Table::new(&columns, rows))
}

fn words(line: &str, folder: &Path) -> Command {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap());
    command.args(words).current_dir(folder);
    command
}
