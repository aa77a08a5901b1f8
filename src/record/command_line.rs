//! The user's command, changed so that its ranks on every host preload a library.
//!
//! Hydra and srun pass the environment on. Open MPI passes only what it is told to, with `-x` or
//! with the parameter `mca_base_env_list`, and refuses to start if both are used. So the variable
//! joins that list if there is one, and otherwise comes from a file that holds a `-x`.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

pub const PRELOAD: &str = "LD_PRELOAD";
const EXPORTS: &str = "mca_base_env_list";
const OPTION_FILES: &str = "OMPI_MCA_mca_base_envar_file_prefix";

/// `options` is the file with the `-x`. Arguments that would hide a variable are extended like it.
pub fn preloading(
    program: &OsStr,
    arguments: &[OsString],
    library: &str,
    options: &str,
) -> Command {
    let exports = Exports::configured(Path::new(program));
    let mut has_list = !exports.list.is_empty();
    let mut command = Command::new(program);
    let words: Vec<_> = arguments.iter().map(|word| word.to_str().unwrap_or_default()).collect();
    for (index, argument) in arguments.iter().enumerate() {
        command.arg(match words[..=index] {
            [.., "-mca" | "--mca" | "-gmca" | "--gmca", EXPORTS, list] => {
                has_list = true;
                exports.extended(list, library).into()
            }
            [.., "-env" | "--env" | "-genv" | "--genv", PRELOAD, _] => {
                appended(argument, ":", library)
            }
            [.., word] if sets_preload(word) => appended(argument, ":", library),
            _ => argument.clone(),
        });
    }
    // The library comes last, as sanitizers must come first.
    command.env(PRELOAD, appended(&env::var_os(PRELOAD).unwrap_or_default(), ":", library));
    if has_list {
        command.env(format!("OMPI_MCA_{EXPORTS}"), exports.extended(&exports.list, library));
    } else {
        let files = env::var_os(OPTION_FILES).unwrap_or_default();
        command.env(OPTION_FILES, appended(&files, ",", options));
    }
    command
}

fn sets_preload(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| name == PRELOAD)
}

fn appended(list: &OsStr, separator: &str, item: &str) -> OsString {
    let separator = if list.is_empty() { "" } else { separator };
    [list, separator.as_ref(), item.as_ref()].into_iter().collect()
}

/// The variables that Open MPI's settings export.
struct Exports {
    list: String,
    separator: String,
}

impl Exports {
    /// Asks the `ompi_info` beside the launcher, or else on the path, as the site may have set it.
    fn configured(launcher: &Path) -> Exports {
        let beside = Some(launcher.with_file_name("ompi_info")).filter(|path| path.is_file());
        let output = Command::new(beside.unwrap_or("ompi_info".into()))
            .args(["--parsable", "--param", "mca", "base", "--level", "9"])
            // Loading the components would take a third of a second.
            .env("OMPI_MCA_mca_base_component_disable_dlopen", "1")
            .output();
        let text = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned());
        let text = text.unwrap_or_default();
        let setting = |name: &str| {
            let label = format!("mca:mca:base:param:{name}:value:");
            let shown = || text.lines().find_map(|line| line.strip_prefix(&label));
            env::var(format!("OMPI_MCA_{name}"))
                .ok()
                .or_else(|| Some(shown()?.trim_matches('"').into()))
        };
        Exports {
            list: setting(EXPORTS).unwrap_or_default(),
            separator: setting(&format!("{EXPORTS}_delimiter")).unwrap_or(";".into()),
        }
    }

    /// A later entry wins, so one that gives the variable a value of its own is extended too.
    fn extended(&self, list: &str, library: &str) -> String {
        let entries = list.split(&self.separator).filter(|entry| !entry.is_empty());
        let entries = entries.map(|entry| {
            if sets_preload(entry) { format!("{entry}:{library}") } else { entry.into() }
        });
        [PRELOAD.into()].into_iter().chain(entries).collect::<Vec<_>>().join(&self.separator)
    }
}
