//! How the queue of one output is shared among its inputs.

use super::{FULL, MOST_PASSES, SETTLED, Solver};
use crate::analysis::moments::{Moments, ratio};
use crate::analysis::symmetry::ChannelKind;
use crate::model::Arbitration;

impl Solver<'_> {
    /// The chance that a message of `turn` is behind one of `rival`, times the time they overlap.
    #[inline]
    pub(super) fn behind(&self, turn: usize, rival: usize, load: f64) -> f64 {
        let (own, other) = (&self.turns[turn], &self.turns[rival]);
        if turn == rival
            || self.fabric.scenario.machine.switch.arbitration != Arbitration::RoundRobin
        {
            return own.queued;
        }
        let (ahead, others) = (self.rate(turn) * own.queued, self.rate(rival) * other.queued);
        let chance = load * (2.0 * ahead + 1.0) + own.load - other.load;
        ratio((own.queued + other.queued) * chance, 2.0 * load * (1.0 + ahead + others))
    }

    /// Round-robin favours light inputs, but the total of all waits is that of one queue.
    pub(super) fn share_out(&mut self, channel: &ChannelKind, work: Moments) {
        let (common, inputs) =
            (work.queue_wait().min(work.square / 2.0 / (1.0 - FULL)), &channel.inputs);
        for &(turn, _) in inputs {
            if self.turns[turn].queued == 0.0 {
                self.turns[turn].queued = common;
            }
        }
        for _ in 0..MOST_PASSES {
            let (mut total, mut change) = (0.0, 0.0f64);
            for &(turn, count) in inputs {
                let ahead = |&(j, n): &(usize, f64)| {
                    n * self.turns[j].load * self.behind(turn, j, work.mean)
                };
                let queued = work.square / 2.0 + inputs.iter().map(ahead).sum::<f64>();
                self.turns[turn].unscaled = queued;
                total += count * self.turns[turn].load * queued;
            }
            for &(turn, _) in inputs {
                let at = &mut self.turns[turn];
                let queued = at.unscaled * ratio(work.mean * common, total);
                change = change.max(ratio((queued - at.queued).abs(), queued));
                at.queued = queued;
            }
            if change < 30.0 * SETTLED {
                break;
            }
        }
    }
}
