//! Puts the recorder where every host can load it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempPath;

use super::command_line::{PRELOAD, preloading};
use crate::{Error, Result, files};

/// Empty on a platform that the recorder does not support.
const RECORDER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/recorder.so"));

/// Its files are removed with it.
pub struct Preload {
    library: TempPath,
    options: TempPath,
    /// Last, as the paths above lead through it.
    _link: Option<TempPath>,
}

impl Preload {
    /// The ranks write their files beside the library.
    pub fn install(folder: &Path) -> Result<Preload> {
        if RECORDER.is_empty() {
            let problem = "this build has no recorder";
            return Err(Error::new(problem, "record on Linux with glibc, on x86-64 or AArch64"));
        }
        let folder = folder.canonicalize().map_err(|error| files::write_error(folder, error))?;
        let link = if is_plain(&folder) { None } else { Some(link_from_home(&folder)?) };
        let write = |name: &str, contents: &[u8]| {
            let path: PathBuf = link.as_deref().unwrap_or(&folder).join(name);
            files::replace(&path, contents)?;
            TempPath::try_from_path(&path).map_err(|error| files::write_error(&path, error))
        };
        Ok(Preload {
            library: write("wormcal-recorder.so", RECORDER)?,
            options: write("wormcal-open-mpi.conf", format!("-x {PRELOAD}\n").as_bytes())?,
            _link: link,
        })
    }

    pub fn command(&self, program: &OsStr, arguments: &[OsString]) -> Command {
        let [library, options] = [&self.library, &self.options].map(|path| path.to_string_lossy());
        preloading(program, arguments, &library, &options)
    }
}

/// The loader splits its list at spaces and colons and expands `$`, and launchers pass it through
/// shells and lists of their own. None of them has a way to quote.
fn is_plain(path: &Path) -> bool {
    let is_plain = |letter: char| letter.is_alphanumeric() || "/._-+@".contains(letter);
    path.to_str().is_some_and(|path| path.chars().all(is_plain))
}

/// A plain name for the folder, in the one other place that hosts usually share.
fn link_from_home(folder: &Path) -> Result<TempPath> {
    let home = env::home_dir().filter(|home| home.is_absolute() && is_plain(home));
    let link = home.and_then(|home| {
        tempfile::Builder::new()
            .prefix(".wormcal-")
            .make_in(home, |link| symlink(folder, link))
            .ok()
    });
    link.map(|link| link.into_temp_path()).ok_or_else(|| {
        Error::new(
            format!(
                "{PRELOAD} cannot hold this path, and the home folder cannot hold a link to it"
            ),
            "give an --out whose full path has only letters, digits and / . _ - + @",
        )
        .in_file(folder.display())
    })
}
