//! A connection while it is on, and a source's round over all that are. Times are in picoseconds.

use smallvec::SmallVec;

use super::demand::Demand;
use crate::network::{ChannelId, HostId};

/// The first message of a connection.
pub struct Flow {
    pub message: usize,
    pub demand: Demand,
    /// Packets still to send.
    pub left: f64,
    pub ends: (HostId, HostId),
    pub hops: SmallVec<[Hop; 3]>,
    /// The wire time on the slowest link.
    pub transfer: f64,
    /// The longest wait for a scan. Those of several switches overlap.
    pub scan: f64,
    /// The rest of the message's way once its source is done with it, on an idle path.
    pub tail: f64,
}

/// An output of a switch on a flow's route.
pub struct Hop {
    pub channel: ChannelId,
    pub link: usize,
    pub turn: usize,
    /// One turn of the output over its inputs.
    pub scan: f64,
    /// A lone packet's wait for the lone packets that came before it.
    pub behind: f64,
    /// Of one packet, and of all so far.
    pub wait: f64,
    pub waited: f64,
    pub share: Work,
}

/// What some flows put before a header that arrives at a link.
#[derive(Clone, Copy, Default, derive_more::Add, derive_more::Sub, derive_more::AddAssign)]
pub struct Work {
    /// The holding times of their packets that are there.
    pub present: f64,
    /// The part of that which has passed already, at a random instant.
    pub done: f64,
    /// The holding times of one packet of each.
    pub each_once: f64,
    /// The share of the time that they hold the link.
    pub busy: f64,
    /// The same, weighted by the variances of their sources' rounds.
    pub jitter: f64,
}

/// The time in which a source sends one packet of each of its flows.
#[derive(Clone, Copy, Default)]
pub struct Round {
    pub flows: f64,
    /// Without any waits.
    pub idle: f64,
    pub time: f64,
    pub variance: f64,
}

impl Flow {
    pub fn send(&mut self, packets: f64) {
        self.left -= packets;
        self.hops.iter_mut().for_each(|hop| hop.waited += hop.wait * packets);
    }

    pub fn on_wire(&self) -> f64 {
        (self.transfer + self.scan).max(self.demand.receive_dma)
    }

    pub fn waits(&self) -> f64 {
        self.hops.iter().map(|hop| hop.wait).sum()
    }

    /// 0 for a long message, and 1 for a lone packet.
    pub fn length(&self) -> usize {
        usize::from(self.demand.is_lone())
    }
}

impl Round {
    /// Collisions are taken to come as a Poisson process, and to cost a packet's time each.
    pub fn of(flows: &[Flow]) -> Round {
        let mut round = Round { flows: flows.len() as f64, ..Round::default() };
        for flow in flows {
            let (waits, demand) = (flow.waits(), &flow.demand);
            round.idle += demand.send_dma.max(flow.on_wire());
            round.time += demand.send_dma.max(flow.on_wire() + waits);
            round.variance += flow.transfer * (waits + flow.transfer * demand.wire_variation);
        }
        round
    }
}
