//! Robust least squares for a piecewise-linear model with no negative parameter, by
//! Levenberg–Marquardt steps that each solve a non-negative linear problem.

use nalgebra::{DMatrix, DVector};

use crate::model::{Evaluator, Prediction};
use crate::{MOST_PARAMETERS, Model, TAIL, robust_weight};

const MOST_STEPS: usize = 60;
const LEAST_DAMPING: f64 = 1e-10;
/// A change in χ² that no conclusion depends on.
const NEGLIGIBLE: f64 = 0.02;

/// A model, and the observations that it is to match.
#[derive(Clone)]
pub struct Problem<'a> {
    evaluator: Evaluator<'a>,
    observed: &'a [f64],
    sigma: Vec<f64>,
    /// Whether large residuals lose weight.
    robust: bool,
}

/// A local minimum of a [`Problem`].
#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    /// None is negative.
    pub parameters: Vec<f64>,
    /// −2 log-likelihood up to a constant, which is χ² unless the problem is robust.
    pub cost: f64,
}

impl<'a> Problem<'a> {
    /// Each observation has a positive standard deviation in `sigma`.
    pub fn new(model: &'a impl Model, observed: &'a [f64], sigma: Vec<f64>) -> Problem<'a> {
        Problem { evaluator: Evaluator::new(model, observed.len()), observed, sigma, robust: true }
    }

    /// Plain least squares, with the weights that these residuals have here.
    pub(crate) fn frozen(&self, residuals: &[f64]) -> Problem<'a> {
        let sigma = self.sigma.iter().zip(residuals);
        let sigma = sigma.map(|(sigma, &z)| sigma / robust_weight(z).sqrt()).collect();
        Problem { sigma, robust: false, ..self.clone() }
    }

    /// Observed less predicted, in standard deviations.
    pub(crate) fn residuals(&self, parameters: &[f64]) -> Vec<f64> {
        self.trial(parameters.to_vec()).residuals
    }

    fn trial(&self, parameters: Vec<f64>) -> Trial {
        let predicted = self.evaluator.predict(&parameters);
        let pairs = predicted.iter().zip(self.observed).zip(&self.sigma);
        let residuals: Vec<f64> = pairs.map(|((p, y), sigma)| (y - p.value) / sigma).collect();
        let loss =
            |&z: &f64| if self.robust { (TAIL + 1.0) * (z * z / TAIL).ln_1p() } else { z * z };
        Trial { cost: residuals.iter().map(loss).sum(), parameters, predicted, residuals }
    }

    /// The nearest minimum to `start`, with the parameters in `held` kept as they are.
    pub fn solve(&mut self, start: &[f64], held: &[usize]) -> Solution {
        let mut best = self.trial(start.to_vec());
        let mut equations = self.linearize(&best, held);
        let mut damping = LEAST_DAMPING;
        for _ in 0..MOST_STEPS {
            let Some((parameters, promised)) = equations.step(&best.parameters, damping) else {
                break;
            };
            if promised < NEGLIGIBLE {
                break;
            }
            let next = self.trial(parameters);
            if next.cost >= best.cost {
                damping = (damping * 30.0).max(1e-5);
                continue;
            }
            let gain = best.cost - next.cost;
            best = next;
            if gain < NEGLIGIBLE + 1e-4 * best.cost {
                break;
            }
            damping = (damping / 100.0).max(LEAST_DAMPING);
            equations = self.linearize(&best, held);
        }
        Solution { parameters: best.parameters, cost: best.cost }
    }

    /// How far each parameter must move, the others held, to add 1 to χ². It is infinite for one
    /// that nothing depends on here.
    pub(crate) fn sensitivities(&mut self, parameters: &[f64]) -> Vec<f64> {
        let equations = self.linearize(&self.trial(parameters.to_vec()), &[]);
        let mut steps = vec![f64::INFINITY; parameters.len()];
        for (&index, norm) in equations.active.iter().zip(&equations.norms) {
            steps[index] = norm.recip();
        }
        steps
    }

    fn linearize(&mut self, at: &Trial, held: &[usize]) -> NormalEquations {
        let count = at.parameters.len();
        let mut curvature = vec![[0.0; MOST_PARAMETERS]; count];
        let (mut gradient, mut row) = ([0.0; MOST_PARAMETERS], [0.0; MOST_PARAMETERS]);
        let pieces = self.evaluator.pieces(&at.parameters, &at.predicted);
        for ((piece, &z), sigma) in pieces.iter().zip(&at.residuals).zip(&self.sigma) {
            let weight = if self.robust { robust_weight(z) } else { 1.0 };
            let (indices, slopes) = piece.slopes();
            for (place, (&i, &slope)) in indices.iter().zip(slopes).enumerate() {
                row[place] = f64::from(slope) / sigma;
                let (factor, sums) = (weight * row[place], &mut curvature[usize::from(i)]);
                gradient[usize::from(i)] += factor * z;
                for (&j, slope) in indices[..place + 1].iter().zip(&row) {
                    sums[usize::from(j)] += factor * slope;
                }
            }
        }
        let active: Vec<usize> =
            (0..count).filter(|i| curvature[*i][*i] > 0.0 && !held.contains(i)).collect();
        let norms: Vec<f64> = active.iter().map(|&i| curvature[i][i].sqrt()).collect();
        let entry = |i: usize, j: usize| {
            curvature[active[i.max(j)]][active[i.min(j)]] / (norms[i] * norms[j])
        };
        NormalEquations {
            curvature: DMatrix::from_fn(active.len(), active.len(), entry),
            gradient: DVector::from_fn(active.len(), |i, _| gradient[active[i]] / norms[i]),
            active,
            norms,
        }
    }
}

