//! The median of repeated timings, and how well it is known.

use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, Normal};

/// The order statistics of some samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    /// How many there are.
    pub count: usize,
    /// Their middle.
    pub median: f64,
    /// A distribution-free interval for the median. It covers at least 95% from six samples on;
    /// with fewer it is their whole range.
    pub low: f64,
    /// The upper end of that interval.
    pub high: f64,
    /// The standard error of the median that the interval implies; 0 for one sample.
    pub error: f64,
    /// The least.
    pub min: f64,
    /// The 95th percentile.
    pub p95: f64,
}

impl Summary {
    /// `None` without samples.
    pub fn of(samples: &[f64]) -> Option<Summary> {
        let mut sorted = samples.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let (count, min) = (sorted.len(), *sorted.first()?);
        let (trimmed, reach) = order_interval(count);
        let (low, high) = (sorted[trimmed], sorted[count - 1 - trimmed]);
        let error = if count > 1 { (high - low) / (2.0 * reach) } else { 0.0 };
        Some(Summary {
            count,
            median: of_sorted(&sorted, 0.5),
            low,
            high,
            error,
            min,
            p95: of_sorted(&sorted, 0.95),
        })
    }

    /// Whether the interval reaches no further than this share of the median to either side.
    pub fn is_within(&self, share: f64) -> bool {
        (self.high - self.median).max(self.median - self.low) <= share * self.median
    }
}

/// How many samples to drop from each end, and how many standard errors the rest then reach.
/// The number of samples below the true median is binomial.
fn order_interval(count: usize) -> (usize, f64) {
    if count == 1 {
        return (0, 0.0);
    }
    let below = Binomial::new(0.5, count as u64).expect("a half is a probability");
    let guess = (0.5 * count as f64 - 0.98 * (count as f64).sqrt()).max(0.0) as u64;
    let trimmed = (0..=guess).rev().find(|&k| below.cdf(k) <= 0.025).unwrap_or(0);
    (trimmed as usize, -Normal::standard().inverse_cdf(below.cdf(trimmed)))
}

fn of_sorted(sorted: &[f64], share: f64) -> f64 {
    let position = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[position as usize], sorted[position.ceil() as usize]);
    if below == above { below } else { below + position.fract() * (above - below) }
}

/// Interpolates between neighbours. `None` without values.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    let position = share * values.len().checked_sub(1)? as f64;
    let (_, &mut below, rest) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    let above = rest.iter().copied().min_by(f64::total_cmp).filter(|_| position.fract() > 0.0);
    Some(of_sorted(&[below, above.unwrap_or(below)], position.fract()))
}

/// `None` without values.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    quantile(values, 0.5)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_distr::Pareto;
    use rand_pcg::Pcg64;

    use super::*;

    #[test]
    fn intervals_match_the_sign_test_tables() {
        for (count, low, high) in
            [(6, 1.0, 6.0), (10, 2.0, 9.0), (20, 6.0, 15.0), (100, 40.0, 61.0)]
        {
            let summary = Summary::of(&(1..=count).map(f64::from).collect::<Vec<_>>()).unwrap();
            assert_eq!(
                (summary.low, summary.high, summary.median),
                (low, high, (low + high) / 2.0)
            );
        }
    }

    #[test]
    fn intervals_cover_the_median_of_a_heavy_tail() {
        let (mut random, pareto) = (Pcg64::seed_from_u64(1), Pareto::new(1.0, 1.0).unwrap());
        let covers = |_: &u32| {
            let summary = Summary::of(&[(); 25].map(|()| random.sample(pareto))).unwrap();
            (summary.low..=summary.high).contains(&2.0)
        };
        assert!((1880..1960).contains(&(0..2000).filter(covers).count()));
    }
}
