//! A rank's file: buffered lines, some of which are rewritten later.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use crate::system;

/// Large enough to make writes rare, and small enough to leave the program its cache.
const BUFFER: usize = 128 << 10;

/// Fields, each followed by a space.
#[derive(Default)]
pub struct Text(Vec<u8>);

impl Text {
    pub fn word(&mut self, word: &str) -> &mut Text {
        self.prefix(word).prefix(" ")
    }

    /// The start of a field.
    pub fn prefix(&mut self, text: &str) -> &mut Text {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    /// Several times faster than `write!`.
    pub fn number(&mut self, mut number: u64) -> &mut Text {
        let start = self.0.len();
        let length = number.checked_ilog10().unwrap_or(0) as usize + 1;
        self.0.extend_from_slice(&[b' '; 21]);
        self.0.truncate(start + length + 1);
        for digit in self.0[start..start + length].iter_mut().rev() {
            *digit = b'0' + (number % 10) as u8;
            number /= 10;
        }
        self
    }

    pub fn numbers(&mut self, numbers: impl IntoIterator<Item = u64>) -> &mut Text {
        numbers.into_iter().fold(self, Text::number)
    }

    /// Ends the line in place of the last space.
    pub fn end(&mut self) {
        if let Some(space) = self.0.last_mut() {
            *space = b'\n';
        }
    }
}

/// The part of a line that may be rewritten.
#[derive(Clone, Copy)]
pub struct Span {
    offset: u64,
    length: usize,
}

pub struct TraceFile {
    path: PathBuf,
    /// Gone after a failure. The program runs on, and the file has no last line.
    file: Option<File>,

    written: u64,
    pub text: Text,
}

impl TraceFile {
    pub fn create(path: PathBuf) -> io::Result<TraceFile> {
        Ok(TraceFile {
            file: Some(File::create_new(&path)?),
            path,

            written: 0,
            text: Text(Vec::with_capacity(2 * BUFFER)),
        })
    }

    /// Ends a line with what `write` gives, and with room for it to grow by `spare` bytes.
    pub fn end_rewritable(&mut self, spare: usize, write: impl FnOnce(&mut Text)) -> Span {
        let start = self.text.0.len();
        write(&mut self.text);
        let end = self.text.0.len() + spare;
        self.text.0.resize(end, b' ');
        self.text.end();
        Span { offset: self.written + start as u64, length: end - start - 1 }
    }

    pub fn rewrite(&mut self, span: Span, write: impl FnOnce(&mut Text)) {
        // The end of the buffer serves as scratch space.
        let scratch = self.text.0.len();
        write(&mut self.text);
        self.text.0.resize(scratch + span.length, b' ');
        match span.offset.checked_sub(self.written) {
            Some(start) => self.text.0.copy_within(scratch.., start as usize),
            None => self.write_from(scratch, span.offset),
        }
        self.text.0.truncate(scratch);
    }

    /// Flushing is for the time between lines, so that no span is cut in two.
    pub fn flush_if_full(&mut self) {
        if self.text.0.len() >= BUFFER {
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        self.write_from(0, self.written);
        self.written += self.text.0.len() as u64;
        self.text.0.clear();
    }

    fn write_from(&mut self, start: usize, offset: u64) {
        let (Some(file), bytes) = (&self.file, &self.text.0[start..]) else { return };
        let outcome = if offset + bytes.len() as u64 > system::file_size_limit() {
            Err(ErrorKind::FileTooLarge.into())
        } else {
            file.write_all_at(bytes, offset)
        };
        if let Err(error) = outcome {
            // Half of a last line could pass for a whole one.
            let _ = file.set_len(self.written);
            self.file = None;
            let path = self.path.display();
            system::complain(&format!("cannot write {path}: {error}; the program runs on"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_written_as_the_standard_library_writes_them() {
        let powers = (0..20).map(|power| 10_u64.pow(power));
        for number in powers.flat_map(|power| [power - 1, power]).chain([u64::MAX]) {
            assert_eq!(Text::default().number(number).0, format!("{number} ").as_bytes());
        }
    }
}
