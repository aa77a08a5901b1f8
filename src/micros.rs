//! The type of times that are computed and not counted.

use serde::{Deserialize, Serialize};

use crate::Time;

/// A modelled or averaged duration, which unlike [`Time`] need not be whole picoseconds.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    PartialOrd,
    Serialize,
    Deserialize,
    derive_more::Add,
    derive_more::Sub,
    derive_more::Mul,
    derive_more::Sum,
)]
pub struct Micros(pub f64);

impl From<Time> for Micros {
    fn from(time: Time) -> Micros {
        Micros(time.us())
    }
}

impl From<Micros> for Time {
    fn from(time: Micros) -> Time {
        Time::from_us(time.0)
    }
}
