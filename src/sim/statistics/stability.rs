//! Whether a run has a steady state, and has reached it.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// Independent batch means exceed this serial correlation about once in 300 runs.
const CORRELATED: f64 = 0.5;
/// A backlog may grow by this many messages in any run, however short.
const SLACK: f64 = 10.0;

/// Whether the queues of a run settled.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    Steady,
    /// The delay still drifts, so the interval is too narrow. A longer run will tell more.
    Unsettled,
    /// Queues grow without bound, so there is no mean delay.
    Overloaded,
}

/// Whether a backlog, seen at even steps, grows steadily and faster than chance allows. At exactly
/// full load it is a random walk, whose variance over the run is `variance`.
pub fn grows(backlog: &[f64], variance: f64) -> bool {
    let growth = backlog[backlog.len() - 1] - backlog[0];
    let half_even_step = growth / (backlog.len() - 1) as f64 / 2.0;
    growth > 3.0 * variance.sqrt() + SLACK
        && backlog.iter().tuple_windows().all(|(before, after)| after - before > half_even_step)
}

pub fn drifts(batch_means: &[f64]) -> bool {
    let mean = batch_means.iter().sum::<f64>() / batch_means.len() as f64;
    let deviations = batch_means.iter().map(|value| value - mean);
    let variance: f64 = deviations.clone().map(|d| d * d).sum();
    let covariance: f64 = deviations.tuple_windows().map(|(a, b)| a * b).sum();
    // Means that differ only by rounding are no drift.
    variance > (1e-6 * mean).powi(2) && covariance > CORRELATED * variance
}
