//! Traces through the binary. The expected times are worked out by hand.

mod analysis;
mod formats;
mod placement;
mod timing;

use std::path::Path;

use assert_cmd::Command;
use itertools::Itertools;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{error, json, wormcal};

/// 1 µs for each processor, 2 µs of latency, 1 ns a byte, and a handshake of 6 µs above 1,000 B.
const MACHINE: &str = "version = 1
[[class]]
name = 'network'
eager_limit_bytes = 1000
[class.costs]
send_overhead_us = 1
receive_overhead_us = 1
latency_us = 2
handshake_us = 6
wire_ns_per_byte = 1
";

/// A folder that holds `machine.toml`, and a trace named `trace`.
struct Case(TempDir);

impl Case {
    fn of(trace: impl AsRef<[u8]>) -> Case {
        let case = Case(TempDir::new().unwrap());
        case.write("machine.toml", MACHINE);
        case.write("trace", trace);
        case
    }

    /// In our own format, from each rank's calls. A call is `GAP_NS OPERATION...`, or a `comm`.
    fn recorded(ranks: &[&str]) -> Case {
        let case = Case::of("");
        std::fs::remove_file(case.path().join("trace")).unwrap();
        for (rank, calls) in ranks.iter().enumerate() {
            let line = |call: &str| match call.trim().split_once(' ').unwrap() {
                ("comm" | "uncovered", _) => format!("{}\n", call.trim()),
                (gap, rest) => format!("{gap} 7000 {rest}\n"),
            };
            let calls = calls.split(';').filter(|call| !call.is_empty()).map(line).join("");
            let text =
                format!("wormcal-trace 1\nrank {rank} {} host\n{calls}end 0 5000\n", ranks.len());
            case.write(&format!("trace/rank-{rank}.trace"), text);
        }
        case
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        wormcal::files::replace(&self.path().join(name), contents.as_ref()).unwrap();
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = wormcal(&format!("{arguments} --trace trace"));
        command.current_dir(self.path());
        command
    }

    fn fit(&self, arguments: &str) {
        wormcal(&format!("fit {arguments}")).current_dir(self.path()).assert().success();
    }

    fn simulate(&self, arguments: &str) -> Value {
        json(&mut self.command(&format!("simulate {arguments}")))
    }

    fn run_time_us(&self, arguments: &str) -> f64 {
        self.simulate(arguments)["run_time_us"].as_f64().unwrap()
    }

    #[track_caller]
    fn assert_error(&self, arguments: &str, parts: &[&str]) {
        let message = error(&mut self.command(&format!("simulate {arguments}")));
        parts.iter().for_each(|part| assert!(message.contains(part), "no '{part}' in: {message}"));
    }
}
