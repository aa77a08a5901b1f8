//! The command around the recorder: folders, launchers, exit codes and failures.

use std::fs;
use std::path::Path;

use crate::job::{Job, Mpi, assert_says, output_of, outputs, skip, source};
use crate::trace;

fn ring() -> Option<Job> {
    Job::new(Mpi::Open).inspect(|job| job.build("ring"))
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn output_and_exit_code_are_passed_on_and_the_summary_follows() {
    let Some(job) = ring() else { return };
    let (out, summary) =
        outputs(&mut job.trace(&format!("-- {} ./ring 10 fail", job.mpirun(3))), 5);
    assert!(out.starts_with("ns per call") && out.lines().count() == 1, "{out}");
    assert_says(&summary, "ranks hosts messages bytes collectives run_time_s\n 3 1 33 264 0 ");
    let folder = format!("runs/{}", names(&job.path("runs"))[0]);
    assert_says(&summary, &format!("wormcal simulate CAL --trace {folder}\n"));
    assert_eq!(names(&job.path(&folder)), ["rank-0.trace", "rank-1.trace", "rank-2.trace"]);
}

#[test]
fn a_trace_is_replaced_only_by_force_and_only_by_a_whole_one() {
    let Some(job) = ring() else { return };
    outputs(&mut job.record(2, "./ring 1"), 0);
    fs::write(job.path("trace/notes.txt"), "mine").unwrap();
    let (out, error) = outputs(&mut job.trace("--out trace -- echo ran"), 2);
    assert_eq!(out, "");
    assert_says(&error, "--force");
    assert_says(
        &outputs(&mut job.trace("--out trace --force -- ./absent"), 2).1,
        "./absent: cannot run it",
    );
    assert_eq!(names(&job.path("trace")), ["notes.txt", "rank-0.trace", "rank-1.trace"]);

    let (_, error) = outputs(&mut job.record(1, "./ring 3 abort"), 7);
    assert_says(&error, "incomplete: rank 0 stopped recording early");
    assert_eq!(trace::read(&job.path("trace"), 2)[0].total, [2, 16, 0]);
    let unfinished = job.path("trace").join(&names(&job.path("trace"))[3]);
    let cut_short = fs::read_to_string(unfinished.join("rank-0.trace")).unwrap();
    assert_says(&cut_short, " irecv * 8 2 0 ");
    assert!(cut_short.matches(" send ").count() == 3 && !cut_short.contains("\nend "));
    fs::remove_dir_all(unfinished).unwrap();

    outputs(&mut job.record(1, "./ring 3"), 0);
    assert_eq!(names(&job.path("trace")), ["notes.txt", "rank-0.trace"]);
    assert_eq!(trace::read(&job.path("trace"), 1)[0].total, [4, 32, 0]);
}

#[test]
fn a_file_that_cannot_grow_does_not_harm_the_program() {
    let Some(job) = ring() else { return };
    let (out, error) = outputs(&mut job.record(1, "./ring 20000 limit"), 2);
    assert_says(&out, "ns per call");
    assert_says(&error, "cannot write");
    assert_says(&error, "rank 0 stopped recording early");
    let kept = fs::read_to_string(job.path("trace/rank-0.trace")).unwrap();
    assert!(kept.ends_with('\n') && kept.contains(" send ") && !kept.contains("\nend "));
}

#[test]
fn nor_does_a_full_disk() {
    if output_of("unshare --mount true").is_none() {
        return skip("mounting a small disk needs root");
    }
    let Some(job) = ring() else { return };
    let script = format!(
        "mkdir small && mount -t tmpfs -o size=2m none small && \"$0\" trace --out small -- {} ./ring 100000",
        job.mpirun(1)
    );
    let mut command = assert_cmd::Command::new("unshare");
    command.args(["--mount", "sh", "-c", &script, env!("CARGO_BIN_EXE_wormcal")]);
    let (out, error) = outputs(command.current_dir(job.path("")), 2);
    assert_says(&out, "ns per call");
    assert_says(&error, "No space left");
    assert_says(&error, "rank 0 stopped recording early");
}

#[test]
fn a_rank_without_the_recorder_hangs_nobody_and_is_named() {
    let Some(job) = Job::new(Mpi::Open) else { return };
    job.build("collectives");
    let program = "./collectives : -np 1 env -u LD_PRELOAD ./collectives";
    assert_says(&outputs(&mut job.record(1, program), 2).1, "rank 1 left no file");
}

#[test]
fn each_rank_names_its_host() {
    if output_of("unshare --net tc qdisc add dev lo root tbf rate 1mbit burst 8k limit 8m")
        .is_none()
    {
        return skip("network namespaces need root and iproute2");
    }
    let Some(job) = ring() else { return };
    let mut command = job.trace("--out trace --");
    command.arg(source("testbeds/shaped-hosts")).args("1gbit 1gbit -- ./ring 10".split(' '));
    assert_says(&outputs(&mut command, 0).1, "\n 2 2 22 176 0 ");
    let trace = trace::read(&job.path("trace"), 2);
    assert_eq!([&trace[0].host, &trace[1].host], ["node1", "node2"]);
}

#[test]
fn the_recorder_travels_through_ssh_beside_the_users_own_exports() {
    for job in Job::under_each_mpi() {
        job.build("ring");
        fs::copy(source("recorder/fixtures/fake-ssh"), job.path("ssh")).unwrap();
        let ssh = job.path("ssh").display().to_string();
        let (remote, ways): (_, &[_]) = match job.mpi {
            Mpi::Open => (
                format!("--host 127.0.0.2 --mca plm_rsh_agent {ssh} --mca oob_tcp_if_include lo"),
                &["-x MINE=kept", "--mca mca_base_env_list MINE=kept", ""],
            ),
            Mpi::Mpich => (
                format!("-hosts 127.0.0.2 -localhost 127.0.0.1 -launcher ssh -launcher-exec {ssh}"),
                &["-genv MINE kept"],
            ),
        };
        fs::create_dir(job.path(".openmpi")).unwrap();
        for way in ways {
            let settings = if way.is_empty() { "mca_base_env_list = MINE=kept" } else { "" };
            fs::write(job.path(".openmpi/mca-params.conf"), settings).unwrap();
            let mut command = job.record(1, &format!("{remote} {way} sh -c"));
            command.arg("echo $MINE; exec ./ring 2").env("HOME", job.path(""));
            assert_says(&outputs(&mut command, 0).0, "kept\n");
            assert_eq!(trace::read(&job.path("trace"), 1)[0].total, [3, 24, 0]);
        }
    }
}

#[test]
fn the_users_own_profiler_still_runs_and_nothing_counts_twice() {
    for job in Job::under_each_mpi() {
        job.build("ring");
        job.compile(&job.tool("mpicc"), "fixtures/profiler.c", "-shared -fPIC -o profiler.so");
        let mut inherited = job.record(1, "./ring 2");
        inherited.env("LD_PRELOAD", "./profiler.so");
        let options: &[_] = match job.mpi {
            Mpi::Open => &[
                "-x LD_PRELOAD=./profiler.so",
                "--mca mca_base_env_list LD_PRELOAD=./profiler.so;HOME",
            ],
            Mpi::Mpich => &["-genv LD_PRELOAD ./profiler.so"],
        };
        let given = options.iter().map(|option| job.record(1, &format!("{option} ./ring 2")));
        for mut command in given.chain([inherited]) {
            assert_eq!(outputs(&mut command, 0).0.matches("profiled a send").count(), 3);
            assert_eq!(trace::read(&job.path("trace"), 1)[0].total, [3, 24, 0]);
        }
    }
}

#[test]
fn an_mpi_that_an_interpreter_loads_is_found() {
    for job in Job::under_each_mpi() {
        job.compile(&job.tool("mpicc"), "programs/ring.c", "-shared -fPIC -o ring.so");
        job.compile("cc", "fixtures/interpreter.c", "-ldl -o interpreter");
        outputs(&mut job.record(1, "./interpreter ./ring.so 4"), 0);
        assert_eq!(trace::read(&job.path("trace"), 1)[0].total, [5, 40, 0]);
    }
}

#[test]
fn a_folder_that_the_loader_cannot_name_is_reached_through_a_link() {
    let Some(job) = ring() else { return };
    fs::create_dir(job.path("home")).unwrap();
    let record = |home| {
        let mut command = job.trace("--out");
        command.args(["a b:c", "--"]).args(job.mpirun(1).split(' ')).arg("./ring");
        command.env("HOME", job.path(home));
        command
    };
    assert_says(&outputs(&mut record("no home"), 2).1, "LD_PRELOAD cannot hold this path");
    assert_says(&outputs(&mut record("home"), 0).1, "--trace 'a b:c'");
    assert_eq!(names(&job.path("a b:c")), ["rank-0.trace"]);
    assert!(names(&job.path("home")).is_empty());
}

#[test]
fn a_second_job_is_refused_and_the_first_is_kept() {
    let Some(job) = ring() else { return };
    let script = format!("{0} ./ring 1; {0} ./ring 2", job.mpirun(1));
    let (out, error) = outputs(job.trace("--out trace -- sh -c").arg(script), 2);
    assert_eq!(out.lines().count(), 2);
    assert_says(&error, "more than one MPI job");
    assert_eq!(trace::read(&job.path("trace"), 1)[0].total, [2, 16, 0]);
}

#[test]
fn the_cause_is_named_when_nothing_is_recorded() {
    let Some(job) = Job::new(Mpi::Open) else { return };
    let (out, error) = outputs(&mut job.trace("--out trace -- echo plain"), 2);
    assert_eq!(out, "plain\n");
    assert_says(&error, "no process that loaded the recorder called MPI_Init");

    job.compile("cc", "fixtures/strange_mpi.c", "-DLIBRARY -shared -fPIC -o strange.so");
    job.compile("cc", "fixtures/strange_mpi.c", "./strange.so -o strange");
    let (out, error) = outputs(&mut job.trace("--out trace -- ./strange"), 2);
    assert_eq!(out, "42\n");
    assert_says(&error, "not one that the recorder knows (Strange MPI 0.1)");
    assert!(!job.path("trace").exists());
}

#[test]
fn a_statically_linked_program_is_named() {
    let Some(job) = Job::new(Mpi::Mpich) else { return };
    let archive = output_of("cc -print-file-name=libmpich.a").filter(|path| path.starts_with('/'));
    let needs = output_of("pkg-config --static --libs mpich");
    let (Some(archive), Some(needs)) = (archive, needs) else {
        return skip("MPICH's static library is not installed");
    };
    job.compile(&job.tool("mpicc"), "programs/ring.c", &format!("{archive} {needs} -s -o ring"));
    let (_, error) = outputs(&mut job.record(1, "./ring"), 2);
    assert_says(&error, "./ring: nothing was recorded, as the program is statically linked");
}

#[test]
fn a_signal_reaches_the_program_and_the_folder_is_tidied() {
    let folder = tempfile::TempDir::new().unwrap();
    let mut command = crate::support::wormcal("trace --out trace -- sh -c");
    command.arg("kill -TERM $PPID; exec sleep 100").current_dir(&folder);
    outputs(&mut command, 128 + 15);
    assert!(names(folder.path()).is_empty());
}
