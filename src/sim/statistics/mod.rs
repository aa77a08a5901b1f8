//! The sums that a run keeps. Their size does not grow with its length, and they add across runs.

mod delays;
mod histogram;
mod stability;

use derive_more::AddAssign;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use delays::Delays;
pub use histogram::Histogram;
pub use stability::State;

use super::driver::Driver;
use super::{Activity, Record};
use crate::scenario::Load;
use crate::{Micros, Time};

pub const BATCHES: u64 = 20;
/// Backlogs are noted after every so many batches.
const BATCHES_PER_QUARTER: usize = BATCHES as usize / 4;
const BURST: usize = 256;

/// The raw results of one run, or of several at one load.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub(super) state: State,
    pub(super) counts: Counts,
    /// Percentiles are within 0.1% overall, and 3% for a flow.
    pub(super) overall: Delays<10>,
    pub(super) flows: Vec<Delays<5>>,
    pub(super) is_overloaded: Vec<bool>,
    pub(super) activity: Activity,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, AddAssign, Serialize, Deserialize)]
pub struct Counts {
    pub packets: u64,
    pub discarded: u64,
}

impl Tally {
    pub(super) fn pooled(mut self, other: Tally) -> Tally {
        self.state = self.state.max(other.state);
        self.counts += other.counts;
        self.overall.merge(&other.overall);
        self.flows.iter_mut().zip(&other.flows).for_each(|(flow, more)| flow.merge(more));
        self.is_overloaded.iter_mut().zip(other.is_overloaded).for_each(|(a, b)| *a |= b);
        self.activity.add(other.activity);
        self
    }
}

/// A tally in the making.
pub struct Recorder {
    started: Time,
    counts: Counts,
    overall: Delays<10>,
    flows: Vec<Delays<5>>,
    /// Records not yet added to their flows. Added in a burst, their cache misses overlap.
    pending: Vec<Record>,
    batch_means: Vec<f64>,
    /// By quarter, then flow.
    backlogs: Vec<Vec<f64>>,
}

impl Recorder {
    /// Forgets what the driver has used so far.
    pub fn start(driver: &mut Driver, discarded: u64) -> Recorder {
        driver.engine.take_usage();
        driver.take_processor_times();
        Recorder {
            started: driver.engine.now(),
            counts: Counts { discarded, ..Counts::default() },
            overall: Delays::default(),
            flows: vec![Delays::default(); driver.scenario.workload.flows.len()],
            pending: Vec::new(),
            batch_means: Vec::new(),
            backlogs: vec![driver.backlogs()],
        }
    }

    pub fn record(&mut self, record: &Record) {
        self.counts.packets += record.packets;
        self.overall.record(record);
        self.pending.push(*record);
        if self.pending.len() == BURST {
            self.flush();
        }
    }

    fn flush(&mut self) {
        self.pending.drain(..).for_each(|record| self.flows[record.flow].record(&record));
    }

    pub fn end_batch(&mut self, driver: &Driver) {
        self.flush();
        for flow in &mut self.flows {
            flow.end_batch();
        }
        let batch = self.overall.end_batch();
        self.batch_means.push(batch.delay_ps() / batch.messages as f64);
        if self.batch_means.len().is_multiple_of(BATCHES_PER_QUARTER) {
            self.backlogs.push(driver.backlogs());
        }
    }

    pub fn finish(self, driver: &mut Driver, load: Load) -> Tally {
        let duration = driver.engine.now() - self.started;
        let (state, is_overloaded) = self.judge(driver, load, duration.into());
        let processors = driver.take_processor_times().into_iter();
        let activity = Activity::new(&driver.engine.take_usage(), processors, duration);
        Tally {
            state,
            counts: self.counts,
            overall: self.overall,
            flows: self.flows,
            is_overloaded,
            activity,
        }
    }

    /// The state of the run, and for each flow whether it is overloaded.
    fn judge(&self, driver: &Driver, load: Load, duration: Micros) -> (State, Vec<bool>) {
        let scenario = driver.scenario;
        let variances = scenario.workload.flows.iter().enumerate().map(|(index, flow)| {
            let offered = scenario.interval(index, load).map_or(0.0, |time| duration.0 / time.0);
            offered * (flow.spacing.variance() + flow.size.law.variance()).max(1.0)
        });
        let of_flow = |flow: usize| self.backlogs.iter().map(|quarter| quarter[flow]).collect_vec();
        let each =
            variances.clone().enumerate().map(|(flow, v)| stability::grows(&of_flow(flow), v));
        let is_overloaded = each.collect_vec();
        let total = self.backlogs.iter().map(|quarter| quarter.iter().sum()).collect_vec();
        let state = if is_overloaded.contains(&true) || stability::grows(&total, variances.sum()) {
            State::Overloaded
        } else if stability::drifts(&self.batch_means) {
            State::Unsettled
        } else {
            State::Steady
        };
        (state, is_overloaded)
    }
}
