//! Streams of compactly encoded items, written once and then read side by side.

use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Mutex;

use postcard::ser_flavors::Flavor;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::SpooledTempFile;

use crate::{Error, Result};

const MOST_IN_MEMORY: usize = 8 << 20;
/// Every rank holds one chunk while it is read.
const CHUNK: usize = 2048;
/// Writers wait for each other at every system call, so those are few.
const WRITTEN_AT_ONCE: usize = 1 << 18;

pub struct Spool(Mutex<Store>);

struct Store {
    file: BufWriter<SpooledTempFile>,
    length: u64,
    is_at_end: bool,
}

/// Where the chunks of one stream lie. No item spans two.
#[derive(Clone, Default)]
pub struct Stream(Vec<Range<u64>>);

pub struct Writer<'a> {
    spool: &'a Spool,
    stream: Stream,
    chunk: Vec<u8>,
}

pub struct Reader<'a> {
    spool: &'a Spool,
    chunks: &'a [Range<u64>],
    chunk: Vec<u8>,
    at: usize,
}

impl Spool {
    pub fn new() -> Spool {
        let file = BufWriter::with_capacity(WRITTEN_AT_ONCE, SpooledTempFile::new(MOST_IN_MEMORY));
        Spool(Mutex::new(Store { file, length: 0, is_at_end: true }))
    }

    pub fn writer(&self) -> Writer<'_> {
        Writer { spool: self, stream: Stream::default(), chunk: Vec::new() }
    }

    pub fn reader<'a>(&'a self, stream: &'a Stream) -> Reader<'a> {
        Reader { spool: self, chunks: &stream.0, chunk: Vec::new(), at: 0 }
    }

    fn with<T>(&self, job: impl FnOnce(&mut Store) -> io::Result<T>) -> Result<T> {
        job(&mut self.0.lock().expect("no job panics")).map_err(|error| {
            let problem = format!("cannot keep the trace in a temporary file: {error}");
            Error::new(problem, "set TMPDIR to a folder with free space")
        })
    }
}

impl Writer<'_> {
    #[inline]
    pub fn push(&mut self, item: &impl Serialize) -> Result<()> {
        postcard::serialize_with_flavor(item, Appending(&mut self.chunk))
            .expect("the items are plain data");
        if self.chunk.len() >= CHUNK { self.flush() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<Stream> {
        if !self.chunk.is_empty() {
            self.flush()?;
        }
        Ok(self.stream)
    }

    fn flush(&mut self) -> Result<()> {
        let place = self.spool.with(|Store { file, length, is_at_end }| {
            if !std::mem::replace(is_at_end, true) {
                file.seek(SeekFrom::End(0))?;
            }
            file.write_all(&self.chunk)?;
            let start = std::mem::replace(length, *length + self.chunk.len() as u64);
            Ok(start..*length)
        })?;
        self.stream.0.push(place);
        self.chunk.clear();
        Ok(())
    }
}

/// Appends byte by byte. The crate's own outputs call `memcpy` for every number.
struct Appending<'a>(&'a mut Vec<u8>);

impl Flavor for Appending<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

impl Reader<'_> {
    /// The next item, which must be of the type that was written.
    #[inline]
    pub fn read<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        if self.at == self.chunk.len() && !self.load()? {
            return Ok(None);
        }
        let (item, rest) =
            postcard::take_from_bytes(&self.chunk[self.at..]).expect("it is read as written");
        self.at = self.chunk.len() - rest.len();
        Ok(Some(item))
    }

    #[cold]
    fn load(&mut self) -> Result<bool> {
        let Some(place) = self.chunks.split_off_first() else { return Ok(false) };
        self.chunk.resize((place.end - place.start) as usize, 0);
        self.at = 0;
        self.spool.with(|Store { file, is_at_end, .. }| {
            *is_at_end = false;
            file.seek(SeekFrom::Start(place.start))?;
            file.get_mut().read_exact(&mut self.chunk).map(|()| true)
        })
    }
}
