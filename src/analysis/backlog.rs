//! The default method. Each channel is one queue of all the messages that will use it, and each
//! input is charged the holding time that it sees while it is backlogged and its competitors keep
//! their throughput. Where flows only merge and scans take no time, the mean delay is exact.

use itertools::Itertools;

use super::cargo::FlowCargo;
use super::fabric::{Contention, Fabric, Passage};
use super::moments::{Moments, ratio};
use super::symmetry::{ChannelKind, TurnKind, totals};
use crate::model::Arbitration;
use crate::{Error, Result};

const SETTLED: f64 = 1e-4;
const MOST_SQUARES: f64 = (1 << 25) as f64;
const MOST_PASSES: usize = 60;
/// Keeps the stretch of a saturated input finite.
const FULL: f64 = 0.999;

pub struct Backlog {
    /// For each kind of turn: a competitor, another turn of its own input, the competitor's turn
    /// to that same output, and how many such squares there are.
    squares: Vec<Vec<([usize; 3], f64)>>,
    slack: f64,
    is_in_step: bool,
}

#[derive(Clone, Copy, Default)]
struct AtTurn {
    /// How long the output is held by a lone message, and under backlog.
    lone: Moments,
    held: Moments,
    /// The share of the time that it holds the output.
    load: f64,
    /// Its wait if the output were one queue of all its messages.
    queued: f64,
    /// The next value of `queued`, before all are scaled to their known total.
    unscaled: f64,
    /// The longest scan from here on, and the part of its own that none of those hides.
    longest_scan: f64,
    exposed_scan: f64,
    /// The wait of a header that comes at a random time, and of one under backlog.
    wait: Moments,
    backlogged_wait: f64,
    /// How long its input is held up, beyond the wire time, by a lone message and under backlog.
    lone_blocking: Moments,
    blocking: Moments,
    /// Its time blocked for each unit of its competitors' load.
    exposure: f64,
    rivals: f64,
    idle_scan: f64,
    claim: f64,
    pressure: f64,
}

#[derive(Clone, Copy, Default)]
struct AtChannel {
    /// The holding time times the rate.
    work: Moments,
    /// The mean wait in the buffer at its end.
    buffered: f64,
}

struct Solver<'a> {
    model: &'a Backlog,
    fabric: &'a Fabric<'a>,
    /// Multiplies all rates.
    scale: f64,
    turns: Vec<AtTurn>,
    channels: Vec<AtChannel>,
}

impl Backlog {
    pub fn new(fabric: &Fabric, cargoes: &[FlowCargo]) -> Result<Backlog> {
        let count = |turns: &[(usize, f64)]| turns.iter().map(|turn| turn.1).sum::<f64>();
        let channels = &fabric.kinds.channels;
        let around = |turn: &TurnKind| {
            Some(count(&channels[turn.input?].outputs) * count(&channels[turn.output].inputs))
        };
        if fabric.kinds.turns.iter().filter_map(around).sum::<f64>() > MOST_SQUARES {
            let problem = "the switches are too large, and their traffic too uneven, to analyse";
            return Err(Error::new(problem, "use `wormcal simulate`"));
        }
        let slack =
            cargoes.iter().map(|cargo| cargo.remote.slack).sum::<f64>() / cargoes.len() as f64;
        let is_in_step = cargoes.iter().all(|cargo| cargo.remote.is_in_step);
        Ok(Backlog { squares: squares(fabric), slack, is_in_step })
    }

    pub fn solve(&self, fabric: &Fabric, scale: f64) -> Contention {
        let kinds = &fabric.kinds;
        let mut solver = Solver {
            model: self,
            fabric,
            scale,
            turns: vec![AtTurn::default(); kinds.turns.len()],
            channels: vec![AtChannel::default(); kinds.channels.len()],
        };
        for pass in 0..MOST_PASSES {
            let change = (0..kinds.channels.len()).map(|c| solver.visit(c)).fold(0.0, f64::max);
            if pass >= 2 && change < SETTLED {
                break;
            }
        }
        solver.contention()
    }
}

