//! A command running in the background, for tests that do something to it meanwhile.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

/// Far longer than anything here takes on a busy machine; past it, something hangs.
const HANG: Duration = Duration::from_secs(120);

pub struct Job {
    child: Child,
    folder: PathBuf,
}

pub struct Ended {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Job {
    /// Starts it in a process group of its own, as a shell does.
    pub fn start(command: &mut Command, folder: &Path) -> Job {
        let [stdout, stderr] =
            ["stdout", "stderr"].map(|name| File::create(folder.join(name)).unwrap());
        command.current_dir(folder).process_group(0).stdout(stdout).stderr(stderr);
        Job { child: command.spawn().unwrap(), folder: folder.to_owned() }
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).unwrap_or_default()
    }

    /// Waits until a file in its folder holds this text.
    pub fn wait_for(&self, file: &str, text: &str) {
        poll(|| self.read(file).contains(text).then_some(()))
            .unwrap_or_else(|| panic!("'{text}' never reached {file}:\n{}", self.read("stderr")));
    }

    /// Signals the whole group, as a terminal or a batch system does.
    pub fn signal(&self, signal: Signal) {
        killpg(Pid::from_raw(self.child.id() as i32), signal).unwrap();
    }

    pub fn end(mut self) -> Ended {
        let status = poll(|| self.child.try_wait().unwrap()).expect("the job hangs");
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| self.read(name));
        assert!(!stderr.contains("panicked"), "{stderr}");
        Ended { status, stdout, stderr }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // A launcher passes this signal on to its ranks, which it could not do with SIGKILL.
        if matches!(self.child.try_wait(), Ok(None)) {
            self.signal(Signal::SIGTERM);
            poll(|| self.child.try_wait().ok().flatten());
        }
    }
}

fn poll<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < HANG {
        if let Some(found) = look() {
            return Some(found);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    None
}
