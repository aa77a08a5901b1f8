//! How much longer two messages that cross take than one alone.
//!
//! Where a processor does both the sending and the receiving, they slow each other. One-way
//! experiments cannot show that, since they never keep a rank at both.

use std::collections::BTreeMap;

use fits::median;
use itertools::Itertools;

use crate::Bytes;
use crate::calibration::{Cost, Parameter, Standing};
use crate::measurements::{Pattern, Point, Row};
use crate::observations::Kind;
use crate::table::rounded;

/// The ratio at each size: to a ping-pong, or to a stream if that is slower.
#[derive(Clone, Debug, Default)]
pub struct Duplex(BTreeMap<Bytes, f64>);

impl Duplex {
    pub fn of<'a>(rows: impl Iterator<Item = &'a Row> + Clone) -> Duplex {
        let times = |is_wanted: fn(&Point) -> bool| {
            let own = rows.clone().filter(move |row| is_wanted(&row.point));
            own.map(|row| (row.point.size, row.time.0)).into_group_map()
        };
        let crossing = times(|point| point.pattern == Pattern::Pingping);
        if crossing.is_empty() {
            return Duplex::default();
        }
        let mut alone = times(|point| point.pattern == Pattern::Pingpong);
        let mut streamed = times(|point| Kind::of(point) == Some(Kind::Batch));
        let ratio = |(size, times)| {
            let spacing = streamed.remove(&size).and_then(median).unwrap_or(0.0);
            Some((size, median(times)? / median(alone.remove(&size)?)?.max(spacing)))
        };
        let ratios = crossing.into_iter().filter_map(ratio);
        Duplex(ratios.filter(|(_, ratio)| Cost::try_from(*ratio).is_ok()).collect())
    }

    /// The median of a range of sizes, with its two neighbours if it has too few for one.
    pub fn between(&self, from: Bytes, end: Option<Bytes>) -> Parameter<Cost> {
        let own = self.0.range(from..).take_while(|(size, _)| end.is_none_or(|end| **size < end));
        let above = end.and_then(|end| self.0.range(end..).next());
        let neighbours = self.0.range(..from).next_back().into_iter().chain(above);
        let mut ratios = own.map(|(_, ratio)| *ratio).collect_vec();
        if ratios.len() < 3 {
            ratios.extend(neighbours.map(|(_, ratio)| *ratio));
        }
        let cost = |ratio| Cost(rounded(ratio, 3));
        let range = ratios.iter().copied().minmax().into_option();
        median(ratios).zip(range).map_or_else(Parameter::default, |(value, (low, high))| {
            Parameter::new(cost(value), Standing::Bounded).within(cost(low), cost(high))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_range_counts_each_of_its_sizes_and_neighbours_once() {
        let ratios = [(1, 1.1), (10, 3.0), (100, 1.2), (1000, 2.0)];
        let duplex = Duplex(ratios.map(|(size, ratio)| (Bytes(size), ratio)).into());
        let median = |from, end: Option<u64>| duplex.between(Bytes(from), end.map(Bytes)).value;
        assert_eq!(median(5, Some(50)), Some(Cost(1.2)));
        assert_eq!(median(500, None), Some(Cost(1.6)));
        assert_eq!(median(5, None), Some(Cost(2.0)));
    }
}
