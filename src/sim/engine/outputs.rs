//! Claiming and releasing channels.
//!
//! A scanning output keeps turning while it is idle. After a release at T it looks at the k-th
//! input after the one it served at T + k·η, and grants a header that is there by then.

use rand::RngExt;

use super::packet::Claim;
use super::{ChannelUsage, Engine, Event, PacketId, Request};
use crate::network::{Channel, ChannelId, Node, Port};
use crate::{Micros, Time};

/// All that a header needs of a channel that it finds free, in one cache line.
#[derive(Clone)]
#[repr(align(64))]
pub struct Output {
    /// Never, while it is held and the release is not yet known.
    pub free_at: Time,
    claimed_at: Time,
    last: Port,
    is_contested: bool,
    far_end: (Node, Port),
    packets: u64,
    held: Time,
    carried: Time,
}

/// The headers that wait for a channel.
#[derive(Clone)]
pub struct Contest {
    /// When the one [`Event::Arbitrate`] that counts is due.
    decides_at: Time,
    scan_length: u32,
    /// Where in the scan the input comes that was served last.
    last_position: u32,
    waiting: Vec<Request>,
    waited: Micros,
}

/// Cyclically just before port 0.
const NO_PORT: Port = Port(u32::MAX);

impl Output {
    pub fn new(channel: &Channel) -> Output {
        Output {
            free_at: Time::ZERO,
            claimed_at: Time::ZERO,
            last: NO_PORT,
            is_contested: false,
            far_end: (channel.to, channel.port),
            packets: 0,
            held: Time::ZERO,
            carried: Time::ZERO,
        }
    }

    pub fn take_usage(&mut self, contest: &mut Contest) -> ChannelUsage {
        use std::mem::take;
        ChannelUsage {
            packets: take(&mut self.packets),
            held: take(&mut self.held),
            carried: take(&mut self.carried),
            waited: take(&mut contest.waited),
        }
    }
}

impl Contest {
    pub fn new(scan_length: u32) -> Contest {
        let scan_length = scan_length.max(1);
        Contest {
            decides_at: Time::NEVER,
            scan_length,
            last_position: scan_length - 1,
            waiting: Vec::new(),
            waited: Micros(0.0),
        }
    }
}

