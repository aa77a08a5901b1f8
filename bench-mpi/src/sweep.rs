//! Many tasks, sampled in shuffled rounds so that drift in time cannot pass for an effect of size.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

use crate::{Bytes, Conductor, Error, Experiment, Outcome, Task, Time, Trial};

/// The fewest samples that give a median a distribution-free 95% interval.
const SAMPLES_FOR_INTERVAL: usize = 6;

const SAMPLES_OF_A_COUNT: u32 = 20;
const LONGEST_STRIDE: usize = 6;
/// Buffers this large take several passes to settle in the caches, unless the network is so
/// slow that caches do not matter.
const COLD_SIZE: Bytes = Bytes::kib(256);
const COLD_TIME: Time = Time::from_ms(4);
const COLD_PASSES: u32 = 3;
/// A sample is disturbed if its ranks waited for a processor for over this share of its time.
const TOLERATED_WAIT: f64 = 0.1;

/// How a sweep spends its time.
pub struct Pace {
    /// When a task has had enough.
    pub stop: Stop,
    /// The time that the sweep plans with.
    pub budget: Time,
    /// After this reading of the clock no sample but the first starts, even in the middle of a round.
    pub deadline: Time,
    /// Every task is sampled this often, whatever the budget.
    pub fewest_rounds: u32,
    /// With [`Stop::Together`] the cheap tasks are sampled this often, whatever the budget.
    pub fewest_thinned_rounds: u32,
    /// No task is sampled more often.
    pub most_rounds: u32,
    /// How long one sample should take. Short ones keep an interruption from spoiling many messages.
    pub sample_time: Time,
    /// The least time for the untimed messages before each sample.
    pub warm_up: Time,
    /// The most messages in a sample, unless a single window holds more.
    pub sample_messages: u32,
    /// Follow each sample with an untimed one whose payloads are checked.
    pub check: bool,
    /// Fixes the order of the tasks.
    pub seed: u64,
}

/// When a task has been sampled enough.
#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    /// Each task stops once it has settled or has used its share of the budget.
    EachAlone,
    /// All run until all have settled or the budget is used. Then all see the same drift, which
    /// tasks that are compared with each other need. If time is short, costly ones skip some rounds.
    Together,
    /// Each task runs this many messages, rounded up to whole windows.
    AfterMessages(u32),
}

/// The timing of one trial.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// Index into the tasks.
    pub task: usize,
    /// The pass over the tasks, from 0.
    pub round: u32,
    /// The time per message, or one way.
    pub time_us: f64,
    /// The delay achieved before each message.
    pub delay_us: f64,
    /// A rank had to wait for a processor, so the time may be too long.
    pub disturbed: bool,
    /// An estimate of how much of the sweep is done, from 0 to 1.
    pub progress: f64,
}

