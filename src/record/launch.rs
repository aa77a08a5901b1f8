//! Runs the user's command, and finds out why it was not recorded.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};

use memchr::memmem;
use nix::sys::signal::{self, Signal};
use nix::unistd::Pid;
use signal_hook::consts::{SIGCHLD, SIGINT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use super::folder;
use super::preload::Preload;
use crate::{Bytes, Error, Result};

/// Names inside MPICH and Open MPI that their error messages keep even in a stripped program.
const MPI_INTERNALS: [&str; 2] = ["MPIR_Init", "ompi_mpi_init"];
/// How much of a program is searched for them.
const SEARCHED: Bytes = Bytes::mib(256);

pub struct Launched {
    /// As a shell gives it.
    pub exit_code: u8,
    /// Why some process did not record, if it said so.
    pub refusal: Option<Error>,
}

/// Runs the command with this process's input and output, recording into `folder`.
pub fn launch(program: &OsStr, arguments: &[OsString], folder: &Path) -> Result<Launched> {
    let preload = Preload::install(folder)?;
    let status = run(&mut preload.command(program, arguments)).map_err(|error| {
        Error::new(format!("cannot run it: {error}"), "check the command after --, and PATH")
            .in_file(program.display())
    })?;
    let exit_code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1);
    Ok(Launched { exit_code: exit_code as u8, refusal: take_refusal(folder) })
}

/// Outlives an interruption, so as to tidy up and say what was recorded.
fn run(command: &mut Command) -> io::Result<ExitStatus> {
    let mut signals = SignalsInfo::<WithRawSiginfo>::new([SIGINT, SIGTERM, SIGCHLD])?;
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        // The terminal's signals reach the child by themselves, and mpirun takes a second one as
        // an order to skip its cleaning up. Only those that a process sent have no positive code.
        for sent in signals.wait().filter(|info| info.si_signo != SIGCHLD && info.si_code <= 0) {
            signal::kill(Pid::from_raw(child.id() as i32), Signal::try_from(sent.si_signo)?)?;
        }
    }
}

fn take_refusal(folder: &Path) -> Option<Error> {
    let path = folder.join(folder::REFUSAL);
    let text = fs::read_to_string(&path).ok()?;
    let _ = fs::remove_file(path);
    let mut lines = text.lines();
    Some(Error::new(lines.next()?, lines.next()?))
}

/// The error for a command that left neither a trace nor a refusal.
pub fn nothing_recorded<'a>(command: impl IntoIterator<Item = &'a OsString>) -> Error {
    match command.into_iter().map(Path::new).find(|word| holds_mpi(word)) {
        Some(program) => Error::new(
            "nothing was recorded, as the program is statically linked with MPI",
            "link it with the shared MPI library",
        )
        .in_file(program.display()),
        None => Error::new(
            "nothing was recorded, as no process that loaded the recorder called MPI_Init",
            "check that the command runs an MPI program that is not statically linked, that --out \
             is a folder that all hosts share and may load libraries from, and that the launcher \
             passes LD_PRELOAD on",
        ),
    }
}

fn holds_mpi(path: &Path) -> bool {
    let read = || {
        let (mut file, mut bytes) = (File::open(path).ok()?, vec![0; 4]);
        file.read_exact(&mut bytes).ok().filter(|()| bytes == b"\x7fELF")?;
        file.take(SEARCHED.0).read_to_end(&mut bytes).ok().map(|_| bytes)
    };
    // Opening a pipe would block.
    path.is_file()
        && read().is_some_and(|bytes| {
            MPI_INTERNALS.iter().any(|name| memmem::find(&bytes, name.as_bytes()).is_some())
        })
}
