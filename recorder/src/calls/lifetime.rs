//! The start and the end of a recording.

use std::ffi::c_int;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Once;

use crate::arg::{Arg, Function, MOST_ARGS};
use crate::communicators::Groups;
use crate::file::TraceFile;
use crate::intercept::{INSIDE, LIBRARY, intercept, recorder};
use crate::library::{self, Library, SUCCESS};
use crate::recorder::Recorder;
use crate::{folder, system};

intercept! { Always:
    Init Init_thread => init;
    Abort => abort;
}

fn init(next: Function, args: &[Arg; MOST_ARGS]) -> c_int {
    static STARTED: Once = Once::new();
    let code = next.call(*args);
    if code == SUCCESS {
        STARTED.call_once(|| _ = start());
    }
    code
}

fn start() -> Option<()> {
    let folder = system::own_file()?.parent()?;
    let Some(library) = Library::find() else {
        let version = library::version().unwrap_or_default();
        let name = version.lines().next().unwrap_or("it gives no name");
        let problem = format!("the program's MPI is not one that the recorder knows ({name})");
        return refuse(
            folder,
            &problem,
            "build it with Open MPI, MPICH or a library based on either",
        );
    };
    // Its parent reports the spawn.
    if library.was_spawned() {
        return None;
    }
    let world = Groups::of(&library, library.abi.world)?;
    let path = folder.join(folder::rank_file(world.rank as u32));
    let file = match TraceFile::create(path.clone()) {
        Ok(file) => file,
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let problem = "the command started more than one MPI job, and a trace holds only one";
            return refuse(folder, problem, "trace each job by itself");
        }
        Err(error) => {
            let problem = format!("cannot write {}: {error}", path.display());
            return refuse(folder, &problem, "choose a folder that every host can write");
        }
    };
    let library = LIBRARY.get_or_init(|| library);
    library.at_finalize(finish);
    let mut recorder = recorder();
    recorder.insert(Recorder::new(library, world, file)).declare_made_alone(library.abi.own)?;
    Some(())
}

/// Leaves the reason for the `trace` command, which shows it once rather than for every rank.
fn refuse(folder: &Path, problem: &str, remedy: &str) -> Option<()> {
    if fs::write(folder.join(folder::REFUSAL), format!("{problem}\n{remedy}\n")).is_err() {
        system::complain(&format!("{problem}; {remedy}"));
    }
    None
}

extern "C" fn finish() -> c_int {
    let Some(mut recorder) = recorder().take() else { return SUCCESS };
    if INSIDE.get() {
        // An error handler has jumped out of a call, and all later ones have passed for nested.
        system::complain("an MPI call never returned, so the trace stops there");
        recorder.file.flush();
    } else {
        recorder.finish();
    }
    SUCCESS
}

/// Shows how far the rank came.
fn abort(next: Function, args: &[Arg; MOST_ARGS]) -> c_int {
    if let Some(mut recorder) = recorder().take() {
        recorder.file.flush();
    }
    next.call(*args)
}
