//! Carries messages from interface to interface, one event at a time.
//!
//! ```text
//! submit → queue → send DMA → channel → channel → … → receive DMA → latency → Delivered
//!          └─ sender.rs ────┘ └ outputs.rs, and ───┘  └──── receiver.rs ────┘
//!                               unbuffered.rs or buffered.rs
//! ```
//!
//! The CPU stages and the handshake belong to the driver, which has timers in the same queue.
//! A packet costs a few events for each switch, whatever its length.

mod agenda;
mod arbiter;
mod buckets;
mod buffered;
mod footprint;
mod outputs;
mod packet;
mod queues;
mod receiver;
mod sender;
mod tariff;
mod unbuffered;
mod usage;

use std::collections::VecDeque;

use rand::SeedableRng;
use slab::Slab;

use agenda::{Agenda, Event};
pub use arbiter::{Arbiter, Request};
use buckets::Buckets;
use buffered::Input;
use outputs::{Contest, Output};
use packet::{Message, MessageId, PacketId};
use receiver::Receiver;
pub(crate) use sender::Pacer;
use sender::Sender;
use tariff::Tariff;
pub use usage::{ChannelUsage, InterfaceUsage, Usage};

use crate::model::{Arbitration, Machine};
use crate::network::{HostId, Network, Node};
pub use crate::scenario::Queueing;
use crate::{Bytes, Time};

/// The generator behind every random choice. Its sequence is the same on all platforms.
pub type Random = rand_pcg::Pcg64Mcg;

/// What an [`Engine`] needs beside its network and machine.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Options {
    pub seed: u64,
    /// An output that has been idle for more than a whole scan is at a random point of it, as when
    /// the hosts' clocks are not in step with the switch's.
    pub drifting_scan: bool,
    pub queueing: Queueing,
}

/// What a driver hears from the engine. Each happens at [`Engine::now`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Notice {
    /// A timer from [`Engine::wake_at`] is due.
    Wake { token: u64 },
    /// The message's last packet has left the send DMA.
    Sent { token: u64 },
    /// The message has reached its receiver, whose own work is still to do.
    Delivered { token: u64, delivery: Delivery },
}

/// The way of one message.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Delivery {
    pub from: HostId,
    pub to: HostId,
    pub size: Bytes,
    pub submitted: Time,
    /// How long the first packet waited in the sender's interface.
    pub queued: Time,
    /// When it took the sender's link.
    pub entered: Time,
    /// When its header reached the receiver.
    pub connected: Time,
}

/// The network's state. Submit messages and set timers, then iterate for what happens.
pub struct Engine<'a> {
    network: &'a Network,
    tariff: Tariff,
    options: Options,
    hop: Time,
    /// Zero unless outputs scan.
    scan_step: Time,
    is_buffered: bool,
    /// Whether every link has one lane and the calibrated rate.
    has_plain_links: bool,
    arbiter: Box<dyn Arbiter + 'a>,
    random: Random,
    now: Time,
    agenda: Agenda,
    notices: VecDeque<Notice>,
    messages: Slab<Message>,
    packets: packet::Pool,
    senders: Vec<Sender>,
    receivers: Vec<Receiver>,
    outputs: Vec<Output>,
    contests: Vec<Contest>,
    inputs: Vec<Input>,
    /// For each link, when its lanes will have finished the transfers they have begun.
    wires_free_at: Vec<Time>,
    buckets: Option<Buckets>,
    /// Kept between releases only to reuse its memory.
    granted: Vec<PacketId>,
}

