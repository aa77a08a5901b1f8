//! A choice of which costs are unknown, fitted to observations through the closed form.

use fits::{Dual, Model, Problem, Slopes};

use super::scatter::Scatter;
use super::{ClassData, Pins};
use crate::model::closed_form::Path;
use crate::model::{Amount, Costs, Part, Term};
use crate::observations::Observation;
use crate::{Bytes, Micros};

impl<S: Slopes> From<Micros> for Dual<S> {
    #[inline]
    fn from(time: Micros) -> Self {
        Dual::constant(time.0)
    }
}

impl<S: Slopes> Amount for Dual<S> {
    #[inline]
    fn max(self, other: Self) -> Self {
        Dual::max(self, other)
    }
}

/// A time whose maxima are rounded off, so that it exceeds the plain one where stages nearly tie.
#[derive(Clone, Copy, derive_more::Add, derive_more::Sub, derive_more::Mul)]
struct Rounded(f64);

impl From<Micros> for Rounded {
    fn from(time: Micros) -> Rounded {
        Rounded(time.0)
    }
}

impl Amount for Rounded {
    fn max(self, other: Rounded) -> Rounded {
        let (less, more) = (self.0.min(other.0).max(0.0), self.0.max(other.0));
        // An exact tie is one stage counted on two ways through the formula.
        Rounded(if less < more * (1.0 - 1e-9) {
            more * (1.0 + 0.02 * (less / more).powi(12))
        } else {
            more
        })
    }
}

