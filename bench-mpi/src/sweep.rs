//! Many tasks, sampled in shuffled rounds so that drift in time cannot pass for an effect of size.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

use crate::{Conductor, Error, Experiment, Task, Time, Trial};

/// The fewest samples that give a median a distribution-free 95% interval.
const SAMPLES_FOR_INTERVAL: usize = 6;
const FEWEST_SAMPLES: usize = 3;
const SAMPLES_OF_A_COUNT: u32 = 20;

pub struct Pace {
    pub stop: Stop,
    pub budget: Time,
    pub most_rounds: u32,
    /// How long one sample should take. Short ones keep an interruption from spoiling many messages.
    pub sample_time: Time,
    /// The most messages in a sample, unless a single window holds more.
    pub sample_messages: u32,
    /// Follow each sample with an untimed one whose payloads are checked.
    pub check: bool,
    pub seed: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    /// Each task stops once it has settled or has used its share of the budget.
    EachAlone,
    /// All run in every round, until all have settled or the budget is used. Then all see the
    /// same drift, which tasks that are compared with each other need.
    Together,
    /// Each task runs this many messages, rounded up to whole windows.
    AfterMessages(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// Index into the tasks.
    pub task: usize,
    pub round: u32,
    pub time_us: f64,
    pub delay_us: f64,
    /// An estimate of how much of the sweep is done, from 0 to 1.
    pub progress: f64,
}

#[derive(Default)]
struct Tally {
    times_us: Vec<f64>,
    messages: u32,
    spent: Time,
    /// The least time that one period has taken, overheads of the trial included.
    period_time: Option<Time>,
    stopped: bool,
}

/// Samples every task until `pace` says to stop. `settled` tells whether a task's times are
/// precise enough, and `record` gets each sample between trials.
pub fn sweep<E: From<Error>>(
    conductor: &mut Conductor,
    tasks: &[Task],
    pace: &Pace,
    settled: impl Fn(&[f64]) -> bool,
    mut record: impl FnMut(Sample) -> Result<(), E>,
) -> Result<(), E> {
    let start = conductor.clock().now();
    let mut random = Pcg64::seed_from_u64(pace.seed);
    let mut tallies: Vec<Tally> = tasks.iter().map(|_| Tally::default()).collect();
    let mut active: Vec<usize> = (0..tasks.len()).collect();

    for round in 0..pace.most_rounds {
        let round_start = conductor.clock().now();
        active.shuffle(&mut random);
        for &task in &active {
            let (time_us, delay_us) = tallies[task].sample(conductor, &tasks[task], pace)?;
            let progress = match pace.stop {
                Stop::AfterMessages(_) => f64::from(round) / f64::from(SAMPLES_OF_A_COUNT),
                _ => ((conductor.clock().now() - start) / pace.budget)
                    .max(f64::from(round) / f64::from(pace.most_rounds)),
            };
            record(Sample { task, round, time_us, delay_us, progress: progress.min(1.0) })?;
        }

        let now = conductor.clock().now();
        let is_settled = |tally: &Tally| {
            tally.times_us.len() >= SAMPLES_FOR_INTERVAL && settled(&tally.times_us)
        };
        // What the stopped tasks left unused goes to the others.
        let used: Time =
            tallies.iter().filter(|tally| tally.stopped).map(|tally| tally.spent).sum();
        let share = (pace.budget - used) * (1.0 / active.len().max(1) as f64);
        let all_stop = pace.stop == Stop::Together
            && (now - start + (now - round_start) > pace.budget || tallies.iter().all(is_settled));
        active.retain(|&task| {
            let tally = &mut tallies[task];
            let has_some = tally.times_us.len() >= FEWEST_SAMPLES;
            tally.stopped = match pace.stop {
                Stop::AfterMessages(count) => tally.messages >= count,
                Stop::EachAlone => has_some && (tally.spent >= share || is_settled(tally)),
                Stop::Together => has_some && all_stop,
            };
            !tally.stopped
        });
        if active.is_empty() {
            break;
        }
    }
    Ok(())
}

impl Tally {
    fn sample(
        &mut self,
        conductor: &mut Conductor,
        task: &Task,
        pace: &Pace,
    ) -> crate::Result<(f64, f64)> {
        let start = conductor.clock().now();
        // The first trial sets up connections and sizes the others. It is kept only if it was so
        // long that set-up is lost in it.
        let mut kept = false;
        let mut result = (0.0, 0.0);
        while !kept {
            let is_first = self.period_time.is_none();
            let mut trial = Trial {
                task: task.clone(),
                messages: self.next_messages(task, pace),
                checked: false,
            };
            let outcome = conductor.run(&trial)?;
            let periods = f64::from(trial.messages / task.period());
            let waited = match task.experiment {
                Experiment::LateReceive { delay, .. } => delay,
                _ => Time::ZERO,
            };
            let period_time = outcome.elapsed * (1.0 / periods) + waited;
            self.period_time =
                Some(self.period_time.map_or(period_time, |least| least.min(period_time)));
            result = (
                outcome.elapsed.us() / trial.timed_messages(),
                outcome.delayed.us() / trial.timed_messages(),
            );
            kept = !is_first || (trial.messages >= 16 && outcome.elapsed > pace.sample_time * 20.0);
            if kept {
                self.times_us.push(result.0);
                self.messages += trial.messages;
                trial.checked = pace.check;
            }
            if trial.checked {
                conductor.run(&trial)?;
            }
        }
        self.spent += conductor.clock().now() - start;
        Ok(result)
    }

    fn next_messages(&self, task: &Task, pace: &Pace) -> u32 {
        let period = task.period();
        let wanted = match (self.period_time, pace.stop) {
            (None, _) => 1,
            (_, Stop::AfterMessages(count)) => {
                count.div_ceil(SAMPLES_OF_A_COUNT).min(count - self.messages)
            }
            (Some(period_time), _) => {
                let fitting =
                    pace.sample_time / period_time.max(Time::from_ps(1)) * f64::from(period);
                (fitting as u32).min(pace.sample_messages / task.peers()) / period * period
            }
        };
        wanted.max(1).next_multiple_of(period)
    }
}
