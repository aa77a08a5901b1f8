//! Myricom's `mx_pingpong`.

use crate::logs::grid;
use crate::logs::scan::{Format, Opening};
use crate::logs::timings::Timings;
use crate::logs::units::Unit;
use crate::measurements::Pattern;
use crate::text::lines::Line;

pub struct Mx;

impl Format for Mx {
    fn look(&mut self, line: &Line) -> Opening {
        if !pattern!(r"^\s*Length\s+Latency\(us\)\s+Bandwidth\(MB/s\)\s*$").is_match(line.text()) {
            return Ok(None);
        }
        grid::read(line, Timings::new("mx_pingpong", Pattern::Pingpong, line), |row, _| {
            Some(row.reading(row.time(1, Unit::US)?, [row.time(2, Unit::MB_S)?]))
        })
    }
}
