//! Axes that fit themselves to the data. The logarithmic axis of plotters hangs on an empty range
//! and leaves one inside a decade unlabelled, so the ticks are chosen here.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

/// Values beyond this, or on a logarithmic scale below its inverse, are left out: the search for
/// ticks overflows near the ends of the floats.
const LARGEST: f64 = 1e30;

/// How values map to places along an axis.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Scale {
    /// Over the range of the data.
    #[default]
    Linear,
    /// Linear, and always showing 0.
    FromZero,
    /// Linear, with ticks on whole numbers only.
    Count,
    /// Leaves out values of 0 or less.
    Log,
    /// Logarithmic with ticks on powers of two, for sizes and windows. It shows 0 as ½.
    Binary,
}

/// One direction of a chart.
#[derive(Clone, Debug, Default)]
pub struct Axis {
    /// What it shows, with the unit.
    pub label: String,
    /// How it shows it.
    pub scale: Scale,
}

impl Axis {
    /// Its range comes from the data that are drawn on it.
    pub fn new(label: impl Into<String>, scale: Scale) -> Axis {
        Axis { label: label.into(), scale }
    }
}

impl Scale {
    fn position(self, value: f64) -> f64 {
        match self {
            Scale::Log => value.log10(),
            Scale::Binary => value.max(0.5).log2(),
            _ => value,
        }
    }

    fn value(self, position: f64) -> f64 {
        match self {
            Scale::Log => 10f64.powf(position),
            Scale::Binary => position.exp2(),
            _ => position,
        }
    }

    pub(crate) fn can_show(self, value: f64) -> bool {
        value.abs() <= LARGEST && (self != Scale::Log || value >= LARGEST.recip())
    }

    /// The range that holds these values, with a margin.
    pub(crate) fn around(self, values: impl Iterator<Item = f64>) -> Span {
        let zero = (self == Scale::FromZero).then_some(0.0);
        let positions = values.chain(zero).filter(|&v| self.can_show(v)).map(|v| self.position(v));
        let (low, high) = positions
            .fold(None, |span: Option<(f64, f64)>, p| {
                Some(span.map_or((p, p), |(low, high)| (low.min(p), high.max(p))))
            })
            .unwrap_or((0.0, 1.0));
        // Near 1, logarithms tell apart values that have no round number between them.
        let least = if matches!(self, Scale::Log | Scale::Binary) { 1e-6 } else { 0.0 };
        let margin = match high - low {
            width if width > (1e-9 * high.abs()).max(least) => 0.04 * width,
            _ if high.abs() > least => 0.05 * high.abs(),
            _ => 0.5,
        };
        let margin = margin.max(if self == Scale::Count { 0.5 } else { LARGEST.recip() });
        let low = if zero == Some(low) { low } else { low - margin };
        Span { scale: self, low, high: high + margin }
    }
}

/// A scale with its ends, as positions.
#[derive(Clone)]
pub(crate) struct Span {
    scale: Scale,
    low: f64,
    high: f64,
}

impl Span {
    pub(crate) fn holds(&self, value: f64) -> bool {
        self.scale.can_show(value) && (self.low..=self.high).contains(&self.scale.position(value))
    }

    pub(crate) fn clamp(&self, value: f64) -> f64 {
        value.clamp(self.range().start, self.range().end)
    }
}

impl Ranged for Span {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn range(&self) -> Range<f64> {
        self.scale.value(self.low)..self.scale.value(self.high)
    }

    fn map(&self, value: &f64, (start, end): (i32, i32)) -> i32 {
        let share = (self.scale.position(*value) - self.low) / (self.high - self.low);
        start + (share * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let most = hint.max_num_points();
        if most == 0 {
            return Vec::new();
        }
        let (first, last) = (self.low.floor() as i32, self.high.ceil() as i32);
        let powers = |steps: &'static [f64], most_of_them: usize| {
            let stride = ((self.high - self.low) / most_of_them as f64).ceil().max(1.0) as i32;
            let exponents = (first..=last).filter(move |exponent| exponent % stride == 0);
            let ticks =
                exponents.flat_map(|e| steps.iter().map(move |s| s * self.scale.value(e.into())));
            ticks.filter(|tick| self.range().contains(tick)).collect::<Vec<f64>>()
        };
        let width = self.high - self.low;
        let mut ticks = match self.scale {
            Scale::Binary if width >= 2.0 => powers(&[1.0], most),
            Scale::Log if width >= 3.5 => powers(&[1.0], most),
            Scale::Log if width >= 1.0 => powers(&[1.0, 2.0, 5.0], most),
            _ => RangedCoordf64::from(self.range()).key_points(most),
        };
        if matches!(self.scale, Scale::Count | Scale::Binary) {
            ticks.retain(|tick| (tick - tick.round()).abs() < 1e-9);
        }
        ticks
    }
}

impl ValueFormatter<f64> for Span {
    fn format_ext(&self, &value: &f64) -> String {
        let prefixes = [("Gi", 1 << 30), ("Mi", 1 << 20), ("Ki", 1 << 10)];
        match prefixes.iter().find(|p| self.scale == Scale::Binary && value % f64::from(p.1) == 0.0)
        {
            Some((prefix, unit)) if value > 0.0 => format!("{}{prefix}", value / f64::from(*unit)),
            _ if value.abs() < 1e-12 * self.range().end.abs() => "0".into(),
            _ => short_number(value, 6),
        }
    }
}

pub(crate) fn short_number(value: f64, digits: usize) -> String {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value).to_string()
}
