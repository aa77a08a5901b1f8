//! A closed queueing network: chains of requests that circulate among shared stations.
//!
//! It is solved by mean value analysis, with Chandy and Neuse's Linearizer where the chains are
//! few. Service times need not be exponential: a wait lies between that of exponential stations
//! and that of clockwork, in which requests queue only at a station that is full.

use itertools::Itertools;

use crate::analysis::moments::ratio;

/// The Linearizer solves the network once more for each chain.
const MOST_LINEARIZED: usize = 8;
const LINEARIZER_PASSES: usize = 3;
const MOST_PASSES: usize = 2000;
const SETTLED: f64 = 1e-6;

/// Times may be in any one unit.
#[derive(Clone, Debug, Default)]
pub struct ClosedNetwork {
    /// How many there are. Visits number them from 0.
    pub stations: usize,
    pub chains: Vec<Chain>,
}

/// A class of requests that go round the same stations.
#[derive(Clone, Debug)]
pub struct Chain {
    /// How many requests circulate. It is infinite for an open chain.
    pub population: f64,
    /// The rate at which requests are offered, if they do not start again at once.
    pub offered: Option<f64>,
    /// The time of one cycle with no wait. It is less than the sum of the services where the
    /// pieces of a request overlap, and more where time passes between stations.
    pub unhindered: f64,
    pub visits: Vec<Visit>,
}

/// A request may split into pieces for a station, and goes on when they have merged again.
#[derive(Clone, Copy, Debug)]
pub struct Visit {
    pub station: usize,
    /// How often a request comes here in one cycle, on average.
    pub per_cycle: f64,
    pub pieces: f64,
    /// The mean for one piece.
    pub service: f64,
    /// The squared coefficient of variation of the time for all pieces.
    pub variability: f64,
}

/// The steady state of one chain.
#[derive(Clone, Debug)]
pub struct Circulation {
    /// Cycles in one unit of the services' time.
    pub throughput: f64,
    /// For each visit.
    pub waits: Vec<f64>,
}

impl Visit {
    /// The mean service of all pieces.
    pub fn time(&self) -> f64 {
        self.pieces * self.service
    }
}

impl Chain {
    /// The time of one cycle, with these waits at its visits.
    pub fn cycle(&self, waits: &[f64]) -> f64 {
        self.unhindered
            + self.visits.iter().zip(waits).map(|(v, wait)| v.per_cycle * wait).sum::<f64>()
    }

    /// How unevenly its requests circulate: as its services vary, unless they are offered at random.
    fn variability(&self) -> f64 {
        let weight = |visit: &Visit| (visit.per_cycle * visit.time()).powi(2);
        let varying = self.visits.iter().map(|visit| weight(visit) * visit.variability).sum();
        if self.offered.is_some() {
            1.0
        } else {
            ratio(varying, self.visits.iter().map(weight).sum())
        }
    }
}

impl ClosedNetwork {
    /// The steady state of each chain.
    pub fn solve(&self) -> Vec<Circulation> {
        let full = self.chains.iter().map(|chain| chain.population).collect_vec();
        let mut corrections = Vec::new();
        let mut solution = self.settle(&full, &corrections);
        if self.chains.len() > MOST_LINEARIZED
            || self.chains.iter().any(|chain| chain.offered.is_some())
        {
            return solution;
        }
        for _ in 0..LINEARIZER_PASSES {
            let without = |absent: usize| {
                let mut fewer = full.clone();
                fewer[absent] -= 1.0;
                let reduced = self.work(&self.settle(&fewer, &corrections), |_| 1.0).0;
                let expected = self.work(&solution, |chain| fewer[chain] / full[chain]).0;
                reduced.iter().zip(expected).map(|(found, expected)| found - expected).collect()
            };
            corrections = (0..full.len()).map(without).collect();
            solution = self.settle(&full, &corrections);
        }
        solution
    }

    /// For each station: the work of the requests that are there, and of those that wait.
    fn work(&self, state: &[Circulation], weight: impl Fn(usize) -> f64) -> (Vec<f64>, Vec<f64>) {
        let (mut present, mut waiting) = (vec![0.0; self.stations], vec![0.0; self.stations]);
        for (index, (chain, state)) in self.chains.iter().zip(state).enumerate() {
            for (visit, wait) in chain.visits.iter().zip(&state.waits) {
                let load = weight(index) * state.throughput * visit.per_cycle * visit.time();
                present[visit.station] += load * (wait + visit.time());
                waiting[visit.station] += load * wait;
            }
        }
        (present, waiting)
    }

