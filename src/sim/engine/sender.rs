//! The sending half of an interface. It holds two packets: one on the link, and one staged behind
//! it, which is in the send DMA or through it.

use std::collections::VecDeque;

use super::{Engine, Event, InterfaceUsage, MessageId, Notice, PacketId, Queueing};
use crate::Time;
use crate::network::HostId;

#[derive(Clone, Default)]
pub struct Sender {
    /// The next packet is from the first. A single queue is one connection that takes everything.
    connections: VecDeque<Connection>,
    /// Whether the first connection has had its turn. It moves to the back only when the next
    /// packet is chosen, so that connections which open meanwhile come before it.
    first_was_served: bool,
    staged: Option<(PacketId, Time)>,
    next_message_at: Time,
    /// When an [`Event::Send`] is already due.
    alarm: Time,
    pub usage: InterfaceUsage,
}

#[derive(Clone)]
struct Connection {
    to: Option<HostId>,
    messages: VecDeque<MessageId>,
}

impl Sender {
    fn next_message(&mut self) -> Option<MessageId> {
        if std::mem::take(&mut self.first_was_served) && self.connections.len() > 1 {
            let served = self.connections.pop_front().filter(|c| !c.messages.is_empty());
            self.connections.extend(served);
        }
        // A lone connection stays when it empties, to keep its memory.
        if self.connections.len() > 1 && self.connections[0].messages.is_empty() {
            self.connections.pop_front();
        }
        self.connections.front()?.messages.front().copied()
    }
}

impl Engine<'_> {
    pub(super) fn enqueue(&mut self, from: HostId, to: HostId, message: MessageId) {
        let to = (self.options.queueing == Queueing::PerConnection).then_some(to);
        let connections = &mut self.senders[from.index()].connections;
        match connections.iter_mut().find(|connection| connection.to == to) {
            Some(connection) => connection.messages.push_back(message),
            None => connections.push_back(Connection { to, messages: [message].into() }),
        }
        self.send(from);
    }

    /// Starts all that the host can start now, and sets an alarm for the rest.
    pub(super) fn send(&mut self, host: HostId) {
        let link = self.network.injection(host);
        while let Some((id, ready_at)) =
            self.senders[host.index()].staged.or_else(|| self.stage(host))
        {
            let start = ready_at.max(self.outputs[link.index()].free_at);
            if start > self.now {
                return self.send_at(host, start);
            }
            self.senders[host.index()].staged = None;
            let packet = &self.packets[id];
            if packet.is_first {
                let delivery = &mut self.messages[packet.message.index()].delivery;
                delivery.queued = self.now - delivery.submitted - packet.cost.send_dma;
                delivery.entered = self.now;
            }
            self.claim(id, link);
            self.advance(id);
        }
    }

    /// The host's link will be free at that time.
    pub(super) fn link_frees(&mut self, host: HostId, time: Time) {
        if let Some((_, ready_at)) = self.senders[host.index()].staged {
            self.senders[host.index()].alarm = time.max(ready_at);
            self.agenda.push(time.max(ready_at), Event::Send(host));
        }
    }

    fn send_at(&mut self, host: HostId, time: Time) {
        let sender = &mut self.senders[host.index()];
        if time < Time::NEVER && sender.alarm != time {
            sender.alarm = time;
            self.agenda.push(time, Event::Send(host));
        }
    }

    /// Puts the next packet into the send DMA, and returns it with the time it will be through.
    fn stage(&mut self, host: HostId) -> Option<(PacketId, Time)> {
        let sender = &mut self.senders[host.index()];
        let message_id = sender.next_message()?;
        let message = &mut self.messages[message_id.index()];
        let is_first = message.packets_started == 0;
        if is_first && sender.next_message_at > self.now {
            let time = sender.next_message_at;
            self.send_at(host, time);
            return None;
        }
        let cost = self.tariff.of(message.delivery.size);
        if is_first {
            sender.next_message_at = self.now + cost.gap;
            sender.usage.gap += cost.gap;
            message.latency = cost.latency;
        }
        let is_last = message.packets_started == cost.full_packets;
        message.packets_started += 1;

        let id = self.packets.take();
        let packet = &mut self.packets[id];
        (packet.message, packet.from, packet.to) = (message_id, host, message.delivery.to);
        (packet.is_first, packet.is_last) = (is_first, is_last);
        packet.cost = if is_last { cost.last } else { cost.full };
        sender.usage.send_dma += packet.cost.send_dma;
        let ready_at = self.now + packet.cost.send_dma;
        (sender.staged, sender.first_was_served) = (Some((id, ready_at)), true);
        if is_last {
            sender.connections[0].messages.pop_front();
            match ready_at > self.now {
                true => self.agenda.push(ready_at, Event::Sent(message.token)),
                false => self.notices.push_back(Notice::Sent { token: message.token }),
            }
        }
        sender.staged
    }
}
