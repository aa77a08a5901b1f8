//! Finding the files to read, and opening them as text.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use itertools::Itertools;
use walkdir::WalkDir;

use super::extent::Extent;
use super::lines::{self, Line};
use crate::{Error, Result, files};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const STANDARD_INPUT: &str = "-";

pub struct Input {
    path: PathBuf,
    /// Short, unique, and free of spaces and colons. It begins the names of the file's series.
    pub label: String,
    /// Found in a folder, where it may well be no log at all.
    pub incidental: bool,
    extent: Extent,
}

/// The files that the paths name or hold, each once. A folder with a `main_file` stands for that.
pub fn find(
    paths: &[impl AsRef<Path>],
    extent: Extent,
    main_file: Option<&str>,
) -> Result<Vec<Input>> {
    let mut inputs = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        if !path.is_dir() {
            inputs.push(Input::new(path.to_owned(), false, extent));
            continue;
        }
        let before = inputs.len();
        walk(path, extent, main_file, &mut inputs)?;
        if inputs.len() == before {
            let error = Error::new(
                "the folder holds no files",
                format!("give a {0}, or a folder of {0}s", extent.kind),
            );
            return Err(error.in_file(path.display()));
        }
    }
    let mut seen = HashSet::new();
    inputs.retain(|input| seen.insert(input.path.canonicalize().unwrap_or(input.path.clone())));
    label(&mut inputs);
    Ok(inputs)
}

fn walk(
    folder: &Path,
    extent: Extent,
    main_file: Option<&str>,
    inputs: &mut Vec<Input>,
) -> Result<()> {
    let mut entries = WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    });
    while let Some(entry) = entries.next() {
        let entry = entry.map_err(|error| files::read_error(folder, error.into()))?;
        if let Some(main) =
            main_file.map(|name| entry.path().join(name)).filter(|main| main.is_file())
        {
            inputs.push(Input::new(main, false, extent));
            if entry.file_type().is_dir() || entry.depth() == 0 {
                entries.skip_current_dir();
            }
        } else if entry.path().is_file() {
            inputs.push(Input::new(entry.into_path(), true, extent));
        }
    }
    Ok(())
}

/// Labels each file with as much of the end of its path as sets it apart.
fn label(inputs: &mut [Input]) {
    let deepest = inputs.iter().map(|input| input.path.iter().count()).max().unwrap_or(0);
    for depth in 0..=deepest {
        let uses = inputs.iter().map(|input| input.label.clone()).counts();
        for input in inputs.iter_mut().filter(|input| depth == 0 || uses[&input.label] > 1) {
            input.label = input.path_end(depth.max(1));
        }
    }
    let mut uses = HashMap::new();
    for input in inputs {
        let count = uses.entry(input.label.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            input.label = format!("{}.{count}", input.label);
        }
    }
}

impl Input {
    fn new(path: PathBuf, incidental: bool, extent: Extent) -> Input {
        Input { path, label: String::new(), incidental, extent }
    }

    fn is_standard_input(&self) -> bool {
        self.path == Path::new(STANDARD_INPUT)
    }

    /// How messages refer to it.
    pub fn name(&self) -> String {
        match self.is_standard_input() {
            true => "standard input".into(),
            false => self.path.display().to_string(),
        }
    }

    fn path_end(&self, parts: usize) -> String {
        if self.is_standard_input() {
            return "stdin".into();
        }
        let mut path = self.path.clone();
        for endings in [&["gz"][..], &["out", "txt", "log", "csv", "tsv", "dat", "json", "stdout"]]
        {
            if path
                .extension()
                .is_some_and(|end| endings.iter().any(|e| end.eq_ignore_ascii_case(e)))
            {
                path.set_extension("");
            }
        }
        let names = path.iter().map(|part| part.to_string_lossy()).filter(|part| part != "/");
        let end = names.tail(parts).join("/");
        end.replace(|c: char| !c.is_alphanumeric() && !"/.-".contains(c), "_")
    }

    /// Whether it can be read twice, and is packed or long enough to have too many lines.
    pub fn may_exceed_limits(&self) -> bool {
        let Some(file) = self.path.metadata().ok().filter(|file| file.is_file()) else {
            return false;
        };
        let is_gzip = || {
            let start =
                File::open(&self.path).and_then(|file| peek(Box::new(file), GZIP_MAGIC.len()));
            start.is_ok_and(|(start, _)| start == GZIP_MAGIC)
        };
        !self.is_standard_input() && (file.len() > self.extent.lines as u64 || is_gzip())
    }

    /// Calls `visit` with each line, and adds the file and the line to its errors.
    pub fn for_each_line(&self, visit: impl FnMut(&Line) -> Result<()>) -> Result<()> {
        let read = self.open().and_then(|text| lines::for_each(text, self.extent, visit));
        read.map_err(|error| error.in_file(self.name()))
    }

    pub fn open(&self) -> Result<Box<dyn Read + Send>> {
        let unreadable = |error| files::read_error(Path::new(&self.name()), error);
        let source: Box<dyn Read + Send> = if self.is_standard_input() {
            Box::new(io::stdin())
        } else {
            let file = File::open(&self.path).map_err(unreadable)?;
            self.extent.check_file(file.metadata().map_err(unreadable)?.len())?;
            Box::new(file)
        };
        let (start, mut source) = peek(source, GZIP_MAGIC.len()).map_err(unreadable)?;
        if start == GZIP_MAGIC {
            source = Box::new(MultiGzDecoder::new(source));
        }
        Ok(Box::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(source)))
    }
}

/// The first bytes, and a reader that still yields them.
pub fn peek(
    mut source: Box<dyn Read + Send>,
    count: usize,
) -> io::Result<(Vec<u8>, Box<dyn Read + Send>)> {
    let mut start = Vec::new();
    source.by_ref().take(count as u64).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(source))))
}
