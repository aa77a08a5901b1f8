//! Robust least squares for a piecewise-linear model with no negative parameter, by
//! Levenberg–Marquardt steps that each solve a non-negative linear problem.

use nalgebra::{DMatrix, DVector};

use crate::{Dual, MOST_PARAMETERS, TAIL, robust_weight};

const MOST_STEPS: usize = 60;
const LEAST_DAMPING: f64 = 1e-10;
/// A change in χ² that no conclusion depends on.
const NEGLIGIBLE: f64 = 0.02;

#[derive(Clone)]
pub struct Problem<'a> {
    /// Predicts every observation from at most [`MOST_PARAMETERS`] parameters.
    pub model: &'a dyn Fn(&[Dual]) -> Vec<Dual>,
    pub observed: &'a [f64],
    pub sigma: Vec<f64>,
    /// Whether large residuals lose weight.
    pub robust: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    pub parameters: Vec<f64>,
    /// −2 log-likelihood up to a constant, which is χ² unless the problem is robust.
    pub cost: f64,
}

impl Problem<'_> {
    fn predict(&self, parameters: &[f64]) -> Vec<Dual> {
        let seeded =
            parameters.iter().enumerate().map(|(index, &value)| Dual::parameter(index, value));
        (self.model)(&seeded.collect::<Vec<_>>())
    }

    fn deviations(&self, predicted: &[Dual]) -> impl Iterator<Item = f64> {
        predicted
            .iter()
            .zip(self.observed)
            .zip(&self.sigma)
            .map(|((p, y), sigma)| (y - p.value) / sigma)
    }

    /// Observed less predicted, in standard deviations.
    pub fn residuals(&self, parameters: &[f64]) -> Vec<f64> {
        self.deviations(&self.predict(parameters)).collect()
    }

    fn cost(&self, predicted: &[Dual]) -> f64 {
        let loss = |z: f64| if self.robust { (TAIL + 1.0) * (z * z / TAIL).ln_1p() } else { z * z };
        self.deviations(predicted).map(loss).sum()
    }

    /// The nearest minimum to `start`, with the parameters in `held` kept as they are.
    pub fn solve(&self, start: &[f64], held: &[usize]) -> Solution {
        let mut predicted = self.predict(start);
        let mut best = Solution { parameters: start.to_vec(), cost: self.cost(&predicted) };
        let mut equations = self.linearize(&predicted, start.len(), held);
        let mut damping = LEAST_DAMPING;
        for _ in 0..MOST_STEPS {
            let Some((parameters, promised)) = equations.step(&best.parameters, damping) else {
                break;
            };
            if promised < NEGLIGIBLE {
                break;
            }
            predicted = self.predict(&parameters);
            let cost = self.cost(&predicted);
            if cost >= best.cost {
                damping = (damping * 30.0).max(1e-5);
                continue;
            }
            let gain = best.cost - cost;
            best = Solution { parameters, cost };
            if gain < NEGLIGIBLE + 1e-4 * cost {
                break;
            }
            damping = (damping / 100.0).max(LEAST_DAMPING);
            equations = self.linearize(&predicted, start.len(), held);
        }
        best
    }

    /// How far each parameter must move, the others held, to add 1 to χ². It is infinite for one
    /// that nothing depends on here.
    pub(crate) fn sensitivities(&self, parameters: &[f64]) -> Vec<f64> {
        let equations = self.linearize(&self.predict(parameters), parameters.len(), &[]);
        let mut steps = vec![f64::INFINITY; parameters.len()];
        for (&index, norm) in equations.active.iter().zip(&equations.norms) {
            steps[index] = norm.recip();
        }
        steps
    }

    fn linearize(&self, predicted: &[Dual], count: usize, held: &[usize]) -> NormalEquations {
        let mut curvature = [[0.0; MOST_PARAMETERS]; MOST_PARAMETERS];
        let mut gradient = [0.0; MOST_PARAMETERS];
        for ((dual, z), sigma) in predicted.iter().zip(self.deviations(predicted)).zip(&self.sigma)
        {
            let weight = if self.robust { robust_weight(z) } else { 1.0 };
            let row = dual.slopes.map(|slope| f64::from(slope) / sigma);
            for i in (0..count).filter(|&i| row[i] != 0.0) {
                let factor = weight * row[i];
                gradient[i] += factor * z;
                curvature[i][..=i]
                    .iter_mut()
                    .zip(&row)
                    .for_each(|(sum, slope)| *sum += factor * slope);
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
