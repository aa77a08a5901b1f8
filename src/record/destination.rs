//! The folder of a trace. An earlier trace there stays whole until the new one is.

use std::fs;
use std::path::{Path, PathBuf};

use super::folder;
use crate::run_folder::RunFolder;
use crate::{Error, Result, files};

pub struct Destination {
    folder: RunFolder,
    /// Where the ranks write, if their files are to replace others.
    pending: Option<PathBuf>,
}

impl Destination {
    /// Makes `runs/<date-time>`, or takes `out`. A trace there is replaced only with `force`.
    pub fn claim(out: Option<&Path>, force: bool) -> Result<Destination> {
        // A calibration in the same folder is not touched, so it needs no --force.
        let folder = RunFolder::claim(out, true)?;
        if rank_files(folder.path())?.is_empty() {
            return Ok(Destination { folder, pending: None });
        }
        if !force {
            let remedy = "give another --out, or --force to replace it";
            return Err(
                Error::new("a trace is already there", remedy).in_file(folder.path().display())
            );
        }
        let pending = tempfile::Builder::new().prefix("unfinished-").tempdir_in(folder.path());
        let pending = pending.map_err(|error| files::write_error(folder.path(), error))?.keep();
        Ok(Destination { folder, pending: Some(pending) })
    }

    /// Where the new trace is now.
    pub fn path(&self) -> &Path {
        self.pending.as_deref().unwrap_or(self.folder.path())
    }

    /// Puts the new trace in place of the earlier one.
    pub fn commit(&mut self) -> Result<()> {
        let Some(pending) = &self.pending else { return Ok(()) };
        let (old, new) = (rank_files(self.folder.path())?, rank_files(pending)?);
        let replace = || {
            old.iter().try_for_each(|(_, path)| fs::remove_file(path))?;
            new.iter().try_for_each(|(rank, path)| {
                fs::rename(path, self.folder.join(folder::rank_file(*rank)))
            })
        };
        replace().map_err(|error| files::write_error(self.folder.path(), error))?;
        self.tidy();
        Ok(())
    }

    /// The pending folder goes only if it is empty.
    fn tidy(&mut self) {
        let _ = self.pending.take().map(fs::remove_dir);
    }
}

impl Drop for Destination {
    fn drop(&mut self) {
        self.tidy();
    }
}

/// The ranks that have a file in the folder, in order.
pub fn rank_files(folder: &Path) -> Result<Vec<(u32, PathBuf)>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).map_err(|error| files::read_error(folder, error))? {
        let entry = entry.map_err(|error| files::read_error(folder, error))?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let rank = name.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().ok();
        let rank = rank.filter(|&rank| folder::rank_file(rank) == name);
        found.extend(rank.map(|rank| (rank, entry.path())));
    }
    found.sort();
    Ok(found)
}
