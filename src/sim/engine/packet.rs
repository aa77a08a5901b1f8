//! Messages and packets under way.

use std::ops::{Index, IndexMut};

use super::Delivery;
use super::tariff::PacketCost;
use crate::Time;
use crate::network::{ChannelId, HostId, Node, Port};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MessageId(pub u32);

impl MessageId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PacketId(u32);

pub struct Message {
    pub token: u64,
    pub tells_sent: bool,
    pub delivery: Delivery,
    pub packets_started: u64,
    pub latency: Time,
    /// The one behind it in its queue.
    pub next: Option<MessageId>,
}

impl Message {
    pub fn new(token: u64, delivery: Delivery, tells_sent: bool) -> Message {
        Message { token, tells_sent, delivery, packets_started: 0, latency: Time::ZERO, next: None }
    }
}

#[derive(Default)]
pub struct Packet {
    pub message: MessageId,
    pub from: HostId,
    pub to: HostId,
    pub is_first: bool,
    pub is_last: bool,
    pub cost: PacketCost,
    /// The channels claimed so far.
    pub path: Vec<Claim>,
    /// Where the last of them leads.
    pub at: Node,
    pub port: Port,
    /// How many of them have a known time of release, and the last such time.
    pub settled: usize,
    pub tail_at: Time,
}

#[derive(Clone, Copy)]
pub struct Claim {
    pub channel: ChannelId,
    /// When the header began to cross it.
    pub start: Time,
}

impl Packet {
    /// The last channel claimed.
    pub fn head(&self) -> ChannelId {
        self.path[self.path.len() - 1].channel
    }
}

/// Unlike a slab it keeps a freed packet, so that the next one reuses the memory of its path.
#[derive(Default)]
pub struct Pool {
    packets: Vec<Packet>,
    free: Vec<PacketId>,
}

impl Pool {
    /// A packet that has claimed nothing. Its other fields are left to the caller.
    pub fn take(&mut self) -> PacketId {
        let id = self.free.pop().unwrap_or_else(|| {
            self.packets.push(Packet::default());
            PacketId(self.packets.len() as u32 - 1)
        });
        self[id].path.clear();
        self[id].settled = 0;
        id
    }

    pub fn give_back(&mut self, id: PacketId) {
        self.free.push(id);
    }
}

impl Index<PacketId> for Pool {
    type Output = Packet;
    fn index(&self, id: PacketId) -> &Packet {
        &self.packets[id.0 as usize]
    }
}

impl IndexMut<PacketId> for Pool {
    fn index_mut(&mut self, id: PacketId) -> &mut Packet {
        &mut self.packets[id.0 as usize]
    }
}