    /// For each visit of each chain, the mean of the variabilities of arrivals and services.
    fn variabilities(&self) -> Vec<Vec<f64>> {
        // Choosing among stations makes a chain's arrivals at each more random.
        let arrivals = |steady: f64, visit: &Visit| 1.0 + (steady - 1.0) * visit.per_cycle.min(1.0);
        let mut sums = vec![(0.0, 0.0, 0.0); self.stations];
        for chain in &self.chains {
            let steady = chain.variability();
            for visit in &chain.visits {
                let (weight, sum) =
                    (visit.per_cycle * visit.time().powi(2), &mut sums[visit.station]);
                sum.0 += weight * arrivals(steady, visit);
                sum.1 += weight * visit.variability;
                sum.2 += weight;
            }
        }
        let of_chain = |chain: &Chain| {
            let steady = chain.variability();
            let of_visit = |visit: &Visit| {
                let (all, services, weight) = sums[visit.station];
                (ratio(all, weight).max(arrivals(steady, visit)) + ratio(services, weight)) / 2.0
            };
            chain.visits.iter().map(of_visit).collect()
        };
        self.chains.iter().map(of_chain).collect()
    }

    /// For each station, by how much the cycles of its chains differ.
    fn drifts(&self) -> Vec<f64> {
        let mut ranges = vec![(f64::MAX, 0.0f64); self.stations];
        for chain in &self.chains {
            for visit in &chain.visits {
                let range = &mut ranges[visit.station];
                *range = (range.0.min(chain.unhindered), range.1.max(chain.unhindered));
            }
        }
        ranges.into_iter().map(|(shortest, longest)| longest - shortest).collect()
    }

    /// `corrections` has, for each chain, how the work at each station departs from proportion
    /// when that chain has one request fewer.
    fn settle(&self, populations: &[f64], corrections: &[Vec<f64>]) -> Vec<Circulation> {
        let start = |chain: &Chain| Circulation {
            throughput: 0.0,
            waits: chain.visits.iter().map(Visit::time).collect(),
        };
        let mut state = self.chains.iter().map(start).collect_vec();
        let (variabilities, drifts) = (self.variabilities(), self.drifts());
        // By station: the work of one chain that is there, and that which is being served.
        let mut own = vec![(0.0, 0.0); self.stations];
        for _ in 0..MOST_PASSES {
            for ((chain, state), population) in self.chains.iter().zip(&mut state).zip(populations)
            {
                let most = population / chain.cycle(&state.waits).max(1e-12);
                state.throughput = chain.offered.map_or(most, |offered| offered.min(most));
            }
            let ((present, waiting), mut change) = (self.work(&state, |_| 1.0), 0.0f64);
            for (index, (chain, state)) in self.chains.iter().zip(&mut state).enumerate() {
                let cycle = chain.cycle(&state.waits);
                chain.visits.iter().for_each(|visit| own[visit.station] = (0.0, 0.0));
                for (visit, wait) in chain.visits.iter().zip(&state.waits) {
                    let load = state.throughput * visit.per_cycle * visit.time();
                    own[visit.station].0 += load * (wait + visit.time());
                    own[visit.station].1 += load * visit.time();
                }
                let visits = chain.visits.iter().zip(&variabilities[index]);
                for ((&Visit { station, .. }, &variability), wait) in visits.zip(&mut state.waits) {
                    let correction =
                        corrections.get(index).map_or(0.0, |of_chain| of_chain[station]);
                    let ((own, own_served), served) =
                        (own[station], present[station] - waiting[station]);
                    let seen = served - ratio(own, populations[index]) + correction;
                    // Others are met half served, as far as their cycles drift against this one.
                    let drifting =
                        (0.5 - variability).max(0.0) * seen.min(served - own_served).max(0.0);
                    let target =
                        waiting[station] + variability * seen + drifting.min(drifts[station]);
                    // Above exponential variability a full step would overshoot.
                    let step = (target.clamp(0.0, 1e100) - *wait) / variability.max(1.0);
                    change = change.max(ratio(step.abs(), cycle));
                    *wait += step;
                }
            }
            if change < SETTLED {
                break;
            }
        }
        state
    }
}
