//! The limits of docs/limits.md, under a cap on memory.
//!
//! Input beyond a limit is refused within a cap that is far too small to hold it. Input at the
//! limit runs within a cap that fits the job.

use std::fs::{self, File};
use std::io::Write;
use std::time::Duration;

use assert_cmd::Command;
use flate2::Compression;
use flate2::write::GzEncoder;
use itertools::Itertools;
use tempfile::TempDir;

use crate::support::{error, stdout};

/// In MiB of address space, of which the program and its libraries take up to half.
const LITTLE: u64 = 192;
const MIB: usize = 1 << 20;
const OWN_HEADER: &str = "series,pattern,size_bytes,time_us,window,peers,delay_us\n";

struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        Folder(TempDir::new().unwrap())
    }

    fn with(name: &str, contents: impl AsRef<[u8]>) -> Folder {
        let folder = Folder::new();
        fs::write(folder.0.path().join(name), contents).unwrap();
        folder
    }

    /// A gzip file that holds `start`, and then `part` so many times.
    fn with_packed(name: &str, start: &str, part: &str, times: usize) -> Folder {
        let pack = |text: &str| {
            let mut packed = GzEncoder::new(Vec::new(), Compression::default());
            packed.write_all(text.as_bytes()).unwrap();
            packed.finish().unwrap()
        };
        Folder::with(name, [pack(start), pack(part).repeat(times)].concat())
    }

    fn capped(&self, mebibytes: u64, arguments: &str) -> Command {
        let mut command = Command::new("sh");
        command.arg("-c").arg(format!(r#"ulimit -v {} && exec "$@""#, mebibytes << 10));
        command.args(["sh", env!("CARGO_BIN_EXE_wormcal")]).args(arguments.split_whitespace());
        // Each thread reserves address space that it never touches.
        command.env("RAYON_NUM_THREADS", "2").env("MALLOC_ARENA_MAX", "1");
        command.current_dir(&self.0).timeout(Duration::from_secs(600));
        command
    }

    #[track_caller]
    fn assert_refused(&self, arguments: &str, limit: &str) {
        let message = error(&mut self.capped(LITTLE, arguments));
        assert!(message.contains(limit) && message.len() < 2000, "{arguments}: {message:.2000}");
    }
}

#[test]
fn points_beyond_the_limits_are_refused() {
    for command in ["bench", "predict ideal"] {
        for (flags, limit) in [
            ("--sizes 1073741825", "1 GiB"),
            ("--max-size 2GiB", "1 GiB"),
            ("--pattern stream --window 4097", "4096"),
            ("--pattern stream --delay 11s", "10 s"),
            ("--pattern fan-in --peers 1025", "1024"),
            ("--step 1 --max-size 100001", "100000"),
            ("--pattern stream --step 1 --max-size 1GiB --window 1,2,3,4", "100000"),
        ] {
            Folder::new().assert_refused(&format!("{command} {flags}"), limit);
        }
    }
    Folder::new().assert_refused("calibrate --simulated ideal --max-size 2GiB", "1 GiB");
    Folder::new().assert_refused("calibrate --simulated ideal --topology crossbar:4097", "4096");
}

#[test]
fn the_longest_sweep_of_the_largest_messages_is_predicted() {
    let flags = "--pattern stream --window 4096 --min-size 1073641825 --max-size 1GiB --step 1";
    for format in ["table", "csv", "json"] {
        let arguments = format!("predict myrinet-2000 {flags} --format {format}");
        let text = stdout(&mut Folder::new().capped(LITTLE + 128, &arguments));
        assert_eq!(text.matches("predicted").count(), 100_000);
    }
}

#[test]
fn scenarios_beyond_the_limits_are_refused() {
    let long_mix = format!("--topology crossbar:2 --size mix:{}", ["8@1"; 4097].join(","));
    for command in ["simulate", "analyze", "verify"] {
        for (flags, limit) in [
            ("--topology crossbar:65537", "65536"),
            ("--topology crossbar:23171", "pairs of ports"),
            ("--topology fattree:1x1x65536", "65536"),
            ("--topology fattree:1024x1x1024", "1048576"),
            ("--topology mesh:129x128", "268435456"),
            ("--topology mesh:128x128 --routing up-down", "67108864"),
            ("--topology dragonfly:512x16x1 --routing up-down", "1073741824"),
            ("--topology crossbar:2 --hosts h[0-65536]", "65536"),
            ("--topology crossbar:2 --ranks-per-node 131073", "262144"),
            ("--topology crossbar:2 --window 2097153", "4194304"),
            ("--topology crossbar:2 --size 1073741825", "1 GiB"),
            ("--topology crossbar:2 --load 0.001:1.001:0.001", "1000"),
            ("--topology crossbar:2 --replications 4000000000", "runs"),
            ("--topology crossbar:2 --packets 2e11", "1e11"),
            (&long_mix, "4096"),
        ] {
            let message =
                error(&mut Folder::new().capped(LITTLE, &format!("{command} ideal {flags}")));
            assert!(message.contains(limit), "{command} {flags}: {message}");
        }
    }
}

#[test]
fn scenarios_at_the_limits_run() {
    for (flags, rows) in [
        ("--topology fattree:256x256x4 --traffic shift", 1),
        ("--topology crossbar:2 --size 1GiB --window 4096", 1),
        ("--topology crossbar:2 --load 0.001:1:0.001", 1000),
    ] {
        let arguments = format!("simulate ideal {flags} --packets 100 --warm-up 0 --format csv");
        assert_eq!(
            stdout(&mut Folder::new().capped(2 * LITTLE, &arguments)).lines().count(),
            1 + rows
        );
    }
}

#[test]
fn files_beyond_the_limits_are_refused() {
    let folder = Folder::new();
    // It is sparse, and takes no room.
    File::create(folder.0.path().join("large")).unwrap().set_len(2048 * MIB as u64 + 1).unwrap();
    folder.assert_refused("import large", "2 GiB");
    folder.assert_refused("fit large", "2 GiB");
    folder.assert_refused("verify ideal large", "2 GiB");
    folder.assert_refused("predict large", "16 MiB");
    folder.assert_refused("simulate ideal --topology large", "256 MiB");
    folder.assert_refused("simulate ideal --trace large", "not a trace");
    folder.assert_refused("simulate ideal --scenario large", "16 MiB");
    folder.assert_refused("import /dev/zero", "1 MiB");
    folder.assert_refused("export /dev/zero --to simgrid", "16 MiB");
}

#[test]
fn packed_files_beyond_the_limits_are_refused() {
    let plain = "size_bytes,time_us\n";
    let json = r#"[{"size_bytes": 8, "more": ["#;
    for (start, part, times, limit) in [
        (plain, "8,1\n".repeat(100_000), 300, "30000000 lines"),
        (plain, "8".repeat(MIB), 4000, "run.gz:2: the line is longer than 1 MiB"),
        (plain, format!("8,1{}\n", " ".repeat(MIB - 4)), 2048, "2 GiB"),
        (json, "1,".repeat(MIB), 100, "a row is longer than 1 MiB"),
    ] {
        Folder::with_packed("run.gz", start, &part, times).assert_refused("import run.gz", limit);
    }
}

#[test]
fn a_line_is_read_up_to_its_limit() {
    let log = |length| format!("{}\nsize_bytes,latency_us\n8,1.5\n", "x".repeat(length));
    assert!(
        stdout(&mut Folder::with("log", log(MIB)).capped(LITTLE, "import log")).contains(",1.5,")
    );
    Folder::with("log", log(MIB + 1))
        .assert_refused("import log", "log:1: the line is longer than 1 MiB");
}

#[test]
fn a_long_log_is_printed_without_a_copy_in_memory() {
    let folder =
        Folder::with_packed("run.gz", "size_bytes,latency_us\n", &"8,1.5\n".repeat(1000), 150);
    for format in ["table", "csv", "json"] {
        let text = stdout(&mut folder.capped(LITTLE, &format!("import run.gz --format {format}")));
        assert_eq!(text.matches("pingpong").count(), 150_000);
    }
}

#[test]
fn rows_are_fitted_up_to_their_limits() {
    for (row, limit) in [
        ("a,stream,1099511627777,1,1,1,0", "1099511627776"),
        ("a,stream,8,1,65537,1,0", "65536"),
        ("a,fan_in,8,1,1,4097,0", "4096"),
        ("a,stream,8,1,1,1,7e11", "a week"),
    ] {
        let folder = Folder::with("log", format!("{OWN_HEADER}{row}\n"));
        folder.assert_refused("fit log", limit);
        folder.assert_refused("import log", "log:2:");
    }
    let rows = [0, 1u64 << 10, 1 << 20, 1 << 30, 1 << 40].map(|size| {
        let time = 2 + size / 1000;
        format!("a,pingpong,{size},{time},1,1,0\na,fan_in,{size},{time},1,4096,0\n")
    });
    let folder =
        Folder::with("log", format!("{OWN_HEADER}{}a,stream,8,1,65536,1,0\n", rows.concat()));
    assert!(stdout(&mut folder.capped(2 * LITTLE, "fit log")).contains("Report"));
}

#[test]
fn too_many_points_classes_or_series_are_refused() {
    let log = |count, row: fn(u32) -> String| {
        Folder::with("log", OWN_HEADER.to_owned() + &(0..count).map(row).join(""))
    };
    log(100_001, |row| format!("a,stream,8,{row},1,1,{row}\n")).assert_refused("fit log", "100000");
    log(300, |row| format!("{row},pingpong,{},{},1,1,0\n", 8, 1.11f64.powi(row as i32 - 100)))
        .assert_refused("fit log", "256 classes");
    let folder = log(1_000_001, |row| format!("{row},pingpong,8,1,1,1,0\n"));
    assert!(error(&mut folder.capped(1536, "import log")).contains("1000000 series"));
}

#[test]
fn a_log_of_all_pairs_of_a_cluster_makes_one_class() {
    let tables = "# OSU MPI Latency Test v7.4\n# Size Latency (us)\n1 1.50\n64 1.60\n4096 2.50\n65536 9.00\n\
        # OSU MPI Bandwidth Test v7.4\n# Size Bandwidth (MB/s)\n1 4.00\n64 250.00\n4096 6000.00\n65536 9000.00\n";
    let folder = Folder::with("log", tables.repeat(128 * 127 / 2));
    let summary = stdout(&mut folder.capped(2 * LITTLE, "fit log --format json"));
    let summary: serde_json::Value = serde_json::from_str(&summary).unwrap();
    assert_eq!(summary["classes"].as_array().unwrap().len(), 1);
}

#[test]
fn endless_remarks_are_counted_and_not_listed() {
    let log = "size_bytes,latency_us\n8,1.5\n".to_owned() + &"# size algbw busbw\n".repeat(10_000);
    let output = Folder::with("log", log).capped(LITTLE, "import log").assert().success();
    let remarks = String::from_utf8_lossy(&output.get_output().stderr);
    assert!(remarks.lines().count() == 101 && remarks.contains("9900 more"), "{remarks}");
}

#[test]
fn fabrics_are_refused_at_the_line_that_breaks_a_limit() {
    let slurm = (0..100).map(|n| format!("SwitchName=s{n} Nodes=r{n}n[1-60000]\n")).join("");
    let run = "simulate ideal --topology fabric";
    Folder::with("fabric", slurm).assert_refused(run, "fabric:2: the network has 120000 hosts");
    let junk = "SwitchName=s Nodes=n[1-2]\n".to_owned() + &"x\n".repeat(8 * MIB);
    Folder::with("fabric", junk).assert_refused(run, "fabric:2: cannot read");
}

#[test]
fn a_buffer_that_memory_cannot_hold_is_an_error() {
    Folder::new().assert_refused("bench --sizes 1GiB --count 1", "no memory");
}
