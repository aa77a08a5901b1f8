//! A million messages from file to result, beside SimGrid's replay and LogGOPSim.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use itertools::Itertools;
use wormcal::row;
use wormcal::table::{Table, rounded};

use crate::support::{WORMCAL, launches, median, named, timed};

const RANKS: u32 = 1024;
const ROUNDS: u32 = 1000;
const SIZE: u32 = 4096;
/// It is stopped after this long, and the ratio is then only a lower bound.
const SIMGRID_SECONDS: u32 = 90;
const PLATFORM: &str = r#"<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="tree" prefix="h" suffix="" radical="0-1023" speed="1Gf" bw="1GBps" lat="100ns"
           topology="FAT_TREE" topo_parameters="2;32,32;1,32;1,1"/>
</platform>
"#;

/// In round k each rank sends to the one k further on, and waits for its own message.
fn shifted(rank: u32) -> impl Iterator<Item = (u32, u32, u32)> {
    (1..=ROUNDS).map(move |k| (k, (rank + k) % RANKS, (rank + RANKS - k) % RANKS))
}

fn write_inputs(folder: &Path) -> std::io::Result<()> {
    let create = |name: &str| File::create(folder.join(name)).map(BufWriter::new);
    let (mut goal, mut list) = (create("shifts.goal")?, create("shifts.txt")?);
    writeln!(goal, "num_ranks {RANKS}")?;
    for rank in 0..RANKS {
        let mut actions = create(&format!("rank{rank}.txt"))?;
        writeln!(list, "rank{rank}.txt")?;
        writeln!(actions, "{rank} init")?;
        writeln!(goal, "\nrank {rank} {{")?;
        for (k, to, from) in shifted(rank) {
            writeln!(actions, "{rank} isend {to} 0 {SIZE}\n{rank} recv {from} 0 {SIZE}")?;
            writeln!(actions, "{rank} wait {rank} {to} 0")?;
            writeln!(
                goal,
                "s{k}: send {SIZE}b to {to} tag 0\nr{k}: recv {SIZE}b from {from} tag 0"
            )?;
            if k > 1 {
                writeln!(goal, "s{k} requires r{0}\nr{k} requires r{0}", k - 1)?;
            }
        }
        writeln!(actions, "{rank} finalize")?;
        writeln!(goal, "}}")?;
    }
    fs::write(folder.join("hosts"), (0..RANKS).map(|host| format!("h{host}\n")).join(""))?;
    fs::write(folder.join("platform.xml"), PLATFORM)
}

pub fn shifts() -> Option<Table> {
    let folder = tempfile::tempdir().unwrap();
    write_inputs(folder.path()).unwrap();
    let run = |program: &Path, words: &str| {
        timed(Command::new(program).args(words.split_whitespace()).current_dir(&folder))
    };
    let ours = |calibration: &str, trace: &str| {
        let words = format!("simulate {calibration} --topology fattree:32x32x32 --trace {trace}");
        let (text, seconds) = run(WORMCAL.as_ref(), &words);
        assert!(text.contains(&format!(" {}\n", RANKS * ROUNDS)), "{text}");
        seconds
    };
    let simgrid = || {
        let words = "smpirun -np 1024 -platform platform.xml -hostfile hosts -replay shifts.txt";
        let (start, mut command) = (Instant::now(), Command::new("timeout"));
        command.arg(SIMGRID_SECONDS.to_string()).args(words.split(' ')).current_dir(&folder);
        let status = command.output().unwrap().status;
        assert!(status.success() || status.code() == Some(124), "{command:?}: {status}");
        start.elapsed().as_secs_f64()
    };
    let loggopsim = named("LOGGOPSIM").map(|folder| {
        move || {
            run(&folder.join("txt2bin"), "-i shifts.goal -o shifts.bin").1
                + run(&folder.join("LogGOPSim"), "-f shifts.bin").1
        }
    });
    let mut rows = Vec::new();
    let mut compare = |name: &str, trace: &str, peer: &dyn Fn() -> f64, peer_runs: usize| {
        let times = (0..launches(5)).map(|launch| {
            ((launch < peer_runs).then(peer), ["ideal", "myrinet-2000"].map(|cal| ours(cal, trace)))
        });
        let times = times.collect_vec();
        let theirs = median(times.iter().filter_map(|times| times.0));
        for (index, calibration) in ["ideal", "myrinet-2000"].into_iter().enumerate() {
            let own = median(times.iter().map(|times| times.1[index]));
            rows.push(row![
                name,
                rounded(theirs, 3),
                calibration,
                rounded(own, 3),
                rounded(theirs / own, 3)
            ]);
        }
    };
    loggopsim.inspect(|peer| compare("txt2bin and LogGOPSim", "shifts.goal", peer, usize::MAX));
    if Command::new("smpirun").arg("-version").output().is_ok() {
        compare("SimGrid", "shifts.txt", &simgrid, 1);
    }
    Some(Table::new(&["peer", "its_s", "calibration", "wormcal_s", "ratio"], rows))
}
