//! Distributions of message sizes and of the times between messages.

use std::str::FromStr;
use std::sync::Arc;

use itertools::Itertools;
use rand::{Rng, RngExt};
use rand_distr::{Exp1, Gamma, LogNormal};
use statrs::distribution::{self as exact, ContinuousCDF};

use crate::{Bytes, Time};

const FORMS: &str = "write VALUE, exp:MEAN, uniform:LOW..HIGH, gamma:MEAN,CV, lognormal:MEAN,CV \
    or mix:VALUE@WEIGHT,VALUE@WEIGHT";
const VARIATIONS: std::ops::RangeInclusive<f64> = 0.01..=10.0;
/// Each sample looks through them.
const MOST_ATOMS: usize = 4096;
/// No run draws a value whose weight is below this share, yet it could make up the whole mean.
const LEAST_WEIGHT: f64 = 1e-12;
const LARGEST_SIZE: Bytes = Bytes::mib(1024);

/// The shape of a distribution, scaled to a mean of 1.
#[derive(Clone, Debug, PartialEq)]
pub enum Law {
    /// Always the mean.
    Fixed,
    /// As the times between the events of a Poisson process.
    Exponential,
    /// From 1 − `spread` to 1 + `spread`.
    Uniform {
        /// At most 1.
        spread: f64,
    },
    /// `cv` is the standard deviation over the mean.
    Gamma {
        /// From 0.01 to 10.
        cv: f64,
    },
    /// With a heavier tail than a gamma law of the same `cv`.
    LogNormal {
        /// From 0.01 to 10.
        cv: f64,
    },
    /// Values with their probabilities.
    Mix(Arc<[(f64, f64)]>),
}

impl Law {
    /// Draws one value.
    pub fn sample(&self, random: &mut impl Rng) -> f64 {
        let checked = "the variation was checked";
        match *self {
            Law::Fixed => 1.0,
            Law::Exponential => random.sample(Exp1),
            Law::Uniform { spread } => 1.0 + spread * (2.0 * random.random::<f64>() - 1.0),
            Law::Gamma { cv } => random.sample(Gamma::new(cv.powi(-2), cv * cv).expect(checked)),
            Law::LogNormal { cv } => {
                random.sample(LogNormal::from_mean_cv(1.0, cv).expect(checked))
            }
            Law::Mix(ref atoms) => {
                let mut left: f64 = random.random();
                let reached = atoms.iter().find(|atom| {
                    left -= atom.1;
                    left < 0.0
                });
                reached.unwrap_or(&atoms[atoms.len() - 1]).0
            }
        }
    }

    /// The variance, which at a mean of 1 is the squared coefficient of variation.
    pub fn variance(&self) -> f64 {
        match *self {
            Law::Fixed => 0.0,
            Law::Exponential => 1.0,
            Law::Uniform { spread } => spread * spread / 3.0,
            Law::Gamma { cv } | Law::LogNormal { cv } => cv * cv,
            Law::Mix(ref atoms) => atoms.iter().map(|(value, p)| p * (value - 1.0).powi(2)).sum(),
        }
    }

    /// A value that fewer than one sample in a billion exceeds.
    pub fn ceiling(&self) -> f64 {
        match *self {
            Law::Fixed => 1.0,
            Law::Uniform { spread } => 1.0 + spread,
            Law::Exponential | Law::Gamma { .. } => 30.0 * (1.0 + self.variance()),
            Law::LogNormal { .. } => 1e3 * (1.0 + self.variance()),
            Law::Mix(ref atoms) => atoms.iter().map(|atom| atom.0).fold(1.0, f64::max),
        }
    }

    /// Values with their probabilities: the law's own if it is discrete, and otherwise `count`
    /// evenly spaced quantiles, scaled to keep the mean.
    pub fn atoms(&self, count: usize) -> Vec<(f64, f64)> {
        let share = 1.0 / count as f64;
        self.quantiles((0..count).map(|index| ((index as f64 + 0.5) * share, share)))
    }

    /// Like [`Law::atoms`], but evenly spaced in the log of the odds. So a hundred or so reach far
    /// into the tail, and keep the higher moments.
    pub fn tail_atoms(&self) -> Vec<(f64, f64)> {
        let below = |step: f64| 1.0 / (1.0 + (-0.2 * step).exp());
        let edge = |step: i32| if step < -25 { 0.0 } else { below(f64::from(step)) };
        self.quantiles((-26..100).map(|n| (below(f64::from(n) + 0.5), edge(n + 1) - edge(n))))
    }

