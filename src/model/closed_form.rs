//! What each experiment should measure, by formula. docs/method.md derives these.

use super::{Amount, Costs, Machine, Micros, Packets, Stage};
use crate::Bytes;
use crate::measurements::{Ack, Pattern, Point};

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
    /// How long it keeps the sender's interface, the wire and the receiver's interface busy.
    sending: T,
    wire: T,
    receiving: T,
    /// The scans that its packets need when they follow each other through one output.
    scans: T,
}

impl<T: Amount> Path<T> {
    pub fn message(&self, costs: &Costs<T>, size: Bytes) -> Message<T> {
        let stages = |payload: Bytes| {
            let wire = costs[Stage::Wire].at(payload + self.packets.header);
            [costs[Stage::SendDma].at(payload), wire, costs[Stage::ReceiveDma].at(payload)]
        };
        let (full_packets, rest) = self.packets.split(size);
        let last = stages(rest);
        let (pipeline, busy) = match self.packets.mtu.filter(|_| full_packets > 0) {
            None => (last[0] + last[1] + last[2], last),
            Some(mtu) => {
                let (full, count) = (stages(mtu), full_packets as f64);
                (self.pipeline(full, count, last), [0, 1, 2].map(|i| full[i] * count + last[i]))
            }
        };
        // A header finds each output halfway through its scan, on average.
        let switching = (self.scan * 0.5 + self.hop.into()) * f64::from(self.switches);
        let receive = costs[Stage::ReceiveOverhead].at(size);
        let mut one_way =
            costs.departure(size) + pipeline + switching + costs[Stage::Latency].at(size) + receive;
        if self.eager_limit.is_some_and(|limit| size > limit) {
            one_way = one_way + costs[Stage::Handshake].fixed;
        }
        Message {
            one_way,
            send: costs[Stage::SendOverhead].at(size),
            receive,
            poll: costs[Stage::Poll].at(size),
            sending: busy[0].max(costs[Stage::Gap].at(size)),
            wire: busy[1],
            receiving: busy[2],
            scans: self.scan * (full_packets + 1) as f64,
        }
    }

    /// When the last packet leaves the third of three stages, behind `count` full packets.
    fn pipeline(&self, full: [T; 3], count: f64, last: [T; 3]) -> T {
        let spacing = full[0].max(full[1] + self.scan);
        let off_wire = full[0] + full[1] + spacing * (count - 1.0);
        let received = full[0] + full[1] + full[2] + spacing.max(full[2]) * (count - 1.0);
        let last_on_wire = (full[0] * count + last[0]).max(off_wire + self.scan);
        (last_on_wire + last[1]).max(received) + last[2]
    }
}

impl<T: Amount> Message<T> {
    /// The slowest stage between the two processors, when `senders` share the receiver.
    fn spacing(&self, senders: f64) -> T {
        let share = 1.0 / senders;
        (self.sending * share).max(self.wire + self.scans * share).max(self.receiving)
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
                let one_rank = (self.send + self.received_among(1.0)).max(self.spacing(1.0));
                self.one_way.max(one_rank * 0.5)
            }
            (Pattern::Stream, Ack::Each) => (paced + ack.received_among(window))
                .max(self.received_among(window) + ack.send)
                .max(self.spacing(1.0).max(ack.spacing(1.0)))
                .max(round_trip * (1.0 / window)),
            (Pattern::Stream, Ack::End) => {
                let spacing = paced.max(self.spacing(1.0)).max(self.received_among(window));
                let sender_alone = paced + ack.received_among(1.0) * (1.0 / window);
                ((round_trip + spacing * (window - 1.0)) * (1.0 / window))
                    .max(sender_alone)
                    .max(spacing)
            }
            (Pattern::SendCall, _) => self.send,
            (Pattern::LateReceive, _) => self.received_among(window),
            (Pattern::FanIn, _) => {
                (self.send * (1.0 / peers)).max(self.spacing(peers)).max(self.receive)
            }
            (Pattern::FanOut, _) => {
                let receivers = self.receive.max(self.receiving).max(self.wire + self.scans);
                let link = self.wire + self.scans * 0.5;
                self.send.max(self.sending).max(link).max(receivers * (1.0 / peers))
            }
            (Pattern::LateMatch | Pattern::Race | Pattern::Pingping | Pattern::Bistream, _) => {
                return None;
            }
        })
    }
}

impl Machine {
    pub fn path(&self) -> Path<Micros> {
        Path {
            packets: self.packets,
            eager_limit: self.eager_limit,
            scan: if self.switches > 0 { self.switch.scan() } else { Micros(0.0) },
            hop: self.switch.hop,
            switches: self.switches,
        }
    }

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
