//! What a message asks of each stage, as means over its packets, in picoseconds.

use crate::model::{Machine, Stage};
use crate::sim::processor::HostCost;
use crate::{Bytes, Time};

#[derive(Clone, Copy)]
pub struct Demand {
    pub size: Bytes,
    pub packets: f64,
    pub gap: Time,
    pub lead: Time,
    pub send_dma: f64,
    pub wire: f64,
    /// The variance of the wire time over its square, which a short last packet raises.
    pub wire_variation: f64,
    pub receive_dma: f64,
    /// From the interface to its delivery on an idle path, without the switches.
    pub flight: f64,
}

impl Demand {
    /// The machine's own path must cross no switch.
    pub fn new(machine: &Machine, size: Bytes) -> Demand {
        let (costs, (full_packets, rest)) = (machine.costs(size), machine.packets.split(size));
        let (full, packets) = (machine.packets.mtu.unwrap_or(rest), full_packets as f64 + 1.0);
        let mean = |stage: Stage, header: Bytes, power: i32| {
            let ps = |payload: Bytes| (costs[stage].at(payload + header).0 * 1e6).powi(power);
            (ps(full) * full_packets as f64 + ps(rest)) / packets
        };
        let [wire, square] = [1, 2].map(|power| mean(Stage::Wire, machine.packets.header, power));
        let (gap, host) = (Time::from(costs[Stage::Gap].at(size)), HostCost::new(machine, size));
        Demand {
            size,
            packets,
            gap,
            lead: gap.min(host.leaves),
            send_dma: mean(Stage::SendDma, Bytes::ZERO, 1),
            wire,
            wire_variation: if wire > 0.0 { square / (wire * wire) - 1.0 } else { 0.0 },
            receive_dma: mean(Stage::ReceiveDma, Bytes::ZERO, 1),
            flight: host.flight(machine).ps() as f64,
        }
    }

    pub fn is_lone(&self) -> bool {
        self.packets == 1.0
    }
}
