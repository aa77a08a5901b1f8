//! The raw samples of SimGrid's platform calibration: call, bytes, start and duration in seconds.

use crate::logs::Options;
use crate::logs::estimate::Estimate;
use crate::logs::findings::Findings;
use crate::logs::grid::CUT_SHORT;
use crate::logs::scan::{Format, OpenTable, Opening, Verdict};
use crate::logs::timings::Timings;
use crate::measurements::Pattern;
use crate::text::cells::{Cells, SEPARATORS};
use crate::text::lines::Line;
use crate::text::numbers::{self, Notation, Printed};
use crate::{Bytes, Error, Result};

const UNPAIRED: &str = "half of a ping-pong is missing, and the other half is left out";

pub struct Simgrid<'a>(pub &'a Options);

impl Format for Simgrid<'_> {
    fn look(&mut self, line: &Line) -> Opening {
        if !pattern!(r#"(?i)^[\s"]*MPI_\w+(?:[\s",;|]+\d[\d.,e+-]*){3}[\s",;|]*$"#)
            .is_match(line.text())
        {
            return Ok(None);
        }
        let mut splits = SEPARATORS.into_iter().map(|separator| Cells::of(line.text(), separator));
        let Some(cells) = splits.find(|cells| cells.count() >= 4) else { return Ok(None) };
        Ok(Some(Box::new(Samples {
            notation: Notation::new(self.0.decimal_mark, cells.separator),
            cells,
            pingpong: Timings::new("simgrid_pingpong", Pattern::Pingpong, line),
            isend: Timings::new("simgrid_isend", Pattern::SendCall, line),
            recv: Timings::new("simgrid_recv", Pattern::LateReceive, line),
            send: None,
            other_calls: None,
            before: Before::Nothing,
            lone_receives: 0,
            doubtful_receives: 0,
            exponents: false,
        })))
    }
}

/// What the previous line was.
#[derive(Clone, Copy, PartialEq)]
enum Before {
    Nothing,
    Sample,
    /// No sample of a known call, so perhaps what is left of a send.
    Debris,
}

struct Samples {
    cells: Cells,
    notation: Notation,
    pingpong: Timings,
    isend: Timings,
    recv: Timings,
    /// A send whose reply is the next row. The two durations add up to the round trip.
    send: Option<(Bytes, Estimate)>,
    other_calls: Option<(usize, String)>,
    before: Before,
    /// How many receives plainly answered no send, and how many followed what may have been one.
    lone_receives: usize,
    doubtful_receives: usize,
    /// Whether durations have been written with exponents, which a cut line then lacks.
    exponents: bool,
}

impl Samples {
    fn sample(&mut self) -> Result<(Bytes, Printed)> {
        self.cells.check_width(4)?;
        let size = numbers::size(self.cells.get(1), Bytes(1));
        size.zip(self.notation.number(self.cells.get(3))?).ok_or_else(|| {
            Error::new(
                "the row is not a call, a size, a start and a duration",
                "repair or remove it",
            )
        })
    }

    fn is_whole(&self) -> bool {
        let duration = self.cells.get(3);
        !duration.is_empty() && (!self.exponents || pattern!(r"[eE][+-]\d\d$").is_match(duration))
    }
}

impl OpenTable for Samples {
    fn take(&mut self, line: &Line, findings: &mut Findings) -> Result<Verdict> {
        self.cells.split(line.text());
        let call = self.cells.get(0);
        if !call.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("MPI_"))
            || call.contains(' ')
        {
            // A reply to a send that is past reading must not pass for a late receive.
            if let Some(size) =
                numbers::size(self.cells.get(1), Bytes(1)).filter(|_| self.cells.count() == 4)
            {
                self.send = Some((size, Estimate { value: f64::NAN, margin: 0.0 }));
            }
            if !line.text().trim().is_empty() {
                self.before = Before::Debris;
            }
            return Ok(Verdict::Passed);
        }
        if !line.ended && !self.is_whole() {
            findings.warn(line.number, CUT_SHORT);
            return Ok(Verdict::Taken);
        }
        self.exponents = self.cells.get(3).contains(['e', 'E']);
        let (size, seconds) = self.sample()?;
        let time = Estimate::of(seconds) * 1e6;
        let call = self.cells.get(0);
        let is = |name: &str| call.eq_ignore_ascii_case(name);
        let before = std::mem::replace(&mut self.before, Before::Sample);
        self.doubtful_receives += usize::from(is("MPI_Recv") && before == Before::Debris);
        match self.send.take() {
            Some((sent, send)) if is("MPI_Recv") && sent == size => {
                let both = Estimate {
                    value: send.value + time.value,
                    margin: send.margin.hypot(time.margin),
                };
                self.pingpong.push(size, both * 0.5, line, findings);
                return Ok(Verdict::Taken);
            }
            Some(_) => findings.warn(line.number, UNPAIRED),
            None => {}
        }
        if is("MPI_Send") {
            self.send = Some((size, time));
        } else if is("MPI_Recv") {
            self.lone_receives += usize::from(before == Before::Sample);
            self.recv.push(size, time, line, findings);
        } else if is("MPI_Isend") {
            self.isend.push(size, time, line, findings);
        } else {
            self.before = Before::Debris;
            self.other_calls.get_or_insert_with(|| (line.number, format!("SimGrid {call}")));
        }
        Ok(Verdict::Taken)
    }

    fn finish(mut self: Box<Self>, findings: &mut Findings) -> Result<()> {
        self.notation.finish()?;
        // A file of receives has as many as one of ping-pongs; a few are replies that lost their sends.
        let replies = self.pingpong.rows.len() + self.doubtful_receives;
        let strays = !self.recv.rows.is_empty() && (2 * self.lone_receives).max(1) <= replies;
        if strays {
            self.recv.rows.clear();
        }
        if strays || self.send.is_some() {
            findings.warn(self.pingpong.line, UNPAIRED);
        }
        if let Some((line, call)) = &self.other_calls {
            findings.skip(*line, call, "that call is not modelled");
        }
        let found =
            [self.pingpong, self.isend, self.recv].into_iter().filter(|t| !t.rows.is_empty());
        found.for_each(|timings| timings.finish(findings));
        Ok(())
    }
}