#[derive(Default)]
struct Tally {
    times_us: Vec<f64>,
    messages: u32,
    spent: Time,
    /// The least time that one period of the task has taken.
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
        let thins = pace.stop == Stop::Together
            && round >= pace.fewest_rounds
            && (round_start - start).us() * f64::from(pace.most_rounds)
                > pace.budget.us() * f64::from(round);
        let strides = if thins { strides(&tallies) } else { Vec::new() };
        for &task in active
            .iter()
            .filter(|&&task| !thins || (task + round as usize).is_multiple_of(strides[task]))
        {
            let (time_us, delay_us, disturbed) =
                tallies[task].sample(conductor, &tasks[task], pace)?;
            let progress = match pace.stop {
                Stop::AfterMessages(_) => f64::from(round) / f64::from(SAMPLES_OF_A_COUNT),
                _ => ((conductor.clock().now() - start) / pace.budget)
                    .max(f64::from(round) / f64::from(pace.most_rounds)),
            };
            record(Sample {
                task,
                round,
                time_us,
                delay_us,
                disturbed,
                progress: progress.min(1.0),
            })?;
            if conductor.clock().now() > pace.deadline {
                return Ok(());
            }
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
            && round + 1 >= pace.fewest_thinned_rounds
            && (now - start + (now - round_start) > pace.budget || tallies.iter().all(is_settled));
        active.retain(|&task| {
            let tally = &mut tallies[task];
            let has_some = round + 1 >= pace.fewest_rounds;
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

/// How many rounds apart each task runs. Samples in proportion to 1/√cost give the least
/// total variance for the time.
fn strides(tallies: &[Tally]) -> Vec<usize> {
    let cost = |tally: &Tally| tally.spent.us() / tally.times_us.len().max(1) as f64;
    let mut costs: Vec<f64> = tallies.iter().map(cost).collect();
    let cheap = *costs.select_nth_unstable_by(tallies.len() / 4, f64::total_cmp).1;
    tallies
        .iter()
        .map(|tally| ((cost(tally) / cheap).sqrt().round() as usize).clamp(1, LONGEST_STRIDE))
        .collect()
}

impl Tally {
    fn sample(
        &mut self,
        conductor: &mut Conductor,
        task: &Task,
        pace: &Pace,
    ) -> crate::Result<(f64, f64, bool)> {
        let start = conductor.clock().now();
        let is_first = self.period_time.is_none();
        let (mut trial, mut outcome) = self.attempt(conductor, task, pace)?;
        // The first trial only shows how long the others should be, unless it was long enough itself.
        if is_first
            && (self.next_messages(task, pace) > trial.messages || outcome.elapsed < pace.warm_up)
        {
            (trial, outcome) = self.attempt(conductor, task, pace)?;
        }
        let [time_us, delay_us] =
            [outcome.elapsed, outcome.delayed].map(|time| time.us() / trial.timed_messages());
        self.times_us.push(time_us);
        self.messages += trial.messages;
        if pace.check {
            conductor.run(&Trial { checked: true, ..trial })?;
        }
        self.spent += conductor.clock().now() - start;
        // Waits for a processor are counted over the untimed parts too.
        let untimed = pace.warm_up + task.pause() * f64::from(trial.messages / task.period());
        Ok((time_us, delay_us, outcome.waited > (outcome.elapsed + untimed) * TOLERATED_WAIT))
    }

    fn attempt(
        &mut self,
        conductor: &mut Conductor,
        task: &Task,
        pace: &Pace,
    ) -> crate::Result<(Trial, Outcome)> {
        let mut trial = Trial::new(task.clone(), self.next_messages(task, pace));
        if task.size >= COLD_SIZE && self.period_time.is_some_and(|time| time < COLD_TIME) {
            // Messages both ways have four buffers to settle, where a stream has two.
            let is_two_way = matches!(task.experiment, Experiment::PingPong | Experiment::Exchange);
            let buffers = if is_two_way { 2 } else { 1 };
            trial.warm_up = trial.warm_up.max(buffers * COLD_PASSES);
        }
        let periods = self.periods_in(pace.warm_up).min(pace.sample_messages / task.period());
        trial.warm_up = trial.warm_up.max(periods * task.period());
        let outcome = conductor.run(&trial)?;

        let period_time =
            outcome.elapsed * (f64::from(task.period()) / f64::from(trial.messages)) + task.pause();
        self.period_time =
            Some(self.period_time.map_or(period_time, |least| least.min(period_time)));
        Ok((trial, outcome))
    }

    /// How many whole periods fit in that time, or 0 before the first trial.
    fn periods_in(&self, time: Time) -> u32 {
        self.period_time.map_or(0, |period_time| (time / period_time.max(Time::from_ps(1))) as u32)
    }

    fn next_messages(&self, task: &Task, pace: &Pace) -> u32 {
        let period = task.period();
        if let Stop::AfterMessages(count) = pace.stop {
            // A fan has all its messages outstanding at once.
            let is_fan = matches!(task.experiment, Experiment::FanIn | Experiment::FanOut);
            let most = if is_fan { (pace.sample_messages / task.peers()).max(1) } else { u32::MAX };
            return count
                .div_ceil(SAMPLES_OF_A_COUNT)
                .min(count - self.messages)
                .min(most)
                .next_multiple_of(period);
        }
        // A sliding stream takes some windows to find its rhythm.
        let slides = matches!(task.experiment, Experiment::Sliding { delay: Time::ZERO, .. });
        let (time, fewest) = if slides {
            (pace.sample_time * 4.0, (12 / period).max(2))
        } else {
            (pace.sample_time, 1)
        };
        self.periods_in(time).min(pace.sample_messages / task.peers() / period).max(fewest) * period
    }
}
