//! A straight line with no negative coefficient, by robust weighted regression.

use linregress::fit_low_level_regression_model;

use crate::{Datum, NORMAL_MEDIAN_DEVIATION, median, reach, robust_weight};

const REWEIGHTINGS: usize = 12;

/// A value with its 95% interval.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    /// The best guess.
    pub value: f64,
    /// The lower end of the interval.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

/// A fitted line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    /// Its value at 0.
    pub intercept: Estimate,
    /// Its rise for each unit of `x`.
    pub slope: Estimate,
}

impl Line {
    /// Its value at `x`.
    pub fn at(&self, x: f64) -> f64 {
        self.intercept.value + self.slope.value * x
    }
}

/// `None` unless there are two distinct `x`. The `sigma` give the weights; their common scale is
/// raised to that of the residuals where those are larger.
pub fn fit_line(data: &[Datum]) -> Option<Line> {
    let first = data.first()?.x;
    data.iter().find(|datum| datum.x != first)?;
    let (mut weights, reach) = (vec![1.0; data.len()], reach(data.len() - 2));
    for _ in 0..REWEIGHTINGS {
        let line = weighted_line(data, &weights, reach)?;
        let deviations =
            || data.iter().map(|datum| ((datum.y - line.at(datum.x)) / datum.sigma).abs());
        let scale = (median(deviations())? / NORMAL_MEDIAN_DEVIATION).max(1.0);
        let before = std::mem::replace(
            &mut weights,
            deviations().map(|z| robust_weight(z / scale)).collect(),
        );
        if before.iter().zip(&weights).all(|(old, new)| (old / new - 1.0).abs() < 0.02) {
            return Some(line);
        }
    }
    weighted_line(data, &weights, reach)
}

fn weighted_line(data: &[Datum], weights: &[f64], reach: f64) -> Option<Line> {
    let roots =
        || data.iter().zip(weights).map(|(datum, weight)| (datum, weight.sqrt() / datum.sigma));
    let norm = |column: fn(&Datum) -> f64| {
        roots().map(|(d, root)| (root * column(d)).powi(2)).sum::<f64>().sqrt()
    };
    // Columns of equal length keep the solver accurate when x is in the millions.
    let norms = [norm(|_| 1.0), norm(|datum| datum.x)];
    let mut rows: Vec<f64> = roots()
        .flat_map(|(d, root)| [root * d.y, root / norms[0], root * d.x / norms[1]])
        .collect();
    // Two points leave no residual, which linregress refuses; an empty row changes no sum.
    let padded = data.len().max(3);
    rows.resize(3 * padded, 0.0);
    let model = fit_low_level_regression_model(&rows, padded, 3).ok()?;

    let cosine = roots().map(|(d, root)| root * root * d.x).sum::<f64>() / (norms[0] * norms[1]);
    let stated_error = (1.0 - cosine * cosine).max(f64::EPSILON).sqrt().recip();
    let values = [0, 1].map(|i| model.parameters()[i] / norms[i]);
    let margins = [0, 1].map(|i| (reach * model.se()[i]).max(1.96 * stated_error) / norms[i]);

    // With one coefficient held at 0, the other is a plain projection.
    let alone =
        |i: usize| rows.chunks(3).map(|row| row[0] * row[1 + i]).sum::<f64>().max(0.0) / norms[i];
    let allowed = match values {
        [intercept, _] if intercept < 0.0 => [0.0, alone(1)],
        [_, slope] if slope < 0.0 => [alone(0), 0.0],
        _ => values,
    };
    let [intercept, slope] = [0, 1].map(|i| Estimate {
        value: allowed[i],
        low: (allowed[i].min(values[i]) - margins[i]).max(0.0),
        high: allowed[i].max(values[i]) + margins[i],
    });
    Some(Line { intercept, slope })
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_distr::StandardNormal;
    use rand_pcg::Pcg64;

    use super::*;

    fn sampled(mut y: impl FnMut(f64) -> f64) -> Vec<Datum> {
        let datum = |x: f64| Datum { x, y: y(x), sigma: 1e-3 * (2.0 + 0.001 * x) };
        (0..20).map(|i| 2f64.powi(i)).map(datum).collect()
    }

    #[test]
    fn outliers_do_not_move_the_line() {
        let line = fit_line(&sampled(|x| {
            (2.0 + 0.001 * x) * if x == 4.0 || x == 65536.0 { 9.0 } else { 1.0 }
        }))
        .unwrap();
        assert!((line.intercept.value / 2.0 - 1.0).abs() < 1e-3, "{line:?}");
        assert!((line.slope.value / 0.001 - 1.0).abs() < 1e-3, "{line:?}");
    }

    #[test]
    fn a_falling_curve_gets_no_negative_slope() {
        let data = [(1.0, 3.0), (2.0, 1.0)].map(|(x, y)| Datum { x, y, sigma: 1.0 });
        let line = fit_line(&data).unwrap();
        assert_eq!(line.slope.value, 0.0);
        assert!((line.intercept.value - 2.0).abs() < 1e-9);
        assert_eq!(fit_line(&[data[0], data[0]]), None);
    }

    #[test]
    fn intervals_cover_a_planted_line() {
        let mut random = Pcg64::seed_from_u64(2);
        let covers = |_: &u32| {
            let noisy =
                |x| (2.0 + 0.001 * x) * (1.0 + 0.03 * random.sample::<f64, _>(StandardNormal));
            let slope = fit_line(&sampled(noisy)).unwrap().slope;
            (slope.low..=slope.high).contains(&0.001)
        };
        let covered = (0..500).filter(covers).count();
        assert!((450..=495).contains(&covered), "{covered}");
    }
}
