//! The machine's costs for one message, in whole picoseconds.

use super::footprint::Footprint;
use crate::model::{Costs, Line, Machine, Stage};
use crate::{Bytes, Time};

#[derive(Clone, Copy, Default)]
pub struct PacketCost {
    pub send_dma: Time,
    pub wire: Time,
    /// The wire time without any burst, which is what it takes of a link's capacity.
    pub carried: Time,
    pub receive_dma: Time,
    pub footprint: Footprint,
}

#[derive(Clone, Copy, Default)]
pub struct MessageCost {
    size: Bytes,
    pub full_packets: u64,
    pub full: PacketCost,
    pub last: PacketCost,
    pub gap: Time,
    /// How much of its gap has passed in the send call when the interface gets it.
    pub lead: Time,
    pub latency: Time,
}

/// Remembers the last size, since most traffic repeats it.
pub struct Tariff {
    machine: Machine,
    latest: MessageCost,
}

impl Tariff {
    pub fn new(machine: Machine) -> Tariff {
        Tariff { latest: message_cost(&machine, Bytes::ZERO), machine }
    }

    pub fn of(&mut self, size: Bytes) -> &MessageCost {
        if self.latest.size != size {
            self.latest = message_cost(&self.machine, size);
        }
        &self.latest
    }

    /// A packet of the last size that needs only this share of its wire time.
    #[cold]
    pub fn hastened(&self, is_last: bool, share: f64) -> PacketCost {
        let (machine, size) = (&self.machine, self.latest.size);
        let Line { fixed, per_byte } = machine.costs(size)[Stage::Wire];
        let line = Line { fixed: fixed * share, per_byte: per_byte * share };
        let (cost, payload) = match machine.packets.mtu.filter(|_| !is_last) {
            Some(mtu) => (self.latest.full, mtu),
            None => (self.latest.last, machine.packets.split(size).1),
        };
        let (wire, footprint) =
            Footprint::on_wire(&machine.switch, &line, payload + machine.packets.header);
        PacketCost { wire, footprint, ..cost }
    }
}

fn message_cost(machine: &Machine, size: Bytes) -> MessageCost {
    let costs = machine.costs(size);
    let (full_packets, rest) = machine.packets.split(size);
    let mtu = machine.packets.mtu.filter(|_| full_packets > 0);
    let gap: Time = costs[Stage::Gap].at(size).into();
    MessageCost {
        size,
        full_packets,
        full: mtu.map(|mtu| packet_cost(machine, &costs, mtu)).unwrap_or_default(),
        last: packet_cost(machine, &costs, rest),
        gap,
        lead: gap.min(costs.departure(size).into()),
        latency: costs[Stage::Latency].at(size).into(),
    }
}

fn packet_cost(machine: &Machine, costs: &Costs, payload: Bytes) -> PacketCost {
    let length = payload + machine.packets.header;
    let (wire, footprint) = Footprint::on_wire(&machine.switch, &costs[Stage::Wire], length);
    PacketCost {
        send_dma: costs[Stage::SendDma].at(payload).into(),
        wire,
        carried: wire,
        receive_dma: costs[Stage::ReceiveDma].at(payload).into(),
        footprint,
    }
}
