//! Segmented and robust regression, with intervals. Nothing here does I/O.

#![warn(missing_docs)]

mod dual;
mod folds;
mod line;
mod model;
mod nonlinear;
mod profile;
mod segments;
mod summary;

pub use dual::{Dual, Slopes};
pub use folds::folds;
pub use line::{Estimate, Line, fit_line};
pub use model::{MOST_PARAMETERS, Model};
pub use nonlinear::{Problem, Solution};
pub use profile::Profile;
pub use segments::{Boundary, segment};
pub use summary::{Summary, median, quantile};

/// One observation. All its numbers are finite, and `sigma` is positive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Datum {
    /// What was varied.
    pub x: f64,
    /// What was observed.
    pub y: f64,
    /// The standard deviation of `y`.
    pub sigma: f64,
}

/// The median of |z| for a standard normal z.
pub const NORMAL_MEDIAN_DEVIATION: f64 = 0.674_49;

/// Errors are taken to follow Student's t with this many degrees of freedom. That costs 10% of
/// the efficiency on normal errors, and leaves a far outlier with almost no pull.
const TAIL: f64 = 4.0;

/// The weight of a residual of `z` standard deviations.
fn robust_weight(z: f64) -> f64 {
    (TAIL + 1.0) / (TAIL + z * z)
}

/// How many standard errors a 95% interval reaches, when `freedom` residuals estimated them.
fn reach(freedom: usize) -> f64 {
    use statrs::distribution::{ContinuousCDF, StudentsT};
    StudentsT::new(0.0, 1.0, freedom.max(1) as f64).expect("it is positive").inverse_cdf(0.975)
}
