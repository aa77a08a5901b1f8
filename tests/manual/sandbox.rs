//! A folder in which the manual's commands find the files that they name.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use tempfile::TempDir;
use walkdir::WalkDir;

use crate::shown::Shown;
use crate::support::{BINARY, stdout, wormcal};

/// What a reader has in the checkout.
const COPIED: [&str; 4] = ["calibration.toml", "examples", "presets", "tests/fixtures"];

/// A file that the reader is taken to have, and the one in the checkout that stands in for it.
const STAND_INS: &[(&str, &str)] = &[
    ("osu_latency.out", "tests/fixtures/logs/osu_latency.txt"),
    ("osu_bw.out", "tests/fixtures/logs/osu_bw.txt"),
    ("slurm-1234.out", "tests/fixtures/logs/osu_latency.txt"),
    ("results/latency.out", "tests/fixtures/logs/osu_latency.txt"),
    ("allsize.txt", "tests/fixtures/logs/plain.csv"),
    ("ibnetdiscover.txt", "tests/fixtures/fabrics/blocks.txt"),
    ("ibroutes/all.txt", "tests/fixtures/fabrics/tables.txt"),
    ("topology.conf", "tests/fixtures/fabrics/topology.conf"),
    ("solver-trace", "examples/halo.goal"),
];

/// Run folders that the reader is taken to have. Each is a copy of one simulated run.
const RUNS: [&str; 3] = ["runs/2027-01-02-120000", "runs/baseline", "runs/tonight"];

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Sandbox {
        static RUN: LazyLock<std::path::PathBuf> = LazyLock::new(|| {
            let run = Path::new(env!("CARGO_TARGET_TMPDIR")).join("manual-run");
            let calibrate =
                "calibrate --simulated myrinet-2000 --topology crossbar:2 --max-size 16KiB";
            stdout(wormcal(calibrate).args(["--force", "--out"]).arg(&run));
            run
        });
        let folder = TempDir::new().unwrap();
        let copy = |from: &Path, to: &str| copy_all(from, &folder.path().join(to));
        COPIED.iter().for_each(|name| copy(Path::new(name), name));
        STAND_INS.iter().for_each(|(name, fixture)| copy(Path::new(fixture), name));
        RUNS.iter().for_each(|name| copy(&RUN, name));
        Sandbox(folder)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn command(&self, shown: &Shown) -> Command {
        let mut command = Command::new(BINARY);
        command.args(&shown.arguments).current_dir(self.path()).stdin(Stdio::null());
        command
    }
}

/// Copies a file, or the files of a folder.
fn copy_all(from: &Path, to: &Path) {
    let entries = WalkDir::new(from).into_iter().map(Result::unwrap);
    for file in entries.filter(|entry| entry.file_type().is_file()) {
        let inside = file.path().strip_prefix(from).unwrap();
        let target = if file.depth() == 0 { to.to_owned() } else { to.join(inside) };
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::copy(file.path(), target).unwrap();
    }
}
