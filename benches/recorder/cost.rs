//! Runs with and without the recorder, taken in turns.

use std::env;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use tempfile::TempDir;
use wormcal::row;
use wormcal::table::{Table, rounded};

use crate::{after, is_call, kernels, lines, mpirun, output, verified};

/// Pairs of results, without the recorder and with it. Which goes first alternates.
fn pairs(mut run: impl FnMut(bool) -> f64) -> Vec<[f64; 2]> {
    let count = env::var("PAIRS").map_or(10, |count| count.parse().expect("PAIRS is a number"));
    let pair = |index: usize| {
        let mut pair = [0.0; 2];
        for side in [index % 2, 1 - index % 2] {
            pair[side] = run(side == 1);
        }
        pair
    };
    (0..count).map(pair).collect()
}

/// The lower quartile, the median and the upper quartile.
fn quartiles(values: impl Iterator<Item = f64>) -> [f64; 3] {
    let sorted = values.sorted_by(f64::total_cmp).collect_vec();
    let middle = sorted.len() / 2;
    [&sorted[..middle], &sorted[..], &sorted[sorted.len() - middle..]]
        .map(|part| rounded(fits::median(part.iter().copied()).unwrap_or(f64::NAN), 3))
}

/// By the kernel's own rate, which it prints with more digits than its time.
pub fn slowdown() -> Option<Table> {
    let columns = [
        "kernel",
        "ranks",
        "pairs",
        "time_s",
        "calls_per_rank",
        "own_%",
        "slower_%",
        "q1_%",
        "q3_%",
    ];
    let mut table = Table::new(&columns, []);
    for kernel in kernels()? {
        let (folder, ranks) = (TempDir::new().unwrap(), if kernel.needs_square { 4 } else { 2 });
        let mut seconds = Vec::new();
        let rates = pairs(|recorded| {
            let report = verified(&mut mpirun(folder.path(), ranks, recorded), &kernel);
            seconds.push(after(&report, "Time in seconds").parse::<f64>().unwrap());
            after(&report, "Mop/s total").parse().unwrap()
        });
        let [low, median, high] =
            quartiles(rates.iter().map(|[plain, recorded]| 100.0 * (plain / recorded - 1.0)));
        let (time, (calls, own)) = (fits::median(seconds), own_share(folder.path()));
        table.rows.push(row![kernel.name, ranks, rates.len(), time, calls, own, median, low, high]);
    }
    Some(table)
}

/// Rank 0's calls, and the percentage of its run that is neither computing nor MPI. That is the
/// recorder's own work, which the machine's changes of pace hardly affect.
fn own_share(folder: &Path) -> (usize, f64) {
    let lines = lines(folder, 0);
    let ns = |word: &String| word.parse::<f64>().unwrap();
    let calls = lines
        .iter()
        .filter(|line| is_call(line))
        .map(|line| ns(&line[0]) + ns(&line[1]))
        .collect_vec();
    let [_, gap, elapsed] = &lines[lines.len() - 1][..] else { panic!("the trace has no end") };
    let accounted = calls.iter().sum::<f64>() + ns(gap);
    (calls.len(), rounded(100.0 * (1.0 - accounted / ns(elapsed)), 2))
}

/// One rank that sends to itself, so that no call waits for another rank.
pub fn per_call() -> Option<Table> {
    let folder = TempDir::new().unwrap();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recorder/programs/ring.c");
    output(Command::new("mpicc").args(["-O2", source, "-o", "ring"]).current_dir(&folder));
    let times = pairs(|recorded| {
        let report = output(mpirun(folder.path(), 1, recorded).args(["./ring", "500000"]));
        after(&report, "ns per call").parse().unwrap()
    });
    let [_, plain, _] = quartiles(times.iter().map(|[plain, _]| *plain));
    let [low, median, high] = quartiles(times.iter().map(|[plain, recorded]| recorded - plain));
    Some(Table::new(&["plain_ns", "added_ns", "q1_ns", "q3_ns"], [row![plain, median, low, high]]))
}
