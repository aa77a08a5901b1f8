//! Percentiles of a delay: a message's own time, plus a wait that is independent of it.

use std::sync::Arc;

use itertools::Itertools;
use statrs::function::gamma::gamma_ur;

use super::cargo::Cargo;
use super::moments::Moments;
use crate::Micros;

/// A wait is tabulated at so many points, up to where it has all but ended.
const POINTS: usize = 64;

#[derive(Clone, PartialEq)]
pub enum Wait {
    /// No wait with the chance `clear`, and otherwise a gamma distribution with the right moments.
    Fitted { moments: Moments, clear: f64 },
    /// The chance of exceeding each point of a grid.
    Table { step: f64, survival: Arc<[f64]> },
}

/// Some messages whose delays have one distribution.
#[derive(Clone)]
pub struct Part {
    pub weight: f64,
    pub cargo: Arc<Cargo>,
    /// A delay that all of them have.
    pub shift: f64,
    pub wait: Wait,
}

/// A survival function, on a grid that is even in some root of the time.
struct Curve {
    end: f64,
    is_rooted: bool,
    survival: Arc<[f64]>,
}

impl Curve {
    /// A fit to the third moment suits the far tail, and one to the chance of no wait the rest.
    fn of(wait: &Wait, is_for_tail: bool) -> Curve {
        match *wait {
            Wait::Table { step, ref survival } => Curve {
                end: step * survival.len() as f64,
                is_rooted: false,
                survival: survival.clone(),
            },
            Wait::Fitted { moments, .. } if moments.mean <= 0.0 => {
                Curve { end: f64::MIN_POSITIVE, is_rooted: false, survival: [].into() }
            }
            Wait::Fitted { moments, clear } => {
                // A wait that is not 0 varies at least as a uniform one does.
                let least = 1.0 / (0.75 * (1.0 + moments.variability())).max(1.0);
                // This is (1 + 2v) / (1 + v) for a gamma distribution of variability v.
                let skew = (moments.mean * moments.cube / moments.square.powi(2)).clamp(1.01, 1.9);
                let chance = match is_for_tail {
                    true => ((2.0 - skew) * (1.0 + moments.variability())).recip().min(1.0),
                    false => (1.0 - clear).clamp(least, 1.0),
                };
                let mean = moments.mean / chance;
                let variability = ((1.0 + moments.variability()) * chance - 1.0).clamp(0.01, 100.0);
                let end = mean * (6.0 + 10.0 * variability);
                let at = |point: usize| {
                    let time = end * (point as f64 / POINTS as f64).powi(2);
                    if point == 0 {
                        1.0
                    } else {
                        gamma_ur(variability.recip(), time / mean / variability)
                    }
                };
                Curve {
                    end,
                    is_rooted: true,
                    survival: (0..POINTS).map(|p| chance * at(p)).collect(),
                }
            }
        }
    }

    fn exceeds(&self, time: f64) -> f64 {
        if time < 0.0 {
            return 1.0;
        }
        let share = (time / self.end).min(1.0);
        let place = if self.is_rooted { share.sqrt() } else { share } * self.survival.len() as f64;
        let index = place as usize;
        let [below, above] = [index, index + 1].map(|at| self.survival.get(at).unwrap_or(&0.0));
        below + (above - below) * (place - index as f64)
    }
}

/// The median, and the 90th and 99th percentiles.
pub fn percentiles(parts: &[Part]) -> [Micros; 3] {
    let [body, tail] = [false, true].map(|is_for_tail| {
        parts.iter().map(|part| Curve::of(&part.wait, is_for_tail)).collect_vec()
    });
    let total: f64 = parts.iter().map(|part| part.weight).sum();
    let exceeds = |curves: &[Curve], time: f64| {
        let of_part = |(part, curve): (&Part, &Curve)| {
            let sizes = part.cargo.unhindered.iter();
            let chances =
                sizes.map(|(own, chance)| chance * curve.exceeds(time - own - part.shift));
            part.weight * chances.sum::<f64>()
        };
        parts.iter().zip(curves).map(of_part).sum::<f64>() / total
    };
    let start =
        parts.iter().map(|part| part.cargo.mean_unhindered() + part.shift).fold(1e-6, f64::max);
    let mut low = 0.0f64;
    [(0.5, &body), (0.1, &body), (0.01, &tail)].map(|(chance, curves)| {
        let mut high = start.max(low);
        while exceeds(curves, high) > chance {
            (low, high) = (high, 2.0 * high);
        }
        while high - low > 1e-3 * high.max(1e-6) {
            let middle = (low + high) / 2.0;
            *(if exceeds(curves, middle) > chance { &mut low } else { &mut high }) = middle;
        }
        Micros(high)
    })
}

/// Merges the parts whose waits are within about a tenth of each other, to save time.
pub fn pooled(parts: impl Iterator<Item = Part>) -> Vec<Part> {
    let mut pools: Vec<Part> = Vec::new();
    let mean = |part: &Part| match part.wait {
        Wait::Fitted { moments, .. } => moments.mean,
        Wait::Table { .. } => 0.0,
    };
    for part in parts.sorted_by(|a, b| mean(a).total_cmp(&mean(b))) {
        if !pools.iter_mut().rev().take(64).any(|pool| pool.absorbs(&part)) {
            pools.push(part);
        }
    }
    pools
}

impl Part {
    fn absorbs(&mut self, other: &Part) -> bool {
        let is_near = |a: f64, b: f64| (a - b).abs() <= 0.1 * a;
        if !Arc::ptr_eq(&self.cargo, &other.cargo) || !is_near(self.shift, other.shift) {
            return false;
        }
        let share = other.weight / (self.weight + other.weight);
        match (&mut self.wait, &other.wait) {
            (Wait::Fitted { moments, clear }, &Wait::Fitted { moments: theirs, clear: also })
                if is_near(moments.mean, theirs.mean) =>
            {
                *moments += (theirs - *moments) * share;
                *clear += (also - *clear) * share;
            }
            (own, theirs) if own == theirs => {}
            _ => return false,
        }
        self.shift += (other.shift - self.shift) * share;
        self.weight += other.weight;
        true
    }
}
