//! Measured points against the closed form and the simulator, for one pair of ranks.

use itertools::Itertools;
use plots::{Axis, Chart, Figure, Mark, Scale, Series};

use super::ClassReport;
use crate::measurements::{Ack, Point};
use crate::observations::{Kind, Observation};
use crate::verify::{Basis, Comparison, simulate};
use crate::{Bytes, Micros, Result};

const CURVE_POINTS: usize = 160;
/// The simulator runs every so many points of a curve.
const SIMULATED_STRIDE: usize = 4;
const MOST_DOTS: usize = 600;
const MOST_FAMILIES: usize = 4;
const GREY: usize = 6;

pub fn figures(class: &ClassReport) -> Result<Vec<(&'static str, Figure)>> {
    let figures = [
        ("latency", latency(class)?),
        ("bandwidth", bandwidth(class)?),
        ("window", window(class)?),
        ("delay", delay(class)?),
    ];
    Ok(figures.into_iter().filter_map(|(name, figure)| Some((name, figure?))).collect())
}

/// How points and times map to a figure's axes.
pub struct Layout<'a> {
    pub class: &'a ClassReport<'a>,
    pub x: &'a dyn Fn(&Point) -> f64,
    pub y: &'a dyn Fn(&Point, Micros) -> f64,
}

/// Measurements that share a colour, and the points of the curve that goes with them.
pub struct Family<'a> {
    pub name: String,
    pub measured: Vec<&'a Comparison>,
    pub curve: Vec<Point>,
}

impl ClassReport<'_> {
    /// Each observation once, against the calibration itself.
    pub(super) fn compared(&self, wanted: impl Fn(&Observation) -> bool) -> Vec<&Comparison> {
        self.verification
            .comparisons
            .iter()
            .filter(|c| c.basis != Basis::LeftOut && wanted(&c.seen))
            .collect()
    }

    /// Sizes over the range of these points, with both sides of every boundary.
    pub(super) fn sizes(&self, measured: &[&Comparison]) -> Vec<Bytes> {
        let Some((first, last)) = measured.iter().map(|c| c.seen.size()).minmax().into_option()
        else {
            return Vec::new();
        };
        let edges = self
            .machine
            .regimes
            .iter()
            .skip(1)
            .flat_map(|regime| [regime.earliest_from - Bytes(1), regime.from]);
        let spread =
            spread(first.as_f64().max(1.0), last.as_f64()).map(|size| Bytes(size.round() as u64));
        spread
            .chain(edges)
            .chain([first])
            .filter(|size| (first..=last).contains(size))
            .sorted()
            .dedup()
            .collect()
    }

    pub(super) fn boundaries(&self) -> Vec<(f64, f64)> {
        self.machine
            .regimes
            .iter()
            .skip(1)
            .map(|regime| (regime.earliest_from.as_f64(), regime.from.as_f64()))
            .collect()
    }
}

fn spread(first: f64, last: f64) -> impl Iterator<Item = f64> {
    (0..=CURVE_POINTS)
        .map(move |step| first * (last / first).powf(step as f64 / CURVE_POINTS as f64))
}

