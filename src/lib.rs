//! Measure a cluster's network, and get a model of it that has been checked against measurements
//! it has not seen.
//!
//! | To | Call |
//! |---|---|
//! | fit | [`logs::read`], then [`fit::fit`] |
//! | predict | [`calibration::Calibration::machine`], then [`model::Machine::predict`] |
//! | export | [`export::simgrid`] or [`export::loggopsim`] |
//! | simulate or analyse a load | [`scenario::LoadArgs::study`], then [`sim::Run`] or [`analysis::Analysis`] |
//! | replay a trace | [`scenario::LoadArgs::replay`], then [`replay::Replay`] |
//! | add a topology, routing, traffic pattern or arbiter | the traits in `examples/extend.rs` |
//!
//! ```
//! use wormcal::calibration::Calibration;
//! use wormcal::measurements::{Pattern, Point};
//!
//! let calibration = Calibration::load("myrinet-2000".as_ref())?;
//! let machine = calibration.machine(calibration.class(None)?);
//! let one_way = machine.predict(&Point::new(Pattern::Pingpong, wormcal::Bytes(0)));
//! assert!(one_way.is_some_and(|time| (time.0 - 6.7).abs() < 0.01));
//! # Ok::<(), wormcal::Error>(())
//! ```

#[macro_use]
mod text;

pub mod analysis;
pub mod calibration;
pub mod export;
pub mod fit;
pub mod logs;
pub mod measurements;
pub mod model;
pub mod network;
pub mod replay;
pub mod scenario;
pub mod sim;
pub mod trace;

// Parts of the command, which its tests and benchmarks call. They are no interface.
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod compare;
#[doc(hidden)]
pub mod files;
#[doc(hidden)]
pub mod measure;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod run_folder;
#[doc(hidden)]
pub mod simulated;
#[doc(hidden)]
pub mod table;
#[doc(hidden)]
pub mod verify;

mod disturbance;
mod error;
mod micros;
mod observations;
mod record;

pub use bench_mpi::{Bytes, Rank, Time};
pub use error::{Error, Result};
pub use micros::Micros;
