//! Reading the time, and letting it pass.

use std::time::{Duration, Instant};

use crate::Time;

pub trait Clock {
    fn now(&self) -> Time;

    /// The least step between two readings, which is also what one reading costs.
    fn resolution(&self) -> Time;

    /// Keeps the processor busy for at least `delay`, and returns the time that really passed.
    /// Sleeping would not do: a sleep of 1 µs takes over 50.
    fn spin(&self, delay: Time) -> Time {
        let start = self.now();
        loop {
            // The readings enclose all but one reading's worth of this call.
            let passed = self.now() - start + self.resolution();
            if passed >= delay {
                return passed;
            }
        }
    }

    /// Whether an idle rank should give its processor away. In simulated time it need not.
    fn is_real(&self) -> bool {
        true
    }
}

/// The operating system's monotonic clock.
pub struct SystemClock {
    origin: Instant,
    resolution: Time,
}

impl Default for SystemClock {
    fn default() -> SystemClock {
        let mut clock = SystemClock { origin: Instant::now(), resolution: Time::ZERO };
        let mut steps: Vec<Time> = (0..101)
            .map(|_| {
                let start = clock.now();
                std::iter::repeat_with(|| clock.now() - start).find(|&step| step > Time::ZERO)
            })
            .map(Option::unwrap_or_default)
            .collect();
        clock.resolution = *steps.select_nth_unstable(50).1;
        clock
    }
}

impl Clock for SystemClock {
    fn now(&self) -> Time {
        Time::from_ns(self.origin.elapsed().as_nanos() as i64)
    }

    fn resolution(&self) -> Time {
        self.resolution
    }
}

/// Polls until `ready`, at first eagerly and then with naps, so that a rank with nothing to do
/// leaves its core to those that measure.
pub(crate) fn wait_patiently(mut ready: impl FnMut() -> bool) {
    const EAGER: Duration = Duration::from_micros(300);
    const LONGEST_NAP: Duration = Duration::from_millis(1);
    let start = Instant::now();
    while !ready() {
        match start.elapsed() {
            waited if waited < EAGER => std::thread::yield_now(),
            waited => std::thread::sleep((waited / 8).min(LONGEST_NAP)),
        }
    }
}
