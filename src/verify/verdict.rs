//! The errors of each group of points, and whether they are within tolerance.

use itertools::Itertools;

use super::{Basis, Comparison, Verification};
use crate::observations::Kind;
use crate::row;
use crate::table::{Table, rounded};

/// For the median error of ping-pongs. Streams vary more, and are allowed twice as much.
pub const DEFAULT_TOLERANCE: f64 = 0.05;
const STREAM_FACTOR: f64 = 2.0;
/// How much further than the median's limit the 90th percentile may be.
const TAIL_FACTOR: f64 = 3.0;

/// The sizes of the errors of one evaluator on one experiment.
#[derive(Clone, Debug)]
pub struct Group {
    /// The name of the class.
    pub class: String,
    /// The experiment.
    pub kind: Kind,
    /// Whether the fit saw these points.
    pub basis: Basis,
    /// "closed form" or "simulator".
    pub evaluator: &'static str,
    /// How many were compared.
    pub points: usize,
    /// The median error, as a share of the measured time.
    pub median: f64,
    /// The mean error.
    pub mean: f64,
    /// The 90th percentile of the errors.
    pub p90: f64,
    /// The largest error.
    pub worst: f64,
    /// How far the 95% interval of a typical measurement reaches.
    pub noise: f64,
    /// Whether the median and the 90th percentile are within their limits.
    pub passed: bool,
}

/// Whether a calibration predicts its measurements well enough.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// The largest median error of ping-pongs, from which the other limits follow.
    pub tolerance: f64,
    /// One for each class, experiment, basis and evaluator.
    pub groups: Vec<Group>,
    /// Why the measurements cannot be trusted. Then no agreement with them is a pass.
    pub doubt: Option<String>,
}

impl Verdict {
    /// Judges the errors alone; the caller adds any doubt.
    pub fn of<'a>(
        verifications: impl IntoIterator<Item = &'a Verification>,
        tolerance: f64,
    ) -> Verdict {
        let mut groups = Vec::new();
        for Verification { class, comparisons } in verifications {
            // A call timed alone differs from one in a stream; it informs the fit but predicts no traffic.
            let judged = comparisons
                .iter()
                .filter(|c| !matches!(c.seen.kind, Kind::SendCall | Kind::LateReceive));
            let by_group =
                judged.into_group_map_by(|comparison| (comparison.basis, comparison.seen.kind));
            for ((basis, kind), members) in by_group.into_iter().sorted_by_key(|group| group.0) {
                let evaluators: [(_, fn(&Comparison) -> _); 2] =
                    [("closed form", |c| Some(c.closed_form)), ("simulator", |c| c.simulated)];
                for (evaluator, predicted) in evaluators {
                    let errors = members
                        .iter()
                        .filter_map(|c| Some(c.error(predicted(c)?).abs()))
                        .collect_vec();
                    let quantile = |share| fits::quantile(errors.iter().copied(), share);
                    let (Some(median), Some(p90), Some(worst)) =
                        (quantile(0.5), quantile(0.9), quantile(1.0))
                    else {
                        continue;
                    };
                    let limit =
                        tolerance * if kind == Kind::Pingpong { 1.0 } else { STREAM_FACTOR };
                    let (points, passed) =
                        (errors.len(), median <= limit && p90 <= TAIL_FACTOR * limit);
                    let noise = fits::median(members.iter().map(|c| c.error(c.seen.interval().1)))
                        .unwrap_or(0.0);
                    let mean = errors.iter().sum::<f64>() / points as f64;
                    groups.push(Group {
                        class: class.clone(),
                        kind,
                        basis,
                        evaluator,
                        points,
                        median,
                        mean,
                        p90,
                        worst,
                        noise,
                        passed,
                    });
                }
            }
        }
        Verdict { tolerance, groups, doubt: None }
    }

    /// Whether something was compared, all of it within tolerance, and nothing is in doubt.
    pub fn passed(&self) -> bool {
        self.doubt.is_none()
            && !self.groups.is_empty()
            && self.groups.iter().all(|group| group.passed)
    }

    /// PASS or FAIL.
    pub fn word(&self) -> &'static str {
        if self.passed() { "PASS" } else { "FAIL" }
    }

    /// What the verdict rests on, in one sentence.
    pub fn reason(&self) -> String {
        if let Some(doubt) = &self.doubt {
            return format!(
                "The measurements are unreliable: {doubt}. Measure again, with an idle core for each rank."
            );
        }
        let limits = format!(
            "a median of {}% for ping-pongs and {}% for streams, and {TAIL_FACTOR} times that at the 90th percentile",
            percent(self.tolerance),
            percent(STREAM_FACTOR * self.tolerance),
        );
        let failed = self
            .groups
            .iter()
            .filter(|group| !group.passed)
            .map(|group| format!("{} ({})", group.kind, group.class));
        let noise = self
            .groups
            .iter()
            .filter(|group| !group.passed)
            .map(|group| group.noise)
            .fold(0.0, f64::max);
        match failed.unique().join(", ") {
            _ if self.groups.is_empty() => {
                "There is no ping-pong or stream to compare with.".to_owned()
            }
            failed if failed.is_empty() => format!("All errors are within {limits}."),
            failed if noise > self.tolerance => format!(
                "Errors of {failed} exceed {limits}. The measurements are themselves uncertain by {}%; measure for longer, or when the machine is quiet.",
                (100.0 * noise).round()
            ),
            failed => format!("Errors of {failed} exceed {limits}."),
        }
    }

    /// With `brief`, groups of fitted points show only if they fail.
    pub fn table(&self, brief: bool) -> Table {
        let columns = [
            "class",
            "experiment",
            "basis",
            "evaluator",
            "points",
            "median_pct",
            "mean_pct",
            "p90_pct",
            "worst_pct",
            "passed",
        ];
        let shown = self.groups.iter().filter(|g| !brief || g.basis != Basis::Fitted || !g.passed);
        let row = |g: &Group| {
            row![
                g.class,
                g.kind,
                g.basis,
                g.evaluator,
                g.points,
                percent(g.median),
                percent(g.mean),
                percent(g.p90),
                percent(g.worst),
                g.passed
            ]
        };
        Table::new(&columns, shown.map(row))
    }
}

fn percent(share: f64) -> f64 {
    rounded((1e4 * share).round() / 100.0, 3)
}
