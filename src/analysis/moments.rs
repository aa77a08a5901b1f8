//! A random time, known by its first three moments.

use derive_more::{Add, AddAssign, Mul, Sub, Sum};

/// E T, E T² and E T³, in powers of a microsecond. Weighted sums of them are mixtures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Add, AddAssign, Sub, Mul, Sum)]
pub struct Moments {
    pub mean: f64,
    pub square: f64,
    pub cube: f64,
}

/// A quotient that is 0 where there is nothing to divide by.
pub fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

impl Moments {
    pub fn fixed(time: f64) -> Moments {
        Moments { mean: time, square: time * time, cube: time * time * time }
    }

    /// Of a time that is either 0 or exponential.
    pub fn with_exponential_tail(mean: f64, square: f64) -> Moments {
        Moments { mean, square, cube: ratio(1.5 * square * square, mean) }
    }

    /// The sum of two independent times.
    pub fn then(self, other: Moments) -> Moments {
        let cross = self.square * other.mean + self.mean * other.square;
        Moments {
            mean: self.mean + other.mean,
            square: self.square + 2.0 * self.mean * other.mean + other.square,
            cube: self.cube + 3.0 * cross + other.cube,
        }
    }

    /// Undoes [`Moments::then`]. Unless `part` was independent of the rest, these are not the
    /// moments of any time, but adding `part` again still restores the whole.
    pub fn minus(self, part: Moments) -> Moments {
        let mean = self.mean - part.mean;
        let square = self.square - part.square - 2.0 * mean * part.mean;
        let cube = self.cube - part.cube - 3.0 * (square * part.mean + mean * part.square);
        Moments { mean, square, cube }
    }

    /// The nearest moments that a time can have.
    pub fn possible(self) -> Moments {
        let mean = self.mean.max(0.0);
        let square = self.square.max(mean * mean);
        Moments { mean, square, cube: self.cube.max(ratio(square * square, mean)) }
    }

    /// The sum of a geometric number of such times, with this mean number.
    pub fn repeated(self, times: f64) -> Moments {
        (self * times).as_train(self.mean * (times - 1.0))
    }

    /// Of pieces in a row, from their moments added up, if each is followed by `later` more on average.
    pub fn as_train(self, later: f64) -> Moments {
        Moments {
            mean: self.mean,
            square: self.square + 2.0 * later * self.mean,
            cube: self.cube + 6.0 * later * (self.square + later * self.mean),
        }
    }

    pub fn stretched(self, factor: f64) -> Moments {
        let Moments { mean, square, cube } = Moments::fixed(factor);
        Moments { mean: self.mean * mean, square: self.square * square, cube: self.cube * cube }
    }

    /// What is left of it on average, seen at a random instant within it.
    pub fn residual(self) -> f64 {
        ratio(self.square, 2.0 * self.mean)
    }

    /// E T⁴, as if the time were either 0 or from a gamma distribution.
    pub fn fourth(self) -> f64 {
        let step = ratio(self.cube, self.square);
        self.cube * (2.0 * step - ratio(self.square, self.mean)).max(step)
    }

    /// The squared coefficient of variation.
    pub fn variability(self) -> f64 {
        (ratio(self.square, self.mean * self.mean) - 1.0).max(0.0)
    }

    /// The part that exceeds `slack`, if the tail is exponential.
    pub fn beyond(self, slack: f64) -> Moments {
        if slack > 0.0 { self * (-ratio(slack, self.residual())).exp() } else { self }
    }

    /// Takács's moments of the wait in a stable queue, where `self` is a service time times its rate.
    pub fn queue_moments(self) -> Moments {
        let (mean, idle) = (self.queue_wait(), 1.0 - self.mean);
        let square = (mean * self.square + self.cube / 3.0) / idle;
        let cube = (1.5 * square * self.square + mean * self.cube + self.fourth() / 4.0) / idle;
        Moments { mean, square, cube }
    }

    /// Pollaczek and Khinchine's mean wait, where `self` is a service time times its rate. It
    /// stays finite under overload, so that an iteration may pass through it.
    pub fn queue_wait(self) -> f64 {
        self.square / 2.0 / (1.0 - self.mean).max(1e-6)
    }
}
