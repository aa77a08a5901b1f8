//! Netgauge's `loggp` pattern: its console, and the file that `-o` writes.

mod gaps;

use super::captured;
use crate::logs::estimate::Estimate;
use crate::logs::findings::Findings;
use crate::logs::grid::DAMAGED;
use crate::logs::scan::{Format, OpenTable, Opening, Verdict};
use crate::logs::timings::{LONG_WINDOW, Timings};
use crate::measurements::Pattern;
use crate::text::lines::Line;
use crate::text::numbers::Printed;
use crate::{Bytes, Result};
use gaps::{Fit, Gaps};

pub struct Netgauge;

impl Format for Netgauge {
    fn look(&mut self, line: &Line) -> Opening {
        let file = line.text().contains("size n PRTT(1,0,s) PRTT(n,0,s)");
        if !file && !pattern!(r"\bL=\S+\s+s=\d+\s+o_s=").is_match(line.text()) {
            return Ok(None);
        }
        let timings = |name, pattern| Timings::new(format!("netgauge_{name}"), pattern, line);
        let mut run = Run {
            pingpong: timings("latency", Pattern::Pingpong),
            // The gap is what each further message adds, with the closing reply taken off.
            gap: timings("gap", Pattern::Stream).with_window(LONG_WINDOW),
            send: timings("o_s", Pattern::SendCall),
            receive: timings("o_r", Pattern::LateReceive),
            gaps: Gaps::default(),
            last_size: None,
            closing_line_follows: false,
            file,
        };
        run.send.caution("Netgauge's o_s times a blocking send, so above the eager limit it includes the transfer");
        if !file {
            run.pingpong.caution(
                "Netgauge's console has the round trip of the first size only; the file that its \
                 -o writes has them all",
            );
        }
        Ok(Some(Box::new(run)))
    }
}

struct Run {
    pingpong: Timings,
    gap: Timings,
    send: Timings,
    receive: Timings,
    gaps: Gaps,
    last_size: Option<Bytes>,
    /// After a protocol change, one line repeats the fit of the protocol before.
    closing_line_follows: bool,
    file: bool,
}

impl Run {
    fn console_line(&mut self, line: &Line, findings: &mut Findings) -> Verdict {
        if let Some(size) = captured(pattern!(r"protocol change at (\d+) bytes"), line) {
            self.gaps.change_protocol_after(Bytes(size));
            self.closing_line_follows = true;
        } else if let Some(size) = captured(pattern!(r"removed value \S+ for size (\d+)"), line) {
            self.gaps.remove(Bytes(size));
        }
        if !line.text().contains("L=") {
            return Verdict::Passed;
        }
        let row = pattern!(
            r"\bL=(\S+)\s+s=(\d+)\s+o_s=(\S+)\s+o_r=(\S+)\s+g=(\S+)\s+G=\S+\s+\((\S+) GiB/s\)"
        );
        let cells = row.captures(line.text()).and_then(|row| numbers(row.extract::<6>().1));
        let Some([latency, size, send, receive, fixed, rate]) = cells else {
            findings.warn(line.number, DAMAGED);
            return Verdict::Taken;
        };
        let size = Bytes(size.value as u64);
        if Some(size) < self.last_size {
            return Verdict::Ended;
        }
        if std::mem::take(&mut self.closing_line_follows) || self.last_size == Some(size) {
            return Verdict::Taken;
        }
        if self.last_size.replace(size).is_none() {
            self.pingpong.push(size, Estimate::of(latency), line, findings);
        }
        self.send.push(size, Estimate::of(send), line, findings);
        self.receive.push(size, Estimate::of(receive), line, findings);
        // The "GiB/s" are 8/(1024 G), and carry far more of G's digits than G itself does.
        let fit = Fit {
            fixed: Estimate::of(fixed),
            per_byte: Estimate::inverse_of(rate) * (8.0 / 1024.0),
        };
        let fit = Some(fit).filter(|_| fixed.value.is_finite() && !rate.value.is_nan());
        let gaps = self.gaps.add(size, fit);
        if gaps.is_empty() && fit.is_some() {
            findings.warn(
                line.number,
                "the gap at this size cannot be recovered from g and G, and is left out",
            );
        }
        gaps.into_iter().for_each(|(size, gap)| self.gap.push(size, gap, line, findings));
        Verdict::Taken
    }

    fn file_line(&mut self, line: &Line, findings: &mut Findings) -> Verdict {
        let Some([size, count, one, many, _, _, send, receive, _, _, _]) =
            numbers(line.text().split_whitespace())
        else {
            return Verdict::Passed;
        };
        let size = Bytes(size.value as u64);
        if self.last_size.replace(size) != Some(size) {
            let further = Estimate { value: many.value - one.value, ..Estimate::of(many) };
            self.pingpong.push(size, Estimate::of(one) * 0.5, line, findings);
            self.gap.push(size, further * (count.value - 1.0).recip(), line, findings);
            self.send.push(size, Estimate::of(send), line, findings);
            self.receive.push(size, Estimate::of(receive), line, findings);
        }
        Verdict::Taken
    }
}

fn numbers<'a, const N: usize>(cells: impl IntoIterator<Item = &'a str>) -> Option<[Printed; N]> {
    cells.into_iter().map(Printed::parse).collect::<Option<Vec<_>>>()?.try_into().ok()
}

impl OpenTable for Run {
    fn take(&mut self, line: &Line, findings: &mut Findings) -> Result<Verdict> {
        Ok(if self.file {
            self.file_line(line, findings)
        } else {
            self.console_line(line, findings)
        })
    }

    fn finish(self: Box<Self>, findings: &mut Findings) -> Result<()> {
        for timings in [self.pingpong, self.gap, self.send, self.receive] {
            timings.finish(findings);
        }
        Ok(())
    }
}