    /// The values at these levels of the distribution, each with the probability given.
    fn quantiles(&self, levels: impl Iterator<Item = (f64, f64)>) -> Vec<(f64, f64)> {
        let checked = "the variation was checked";
        let quantile: Box<dyn Fn(f64) -> f64> = match *self {
            Law::Fixed => return vec![(1.0, 1.0)],
            Law::Mix(ref atoms) => return atoms.to_vec(),
            Law::Exponential => Box::new(|p| -(1.0 - p).ln()),
            Law::Uniform { spread } => Box::new(move |p| 1.0 + spread * (2.0 * p - 1.0)),
            Law::Gamma { cv } => {
                let law = exact::Gamma::new(cv.powi(-2), cv.powi(-2)).expect(checked);
                // The library's search fails where the quantile is too small for a float.
                Box::new(move |p| if p > law.cdf(1e-9) { law.inverse_cdf(p).max(0.0) } else { 0.0 })
            }
            Law::LogNormal { cv } => {
                let law = exact::LogNormal::new(0.0, (cv * cv).ln_1p().sqrt()).expect(checked);
                Box::new(move |p| law.inverse_cdf(p))
            }
        };
        let atoms = levels.map(|(level, share)| (quantile(level), share)).collect_vec();
        let mean: f64 = atoms.iter().map(|(value, share)| value * share).sum();
        atoms.into_iter().map(|(value, share)| (value / mean, share)).collect()
    }
}

/// The mean and the law, with values read by `value`.
fn parse(text: &str, value: impl Fn(&str) -> Result<f64, String>) -> Result<(f64, Law), String> {
    let malformed = || format!("'{text:.60}' is not a distribution: {FORMS}");
    let Some((kind, rest)) = text.split_once(':') else { return Ok((value(text)?, Law::Fixed)) };
    let with_cv = |law: fn(f64) -> Law| {
        let (mean, cv) = rest.split_once(',').ok_or_else(malformed)?;
        let cv = number(cv).ok().filter(|cv| VARIATIONS.contains(cv));
        Ok((value(mean)?, law(cv.ok_or("CV, the deviation over the mean, lies from 0.01 to 10")?)))
    };
    match kind.trim().to_lowercase().as_str() {
        "exp" => Ok((value(rest)?, Law::Exponential)),
        "gamma" => with_cv(|cv| Law::Gamma { cv }),
        "lognormal" => with_cv(|cv| Law::LogNormal { cv }),
        "uniform" => {
            let (low, high) = rest.split_once("..").ok_or_else(malformed)?;
            let (low, high) = (value(low)?, value(high)?);
            let spread = (high - low) / (high + low);
            (low < high)
                .then_some(((low + high) / 2.0, Law::Uniform { spread }))
                .ok_or_else(malformed)
        }
        "mix" => {
            let atom = |atom: &str| {
                let (text, weight) = atom.split_once('@').ok_or_else(malformed)?;
                Ok::<_, String>((value(text)?, number(weight)?))
            };
            if rest.split(',').count() > MOST_ATOMS {
                return Err(format!("a mix has at most {MOST_ATOMS} values"));
            }
            mix(rest.split(',').map(atom).try_collect()?).ok_or_else(malformed)
        }
        _ => Err(malformed()),
    }
}

fn mix(mut atoms: Vec<(f64, f64)>) -> Option<(f64, Law)> {
    let total: f64 = atoms.iter().map(|atom| atom.1).sum();
    atoms.retain(|atom| atom.1 / total >= LEAST_WEIGHT);
    let mean = atoms.iter().map(|(value, weight)| value * weight).sum::<f64>() / total;
    let scaled = atoms.iter().map(|(value, weight)| (value / mean, weight / total));
    mean.is_normal().then(|| (mean, Law::Mix(scaled.collect())))
}

pub(super) fn number(text: &str) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|number| (0.0..=1e15).contains(number));
    number.ok_or_else(|| format!("'{text}' is not a number of zero or more"))
}

/// The sizes of a flow's messages.
#[derive(Clone, Debug, PartialEq)]
pub struct Sizes {
    /// It need not be whole.
    pub mean_bytes: f64,
    /// How they vary about the mean.
    pub law: Law,
}