impl<'a> Engine<'a> {
    /// An idle network at time 0.
    pub fn new(network: &'a Network, machine: &Machine, options: Options) -> Engine<'a> {
        let switch = machine.switch;
        let scans = switch.arbitration == Arbitration::RoundRobin;
        let hop = Time::from(switch.hop);
        let (graph, hosts) = (network.graph(), network.host_count() as usize);
        Engine {
            network,
            tariff: Tariff::new(machine.clone()),
            options,
            hop,
            scan_step: if scans { switch.scan_step.into() } else { Time::ZERO },
            is_buffered: hop > Time::ZERO || switch.buffer > Bytes::ZERO,
            has_plain_links: network.routing().lanes() == 1
                && graph.links().iter().all(|link| link.slowness == 1.0),
            arbiter: Box::new(switch.arbitration),
            random: Random::seed_from_u64(options.seed),
            now: Time::ZERO,
            agenda: Agenda::default(),
            notices: VecDeque::new(),
            messages: Slab::new(),
            packets: packet::Pool::default(),
            senders: vec![Sender::default(); hosts],
            receivers: vec![Receiver::default(); hosts],
            outputs: network.channels().iter().map(Output::new).collect(),
            contests: network
                .channel_ids()
                .map(|id| Contest::new(network.scan_length(id)))
                .collect(),
            inputs: vec![Input::default(); network.channels().len()],
            wires_free_at: vec![Time::ZERO; graph.links().len()],
            buckets: Buckets::new(network, machine.packets.burst.into()),
            granted: Vec::new(),
        }
    }

    /// Replaces the machine's rule of arbitration with one that takes no time.
    pub fn with_arbiter(self, arbiter: Box<dyn Arbiter + 'a>) -> Engine<'a> {
        Engine { arbiter, scan_step: Time::ZERO, ..self }
    }

    /// The time of the latest event.
    pub fn now(&self) -> Time {
        self.now
    }

    /// Hands a message to the interface of `from`. One for the same host goes through its switch.
    pub fn submit(&mut self, from: HostId, to: HostId, size: Bytes, token: u64) {
        self.submit_telling(from, to, size, token, true)
    }

    /// [`Notice::Sent`] costs an event, so a driver that has no use for it can go without.
    pub(crate) fn submit_telling(
        &mut self,
        from: HostId,
        to: HostId,
        size: Bytes,
        token: u64,
        tells_sent: bool,
    ) {
        let delivery = Delivery { from, to, size, submitted: self.now, ..Delivery::default() };
        let message =
            MessageId(self.messages.insert(Message::new(token, delivery, tells_sent)) as u32);
        self.enqueue(from, to, message);
    }

    /// Sets a timer. Those for one instant fire in the order they were set; a past one fires now.
    pub fn wake_at(&mut self, time: Time, token: u64) {
        self.agenda.push(time.max(self.now), Event::Wake(token));
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Wake(token) => self.notices.push_back(Notice::Wake { token }),
            Event::Sent(token) => self.notices.push_back(Notice::Sent { token }),
            Event::Send(host) => self.send(host),
            Event::Cross(packet) | Event::Request(packet) => {
                if self.request(packet) {
                    self.advance(packet);
                }
            }
            Event::Arbitrate(channel) => {
                if let Some(packet) = self.arbitrate(channel) {
                    self.advance(packet);
                }
            }
            Event::Advance(packet) => self.advance(packet),
            Event::Finish(packet) => self.finish(packet),
            Event::Deliver(message) => self.deliver(message),
        }
    }

    /// Moves a header across the channel it has just claimed, and on as far as it gets at once.
    fn advance(&mut self, id: PacketId) {
        loop {
            let at = self.packets[id].at;
            match at {
                Node::Host(host) => return self.arrive(id, host),
                Node::Switch(_) if self.is_buffered => return self.enter_input(id),
                Node::Switch(_) if self.request(id) => {}
                Node::Switch(_) => return,
            }
        }
    }

    /// The header enters the receiving interface, as soon as that has room.
    fn arrive(&mut self, id: PacketId, host: HostId) {
        let room_at = self.receivers[host.index()].room_at();
        if room_at > self.now {
            return self.agenda.push(room_at, Event::Advance(id));
        }
        let packet = &self.packets[id];
        if packet.is_first {
            self.messages[packet.message.index()].delivery.connected = self.now;
        }
        if self.is_buffered { self.drain(id) } else { self.transfer(id) }
    }
}

impl Iterator for Engine<'_> {
    type Item = Notice;

    /// Runs until there is something to tell. `None` means that nothing is under way.
    fn next(&mut self) -> Option<Notice> {
        loop {
            if let Some(notice) = self.notices.pop_front() {
                return Some(notice);
            }
            let event;
            (self.now, event) = self.agenda.pop()?;
            self.handle(event);
        }
    }
}