impl Layout<'_> {
    /// `None` if nothing was measured.
    pub fn figure(
        &self,
        title: &str,
        x: Axis,
        y: Axis,
        families: &[Family],
    ) -> Result<Option<Figure>> {
        let (mut series, mut residuals) = (Vec::new(), Vec::new());
        let mut has_unseen = false;
        for (colour, family) in
            families.iter().filter(|family| !family.measured.is_empty()).enumerate()
        {
            let place = |point: &Point, time: Option<Micros>| {
                Some(((self.x)(point), (self.y)(point, time?)))
            };
            let predicted = family
                .curve
                .iter()
                .filter_map(|point| place(point, self.class.machine.predict(point)));
            series.push(Series::new("", colour, Mark::Line, predicted));
            let stride = if family.curve.len() > 40 { SIMULATED_STRIDE } else { 1 };
            let sparse = family.curve.iter().copied().step_by(stride);
            let simulated = sparse.clone().zip(simulate(&self.class.machine, sparse)?);
            series.push(Series::new(
                "",
                colour,
                Mark::Crosses,
                simulated.filter_map(|(point, time)| place(&point, time)),
            ));

            for (basis, name, mark) in
                [(Basis::Fitted, &*family.name, Mark::Dots), (Basis::Unseen, "", Mark::Rings)]
            {
                let stride = family.measured.len().div_ceil(MOST_DOTS);
                let own = family
                    .measured
                    .iter()
                    .filter(|c| c.basis == basis)
                    .step_by(stride)
                    .collect_vec();
                has_unseen |= basis == Basis::Unseen && !own.is_empty();
                let name = match family.measured.iter().all(|c| c.basis == basis) {
                    true => &family.name,
                    false if own.is_empty() => "",
                    false => name,
                };
                series.push(Series::new(name, colour, mark, own.iter().map(|c| self.dot(&c.seen))));
                let residual =
                    |c: &&&Comparison| (self.dot(&c.seen).x, 100.0 * c.error(c.closed_form));
                residuals.push(Series::new("", colour, mark, own.iter().map(residual)));
            }
        }
        if series.is_empty() {
            return Ok(None);
        }
        let keys = [
            ("kept from the fit", Mark::Rings),
            ("closed form", Mark::Line),
            ("simulator", Mark::Crosses),
        ];
        series.extend(
            keys.iter()
                .skip(usize::from(!has_unseen))
                .map(|&(name, mark)| Series::key(name, GREY, mark)),
        );
        Ok(Some(Figure {
            title: format!("{title}: {}", self.class.data.name),
            x,
            main: Chart { y, series },
            lower: Some(Chart {
                y: Axis::new("model error, %", Scale::FromZero),
                series: residuals,
            }),
            boundaries: Vec::new(),
        }))
    }

    fn dot(&self, seen: &Observation) -> plots::Point {
        let point = Point { delay: seen.delay.into(), ..seen.point };
        let (low, high) = seen.interval();
        let interval = Some(((self.y)(&point, low), (self.y)(&point, high)));
        plots::Point { x: (self.x)(&point), y: (self.y)(&point, seen.time), interval }
    }
}

pub fn by_size(
    class: &ClassReport,
    title: &str,
    y: Axis,
    value: &dyn Fn(&Point, Micros) -> f64,
    families: &[Family],
) -> Result<Option<Figure>> {
    let layout = Layout { class, x: &|point| point.size.as_f64(), y: value };
    let figure =
        layout.figure(title, Axis::new("message size, bytes", Scale::Binary), y, families)?;
    Ok(figure.map(|figure| Figure { boundaries: class.boundaries(), ..figure }))
}

/// One experiment over all sizes. The curve takes the settings of the nearest measurement.
pub fn over_sizes<'a>(
    class: &'a ClassReport,
    name: &str,
    wanted: impl Fn(&Observation) -> bool,
) -> Family<'a> {
    let measured = class.compared(wanted);
    let nearest = |size: Bytes| {
        measured.iter().map(|c| c.seen.point).min_by_key(|point| point.size.0.abs_diff(size.0))
    };
    let curve = class
        .sizes(&measured)
        .into_iter()
        .filter_map(|size| Some(Point { size, ..nearest(size)? }))
        .collect();
    Family { name: name.into(), measured, curve }
}

fn latency(class: &ClassReport) -> Result<Option<Figure>> {
    let families = [over_sizes(class, "measured", |seen| seen.kind == Kind::Pingpong)];
    by_size(
        class,
        "Ping-pong",
        Axis::new("one-way time, µs", Scale::Log),
        &|_, time| time.0,
        &families,
    )
}

