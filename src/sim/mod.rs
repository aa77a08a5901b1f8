//! The wormhole simulator.
//!
//! The [`Engine`] carries messages between interfaces for any driver. A [`Run`] drives it with the
//! flows of a scenario and measures them, and a [`Sweep`] does so for many loads and seeds at once.

mod activity;
mod driver;
mod engine;
pub(crate) mod library;
pub(crate) mod processor;
mod record;
mod report;
mod run;
mod saturation;
mod statistics;
mod sweep;

pub use activity::{Activity, Bottleneck, ChannelReport};
pub(crate) use engine::Pacer;
pub use engine::{
    Arbiter, ChannelUsage, Delivery, Engine, InterfaceUsage, Notice, Options, Queueing, Random,
    Request, Usage,
};
pub use record::Record;
pub use report::{DelayReport, FlowReport, Report};
pub use run::{Length, Observer, Run};
pub(crate) use saturation::saturation_effort;
pub use saturation::saturation_load;
pub(crate) use statistics::Histogram;
pub use statistics::{State, Tally};
pub use sweep::Sweep;
