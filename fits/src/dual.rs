//! Numbers that carry their derivatives, so that a model is written only once.

use std::ops::{Add, Mul, Sub};

pub const MOST_PARAMETERS: usize = 32;

#[derive(Clone, Copy, Debug)]
pub struct Dual {
    pub value: f64,
    /// Single precision is enough to steer the search, and twice as fast.
    pub(crate) slopes: [f32; MOST_PARAMETERS],
}

impl Dual {
    pub const fn constant(value: f64) -> Dual {
        Dual { value, slopes: [0.0; MOST_PARAMETERS] }
    }

    pub(crate) fn parameter(index: usize, value: f64) -> Dual {
        let mut dual = Dual::constant(value);
        dual.slopes[index] = 1.0;
        dual
    }

    #[inline]
    pub fn max(self, other: Dual) -> Dual {
        if other.value > self.value { other } else { self }
    }
}

impl Add for Dual {
    type Output = Dual;
    #[inline]
    fn add(mut self, other: Dual) -> Dual {
        self.value += other.value;
        self.slopes.iter_mut().zip(other.slopes).for_each(|(slope, more)| *slope += more);
        self
    }
}

impl Sub for Dual {
    type Output = Dual;
    #[inline]
    fn sub(self, other: Dual) -> Dual {
        self + other * -1.0
    }
}

impl Mul<f64> for Dual {
    type Output = Dual;
    #[inline]
    fn mul(mut self, factor: f64) -> Dual {
        self.value *= factor;
        self.slopes.iter_mut().for_each(|slope| *slope *= factor as f32);
        self
    }
}
