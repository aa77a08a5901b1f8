//! Veselov's method: from the destinations backwards, each channel is a polling system with
//! Poisson inputs and one waiting place at each, solved in discrete time. Successive waits are
//! taken to be independent. The source queues come last.

use itertools::Itertools;

use super::cargo::FlowCargo;
use super::fabric::{Contention, Fabric, Passage};
use super::moments::{Moments, ratio};
use super::spectrum::{Grid, POINTS, Spectrum};
use super::symmetry::ChannelKind;
use super::tail::Wait;
use crate::scenario::Law;

const POINTS_IN_MESSAGE: f64 = 16.0;
const CYCLE_PASSES: usize = 20;

pub struct Veselov<'a> {
    fabric: &'a Fabric<'a>,
    grid: Grid,
    /// The wire time of all flows together, scaled to a mean of 1.
    shape: Vec<(f64, f64)>,
    /// By kind of turn: all waits from there to the destination.
    onward: Vec<Spectrum>,
    pub contention: Contention,
}

/// One kind of input of a polling system.
struct Input {
    turn: usize,
    count: f64,
    rate: f64,
    ahead: Spectrum,
    holding: Spectrum,
    moments: Moments,
}

impl<'a> Veselov<'a> {
    /// The grid reaches well past `longest_wait`.
    pub fn solve(
        fabric: &'a Fabric,
        cargoes: &[FlowCargo],
        scale: f64,
        longest_wait: f64,
    ) -> Veselov<'a> {
        let (flows, kinds) = (&fabric.scenario.workload.flows, &fabric.kinds);
        let longest =
            cargoes.iter().map(|cargo| cargo.remote.drain.residual()).fold(1e-6, f64::max);
        let laws = flows.iter().map(|flow| &flow.size.law).dedup_with_count();
        let weighted = |(count, law): (usize, &Law)| {
            let share = count as f64 / flows.len() as f64;
            law.tail_atoms().into_iter().map(move |(value, chance)| (value, chance * share))
        };
        let mut method = Veselov {
            fabric,
            grid: Grid::new((longest / POINTS_IN_MESSAGE).max(32.0 * longest_wait / POINTS as f64)),
            shape: laws.flat_map(weighted).collect(),
            onward: vec![Spectrum::zero_time(1.0); kinds.turns.len()],
            contention: Contention {
                passages: vec![Passage::nothing(); kinds.turns.len()],
                holding: Vec::new(),
                pressure: Vec::new(),
            },
        };
        kinds.channels.iter().for_each(|channel| method.poll(channel, scale));
        method
    }

    fn transfer(&self, mean: f64) -> Spectrum {
        self.grid.of(self.shape.iter().map(|&(value, chance)| (value * mean, chance)))
    }

    fn input(&self, (turn, count): (usize, f64), scale: f64) -> Input {
        let kind = &self.fabric.kinds.turns[turn];
        let none = Spectrum::zero_time(f64::from(kind.next.is_empty()));
        let ahead =
            kind.next.iter().fold(none, |sum, &(next, share)| sum.or(share, &self.onward[next]));
        let holding = self.transfer(kind.mass.drain().mean).then(&ahead);
        let moments = self.grid.moments(&holding);
        Input { turn, count, rate: kind.mass.rate * scale, ahead, holding, moments }
    }

    fn poll(&mut self, channel: &ChannelKind, scale: f64) {
        let inputs = channel.inputs.iter().map(|&input| self.input(input, scale)).collect_vec();
        let work: Moments =
            inputs.iter().map(|input| input.moments * (input.count * input.rate)).sum();
        self.contention.holding.push(work * (channel.mass.rate * scale).recip());
        self.contention.pressure.push(work.mean);
        let scan = self.fabric.scan(channel.example);
        let present = presence(&inputs, scan + 2.0 * work.residual());
        let visits = inputs.iter().zip(present).map(|(input, present)| {
            let visit = Spectrum::zero_time(1.0 - present).or(present, &input.holding);
            (visit, self.grid.residual(&input.holding))
        });
        let visits = visits.collect_vec();
        let scanning = self.grid.of([0.25, 0.75].map(|part| (part * scan, 0.5)));
        let cycle =
            (0..inputs.len()).flat_map(|at| std::iter::repeat_n(at, inputs[at].count as usize));
        let cycle = cycle.collect_vec();
        for (at, own) in inputs.iter().enumerate() {
            // A header comes only while its own input is free. It waits for the rest of the
            // holder's time, and then for each input between the holder and itself.
            let own_load = own.rate * own.moments.mean;
            let free = (1.0 - own_load).max(work.mean - own_load);
            let others = cycle.iter().cycle().skip_while(|&&other| other != at).skip(1);
            let busy =
                others.take(cycle.len() - 1).fold(Spectrum::zero_time(0.0), |wait, &other| {
                    let load = inputs[other].rate * inputs[other].moments.mean;
                    wait.then(&visits[other].0).or(ratio(load, free), &visits[other].1)
                });
            let clear = 1.0 - ratio(work.mean - own_load, free);
            let wait = busy.or(clear, &Spectrum::zero_time(1.0)).then(&scanning);
            let moments = self.grid.moments(&wait);
            let switches = f64::from(self.fabric.kinds.turns[own.turn].input.is_some());
            self.contention.passages[own.turn] = Passage {
                wait: moments,
                claim: moments.mean,
                clear,
                switches,
                scanning: scan / 2.0,
            };
            self.onward[own.turn] = wait.then(&own.ahead);
        }
    }

    /// The wait in a source's queue, and that together with the waits on the way.
    pub fn source(&self, entry: usize, rate: f64, service: f64, spacing: &Law) -> (f64, Wait) {
        let (grid, onward) = (&self.grid, &self.onward[entry]);
        let service = self.transfer(service - grid.moments(onward).mean).then(onward);
        let spacings =
            spacing.atoms(POINTS).into_iter().map(|(value, chance)| (value / rate, chance));
        let queue = grid.queue_wait(&service, &grid.of(spacings));
        let mean = grid.moments(&queue).mean;
        (mean, Wait::Table { step: grid.step, survival: grid.survival(&queue.then(onward)).into() })
    }
}

/// The chance that the scan finds a header at each input, in a cycle that is known to last `known`.
fn presence(inputs: &[Input], known: f64) -> Vec<f64> {
    let mut present = vec![0.0; inputs.len()];
    for _ in 0..CYCLE_PASSES {
        let visits =
            inputs.iter().zip(&present).map(|(input, p)| p * input.moments.mean).collect_vec();
        let all: f64 = inputs.iter().zip(&visits).map(|(input, visit)| input.count * visit).sum();
        let found = |(input, own): (&Input, f64)| -(-input.rate * (known + all - own)).exp_m1();
        present = inputs.iter().zip(visits).map(found).collect();
    }
    present
}
