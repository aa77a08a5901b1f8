//! The results of a replay as pictures.

use itertools::Itertools;
use plots::{Axis, Chart, Figure, HeatMap, Mark, Scale, Series};

use super::replay_tables::Results;
use super::simulate_plots::cables;
use crate::replay::RankTimes;
use crate::report::Plot;
use crate::trace::Order;
use crate::{Result, Time};

/// More cells than this would be smaller than two pixels.
const MOST_CELLS_ACROSS: usize = 256;

pub fn all(results: &Results) -> Result<Vec<Plot>> {
    let network = &results.replay.cluster.network;
    let cables = cables(network, &results.outcome.activity.channels(network), "over the run");
    let mut plots =
        vec![Plot::of("traffic".into(), &traffic(results))?, Plot::of("topology".into(), &cables)?];
    if results.replay.trace.order() != Order::Clock {
        plots.push(Plot::of("ranks".into(), &ranks(results))?);
    }
    Ok(plots)
}

fn traffic(results: &Results) -> HeatMap {
    let ranks = results.outcome.ranks.len();
    let per_cell = ranks.div_ceil(MOST_CELLS_ACROSS);
    let cells = results.outcome.connections().map(|(from, to, sums)| {
        ((from.index() / per_cell, to.index() / per_cell), sums.bytes.as_f64() / 1e6)
    });
    let cells = cells.into_grouping_map().sum().into_iter().sorted_by_key(|cell| cell.0);
    let each = if per_cell > 1 { format!(", {per_cell} ranks to a cell") } else { String::new() };
    HeatMap {
        title: format!("MB sent from each rank (row) to each (column){each}"),
        names: (0..ranks).step_by(per_cell).map(|rank| rank.to_string()).collect(),
        cells: cells.map(|((row, column), mb)| (row, column, mb)).collect(),
    }
}

fn ranks(results: &Results) -> Figure {
    let outcome = results.outcome;
    let series = |name, colour, mark, part: &dyn Fn(&RankTimes) -> Time| {
        let points =
            (0..).zip(&outcome.ranks).map(|(n, rank)| (f64::from(n), part(rank).us() / 1e3));
        Series::new(name, colour, mark, points)
    };
    let series = vec![
        series("computing", 0, Mark::Dots, &|rank| rank.computing),
        series("sending and receiving", 1, Mark::Crosses, &|rank| rank.overhead),
        series("waiting", 2, Mark::Rings, &|rank| outcome.waiting(rank)),
        series("the whole run", 3, Mark::Line, &|_| outcome.run_time),
        // A line of one point draws nothing, but leaves room for the legend.
        Series::new("", 0, Mark::Line, [(0.0, outcome.run_time.us() / 1e3 * 1.4)]),
    ];
    Figure {
        title: format!("Where each rank spends the run's {}", outcome.run_time),
        x: Axis::new("rank", Scale::FromZero),
        main: Chart { y: Axis::new("time (ms)", Scale::FromZero), series },
        lower: None,
        boundaries: Vec::new(),
    }
}
