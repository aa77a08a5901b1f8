//! Running points on a conductor, and keeping every sample.

use bench_mpi::{Conductor, Experiment, Host, Outcome, Pace, Stop, Task, Trial, sweep};
use fits::Summary;

use super::Route;
use crate::disturbance::Disturbance;
use crate::measurements::{Ack, Pattern, Point, Role, Row, Series};
use crate::{Micros, Rank, Result, Time};

/// Long enough to hide the clock, and short enough that most samples escape interruption.
const SAMPLE_TIME: Time = Time::from_ns(60_000);
const FEWEST_ROUNDS: u32 = 3;
const MOST_MESSAGES: u32 = 4096;
/// Simulated time costs nothing while simulated messages do, so there these are the limits.
const SIMULATED_MESSAGES: u32 = 24;
const SIMULATED_ROUNDS: u32 = 15;

/// Hears of the work as it goes.
pub trait Recorder {
    /// New rows, which should reach the disk before this returns.
    fn record(&mut self, series: &Series) -> Result<()>;
    /// How much of this step is done, from 0 to 1.
    fn progress(&mut self, _step: &str, _done: f64) {}
    /// The latest sample of this point was taken while a rank waited for a processor.
    fn disturbed(&mut self, _point: Point) {}
    /// The measurements so far have become unreliable for this reason, or sound again.
    fn doubt(&mut self, _reason: Option<String>) -> Result<()> {
        Ok(())
    }
}

/// Keeps nothing but what the session itself does.
impl Recorder for () {
    fn record(&mut self, _: &Series) -> Result<()> {
        Ok(())
    }
}

pub struct Session<'a, 'c> {
    conductor: &'a mut Conductor<'c>,
    recorder: &'a mut dyn Recorder,
    seed: u64,
    check: bool,
    /// Rounds so far, so that each has a number and an order of its own.
    rounds: u32,
    series: Vec<Series>,
    pub(super) disturbance: Disturbance,
    /// The reading of the clock at which sweeps stop, however little they have done.
    pub(super) deadline: Time,
}

/// The task that measures a point on the first of these ranks. `None` if only logs hold its pattern.
pub fn task(point: &Point, ranks: &[Rank]) -> Option<Task> {
    let &Point { window, delay, .. } = point;
    let experiment = match (point.pattern, point.ack) {
        (Pattern::Pingpong, _) => Experiment::PingPong,
        (Pattern::Pingping, _) => Experiment::Exchange,
        (Pattern::Stream, Ack::Each) => Experiment::Sliding { window, delay },
        (Pattern::Stream, Ack::End) => Experiment::Batches { window, delay },
        (Pattern::LateReceive, _) => Experiment::LateReceive { window, delay },
        (Pattern::LateMatch, _) => Experiment::LateMatch { delay },
        (Pattern::FanIn, _) => Experiment::FanIn,
        (Pattern::FanOut, _) => Experiment::FanOut,
        (Pattern::Race | Pattern::SendCall | Pattern::Bistream, _) => {
            return None;
        }
    };
    Some(Task { experiment, size: point.size, ranks: ranks.get(..=point.peers as usize)?.to_vec() })
}

impl<'a, 'c> Session<'a, 'c> {
    /// With `check`, each sample is followed by an untimed one whose payloads are checked.
    pub fn new(
        conductor: &'a mut Conductor<'c>,
        recorder: &'a mut dyn Recorder,
        seed: u64,
        check: bool,
    ) -> Self {
        Session {
            conductor,
            recorder,
            seed,
            check,
            rounds: 0,
            series: Vec::new(),
            disturbance: Disturbance::default(),
            deadline: Time::NEVER,
        }
    }

