//! Time against size in outline, for comparing runs that need not share their sizes.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::Bytes;
use crate::measurements::{Pattern, Point, Series};

const KNOTS_PER_OCTAVE: f64 = 4.0;

/// Small, medium and large sizes are compared apart, since latency or bandwidth may differ alone.
const BANDS: usize = 3;

/// The logarithms of size and of median time, in rising order of size.
#[derive(Clone, Debug)]
pub struct Curve(Vec<(f64, f64)>);

/// A curve for each setting, which is a point whose size is zero.
pub fn curves(series: &Series) -> BTreeMap<Point, Curve> {
    let mut bins: FxHashMap<(Point, u32), (Vec<f32>, Vec<f32>)> = FxHashMap::default();
    for row in
        series.rows.iter().filter(|row| row.time.0 > 0.0 && row.point.pattern != Pattern::Race)
    {
        let size = row.point.size.as_f64().ln_1p();
        let bin = (size / 2f64.ln() * KNOTS_PER_OCTAVE).round() as u32;
        let (sizes, times) =
            bins.entry((Point { size: Bytes::ZERO, ..row.point }, bin)).or_default();
        sizes.push(size as f32);
        times.push(row.time.0.ln() as f32);
    }
    let mut curves = BTreeMap::new();
    for ((setting, _), (mut sizes, mut times)) in bins.into_iter().sorted_by_key(|bin| bin.0) {
        let knot = (median(&mut sizes), median(&mut times));
        curves.entry(setting).or_insert(Curve(Vec::new())).0.push(knot);
    }
    curves
}

fn median(values: &mut [f32]) -> f64 {
    let (lower, upper) = ((values.len() - 1) / 2, values.len() / 2);
    let mut at = |index| f64::from(*values.select_nth_unstable_by(index, f32::total_cmp).1);
    (at(lower) + at(upper)) / 2.0
}

impl Curve {
    fn first(&self) -> (f64, f64) {
        self.0[0]
    }

    fn last(&self) -> (f64, f64) {
        self.0[self.0.len() - 1]
    }

    /// The time of the smallest message, in microseconds.
    pub fn latency(&self) -> f64 {
        self.first().1.exp()
    }

    /// Bytes per microsecond at the largest size.
    pub fn bandwidth(&self) -> f64 {
        self.last().0.exp_m1() / self.last().1.exp()
    }

    fn at(&self, size: f64) -> Option<f64> {
        let next = self.0.partition_point(|knot| knot.0 < size);
        let above = *self.0.get(next)?;
        if above.0 == size {
            return Some(above.1);
        }
        let below = self.0[next.checked_sub(1)?];
        Some(below.1 + (above.1 - below.1) * (size - below.0) / (above.0 - below.0))
    }

    /// The log of this curve's time over the other's, at the largest size that both reach.
    pub fn large_size_excess(&self, other: &Curve) -> Option<f64> {
        let size = self.last().0.min(other.last().0);
        Some(self.at(size)? - other.at(size)?)
    }

    /// The log of the ratio by which the curves differ steadily over some band of sizes.
    pub fn distance(&self, other: &Curve) -> f64 {
        let sizes = self.0.iter().merge_by(&other.0, |a, b| a.0 < b.0).map(|knot| knot.0).dedup();
        let mut excess: Vec<_> =
            sizes.filter_map(|size| Some((self.at(size)? - other.at(size)?) as f32)).collect();
        if excess.is_empty() {
            return self.misfit_across_gap(other);
        }
        let length = excess.len().div_ceil(BANDS);
        let steady = |band: &mut [f32]| {
            let centre = median(band);
            band.iter_mut().for_each(|excess| *excess = (*excess - centre as f32).abs());
            centre.abs() - median(band)
        };
        excess.chunks_mut(length).map(steady).fold(0.0, f64::max)
    }

    /// Curves with no size in common fit together if time rises between them, at most as size does.
    fn misfit_across_gap(&self, other: &Curve) -> f64 {
        let (low, high) =
            if self.last().0 < other.first().0 { (self, other) } else { (other, self) };
        let (run, rise) = (high.first().0 - low.last().0, high.first().1 - low.last().1);
        (-rise).max(rise - run).max(0.0)
    }
}
