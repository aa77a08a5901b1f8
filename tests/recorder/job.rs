//! Compiling a test program, and recording it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use assert_cmd::Command;
use tempfile::TempDir;

use crate::support::wormcal;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mpi {
    Open,
    Mpich,
}

pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(path)
}

/// What a command prints, if it works.
pub fn output_of(command: &str) -> Option<String> {
    let output = std::process::Command::new("sh").args(["-c", command]).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Past the test runner's capture, so that a skip is seen.
pub fn skip(reason: &str) {
    std::io::stderr().write_all(format!("skipped: {reason}\n").as_bytes()).unwrap();
}

/// An MPI, and an empty folder to work in. Ranks spin, so jobs take turns on the machine.
pub struct Job {
    pub mpi: Mpi,
    /// What tells this MPI's commands from the other's, as in Debian's `mpicc.mpich`.
    suffix: &'static str,
    folder: TempDir,
    _turn: MutexGuard<'static, ()>,
}

impl Job {
    pub fn new(mpi: Mpi) -> Option<Job> {
        static MACHINE: Mutex<()> = Mutex::new(());
        let (suffix, mark) = match mpi {
            Mpi::Open => (".openmpi", "Open MPI"),
            Mpi::Mpich => (".mpich", "HYDRA"),
        };
        let suffix = [suffix, ""].into_iter().find(|suffix| {
            output_of(&format!("mpicc{suffix} --version && mpirun{suffix} --version"))
                .is_some_and(|text| text.replace("OpenRTE", "Open MPI").contains(mark))
        });
        let Some(suffix) = suffix else {
            skip(&format!("no mpicc and mpirun that say {mark}"));
            return None;
        };
        let _turn = MACHINE.lock().unwrap_or_else(|failed| failed.into_inner());
        Some(Job { mpi, suffix, folder: TempDir::new().unwrap(), _turn })
    }

    /// One after the other.
    pub fn under_each_mpi() -> impl Iterator<Item = Job> {
        [Mpi::Open, Mpi::Mpich].into_iter().filter_map(Job::new)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The name of one of this MPI's commands.
    pub fn tool(&self, name: &str) -> String {
        format!("{name}{}", self.suffix)
    }

    pub fn compile(&self, compiler: &str, file: &str, options: &str) {
        let mut command = Command::new(compiler);
        command.arg(source("recorder").join(file)).args(options.split_whitespace());
        command.current_dir(&self.folder).assert().success();
    }

    /// Builds one of the C programs as `./NAME`.
    pub fn build(&self, name: &str) {
        self.compile(
            &self.tool("mpicc"),
            &format!("programs/{name}.c"),
            &format!("-pthread -o {name}"),
        );
    }

    /// The launcher, which may run as root and on too few cores.
    pub fn mpirun(&self, ranks: u32) -> String {
        let options = match self.mpi {
            Mpi::Open => {
                "--allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1"
            }
            Mpi::Mpich => "",
        };
        format!("{} {options} -np {ranks}", self.tool("mpirun"))
    }

    /// `wormcal trace` with these space-separated arguments.
    pub fn trace(&self, arguments: &str) -> Command {
        let mut command = wormcal(&format!("trace {arguments}"));
        command.current_dir(&self.folder).timeout(Duration::from_secs(120));
        command
    }

    /// Records a program into `trace`.
    pub fn record(&self, ranks: u32, program: &str) -> Command {
        self.trace(&format!("--out trace --force -- {} {program}", self.mpirun(ranks)))
    }
}

/// Standard output and error of a command that must end with this code. Runs of spaces become one.
#[track_caller]
pub fn outputs(command: &mut Command, code: i32) -> (String, String) {
    let output = command.assert().code(code).get_output().clone();
    let text = |bytes| {
        let text = String::from_utf8(bytes).unwrap();
        text.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    };
    (text(output.stdout), text(output.stderr))
}

#[track_caller]
pub fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "no '{part}' in:\n{text}");
}
