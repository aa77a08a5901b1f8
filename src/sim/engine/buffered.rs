//! Switches whose inputs store bytes, followed as a fluid instead of flit by flit.
//!
//! An input stores b bytes: its buffer, and what is in flight during the hop time. A blocked packet
//! of L = m·b + r bytes, with 0 < r ≤ b, fills m inputs and leaves r bytes in the one behind them:
//!
//! ```text
//!   channel  i      i+1      i+2      i+3
//!           ───[  r]───[bbbb]───[bbbb]─×     m = 2: channel i is free, i+1 and i+2 are held
//! ```
//!
//! So the release of channel i is *settled* once the header has started on channel i + m and r bytes
//! fit behind it, or once it has arrived. The tail then crosses at the latest of
//! start(j) + wire time of (L − (j − i)·b) bytes over those channels j, and never sooner than a hop
//! after it crossed the channel before.

use std::collections::VecDeque;

use super::footprint::{Footprint, ROOM};
use super::{Engine, Event, PacketId};
use crate::Time;
use crate::network::ChannelId;

/// The buffer at the far end of a channel.
#[derive(Clone, Default)]
pub struct Input {
    /// The shares of the packets whose way out is not yet settled.
    taken: u32,
    /// When the last settled tail leaves.
    front_free_at: Time,
    /// The headers behind the first of those packets.
    behind: VecDeque<PacketId>,
    /// The last packet to enter, while part of its share does not fit.
    overhang: Option<Overhang>,
}

impl Input {
    /// When the bytes ahead have made room for all of the last packet's share.
    fn fits_at(&self, footprint: &Footprint) -> Time {
        self.front_free_at - footprint.time_of(ROOM - self.taken) + footprint.credit_lag
    }
}

#[derive(Clone, Copy)]
struct Overhang {
    packet: PacketId,
    /// When the part that has found room so far will be in.
    moved_at: Time,
}

/// Part of a packet's share moves into the input where its header is.
struct Move {
    packet: PacketId,
    share: u32,
    /// When the move ends, if it is the last.
    completes_at: Option<Time>,
}

impl Engine<'_> {
    /// The header starts across the channel it has claimed, into a switch.
    pub(super) fn enter_input(&mut self, id: PacketId) {
        let packet = &self.packets[id];
        let input = &mut self.inputs[packet.head().index()];
        let crossed_at = self.now + self.hop;
        match input.taken {
            0 if input.front_free_at <= crossed_at => {
                self.agenda.push(crossed_at, Event::Cross(id))
            }
            0 => self.agenda.push(input.front_free_at, Event::Request(id)),
            _ => input.behind.push_back(id),
        }
        let Footprint { share, whole_inputs, .. } = packet.cost.footprint;
        let fitting = share.min(ROOM.saturating_sub(input.taken));
        input.taken += share;
        if packet.path.len() > whole_inputs as usize {
            let completes_at = (fitting == share).then(|| input.fits_at(&packet.cost.footprint));
            input.overhang =
                (fitting < share).then_some(Overhang { packet: id, moved_at: self.now });
            self.move_up(Move { packet: id, share: fitting, completes_at });
        }
    }

    /// The header starts into its receiver, so nothing can block the packet any more.
    pub(super) fn drain(&mut self, id: PacketId) {
        let packet = &mut self.packets[id];
        let (length, share) = (packet.path.len(), packet.cost.footprint.share);
        packet.path[length - 1].start = self.now;
        while self.packets[id].settled < length {
            self.move_up(Move { packet: id, share, completes_at: Some(self.now) });
        }
        self.receive(id, self.packets[id].tail_at);
    }

    /// What moves at the header makes room at the tail, into which the packet behind may move, and
    /// so on upstream.
    fn move_up(&mut self, first: Move) {
        let mut next = Some(first);
        while let Some(Move { packet: id, share, completes_at }) = next {
            let packet = &self.packets[id];
            let tail_input = packet.settled.checked_sub(1).map(|step| packet.path[step].channel);
            if let Some(time) = completes_at {
                self.settle(id, time);
                match tail_input {
                    Some(input) => self.leave_input(input, self.packets[id].tail_at),
                    None => self.link_frees(self.packets[id].from, self.packets[id].tail_at),
                }
            }
            next = tail_input.and_then(|input| self.make_room(input, share));
        }
    }

    /// Fixes the release of the hindmost channel that the packet holds.
    fn settle(&mut self, id: PacketId, not_before: Time) {
        let step = self.packets[id].settled;
        let channel = self.packets[id].path[step].channel;
        let time = self.tail_crosses(id, channel, not_before);
        let packet = &mut self.packets[id];
        (packet.settled, packet.tail_at) = (step + 1, time);
        if self.release(channel, time) {
            self.hand_on(channel);
        }
    }

    /// When the tail will have crossed `channel`, the hindmost that is not settled.
    fn tail_crosses(&mut self, id: PacketId, channel: ChannelId, not_before: Time) -> Time {
        let packet = &self.packets[id];
        let mut time = not_before.max(self.now);
        if packet.settled > 0 {
            time = time.max(packet.tail_at + packet.cost.footprint.tail_hop);
        }
        let (mut rest, mut slowness) = (packet.cost.wire, 0.0);
        for claim in &packet.path[packet.settled..] {
            if self.has_plain_links {
                time = time.max(claim.start + rest);
            } else {
                slowness = self.network.slowness(claim.channel).max(slowness);
                time = time.max(claim.start + rest * slowness);
            }
            rest -= packet.cost.footprint.head_start;
        }
        if !self.has_plain_links {
            // The lanes of a link take turns, so its tails are a wire time apart.
            let free_at = &mut self.wires_free_at[self.network.channel(channel).link.index()];
            time = time.max(*free_at + packet.cost.wire * self.network.slowness(channel));
            *free_at = time;
        }
        time
    }

    /// The first packet of an input will be out of it at `time`, and the next at its front.
    fn leave_input(&mut self, channel: ChannelId, time: Time) {
        let input = &mut self.inputs[channel.index()];
        input.front_free_at = time;
        if let Some(next) = input.behind.pop_front() {
            let path = &self.packets[next].path;
            self.agenda.push(time.max(path[path.len() - 1].start + self.hop), Event::Request(next));
        }
    }

    /// Frees room in an input, and returns the move that this allows, if any.
    fn make_room(&mut self, channel: ChannelId, freed: u32) -> Option<Move> {
        let input = &mut self.inputs[channel.index()];
        let share = freed.min(input.taken.saturating_sub(ROOM));
        input.taken -= freed;
        let Overhang { packet, moved_at } = input.overhang.filter(|_| share > 0)?;
        let footprint = &self.packets[packet].cost.footprint;
        let moved_at = moved_at.max(self.now) + footprint.time_of(share);
        let fits = input.taken <= ROOM;
        input.overhang = (!fits).then_some(Overhang { packet, moved_at });
        let completes_at =
            fits.then(|| input.fits_at(footprint).max(moved_at + footprint.credit_lag));
        Some(Move { packet, share, completes_at })
    }
}
