//! What is written for each call.

use std::collections::BTreeMap;
use std::fs;

use crate::job::{Job, Mpi, assert_says, output_of, outputs, skip};
use crate::support::{json, wormcal};
use crate::trace::{self, Rank};

/// Records a program that states its own trace. Gives that, and the summary.
fn check(job: &Job, ranks: u32, program: &str) -> (Vec<Rank>, String) {
    let (_, summary) = outputs(&mut job.record(ranks, &format!("./{program} .")), 0);
    let trace = trace::read(&job.path("trace"), ranks);
    for (rank, file) in trace.iter().enumerate() {
        let expected = fs::read_to_string(job.path(&format!("expected-{rank}.txt"))).unwrap();
        file.assert_is(&expected, &format!("{program} under {:?}, rank {rank}", job.mpi));
    }
    // A replay fails on anything unmatched, and adds the messages of the collectives.
    let calibration = concat!(env!("CARGO_MANIFEST_DIR"), "/calibration.toml");
    let replay = json(wormcal("simulate").args([calibration, "--trace"]).arg(job.path("trace")));
    let sends: u64 = trace.iter().map(|rank| rank.total[0]).sum();
    assert!(replay["messages"].as_u64().unwrap() > sends, "{program}: {replay}");
    (trace, summary)
}

fn check_covered(job: &Job, ranks: u32, program: &str) {
    let (trace, summary) = check(job, ranks, program);
    assert!(trace.iter().all(|rank| rank.uncovered.is_empty()), "{summary}");
}

fn check_c(ranks: u32, program: &str) {
    for job in Job::under_each_mpi() {
        job.build(program);
        check_covered(&job, ranks, program);
    }
}

#[test]
fn sends_receives_probes_and_waits() {
    check_c(2, "point_to_point");
}

#[test]
fn collectives() {
    check_c(3, "collectives");
}

#[test]
fn communicators() {
    check_c(4, "communicators");
}

#[test]
fn each_fortran_binding_gives_each_call_once() {
    for job in Job::under_each_mpi() {
        let compiler = job.tool("mpif90");
        if output_of(&format!("{compiler} --version")).is_none() {
            skip(&format!("{compiler} does not work"));
            continue;
        }
        for binding in ["MPIF_H", "USE_MPI", "USE_MPI_F08"] {
            let options = format!("-D{binding} -fallow-argument-mismatch -o {binding}");
            job.compile(&compiler, "programs/bindings.F90", &options);
            check_covered(&job, 2, binding);
        }
    }
}

#[test]
fn uncovered_calls_are_counted_and_reported() {
    for job in Job::under_each_mpi() {
        job.build("uncovered");
        let (trace, summary) = check(&job, 2, "uncovered");
        let mut counts = BTreeMap::new();
        // A wait moves nothing that the call before it has not been counted for.
        for fields in trace[0].operations("other").filter(|fields| fields[0] != "MPI_Wait") {
            *counts.entry(fields[0].clone()).or_default() += 1;
        }
        assert_eq!(trace[0].uncovered, counts);
        assert_says(&summary, "\nMPI_Win_fence 4\n");
        assert_says(&summary, "\nMPI_File_write_at_all 2\n");
    }
}

#[test]
fn threads_are_recorded_whole_and_reported() {
    for job in Job::under_each_mpi() {
        job.build("threads");
        assert_says(&outputs(&mut job.record(1, "./threads"), 0).1, "MPI_THREAD_MULTIPLE");
        let trace = trace::read(&job.path("trace"), 1);
        assert_eq!(trace[0].total, [400, 1600, 0]);
        assert_eq!(trace[0].operations("wait").count(), 400);
    }
}

#[test]
fn a_spawned_job_is_reported_and_leaves_the_trace_alone() {
    let Some(job) = Job::new(Mpi::Open) else { return };
    job.build("spawn");
    let (_, summary) = outputs(&mut job.record(1, "./spawn"), 0);
    assert_says(&summary, "\nMPI_Comm_spawn 1\nMPI_Send 1\n");
    let expected = "comm +self 0\nother MPI_Comm_spawn\nother MPI_Send";
    trace::read(&job.path("trace"), 1)[0].assert_is(expected, "spawn");
}

#[test]
fn a_wildcard_is_filled_in_after_its_line_has_reached_the_disk() {
    for job in Job::under_each_mpi() {
        job.build("ring");
        outputs(&mut job.record(1, "./ring 20000"), 0);
        let trace = trace::read(&job.path("trace"), 1);
        assert_eq!(trace[0].operations("irecv").next().unwrap()[..4], ["0", "8", "2", "0"]);
        assert_eq!(trace[0].total, [20_001, 160_008, 0]);
    }
}

#[test]
fn computing_is_a_gap_and_failed_polls_leave_no_lines() {
    let Some(job) = Job::new(Mpi::Open) else { return };
    job.build("late_sender");
    outputs(&mut job.record(2, "./late_sender"), 0);
    let trace = trace::read(&job.path("trace"), 2);
    trace[1].assert_is("comm +self 1\nirecv 0 0 0 0 +a\nsend 0 0 0 0\nwait $a", "the poller");
    assert!(trace[0].lines[2].gap >= 200_000_000);
    for rank in &trace {
        let accounted: u64 = rank.lines.iter().map(|line| line.gap + line.took).sum();
        assert!(accounted <= rank.elapsed && rank.elapsed >= 200_000_000);
    }
}
