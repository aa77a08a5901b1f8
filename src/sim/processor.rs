//! The work that a rank does itself for each message.

use crate::model::{Machine, Stage};
use crate::{Bytes, Time};

#[derive(Clone, Copy, Default)]
pub struct Processor {
    free_at: Time,
    pub busy: Time,
}

impl Processor {
    /// Queues work behind all that came before, and returns when it starts.
    pub fn book(&mut self, now: Time, work: Time) -> Time {
        let start = self.free_at.max(now);
        self.free_at = start + work;
        self.busy += work;
        start
    }

    /// Spends time that may already have passed since its last work.
    pub fn poll(&mut self, time: Time) {
        self.book(Time::ZERO, time);
    }
}

/// Beyond this a ratio says more about the caches than about the messages.
const MOST_DUPLEX: f64 = 3.0;

/// What one message costs outside the engine.
#[derive(Clone, Copy)]
pub struct HostCost {
    pub size: Bytes,
    pub packets: u64,
    pub send: Time,
    /// From the start of the send call until the message, or its request, has left the processor.
    pub leaves: Time,
    /// The request and its answer each take half the handshake.
    pub half_handshake: Time,
    pub is_rendezvous: bool,
    pub poll: Time,
    /// As much of it as fits into an exchange.
    pub exchange_poll: Time,
    pub receive: Time,
    /// From the start of the send call until the message is delivered, on an idle path, and the
    /// receiver's extra work if it sends all that time. Both are 0 unless that was measured.
    pub span: Time,
    pub crossing: Time,
}

impl HostCost {
    pub const FREE: HostCost = HostCost {
        size: Bytes::ZERO,
        packets: 0,
        send: Time::ZERO,
        leaves: Time::ZERO,
        half_handshake: Time::ZERO,
        is_rendezvous: false,
        poll: Time::ZERO,
        exchange_poll: Time::ZERO,
        receive: Time::ZERO,
        span: Time::ZERO,
        crossing: Time::ZERO,
    };

    pub fn new(machine: &Machine, size: Bytes) -> HostCost {
        let costs = machine.costs(size);
        let mut cost = HostCost {
            size,
            packets: machine.packets.split(size).0 + 1,
            send: costs[Stage::SendOverhead].at(size).into(),
            leaves: costs.departure(size).into(),
            half_handshake: (costs[Stage::Handshake].fixed * 0.5).into(),
            is_rendezvous: machine.is_rendezvous(size),
            poll: costs[Stage::Poll].at(size).into(),
            receive: costs[Stage::ReceiveOverhead].at(size).into(),
            ..HostCost::FREE
        };
        cost.exchange_poll = cost.poll;
        if let Some(duplex) = machine.duplex(size) {
            // The poll is fitted to streams. It must not lengthen an exchange, which was measured.
            let (one_way, work) =
                (Time::from(machine.message(size).one_way), cost.send + cost.receive);
            let exchange = one_way * duplex.clamp(1.0, MOST_DUPLEX);
            cost.exchange_poll = cost.poll.min(exchange - work).max(Time::ZERO);
            cost.span = one_way - cost.receive;
            cost.crossing = (exchange - one_way.max(work + cost.exchange_poll)).max(Time::ZERO);
        }
        cost
    }

    /// From the start of the send call until the interface has it, if its receive is posted.
    pub fn departure(&self) -> Time {
        let half = if self.is_rendezvous { self.half_handshake } else { Time::ZERO };
        self.leaves + half + half
    }

    /// From then until it is delivered, on an idle path of the machine that these costs are for.
    pub fn flight(&self, machine: &Machine) -> Time {
        let one_way = Time::from(machine.message(self.size).one_way);
        (one_way - self.departure() - self.receive).max(Time::ZERO)
    }
}
