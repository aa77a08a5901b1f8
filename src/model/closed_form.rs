//! What each experiment should measure, by formula. docs/method.md derives these.

use super::{Amount, Costs, Machine, Packets, Stage};
use crate::measurements::{Ack, Pattern, Point};
use crate::{Bytes, Micros};

/// What all messages on a path have in common.
#[derive(Clone, Copy)]
pub struct Path<T> {
    pub packets: Packets,
    pub eager_limit: Option<Bytes>,
    /// One whole turn of a switch output over its inputs.
    pub scan: T,
    pub hop: Micros,
    pub switches: u32,
}

/// The times that one message takes.
#[derive(Clone, Copy)]
pub struct Message<T> {
    /// From the start of the send call to the end of the receive, on an idle path.
    pub one_way: T,
    send: T,
    receive: T,
    poll: T,
    gap: T,
    scan: T,
    /// The send DMA, the wire and the receive DMA.
    stages: [Cut<T>; 3],
    full_packets: u64,
    /// The least time between two such messages from one sender to one receiver.
    spacing: T,
}

/// What one stage takes for a full packet, and for the last one.
#[derive(Clone, Copy)]
struct Cut<T> {
    full: T,
    last: T,
}

/// The time per message of the wire and one DMA stage. An interface holds two packets, so while
/// one stage works on a packet the other works on the next, and both wait for the slower.
///
/// A packet right behind another waits `scan` for the output, and one after a pause `idle_scan`.
fn in_step<T: Amount>(dma: Cut<T>, wire: Cut<T>, full_packets: u64, scan: T, idle_scan: T) -> T {
    if full_packets == 0 {
        return dma.last.max(wire.last + scan);
    }
    let ends = (dma.full + dma.last)
        .max(wire.full + wire.last + scan * 2.0)
        .max(dma.full + wire.full + idle_scan);
    dma.full.max(wire.full + scan) * (full_packets - 1) as f64 + ends
}

impl<T: Amount> Path<T> {
    /// The times of one message with these costs.
    pub fn message(&self, costs: &Costs<T>, size: Bytes) -> Message<T> {
        let (full_packets, rest) = self.packets.split(size);
        let cut = |stage: Stage, header: Bytes| {
            let last = costs[stage].at(rest + header);
            Cut { last, full: self.packets.mtu.map_or(last, |mtu| costs[stage].at(mtu + header)) }
        };
        let stages = [
            cut(Stage::SendDma, Bytes::ZERO),
            cut(Stage::Wire, self.packets.header),
            cut(Stage::ReceiveDma, Bytes::ZERO),
        ];
        let mut pipeline = self.pipeline(&stages, full_packets);
        if self.packets.burst > Micros(0.0) {
            let free = Cut { full: Micros(0.0).into(), last: Micros(0.0).into() };
            let unshaped = self.pipeline(&[stages[0], free, stages[2]], full_packets);
            pipeline = unshaped.max(pipeline - self.packets.burst.into());
        }
        // A header finds each output halfway through its scan, on average.
        let switching = (self.scan * 0.5 + self.hop.into()) * f64::from(self.switches);
        let receive = costs[Stage::ReceiveOverhead].at(size);
        let mut one_way =
            costs.departure(size) + pipeline + switching + costs[Stage::Latency].at(size) + receive;
        if self.eager_limit.is_some_and(|limit| size > limit) {
            one_way = one_way + costs[Stage::Handshake].fixed;
        }
        let gap = costs[Stage::Gap].at(size);
        let sending = in_step(stages[0], stages[1], full_packets, self.scan, self.scan * 0.5);
        let receiving = in_step(stages[2], stages[1], full_packets, self.scan, Micros(0.0).into());
        Message {
            one_way,
            send: costs[Stage::SendOverhead].at(size),
            receive,
            poll: costs[Stage::Poll].at(size),
            gap,
            scan: self.scan,
            stages,
            full_packets,
            spacing: gap.max(sending).max(receiving),
        }
    }

    /// When the last packet leaves the third stage.
    fn pipeline(&self, [sending, wire, receiving]: &[Cut<T>; 3], full_packets: u64) -> T {
        if full_packets == 0 {
            return sending.last + wire.last + receiving.last;
        }
        let (more, spacing) = ((full_packets - 1) as f64, sending.full.max(wire.full + self.scan));
        let last_on_wire = sending.full + spacing * more + sending.last.max(wire.full + self.scan);
        let received =
            sending.full + wire.full + receiving.full + spacing.max(receiving.full) * more;
        (last_on_wire + wire.last).max(received) + receiving.last
    }
}

