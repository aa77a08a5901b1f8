//! Repeated timings of each point, reduced to a median and its standard error.

use fits::{Summary, median};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::measurements::{Ack, Pattern, Point, Row};
use crate::{Bytes, Micros};

/// With more points than this, sizes within [`POOL_RATIO`] of each other count as one.
const MOST_POINTS: usize = 4000;
const POOL_RATIO: f64 = 1.005;

/// Clocks count picoseconds, so nothing is known better than this.
pub(crate) const LEAST_ERROR: Micros = Micros(1e-6);

/// The experiments that the model predicts.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    /// Half a round trip.
    Pingpong,
    /// A stream acknowledged at the end of each window.
    Batch,
    /// A stream with a sliding window.
    Window,
    /// A stream with a delay before each send.
    Delay,
    /// A send call alone.
    SendCall,
    /// A receive whose message has already arrived.
    LateReceive,
    /// Many senders to one receiver.
    FanIn,
    /// One sender to many receivers.
    FanOut,
}

impl Kind {
    /// `None` for a pattern that the model does not cover.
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

/// All timings of one point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation {
    /// The settings.
    pub point: Point,
    /// The experiment that they make.
    pub kind: Kind,
    /// The median.
    pub time: Micros,
    /// The standard error of `time`, or 0 if nothing shows it.
    pub error: Micros,
    /// The delay achieved.
    pub delay: Micros,
}

impl Observation {
    /// The size of its messages.
    pub fn size(&self) -> Bytes {
        self.point.size
    }

    /// `error` as a share of `time`.
    pub fn relative_error(&self) -> f64 {
        self.error.0 / (self.time + LEAST_ERROR).0
    }

    /// The 95% interval of `time`.
    pub fn interval(&self) -> (Micros, Micros) {
        (Micros((self.time - self.error * 1.96).0.max(0.0)), self.time + self.error * 1.96)
    }
}

/// One observation for each point that the model predicts, by rising size.
pub fn observe<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Vec<Observation> {
    let rows = rows.into_iter().filter(|row| Kind::of(&row.point).is_some()).collect_vec();
    let mut points = FxHashSet::default();
    let pooled = rows.iter().any(|row| points.insert(row.point) && points.len() > MOST_POINTS);
    let pool = |size: Bytes| match pooled {
        true => Bytes((size.as_f64().ln_1p() / POOL_RATIO.ln()) as u64),
        false => size,
    };
    // Sorting millions of rows instead would miss the cache at every comparison.
    let mut groups: FxHashMap<Point, Vec<&Row>> = FxHashMap::default();
    for row in rows {
        groups.entry(Point { size: pool(row.point.size), ..row.point }).or_default().push(row);
    }
    let observations = groups.into_values().filter_map(|rows| summarize(&rows));
    observations.sorted_by_key(|seen| (seen.size(), seen.point)).collect()
}

fn summarize(rows: &[&Row]) -> Option<Observation> {
    let mut sizes = rows.iter().map(|row| row.point.size).collect_vec();
    let point = Point { size: *sizes.select_nth_unstable(rows.len() / 2).1, ..rows[0].point };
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
