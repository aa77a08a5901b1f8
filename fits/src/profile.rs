//! How far each parameter can move, with the others refitted, before the data object.
//!
//! Standard errors would not do: where a model takes the maximum of two stages, a parameter can
//! be free over a whole range, or have a second value that fits as well.

use crate::{Problem, Solution, TAIL, reach, robust_weight};

const MOST_TRIALS: usize = 14;

/// The solutions that fit as well as the best, within 95%.
pub struct Profile<'a> {
    /// With the best solution's robust weights frozen, so that a far trial keeps its pull back.
    problem: Problem<'a>,
    best: Solution,
    /// How much χ² may exceed the best's.
    allowance: f64,
    sensitivities: Vec<f64>,
    equals: Vec<Vec<f64>>,
}

impl<'a> Profile<'a> {
    /// Starts from the best solution of the robust problem.
    pub fn new(robust: &Problem<'a>, best: &[f64]) -> Profile<'a> {
        let residuals = robust.residuals(best);
        let sum = |term: fn(f64) -> f64| residuals.iter().copied().map(term).sum::<f64>();
        let freedom =
            residuals.len().saturating_sub(best.iter().filter(|&&value| value > 0.0).count());
        // Huber's sandwich: the variance of a robust estimate over what its weights suggest.
        let pull = sum(|z| (z * robust_weight(z)).powi(2)) / freedom.max(1) as f64;
        let stiffness = sum(|z| (robust_weight(z) * (TAIL - z * z) / (TAIL + z * z)).max(0.0));
        let inflation =
            pull * residuals.len() as f64 * sum(robust_weight) / stiffness.powi(2).max(1.0);

        let mut problem = robust.frozen(&residuals);
        let best = problem.solve(best, &[]);
        // Stated errors are known, so they need no widening for few residuals.
        let allowance =
            (reach(freedom).powi(2) * inflation).max(1.96f64.powi(2) * robust_weight(0.0));
        let sensitivities = problem.sensitivities(&best.parameters);
        Profile { problem, allowance, sensitivities, equals: vec![best.parameters.clone()], best }
    }

    /// Solves from `start`, and keeps the result if it fits as well as the best.
    pub fn try_from(&mut self, start: &[f64], held: &[usize]) -> Option<Vec<f64>> {
        (self.excess(start, held) <= 1.0).then(|| self.equals[self.equals.len() - 1].clone())
    }

    /// The best solution near `start`, whether or not it fits as well.
    pub fn nearest(&mut self, start: &[f64], held: &[usize]) -> Vec<f64> {
        self.problem.solve(start, held).parameters
    }

    /// How much χ² may rise above the best's.
    pub fn allowance(&self) -> f64 {
        self.allowance
    }

    /// The rise in χ² as a share of the allowance.
    fn excess(&mut self, start: &[f64], held: &[usize]) -> f64 {
        let solution = self.problem.solve(start, held);
        let excess = (solution.cost - self.best.cost) / self.allowance;
        if excess <= 1.0 {
            self.equals.push(solution.parameters);
        }
        excess
    }

    /// The 95% range of one parameter, which cannot exceed `ceiling`.
    pub fn range(&mut self, index: usize, ceiling: f64) -> (f64, f64) {
        (self.edge(index, 0.0, -1.0), self.edge(index, ceiling, 1.0))
    }

    /// Walks from the outermost known solution towards `limit`.
    fn edge(&mut self, index: usize, limit: f64, direction: f64) -> f64 {
        let outermost = |equals: &[Vec<f64>]| {
            let further = |a: &&Vec<f64>, b: &&Vec<f64>| {
                (direction * a[index]).total_cmp(&(direction * b[index]))
            };
            equals.iter().max_by(further).expect("the best is among them").clone()
        };
        let centre = self.best.parameters[index];
        let room = direction * (limit - centre);
        let mut inside = direction * (outermost(&self.equals)[index] - centre);
        let mut outside = room;
        let step = self.sensitivities[index] * self.allowance.sqrt();
        let mut trial = (inside * 1.2).max(inside + 2.0 * step);
        for _ in 0..MOST_TRIALS {
            if outside - inside <= 0.04 * outside {
                break;
            }
            let distance = trial.min(outside);
            let mut start = outermost(&self.equals);
            start[index] = (centre + direction * distance).max(0.0);
            let excess = self.excess(&start, &[index]);
            if (0.95..=1.1).contains(&excess) {
                return start[index];
            }
            *(if excess <= 1.0 { &mut inside } else { &mut outside }) = distance;
            // A parabola through the best is right when the parameter is well determined.
            trial = distance / excess.max(1e-6).sqrt();
            let is_bracketed = outside < room || excess > 1.0;
            let margin = 0.1 * (outside - inside);
            if is_bracketed && !(inside + margin..outside - margin).contains(&trial) {
                trial = if inside > 0.0 { (inside * outside).sqrt() } else { outside / 4.0 };
            }
        }
        (centre + direction * outside.max(inside).max(0.0)).max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_distr::StandardNormal;
    use rand_pcg::Pcg64;

    use super::*;
    use crate::{Dual, Model, Slopes};

    fn sizes() -> impl Iterator<Item = f64> {
        (1..=40).map(f64::from)
    }

    /// Only the sum of the last two parameters shows, and the first is a floor under it.
    struct Floored;

    impl Model for Floored {
        fn predict<S: Slopes>(&self, p: &[Dual<S>], observations: &[usize]) -> Vec<Dual<S>> {
            observations.iter().map(|&i| p[0].max((p[1] + p[2]) * (i + 1) as f64)).collect()
        }
    }

    #[test]
    fn a_determined_parameter_is_covered_and_a_confounded_one_ranges_freely() {
        let mut random = Pcg64::seed_from_u64(3);
        let mut covered = 0;
        for _ in 0..300 {
            let noisy =
                |x: f64| (0.5 * x).max(10.0) + 0.1 * random.sample::<f64, _>(StandardNormal);
            let observed: Vec<f64> = sizes().map(noisy).collect();
            let mut problem = Problem::new(&Floored, &observed, vec![0.1; 40]);
            let best = problem.solve(&[9.0, 0.3, 0.3], &[]);
            let mut profile = Profile::new(&problem, &best.parameters);
            let (low, high) = profile.range(0, 100.0);
            covered += u32::from((low..=high).contains(&10.0));
            // The closed form for a mean of twenty is ±1.96 × 0.1 / √20 = ±0.044.
            assert!((0.07..0.2).contains(&(high - low)), "{low}..{high}");
            let (low, high) = profile.range(1, 100.0);
            assert!(low == 0.0 && (0.49..0.53).contains(&high), "{low}..{high}");
        }
        assert!((276..=297).contains(&covered), "{covered}");
    }
}
