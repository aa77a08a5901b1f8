//! `ucx_perftest`: one size for each run, with rows of progress before the result.

use super::captured;
use crate::logs::estimate::Estimate;
use crate::logs::findings::Findings;
use crate::logs::grid::NOT_POINT_TO_POINT;
use crate::logs::scan::{Format, OpenTable, Opening, Verdict};
use crate::logs::timings::{LONG_WINDOW, Timings};
use crate::measurements::Pattern;
use crate::text::lines::Line;
use crate::text::numbers::Printed;
use crate::{Bytes, Result};

/// What the command line or the server's banner has said about the next run.
#[derive(Default)]
pub struct Ucx {
    test: Option<String>,
    size: Option<u64>,
    /// Newer releases head the times of a stream with "overhead".
    overhead: bool,
}

impl Ucx {
    fn note(&mut self, line: &Line) {
        let test = captured(pattern!(r"ucx_perftest\b.*\s-t\s*(\w+)"), line)
            .or_else(|| captured(pattern!(r"\|\s*Test:\s*([^|]*\w)"), line));
        self.test = test.or(self.test.take());
        let size = captured(pattern!(r"(?:ucx_perftest\b.*\s-s|\|\s*Message size:)\s*(\d+)"), line);
        self.size = size.or(self.size);
        self.overhead |= line.text().contains("overhead (usec)");
    }
}

impl Format for Ucx {
    fn look(&mut self, line: &Line) -> Opening {
        self.note(line);
        if !pattern!(r"# iterations\s*\|.*\|\s*overall").is_match(line.text()) {
            return Ok(None);
        }
        let staged = line.text().contains("Stage");
        Ok(Some(Box::new(Run {
            said: std::mem::take(self),
            line: line.number,
            staged,
            result: None,
        })))
    }
}

struct Run {
    said: Ucx,
    line: usize,
    /// Whether the result is marked `Final:`. Otherwise it is the last row.
    staged: bool,
    /// Iterations; percentile, recent and overall time; recent and overall MiB/s and messages/s.
    result: Option<[Printed; 8]>,
}

impl OpenTable for Run {
    fn take(&mut self, line: &Line, _: &mut Findings) -> Result<Verdict> {
        let last = line.text().trim_start().strip_prefix("Final:");
        let cells = last.unwrap_or(line.text()).split_whitespace().map(Printed::parse);
        let cells = cells.collect::<Option<Vec<_>>>().and_then(|cells| cells.try_into().ok());
        // A message rate that has lost a digit is a tenth of the one beside it.
        let whole = |cells: &[Printed; 8]| line.ended || cells[7].value > cells[6].value / 5.0;
        match cells.filter(whole) {
            Some(cells) if last.is_some() || !self.staged => self.result = Some(cells),
            Some(_) => {}
            None if self.result.is_some() && line.text().contains(['|', '+']) => {
                return Ok(Verdict::Ended);
            }
            None => {
                // When both ends share a terminal, the banner can follow the header.
                if self.result.is_none() {
                    self.said.note(line);
                }
                return Ok(Verdict::Passed);
            }
        }
        Ok(Verdict::Taken)
    }

    fn finish(self: Box<Self>, findings: &mut Findings) -> Result<()> {
        match self.timings(findings) {
            Ok(timings) => timings.finish(findings),
            Err(reason) => findings.skip(self.line, "ucx_perftest", reason),
        }
        Ok(())
    }
}

impl Run {
    fn timings(&self, findings: &mut Findings) -> std::result::Result<Timings, &'static str> {
        let [iterations, percentile, _, _, _, bandwidth, _, rate] =
            self.result.ok_or("the run did not finish")?;
        let test = self.said.test.as_deref().unwrap_or_default();
        if pattern!(r"get|add|swap|atomic").is_match(test) {
            return Err(NOT_POINT_TO_POINT);
        }
        let stream = self.said.overhead || pattern!(r"_bw|bandwidth|rate").is_match(test);
        // Older releases say "latency" above a stream too, and have no column of stages.
        if !stream && test.is_empty() && !self.staged {
            return Err("it does not say which test ran; keep the command line in the log");
        }
        let size = self
            .size(bandwidth, rate)
            .ok_or("it does not say the size; keep the command line in the log")?;
        let line = Line::new(self.line, "", true);
        let (name, pattern, time) = match stream {
            true => ("ucx_bw", Pattern::Stream, Estimate::inverse_of(rate) * 1e6),
            false => ("ucx_lat", Pattern::Pingpong, Estimate::of(percentile)),
        };
        let mut timings = Timings::new(name, pattern, &line)
            .with_window(LONG_WINDOW.min(iterations.value as u32));
        timings.push(size, time, &line, findings);
        Ok(timings)
    }

    /// The stated size if bandwidth and message rate bear it out, or else the size that they give.
    fn size(&self, bandwidth: Printed, rate: Printed) -> Option<Bytes> {
        let (bytes, seconds) =
            (Estimate::of(bandwidth) * Bytes::mib(1).as_f64(), Estimate::inverse_of(rate));
        let value = bytes.value * seconds.value;
        let margin = bytes.margin * seconds.value + bytes.value * seconds.margin;
        let narrow = margin < 0.5f64.max(0.01 * value);
        let derived = [value.log2().round().exp2(), value.round()].into_iter().filter(|_| narrow);
        let mut sizes = self.said.size.map(|size| size as f64).into_iter().chain(derived);
        sizes.find(|size| (size - value).abs() <= margin).map(|size| Bytes(size as u64))
    }
}
