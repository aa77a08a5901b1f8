//! Reading text files, and replacing files atomically.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;

use crate::{Bytes, Error, Result};

/// A failure to read, naming the file.
pub(crate) fn read_error(path: &Path, error: io::Error) -> Error {
    Error::new(format!("cannot read it: {error}"), "check the path and its permissions")
        .in_file(path.display())
}

/// A failure to write, naming the file.
pub(crate) fn write_error(path: &Path, error: io::Error) -> Error {
    Error::new(format!("cannot write it: {error}"), "choose a writable place with free space")
        .in_file(path.display())
}

/// The text of a file of at most `limit` bytes.
pub(crate) fn read_text(path: &Path, limit: Bytes) -> Result<String> {
    let mut bytes = Vec::new();
    let length = path.metadata().map_or(0, |file| file.len());
    if length <= limit.0 {
        File::open(path)
            .and_then(|file| DecodeReaderBytes::new(file).take(limit.0 + 1).read_to_end(&mut bytes))
            .map_err(|error| read_error(path, error))?;
    }
    if length.max(bytes.len() as u64) > limit.0 {
        let problem = format!("it is larger than {limit}, the limit for such a file");
        return Err(
            Error::new(problem, "check that it is the file you meant").in_file(path.display())
        );
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Writes beside `path` and renames, so that a reader sees the old file or the whole new one.
pub fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    replace_with(path, |out| out.write_all(contents))
}

/// Like [`replace`], for contents too large to hold in memory.
pub(crate) fn replace_with(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let folder = path.parent().filter(|p| !p.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let write = || {
        fs::create_dir_all(folder)?;
        // A plain create honours the umask, where a temporary file would be private.
        // Errors should name the file that was asked for, and the crate's own would add this one.
        let made = tempfile::Builder::new().make_in(folder, |path| File::create_new(path));
        let mut file = made.map_err(|error| error.kind())?;
        fill(file.as_file_mut())?;
        // A network file system may report a full disk only now, while the old file is still there.
        if path.exists() {
            file.as_file().sync_data()?;
        }
        file.persist(path).map_err(|failed| failed.error)
    };
    write().map(drop).map_err(|error| write_error(path, error))
}

/// A word of a command that people may paste into a shell.
pub(crate) fn quoted(word: impl AsRef<std::ffi::OsStr>) -> String {
    shlex::try_quote(&word.as_ref().to_string_lossy()).unwrap_or_default().into_owned()
}
