//! A time, and how far the rounding of the printed figure may have moved it.

use std::ops::Mul;

use super::limits::LONGEST_TIME;
use crate::Micros;
use crate::text::numbers::Printed;

/// Tools derive their columns from one timing, but not all in double precision.
const ARITHMETIC_SLACK: f64 = 1e-4;

/// In microseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub margin: f64,
}

impl Estimate {
    pub fn of(number: Printed) -> Estimate {
        Estimate { value: number.value, margin: 0.5 * 10f64.powi(number.last_digit) }
    }

    pub fn inverse_of(number: Printed) -> Estimate {
        let Estimate { value, margin } = Estimate::of(number);
        Estimate { value: 1.0 / value, margin: margin / (value * (value - margin)) }
    }

    pub fn is_positive(self) -> bool {
        self.value > 0.0
            && self.value <= LONGEST_TIME.0
            && (0.0..=LONGEST_TIME.0).contains(&self.margin)
    }

    /// Rounding is uniform over the margin on either side.
    pub fn standard_error(self) -> Micros {
        Micros(self.margin / 3f64.sqrt())
    }

    /// Checks this time against a redundant column, given under each unit it might be in, and
    /// takes the more precise of the two. `None` if they contradict each other.
    pub fn confirmed(self, readings: &[Estimate]) -> Option<Estimate> {
        let mut usable = readings.iter().filter(|reading| reading.is_positive()).peekable();
        if !self.is_positive() || usable.peek().is_none() {
            return Some(self);
        }
        let mut agreeing = usable.filter(|other| {
            (other.value - self.value).abs()
                <= other.margin + self.margin + ARITHMETIC_SLACK * self.value
        });
        let other = agreeing.next()?;
        if agreeing.next().is_some() || other.margin >= self.margin {
            return Some(self);
        }
        let value = other.value.clamp(self.value - self.margin, self.value + self.margin);
        Some(Estimate { value, margin: other.margin })
    }
}

impl Mul<f64> for Estimate {
    type Output = Estimate;
    fn mul(self, factor: f64) -> Estimate {
        Estimate { value: self.value * factor, margin: self.margin * factor }
    }
}
