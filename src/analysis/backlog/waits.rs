//! The wait of a header for an output: when it comes at a random time, and when it follows another.

use super::{AtTurn, FULL, Solver};
use crate::analysis::moments::{Moments, ratio};
use crate::analysis::symmetry::ChannelKind;

/// The method's one fitted constant, from the design set of `benches/analysis_accuracy`.
const RECURRENCE: f64 = 0.3;

/// The other inputs of an output, as one of them sees them.
#[derive(Default)]
struct Rivals {
    /// Their holding times, times their rates, as far as they hold this one up.
    work: Moments,
    /// Their load while this one is backlogged.
    pressure: f64,
    /// The chance that two of their messages come from different inputs.
    diversity: f64,
}

impl Solver<'_> {
    fn rivals(&self, channel: &ChannelKind, turn: usize, input: usize) -> Rivals {
        let (own, load) = (&self.turns[turn], self.channels[self.kind(turn).output].work.mean);
        let backlog = own.queued.max(own.wait.mean + self.channels[input].work.queue_wait());
        let per_backlog = ratio(1.0, backlog);
        let (mut rivals, mut squares) = (Rivals::default(), 0.0);
        for &(rival, count) in &channel.inputs {
            let (count, other) = (count - f64::from(rival == turn), &self.turns[rival]);
            if count == 0.0 {
                continue;
            }
            // Long messages take turns by packet, so all but the first packet wait in proportion to their
            // own time and not to the rival's.
            let (mine, theirs) = (self.kind(turn), self.kind(rival));
            let longer = 2.0 * theirs.transfer.mean * (mine.later - theirs.later);
            let seen =
                if longer == 0.0 { 1.0 } else { 1.0 + ratio(longer, theirs.transfer.square) };
            let Moments { mean, square, cube } = other.held * (count * self.rate(rival));
            rivals.work += Moments { mean, square: square * seen, cube: cube * seen * seen };
            let lead = (self.behind(turn, rival, load) - own.queued) * per_backlog;
            rivals.pressure += count * other.load * (1.0 + lead);
            squares += count * other.load * other.load;
        }
        let free = 1.0 - self.model.excluded[turn];
        Rivals {
            work: rivals.work * free,
            pressure: rivals.pressure * free,
            diversity: 1.0 - ratio(squares, rivals.work.mean.powi(2)),
        }
    }

    /// By how much the queue of its rivals lengthens an input's wait. It solves a balance: they
    /// transmit either while the input waits, or while it is at other outputs. The first figure is for
    /// one message, and the second for the input's time under backlog.
    fn amplification(&self, turn: usize, input: usize, rivals: &Rivals) -> [f64; 2] {
        let (share, held) = (self.kind(turn).share, self.turns[turn].held.mean);
        let outputs = self.fabric.kinds.channels[input].outputs.iter();
        let elsewhere = outputs.map(|&(other, count)| {
            let time = self.kind(other).transfer.mean + self.turns[other].blocking.mean;
            (count - f64::from(other == turn)) * self.kind(other).share * time
        });
        let shared = self.model.squares[turn].iter().map(|&([rival, other, across], count)| {
            let blocked =
                self.kind(other).share * self.turns[other].exposure * self.turns[across].load;
            count * self.turns[rival].load * blocked
        });
        let (elsewhere, shared) = (elsewhere.sum::<f64>(), ratio(shared.sum(), rivals.work.mean));
        let (busy, pressure) = (self.channels[input].work.mean.min(1.0), rivals.pressure.min(FULL));
        // An input that comes back within one long message waits for that message only once.
        let returning = share * (1.0 - share) * busy * (rivals.work.residual() - held).max(0.0);
        let cycle = share * held + elsewhere;
        let queueing = rivals.diversity * pressure * cycle;
        [0.0, returning].map(|returning| {
            let free = share * held * (1.0 - pressure) + returning;
            let linear = free + elsewhere - shared - queueing;
            let divisor = linear + (linear * linear + 4.0 * free * queueing).max(0.0).sqrt();
            ratio(2.0 * cycle, divisor.max(2.0 * cycle * (1.0 - FULL))).max(f64::from(cycle == 0.0))
        })
    }

    /// A trunk with no buffer that serves several outputs comes back to find the same queue. Its
    /// waits then go together, which the queues behind it feel as a larger variance.
    fn recurrence(&self, turn: usize, input: usize) -> f64 {
        let kinds = &self.fabric.kinds;
        let recurs = kinds.leaves_switch(&kinds.channels[input]) && self.model.slack == 0.0;
        if recurs { 1.0 + RECURRENCE * (1.0 - self.kind(turn).share) } else { 1.0 }
    }

    pub(super) fn wait(&mut self, channel: &ChannelKind, turn: usize) -> f64 {
        let (kind, at) = (self.kind(turn), self.turns[turn]);
        let input = kind.input.expect("the channel leaves a switch");
        let rivals = self.rivals(channel, turn, input);
        let (work, pressure) = (rivals.work, rivals.pressure.clamp(0.0, FULL));
        let [lone_gain, gain] =
            if work.mean > 0.0 { self.amplification(turn, input, &rivals) } else { [1.0; 2] };
        let (stretch, tail_gain) =
            (1.0 + gain * pressure, gain.max(1.0 / (1.0 - pressure.min(work.mean))));
        let recurrence = self.recurrence(turn, input);
        let tail_gain = tail_gain * recurrence;
        let packets = kind.mass.packets / kind.mass.rate;
        let scan = self.model.scans[turn];
        let (idle_scan, hidden) =
            (scan.idle + (packets - 1.0) * scan.exposed, scan.idle * scan.hidden);

        let [lone_mean, mean] =
            [lone_gain, gain].map(|gain| (work.square / 2.0 + idle_scan - hidden) * gain + hidden);
        let queueing = (stretch - 1.0) * rivals.diversity;
        // Polling varies more than a queue served in order.
        let disorder = 1.0 + queueing / (2.0 + 3.0 * queueing);
        let square =
            disorder * (mean * work.square + work.cube / 3.0) * tail_gain + idle_scan * idle_scan;
        // Takács's recurrence for the moments of a wait, as for the square.
        let longer =
            1.5 * square * work.square + disorder * (mean * work.cube + work.fourth() / 4.0);
        let cube = disorder * longer * tail_gain + idle_scan.powi(3);
        // Of the messages that come during one long wait only the first holds up the input, so the long
        // waits are rarer there.
        let excess = (ratio(work.cube, 3.0 * work.square) - at.held.mean).max(0.0);
        let first = (1.0 + self.rate(turn) * excess).recip();
        let whole = Moments {
            mean: lone_mean,
            square: square / recurrence,
            cube: cube / recurrence.powi(2),
        }
        .possible();
        let wait = Moments { mean, square: square * first, cube: cube * first }.possible();

        // A message right behind another through the same turn.
        let scan = scan.exposed * packets;
        let cycle = at.held.mean + scan;
        let spread = (work.square + 2.0 * idle_scan) * tail_gain * cycle;
        let (mean, square) =
            (cycle * stretch, (at.held.square + scan * at.held.mean + spread) * stretch);
        let cube = at.held.cube * ratio(square, at.held.square).powi(2) * ratio(at.held.mean, mean);
        let (following, lone) = (Moments { mean, square, cube }, wait.then(at.lone));

        let (share, transfer) = (kind.share, kind.transfer.then(at.earlier_lanes));
        let blocked = following.mean - at.held.mean;
        let backlogged_wait = share * blocked + (1.0 - share) * wait.mean;
        let busy = self.channels[input].work.mean.min(1.0);
        self.turns[turn] = AtTurn {
            wait: whole,
            backlogged_wait,
            lone_blocking: lone.minus(transfer),
            blocking: (following * share + lone * (1.0 - share)).minus(transfer),
            exposure: ratio(backlogged_wait, work.mean),
            rivals: work.mean,
            idle_scan,
            claim: (busy * backlogged_wait + (1.0 - busy) * wait.mean) / packets,
            pressure: rivals.pressure,
            ..at
        };
        ratio((backlogged_wait - at.backlogged_wait).abs(), backlogged_wait + at.held.mean)
    }
}
