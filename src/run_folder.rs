//! The folder that holds a run: claiming it, recording into it, and finding it again.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::measurements::{self, Series};
use crate::{Bytes, Error, Result, calibration, files};

pub(crate) const REPORT: &str = "report.html";
pub(crate) const FITS: &str = "fits";
pub(crate) const PLOTS: &str = "plots";
const NOTES: &str = "run.toml";
const NOTES_VERSION: u32 = 1;
const LOCK: &str = ".lock";
/// What must not outlive the measurements that it was made from.
const DERIVED: [&str; 2] = [calibration::FILE_NAME, REPORT];
/// Bounded, because some file systems count no links at all.
const LOCK_RETRIES: u32 = 8;
const RESULTS: [&str; 4] = [measurements::FILE_NAME, calibration::FILE_NAME, REPORT, NOTES];

const CUT_SHORT: &str =
    "The run had not finished, so some points have few samples or none. Run it again to the end.";
const DISTURBED: &str =
    "Do not rely on these numbers: they include time that ranks spent waiting for a processor.";

/// What a fit needs to know besides the timings. It is written before measuring begins, so that a
/// run that was cut short can still be fitted with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Notes {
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
    /// The notes for a fit of these inputs. Of several runs, only a doubt about one carries over.
    pub fn of(inputs: &[PathBuf]) -> Result<Notes> {
        let mut all: Vec<Notes> =
            inputs.iter().map(|input| Notes::beside(input)).collect::<Result<_>>()?;
        Ok(match all.len() {
            1 => all.remove(0),
            _ => Notes::default().doubting(all.iter().find_map(Notes::doubt)),
        })
    }

    /// Why the measurements cannot be trusted, if they cannot.
    pub fn doubt(&self) -> Option<String> {
        self.run.get(calibration::UNRELIABLE).cloned()
    }

    /// The same notes, with this reason not to trust the measurements.
    pub fn doubting(mut self, reason: Option<String>) -> Notes {
        if let Some(reason) = reason {
            self.run.insert(calibration::UNRELIABLE.into(), reason);
            self.warnings.insert(0, DISTURBED.into());
        }
        self
    }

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
    /// Whether it held a result when it was claimed.
    has_result: bool,
    /// Whether claiming it made it.
    is_new: bool,
}

