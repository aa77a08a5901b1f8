//! Where curves change from one straight line to the next, by exact dynamic programming.

use std::ops::{Add, Range};

use crate::{Datum, NORMAL_MEDIAN_DEVIATION, median};

/// Beyond this many places to cut, the search first runs on groups of them.
const MOST_CUTS: usize = 300;

/// A change between two neighbouring `x` of the data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Boundary {
    /// The last `x` before it.
    pub below: f64,
    /// The first `x` after it.
    pub from: f64,
}

/// Cuts all curves at the same places, into at most `most` segments.
///
/// Each curve rises in `x`. A segment holds at least two `x` of the first curve. There is a
/// boundary just below each of `forced`, where the first curve has room for one.
pub fn segment(curves: &[Vec<Datum>], forced: &[f64], most: usize) -> Vec<Boundary> {
    let Some(first) = curves.first() else { return Vec::new() };
    let mut places: Vec<f64> = first.iter().map(|datum| datum.x).collect();
    places.dedup();
    if places.len() < 4 {
        return Vec::new();
    }
    let mut forced: Vec<usize> =
        forced.iter().map(|&x| places.partition_point(|&place| place < x)).collect();
    forced.retain(|&cut| cut >= 2 && cut + 2 <= places.len());
    let curves = curves.iter().map(|curve| by_roughness(curve)).collect();
    let search = Search { curves, places, forced, least_variance: roughness(first).powi(-2) };

    let mut candidates = search.candidates();
    let mut cuts = search.best_cuts(&candidates, most);
    if candidates.len() <= search.places.len() {
        // A change between two candidates costs an extra segment until its exact place is offered.
        for _ in 0..2 {
            candidates
                .extend(cuts.windows(3).map(|three| search.best_single_cut(three[0]..three[2])));
            candidates.sort_unstable();
            candidates.dedup();
            cuts = search.best_cuts(&candidates, most);
        }
    }
    let boundary =
        |&cut: &usize| Boundary { below: search.places[cut - 1], from: search.places[cut] };
    cuts[1..cuts.len() - 1].iter().map(boundary).collect()
}

/// How many `sigma` the points typically stray from the chord through their neighbours, but at
/// least 1. Bends and outliers barely move this, unlike the misfit of too few segments.
fn roughness(curve: &[Datum]) -> f64 {
    let off_chord = |three: &[Datum]| {
        let share = (three[1].x - three[0].x) / (three[2].x - three[0].x).max(f64::MIN_POSITIVE);
        (three[1].y - three[0].y - share * (three[2].y - three[0].y)).abs() / three[1].sigma
    };
    (median(curve.windows(3).map(off_chord)).unwrap_or(0.0) / NORMAL_MEDIAN_DEVIATION).max(1.0)
}

/// Scales the errors to the curve's roughness, so that a rough curve cannot drown a smooth one.
/// A point far outside both its neighbours gets a wider one still, so that one disturbed
/// measurement does not earn a segment.
fn by_roughness(curve: &[Datum]) -> Vec<Datum> {
    let noise = roughness(curve);
    let mut result: Vec<Datum> =
        curve.iter().map(|&datum| Datum { sigma: noise * datum.sigma, ..datum }).collect();
    for (three, middle) in curve.windows(3).zip(result.iter_mut().skip(1)) {
        let (low, high) = (three[0].y.min(three[2].y), three[0].y.max(three[2].y));
        let outside = (middle.y - middle.y.clamp(low, high)).abs() / middle.sigma;
        middle.sigma *= (outside - 1.0).max(1.0);
    }
    result
}

/// The weighted sums that determine a line and its misfit.
#[derive(Clone, Copy, Default)]
struct Moments {
    w: f64,
    x: f64,
    y: f64,
    xx: f64,
    xy: f64,
    yy: f64,
}

impl Add for Moments {
    type Output = Moments;
    fn add(self, o: Moments) -> Moments {
        let (w, x, y) = (self.w + o.w, self.x + o.x, self.y + o.y);
        Moments { w, x, y, xx: self.xx + o.xx, xy: self.xy + o.xy, yy: self.yy + o.yy }
    }
}

