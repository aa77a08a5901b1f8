//! The choice between an estimate and the simulation that checked it.

use super::{Doubt, Estimate};
use crate::Micros;
use crate::sim::{Report, State};

/// A run in which nothing varies has no interval, but its clock still rounds.
const ROUNDING: f64 = 1e-4;
/// Half an interval, as a share of the mean.
const ROUGH: f64 = 0.05;
/// A 99th percentile has no interval. It is taken to be noisy by twice the mean's, and in any case
/// below so many messages.
const MESSAGES_FOR_TAIL: u64 = 20_000;
const TAIL_TOLERANCE: f64 = 0.1;

/// Where a reported figure comes from.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Origin {
    Analysis,
    Simulation,
}

/// An estimate, and the simulation that checked it, if any.
pub struct Finding {
    pub estimate: Estimate,
    pub doubts: Vec<Doubt>,
    check: Option<Report>,
    is_overruled: bool,
}

impl Finding {
    /// One that no simulation has checked.
    pub fn new(estimate: Estimate, doubts: Vec<Doubt>) -> Finding {
        Finding { estimate, doubts, check: None, is_overruled: false }
    }

    /// An analysis within the simulation's 95% interval and with a like tail stands, since a short
    /// run is then no better.
    pub fn check_with(&mut self, check: Report) {
        let state = self.check.insert(check).state;
        self.is_overruled = match (self.estimate.delay, self.error()) {
            (Some(_), Some(error)) => {
                error.abs() > self.noise() + ROUNDING || self.has_other_tail()
            }
            (Some(_), None) => true,
            (None, _) => state == State::Steady,
        };
    }

    fn has_other_tail(&self) -> bool {
        let check = self.check().filter(|check| check.delay.messages >= MESSAGES_FOR_TAIL);
        let simulated = check.and_then(|check| check.delay.p99_us);
        let ratio = simulated.and_then(|p99| Some(self.estimate.percentiles()?[2].0 / p99.0));
        ratio.is_some_and(|ratio| (ratio - 1.0).abs() > TAIL_TOLERANCE.max(2.0 * self.noise()))
    }

    /// The simulation, if there was one.
    pub fn check(&self) -> Option<&Report> {
        self.check.as_ref()
    }

    /// Whether the simulation was too short to tell much.
    pub fn has_rough_check(&self) -> bool {
        self.noise() > ROUGH
    }

    /// The simulation, if it contradicts the analysis.
    pub fn overruling(&self) -> Option<&Report> {
        self.check().filter(|_| self.is_overruled)
    }

    /// How far the analytic mean is above the simulated one, as a share of that.
    pub(crate) fn error(&self) -> Option<f64> {
        Some(self.estimate.delay?.mean().0 / self.check.as_ref()?.delay.mean_delay_us?.0 - 1.0)
    }

    /// Half the interval of the simulated mean, as a share of that. It is 0 if there is none.
    pub(crate) fn noise(&self) -> f64 {
        let share =
            |check: &Report| Some(check.delay.half_width_us?.0 / check.delay.mean_delay_us?.0);
        self.check().and_then(share).unwrap_or(0.0)
    }

    /// Where the figures to report come from.
    pub fn origin(&self) -> Origin {
        self.overruling().map_or(Origin::Analysis, |_| Origin::Simulation)
    }

    pub(crate) fn state(&self) -> State {
        let analytic = self.estimate.delay.map_or(State::Overloaded, |_| State::Steady);
        match &self.check {
            Some(check) if check.state == State::Unsettled && analytic == State::Steady => {
                State::Unsettled
            }
            _ => self.overruling().map_or(analytic, |check| check.state),
        }
    }

    /// The figure to report. Absent if the load is too high for one.
    pub fn mean_delay(&self) -> Option<Micros> {
        let analytic = self.estimate.delay.map(|delay| delay.mean());
        self.overruling().map_or(analytic, |check| check.delay.mean_delay_us)
    }
}
