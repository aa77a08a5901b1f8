//! A calibration in the terms of other simulators.

pub mod loggopsim;
mod segments;
pub mod simgrid;

use crate::Bytes;
use crate::measurements::{Pattern, Point};
use crate::model::{Machine, Micros};

pub struct Export {
    pub text: String,
    /// What the other simulator cannot express, or must be told.
    pub warnings: Vec<String>,
}

/// Both simulators read sizes as 32-bit integers, and SimGrid adds an envelope to them.
const LARGEST: Bytes = Bytes(i32::MAX as u64 - 32);

fn predict(machine: &Machine, pattern: Pattern, size: Bytes) -> Micros {
    machine.predict(&Point::new(pattern, size)).expect("the model covers single messages")
}