/// What is settled before a class is fitted.
#[derive(Clone)]
pub struct Known {
    pub pins: Pins,
    pub path: Path<Micros>,
    pub scan: Scan,
    /// False if competing messages were seen to share the link like fluids.
    pub has_packets: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scan {
    /// It is the path's.
    Known,
    /// The switch is round-robin, and this class's data are to give its scan.
    Wanted,
    /// It is taken as 0, but the intervals of other costs must allow for one.
    Possible,
}

impl Known {
    pub fn new(class: &ClassData, pins: &Pins) -> Known {
        let path = Path {
            packets: crate::model::Packets {
                mtu: pins.mtu,
                header: pins.header.unwrap_or_default(),
                burst: pins.burst.unwrap_or_default(),
            },
            eager_limit: pins.eager_limit.or(class.eager_limit.value),
            scan: Micros(0.0),
            hop: Micros(0.0),
            switches: class.switches(),
        };
        Known { pins: pins.clone(), path, scan: Scan::Known, has_packets: true }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unknown {
    /// A cost that all regimes share.
    Shared(Term),
    /// A cost of the regime with this index.
    Own(Term, usize),
    Scan,
}

impl Unknown {
    pub fn term(self) -> Option<Term> {
        match self {
            Unknown::Shared(term) | Unknown::Own(term, _) => Some(term),
            Unknown::Scan => None,
        }
    }
}

/// Numbers for every cost, in a form that carries over from one hypothesis to another.
#[derive(Clone, Debug)]
pub struct Values {
    /// Each regime's first size and costs.
    pub regimes: Vec<(Bytes, Costs)>,
    pub scan: Micros,
}

#[derive(Clone)]
pub struct Hypothesis {
    /// By rising size.
    pub data: Vec<Observation>,
    /// The first size of each regime.
    pub starts: Vec<Bytes>,
    pub unknowns: Vec<Unknown>,
    pub pinned: Costs,
    pub path: Path<Micros>,
    /// The costs of an empty message, if they are not those of the first regime here.
    pub ack: Option<Costs>,
}

/// A hypothesis with the numbers that suit it best.
#[derive(Clone)]
pub struct Solved {
    pub hypothesis: Hypothesis,
    pub parameters: Vec<f64>,
    pub cost: f64,
}

impl Hypothesis {
    /// Leaves out the unknowns that are pinned.
    pub fn new(
        data: Vec<Observation>,
        starts: Vec<Bytes>,
        mut unknowns: Vec<Unknown>,
        known: &Known,
    ) -> Hypothesis {
        unknowns.retain(|unknown| {
            unknown.term().is_none_or(|term| !known.pins.costs.contains_key(&term))
        });
        let pinned =
            Costs::from_fn(|term| known.pins.costs.get(&term).copied().unwrap_or_default());
        Hypothesis { data, starts, unknowns, pinned, path: known.path, ack: None }
    }

    fn regime_of(&self, size: Bytes) -> usize {
        self.starts.partition_point(|&start| start <= size).max(1) - 1
    }

    fn costs<T: Amount>(&self, regime: usize, parameters: &[T]) -> Costs<T> {
        let mut costs = Costs::from_fn(|term| self.pinned[term].into());
        for (&unknown, &value) in self.unknowns.iter().zip(parameters) {
            match unknown {
                Unknown::Shared(term) => costs[term] = value,
                Unknown::Own(term, own) if own == regime => costs[term] = value,
                _ => {}
            }
        }
        costs
    }

    fn scan<T: Amount>(&self, parameters: &[T]) -> T {
        self.index_of(Unknown::Scan).map_or(self.path.scan.into(), |index| parameters[index])
    }

    pub fn index_of(&self, unknown: Unknown) -> Option<usize> {
        self.unknowns.iter().position(|&other| other == unknown)
    }

    /// What the observations with these indices should measure.
    fn times<T: Amount>(&self, parameters: &[T], indices: &[usize]) -> Vec<T> {
        let Path { packets, eager_limit, hop, switches, .. } = self.path;
        let path = Path { packets, eager_limit, hop, switches, scan: self.scan(parameters) };
        let (mut regime, mut costs) = (0, self.costs(0, parameters));
        let ack = match self.ack {
            Some(known) => path.message(&Costs::from_fn(|term| known[term].into()), Bytes::ZERO),
            None => path.message(&costs, Bytes::ZERO),
        };
        let mut times = Vec::with_capacity(indices.len());
        for same_size in indices.chunk_by(|&a, &b| self.data[a].size() == self.data[b].size()) {
            let size = self.data[same_size[0]].size();
            if self.starts.get(regime + 1).is_some_and(|&next| next <= size) {
                regime = self.regime_of(size);
                costs = self.costs(regime, parameters);
            }
            let message = path.message(&costs, size);
            for &index in same_size {
                let Observation { point, delay, .. } = &self.data[index];
                times.push(
                    message.time(&ack, point, *delay).expect("only what is modelled is observed"),
                );
            }
        }
        times
    }

    pub fn with_problem<R>(&self, scatter: Scatter, work: impl FnOnce(&mut Problem) -> R) -> R {
        let observed: Vec<f64> = self.data.iter().map(|seen| seen.time.0).collect();
        let sigma = self.data.iter().map(|seen| scatter.sigma(seen)).collect();
        work(&mut Problem::new(self, &observed, sigma))
    }

    pub fn parameters(&self, values: &Values) -> Vec<f64> {
        let costs_at = |size: Bytes| {
            &values.regimes.iter().rfind(|regime| regime.0 <= size).unwrap_or(&values.regimes[0]).1
        };
        let value = |unknown: &Unknown| match *unknown {
            Unknown::Shared(term) => values.regimes[0].1[term].0,
            Unknown::Own(term, regime) => costs_at(self.starts[regime])[term].0,
            Unknown::Scan => values.scan.0,
        };
        self.unknowns.iter().map(value).collect()
    }

    /// The best of the minima nearest to each start.
    pub fn solve(self, scatter: Scatter, starts: &[Values]) -> Solved {
        let best = self.with_problem(scatter, |problem| {
            let solutions = starts.iter().map(|start| problem.solve(&self.parameters(start), &[]));
            solutions.min_by(|a, b| a.cost.total_cmp(&b.cost)).expect("there is a start")
        });
        Solved { hypothesis: self, parameters: best.parameters, cost: best.cost }
    }

    /// A value that the unknown cannot reach, since it alone would outlast what was measured.
    pub fn ceiling(&self, unknown: Unknown) -> f64 {
        let applies = |seen: &&Observation| !matches!(unknown, Unknown::Own(_, own) if own != self.regime_of(seen.size()));
        let data: Vec<&Observation> = self.data.iter().filter(applies).collect();
        let per_byte = unknown.term().is_some_and(|term| term.part == Part::PerByte);
        let longest = |same_size: &[&Observation]| {
            let time = same_size.iter().map(|seen| seen.time.0).fold(0.0, f64::max);
            if per_byte { time / same_size[0].size().as_f64().max(1.0) } else { time }
        };
        let mut each_size = data.chunk_by(|a, b| a.size() == b.size()).map(longest);
        let representative = if per_byte { each_size.next_back() } else { each_size.next() };
        3.0 * representative.unwrap_or(0.0)
    }
}

impl Model for Hypothesis {
    fn predict<S: Slopes>(&self, parameters: &[Dual<S>], observations: &[usize]) -> Vec<Dual<S>> {
        self.times(parameters, observations)
    }
}

impl Solved {
    fn predicted<T: Amount>(&self) -> Vec<T> {
        let parameters: Vec<T> =
            self.parameters.iter().map(|&value| Micros(value).into()).collect();
        self.hypothesis.times(&parameters, &Vec::from_iter(0..self.hypothesis.data.len()))
    }

    pub fn values(&self) -> Values {
        let parameters: Vec<Micros> = self.parameters.iter().copied().map(Micros).collect();
        let hypothesis = &self.hypothesis;
        let regime = |(index, &start)| (start, hypothesis.costs(index, &parameters));
        Values {
            regimes: hypothesis.starts.iter().enumerate().map(regime).collect(),
            scan: hypothesis.scan(&parameters),
        }
    }

    pub fn residuals(&self) -> impl Iterator<Item = (Observation, Micros)> {
        let predicted = self.predicted::<Micros>();
        self.hypothesis.data.iter().zip(predicted).map(|(seen, time)| (*seen, seen.time - time))
    }

    /// For each observation, how much longer than the closed form it may take because two stages
    /// nearly tie: jitter then makes each wait for the other, and the stream settles slowly.
    pub fn slack_of_ties(&self) -> impl Iterator<Item = Micros> {
        self.predicted::<Rounded>()
            .into_iter()
            .zip(self.residuals())
            .map(|(rounded, (seen, residual))| Micros(rounded.0) - (seen.time - residual))
    }

    /// How many numbers the fit really spent.
    pub fn spent(&self) -> usize {
        self.parameters.iter().filter(|&&value| value > 0.0).count()
    }
}