    pub fn conductor(&self) -> &Conductor<'c> {
        self.conductor
    }

    pub fn hosts(&self) -> &[Host] {
        self.conductor.hosts()
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    pub(super) fn now(&self) -> Time {
        self.conductor.clock().now()
    }

    pub(super) fn is_real(&self) -> bool {
        self.conductor.clock().is_real()
    }

    pub(super) fn is_late(&self) -> bool {
        self.now() > self.deadline
    }

    /// Why the measurements cannot be trusted, if they cannot.
    pub fn doubt(&self) -> Option<String> {
        self.disturbance.doubt()
    }

    /// All that was measured, as reading the recorded rows would give it.
    pub fn series(&self) -> &[Series] {
        &self.series
    }

    pub fn into_series(self) -> Vec<Series> {
        self.series
    }

    pub fn pace(&self, stop: Stop, budget: Time, most_rounds: u32) -> Pace {
        let (check, seed) = (self.check, self.seed.wrapping_add(self.rounds.into()));
        let real = Pace {
            stop,
            budget,
            deadline: self.deadline,
            fewest_rounds: FEWEST_ROUNDS,
            fewest_thinned_rounds: 0,
            most_rounds,
            sample_time: SAMPLE_TIME,
            warm_up: Time::ZERO,
            sample_messages: MOST_MESSAGES,
            check,
            seed,
        };
        match stop {
            Stop::AfterMessages(_) => real,
            _ if self.is_real() => real,
            _ => Pace {
                most_rounds: most_rounds.min(SIMULATED_ROUNDS),
                sample_messages: SIMULATED_MESSAGES,
                sample_time: Time::from_ms(1),
                ..real
            },
        }
    }

    /// Samples the points in shuffled rounds, and returns their rows.
    pub fn sweep(
        &mut self,
        step: &str,
        route: &Route,
        points: &[(Role, Point)],
        pace: &Pace,
        precision: f64,
    ) -> Result<Vec<Row>> {
        let tasks: Vec<Task> = points
            .iter()
            .map(|(_, point)| task(point, &route.ranks).expect("it was planned for this route"))
            .collect();
        let settled =
            |times: &[f64]| Summary::of(times).is_some_and(|summary| summary.is_within(precision));
        let step = format!("{}: {step}", route.class);
        let mut labels =
            [Role::Fit, Role::Check, Role::Scout].map(|role| route.series(role, self.hosts()));
        let mut rows = Vec::new();
        sweep(self.conductor, &tasks, pace, settled, |sample| {
            let (role, point) = points[sample.task];
            let row = Row {
                delay: Micros(sample.delay_us),
                round: self.rounds + sample.round,
                ..Row::new(point, Micros(sample.time_us))
            };
            rows.push(row);
            self.recorder.progress(&step, sample.progress);
            let label =
                labels.iter_mut().find(|label| label.role == role).expect("surveys do not sweep");
            label.rows = vec![row];
            keep(&mut self.series, self.recorder, label)?;
            if sample.disturbed {
                self.recorder.disturbed(point);
            }
            // Told at once, so that a run which is cut short carries the doubt too.
            match self.disturbance.count(route.class, point, 1, sample.disturbed.into()) {
                true => self.recorder.doubt(self.disturbance.doubt()),
                false => Ok(()),
            }
        })?;
        self.rounds = rows.last().map_or(self.rounds, |row| row.round + 1);
        Ok(rows)
    }

    /// Runs trials at the same time as a round of their own, whose number it also returns.
    pub(super) fn run(
        &mut self,
        step: &str,
        done: f64,
        trials: &[Trial],
    ) -> Result<(u32, Vec<Outcome>)> {
        self.recorder.progress(step, done);
        self.rounds += 1;
        Ok((self.rounds - 1, self.conductor.run_together(trials)?))
    }

    pub(super) fn keep(&mut self, series: &Series) -> Result<()> {
        keep(&mut self.series, self.recorder, series)
    }
}

fn keep(all: &mut Vec<Series>, recorder: &mut dyn Recorder, new: &Series) -> Result<()> {
    // A survey has a series for each pair, far too many to search.
    let same = |old: &&mut Series| old.name == new.name && old.ends == new.ends;
    match all.iter_mut().rev().take(4).find(same) {
        Some(old) => old.rows.extend(&new.rows),
        None => all.push(new.clone()),
    }
    recorder.record(new)
}
