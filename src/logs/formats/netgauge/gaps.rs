//! The gap at each size, recovered from the running fit that Netgauge prints in its place.
//!
//! After each size, Netgauge prints the least-squares line g + G·s through all gaps since the last
//! protocol change. Such a line keeps the sum of the gaps, and also their sum weighted by size.
//! The first gives the newest gap from the earlier ones, and the second checks it.

use crate::Bytes;
use crate::logs::estimate::Estimate;

/// Netgauge refits at every size, so no real run comes near this many in one protocol.
const MOST_SIZES: usize = 4096;

/// g + G·s, in microseconds.
#[derive(Clone, Copy)]
pub struct Fit {
    pub fixed: Estimate,
    pub per_byte: Estimate,
}

impl Fit {
    fn at(&self, size: Bytes) -> Estimate {
        let rise = self.per_byte * size.as_f64();
        Estimate { value: self.fixed.value + rise.value, margin: self.fixed.margin + rise.margin }
    }
}

/// A copy of Netgauge's own list of gaps.
#[derive(Default)]
pub struct Gaps {
    list: Vec<(Bytes, Option<Estimate>)>,
    /// The index at which the current protocol begins. As in Netgauge, removals do not move it.
    start: usize,
    /// The largest size removed as an outlier, which may be the one about to be printed.
    removed: Option<Bytes>,
}

impl Gaps {
    pub fn remove(&mut self, size: Bytes) {
        if let Ok(index) = self.list.binary_search_by_key(&size, |entry| entry.0) {
            self.list.remove(index);
        }
        self.removed = self.removed.max(Some(size));
    }

    pub fn change_protocol_after(&mut self, size: Bytes) {
        self.start = self.list.partition_point(|entry| entry.0 <= size);
    }

    /// The gaps that the fit up to this size reveals. There are none if it is not the line expected.
    pub fn add(&mut self, size: Bytes, fit: Option<Fit>) -> Vec<(Bytes, Estimate)> {
        if self.removed == Some(size) {
            return Vec::new();
        }
        self.list.push((size, None));
        let start = self.start.min(self.list.len() - 1);
        let range = &mut self.list[start..];
        let Some(fit) = fit.filter(|_| range.len() <= MOST_SIZES) else { return Vec::new() };
        if range.len() == 2 {
            let unknown = range.iter_mut().filter(|entry| entry.1.is_none());
            return unknown.map(|(size, gap)| (*size, *gap.insert(fit.at(*size)))).collect();
        }
        let Some((newest, earlier)) = range.split_last_mut() else { return Vec::new() };
        let solve = |weight: &dyn Fn(Bytes) -> f64| {
            earlier.iter().try_fold(fit.at(size), |sum, &(other, gap)| {
                let (line, share) = (fit.at(other), weight(other) / weight(size));
                let value = sum.value + (line.value - gap?.value) * share;
                Some(Estimate { value, margin: sum.margin + 2.0 * line.margin })
            })
        };
        let (gap, check) = (solve(&|_| 1.0), solve(&Bytes::as_f64));
        newest.1 = gap;
        let inherited =
            earlier.iter().filter_map(|entry| Some(entry.1?.margin)).fold(0.0, f64::max);
        let agree = |(gap, check): &(Estimate, Estimate)| {
            (gap.value - check.value).abs() <= 4.0 * (gap.margin + inherited)
        };
        let widened =
            |(gap, _): (Estimate, _)| (size, Estimate { margin: gap.margin + inherited, ..gap });
        gap.zip(check).filter(agree).map(widened).into_iter().collect()
    }
}
