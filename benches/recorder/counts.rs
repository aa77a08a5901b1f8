//! A trace beside what Open MPI's monitoring counted in the same run.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use tempfile::TempDir;
use wormcal::row;
use wormcal::table::Table;

use crate::{is_call, kernels, lines, mpirun, verified};

/// The linear all-to-alls use persistent requests, which monitoring takes for the program's own.
const SETTINGS: [(&str, &str); 6] = [
    ("pml_monitoring_enable", "2"),
    ("pml_monitoring_enable_output", "3"),
    ("pml_monitoring_filename", "monitored"),
    ("coll_tuned_use_dynamic_rules", "1"),
    ("coll_tuned_alltoall_algorithm", "2"),
    ("coll_tuned_alltoallv_algorithm", "2"),
];

#[derive(Default)]
struct Counts {
    /// Messages and bytes, by source and destination.
    pairs: BTreeMap<(usize, usize), [u64; 2]>,
    /// What ranks offer each other in all-to-all collectives, in which all of them take part here.
    /// Open MPI also counts those that it runs itself to create a communicator.
    offered: u64,
}

pub fn compare() -> Option<Table> {
    let columns =
        ["kernel", "ranks", "counted_by", "messages", "bytes", "pairs_equal", "all_to_all_bytes"];
    let mut table = Table::new(&columns, []);
    for kernel in kernels()? {
        let (folder, ranks) = (TempDir::new().unwrap(), if kernel.needs_square { 9 } else { 4 });
        let mut command = mpirun(folder.path(), ranks, true);
        command.args(SETTINGS.iter().flat_map(|&(name, value)| ["--mca", name, value]));
        verified(&mut command, &kernel);
        let both = [traced(folder.path(), ranks), monitored(folder.path(), ranks)];
        for (counter, counts) in ["wormcal", "Open MPI"].iter().zip(&both) {
            let [messages, bytes] =
                [0, 1].map(|at| counts.pairs.values().map(|pair| pair[at]).sum::<u64>());
            table.rows.push(row![
                kernel.name,
                ranks,
                counter,
                messages,
                bytes,
                both[0].pairs == both[1].pairs,
                counts.offered
            ]);
        }
    }
    Some(table)
}

fn traced(folder: &Path, ranks: usize) -> Counts {
    let mut counts = Counts::default();
    for rank in 0..ranks {
        for line in lines(folder, rank).iter().filter(|line| is_call(line)) {
            let words = &line[2..];
            let field = |index: usize| words[index].parse::<u64>().unwrap();
            match words[0].as_str() {
                name if name.ends_with("send") => {
                    let pair = counts.pairs.entry((rank, field(1) as usize)).or_default();
                    *pair = [pair[0] + 1, pair[1] + field(2)];
                }
                "allreduce" | "alltoall" => counts.offered += field(2) * (ranks as u64 - 1),
                "alltoallv" => {
                    counts.offered +=
                        (0..ranks).filter(|&to| to != rank).map(|to| field(2 + to)).sum::<u64>()
                }
                _ => {}
            }
        }
    }
    counts
}

fn monitored(folder: &Path, ranks: usize) -> Counts {
    let mut counts = Counts::default();
    for rank in 0..ranks {
        let text = fs::read_to_string(folder.join(format!("monitored.{rank}.prof"))).unwrap();
        for line in text.lines() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["E", _, to, bytes, _, messages, ..] => {
                    let pair = [messages, bytes].map(|number| number.parse().unwrap());
                    counts.pairs.insert((rank, to.parse().unwrap()), pair);
                }
                ["A2A", _, bytes, ..] => {
                    counts.offered += bytes.parse::<u64>().unwrap();
                }
                _ => {}
            }
        }
    }
    counts
}
