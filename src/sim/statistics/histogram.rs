//! Percentiles in bounded memory.

use serde::{Deserialize, Serialize};

use crate::Time;

/// Counts in 2^BITS bins for each doubling, over only the range that occurs. Every flow has one,
/// where a histogram from a library would hold all bins from zero up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Histogram<const BITS: u32> {
    first_bin: usize,
    counts: Vec<u64>,
    /// The least and greatest value, which bound any percentile.
    extremes: Option<(Time, Time)>,
}

impl<const BITS: u32> Histogram<BITS> {
    /// The bits of a positive float rise with its logarithm.
    const SHIFT: u32 = f64::MANTISSA_DIGITS - 1 - BITS;

    pub fn record(&mut self, time: Time) {
        let bin = ((time.ps().max(1) as f64).to_bits() >> Self::SHIFT) as usize;
        self.add(bin, 1);
        self.include(time);
    }

    pub fn merge(&mut self, other: &Self) {
        for (bin, &count) in (other.first_bin..).zip(&other.counts) {
            self.add(bin, count);
        }
        other.extremes.into_iter().flat_map(<[Time; 2]>::from).for_each(|time| self.include(time));
    }

    /// The value that this share lies below, taking values as even within a bin.
    pub fn quantile(&self, share: f64) -> Option<Time> {
        let (least, greatest) = self.extremes?;
        let edge = |bin: usize| f64::from_bits((bin as u64) << Self::SHIFT);
        let mut left = share * self.counts.iter().sum::<u64>() as f64;
        for (bin, &count) in (self.first_bin..).zip(&self.counts) {
            if count > 0 && left <= count as f64 {
                let ps = edge(bin) + (edge(bin + 1) - edge(bin)) * left / count as f64;
                return Some(Time::from_ps(ps as i64).clamp(least, greatest));
            }
            left -= count as f64;
        }
        Some(greatest)
    }

    fn include(&mut self, time: Time) {
        let (least, greatest) = self.extremes.unwrap_or((time, time));
        self.extremes = Some((least.min(time), greatest.max(time)));
    }

    fn add(&mut self, bin: usize, count: u64) {
        if bin.wrapping_sub(self.first_bin) >= self.counts.len() {
            self.widen(bin);
        }
        self.counts[bin - self.first_bin] += count;
    }

    #[cold]
    fn widen(&mut self, bin: usize) {
        if self.counts.is_empty() {
            self.first_bin = bin;
        }
        let before = self.first_bin.saturating_sub(bin);
        self.counts.splice(0..0, std::iter::repeat_n(0, before));
        self.first_bin -= before;
        self.counts.resize(self.counts.len().max(bin - self.first_bin + 1), 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_halves_give_the_percentiles_of_the_whole() {
        let (mut low, mut high) = (Histogram::<5>::default(), Histogram::default());
        (1..=5_000).rev().for_each(|ns| low.record(Time::from_ns(ns)));
        (5_001..=10_000).for_each(|ns| high.record(Time::from_ns(ns)));
        high.merge(&low);
        for share in [0.01, 0.5, 0.9, 0.99, 1.0] {
            let got = high.quantile(share).unwrap() / Time::from_ns(10_000);
            assert!((got / share - 1.0).abs() < 0.01, "{share}: {got}");
        }
        assert_eq!(Histogram::<5>::default().quantile(0.5), None);
    }
}
