//! What can be measured, and what comes of it.

use serde::{Deserialize, Serialize};

use crate::{Bytes, Rank, Time};

/// A pattern of messages. A stream's `delay` is spun before each send.
#[allow(missing_docs, reason = "each variant describes its fields")]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Experiment {
    /// Half a round trip.
    PingPong,
    /// Both ranks send at once, and then receive. The transport's sends must not block.
    Exchange,
    /// A stream with at most `window` messages sent and not yet acknowledged as received.
    Sliding { window: u32, delay: Time },
    /// A stream acknowledged once after each `window` messages.
    Batches { window: u32, delay: Time },
    /// Completing `window` receives, `delay` after their messages were asked for.
    LateReceive { window: u32, delay: Time },
    /// A send whose receive is posted only when it completes, or else after `delay`.
    LateMatch { delay: Time },
    /// All other ranks stream to the first.
    FanIn,
    /// The first rank streams to all others in turn.
    FanOut,
    /// A fan-in whose senders start after these delays, with every arrival recorded.
    Race { starts: Vec<Time> },
}

/// An experiment at one size on some ranks. In a pair, the first rank sends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    /// The pattern.
    pub experiment: Experiment,
    /// The size of each message, acknowledgements aside.
    pub size: Bytes,
    /// At least two, none twice.
    pub ranks: Vec<Rank>,
}

/// One timed run of a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// What to run.
    pub task: Task,
    /// Round trips, or messages of each connection. A multiple of the task's [`Task::period`].
    pub messages: u32,
    /// Untimed messages before those, since other sizes have had the caches in between.
    pub warm_up: u32,
    /// Compare what arrives with what was sent. That takes time, so such a trial times nothing well.
    pub checked: bool,
}

/// One message of a race reaching the receiver.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    /// Its sender.
    pub from: Rank,
    /// Counted from the signal to start.
    pub at: Time,
}

/// What the ranks of a trial found, added up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The time of all timed messages.
    pub elapsed: Time,
    /// The sum of the delays achieved.
    pub delayed: Time,
    /// How long the ranks had to wait for a processor, warm-up included.
    pub waited: Time,
    /// How many messages of a checked trial had the wrong contents.
    pub corrupt: u32,
    /// Those of a race, in order.
    pub arrivals: Vec<Arrival>,
}

impl Task {
    /// A stream repeats itself after each window, so only whole windows are timed.
    pub fn period(&self) -> u32 {
        match self.experiment {
            Experiment::Sliding { window, .. }
            | Experiment::Batches { window, .. }
            | Experiment::LateReceive { window, .. } => window,
            _ => 1,
        }
    }

    /// The time in each period that is not timed.
    pub(crate) fn pause(&self) -> Time {
        match self.experiment {
            Experiment::LateReceive { delay, .. } => delay,
            _ => Time::ZERO,
        }
    }

    pub(crate) fn peers(&self) -> u32 {
        self.ranks.len() as u32 - 1
    }
}

impl Trial {
    /// An unchecked trial, with an eighth as many messages to warm up.
    pub fn new(task: Task, messages: u32) -> Trial {
        Trial { task, messages, warm_up: messages.div_ceil(8), checked: false }
    }

    /// How many messages the outcome's times cover.
    pub fn timed_messages(&self) -> f64 {
        let each = if self.task.experiment == Experiment::PingPong { 2 } else { self.task.peers() };
        f64::from(self.messages) * f64::from(each)
    }
}
