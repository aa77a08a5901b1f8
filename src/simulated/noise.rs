//! The heavy-tailed noise of simulated hosts.

use rand::{RngExt, SeedableRng};
use rand_distr::{Pareto, StudentT};

use crate::sim::Random;
use crate::{Micros, Time};

pub struct Noise {
    level: f64,
    /// The shortest interruption.
    stall: Micros,
    random: Random,
}

impl Noise {
    pub fn new(level: f64, latency: Micros, seed: u64) -> Noise {
        Noise { level, stall: latency * 10.0, random: Random::seed_from_u64(!seed) }
    }

    /// A factor around 1, with the tails of Student's t on three degrees of freedom.
    fn factor(&mut self, scale: f64) -> f64 {
        let deviate = self.random.sample(StudentT::new(3.0).expect("it is positive"));
        1.0 + (scale * deviate).clamp(-0.9, 0.9)
    }

    /// What a processor really spends on work of this cost. Now and then it is interrupted.
    pub fn work(&mut self, cost: Micros) -> Time {
        if self.level == 0.0 {
            return cost.into();
        }
        let mut spent = cost * self.factor(self.level);
        if self.random.random_bool(self.level / 50.0) {
            let length: f64 = self.random.sample(Pareto::new(1.0, 1.5).expect("both are positive"));
            spent = spent + self.stall * length.min(1e4);
        }
        spent.into()
    }

    /// How fast a host's clock runs during one trial. This shifts whole samples, which no
    /// averaging within a sample removes.
    pub fn clock_rate(&mut self) -> f64 {
        if self.level == 0.0 { 1.0 } else { self.factor(self.level / 10.0) }
    }
}
