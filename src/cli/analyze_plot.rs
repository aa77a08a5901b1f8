//! Analysis and simulation against load, as a picture.

use itertools::Itertools;
use plots::{Axis, Chart, Figure, Mark, Point, Scale, Series};

use super::analyze_tables::Results;
use crate::analysis::Finding;
use crate::table::significant;

pub fn delay_against_load(results: &Results) -> Figure {
    let load = |finding: &Finding| finding.estimate.load.map_or(1.0, |load| load.0);
    let findings =
        results.findings.iter().sorted_by(|a, b| load(a).total_cmp(&load(b))).collect_vec();
    let series = |name: &str, colour, mark, value: &dyn Fn(&Finding) -> Option<f64>| {
        let points = findings.iter().filter_map(|finding| Some((load(finding), value(finding)?)));
        let points = points.collect_vec();
        // A line through one point would not show.
        let mark = if points.len() == 1 && mark == Mark::Line { Mark::Rings } else { mark };
        Series::new(if points.is_empty() { "" } else { name }, colour, mark, points)
    };
    let simulated = findings.iter().filter_map(|finding| {
        let delay = finding.check()?.delay;
        let (y, half) = (delay.mean_delay_us?.0, delay.half_width_us);
        Some(Point { x: load(finding), y, interval: half.map(|half| (y - half.0, y + half.0)) })
    });
    let is_checked = findings.iter().any(|finding| finding.error().is_some());
    let saturation = results.saturation.map(|saturation| saturation.reported().0);
    let delays = vec![
        series("mean, by analysis", 0, Mark::Line, &|f| Some(f.estimate.delay?.mean().0)),
        Series::new(if is_checked { "mean, simulated" } else { "" }, 0, Mark::Dots, simulated),
        series("99th percentile, by analysis", 1, Mark::Line, &|f| {
            Some(f.estimate.percentiles()?[2].0)
        }),
        series("99th percentile, simulated", 1, Mark::Crosses, &|f| {
            Some(f.check()?.delay.p99_us?.0)
        }),
        // It draws nothing, but stretches the axis to saturation.
        Series::new("", 0, Mark::Line, saturation.map(|load| (load, f64::NAN))),
    ];
    let errors = vec![series("", 0, Mark::Dots, &|finding| Some(100.0 * finding.error()?))];
    let limit = saturation
        .map_or(String::new(), |load| format!(" (saturation at {})", significant(load, 3)));
    Figure {
        title: format!("Delay against load{limit}"),
        x: Axis::new("offered load (share of a link's rate)", Scale::FromZero),
        main: Chart { y: Axis::new("delay (µs)", Scale::Log), series: delays },
        lower: is_checked.then(|| Chart {
            y: Axis::new("error of the mean (%)", Scale::FromZero),
            series: errors,
        }),
        boundaries: saturation.map(|load| (load, load)).into_iter().collect(),
    }
}
