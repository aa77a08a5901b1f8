//! Switches with no buffers and no hop time. The body moves only once the header has arrived, and
//! the whole path is released at one instant.

use rand::Rng;

use super::{Engine, Event, PacketId};
use crate::Time;

impl Engine<'_> {
    /// Starts the body of a packet whose header has arrived.
    pub(super) fn transfer(&mut self, id: PacketId) {
        let end = match self.has_plain_links {
            true => self.now + self.packets[id].cost.wire,
            false => self.book_wires(id),
        };
        // Any fixed order among transfers that end together would favour some hosts.
        self.agenda.push_first(end, self.random.next_u32(), Event::Finish(id));
    }

    /// The slowest link sets the pace, and the lanes of a link take turns, a packet at a time.
    fn book_wires(&mut self, id: PacketId) -> Time {
        let packet = &self.packets[id];
        let mut end = self.now;
        for claim in &packet.path {
            let free_at = self.wires_free_at[self.network.channel(claim.channel).link.index()];
            let wire = packet.cost.wire * self.network.slowness(claim.channel);
            end = end.max(free_at.max(self.now) + wire);
        }
        for claim in &packet.path {
            self.wires_free_at[self.network.channel(claim.channel).link.index()] = end;
        }
        end
    }

    /// Waiting headers get the released channels first. Then the host's next packet moves, and
    /// then those headers do.
    pub(super) fn finish(&mut self, id: PacketId) {
        let mut granted = std::mem::take(&mut self.granted);
        for step in 0..self.packets[id].path.len() {
            let channel = self.packets[id].path[step].channel;
            if self.release(channel, self.now) {
                match self.scan_step == Time::ZERO {
                    true => granted.push(self.grant(channel)),
                    false => self.hand_on(channel),
                }
            }
        }
        let host = self.packets[id].from;
        self.receive(id, self.now);
        self.send(host);
        granted.drain(..).for_each(|packet| self.advance(packet));
        self.granted = granted;
    }
}
