//! From measurements to a calibration. Nothing here does I/O. docs/method.md gives the reasoning.

pub(crate) mod arbitration;
mod class;
mod curves;
mod drift;
mod duplex;
mod hypothesis;
mod piecewise;
mod pins;
mod pipeline;
mod scatter;
mod screening;
mod shaper;
mod standing;
mod starts;
pub mod survey;
mod switch;

pub use class::ClassData;
use class::Effort;
pub(crate) use curves::{boundaries, line_through};
pub use pins::Pins;
pub(crate) use shaper::BEATEN;

use crate::calibration::{Calibration, VERSION};
use crate::logs::classes::MOST_CLASSES;
use crate::measurements::{Role, Series};
use crate::{Error, Result, logs};

/// The searches draw their starts from this, always with the same seeds.
type Random = rand_pcg::Pcg64Mcg;

/// The names that a live run gives its classes.
pub(crate) mod class_names {
    pub const LOOPBACK: &str = "loopback";
    pub const SAME_NODE: &str = "same-node";
    /// Between nodes, where the survey shows no difference in distance.
    pub const NETWORK: &str = "network";
    pub const SAME_SWITCH: &str = "same-switch";
    pub const FARTHER: &str = "farther";

    /// How many switches a class's paths cross. Farther paths are taken to be leaf, spine and leaf.
    pub fn switches(name: &str) -> u32 {
        match name {
            LOOPBACK | SAME_NODE => 0,
            FARTHER => 3,
            _ => 1,
        }
    }
}

/// A calibration, with the data behind each of its classes.
pub struct Fit {
    /// What was found.
    pub calibration: Calibration,
    /// In the order of the calibration's classes.
    pub data: Vec<ClassData>,
    /// Present if pairs of hosts were compared.
    pub survey: Option<survey::Survey>,
}

/// Sorts measurements into the survey and the classes of paths.
pub fn sort(series: &[Series]) -> (Option<survey::Survey>, Vec<ClassData>) {
    let groups = logs::classes::group(series.iter().filter(|series| series.role != Role::Survey));
    (
        survey::Survey::of(series),
        groups.into_iter().map(|group| ClassData::new(group.name, &group.series)).collect(),
    )
}

/// Fits every class that its data can support, and fails if there is none.
pub fn fit(series: &[Series], pins: &Pins) -> Result<Fit> {
    let (survey, all) = sort(series);
    if all.len() > MOST_CLASSES {
        let problem = format!("the series fall into more than {MOST_CLASSES} classes, the limit");
        return Err(Error::new(problem, "fit fewer at a time, or pool them with --as-class"));
    }
    let mut warnings: Vec<String> = survey.iter().flat_map(|survey| survey.warnings()).collect();
    let (mut data, mut refusals) = (Vec::new(), Vec::new());
    for class in all {
        match screening::check(&class) {
            Ok(()) => data.push(class),
            Err(refusal) => refusals.push((class.name, refusal)),
        }
    }
    if data.is_empty() {
        let nothing = || Error::new("there are no timings to fit", "measure for longer");
        return Err(refusals.into_iter().next().map_or_else(nothing, |refusal| refusal.1));
    }
    warnings.extend(
        refusals
            .iter()
            .map(|(name, why)| format!("Class '{name}' is left out: {}", why.sentence())),
    );
    warnings.extend(data.iter().flat_map(screening::warnings));

    let (switch, classes) = switch::fit_classes(&data, survey.as_ref(), pins);
    screening::check_costs(&switch, &classes)?;
    let calibration =
        Calibration { version: VERSION, warnings, run: Default::default(), switch, classes };
    Ok(Fit { calibration, data, survey })
}
