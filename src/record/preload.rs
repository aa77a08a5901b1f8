//! Puts the recorder where every host can load it, and makes a command do so.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempPath;

use crate::{Error, Result, files};

/// Empty on a platform that the recorder does not support.
const RECORDER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/recorder.so"));
const PRELOAD: &str = "LD_PRELOAD";
/// Open MPI gives other hosts only the variables that it is told to. Unlike `mca_base_env_list`, a
/// file of options may be combined with the user's own `-x`.
const OPEN_MPI_OPTION_FILES: &str = "OMPI_MCA_mca_base_envar_file_prefix";
/// Hydra's options that take a variable's name and then its value.
const HYDRA_OPTIONS: [&str; 4] = ["-env", "--env", "-genv", "--genv"];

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

    /// The recorder comes last, as sanitizers must come first. It is also added where the
    /// arguments set the variable, since that would hide the one that is inherited.
    pub fn command(&self, program: &OsStr, arguments: &[OsString]) -> Command {
        let mut command = Command::new(program);
        for (index, argument) in arguments.iter().enumerate() {
            let sets_preload = argument.as_bytes().starts_with(format!("{PRELOAD}=").as_bytes())
                || matches!(&arguments[..index], [.., option, name]
                    if name == PRELOAD && HYDRA_OPTIONS.iter().any(|known| option == known));
            let argument = argument.clone();
            command.arg(if sets_preload {
                appended(argument, ":", &self.library)
            } else {
                argument
            });
        }
        let lists = [(PRELOAD, ":", &self.library), (OPEN_MPI_OPTION_FILES, ",", &self.options)];
        for (name, separator, path) in lists {
            command.env(name, appended(env::var_os(name).unwrap_or_default(), separator, path));
        }
        command
    }
}

fn appended(mut list: OsString, separator: &str, path: &Path) -> OsString {
    if !list.is_empty() {
        list.push(separator);
    }
    list.push(path);
    list
}

/// The loader splits its list at spaces and colons and expands `$`, and launchers pass it through
/// shells and lists of their own. None of them has a way to quote.
fn is_plain(path: &Path) -> bool {
    let is_plain =
        |byte: &u8| byte.is_ascii_alphanumeric() || b"/._-+@".contains(byte) || *byte > 127;
    path.as_os_str().as_bytes().iter().all(is_plain)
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
