//! Repeated timings of each point, reduced to a median and its standard error.

use fits::{Summary, median};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::Bytes;
use crate::measurements::{Ack, Pattern, Point, Row};
use crate::model::Micros;

/// With more points than this, sizes within [`POOL_RATIO`] of each other count as one.
const MOST_POINTS: usize = 4000;
const POOL_RATIO: f64 = 1.005;

/// The experiments that the model predicts.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Pingpong,
    /// A stream acknowledged at the end of each window.
    Batch,
    /// A stream with a sliding window.
    Window,
    /// A stream with a delay before each send.
    Delay,
    SendCall,
    LateReceive,
    FanIn,
    FanOut,
}

impl Kind {
    pub fn of(point: &Point) -> Option<Kind> {
        Some(match point.pattern {
            Pattern::Pingpong => Kind::Pingpong,
            Pattern::Stream if point.delay.ps() > 0 => Kind::Delay,
            Pattern::Stream if point.ack == Ack::End => Kind::Batch,
            Pattern::Stream => Kind::Window,
            Pattern::SendCall => Kind::SendCall,
            Pattern::LateReceive => Kind::LateReceive,
            Pattern::FanIn => Kind::FanIn,
            Pattern::FanOut => Kind::FanOut,
            Pattern::LateMatch | Pattern::Race | Pattern::Pingping | Pattern::Bistream => {
                return None;
            }
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation {
    pub point: Point,
    pub kind: Kind,
    pub time: Micros,
    /// The standard error of `time`, or 0 if nothing shows it.
    pub error: Micros,
    /// The delay achieved.
    pub delay: Micros,
}

impl Observation {
    pub fn size(&self) -> Bytes {
        self.point.size
    }

    /// The 95% interval of `time`.
    pub fn interval(&self) -> (Micros, Micros) {
        (Micros((self.time - self.error * 1.96).0.max(0.0)), self.time + self.error * 1.96)
    }
}

/// One observation for each point that the model predicts, by rising size.
pub fn observe<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Vec<Observation> {
    let settings = |row: &Row| Point { size: Bytes::ZERO, ..row.point };
    let mut rows: Vec<&Row> =
        rows.into_iter().filter(|row| Kind::of(&row.point).is_some()).collect();
    rows.sort_unstable_by_key(|row| (settings(row), row.point.size));

    let pooled = rows.chunk_by(|a, b| a.point == b.point).nth(MOST_POINTS).is_some();
    let pool = |row: &Row| match pooled {
        true => (row.point.size.as_f64().ln_1p() / POOL_RATIO.ln()) as u64,
        false => row.point.size.0,
    };
    let groups = rows
        .chunk_by(|a, b| a.point == b.point || (settings(a) == settings(b) && pool(a) == pool(b)));
    groups.filter_map(summarize).sorted_by_key(|seen| (seen.size(), seen.point)).collect()
}

fn summarize(rows: &[&Row]) -> Option<Observation> {
    let point = rows[rows.len() / 2].point;
    let summary = Summary::of(&rows.iter().map(|row| row.time.0).collect_vec())?;
    let stated_error = median(rows.iter().map(|row| row.error.0))? / (rows.len() as f64).sqrt();
    Some(Observation {
        point,
        kind: Kind::of(&point)?,
        time: Micros(summary.median),
        error: Micros(summary.error.max(stated_error)),
        delay: Micros(median(rows.iter().map(|row| row.delay.0))?),
    })
}