impl Moments {
    fn of(data: &[Datum]) -> Moments {
        data.iter().fold(Moments::default(), |sum, &Datum { x, y, sigma }| {
            let w = sigma.powi(-2);
            sum + Moments { w, x: w * x, y: w * y, xx: w * x * x, xy: w * x * y, yy: w * y * y }
        })
    }

    /// χ² about the best line with no negative coefficient.
    fn misfit(&self) -> f64 {
        if self.w == 0.0 {
            return 0.0;
        }
        let spread = self.xx - self.x * self.x / self.w;
        let covariance = self.xy - self.x * self.y / self.w;
        let level = self.yy - self.y * self.y / self.w;
        let misfit = if spread <= 1e-12 * self.xx || covariance <= 0.0 {
            level
        } else if self.y < covariance / spread * self.x {
            self.yy - self.xy * self.xy / self.xx
        } else {
            level - covariance * covariance / spread
        };
        misfit.max(0.0)
    }
}

struct Search {
    curves: Vec<Vec<Datum>>,
    /// The distinct `x` of the first curve. A cut is an index into them.
    places: Vec<f64>,
    forced: Vec<usize>,
    /// The stated errors of the first curve, against its roughness.
    least_variance: f64,
}

impl Search {
    fn moments(&self, curve: &[Datum], places: Range<usize>) -> Moments {
        let index = |cut: usize| match self.places.get(cut) {
            _ if cut == 0 => 0,
            Some(&x) => curve.partition_point(|datum| datum.x < x),
            None => curve.len(),
        };
        Moments::of(&curve[index(places.start)..index(places.end)])
    }

    /// The misfit of each stretch from the first group of places up to each later one.
    fn running_misfits(
        groups: impl Iterator<Item = impl AsRef<[Moments]>>,
        curves: usize,
    ) -> Vec<f64> {
        let mut sums = vec![Moments::default(); curves];
        let extend = |group: &[Moments], sums: &mut [Moments]| {
            sums.iter_mut()
                .zip(group)
                .map(|(sum, &more)| {
                    *sum = *sum + more;
                    sum.misfit()
                })
                .sum()
        };
        groups.map(|group| extend(group.as_ref(), &mut sums)).collect()
    }

    fn group(&self, places: Range<usize>) -> Vec<Moments> {
        self.curves.iter().map(|curve| self.moments(curve, places.clone())).collect()
    }

    /// Places to try, spread evenly both over the data and over the logarithm of `x`.
    fn candidates(&self) -> Vec<usize> {
        let count = self.places.len();
        if count <= MOST_CUTS {
            return (0..=count).collect();
        }
        let half = MOST_CUTS / 2;
        let (start, end) = (self.places[0].ln_1p(), self.places[count - 1].ln_1p());
        let by_size = |step: usize| {
            let x = (start + (end - start) * step as f64 / half as f64).exp_m1();
            self.places.partition_point(|&place| place < x)
        };
        let mut cuts: Vec<usize> =
            (0..=half).flat_map(|step| [step * count / half, by_size(step)]).collect();
        cuts.extend(&self.forced);
        cuts.sort_unstable();
        cuts.dedup();
        cuts
    }

