//! Reading the time, and letting it pass.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use crate::Time;

/// Real or simulated time, as one rank sees it.
pub trait Clock {
    /// The time since an arbitrary start.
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

    /// How long this rank has so far been ready to run while something else had its processor.
    fn waited(&self) -> Time {
        Time::ZERO
    }

    /// Whether an idle rank should give its processor away. In simulated time it need not.
    fn is_real(&self) -> bool {
        true
    }
}

/// The operating system's monotonic clock, for the thread that made it.
pub struct SystemClock {
    origin: Instant,
    resolution: Time,
    /// Linux's account of this thread: nanoseconds running, nanoseconds waiting to run, and turns.
    schedule: Option<File>,
}

impl Default for SystemClock {
    fn default() -> SystemClock {
        let schedule = File::open("/proc/thread-self/schedstat").ok();
        let mut clock = SystemClock { origin: Instant::now(), resolution: Time::ZERO, schedule };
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

    fn waited(&self) -> Time {
        let read = |file: &File| {
            let mut line = [0; 64];
            let length = file.read_at(&mut line, 0).ok()?;
            str::from_utf8(&line[..length]).ok()?.split(' ').nth(1)?.parse().ok()
        };
        self.schedule.as_ref().and_then(read).map_or(Time::ZERO, Time::from_ns)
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
