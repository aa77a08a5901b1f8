//! Network experiments, written once over a transport.

mod units;

pub use units::{Bytes, Rank, Time};
