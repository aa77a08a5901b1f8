//! How far observations stray from a model, by their own noise and by the model's misfit.

use fits::{NORMAL_MEDIAN_DEVIATION, median};
use itertools::Itertools;

use crate::Micros;
use crate::observations::{Kind, LEAST_ERROR, Observation};

const LEAST_MISFIT: f64 = 2e-5;
/// The closed form gives each packet the mean wait for a scan. Where two stages nearly tie, the
/// spread of that wait (1/√12 of a scan) slows a stream by up to about half of itself.
const SCAN_SPREAD: f64 = 0.15;
/// How many neighbouring sizes of the same experiment share an estimate of their noise.
const NEIGHBOURS: usize = 3;

/// The relative misfit of ping-pongs and of all other experiments. They are kept apart so that a
/// model that strains on streams still follows the ping-pongs closely.
#[derive(Clone, Copy, Debug)]
pub struct Scatter {
    pingpongs: f64,
    others: f64,
    /// One whole scan of the switch, if there is one.
    scan: Micros,
}

impl Scatter {
    /// Wide enough that a search far from the answer still feels every observation.
    pub const WIDE: Scatter = Scatter { pingpongs: 0.02, others: 0.04, scan: Micros(0.0) };

    pub fn sigma(&self, seen: &Observation) -> f64 {
        match seen.kind {
            Kind::Pingpong => sigma(seen, self.pingpongs),
            Kind::FanIn | Kind::LateReceive => sigma(seen, self.others),
            _ => sigma(seen, self.others).hypot(SCAN_SPREAD * self.scan.0),
        }
    }

    pub fn with_scan(self, scan: Micros) -> Scatter {
        Scatter { scan, ..self }
    }

    /// The least misfit that makes the typical residual as large as expected. `unknowns` were
    /// fitted, which leaves the residuals smaller than the errors.
    pub fn of(residuals: &[(Observation, Micros)], unknowns: usize) -> Scatter {
        let freedom = residuals.len().saturating_sub(unknowns).max(1);
        let expected = NORMAL_MEDIAN_DEVIATION * (freedom as f64 / residuals.len() as f64).sqrt();
        let [pingpongs, others] = [true, false].map(|is_pingpong| {
            // For each observation, the misfit at which its residual would be just typical.
            let needed = |(seen, residual): &(Observation, Micros)| {
                let unexplained = (residual.0 / expected).powi(2) - sigma(seen, 0.0).powi(2);
                unexplained.max(0.0).sqrt() / (seen.time + LEAST_ERROR).0
            };
            let group =
                residuals.iter().filter(|(seen, _)| (seen.kind == Kind::Pingpong) == is_pingpong);
            median(group.map(needed)).unwrap_or(0.0).max(LEAST_MISFIT)
        });
        Scatter { pingpongs, others: others.max(pingpongs), ..Scatter::WIDE }
    }

    /// A step from `self` towards `goal`. Shrinking slowly keeps the fit from locking onto a few points.
    pub fn towards(self, goal: Scatter) -> Scatter {
        Scatter {
            pingpongs: goal.pingpongs.max(self.pingpongs / 8.0),
            others: goal.others.max(self.others / 8.0),
            ..goal
        }
    }

    pub fn is_near(self, other: Scatter) -> bool {
        [self.pingpongs / other.pingpongs, self.others / other.others]
            .iter()
            .all(|ratio| (0.7..1.4).contains(ratio))
    }
}

fn sigma(seen: &Observation, misfit: f64) -> f64 {
    seen.error.0.hypot(misfit * seen.time.0) + LEAST_ERROR.0
}

/// A standard error from a dozen samples is itself uncertain, and one that is small by chance
/// would get far too much weight. So none may be below what its neighbours typically have.
pub fn with_steady_errors(data: &[Observation]) -> Vec<Observation> {
    let mut steadied = data.to_vec();
    for indices in (0..data.len()).into_group_map_by(|&index| data[index].kind).into_values() {
        for (place, &index) in indices.iter().enumerate() {
            let near = &indices
                [place.saturating_sub(NEIGHBOURS)..indices.len().min(place + NEIGHBOURS + 1)];
            let typical =
                median(near.iter().map(|&other| data[other].relative_error())).unwrap_or(0.0);
            steadied[index].error = data[index].time * data[index].relative_error().max(typical);
        }
    }
    steadied
}
