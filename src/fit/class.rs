//! The data of one class of paths, and the choice between its two descriptions.

use itertools::Itertools;

use super::arbitration::Race;
use super::duplex::Duplex;
use super::hypothesis::Known;
use super::shaper::Shaper;
use super::standing::Described;
use super::{Pins, class_names, curves, drift, piecewise, pipeline};
use crate::calibration::{Parameter, Standing};
use crate::measurements::{Pattern, Role, Row, Series};
use crate::observations::{Kind, Observation, observe};
use crate::{Bytes, Micros};

/// The measurements of one class of paths.
#[derive(Clone, Debug, Default)]
pub struct ClassData {
    /// As in the calibration.
    pub name: String,
    /// What the fit may use.
    pub seen: Vec<Observation>,
    /// What is kept from it.
    pub unseen: Vec<Observation>,
    /// As far as the late matches show it.
    pub eager_limit: Parameter<Bytes>,
    /// By rising size.
    pub(crate) races: Vec<Race>,
    pub(crate) duplex: Duplex,
    /// Taken by `calibrate`, so that the sizes were chosen around the boundaries.
    pub is_live: bool,
    /// The run ended before its main sweep.
    pub(crate) is_partial: bool,
    /// The first rows of a log that were left out, because they are of another kind than the rest.
    pub(crate) odd_starts: Vec<Observation>,
}

/// How much a fit is to find out.
#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    /// Values only, to predict with.
    Values,
    /// Also the interval and standing of each.
    Standing,
}

impl ClassData {
    /// Takes out the drift, and reduces the samples of each point to one observation.
    pub fn new(name: String, series: &[&Series]) -> ClassData {
        let rows = |role: Role| series.iter().filter(move |s| s.role == role).flat_map(|s| &s.rows);
        let scouted = observe(rows(Role::Scout));
        // Only `calibrate` is known to have taken all points in the same rounds.
        let (mut seen, unseen) = if scouted.is_empty() {
            (observe(rows(Role::Fit)), observe(rows(Role::Check)))
        } else {
            let [mut fitted, mut checks] =
                [Role::Fit, Role::Check].map(|role| rows(role).copied().collect_vec());
            drift::remove(&mut fitted, &mut checks);
            (observe(&fitted), observe(&checks))
        };
        let pingpongs =
            |data: &[Observation]| data.iter().filter(|seen| seen.kind == Kind::Pingpong).count();
        let is_partial = 3 * pingpongs(&seen) < pingpongs(&scouted);
        if is_partial {
            seen = observe(rows(Role::Fit).chain(rows(Role::Scout)));
        }
        let eager_limit = eager_limit(rows(Role::Scout).chain(rows(Role::Fit)));
        drop_waits_that_moved_data(&mut seen, eager_limit.value);
        let odd_starts = if scouted.is_empty() { take_odd_starts(&mut seen) } else { Vec::new() };
        ClassData {
            odd_starts,
            name,
            seen,
            unseen,
            eager_limit,
            races: Race::all(rows(Role::Fit)),
            duplex: Duplex::of(rows(Role::Fit)),
            is_live: !scouted.is_empty(),
            is_partial,
        }
    }

    /// Whether the fit may use any of that experiment.
    pub fn has(&self, kind: Kind) -> bool {
        self.seen.iter().any(|seen| seen.kind == kind)
    }

    /// How many switches its paths cross.
    pub fn switches(&self) -> u32 {
        class_names::switches(&self.name)
    }

    /// One pipeline of packets, if that explains the data as well as free lines in each regime do.
    pub(super) fn describe(&self, known: &Known, effort: Effort) -> Described {
        // The line through its streams is that of whole messages.
        let may_be_shaped = known.pins.burst != Some(Micros(0.0))
            && known.pins.mtu.is_none()
            && known.path.switches > 0;
        if let Some(shaper) = may_be_shaped.then(|| Shaper::find(&self.seen)).flatten() {
            let (held, boundaries) =
                (shaper.hold(known), shaper.boundaries(&self.seen, known.path.eager_limit));
            let mut described =
                piecewise::fit(self, &held, &boundaries).describe(self, &held, effort);
            shaper.describe(&mut described.class, &known.pins);
            return described;
        }
        let boundaries = curves::regimes(self, known.path.eager_limit);
        let pipeline = known.has_packets.then(|| pipeline::fit(self, known, &boundaries)).flatten();
        let chosen = match pipeline {
            // Nothing could do better than this.
            Some(pipeline) if pipeline.misses(0.001) <= 0.05 => pipeline,
            pipeline => {
                let piecewise = piecewise::fit(self, known, &boundaries);
                pipeline
                    .filter(|pipeline| pipeline.misses(0.01) <= piecewise.misses(0.01))
                    .unwrap_or(piecewise)
            }
        };
        chosen.describe(self, known, effort)
    }

    /// A model of this class alone, quickly, for planning and for cross-validation.
    pub fn machine(&self, pins: &Pins) -> crate::model::Machine {
        super::switch::quick_machine(self, pins)
    }
}

/// The largest size whose send finished before its receive was posted.
fn eager_limit<'a>(rows: impl Iterator<Item = &'a Row>) -> Parameter<Bytes> {
    let probes = rows.filter(|row| row.point.pattern == Pattern::LateMatch).collect_vec();

    let Some(eager) =
        probes.iter().filter(|row| row.finished_early()).map(|row| row.point.size).max()
    else {
        return Parameter::default();
    };
    match probes.iter().map(|row| row.point.size).filter(|&size| size > eager).min() {
        Some(next) if next == eager + Bytes(1) => {
            Parameter::new(eager, Standing::Fitted).within(eager, eager)
        }
        Some(next) => Parameter::new(eager, Standing::Bounded).within(eager, next - Bytes(1)),
        None => {
            Parameter::not_identifiable(format!("no send up to {eager} waited for its receive"))
        }
    }
}

/// A benchmark's first size can include connecting, and an empty message can skip a copy that all
/// others make. One such size cannot have a regime, and would bend the next.
fn take_odd_starts(seen: &mut Vec<Observation>) -> Vec<Observation> {
    let apart = |a: &Observation, b: &Observation| (a.time.0 / b.time.0).max(b.time.0 / a.time.0);
    let odd_start = |kind: Kind| {
        let (first, second, third) = seen.iter().filter(|seen| seen.kind == kind).next_tuple()?;
        let by_size = if first.time < second.time {
            second.size().as_f64() / first.size().as_f64().max(1.0)
        } else {
            1.0
        };
        (apart(first, second) > 3.0 * by_size && apart(second, third) < 2.0).then_some(*first)
    };
    let odd = [Kind::Pingpong, Kind::Batch].into_iter().filter_map(odd_start).collect_vec();
    seen.retain(|seen| !odd.contains(seen));
    odd
}

/// A library that moves a rendezvous message only inside the wait makes a late receive last the
/// whole transfer, which says nothing about the receiver's own cost.
fn drop_waits_that_moved_data(seen: &mut Vec<Observation>, eager_limit: Option<Bytes>) {
    let Some(limit) = eager_limit else { return };
    let batches = seen.iter().filter(|seen| seen.kind == Kind::Batch);
    let slowest = batches
        .map(|seen| (seen.size(), seen.time.0))
        .into_grouping_map()
        .max_by(|_, a, b| a.total_cmp(b));
    let is_brief = |late: &Observation| {
        slowest.get(&late.size()).is_some_and(|batch| late.time.0 < batch * 0.5)
    };
    seen.retain(|late| late.kind != Kind::LateReceive || late.size() <= limit || is_brief(late));
}
