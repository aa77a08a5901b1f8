use itertools::Itertools;

use super::Case;
use crate::support::{error, json, stdout};

const TREE: &str = "ideal --topology fattree:4x4x1";

/// Four groups of four that talk only among themselves, and whose ranks are scattered.
fn scattered_groups() -> Case {
    let groups = [[0, 5, 10, 15], [1, 4, 11, 13], [2, 7, 8, 12], [3, 6, 9, 14]];
    let calls = (0..16).map(|rank| {
        let id = groups.iter().position(|group| group.contains(&rank)).unwrap();
        format!("comm {0} {1}; 0 alltoall {0} 100000", id + 1, groups[id].iter().join(" "))
    });
    Case::recorded(&calls.collect_vec().iter().map(String::as_str).collect_vec())
}

#[test]
fn the_search_finds_the_placement_that_needs_no_trunk_and_its_file_reads_back() {
    let case = scattered_groups();
    let rows = json(&mut case.command(&format!("place {TREE} --out rankfile")));
    let best = rows.as_array().unwrap().iter().find(|row| row["best"] == true).unwrap();
    assert_eq!(best["run_time_us"], 300.0);
    assert_eq!((&rows[0]["placement"], &rows[0]["relative"]), (&"block".into(), &1.0.into()));
    assert!(rows[0]["run_time_us"].as_f64().unwrap() >= 1200.0);

    let text = std::fs::read_to_string(case.path().join("rankfile")).unwrap();
    assert!(text.starts_with("rank 0=+n") && text.lines().all(|line| line.ends_with(" slot=0")));
    assert!(error(&mut case.command(&format!("place {TREE} --out rankfile"))).contains("--force"));
    stdout(&mut case.command(&format!("place {TREE} --out hostfile --as hostfile")));
    for file in ["rankfile", "hostfile"] {
        assert_eq!(case.run_time_us(&format!("{TREE} --placement {file}")), 300.0);
    }
}

#[test]
fn the_rules_and_files_put_ranks_where_they_say() {
    let case = Case::recorded(&[""; 5]);
    let hosts = |placement: &str| {
        let result = case
            .simulate(&format!("{TREE} --hosts h[3-9] --ranks-per-node 2 --placement {placement}"));
        result["rank_times"]
            .as_array()
            .unwrap()
            .iter()
            .map(|rank| rank["host"].as_str().unwrap())
            .join(" ")
    };
    assert_eq!(hosts("block"), "h3 h3 h4 h4 h5");
    assert_eq!(hosts("Cyclic"), "h3 h4 h5 h3 h4");
    assert_eq!(hosts("random:7").split(' ').sorted().join(" "), hosts("block"));
    let file = "# mine\r\nRank 1 = H9 slot=0:1\r\nrank 0=+n1 slot=0\r\n\r\nrank 2=h3\nrank 3=h3\nrank 4=h3";
    case.write("mine", file);
    assert_eq!(hosts("mine"), "h4 h9 h3 h3 h3");

    for (text, part) in [
        ("rank 0=h0\nrank 0=h1", "mine:2: rank 0 is placed twice"),
        ("h0\nh1\nh99", "mine:3: there is no host 'h99'"),
        ("h0\nh1", "rank 2 is not placed"),
        ("h0 slots=4", "mine:1: cannot read"),
    ] {
        case.write("mine", text);
        case.assert_error(&format!("{TREE} --placement mine"), &[part]);
    }
}

#[cfg(feature = "mpi")]
#[test]
fn mpirun_takes_the_rank_file() {
    let case = Case::recorded(&["0 barrier 0"]);
    let launch = |names: &str| {
        stdout(
            &mut case.command(&format!("place ideal --hosts h0 --out rankfile --force {names}")),
        );
        let mut mpirun =
            crate::support::mpirun("--mca plm rsh -np 1 --rankfile rankfile", "--version");
        mpirun.current_dir(case.path());
        mpirun
    };
    assert!(stdout(&mut launch("--names localhost")).starts_with("wormcal"));
    // Without names it counts the nodes of a scheduler's job, here one that is only this machine.
    let job =
        [("SLURM_JOBID", "1"), ("SLURM_NODELIST", "localhost"), ("SLURM_TASKS_PER_NODE", "1")];
    assert!(stdout(launch("").envs(job)).starts_with("wormcal"));
}
