//! Points and curves on a pair of axes.

use plotters::coord::Shift;
use plotters::coord::ranged1d::Ranged;
use plotters::prelude::*;

use crate::axis::{Axis, Span};
use crate::picture::{Error, FONT, Picture, printable};

/// Okabe and Ito's colours, which people with colour blindness can tell apart.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(120, 120, 120),
    RGBColor(0, 0, 0),
];
const WIDTH: u32 = 900;
const MAIN_HEIGHT: u32 = 440;
const LOWER_HEIGHT: u32 = 190;

/// A place in a chart. One that its axes cannot show is left out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// Across.
    pub x: f64,
    /// Up.
    pub y: f64,
    /// Drawn as an error bar.
    pub interval: Option<(f64, f64)>,
}

impl From<(f64, f64)> for Point {
    fn from((x, y): (f64, f64)) -> Point {
        Point { x, y, interval: None }
    }
}

/// How a series is drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    /// A filled circle at each point.
    Dots,
    /// An open one.
    Rings,
    /// A cross at each point.
    Crosses,
    /// A thin line through them.
    Line,
    /// A thick, dashed one.
    Dashes,
}

/// Points that are drawn alike.
#[derive(Clone, Debug)]
pub struct Series {
    /// Its name in the legend; an empty one leaves it out.
    pub name: String,
    /// Series with the same number have the same colour.
    pub colour: usize,
    /// How they are drawn.
    pub mark: Mark,
    /// In the order in which a line joins them.
    pub points: Vec<Point>,
}

impl Series {
    /// An entry of the legend that draws nothing.
    pub fn key(name: impl Into<String>, colour: usize, mark: Mark) -> Series {
        Series::new::<Point>(name, colour, mark, [])
    }

    /// From points, or from pairs of x and y.
    pub fn new<P: Into<Point>>(
        name: impl Into<String>,
        colour: usize,
        mark: Mark,
        points: impl IntoIterator<Item = P>,
    ) -> Series {
        Series {
            name: name.into(),
            colour,
            mark,
            points: points.into_iter().map(Into::into).collect(),
        }
    }
}

/// Series on one vertical axis.
#[derive(Clone, Debug, Default)]
pub struct Chart {
    /// That axis.
    pub y: Axis,
    /// Later ones are drawn over earlier ones.
    pub series: Vec<Series>,
}

/// A chart, and optionally a smaller one below it on the same x axis, such as its residuals.
#[derive(Clone, Debug, Default)]
pub struct Figure {
    /// Above both charts.
    pub title: String,
    /// It spans the points of the main chart.
    pub x: Axis,
    /// The upper chart.
    pub main: Chart,
    /// The smaller one.
    pub lower: Option<Chart>,
    /// Ranges of x to mark in both charts. One without width is a line.
    pub boundaries: Vec<(f64, f64)>,
}

impl Picture for Figure {
    fn size(&self) -> (u32, u32) {
        (WIDTH, MAIN_HEIGHT + if self.lower.is_some() { LOWER_HEIGHT } else { 0 })
    }

    fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> Result<(), Error> {
        let points = self.main.series.iter().flat_map(|series| &series.points);
        let x = self.x.scale.around(points.map(|point| point.x));
        let area = area.margin(8, 0, 0, 0).titled(&printable(&self.title), (FONT, 20))?;
        let Some(lower) = &self.lower else { return self.draw_chart(&area, &self.main, &x, true) };
        let (top, bottom) = area.split_vertically(area.dim_in_pixel().1 - LOWER_HEIGHT);
        self.draw_chart(&top, &self.main, &x, false)?;
        self.draw_chart(&bottom, lower, &x, true)
    }
}

