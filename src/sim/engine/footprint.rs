//! How a blocked packet of L = m·b + r bytes lies in inputs that store b bytes each.

use crate::model::{Line, Switch};
use crate::{Bytes, Time};

/// An input's room, in the units that packets take it in.
pub const ROOM: u32 = 1 << 30;
/// Bounds the number of packets in an input, even of those that take no time.
const LEAST_SHARE: u32 = ROOM >> 20;

#[derive(Clone, Copy, Default)]
pub struct Footprint {
    /// m
    pub whole_inputs: u32,
    /// r / b, of [`ROOM`]
    pub share: u32,
    /// The wire time of one unit of room, in picoseconds.
    unit_ps: f64,
    /// How much sooner the tail can cross a channel for each input between there and the header.
    pub head_start: Time,
    /// The time that bytes other than the header take to cross a switch.
    pub tail_hop: Time,
    /// How long news of room at the header takes to reach the tail.
    pub credit_lag: Time,
}

impl Footprint {
    /// The wire time of a packet of this length, and its footprint.
    pub fn on_wire(switch: &Switch, wire: &Line, length: Bytes) -> (Time, Footprint) {
        let time = wire.at(length).into();
        match switch.credit {
            Some(credit) if switch.buffer > Bytes::ZERO => {
                Footprint::with_credits(switch, wire, length, credit.into())
            }
            _ => (time, Footprint::with_slack(switch, time, length)),
        }
    }

    /// The buffer is room beyond the bytes in flight, so it never slows a link.
    fn with_slack(switch: &Switch, wire: Time, length: Bytes) -> Footprint {
        let hop = Time::from(switch.hop);
        if hop == Time::ZERO && switch.buffer == Bytes::ZERO {
            return Footprint::default();
        }
        let in_flight = if hop == Time::ZERO { 0.0 } else { hop / wire };
        let in_buffer = switch.buffer.as_f64() / length.as_f64().max(1.0);
        let input_time = hop + (wire * in_buffer).min(Time::NEVER);
        let filling = Footprint::filling(1.0 / (in_flight + in_buffer), input_time);
        Footprint { head_start: input_time, tail_hop: hop, ..filling }
    }

    /// The buffer is all the room there is, and at most that many bytes cross in one round trip of
    /// a credit. The wire's fixed time is the allocation of an output, the part of a hop that only
    /// the header pays.
    fn with_credits(
        switch: &Switch,
        wire: &Line,
        length: Bytes,
        credit: Time,
    ) -> (Time, Footprint) {
        let tail_hop = Time::from(switch.hop - wire.fixed).max(Time::ZERO);
        let buffer_time = Time::from(wire.per_byte * switch.buffer.as_f64()).min(Time::NEVER);
        let round = buffer_time.max(tail_hop + credit);
        let filling = Footprint::filling(length.as_f64() / switch.buffer.as_f64(), buffer_time);
        let rounds = f64::from(filling.whole_inputs);
        let credit_lag = credit * (rounds + 1.0);
        let time = Time::from(wire.at(length)) + (round - buffer_time) * rounds;
        (time, Footprint { head_start: round - credit, tail_hop, credit_lag, ..filling })
    }

    fn filling(inputs: f64, input_time: Time) -> Footprint {
        // A packet that fills its inputs exactly must not spill into another by rounding.
        let whole_inputs = (inputs - 1e-9) as u32;
        let share = ((inputs - f64::from(whole_inputs)) * f64::from(ROOM)) as u32;
        Footprint {
            whole_inputs,
            share: share.clamp(LEAST_SHARE, ROOM),
            unit_ps: input_time.ps() as f64 / f64::from(ROOM),
            ..Footprint::default()
        }
    }

    /// The wire time of that much room.
    pub fn time_of(&self, room: u32) -> Time {
        Time::from_ps((self.unit_ps * f64::from(room) + 1e-3) as i64)
    }
}
