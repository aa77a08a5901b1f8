//! Experiments whose time is a straight line in the size, within a regime.

use fits::{Boundary, Datum, Line, fit_line, segment};
use itertools::Itertools;

use super::ClassData;
use super::scatter::with_steady_errors;
use crate::Bytes;
use crate::observations::{Kind, LEAST_ERROR, Observation};

/// A log of two dozen sizes supports fewer regimes than a run that measured around each boundary.
const MOST_REGIMES_IN_LOGS: usize = 7;
const MOST_REGIMES: usize = 12;
/// A bend smaller than this is not worth a regime.
const RESOLUTION: f64 = 0.001;
/// Streams vary more than ping-pongs from size to size, so they have less say in the boundaries.
const STREAM_DISCOUNT: f64 = 3.0;

/// Much of an error is drift that neighbouring sizes share. So this much of it is taken as certain,
/// and the residuals say if there is more.
const OWN_NOISE: f64 = 0.3;

fn curve<'a>(data: impl IntoIterator<Item = &'a Observation>, discount: f64) -> Vec<Datum> {
    let data = data.into_iter().collect_vec();
    // The largest sizes get the fewest samples, and must not lose their say for that.
    let usual = fits::median(data.iter().map(|seen| seen.relative_error())).unwrap_or(0.0);
    let error = |seen: &Observation| OWN_NOISE * seen.error.0.min(2.0 * usual * seen.time.0);
    let datum = |seen: &Observation| Datum {
        x: seen.size().as_f64(),
        y: if seen.kind == Kind::Delay { seen.time - seen.delay } else { seen.time }.0,
        sigma: discount * (error(seen).hypot(RESOLUTION * seen.time.0) + LEAST_ERROR.0),
    };
    data.into_iter().map(datum).collect()
}

/// The line through one kind of experiment, less any delay.
pub fn line_through<'a>(
    data: impl IntoIterator<Item = &'a Observation>,
    kind: Kind,
) -> Option<Line> {
    fit_line(&curve(data.into_iter().filter(|seen| seen.kind == kind), 1.0))
}

/// The last size known to be below each boundary, and the first known to be above it.
pub fn boundaries(
    data: &[Observation],
    eager_limit: Option<Bytes>,
    most_regimes: usize,
) -> Vec<(Bytes, Bytes)> {
    let of_kind = |kind: Kind| data.iter().filter(move |seen| seen.kind == kind);
    // A sliding stream lies on a line only for one window, so the largest stands for them all.
    let window = of_kind(Kind::Window).map(|seen| seen.point.window).max();
    // Batches show changes that noise hides in the ping-pongs, but they also bend wherever another
    // stage takes over. So exact ping-pongs are joined by delayed streams, which do not.
    let noise = fits::median(of_kind(Kind::Pingpong).map(Observation::relative_error));
    let preferred =
        if noise.is_some_and(|noise| noise < RESOLUTION) { Kind::Delay } else { Kind::Batch };
    let streams =
        match [preferred, Kind::Batch].into_iter().find(|&kind| of_kind(kind).next().is_some()) {
            Some(kind) => curve(of_kind(kind), STREAM_DISCOUNT),
            None => curve(
                of_kind(Kind::Window).filter(|seen| Some(seen.point.window) == window),
                STREAM_DISCOUNT,
            ),
        };
    let calls =
        [Kind::SendCall, Kind::LateReceive].map(|kind| curve(of_kind(kind), STREAM_DISCOUNT));
    let mut curves = vec![curve(of_kind(Kind::Pingpong), 1.0), streams];
    // A log times the calls alone, where a live run sees their boundaries in its streams.
    if of_kind(Kind::SendCall).next().is_some() {
        curves.extend(calls);
    }
    curves.retain(|curve| curve.len() > 1);
    // The first curve offers the places to cut, so it must not be much the poorest.
    let richest = curves.iter().map(Vec::len).max().unwrap_or(0);
    curves.sort_by_key(|curve| 4 * curve.len() < richest);

    let forced = eager_limit.map(|limit| limit.as_f64() + 1.0).into_iter().collect_vec();
    let sizes = |Boundary { below, from }| match eager_limit {
        Some(limit) if (below..from).contains(&limit.as_f64()) => (limit, limit + Bytes(1)),
        _ => (Bytes(below as u64), Bytes(from as u64)),
    };
    segment(&curves, &forced, most_regimes).into_iter().map(sizes).collect()
}

pub(super) fn regimes(class: &ClassData, eager_limit: Option<Bytes>) -> Vec<(Bytes, Bytes)> {
    let sizes = class.seen.iter().map(Observation::size).dedup().count();
    boundaries(
        &with_steady_errors(&class.seen),
        eager_limit,
        if sizes > 32 { MOST_REGIMES } else { MOST_REGIMES_IN_LOGS },
    )
}
