//! Measured, simulated and closed-form times side by side, and a verdict on them.

mod simulation;
mod verdict;

use itertools::Itertools;
use rayon::prelude::*;

pub use simulation::simulate;
pub use verdict::{DEFAULT_TOLERANCE, Group, Verdict};

use crate::fit::{ClassData, Pins};
use crate::measurements::Point;
use crate::model::Machine;
use crate::observations::Observation;
use crate::{Bytes, Micros, Result};

/// Up to this many sizes, each is left out alone.
const LEAVE_ONE_OUT: usize = 32;
const FOLDS: usize = 5;
/// Of one experiment in one fold. More would not move a median, and take seconds.
const MOST_SIMULATED: usize = 200;

/// How far an observation is from the fit that predicts it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Basis {
    /// The calibration's fit never saw it.
    Unseen,
    /// It is predicted by another fit, of the same data without its size.
    LeftOut,
    /// The calibration was fitted to it.
    Fitted,
}

/// One measured point beside its predictions.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    /// The measurement.
    pub seen: Observation,
    /// Whether the fit saw it.
    pub basis: Basis,
    /// The time by formula.
    pub closed_form: Micros,
    /// For points that the fit did not see and the simulator can run; of very many, for some.
    pub simulated: Option<Micros>,
}

impl Comparison {
    /// Signed, as a share of the measured time.
    pub fn error(&self, predicted: Micros) -> f64 {
        // Nothing real takes under a picosecond, but an ideal machine's empty message does.
        (predicted - self.seen.time).0 / self.seen.time.0.max(1e-6)
    }
}

/// One class of a calibration against its measurements.
#[derive(Clone, Debug)]
pub struct Verification {
    /// The name of the class.
    pub class: String,
    /// Those of unseen or left-out points, then those of fitted ones.
    pub comparisons: Vec<Comparison>,
}

impl Verification {
    /// Uses the points that were kept from the fit, or cross-validation if there are none.
    pub fn of(machine: &Machine, data: &ClassData, pins: &Pins) -> Result<Verification> {
        let mut comparisons = match data.unseen.is_empty() {
            true => cross_validate(data, pins)?,
            false => compare(machine, &data.unseen, Basis::Unseen)?,
        };
        comparisons.extend(compare(machine, &data.seen, Basis::Fitted)?);
        Ok(Verification { class: data.name.clone(), comparisons })
    }
}

fn compare(machine: &Machine, data: &[Observation], basis: Basis) -> Result<Vec<Comparison>> {
    let simulated = match basis {
        Basis::Fitted => vec![None; data.len()],
        _ => simulate_some(machine, data)?,
    };
    let comparison = |(&seen, simulated): (&Observation, _)| {
        Some(Comparison {
            seen,
            basis,
            closed_form: machine.predict_delayed(&seen.point, seen.delay)?,
            simulated,
        })
    };
    Ok(data.iter().zip(simulated).filter_map(comparison).collect())
}

/// A time for each observation, but for those thinned out beyond [`MOST_SIMULATED`].
fn simulate_some(machine: &Machine, data: &[Observation]) -> Result<Vec<Option<Micros>>> {
    let by_kind = (0..data.len()).into_group_map_by(|&index| data[index].kind);
    let thinned =
        by_kind.values().flat_map(|all| all.iter().step_by(all.len().div_ceil(MOST_SIMULATED)));
    let chosen = thinned.copied().sorted().collect_vec();
    let points =
        chosen.iter().map(|&index| Point { delay: data[index].delay.into(), ..data[index].point });
    let mut times = vec![None; data.len()];
    for (&index, time) in chosen.iter().zip(simulate(machine, points)?) {
        times[index] = time;
    }
    Ok(times)
}

fn cross_validate(data: &ClassData, pins: &Pins) -> Result<Vec<Comparison>> {
    let sizes: Vec<Bytes> = data.seen.iter().map(Observation::size).dedup().collect();
    let fold = |left_out: &Vec<Bytes>| {
        let (out, kept) =
            data.seen.iter().partition(|seen| left_out.binary_search(&seen.size()).is_ok());
        let out: Vec<Observation> = out;
        compare(&ClassData { seen: kept, ..data.clone() }.machine(pins), &out, Basis::LeftOut)
    };
    let folds =
        fits::folds(&sizes, if sizes.len() <= LEAVE_ONE_OUT { LEAVE_ONE_OUT } else { FOLDS });
    let comparisons: Vec<Vec<Comparison>> = folds.par_iter().map(fold).collect::<Result<_>>()?;
    Ok(comparisons
        .into_iter()
        .flatten()
        .sorted_by_key(|comparison| comparison.seen.size())
        .collect())
}
