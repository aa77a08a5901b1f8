//! How long a message holds a channel: its own time, and its waits further on.

use super::Solver;
use crate::analysis::moments::{Moments, ratio};
use crate::analysis::symmetry::ChannelKind;

impl Solver<'_> {
    /// The holding times follow from the turns ahead.
    pub(super) fn hold(&mut self, channel: &ChannelKind, turn: usize) {
        let kind = self.kind(turn);
        let (mut lone, mut held) = (Moments::default(), Moments::default());
        for &(next, share) in &kind.next {
            lone += self.turns[next].lone_blocking * share;
            held += self.turns[next].blocking * share;
        }
        let lanes = self.turns[turn].earlier_lanes.then(self.lane_wait(channel));
        let transfer = kind.transfer.then(lanes);
        let held =
            if kind.next.is_empty() { kind.mass.drain().then(lanes) } else { transfer.then(held) };
        let at = &mut self.turns[turn];
        (at.lone, at.held) = (transfer.then(lone).possible(), held.possible());
    }

    /// The lanes of a link take turns, so a packet may wait for one of another lane.
    pub(super) fn lane_wait(&self, channel: &ChannelKind) -> Moments {
        let work = channel.other_lanes * self.scale;
        Moments::with_exponential_tail(work.square / 2.0, work.cube / 3.0)
    }

    /// A body moves on all its links at once, so a wait for one of them holds the channels ahead too.
    pub(super) fn carry_lane_waits(&mut self) {
        let kinds = &self.fabric.kinds;
        self.turns.iter_mut().for_each(|turn| turn.earlier_lanes = Moments::default());
        for (index, kind) in kinds.turns.iter().enumerate().rev() {
            let wait =
                self.turns[index].earlier_lanes.then(self.lane_wait(&kinds.channels[kind.output]));
            for &(next, share) in &kind.next {
                let ahead = &kinds.turns[next];
                let part = share * kind.count * kind.mass.rate / (ahead.count * ahead.mass.rate);
                self.turns[next].earlier_lanes += wait * part;
            }
        }
    }

    /// A buffer at the channel's end stores the front of the queue that blocking causes, and the
    /// channel is held only by the rest. Returns the wait that moves into the buffer.
    pub(super) fn absorb(&mut self, channel: &ChannelKind) -> f64 {
        let free =
            channel.inputs.iter().map(|&(t, count)| self.kind(t).transfer * (count * self.rate(t)));
        let (free, blocked) = (free.sum::<Moments>(), self.work(channel));
        if channel.outputs.is_empty() || blocked.mean >= 1.0 {
            return 0.0;
        }
        let (extra, queue) = (blocked - free, blocked.queue_wait() - free.queue_wait());
        let depth = ratio(queue, blocked.mean).max(extra.residual() - free.residual());
        let stored = queue * -(-ratio(self.model.slack, depth)).exp_m1();
        let left = blocked.queue_wait() - stored;
        let passed = ratio(
            left * (1.0 - free.mean) - free.square / 2.0,
            extra.square / 2.0 + left * extra.mean,
        );
        for &(turn, _) in &channel.inputs {
            let (transfer, at) = (self.kind(turn).transfer, self.turns[turn]);
            self.turns[turn].held = transfer + (at.held - transfer) * passed.clamp(0.0, 1.0);
            self.turns[turn].lone =
                transfer.then(at.lone.minus(transfer).possible().beyond(self.model.slack));
        }
        stored
    }
}
