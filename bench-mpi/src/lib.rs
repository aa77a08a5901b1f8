//! Network experiments, written once over a transport.
//!
//! Rank 0 holds a [`Conductor`] and the other ranks run [`follow`]. The conductor hands out
//! [`Trial`]s, and [`sweep`] repeats many of them in shuffled rounds.

#![warn(missing_docs)]

mod clock;
mod conductor;
mod experiment;
mod host;
pub mod launcher;
mod loopback;
#[cfg(feature = "mpi")]
mod over_mpi;
mod payload;
mod protocol;
mod sweep;
mod transport;
mod units;

pub use clock::{Clock, SystemClock};
pub use conductor::{Conductor, follow};
pub use experiment::{Arrival, Experiment, Outcome, Task, Trial};
pub use host::Host;
pub use loopback::{LOOPBACK, over_loopback};
#[cfg(feature = "mpi")]
pub use over_mpi::Mpi;
pub use payload::BUFFER_POLICY;
pub use sweep::{Pace, Sample, Stop, sweep};
pub use transport::{Error, Result, Transport};
pub use units::{Bytes, Rank, Time};
