//! nccl-tests, recognised only to be skipped: even in `sendrecv` all ranks send at once.

use super::captured;
use crate::logs::grid::{self, NOT_POINT_TO_POINT};
use crate::logs::scan::{Format, Opening};
use crate::text::lines::Line;

#[derive(Default)]
pub struct Nccl {
    test: Option<String>,
}

impl Format for Nccl {
    fn look(&mut self, line: &Line) -> Opening {
        self.test =
            captured(pattern!(r"Collective test starting: (\w+)"), line).or(self.test.take());
        if !pattern!(r"(?i)algbw\W+busbw").is_match(line.text()) {
            return Ok(None);
        }
        let test = self.test.take().unwrap_or("test".into());
        grid::skip(line, &format!("NCCL {test}"), NOT_POINT_TO_POINT)
    }
}