fn bandwidth(class: &ClassReport) -> Result<Option<Figure>> {
    let widest =
        class.compared(|seen| seen.kind == Kind::Window).iter().map(|c| c.seen.point.window).max();
    let streams = match class.compared(|seen| seen.kind == Kind::Batch).is_empty() {
        true => over_sizes(class, "stream", |seen| {
            seen.kind == Kind::Window && Some(seen.point.window) == widest
        }),
        false => over_sizes(class, "stream", |seen| seen.kind == Kind::Batch),
    };
    let families = [over_sizes(class, "ping-pong", |seen| seen.kind == Kind::Pingpong), streams];
    by_size(
        class,
        "Bandwidth",
        Axis::new("MB/s", Scale::Log),
        &|point, time| point.size.as_f64() / time.0,
        &families,
    )
}

/// Groups measurements into a few bands of size, each with the curve of its middle size.
///
/// Sizes within a band differ, so `vary` and the layout work in times relative to the model's
/// for that size.
pub fn bands<'a>(
    measured: &[&'a Comparison],
    vary: impl Fn(Point, &[&Comparison]) -> Vec<Point>,
) -> Vec<Family<'a>> {
    let sizes = measured.iter().map(|c| c.seen.size()).sorted().dedup().collect_vec();
    let family = |band: &[Bytes]| {
        let own = measured
            .iter()
            .copied()
            .filter(|c| band.binary_search(&c.seen.size()).is_ok())
            .collect_vec();
        let (first, last) = (band[0], band[band.len() - 1]);
        let name = if first == last { first.to_string() } else { format!("{first} to {last}") };
        Family {
            name,
            curve: vary(Point { size: band[band.len() / 2], ..own[0].seen.point }, &own),
            measured: own,
        }
    };
    sizes.chunks(sizes.len().div_ceil(MOST_FAMILIES).max(1)).map(family).collect()
}

fn window(class: &ClassReport) -> Result<Option<Figure>> {
    let vary = |point: Point, own: &[&Comparison]| {
        let widest = own.iter().map(|c| c.seen.point.window).max().unwrap_or(1);
        spread(1.0, widest.into())
            .map(|window| Point { window: window.round() as u32, ..point })
            .dedup()
            .collect()
    };
    let round_trip = |point: &Point| {
        class.machine.predict(&Point::stream(point.size, 1, Ack::Each)).unwrap_or_default().0
    };
    let layout = Layout {
        class,
        x: &|point| point.window.into(),
        y: &|point, time| time.0 / round_trip(point),
    };
    let (x, y) = (
        Axis::new("window, messages", Scale::Binary),
        Axis::new("time per message / modelled round trip", Scale::FromZero),
    );
    layout.figure(
        "Sliding window",
        x,
        y,
        &bands(&class.compared(|seen| seen.kind == Kind::Window), vary),
    )
}

fn delay(class: &ClassReport) -> Result<Option<Figure>> {
    // An ideal machine takes no time at all for an empty message.
    let one_way = |point: &Point| class.machine.message(point.size).one_way.0.max(1e-3);
    let vary = |point: Point, own: &[&Comparison]| {
        let longest = own
            .iter()
            .map(|c| c.seen.delay.0 / one_way(&c.seen.point))
            .filter(|d| d.is_finite())
            .fold(0.0, f64::max);
        let window =
            own.iter().map(|c| c.seen.point.window).sorted().nth(own.len() / 2).unwrap_or(1);
        (0..=24)
            .map(|step| Point {
                delay: Micros(longest * one_way(&point) * f64::from(step) / 24.0).into(),
                window,
                ..point
            })
            .collect()
    };
    let layout = Layout {
        class,
        x: &|point| point.delay.us() / one_way(point),
        y: &|point, time| time.0 / one_way(point),
    };
    let x = Axis::new("delay before each send / modelled one-way time", Scale::FromZero);
    let y = Axis::new("time per message / modelled one-way time", Scale::FromZero);
    layout.figure(
        "Send delay",
        x,
        y,
        &bands(&class.compared(|seen| seen.kind == Kind::Delay), vary),
    )
}
