//! How an output chooses among the inputs that wait for it.

use itertools::Itertools;
use rand::RngExt;

use super::Random;
use super::packet::PacketId;
use crate::Time;
use crate::model::Arbitration;
use crate::network::{ChannelId, Port};

/// A header that waits for an output.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub port: Port,
    /// When it began to wait.
    pub since: Time,
    pub(super) packet: PacketId,
    /// Where its input comes in the scan, if the output scans.
    pub(super) position: u32,
}

/// A rule by which outputs choose among the headers that wait.
pub trait Arbiter {
    /// The index of the winner among two or more requests, which are in order of arrival.
    /// `last` is the input that this output served last.
    fn choose(
        &mut self,
        output: ChannelId,
        last: Port,
        waiting: &[Request],
        random: &mut Random,
    ) -> usize;
}

impl Arbiter for Arbitration {
    fn choose(
        &mut self,
        _: ChannelId,
        last: Port,
        waiting: &[Request],
        random: &mut Random,
    ) -> usize {
        let first_from = |start: u32| {
            let distance = |request: &Request| request.port.0.wrapping_sub(start);
            waiting.iter().position_min_by_key(distance).unwrap_or(0)
        };
        match self {
            Arbitration::RoundRobin => first_from(last.0.wrapping_add(1)),
            Arbitration::FixedPriority => first_from(0),
            Arbitration::Random => random.random_range(0..waiting.len()),
            Arbitration::Fifo | Arbitration::NoneOfThese => 0,
        }
    }
}
