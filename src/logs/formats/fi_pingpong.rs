//! libfabric's `fi_pingpong`.

use crate::logs::grid;
use crate::logs::scan::{Format, Opening};
use crate::logs::timings::Timings;
use crate::logs::units::Unit;
use crate::measurements::Pattern;
use crate::text::cells::Cells;
use crate::text::lines::Line;

pub struct FiPingpong;

impl Format for FiPingpong {
    fn look(&mut self, line: &Line) -> Opening {
        if !pattern!(r"(?i)^\W*bytes\W+#sent\W+#ack\b").is_match(line.text()) {
            return Ok(None);
        }
        let names = Cells::of(line.text(), grid::separator(line));
        let column = |name: &str| names.iter().position(|cell| cell.eq_ignore_ascii_case(name));
        let (Some(time), Some(bandwidth)) = (column("usec/xfer"), column("MB/sec")) else {
            return Ok(None);
        };
        grid::read(line, Timings::new("fi_pingpong", Pattern::Pingpong, line), move |row, _| {
            Some(row.reading(row.time(time, Unit::US)?, [row.time(bandwidth, Unit::MB_S)?]))
        })
    }
}