/// How one choice of parameters fares.
struct Trial {
    parameters: Vec<f64>,
    predicted: Vec<Prediction>,
    residuals: Vec<f64>,
    cost: f64,
}

/// For the parameters that can move, each scaled to unit curvature.
struct NormalEquations {
    active: Vec<usize>,
    norms: Vec<f64>,
    curvature: DMatrix<f64>,
    gradient: DVector<f64>,
}

impl NormalEquations {
    /// The next parameters, and the fall in cost that the linear model promises for them.
    fn step(&self, parameters: &[f64], damping: f64) -> Option<(Vec<f64>, f64)> {
        let size = self.active.len();
        let here = DVector::from_fn(size, |i, _| parameters[self.active[i]] * self.norms[i]);
        let damped = &self.curvature + DMatrix::identity(size, size) * damping;
        let next = non_negative_minimum(&damped, &self.gradient, &here)?;
        let change = &next - here;
        let promised = 2.0 * change.dot(&self.gradient) - change.dot(&(&self.curvature * &change));
        let mut result = parameters.to_vec();
        for (i, &index) in self.active.iter().enumerate() {
            result[index] = next[i] / self.norms[i];
        }
        promised.is_finite().then_some((result, promised))
    }
}

/// Lawson and Hanson's active-set method for a quadratic with this curvature, whose downhill
/// gradient at `start` is given. Starting there makes it a few times quicker than a solver that
/// starts from zero, and lets it stop early, still feasible, when rounding makes it cycle.
fn non_negative_minimum(
    curvature: &DMatrix<f64>,
    gradient: &DVector<f64>,
    start: &DVector<f64>,
) -> Option<DVector<f64>> {
    let mut x = start.clone();
    let mut free: Vec<usize> = (0..x.len()).filter(|&i| x[i] > 0.0 || gradient[i] > 0.0).collect();
    let downhill = |x: &DVector<f64>| gradient - curvature * (x - start);
    for _ in 0..3 * x.len() {
        let factors = curvature.select_rows(&free).select_columns(&free).cholesky()?;
        let direction = factors.solve(&downhill(&x).select_rows(&free));
        let falling = (0..free.len()).filter(|&k| direction[k] < -x[free[k]]);
        let blocked =
            falling.map(|k| (k, x[free[k]] / -direction[k])).min_by(|a, b| a.1.total_cmp(&b.1));
        for (k, &i) in free.iter().enumerate() {
            x[i] = (x[i] + blocked.map_or(1.0, |(_, share)| share) * direction[k]).max(0.0);
        }
        if let Some((k, _)) = blocked {
            x[free.swap_remove(k)] = 0.0;
            continue;
        }
        let slope = downhill(&x);
        let rising = (0..x.len()).filter(|i| slope[*i] > 1e-6 && !free.contains(i));
        match rising.max_by(|&a, &b| slope[a].total_cmp(&slope[b])) {
            Some(i) => free.push(i),
            None => break,
        }
    }
    Some(x)
}