impl Sizes {
    /// The size that a value of the law stands for.
    pub fn at(&self, value: f64) -> Bytes {
        Bytes((self.mean_bytes * value + 0.5) as u64)
    }
}

impl From<Bytes> for Sizes {
    fn from(size: Bytes) -> Sizes {
        Sizes { mean_bytes: size.as_f64(), law: Law::Fixed }
    }
}

impl FromStr for Sizes {
    type Err = String;

    fn from_str(text: &str) -> Result<Sizes, String> {
        let (mean_bytes, law) = parse(text, |value| match value.parse()? {
            size if size > LARGEST_SIZE => Err(format!("sizes are limited to {LARGEST_SIZE}")),
            size => Ok(Bytes::as_f64(size)),
        })?;
        Ok(Sizes { mean_bytes, law })
    }
}

/// The times between a flow's messages.
#[derive(Clone, Debug, PartialEq)]
pub struct Spacing {
    /// Without it, the load sets the mean.
    pub mean: Option<Time>,
    /// How they vary about the mean.
    pub law: Law,
}

impl FromStr for Spacing {
    type Err = String;

    /// Values with a unit of time are absolute, and bare numbers give only the shape.
    fn from_str(text: &str) -> Result<Spacing, String> {
        let text = match text.trim().to_lowercase().as_str() {
            "poisson" | "exp" => "exp:1",
            "fixed" => "1",
            _ => text,
        };
        let (mean, spacing) = match parse(text, number) {
            Ok((mean, law)) => (mean, Spacing { mean: None, law }),
            Err(_) => {
                let (ps, law) = parse(text, |value| Ok(value.parse::<Time>()?.ps() as f64))?;
                (ps, Spacing { mean: Some(Time::from_ps(ps.ceil() as i64)), law })
            }
        };
        (mean > 0.0).then_some(spacing).ok_or("the mean spacing is 0; use a window instead".into())
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn samples_have_the_textbook_mean_and_variance() {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for (text, mean, deviation) in [
            ("1KiB", 1024.0, 0.0),
            ("exp:1000", 1000.0, 1000.0),
            ("uniform:0..1200", 600.0, 1200.0 / 12f64.sqrt()),
            ("gamma:1000,2", 1000.0, 2000.0),
            ("lognormal:1000,0.5", 1000.0, 500.0),
            ("mix:200@4,4200@1", 1000.0, 1600.0),
        ] {
            let sizes: Sizes = text.parse().unwrap();
            let samples = (0..400_000).map(|_| sizes.at(sizes.law.sample(&mut random)).as_f64());
            let drawn = samples.map(|size| (size, 1.0 / 400_000.0)).collect_vec();
            let atoms = sizes.law.atoms(2000).iter().map(|a| (a.0 * mean, a.1)).collect_vec();
            for points in [drawn, atoms] {
                let moment =
                    |power| points.iter().map(|(x, p)| p * (x - mean).powi(power)).sum::<f64>();
                assert!(moment(1).abs() < 0.01 * mean, "{text}");
                assert!((moment(2).sqrt() - deviation).abs() <= 0.02 * deviation, "{text}");
            }
            assert!((sizes.law.variance().sqrt() * mean - deviation).abs() < 1e-6, "{text}");
        }
    }

    #[test]
    fn the_extreme_variations_have_finite_quantiles() {
        for text in ["gamma:1,0.01", "gamma:1,10", "lognormal:1,0.01", "lognormal:1,10"] {
            let atoms = text.parse::<Sizes>().unwrap().law.atoms(256);
            assert!(atoms.iter().all(|atom| atom.0.is_finite() && atom.0 >= 0.0), "{text}");
        }
    }

    #[test]
    fn a_spacing_is_absolute_only_with_a_unit() {
        let mean = |text: &str| text.parse::<Spacing>().map(|spacing| spacing.mean);
        assert_eq!(mean("mix:0@9,10@1"), Ok(None));
        assert_eq!(mean("mix:0@9,10us@1"), Ok(Some(Time::from_ns(1000))));
        for text in ["0", "exp:", "gamma:1", "gamma:1,99", "uniform:5..2", "mix:1@0", "zipf:1"] {
            assert!(mean(text).is_err(), "{text}");
        }
    }
}
