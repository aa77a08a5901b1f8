//! Cutting the text after each closing brace, so that ranks can be parsed side by side.

use std::io::{BufRead, Read};

use crate::text::lines::unreadable;
use crate::{Bytes, Error, Result};

/// A rank's block is held whole, since any line may refer to any other.
const LARGEST_BLOCK: Bytes = Bytes::mib(1024);

pub struct Blocks<R> {
    pub text: R,
    pub line: u32,
}

/// Text in which comments are blanked.
#[derive(Default)]
pub struct Block {
    pub text: Vec<u8>,
    pub first_line: u32,
}

impl<R: BufRead> Iterator for Blocks<R> {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Result<Block>> {
        let (mut text, mut clean) = (Vec::new(), 0);
        loop {
            let room = LARGEST_BLOCK.0 - text.len() as u64;
            match self.text.by_ref().take(room).read_until(b'}', &mut text) {
                Err(error) => return self.fail(unreadable(error)),
                Ok(0) if room == 0 => {
                    let problem = format!("the block is larger than {LARGEST_BLOCK}, the limit");
                    return self.fail(Error::new(problem, "use a shorter part of the run"));
                }
                Ok(0) if text.is_empty() => return None,
                Ok(0) => text.push(b'\n'),
                Ok(_) if blank_comments(&mut text, &mut clean) && text.ends_with(b"}") => break,
                Ok(_) => continue,
            }
            blank_comments(&mut text, &mut clean);
            break;
        }
        if memchr::memchr(b'\n', &text).is_none() {
            text.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        let first_line = self.line;
        self.line = first_line.saturating_add(memchr::memchr_iter(b'\n', &text).count() as u32);
        (first_line > 0).then_some(Ok(Block { text, first_line }))
    }
}

impl<R> Blocks<R> {
    /// Line 0 ends the blocks.
    fn fail(&mut self, error: Error) -> Option<Result<Block>> {
        let line = std::mem::take(&mut self.line);
        (line > 0).then(|| Err(error.at_line(line as usize)))
    }
}

/// Blanks the comments from `clean` on, and moves that past them. False if the last is still open.
fn blank_comments(text: &mut [u8], clean: &mut usize) -> bool {
    while let Some(offset) = memchr::memchr2(b'/', b'#', &text[*clean..]) {
        *clean += offset;
        let (start, end): (usize, &[u8]) = match &text[*clean..] {
            [b'/', b'*', ..] => (2, b"*/"),
            [b'/', b'/', ..] | [b'#', ..] => (1, b"\n"),
            _ => (1, b""),
        };
        let Some(length) = memchr::memmem::find(&text[*clean + start..], end) else { return false };
        let comment = &mut text[*clean..][..start + length + end.len()];
        *clean += comment.len();
        if !end.is_empty() {
            comment.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
    }
    *clean = text.len();
    true
}
