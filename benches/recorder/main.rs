//! The recorder's counts and cost, under Open MPI. docs/record.md has the figures.
//!
//! `cargo bench --bench recorder -- [counts] [slowdown] [call] [bt] [sp] [cg] [is]`
//!
//! | Variable | What it names |
//! |---|---|
//! | `NPB` | the folder of the NAS Parallel Benchmarks 3.4, as `bt.A.x` and so on |
//! | `CLASS` | their class (A) |
//! | `PAIRS` | how many times each is timed with and without the recorder (10) |

mod cost;
mod counts;
#[path = "../support.rs"]
mod support;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use support::{WORMCAL, chosen, named, timed};

const KERNELS: [&str; 4] = ["bt", "sp", "cg", "is"];

fn main() {
    support::run_sections(&[
        ("counts", counts::compare),
        ("slowdown", cost::slowdown),
        ("call", cost::per_call),
    ]);
}

struct Kernel {
    name: String,
    program: PathBuf,
    needs_square: bool,
}

fn kernels() -> Option<Vec<Kernel>> {
    let folder = named("NPB")?.canonicalize().expect("NPB names a folder");
    let class = env::var("CLASS").unwrap_or("A".into());
    let kernel = |name| Kernel {
        name: format!("{name}.{class}"),
        program: folder.join(format!("{name}.{class}.x")),
        needs_square: ["bt", "sp"].contains(&name),
    };
    Some(chosen(&KERNELS).into_iter().map(kernel).collect())
}

/// The launcher, in `folder`. If `recorded`, the trace goes there too.
fn mpirun(folder: &Path, ranks: usize, recorded: bool) -> Command {
    let mut command = Command::new(if recorded { WORMCAL } else { "mpirun" });
    if recorded {
        command.args(["trace", "--force", "--out", ".", "--", "mpirun"]);
    }
    command.args(["--allow-run-as-root", "-np", &ranks.to_string()]).current_dir(folder);
    if std::thread::available_parallelism().is_ok_and(|cores| cores.get() < ranks) {
        command.args(["--oversubscribe", "--mca", "mpi_yield_when_idle", "1"]);
    }
    command
}

/// The standard output of a command that must succeed.
fn output(command: &mut Command) -> String {
    timed(command).0
}

/// What follows `label` on its line.
fn after<'a>(text: &'a str, label: &str) -> &'a str {
    let (_, rest) = text.split_once(label).unwrap_or_else(|| panic!("no '{label}' in {text}"));
    rest.lines().next().unwrap_or_default().trim_matches([' ', '=', ':'])
}

/// The report of a kernel, which must have computed the right answer.
fn verified(mpirun: &mut Command, kernel: &Kernel) -> String {
    let report = output(mpirun.arg(&kernel.program));
    assert_eq!(after(&report, "Verification    ="), "SUCCESSFUL");
    report
}

/// The lines of a rank's file, each as its words.
fn lines(folder: &Path, rank: usize) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(folder.join(format!("rank-{rank}.trace"))).unwrap();
    text.lines().map(|line| line.split_whitespace().map(String::from).collect()).collect()
}

fn is_call(words: &[String]) -> bool {
    words[0].starts_with(|first: char| first.is_ascii_digit())
}