fn squares(fabric: &Fabric) -> Vec<Vec<([usize; 3], f64)>> {
    let Fabric { turns, kinds, scenario, .. } = fabric;
    let mut leaving = vec![Vec::new(); scenario.network.channels().len()];
    for (turn, kind) in turns.all.iter().zip(&kinds.of_turn) {
        if let Some((input, kind)) = turn.input.zip(*kind) {
            leaving[input.index()].push((turn.output, kind));
        }
    }
    let of_kind = |kind: &TurnKind| {
        let own = &turns.all[kind.example];
        let others = own.input.map_or(&[][..], |input| &leaving[input.index()]);
        let rivals = turns.entering(own.output).filter(|&rival| rival != kind.example);
        let rivals = rivals.filter_map(|rival| turns.all[rival].input.zip(kinds.of_turn[rival]));
        let pairs = rivals.cartesian_product(others.iter().filter(|other| other.0 != own.output));
        totals(pairs.filter_map(|((input, rival), &(output, other))| {
            let across = kinds.of_turn[turns.find(&scenario.network, input, output)?]?;
            Some(([rival, other, across], 1.0))
        }))
    };
    kinds.turns.iter().map(of_kind).collect()
}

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
    fn kind(&self, turn: usize) -> &TurnKind {
        &self.fabric.kinds.turns[turn]
    }

    fn rate(&self, turn: usize) -> f64 {
        self.kind(turn).mass.rate * self.scale
    }

    /// Returns how much the channel's inputs have changed.
    fn visit(&mut self, index: usize) -> f64 {
        let channel = &self.fabric.kinds.channels[index];
        channel.inputs.iter().for_each(|input| self.hold(channel, input.0));
        if self.model.slack > 0.0 && self.kind(channel.inputs[0].0).input.is_some() {
            self.channels[index].buffered = self.absorb(channel);
        }
        self.channels[index].work = self.work(channel);
        for &(turn, _) in &channel.inputs {
            self.turns[turn].load = self.rate(turn) * self.turns[turn].held.mean;
        }
        if self.kind(channel.inputs[0].0).input.is_none() {
            return 0.0;
        }
        self.share_out(channel, self.channels[index].work);
        channel.inputs.iter().map(|input| self.wait(channel, input.0)).fold(0.0, f64::max)
    }

    fn work(&self, channel: &ChannelKind) -> Moments {
        channel.inputs.iter().map(|&(t, count)| self.turns[t].held * (count * self.rate(t))).sum()
    }

    /// The holding times follow from the turns ahead. Scans along a path overlap.
    fn hold(&mut self, channel: &ChannelKind, turn: usize) {
        let (kind, scan) = (self.kind(turn), self.fabric.scan(channel.example));
        let (mut lone, mut held) = (Moments::default(), Moments::default());
        let (mut longest, mut hidden) = (0.0, 0.0);
        for &(next, share) in &kind.next {
            let (ahead, again) = (&self.turns[next], share * self.kind(next).share);
            lone += ahead.lone_blocking * share;
            held += ahead.blocking * share;
            longest += again * ahead.longest_scan;
            hidden += again * ahead.longest_scan.min(scan);
        }
        let transfer = kind.mass.transfer().then(self.lane_wait(channel));
        let held = if kind.next.is_empty() { kind.mass.drain() } else { transfer.then(held) };
        let at = &mut self.turns[turn];
        (at.lone, at.held) = (transfer.then(lone).possible(), held.possible());
        (at.longest_scan, at.exposed_scan) = (scan.max(longest), scan - hidden);
    }

    /// The lanes of a link take turns, so a packet may wait for one of another lane.
    fn lane_wait(&self, channel: &ChannelKind) -> Moments {
        let work = channel.other_lanes * self.scale;
        Moments::with_exponential_tail(work.square / 2.0, work.cube / 3.0)
    }

    /// A buffer at the channel's end stores the front of the queue that blocking causes, and the
    /// channel is held only by the rest. Returns the wait that moves into the buffer.
    fn absorb(&mut self, channel: &ChannelKind) -> f64 {
        let (free, blocked) = (channel.mass.wire * self.scale, self.work(channel));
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
            let (transfer, at) = (self.kind(turn).mass.transfer(), self.turns[turn]);
            self.turns[turn].held = transfer + (at.held - transfer) * passed.clamp(0.0, 1.0);
            self.turns[turn].lone =
                transfer.then(at.lone.minus(transfer).possible().beyond(self.model.slack));
        }
        stored
    }

    /// The chance that a message of `turn` is behind one of `rival`, times the time they overlap.
    fn behind(&self, turn: usize, rival: usize, load: f64) -> f64 {
        let (own, other) = (&self.turns[turn], &self.turns[rival]);
        if self.fabric.scenario.machine.switch.arbitration != Arbitration::RoundRobin {
            return own.queued;
        }
        let (ahead, others) = (self.rate(turn) * own.queued, self.rate(rival) * other.queued);
        let chance =
            (ahead + 0.5 + ratio(own.load - other.load, 2.0 * load)) / (1.0 + ahead + others);
        (own.queued + other.queued) * chance
    }

    /// Round-robin favours light inputs, but the total of all waits is that of one queue.
    fn share_out(&mut self, channel: &ChannelKind, work: Moments) {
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
            if change < 10.0 * SETTLED {
                break;
            }
        }
    }

    fn rivals(&self, channel: &ChannelKind, turn: usize, input: usize) -> Rivals {
        let (own, load) = (&self.turns[turn], self.channels[self.kind(turn).output].work.mean);
        let backlog = own.queued.max(own.wait.mean + self.channels[input].work.queue_wait());
        let (mut rivals, mut squares) = (Rivals::default(), 0.0);
        for &(rival, count) in &channel.inputs {
            let (count, other) = (count - f64::from(rival == turn), &self.turns[rival]);
            // Long messages take turns by packet: the first waits for one packet, and each later
            // one as long as it takes itself.
            let [piece, own_piece] =
                [rival, turn].map(|t| self.kind(t).mass).map(|m| m.rate / m.packets);
            let later = 2.0 * (1.0 - own_piece) * other.held.mean;
            let seen = Moments {
                mean: other.held.mean,
                square: other.held.square * piece + later * own.held.mean,
                cube: other.held.cube * piece * piece + later * own.held.square * (1.0 + own_piece),
            };
            rivals.work += seen * (count * self.rate(rival));
            let lead = ratio(self.behind(turn, rival, load) - own.queued, backlog);
            rivals.pressure += count * other.load * (1.0 + lead);
            squares += count * other.load * other.load;
        }
        Rivals { diversity: 1.0 - ratio(squares, rivals.work.mean.powi(2)), ..rivals }
    }

    /// By how much the queue of its rivals lengthens an input's wait. It solves a balance: they
    /// transmit either while the input waits, or while it is at other outputs.
    fn amplification(&self, turn: usize, input: usize, rivals: &Rivals) -> f64 {
        let (share, held) = (self.kind(turn).share, self.turns[turn].held.mean);
        let outputs = self.fabric.kinds.channels[input].outputs.iter();
        let elsewhere = outputs.map(|&(other, count)| {
            let time = self.kind(other).mass.transfer().mean + self.turns[other].blocking.mean;
            (count - f64::from(other == turn)) * self.kind(other).share * time
        });
        let shared = self.model.squares[turn].iter().map(|&([rival, other, across], count)| {
            let blocked =
                self.kind(other).share * self.turns[other].exposure * self.turns[across].load;
            count * self.turns[rival].load * blocked
        });
        let (elsewhere, shared) = (elsewhere.sum::<f64>(), ratio(shared.sum(), rivals.work.mean));
        let (busy, pressure) = (self.channels[input].work.mean.min(1.0), rivals.pressure.min(FULL));
        // An input that comes back within one long message waits for that message only once. This
        // matters most where the rivals are few.
        let returning = share * (1.0 - share) * busy * (rivals.work.residual() - held).max(0.0);
        let free = share * held * (1.0 - pressure) + returning * (2.0 - rivals.diversity);
        let cycle = share * held + elsewhere;
        let queueing = rivals.diversity * pressure * cycle;
        let linear = free + elsewhere - shared - queueing;
        let divisor = linear + (linear * linear + 4.0 * free * queueing).max(0.0).sqrt();
        ratio(2.0 * cycle, divisor.max(2.0 * cycle * (1.0 - FULL))).max(f64::from(cycle == 0.0))
    }

    /// The mean time that an idle output takes to reach a header.
    fn idle_scan(&self, channel: &ChannelKind, turn: usize, input: usize) -> f64 {
        let (fabric, own) = (self.fabric, self.kind(turn).mass);
        let input = &fabric.kinds.channels[input];
        let in_step = match self.kind(input.inputs[0].0).input {
            None => 0.0,
            Some(_) if self.model.is_in_step => 1.0,
            Some(_) => own.rate / (input.mass.rate + channel.mass.rate - own.rate),
        };
        (fabric.scan(channel.example) - in_step * fabric.scan_step) / 2.0
    }

    fn wait(&mut self, channel: &ChannelKind, turn: usize) -> f64 {
        let (kind, at) = (self.kind(turn), self.turns[turn]);
        let input = kind.input.expect("the channel leaves a switch");
        let rivals = self.rivals(channel, turn, input);
        let (work, pressure) = (rivals.work, rivals.pressure.clamp(0.0, FULL));
        let gain = if work.mean > 0.0 { self.amplification(turn, input, &rivals) } else { 1.0 };
        let (stretch, tail_gain) =
            (1.0 + gain * pressure, gain.max(1.0 / (1.0 - pressure.min(work.mean))));
        let packets = kind.mass.packets / kind.mass.rate;
        let idle_scan = self.idle_scan(channel, turn, input) + (packets - 1.0) * at.exposed_scan;

        let mean = (work.square / 2.0 + idle_scan) * gain;
        let queueing = (stretch - 1.0) * rivals.diversity;
        // Polling varies more than a queue served in order.
        let disorder = 1.0 + queueing / (2.0 + 3.0 * queueing);
        let square =
            disorder * (mean * work.square + work.cube / 3.0) * tail_gain + idle_scan * idle_scan;
        let wait = Moments::with_exponential_tail(mean, square);

        // A message right behind another through the same turn.
        let scan = at.exposed_scan * packets;
        let cycle = at.held.mean + scan;
        let spread = (work.square + 2.0 * idle_scan) * tail_gain * cycle;
        let (mean, square) =
            (cycle * stretch, (at.held.square + scan * at.held.mean + spread) * stretch);
        let cube = at.held.cube * ratio(square, at.held.square).powi(2) * ratio(at.held.mean, mean);
        let (following, lone) = (Moments { mean, square, cube }, wait.then(at.lone));

        let (share, transfer) = (kind.share, kind.mass.transfer());
        let blocked = following.mean - at.held.mean;
        let backlogged_wait = share * blocked + (1.0 - share) * wait.mean;
        let busy = self.channels[input].work.mean.min(1.0);
        self.turns[turn] = AtTurn {
            wait,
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

    fn contention(&self) -> Contention {
        let kinds = &self.fabric.kinds;
        let passage = |(kind, at): (&TurnKind, &AtTurn)| {
            let (channel, state) = (&kinds.channels[kind.output], &self.channels[kind.output]);
            let square = 2.0 * ratio(state.buffered.powi(2), state.work.mean.min(1.0));
            let stored = Moments::with_exponential_tail(state.buffered, square);
            Passage {
                wait: at.wait.then(stored).then(self.lane_wait(channel)),
                claim: at.claim,
                clear: (1.0 - at.rivals).max(0.0),
                switches: f64::from(kind.input.is_some()),
                scanning: at.idle_scan,
            }
        };
        let channels = || kinds.channels.iter().zip(&self.channels);
        let pressure = |(kind, at): (&ChannelKind, &AtChannel)| {
            let on_link = (kind.mass.wire.mean + kind.other_lanes.mean) * self.scale;
            let rivals = kind.inputs.iter().map(|input| self.turns[input.0].pressure / FULL);
            rivals.fold(at.work.mean.max(on_link), f64::max)
        };
        Contention {
            passages: kinds.turns.iter().zip(&self.turns).map(passage).collect(),
            holding: channels()
                .map(|(kind, at)| at.work * (kind.mass.rate * self.scale).recip())
                .collect(),
            pressure: channels().map(pressure).collect(),
        }
    }
}