    /// The cuts, from 0 to the number of places, that best balance misfit against segments.
    fn best_cuts(&self, cuts: &[usize], most: usize) -> Vec<usize> {
        let groups: Vec<Vec<Moments>> =
            cuts.windows(2).map(|pair| self.group(pair[0]..pair[1])).collect();
        // best[j][k]: the least misfit of k segments that end at cut j, and the cut before.
        let mut best = vec![vec![(f64::INFINITY, 0); most + 1]; cuts.len()];
        best[0][0].0 = 0.0;
        for start in 0..groups.len() {
            let misfits = Search::running_misfits(groups[start..].iter(), self.curves.len());
            let (before, later) = best.split_at_mut(start + 1);
            for ((end, misfit), ending) in (start + 1..).zip(misfits).zip(later) {
                if cuts[end] - cuts[start] >= 2 {
                    for (fewer, best) in before[start].iter().zip(&mut ending[1..]) {
                        if fewer.0 + misfit < best.0 {
                            *best = (fewer.0 + misfit, start);
                        }
                    }
                }
                if self.forced.contains(&cuts[end]) {
                    break;
                }
            }
        }

        let score = |k: usize| self.score(best[groups.len()][k].0, k);
        let possible = (1..=most).filter(|&k| best[groups.len()][k].0.is_finite());
        let Some(segments) = possible.min_by(|&a, &b| score(a).total_cmp(&score(b))) else {
            return vec![0, self.places.len()];
        };
        let mut chosen = vec![groups.len()];
        for k in (1..=segments).rev() {
            chosen.push(best[chosen[chosen.len() - 1]][k].1);
        }
        chosen.iter().rev().map(|&index| cuts[index]).collect()
    }

    /// Schwarz's criterion, with the noise estimated from the misfit, between the stated `sigma`
    /// and the roughness. A segment costs the first curve's line, and as much again for its
    /// boundary, which was the best of many. Charging for the other curves' lines too would make
    /// the first fit worse for having them.
    fn score(&self, misfit: f64, segments: usize) -> f64 {
        let count = self.curves.iter().map(Vec::len).sum::<usize>() as f64;
        let coefficients = (2 * self.curves.len() * segments) as f64;
        let freedom = (count - coefficients - (segments - 1) as f64).max(1e-3);
        let variance = (misfit / freedom).clamp(self.least_variance, 1.0);
        count * variance.ln() + misfit / variance + 4.0 * segments as f64 * count.ln()
    }

    fn best_single_cut(&self, places: Range<usize>) -> usize {
        let singles = || places.clone().map(|place| self.group(place..place + 1));
        let before = Search::running_misfits(singles(), self.curves.len());
        let after = Search::running_misfits(singles().rev(), self.curves.len());
        let total = |&left: &usize| before[left - 1] + after[places.len() - left - 1];
        places.start
            + (2..=places.len() - 2)
                .min_by(|a, b| total(a).total_cmp(&total(b)))
                .expect("there was a cut")
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_distr::StandardNormal;
    use rand_pcg::Pcg64;

    use super::*;

    fn planted(sizes: impl Iterator<Item = f64>, noise: f64, seed: u64) -> Vec<Datum> {
        let mut random = Pcg64::seed_from_u64(seed);
        let datum = |x: f64| {
            let clean = match x {
                ..300.0 => 1.0 + x * 1e-3,
                ..20_000.0 => 2.0 + x * 5e-4,
                _ => 16.0 + x * 1e-4,
            };
            let y = clean * (1.0 + noise * random.sample::<f64, _>(StandardNormal));
            Datum { x, y, sigma: 1e-3 * y }
        };
        sizes.map(datum).collect()
    }

    fn starts(curve: Vec<Datum>, forced: &[f64]) -> Vec<f64> {
        segment(&[curve], forced, 8).iter().map(|boundary| boundary.from).collect()
    }

    #[test]
    fn planted_boundaries_are_found_and_noise_adds_few() {
        let sizes = || (0..46).map(|i| 2f64.powf(f64::from(i) / 2.0));
        let expected = [2f64.powf(8.5), 2f64.powf(14.5)];
        let right =
            (0..100).filter(|&seed| starts(planted(sizes(), 0.01, seed), &[]) == expected).count();
        assert!(right >= 90, "{right}");
    }

    #[test]
    fn dense_data_give_the_exact_boundary() {
        assert_eq!(starts(planted((1..50_000).map(f64::from), 0.01, 1), &[]), [300.0, 20_000.0]);
    }

    #[test]
    fn a_spike_earns_no_segment_and_a_forced_cut_always_does() {
        let mut curve = planted((1..30).map(f64::from), 0.0, 0);
        curve[10].y *= 3.0;
        assert_eq!(starts(curve.clone(), &[]), [0.0; 0]);
        assert_eq!(starts(curve, &[19.5]), [20.0]);
    }
}
