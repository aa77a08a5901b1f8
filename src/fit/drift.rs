//! Taking out the drift that all points of a round share, by Tukey's median polish.
//!
//! A machine that changes pace between two states leaves each median near one or the other by
//! chance, most of all for costly points, which have few samples.

use fits::{median, quantile};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::measurements::{Point, Row};
use crate::observations::Kind;

/// Small and large messages drift differently, so each band of this many octaves has its own pace.
const OCTAVES: u32 = 4;
const FEWEST_IN_ROUND: usize = 5;
const PASSES: usize = 2;
/// Less variation among rounds than this is not worth the noise that removing it adds.
const LEAST_DRIFT: f64 = 0.02;

fn cell(row: &Row) -> (u32, u32) {
    ((row.point.size.0 / 16).max(1).ilog2() / OCTAVES, row.round)
}

/// Scales each row to the typical pace of its band. Only `fitted` rows decide the paces.
pub fn remove(fitted: &mut [Row], checks: &mut [Row]) {
    for _ in 0..PASSES {
        let paces = paces(fitted);
        for row in
            fitted.iter_mut().chain(checks.iter_mut()).filter(|row| Kind::of(&row.point).is_some())
        {
            // A delay is spun against the clock, so it does not drift.
            let pace = paces.get(&cell(row)).unwrap_or(&1.0);
            row.time = row.delay + (row.time - row.delay) * pace.recip();
        }
    }
}

fn paces(rows: &[Row]) -> FxHashMap<(u32, u32), f64> {
    let plain = || {
        rows.iter().filter(|row| {
            matches!(Kind::of(&row.point), Some(Kind::Pingpong | Kind::Batch | Kind::Window))
        })
    };
    let by_point = plain().map(|row| (row.point, row.time.0)).into_group_map();
    let typical: FxHashMap<Point, f64> =
        by_point.into_iter().filter_map(|(point, times)| Some((point, median(times)?))).collect();
    let ratios = plain()
        .map(|row| (cell(row), row.time.0 / typical[&row.point]))
        .filter(|ratio| ratio.1.is_normal());
    let cells =
        ratios.into_group_map().into_iter().filter(|(_, ratios)| ratios.len() >= FEWEST_IN_ROUND);
    let by_band = cells
        .filter_map(|((band, round), ratios)| Some((band, (round, median(ratios)?))))
        .into_group_map();

    let mut paces = FxHashMap::default();
    for (band, rounds) in by_band {
        let at = |share| quantile(rounds.iter().map(|round| round.1), share).unwrap_or(1.0);
        let usual = at(0.5);
        if at(0.9) - at(0.1) > LEAST_DRIFT * usual {
            paces.extend(rounds.iter().map(|&(round, pace)| ((band, round), pace / usual)));
        }
    }
    paces
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Bytes;
    use crate::Micros;

    #[test]
    fn a_point_seen_only_in_slow_rounds_gets_its_usual_time() {
        let row = |size: u64, round: u32| {
            let pace = if round >= 6 { 1.5 } else { 1.0 };
            Row { round, ..Row::new(Point::pingpong(Bytes(size)), Micros(pace * size as f64)) }
        };
        let mut fitted =
            (1..=8).cartesian_product(0..10).map(|(size, round)| row(size, round)).collect_vec();
        let mut checks = [row(20, 7), row(20, 9)];
        remove(&mut fitted, &mut checks);
        assert!(
            fitted
                .iter()
                .chain(&checks)
                .all(|row| (row.time.0 - row.point.size.as_f64()).abs() < 1e-9)
        );
    }
}
