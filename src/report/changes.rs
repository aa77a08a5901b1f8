//! Two calibrations in one picture.

use plots::{Axis, Chart, Figure, Mark, Scale, Series};

use crate::compare::{Curve, CurvePoint};
use crate::observations::Kind;

/// Both times of each experiment, above their change and the band that counts as none.
pub fn figure(title: String, names: [&str; 2], curves: &[Curve], threshold: f64) -> Figure {
    let (mut times, mut changes) = (Vec::new(), Vec::new());
    for (colour, curve) in curves.iter().enumerate() {
        let experiment = if curve.kind == Kind::Pingpong { "ping-pong" } else { "stream" };
        let series = |name: String, mark, y: &dyn Fn(&CurvePoint) -> f64| {
            Series::new(
                name,
                colour,
                mark,
                curve.sizes.iter().map(|point| (point.size.as_f64(), y(point))),
            )
        };
        times.push(series(format!("{experiment}, {}", names[0]), Mark::Line, &|point| {
            point.before_us
        }));
        times.push(series(format!("{experiment}, {}", names[1]), Mark::Dots, &|point| {
            point.after_us
        }));
        changes.push(series(String::new(), Mark::Dots, &|point| 100.0 * point.change()));
        let allowed = |point: &CurvePoint| 1.0 + threshold.max(point.noise);
        changes.push(series(String::new(), Mark::Line, &|point| 100.0 * (allowed(point) - 1.0)));
        changes.push(series(String::new(), Mark::Line, &|point| {
            100.0 * (allowed(point).recip() - 1.0)
        }));
    }
    Figure {
        title,
        x: Axis::new("message size, bytes", Scale::Binary),
        main: Chart { y: Axis::new("time per message, µs", Scale::Log), series: times },
        lower: Some(Chart { y: Axis::new("change, noise, %", Scale::FromZero), series: changes }),
        boundaries: Vec::new(),
    }
}