impl<T: Amount> Message<T> {
    /// The sender's time per message, when each message finds an output idle.
    fn sender(&self) -> T {
        let [sending, wire, receiving] = self.stages;
        let ends =
            in_step(sending, wire, self.full_packets.min(1), self.scan * 0.5, self.scan * 0.5);
        let between = sending.full.max(wire.full + self.scan).max(receiving.full);
        self.send.max(self.gap).max(ends + between * self.full_packets.saturating_sub(1) as f64)
    }

    /// The receiver's time per message. Senders take turns, so they share each scan, and the
    /// change from full packets to last ones comes once for all of them.
    fn receiver(&self, senders: f64) -> T {
        let ([_, wire, dma], share) = (self.stages, senders.recip());
        let scan = self.scan * share;
        let in_runs = dma.full.max(wire.full + scan) * self.full_packets as f64
            + dma.last.max(wire.last + scan);
        let alone = in_step(dma, wire, self.full_packets, scan, Micros(0.0).into());
        self.receive.max(in_runs * (1.0 - share) + alone * share)
    }

    /// The slowest stage of all, the processors included.
    pub fn slowest(&self) -> T {
        self.spacing.max(self.send).max(self.receive)
    }

    fn received_among(&self, outstanding: f64) -> T {
        self.receive + self.poll * (1.0 / outstanding)
    }

    /// The time that `point` should measure, with `delay` achieved and `ack` as acknowledgement.
    pub fn time(&self, ack: &Message<T>, point: &Point, delay: Micros) -> Option<T> {
        let (window, peers) = (f64::from(point.window), f64::from(point.peers));
        let delay = T::from(delay);
        let paced = delay + self.send;
        let round_trip = delay + self.one_way + ack.one_way;
        Some(match (point.pattern, point.ack) {
            (Pattern::Pingpong, _) => {
                let one_rank = (self.send + self.received_among(1.0)).max(self.spacing);
                self.one_way.max(one_rank * 0.5)
            }
            (Pattern::Stream, Ack::Each) => (paced + ack.received_among(window))
                .max(self.received_among(window) + ack.send)
                .max(self.spacing.max(ack.spacing))
                .max(round_trip * (1.0 / window)),
            (Pattern::Stream, Ack::End) => {
                let spacing = paced.max(self.spacing).max(self.received_among(window));
                let sender_alone = paced + ack.received_among(1.0) * (1.0 / window);
                ((round_trip + spacing * (window - 1.0)) * (1.0 / window))
                    .max(sender_alone)
                    .max(spacing)
            }
            (Pattern::SendCall, _) => self.send,
            (Pattern::LateReceive, _) => self.received_among(window),
            (Pattern::FanIn, _) => self.receiver(peers).max(self.sender() * peers.recip()),
            (Pattern::FanOut, _) => self.sender().max(self.receiver(1.0) * peers.recip()),
            (Pattern::LateMatch | Pattern::Race | Pattern::Pingping | Pattern::Bistream, _) => {
                return None;
            }
        })
    }
}

impl Machine {
    /// What a message's time depends on, beside its regime's costs.
    pub fn path(&self) -> Path<Micros> {
        Path {
            packets: self.packets,
            eager_limit: self.eager_limit,
            scan: if self.switches > 0 { self.switch.scan() } else { Micros(0.0) },
            hop: self.switch.hop,
            switches: self.switches,
        }
    }

    /// The times of one message on an idle path.
    pub fn message(&self, size: Bytes) -> Message<Micros> {
        self.path().message(&self.costs(size), size)
    }

    /// The time that `point` should measure, if the model covers its pattern.
    pub fn predict(&self, point: &Point) -> Option<Micros> {
        self.predict_delayed(point, point.delay.into())
    }

    /// The same, with the delay that was achieved in place of the one asked for.
    pub fn predict_delayed(&self, point: &Point, delay: Micros) -> Option<Micros> {
        self.message(point.size).time(&self.message(Bytes::ZERO), point, delay)
    }
}
