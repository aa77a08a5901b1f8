//! The series that one table of another tool becomes.

use super::estimate::Estimate;
use super::findings::Findings;
use super::limits::{LARGEST_SIZE, LARGEST_WINDOW};
use crate::measurements::{Ack, Pattern, Point, Row, Series};
use crate::text::lines::Line;
use crate::{Bytes, Micros};

/// That of osu_bw, which streams of unknown window are taken to have.
pub const USUAL_WINDOW: u32 = 64;

/// Stands for a stream in which the closing acknowledgement has no share.
pub const LONG_WINDOW: u32 = 1024;

/// A first row this much slower than the next cannot be due to size.
const SET_UP_RATIO: f64 = 10.0;

#[derive(Clone)]
pub struct Timings {
    /// The end of the series' name, such as `osu_bw`.
    pub test: String,
    pub pairs: u32,
    pub rows: Vec<Row>,
    /// Where the table begins.
    pub line: usize,
    point: Point,
    cautions: Vec<String>,
}

impl Timings {
    pub fn new(test: impl Into<String>, pattern: Pattern, line: &Line) -> Timings {
        Timings {
            test: test.into(),
            pairs: 1,
            rows: Vec::new(),
            line: line.number,
            point: Point::new(pattern, Bytes::ZERO),
            cautions: Vec::new(),
        }
    }

    /// Other tools acknowledge a stream only after a whole window. Other patterns have none.
    pub fn with_window(mut self, window: u32) -> Timings {
        if self.is_stream() {
            // In so long a window the acknowledgement has no share left, so a longer one is no different.
            self.point =
                Point { window: window.clamp(1, LARGEST_WINDOW), ack: Ack::End, ..self.point };
        }
        self
    }

    pub fn is_stream(&self) -> bool {
        matches!(self.point.pattern, Pattern::Stream | Pattern::Bistream)
    }

    /// How many streams a tool's total bandwidth is the sum of.
    pub fn flows(&self) -> f64 {
        f64::from(self.pairs) * if self.point.pattern == Pattern::Bistream { 2.0 } else { 1.0 }
    }

    /// A warning to give if the table turns out to have rows.
    pub fn caution(&mut self, text: impl Into<String>) {
        self.cautions.push(text.into());
    }

    pub fn last_size(&self) -> Option<Bytes> {
        self.rows.last().map(|row| row.point.size)
    }

    pub fn push(&mut self, size: Bytes, time: Estimate, line: &Line, findings: &mut Findings) {
        if size > LARGEST_SIZE {
            findings.warn(line.number, &format!("a size above {LARGEST_SIZE} is left out"));
        } else if time.is_positive() {
            let row = Row::new(Point { size, ..self.point }, Micros(time.value));
            self.rows.push(Row { error: time.standard_error(), ..row });
        } else if size > Bytes::ZERO || time.value < 0.0 {
            findings.warn(line.number, "a time that is negative, zero, nan or endless is left out");
        }
    }

    /// Pushes `time`, or the redundant column if that agrees and is more precise.
    pub fn push_confirmed(&mut self, reading: &Reading, line: &Line, findings: &mut Findings) {
        let confirmed = reading.time.confirmed(&reading.redundant);
        if confirmed.is_none() {
            let text = "the bandwidth does not follow from the row's time or message rate, and is \
                        ignored; check that the log is as the tool wrote it";
            findings.warn(line.number, text);
        }
        self.push(reading.size, confirmed.unwrap_or(reading.time), line, findings);
    }

    pub fn finish(self, findings: &mut Findings) {
        if self.rows.is_empty() {
            return findings.skip(self.line, &self.test, "the table has no usable rows");
        }
        self.cautions.iter().for_each(|text| findings.warn(self.line, text));
        if let [first, second, ..] = &self.rows[..]
            && self.point.pattern == Pattern::Pingpong
            && first.point.size < second.point.size
            && first.time > second.time * SET_UP_RATIO
        {
            let text = "the first size is far slower than the next, so it probably includes \
                        set-up; run with a warm-up or more iterations";
            findings.warn(self.line, text);
        }
        let pairs = Some(self.pairs).filter(|&pairs| pairs > 1);
        findings.add(&self.test, Series { pairs, rows: self.rows, ..Series::default() });
    }
}

/// What one printed row says.
pub struct Reading {
    pub size: Bytes,
    /// From the column whose unit is beyond doubt.
    pub time: Estimate,
    /// The same time from another column, under each unit that it might be in.
    pub redundant: Vec<Estimate>,
}
