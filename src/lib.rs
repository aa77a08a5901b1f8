//! Measure a cluster's network, and get a model of it that has been checked against measurements
//! it has not seen.

pub mod calibration;
pub mod cli;
mod error;
pub mod export;
pub mod files;
pub mod logs;
pub mod measurements;
pub mod model;
pub mod network;
pub mod scenario;
pub mod sim;
pub mod table;

pub use bench_mpi::{Bytes, Rank, Time};
pub use error::{Error, Result};
