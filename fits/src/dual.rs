//! Numbers that carry their derivatives, so that a model is written only once.

use std::ops::{Add, Mul, Sub};

/// How many derivatives one evaluation of a model yields. With many more, each operation's result
/// would be copied by a call rather than in registers.
pub(crate) const LANES: usize = 20;

/// Single precision is enough to steer the search, and twice as fast.
pub(crate) type Lanes = [f32; LANES];

/// The derivatives that a [`Dual`] carries.
pub trait Slopes: Copy {
    /// Those of a constant.
    const ZERO: Self;
    /// Those of a sum.
    fn plus(self, other: Self) -> Self;
    /// Those of a multiple.
    fn times(self, factor: f64) -> Self;
}

impl Slopes for f64 {
    const ZERO: f64 = 0.0;

    #[inline]
    fn plus(self, other: f64) -> f64 {
        self + other
    }

    #[inline]
    fn times(self, factor: f64) -> f64 {
        self * factor
    }
}

impl Slopes for Lanes {
    const ZERO: Lanes = [0.0; LANES];

    #[inline]
    fn plus(mut self, other: Lanes) -> Lanes {
        self.iter_mut().zip(other).for_each(|(slope, more)| *slope += more);
        self
    }

    #[inline]
    fn times(mut self, factor: f64) -> Lanes {
        self.iter_mut().for_each(|slope| *slope *= factor as f32);
        self
    }
}

/// A value with its derivatives. Its operations are those of piecewise-linear functions.
#[derive(Clone, Copy, Debug)]
pub struct Dual<S> {
    pub(crate) value: f64,
    pub(crate) slopes: S,
}

impl<S: Slopes> Dual<S> {
    /// A value that depends on no parameter.
    #[inline]
    pub const fn constant(value: f64) -> Self {
        Dual { value, slopes: S::ZERO }
    }

    /// The larger of the two, or `self` in a tie.
    #[inline]
    pub fn max(self, other: Self) -> Self {
        if other.value > self.value { other } else { self }
    }
}

impl<S: Slopes> Add for Dual<S> {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Dual { value: self.value + other.value, slopes: self.slopes.plus(other.slopes) }
    }
}

impl<S: Slopes> Sub for Dual<S> {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        self + other * -1.0
    }
}

impl<S: Slopes> Mul<f64> for Dual<S> {
    type Output = Self;
    #[inline]
    fn mul(self, factor: f64) -> Self {
        Dual { value: self.value * factor, slopes: self.slopes.times(factor) }
    }
}
