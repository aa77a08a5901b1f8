//! The default method. Each channel is one queue of all the messages that will use it, and each
//! input is charged the holding time that it sees while it is backlogged and its competitors keep
//! their throughput. Where flows only merge and scans take no time, the mean delay is exact.

mod holding;

mod shares;
mod waits;

use super::cargo::FlowCargo;
use super::fabric::{Contention, Fabric, Passage};
use super::moments::{Moments, ratio};
use super::neighbours::{excluded, squares};
use super::scans::{Scan, scans};
use super::symmetry::{ChannelKind, TurnKind};
use crate::{Error, Result};

const SETTLED: f64 = 3e-4;
/// The change that a rough solution may still make, as a share of its distance from saturation.
const ROUGH: f64 = 0.1;
const OVERFULL: f64 = 3.0;
const MOST_SQUARES: f64 = (1 << 25) as f64;
const MOST_PASSES: usize = 60;
/// Keeps the stretch of a saturated input finite.
const FULL: f64 = 0.999;

pub struct Backlog {
    squares: Vec<Vec<([usize; 3], f64)>>,
    excluded: Vec<f64>,
    scans: Vec<Scan>,
    slack: f64,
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
    /// Its wait for other lanes of the links behind it, during which it holds this channel too.
    earlier_lanes: Moments,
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
    turns: &'a mut [AtTurn],
    channels: &'a mut [AtChannel],
}

/// A solution, from which that for a load nearby is found sooner.
#[derive(Clone, Default)]
pub struct State {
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
        Ok(Backlog {
            squares: squares(fabric),
            excluded: excluded(fabric, cargoes),
            scans: scans(fabric, cargoes),
            slack,
        })
    }

    /// Goes on from `state`, and leaves its own there. A rough solution serves to find saturation.
    pub fn solve(
        &self,
        fabric: &Fabric,
        scale: f64,
        state: &mut State,
        is_rough: bool,
    ) -> Contention {
        let (kinds, is_cold) = (&fabric.kinds, state.turns.is_empty());
        state.turns.resize(kinds.turns.len(), AtTurn::default());
        state.channels.resize(kinds.channels.len(), AtChannel::default());
        let State { turns, channels } = state;
        let mut solver = Solver { model: self, fabric, scale, turns, channels };
        solver.carry_lane_waits();
        for pass in 0..MOST_PASSES {
            let change = (0..kinds.channels.len()).map(|c| solver.visit(c)).fold(0.0, f64::max);
            let fullest =
                solver.channels.iter().map(|channel| channel.work.mean).fold(0.0, f64::max);

            let enough =
                if is_rough { ROUGH * (1.0 - fullest).abs().clamp(0.02, 1.0) } else { SETTLED };
            if pass > usize::from(is_cold) && change < enough
                || is_rough && pass > 1 && fullest > OVERFULL
            {
                break;
            }
        }
        solver.contention()
    }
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
        if self.model.slack > 0.0 && self.fabric.kinds.leaves_switch(channel) {
            self.channels[index].buffered = self.absorb(channel);
        }
        self.channels[index].work = self.work(channel);
        for &(turn, _) in &channel.inputs {
            self.turns[turn].load = self.rate(turn) * self.turns[turn].held.mean;
        }
        if !self.fabric.kinds.leaves_switch(channel) {
            return 0.0;
        }
        self.share_out(channel, self.channels[index].work);
        channel.inputs.iter().map(|input| self.wait(channel, input.0)).fold(0.0, f64::max)
    }

    fn work(&self, channel: &ChannelKind) -> Moments {
        channel.inputs.iter().map(|&(t, count)| self.turns[t].held * (count * self.rate(t))).sum()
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
        let channels = || kinds.channels.iter().zip(&*self.channels);
        let pressure = |(kind, at): (&ChannelKind, &AtChannel)| {
            let on_link = (kind.mass.wire.mean + kind.other_lanes.mean) * self.scale;
            let rivals = kind.inputs.iter().map(|input| self.turns[input.0].pressure / FULL);
            rivals.fold(at.work.mean.max(on_link), f64::max)
        };
        Contention {
            passages: kinds.turns.iter().zip(&*self.turns).map(passage).collect(),
            holding: channels()
                .map(|(kind, at)| at.work * (kind.mass.rate * self.scale).recip())
                .collect(),
            pressure: channels().map(pressure).collect(),
        }
    }
}
