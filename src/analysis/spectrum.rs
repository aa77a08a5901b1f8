//! Distributions on a grid of time, kept as Fourier transforms so that sums are products.

use std::sync::Arc;

use itertools::Itertools;
use realfft::num_complex::Complex64;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use super::moments::{Moments, ratio};

pub const POINTS: usize = 4096;

#[derive(Clone)]
pub struct Spectrum(Vec<Complex64>);

pub struct Grid {
    pub step: f64,
    forward: Arc<dyn RealToComplex<f64>>,
    inverse: Arc<dyn ComplexToReal<f64>>,
}

impl Spectrum {
    /// A time of 0 with this probability.
    pub fn zero_time(chance: f64) -> Spectrum {
        Spectrum(vec![chance.into(); POINTS / 2 + 1])
    }

    /// The sum of two independent times.
    pub fn then(mut self, other: &Spectrum) -> Spectrum {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own *= other);
        self
    }

    /// Adds a case to a mixture.
    pub fn or(mut self, chance: f64, other: &Spectrum) -> Spectrum {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own += other * chance);
        self
    }
}

impl Grid {
    pub fn new(step: f64) -> Grid {
        let mut planner = RealFftPlanner::new();
        Grid {
            step,
            forward: planner.plan_fft_forward(POINTS),
            inverse: planner.plan_fft_inverse(POINTS),
        }
    }

    /// Each time is shared between the two points around it, which keeps the mean.
    pub fn of(&self, atoms: impl IntoIterator<Item = (f64, f64)>) -> Spectrum {
        let mut chances = vec![0.0; POINTS];
        for (time, chance) in atoms {
            let place = (time / self.step).clamp(0.0, (POINTS / 2) as f64);
            chances[place as usize] += chance * (1.0 - place.fract());
            chances[place as usize + 1] += chance * place.fract();
        }
        self.transform(chances)
    }

    fn transform(&self, mut values: Vec<f64>) -> Spectrum {
        let mut spectrum = self.forward.make_output_vec();
        self.forward.process(&mut values, &mut spectrum).expect("the lengths are the grid's");
        Spectrum(spectrum)
    }

    /// The probability of each point.
    pub fn chances(&self, spectrum: &Spectrum) -> Vec<f64> {
        let mut input = spectrum.0.iter().map(|value| value / POINTS as f64).collect_vec();
        (input[0].im, input[POINTS / 2].im) = (0.0, 0.0);
        let mut chances = self.inverse.make_output_vec();
        self.inverse.process(&mut input, &mut chances).expect("the ends are real");
        chances
    }

    /// The chance of exceeding each point.
    pub fn survival(&self, spectrum: &Spectrum) -> Vec<f64> {
        let left = |left: &mut f64, chance: f64| {
            *left -= chance;
            Some(left.max(0.0))
        };
        self.chances(spectrum).into_iter().scan(1.0, left).collect()
    }

    pub fn moments(&self, spectrum: &Spectrum) -> Moments {
        let points = self.chances(spectrum).into_iter().enumerate();
        points
            .map(|(at, chance)| Moments::fixed(at as f64 * self.step) * chance)
            .sum::<Moments>()
            .possible()
    }

    /// What is left of a time, seen at a random instant within it.
    pub fn residual(&self, spectrum: &Spectrum) -> Spectrum {
        let survival = self.survival(spectrum);
        let total: f64 = survival.iter().sum();
        let middles = survival.iter().enumerate().map(|(at, &left)| (at as f64 + 0.5, left));
        self.of(middles.map(|(at, left)| (at * self.step, ratio(left, total))))
    }

    /// The wait in a stable queue with independent spacings, by Spitzer's identity: its logarithm
    /// is the part at positive times of −ln(1 − U), where U is a service less a spacing.
    pub fn queue_wait(&self, service: &Spectrum, spacing: &Spectrum) -> Spectrum {
        // 1 − U vanishes at frequency 0. Dividing by a step backwards removes that zero, and
        // changes the logarithm only at negative times.
        let drift = (self.moments(spacing).mean - self.moments(service).mean) / self.step;
        let logarithms =
            service.0.iter().zip(&spacing.0).enumerate().map(|(k, (service, spacing))| {
                let back = Complex64::cis(std::f64::consts::TAU * k as f64 / POINTS as f64);
                let quotient = (1.0 - service * spacing.conj()) / (1.0 - back);
                let quotient = if k == 0 { drift.into() } else { quotient };
                -(quotient + 1e-12).ln()
            });
        let mut cepstrum = self.chances(&Spectrum(logarithms.collect()));
        cepstrum[POINTS / 2..].fill(0.0);
        cepstrum[0] = -cepstrum[1..].iter().sum::<f64>();
        Spectrum(self.transform(cepstrum).0.into_iter().map(Complex64::exp).collect())
    }
}