impl Figure {
    fn draw_chart<B: DrawingBackend>(
        &self,
        area: &DrawingArea<B, Shift>,
        chart: &Chart,
        x: &Span,
        lowest: bool,
    ) -> Result<(), Error> {
        let shown = |series: &Series| -> Vec<Point> {
            let fits = |p: &Point| chart.y.scale.can_show(p.y) && x.holds(p.x);
            series.points.iter().copied().filter(fits).collect()
        };
        let all: Vec<Point> = chart.series.iter().flat_map(shown).collect();
        let y = chart.y.scale.around(all.iter().map(|point| point.y));
        let mut plot = ChartBuilder::on(area)
            .margin(8)
            .margin_right(20)
            .x_label_area_size(if lowest { 46 } else { 22 })
            .y_label_area_size(78)
            .build_cartesian_2d(x.clone(), y.clone())?;
        plot.configure_mesh()
            .max_light_lines(0)
            .bold_line_style(RGBColor(232, 232, 232))
            .x_labels(12)
            .y_labels(area.dim_in_pixel().1 as usize / 36)
            .label_style((FONT, 14))
            .axis_desc_style((FONT, 15))
            .x_desc(if lowest { printable(&self.x.label) } else { String::new() })
            .y_desc(printable(&chart.y.label))
            .draw()?;

        let (bottom, top) = (y.range().start, y.range().end);
        for &(from, to) in self.boundaries.iter().filter(|range| x.range().contains(&range.1)) {
            let from = x.clamp(from);
            plot.draw_series([Rectangle::new(
                [(from, bottom), (to, top)],
                BLACK.mix(0.06).filled(),
            )])?;
            plot.draw_series(DashedLineSeries::new(
                [(to, bottom), (to, top)],
                3,
                4,
                BLACK.mix(0.45).into(),
            ))?;
        }

        for series in &chart.series {
            let colour = COLOURS[series.colour % COLOURS.len()];
            let (thin, thick) = (colour.stroke_width(1), colour.stroke_width(2));
            let points = shown(series);
            plot.draw_series(points.iter().filter_map(|p| {
                p.interval.map(|(low, high)| {
                    PathElement::new([(p.x, y.clamp(low)), (p.x, y.clamp(high))], thin)
                })
            }))?;
            let places = points.iter().map(|point| (point.x, point.y));
            let round = if series.mark == Mark::Dots { colour.filled() } else { thin };
            let drawn = match series.mark {
                Mark::Dots | Mark::Rings => {
                    plot.draw_series(places.map(|p| Circle::new(p, 3, round)))?
                }
                Mark::Crosses => plot.draw_series(places.map(|p| Cross::new(p, 3, thin)))?,
                Mark::Line => plot.draw_series(LineSeries::new(places, thin))?,
                Mark::Dashes => plot.draw_series(DashedLineSeries::new(places, 6, 6, thick))?,
            };
            if !series.name.is_empty() {
                let mark = series.mark;
                drawn.label(printable(&series.name)).legend(move |(x, y)| match mark {
                    Mark::Dots | Mark::Rings => Circle::new((x + 9, y), 3, round).into_dyn(),
                    Mark::Crosses => Cross::new((x + 9, y), 3, thin).into_dyn(),
                    Mark::Line => PathElement::new([(x, y), (x + 18, y)], thin).into_dyn(),
                    Mark::Dashes => PathElement::new([(x + 5, y), (x + 13, y)], thick).into_dyn(),
                });
            }
        }

        if chart.series.iter().any(|series| !series.name.is_empty()) {
            plot.configure_series_labels()
                .position(emptiest_corner(&all, x, &y))
                .label_font((FONT, 14))
                .background_style(WHITE.mix(0.85))
                .border_style(BLACK.mix(0.2))
                .draw()?;
        }
        Ok(())
    }
}

fn emptiest_corner(points: &[Point], x: &Span, y: &Span) -> SeriesLabelPosition {
    let corners = [
        (SeriesLabelPosition::UpperLeft, 0..30, 60..100),
        (SeriesLabelPosition::UpperRight, 70..100, 60..100),
        (SeriesLabelPosition::LowerRight, 70..100, 0..40),
        (SeriesLabelPosition::LowerLeft, 0..30, 0..40),
    ];
    let percent: Vec<_> =
        points.iter().map(|p| (x.map(&p.x, (0, 100)), y.map(&p.y, (0, 100)))).collect();
    let emptiest = corners.into_iter().min_by_key(|(_, across, up)| {
        percent.iter().filter(|(x, y)| across.contains(x) && up.contains(y)).count()
    });
    emptiest.expect("there are four").0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scale;

    fn figure(scale: Scale, points: &[(f64, f64)]) -> Figure {
        let series = vec![Series::new("<b>&\u{1}", 0, Mark::Line, points.iter().copied())];
        let main = Chart { y: Axis::new("y", scale), series };
        Figure { title: "<script>".into(), x: Axis::new("x", scale), main, ..Figure::default() }
    }

    #[test]
    fn degenerate_data_draw_on_every_scale() {
        for scale in [Scale::Linear, Scale::FromZero, Scale::Count, Scale::Log, Scale::Binary] {
            for points in [
                &[][..],
                &[(0.0, 0.0)],
                &[(5.0, 5.0), (f64::NAN, f64::INFINITY)],
                &[(f64::MAX, f64::MIN), (f64::MIN, f64::MAX)],
                &[(5e-324, 1e-320), (1e-310, 5e-324)],
                &[(1.0, 1.0), (1.0 + f64::EPSILON, 1.0 + f64::EPSILON)],
                &[(1e-30, 1e30), (1e30, 1e-30)],
            ] {
                assert!(figure(scale, points).png().unwrap().starts_with(b"\x89PNG"));
            }
        }
    }

    #[test]
    fn a_log_axis_inside_one_decade_has_plain_labels() {
        let svg = figure(Scale::Log, &[(2e-5, 2.0), (4e-5, 3.0)]).svg().unwrap();
        assert!(svg.contains("\n0.00003\n") && svg.contains("\n2.5\n"), "{svg}");
    }

    #[test]
    fn names_stay_text() {
        let svg = figure(Scale::Linear, &[(1.0, 1.0)]).svg().unwrap();
        assert!(svg.contains("&lt;script&gt;") && svg.contains("&lt;b&gt;&amp;"));
        assert!(!svg.contains("<script") && !svg.contains('\u{1}'));
    }
}