impl RunFolder {
    /// Makes `runs/<date-time>`, or takes `out`. A result there is replaced only with `force`.
    pub fn claim(out: Option<&Path>, force: bool) -> Result<RunFolder> {
        let is_new = !out.is_some_and(Path::exists);
        let path = out.map_or_else(fresh_path, |out| Ok(out.to_owned()))?;
        let lock = lock(&path).map_err(|error| files::write_error(&path, error))?;
        let Some(lock) = lock else { return Err(in_use(&path)) };
        let result = RESULTS.iter().map(|name| path.join(name)).find(|result| result.exists());
        let folder = RunFolder { path, _lock: lock, has_result: result.is_some(), is_new };
        match result {
            Some(result) if !force => Err(Error::new(
                "a result is already there",
                "give another --out, or --force to replace it",
            )
            .in_file(result.display())),
            _ => Ok(folder),
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path.join(name)
    }

    /// Opens the file that measurements are appended to. An earlier result stays whole until
    /// [`finish_recording`](Self::finish_recording): the new run grows in a folder inside it.
    pub(crate) fn start_recording(&self, notes: &Notes) -> Result<Recording> {
        let folder =
            if self.has_result { numbered(&self.join("unfinished"))? } else { self.path.clone() };
        let path = folder.join(measurements::FILE_NAME);
        // Where the file system has no locks, this is what keeps two runs apart.
        let mut file = File::create_new(&path).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => in_use(&folder),
            _ => files::write_error(&path, error),
        })?;
        let mut notes = notes.clone();
        notes.warnings.insert(0, CUT_SHORT.into());
        let started = measurements::write_header(&mut file)
            .map_err(|error| files::write_error(&path, error))
            .and_then(|()| write_notes(&folder, &notes));
        if started.is_err() {
            // Nothing was measured, so the next run should not need --force.
            let _ = fs::remove_file(&path);
        }
        started.map(|()| Recording { file, folder, notes })
    }

    /// Marks the run as complete with these notes, and lets it replace any earlier one.
    pub(crate) fn finish_recording(&self, recording: Recording, notes: &Notes) -> Result<()> {
        // A network file system may report a full disk only now.
        recording.file.sync_data().map_err(|error| recording.failed(error))?;
        write_notes(&recording.folder, notes)?;
        if recording.folder == self.path {
            return Ok(());
        }
        self.remove(&DERIVED)?;
        let replace = || {
            [NOTES, measurements::FILE_NAME]
                .iter()
                .try_for_each(|name| fs::rename(recording.folder.join(name), self.join(name)))?;
            fs::remove_dir(&recording.folder)
        };
        replace().map_err(|error| files::write_error(&self.path, error))
    }

    /// Removes those of these files that are there.
    pub(crate) fn remove(&self, names: &[&str]) -> Result<()> {
        names.iter().map(|name| self.join(name)).try_for_each(|path| match fs::remove_file(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(files::write_error(&path, error))
            }
            _ => Ok(()),
        })
    }

    /// Stores measurements that were taken elsewhere.
    pub(crate) fn store(&self, series: &[Series]) -> Result<()> {
        files::replace_with(&self.join(measurements::FILE_NAME), |out| {
            measurements::write_csv(series, out)
        })?;
        self.remove(&DERIVED)
    }

    pub(crate) fn write_notes(&self, notes: &Notes) -> Result<()> {
        write_notes(&self.path, notes)
    }

    /// Whether `path` is this folder or its measurements.
    pub(crate) fn holds(&self, path: &Path) -> bool {
        let own = [self.path.clone(), self.join(measurements::FILE_NAME)]
            .map(|own| own.canonicalize().ok());
        path.canonicalize().is_ok_and(|path| own.contains(&Some(path)))
    }
}

impl Drop for RunFolder {
    fn drop(&mut self) {
        // Both are tidying only. The folder goes only if it is empty, as after a refused fit.
        let _ = fs::remove_file(self.join(LOCK));
        if self.is_new {
            let _ = fs::remove_dir(&self.path);
        }
    }
}

/// The lock on a folder, or `None` if another process has it.
fn lock(folder: &Path) -> io::Result<Option<File>> {
    fs::create_dir_all(folder)?;
    let path = folder.join(LOCK);
    let mut retries = 0..LOCK_RETRIES;
    loop {
        let file = File::create(&path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            // Some cluster file systems have no locks.
            Err(TryLockError::Error(_)) => return Ok(Some(file)),
            // The last owner removes the file as it leaves, and a lock on that one guards nothing.
            Ok(()) if file.metadata()?.nlink() == 0 && retries.next().is_some() => {}
            Ok(()) => return Ok(Some(file)),
        }
    }
}

fn in_use(folder: &Path) -> Error {
    Error::new("another run is writing there", "wait for it, or give another --out")
        .in_file(folder.display())
}

/// A run in progress. Whenever it stops, its folder can be fitted and says that it had not finished.
pub(crate) struct Recording {
    file: File,
    folder: PathBuf,
    notes: Notes,
}

impl Recording {
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The file has no buffer, so a killed run loses at most the row being written.
    pub fn append(&mut self, series: &Series) -> Result<()> {
        measurements::write_rows(series, &mut self.file).map_err(|error| self.failed(error))
    }

    /// Stores the reason not to trust the measurements so far, or that there is none any more.
    pub fn doubt(&self, reason: Option<String>) -> Result<()> {
        write_notes(&self.folder, &self.notes.clone().doubting(reason))
    }

    fn failed(&self, error: io::Error) -> Error {
        files::write_error(&self.folder.join(measurements::FILE_NAME), error)
    }
}

fn write_notes(folder: &Path, notes: &Notes) -> Result<()> {
    let text =
        toml::to_string_pretty(&StoredNotes { version: NOTES_VERSION, notes: notes.clone() })
            .expect("notes are text");
    files::replace(&folder.join(NOTES), text.as_bytes())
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
