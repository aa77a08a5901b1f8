//! Measure a cluster's network, and get a model of it that has been checked against measurements
//! it has not seen.

#[macro_use]
mod text;

pub mod analysis;
pub mod calibration;
pub mod cli;
pub mod compare;
mod disturbance;
mod error;
pub mod export;
pub mod files;
pub mod fit;
pub mod logs;
pub mod measure;
pub mod measurements;
mod micros;
pub mod model;
pub mod network;
pub mod observations;
mod record;
pub mod replay;
pub mod report;
pub mod run_folder;
pub mod scenario;
pub mod sim;
pub mod simulated;
pub mod table;
pub mod trace;
pub mod verify;

pub use bench_mpi::{Bytes, Rank, Time};
pub use error::{Error, Result};
pub use micros::Micros;
