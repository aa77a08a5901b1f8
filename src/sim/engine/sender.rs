//! The sending half of an interface. It holds two packets: one on the link, and one staged behind
//! it, which is in the send DMA or through it.

use super::queues::Queues;

use super::{Engine, Event, InterfaceUsage, MessageId, Notice, PacketId, Queueing};
use crate::Time;
use crate::network::HostId;

#[derive(Clone, Default)]
pub struct Sender {
    queues: Queues,
    staged: Option<(PacketId, Time)>,
    pacer: Pacer,
    /// When an [`Event::Send`] is already due.
    alarm: Time,
    pub usage: InterfaceUsage,
}

/// Keeps the gap. It counts from one send call to the next, so a message that was quicker to
/// reach the interface than the one before it waits that much less.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pacer {
    next_at: Time,
    lead: Time,
}

impl Pacer {
    pub fn next_start(&self, lead: Time) -> Time {
        self.next_at - (self.lead - lead).max(Time::ZERO)
    }

    pub fn start(&mut self, time: Time, gap: Time, lead: Time) {
        *self = Pacer { next_at: time + gap, lead };
    }
}

impl Engine<'_> {
    pub(super) fn enqueue(&mut self, from: HostId, to: HostId, message: MessageId) {
        let to = (self.options.queueing == Queueing::PerConnection).then_some(to);
        self.senders[from.index()].queues.push(to, message, &mut self.messages);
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
        let message_id = sender.queues.next_message()?;
        let message = &mut self.messages[message_id.index()];
        let is_first = message.packets_started == 0;
        let cost = self.tariff.of(message.delivery.size);
        if is_first {
            let time = sender.pacer.next_start(cost.lead);
            if time > self.now {
                self.send_at(host, time);
                return None;
            }
            sender.pacer.start(self.now, cost.gap, cost.lead);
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
        if let Some(buckets) = &mut self.buckets {
            let share = buckets.spend(self.network, [host, packet.to], ready_at, packet.cost.wire);
            packet.cost = self.tariff.hastened(is_last, share);
        }
        sender.staged = Some((id, ready_at));
        sender.queues.served();
        if is_last {
            sender.queues.finished(message.next);
            match ready_at > self.now {
                _ if !message.tells_sent => {}
                true => self.agenda.push(ready_at, Event::Sent(message.token)),
                false => self.notices.push_back(Notice::Sent { token: message.token }),
            }
        }
        sender.staged
    }
}
