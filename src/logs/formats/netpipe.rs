//! NetPIPE 3 and 5: the file `np.out`, which has no header, and the console.

use crate::logs::estimate::Estimate;
use crate::logs::findings::Findings;
use crate::logs::grid::{self, DAMAGED, GridRow};
use crate::logs::options::{Measured, Options};
use crate::logs::scan::{Format, OpenTable, Opening, Verdict};
use crate::logs::timings::{LONG_WINDOW, Reading, Timings};
use crate::logs::units::Unit;
use crate::measurements::Pattern;
use crate::text::cells::Cells;
use crate::text::lines::Line;
use crate::text::numbers::{self, Printed};
use crate::{Bytes, Result};

/// Version 3's "Mbps" are 2^20 bits a second.
const MIBIT_S: Unit = Unit::Rate(1.048576 / 8.0);

pub struct Netpipe<'a> {
    options: &'a Options,
    /// What the console has announced.
    streaming: bool,
    bidirectional: bool,
}

impl Netpipe<'_> {
    pub fn new(options: &Options) -> Netpipe<'_> {
        Netpipe { options, streaming: false, bidirectional: false }
    }

    fn timings(&mut self, line: &Line) -> Timings {
        let streaming =
            std::mem::take(&mut self.streaming) || self.options.pattern == Some(Measured::Stream);
        let pattern = if streaming { Pattern::Stream } else { Pattern::Pingpong };
        Timings::new("netpipe", pattern, line)
            .with_window(self.options.window.unwrap_or(LONG_WINDOW))
    }

    fn file(&mut self, line: &Line) -> Opening {
        let cells = Cells::of(line.text(), grid::separator(line));
        let Some(size) = cells.get(0).parse().ok().map(Bytes) else { return Ok(None) };
        let row = GridRow { size, cells: &cells };
        let decimals: Option<Vec<_>> =
            (1..cells.count()).map(|i| Some(-row.number(i)?.last_digit)).collect();
        let convert = match decimals.as_deref() {
            Some([6, 8] | [6, 8, _]) => version_3_row,
            Some([3, 3, 3, 2]) => version_5_row,
            _ => return Ok(None),
        };
        let mut timings = self.timings(line);
        // Only the arithmetic between its columns tells this file from any other.
        let reading = convert(&row, &mut timings);
        if reading.is_none_or(|reading| reading.time.confirmed(&reading.redundant).is_none()) {
            return Ok(None);
        }
        if self.options.pattern.is_none() {
            timings.caution(
                "NetPIPE's file does not record its mode, and is read as a ping-pong; for a \
                 streaming run give --pattern stream, and leave out a bidirectional one",
            );
        }
        grid::read(line, timings, convert)
    }
}

impl Format for Netpipe<'_> {
    fn look(&mut self, line: &Line) -> Opening {
        self.streaming |= pattern!(r"(?i)^\s*Streaming in one direction").is_match(line.text());
        self.bidirectional |= pattern!(r"(?i)data in both directions").is_match(line.text());
        if !line.text().contains("times -->") {
            return self.file(line);
        }
        let skipped = std::mem::take(&mut self.bidirectional);
        Ok(Some(Box::new(Console { timings: self.timings(line), size: None, skipped })))
    }
}

fn version_3_row(row: &GridRow, _: &mut Timings) -> Option<Reading> {
    Some(row.reading(row.time(2, Unit::SECONDS)?, [row.time(1, MIBIT_S)?]))
}

fn version_5_row(row: &GridRow, timings: &mut Timings) -> Option<Reading> {
    let [mean, least, most] = [1, 2, 3].map(|column| row.number(column).map(|rate| rate.value));
    let reading = summed(row.size, row.time(4, Unit::US)?, row.time(1, Unit::GBIT_S)?, timings);
    (least <= mean && mean <= most).then_some(reading)
}

/// Version 5 sums the bandwidth over its pairs, which shows how many there are.
fn summed(size: Bytes, time: Estimate, by_bandwidth: Estimate, timings: &mut Timings) -> Reading {
    if by_bandwidth.is_positive() {
        timings.pairs = ((time.value / by_bandwidth.value).round() as u32).max(1);
    }
    Reading { size, time, redundant: vec![by_bandwidth * timings.flows()] }
}

struct Console {
    timings: Timings,
    /// A row is printed in two pieces, and other output may come between them. The flag is
    /// whether version 3 printed it.
    size: Option<(Bytes, bool)>,
    skipped: bool,
}

impl Console {
    fn second_piece(&mut self, line: &Line) -> Option<Reading> {
        let piece = pattern!(r"([\d.]+)\s+(\w?bps)\s+in\s+([\d.]+)\s+(\w?secs?)\b")
            .captures(line.text())?;
        let (size, version_3) = self.size.take()?;
        let rate = Printed::parse(&piece[1])?;
        let time = piece[4].parse::<Unit>().ok()?.time(size, Printed::parse(&piece[3])?);
        Some(match version_3 {
            true => Reading { size, time, redundant: vec![MIBIT_S.time(size, rate)] },
            false => summed(
                size,
                time,
                piece[2].parse::<Unit>().ok()?.time(size, rate),
                &mut self.timings,
            ),
        })
    }
}

impl OpenTable for Console {
    fn take(&mut self, line: &Line, findings: &mut Findings) -> Result<Verdict> {
        let first = pattern!(r"([\d.]+)\s+(bytes|[KMG]?B)\s+\d+ times -->").captures(line.text());
        if let Some(piece) = &first {
            let version_3 = &piece[2] == "bytes";
            let unit = if version_3 { "" } else { &piece[2] };
            let size = numbers::size(&format!("{}{unit}", &piece[1]), Bytes(1));
            if size.is_some() && size < self.timings.last_size() {
                return Ok(Verdict::Ended);
            }
            if std::mem::replace(&mut self.size, size.zip(Some(version_3))).is_some() {
                findings.warn(line.number - 1, DAMAGED);
            }
        }
        match self.second_piece(line) {
            Some(reading) => self.timings.push_confirmed(&reading, line, findings),
            None if first.is_none() => return Ok(Verdict::Passed),
            None => {}
        }
        Ok(Verdict::Taken)
    }

    fn finish(self: Box<Self>, findings: &mut Findings) -> Result<()> {
        if self.size.is_some() {
            findings.warn(self.timings.line, "the run's last size has no result, and is left out");
        }
        match self.skipped {
            true => findings.skip(
                self.timings.line,
                "NetPIPE",
                "its bidirectional mode is not modelled",
            ),
            false => self.timings.finish(findings),
        }
        Ok(())
    }
}
