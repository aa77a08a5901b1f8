//! The receiving half of an interface. It holds two packets: one coming off the link, and one in
//! the receive DMA.

use super::{Engine, Event, MessageId, Notice, PacketId};
use crate::Time;
use crate::network::HostId;

#[derive(Clone, Default)]
pub struct Receiver {
    /// When the last packet but one, and the last, are through the DMA.
    done_at: [Time; 2],
    /// The latest delivery still to come from each sender.
    pending: Vec<(HostId, Time)>,
    pub busy: Time,
}

impl Receiver {
    pub fn room_at(&self) -> Time {
        self.done_at[0]
    }

    /// When a message is delivered, so that it overtakes none from its sender; `None` for at once.
    fn in_order(&mut self, from: HostId, due: Time, now: Time) -> Option<Time> {
        self.pending.retain(|&(_, time)| time >= now);
        if let Some((_, latest)) = self.pending.iter_mut().find(|entry| entry.0 == from) {
            *latest = due.max(*latest);
            return Some(*latest);
        }
        (due > now).then(|| {
            self.pending.push((from, due));
            due
        })
    }
}

impl Engine<'_> {
    /// Takes in a packet whose tail arrives at `tail_at`, now or later.
    pub(super) fn receive(&mut self, id: PacketId, tail_at: Time) {
        let packet = &self.packets[id];
        let receiver = &mut self.receivers[packet.to.index()];
        let done_at = tail_at.max(receiver.done_at[1]) + packet.cost.receive_dma;
        receiver.done_at = [receiver.done_at[1], done_at];
        receiver.busy += packet.cost.receive_dma;
        if packet.is_last {
            let message = packet.message;
            let due = done_at + self.messages[message.index()].latency;
            match receiver.in_order(packet.from, due, self.now) {
                Some(time) => self.agenda.push(time, Event::Deliver(message)),
                None => self.deliver(message),
            }
        }
        self.packets.give_back(id);
    }

    pub(super) fn deliver(&mut self, id: MessageId) {
        let message = self.messages.remove(id.index());

        self.notices
            .push_back(Notice::Delivered { token: message.token, delivery: message.delivery });
    }
}
