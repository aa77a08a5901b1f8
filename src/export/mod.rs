//! A calibration in the terms of other simulators.

pub mod loggopsim;
mod segments;
pub mod simgrid;

use crate::measurements::{Pattern, Point};
use crate::model::Machine;
use crate::{Bytes, Error, Micros, Result};

/// A calibration as another simulator takes it.
pub struct Export {
    /// The file or the flags. It holds numbers only, and no name from the calibration.
    pub text: String,
    /// What the other simulator cannot express, or must be told.
    pub warnings: Vec<String>,
}

/// Both simulators read sizes as 32-bit integers, and SimGrid adds an envelope to them.
const LARGEST: Bytes = Bytes(i32::MAX as u64 - 32);

/// Stands for no time at all, where a time must be positive.
const LEAST_TIME: Micros = Micros(1e-7);

fn check_costs(machine: &Machine) -> Result<()> {
    if predict(machine, Pattern::Pingpong, LARGEST) < LEAST_TIME {
        return Err(Error::new(
            "in this calibration a message takes no time",
            "export one with costs",
        ));
    }
    Ok(())
}

fn predict(machine: &Machine, pattern: Pattern, size: Bytes) -> Micros {
    machine.predict(&Point::new(pattern, size)).expect("the model covers single messages")
}
