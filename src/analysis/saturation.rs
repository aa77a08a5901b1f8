//! The search for the load at which the first queue grows without bound.

use super::backlog::State;
use super::closed::Closed;
use super::{Analysis, Origin, Place};
use crate::Result;
use crate::scenario::Load;

const TOLERANCE: f64 = 1e-3;
/// A step along the line that is this short leaves an error well within the tolerance.
const LAST_STEP: f64 = 5e-3;
const MOST_STEPS: usize = 100;
/// A short simulation reads about 1% low, and varies by as much again.
const SIMULATED_ERROR: f64 = 0.02;

/// The load at which the first queue grows without bound.
#[derive(Clone, Copy, Debug)]
pub struct Saturation {
    /// By analysis.
    pub load: Load,
    pub place: Place,
    /// By a simulation that checked it.
    pub simulated: Option<Load>,
}

impl Saturation {
    /// Where the reported load comes from.
    pub fn origin(&self) -> Origin {
        self.overruling().map_or(Origin::Analysis, |_| Origin::Simulation)
    }

    /// The better of the two figures.
    pub fn reported(&self) -> Load {
        self.overruling().unwrap_or(self.load)
    }

    fn overruling(&self) -> Option<Load> {
        self.simulated.filter(|simulated| (self.load.0 / simulated.0 - 1.0).abs() > SIMULATED_ERROR)
    }
}

/// A load, and how much more the tightest place would carry if its services stayed as they are.
/// That falls almost in a straight line, where the pressure itself has a pole.
#[derive(Clone, Copy)]
struct Trial {
    load: f64,
    room: f64,
}

impl Analysis<'_> {
    /// Absent if no flow follows the load. It is 0 if the others saturate the network alone.
    pub fn saturation(&self) -> Result<Option<Saturation>> {
        if !self.scenario.workload.follows_load() {
            return Ok(None);
        }
        let mut state = State::default();
        let (mut place, least) = match self.scalable {
            Some(_) => (None, 0.0),
            None => self.tightest(Load(1e-12), &mut state).map(|(at, least)| (Some(at), least))?,
        };
        if least >= 1.0 {
            return Ok(place.map(|place| Saturation { load: Load(0.0), place, simulated: None }));
        }
        let (mut low, mut high, mut load) = (0.0, f64::INFINITY, 1e-6);
        let (mut previous, mut was_above): (Option<Trial>, bool) = (None, false);
        for _ in 0..MOST_STEPS {
            let (tightest, pressure) = self.tightest(Load(load), &mut state)?;

            let added = ((pressure - least) / (1.0 - least)).max(1e-9);
            let (trial, is_above) = (Trial { load, room: load / added - load }, pressure >= 1.0);
            *(if is_above { &mut high } else { &mut low }) = load;
            place = place.filter(|_| is_above).or(Some(tightest));
            let aim = previous.replace(trial).map_or(trial.room / 2.0, |other| trial.aim(other));
            let is_found =
                (aim - load).abs() < LAST_STEP * load && (added - 1.0).abs() < 10.0 * LAST_STEP;
            // Past saturation the equations mean little, so the line is not followed far there.
            let is_lost = std::mem::replace(&mut was_above, is_above) && is_above && added > 1.1;
            load = match (is_found || low < aim && aim < high && !is_lost, high.is_finite()) {
                (true, _) => aim,
                (false, true) => (low + high) / 2.0,
                (false, false) => load + trial.room,
            };
            if is_found || high - low < TOLERANCE * low {
                break;
            }
        }
        Ok(place.map(|place| Saturation { load: Load(load), place, simulated: None }))
    }

    fn tightest(&self, load: Load, state: &mut State) -> Result<(Place, f64)> {
        Ok(match &self.scalable {
            Some(open) => open.tightest(&self.cargoes, load, state),
            None if self.is_closed() => {
                Closed::solve(self.scenario, &self.cargoes, load).tightest()
            }
            None => self.open(load)?.tightest(&self.cargoes, load, &mut State::default()),
        })
    }
}

impl Trial {
    /// Where the line through both has no room left.
    fn aim(self, other: Trial) -> f64 {
        self.load + self.room * (self.load - other.load) / (other.room - self.room)
    }
}
