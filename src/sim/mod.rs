//! The wormhole simulator.

mod engine;

pub use engine::{
    Arbiter, ChannelUsage, Delivery, Engine, Notice, Options, Queueing, Random, Request,
};
