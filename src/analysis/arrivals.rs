//! The wait that a queue gains or saves because its flows are not Poisson's.
//!
//! It is (I − 1) S / 2(1 − ρ), where I is the index of dispersion of the arrivals over the time that
//! the queue remembers. That is exact for one flow with exponential services, and in heavy traffic.
//! With a source's service under backlog for S, it is also the figure for flows that merge.

use super::moments::{Moments, ratio};
use crate::scenario::Law;

const PASSES: usize = 40;
const QUANTILES: usize = 64;

#[derive(Clone, Default)]
pub struct Arrivals<'a> {
    rate: f64,
    /// The spacings that are not exponential, with their flows' rates.
    others: Vec<(&'a Law, f64)>,
}

impl<'a> Arrivals<'a> {
    pub fn add(&mut self, spacing: &'a Law, rate: f64) {
        self.rate += rate;
        if rate > 0.0 && *spacing != Law::Exponential {
            self.others.push((spacing, rate));
        }
    }

    /// `memory` is the mean work in the busy queue under Poisson arrivals.
    pub fn extra_wait(&self, service: Moments, memory: f64) -> f64 {
        if self.others.is_empty() {
            return 0.0;
        }
        let idle = 1.0 - self.rate * service.mean;
        let extra = |memory: f64| {
            let excess = |&(law, rate): &(&Law, f64)| rate * (dispersion(law, rate * memory) - 1.0);
            self.others.iter().map(excess).sum::<f64>() / self.rate * service.mean / (2.0 * idle)
        };
        // The queue remembers longer as it grows, but never for less than the rest of one service.
        let least = -memory * (1.0 - idle);
        let wait =
            (0..PASSES).fold(0.0, |wait: f64, _| (wait + extra(memory + wait.max(least))) / 2.0);
        match self.others[..] {
            // Kingman's bound, which is tight where nothing varies.
            [(law, rate)] if rate == self.rate => {
                let spacing = law.variance() / rate - rate * service.mean * service.mean;
                wait.min(spacing / (2.0 * idle))
            }
            _ => wait,
        }
    }
}

/// Of a renewal process, over an exponential time that holds so many arrivals on average.
fn dispersion(law: &Law, arrivals: f64) -> f64 {
    let decay = arrivals.clamp(1e-9, 1e4).recip();
    let of_atoms = |atoms: &[(f64, f64)]| {
        atoms.iter().map(|(value, chance)| -chance * (-decay * value).exp_m1()).sum()
    };
    // The chance that the time ends within one spacing.
    let ends: f64 = match *law {
        Law::Gamma { cv } => -(-(decay * cv * cv).ln_1p() / (cv * cv)).exp_m1(),
        _ => of_atoms(&law.atoms(QUANTILES)),
    };
    ratio(2.0, ends) - 1.0 - 2.0 / decay
}