impl Engine<'_> {
    /// Asks for the packet's next channel, and says whether it has it at once.
    #[inline]
    pub(super) fn request(&mut self, id: PacketId) -> bool {
        let packet = &self.packets[id];
        let at = packet.at.switch().expect("a header that has not arrived is at a switch");
        let (channel, port) = (self.network.forward(at, packet.to), packet.port);
        let output = &mut self.outputs[channel.index()];
        let is_idle = output.free_at <= self.now && !output.is_contested;
        if is_idle && self.scan_step == Time::ZERO {
            output.last = port;
            self.claim(id, channel);
            return true;
        }
        self.wait(id, port, channel, is_idle);
        false
    }

    #[inline(never)]
    fn wait(&mut self, packet: PacketId, port: Port, channel: ChannelId, is_idle: bool) {
        let scans = self.scan_step > Time::ZERO;
        let position = if scans { self.network.scan_position(port, channel) } else { 0 };
        let request = Request { port, since: self.now, packet, position };
        self.contests[channel.index()].waiting.push(request);
        let output = &mut self.outputs[channel.index()];
        output.is_contested = true;
        if output.free_at < Time::NEVER {
            if is_idle && self.options.drifting_scan {
                self.drift(channel, &request);
            }
            self.decide_by(channel, self.turn_of(channel, request.position));
        }
    }

    #[inline]
    pub(super) fn claim(&mut self, id: PacketId, channel: ChannelId) {
        let (output, packet) = (&mut self.outputs[channel.index()], &mut self.packets[id]);
        (output.free_at, output.claimed_at) = (Time::NEVER, self.now);
        output.packets += 1;
        output.carried += packet.cost.carried;
        (packet.at, packet.port) = output.far_end;
        packet.path.push(Claim { channel, start: self.now });
    }

    /// Frees a channel at `time`, now or later, and says whether any header waits for it.
    pub(super) fn release(&mut self, channel: ChannelId, time: Time) -> bool {
        let output = &mut self.outputs[channel.index()];
        output.free_at = time;
        output.held += time - output.claimed_at;
        output.is_contested
    }

    /// Arranges for a released channel to go to one of the headers that wait for it.
    pub(super) fn hand_on(&mut self, channel: ChannelId) {
        let next = if self.scan_step == Time::ZERO { 0 } else { self.choose(channel) };
        let position = self.contests[channel.index()].waiting[next].position;
        self.decide_by(channel, self.turn_of(channel, position));
    }

    pub(super) fn arbitrate(&mut self, channel: ChannelId) -> Option<PacketId> {
        (self.contests[channel.index()].decides_at == self.now).then(|| self.grant(channel))
    }

    /// Gives a free channel to one of the headers that wait for it.
    pub(super) fn grant(&mut self, channel: ChannelId) -> PacketId {
        let winner = match self.scan_step == Time::ZERO {
            true => self.choose(channel),
            false => self.under_scan(channel),
        };
        let (output, contest) =
            (&mut self.outputs[channel.index()], &mut self.contests[channel.index()]);
        let request = contest.waiting.remove(winner);
        (output.last, output.is_contested) = (request.port, !contest.waiting.is_empty());
        (contest.decides_at, contest.last_position) = (Time::NEVER, request.position);
        contest.waited = contest.waited + (self.now - request.since).into();
        self.claim(request.packet, channel);
        request.packet
    }

    fn choose(&mut self, channel: ChannelId) -> usize {
        let last = self.outputs[channel.index()].last;
        match &self.contests[channel.index()].waiting[..] {
            [_] => 0,
            waiting => self.arbiter.choose(channel, last, waiting, &mut self.random),
        }
    }

    /// The request that the scan has just reached.
    fn under_scan(&self, channel: ChannelId) -> usize {
        match &self.contests[channel.index()].waiting[..] {
            [_] => 0,
            waiting => (waiting.iter())
                .position(|request| self.turn_of(channel, request.position) == self.now)
                .expect("the decision was set for the turn of a waiting input"),
        }
    }

    fn decide_by(&mut self, channel: ChannelId, time: Time) {
        let contest = &mut self.contests[channel.index()];
        if time < contest.decides_at {
            contest.decides_at = time;
            self.agenda.push(time, Event::Arbitrate(channel));
        }
    }

    /// The first time, from now on, at which a released output looks at this position.
    fn turn_of(&self, channel: ChannelId, position: u32) -> Time {
        let output = &self.outputs[channel.index()];
        if self.scan_step == Time::ZERO {
            return output.free_at.max(self.now);
        }
        let contest = &self.contests[channel.index()];
        let length = i64::from(contest.scan_length);
        let ahead = i64::from(position) - i64::from(contest.last_position);
        let steps = if ahead > 0 { ahead } else { ahead + length };
        let first = output.free_at + Time::from_ps(steps * self.scan_step.ps());
        if first >= self.now {
            return first;
        }
        self.now + Time::from_ps((first - self.now).ps().rem_euclid(length * self.scan_step.ps()))
    }

    /// Puts a long-idle scan at a random phase, as if it had left this input up to a turn ago.
    fn drift(&mut self, channel: ChannelId, request: &Request) {
        let (output, contest) =
            (&mut self.outputs[channel.index()], &mut self.contests[channel.index()]);
        let turn = i64::from(contest.scan_length) * self.scan_step.ps();
        if (self.now - output.free_at).ps() > turn {
            output.free_at = self.now - Time::from_ps(self.random.random_range(1..=turn));
            (output.last, contest.last_position) = (request.port, request.position);
        }
    }
}
