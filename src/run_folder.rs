//! The folder that holds a run: claiming it, recording into it, and finding it again.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::measurements::{self, Series};
use crate::{Bytes, Error, Result, calibration, files};

pub const REPORT: &str = "report.html";
pub const FITS: &str = "fits";
pub const PLOTS: &str = "plots";
const NOTES: &str = "run.toml";
const NOTES_VERSION: u32 = 1;
const LOCK: &str = ".lock";
const RESULTS: [&str; 4] = [measurements::FILE_NAME, calibration::FILE_NAME, REPORT, NOTES];

/// What a fit needs to know besides the timings. It is written before measuring begins, so that a
/// run that was cut short can still be fitted with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    pub pins: Vec<String>,
    pub warnings: Vec<String>,
    pub run: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
struct StoredNotes {
    version: u32,
    #[serde(flatten)]
    notes: Notes,
}

impl Notes {
    /// The notes of the run that this folder or measurement file belongs to, if it is one of ours.
    pub fn beside(path: &Path) -> Result<Notes> {
        let is_ours = path.file_name().is_some_and(|name| name == measurements::FILE_NAME);
        let path = if is_ours { path.with_file_name(NOTES) } else { path.join(NOTES) };
        if !path.is_file() {
            return Ok(Notes::default());
        }
        let text = files::read_text(&path, Bytes::mib(16))?;
        let stored = toml::from_str(&text)
            .map_err(|error| Error::toml(&error, &text, "correct it or remove the file"));
        match stored.map_err(|error| error.in_file(path.display()))? {
            StoredNotes { version: NOTES_VERSION, notes } => Ok(notes),
            _ => Err(Error::new("it has another format version", "upgrade wormcal")
                .in_file(path.display())),
        }
    }
}

/// A folder that this process alone may write, for as long as this lives.
pub struct RunFolder {
    path: PathBuf,
    _lock: File,
    /// Where measurements go until they replace those of an earlier run.
    pending: Option<PathBuf>,
}

impl RunFolder {
    /// Makes `runs/<date-time>`, or takes `out`. A result there is replaced only with `force`.
    pub fn claim(out: Option<&Path>, force: bool) -> Result<RunFolder> {
        let path = out.map_or_else(fresh_path, |out| Ok(out.to_owned()))?;
        let open = || fs::create_dir_all(&path).and_then(|()| File::create(path.join(LOCK)));
        let lock = open().map_err(|error| files::write_error(&path, error))?;
        // Some cluster file systems have no locks; the check for results below still guards those.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::new(
                "another run is writing there",
                "wait for it, or give another --out",
            )
            .in_file(path.display()));
        }
        let folder = RunFolder { path, _lock: lock, pending: None };
        match RESULTS.iter().map(|name| folder.join(name)).find(|result| result.exists()) {
            Some(result) if !force => Err(Error::new(
                "a result is already there",
                "give another --out, or --force to replace it",
            )
            .in_file(result.display())),
            _ => Ok(folder),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path.join(name)
    }

    /// Opens the file that measurements are appended to. An earlier result stays whole until
    /// [`finish_recording`](Self::finish_recording): the new run grows in a folder inside it.
    pub fn start_recording(&mut self, notes: &Notes) -> Result<Recording> {
        if RESULTS.iter().any(|name| self.join(name).exists()) {
            self.pending = Some(numbered(&self.join("unfinished"))?);
        }
        let folder = self.pending.as_ref().unwrap_or(&self.path);
        write_notes(folder, notes)?;
        let path = folder.join(measurements::FILE_NAME);
        let open = || {
            File::create_new(&path)
                .and_then(|mut file| measurements::write_header(&mut file).map(|()| file))
        };
        Ok(Recording { file: open().map_err(|error| files::write_error(&path, error))?, path })
    }

    pub fn finish_recording(&mut self) -> Result<()> {
        let Some(pending) = self.pending.take() else { return Ok(()) };
        let replace = || {
            // What was derived from the old measurements must not outlive them.
            [calibration::FILE_NAME, REPORT]
                .iter()
                .try_for_each(|name| remove_if_present(&self.join(name)))?;
            [NOTES, measurements::FILE_NAME]
                .iter()
                .try_for_each(|name| fs::rename(pending.join(name), self.join(name)))?;
            fs::remove_dir(&pending)
        };
        replace().map_err(|error| files::write_error(&self.path, error))
    }

    /// Stores measurements that were taken elsewhere.
    pub fn store(&self, series: &[Series]) -> Result<()> {
        files::replace_with(&self.join(measurements::FILE_NAME), |out| {
            measurements::write_csv(series, out)
        })
    }

    pub fn write_notes(&self, notes: &Notes) -> Result<()> {
        write_notes(&self.path, notes)
    }

    /// Whether `path` is this folder or its measurements.
    pub fn holds(&self, path: &Path) -> bool {
        let own = [self.path.clone(), self.join(measurements::FILE_NAME)]
            .map(|own| own.canonicalize().ok());
        path.canonicalize().is_ok_and(|path| own.contains(&Some(path)))
    }
}

impl Drop for RunFolder {
    fn drop(&mut self) {
        // Both are tidying only. The folder goes only if it is empty, as after a refused fit.
        let _ = fs::remove_file(self.join(LOCK));
        let _ = fs::remove_dir(&self.path);
    }
}

pub struct Recording {
    file: File,
    path: PathBuf,
}

impl Recording {
    /// The file has no buffer, so a killed run loses at most the row being written.
    pub fn append(&mut self, series: &Series) -> Result<()> {
        measurements::write_rows(series, &mut self.file)
            .map_err(|error| files::write_error(&self.path, error))
    }
}

fn write_notes(folder: &Path, notes: &Notes) -> Result<()> {
    let text =
        toml::to_string_pretty(&StoredNotes { version: NOTES_VERSION, notes: notes.clone() })
            .expect("notes are text");
    files::replace(&folder.join(NOTES), text.as_bytes())
}

fn remove_if_present(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
        .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn fresh_path() -> Result<PathBuf> {
    let runs = Path::new("runs");
    fs::create_dir_all(runs).map_err(|error| files::write_error(runs, error))?;
    numbered(&runs.join(jiff::ZonedDateTime::now().strftime("%Y-%m-%d-%H%M%S").to_string()))
}

/// Makes a new folder of this name, with a number added if it is taken.
fn numbered(base: &Path) -> Result<PathBuf> {
    let mut path = base.to_owned();
    for number in 2.. {
        match fs::create_dir(&path) {
            Ok(()) => break,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                path = base.with_extension(number.to_string())
            }
            Err(error) => return Err(files::write_error(&path, error)),
        }
    }
    Ok(path)
}
