//! Divides a rank's time into computing, calls, and the recorder's own work, which is left out.

use std::mem::take;

/// Polls less than this many ns apart are one wait. It leaves room for a slow clock, and for a
/// Fortran binding that allocates.
const TIGHT: u64 = 500;

/// All times are in nanoseconds.
#[derive(Default)]
pub struct Timeline {
    began: u64,
    /// When the program last got control back.
    resumed: u64,
    /// Of the latest call.
    start: u64,
    end: u64,
    /// When the present run of failed polls began.
    polling_since: Option<u64>,
    /// Computing, and time in the latest call, that no line holds yet.
    gap: u64,
    took: u64,
}

impl Timeline {
    pub fn starting_at(now: u64) -> Timeline {
        Timeline { began: now, resumed: now, ..Timeline::default() }
    }

    /// Whether a call that started then ran beside another thread's.
    pub fn overlaps(&self, start: u64) -> bool {
        start < self.end
    }

    pub fn enter(&mut self, start: u64, end: u64) {
        let pause = start.saturating_sub(self.resumed);
        self.polling_since.take_if(|_| pause >= TIGHT);
        if self.polling_since.is_none() {
            self.gap += pause;
        }
        (self.start, self.end, self.took) = (start, end, end - start);
    }

    /// The call was a test or a probe that found nothing.
    pub fn poll_failed(&mut self) {
        self.polling_since.get_or_insert(self.start);
        self.took = 0;
    }

    /// The call is what the failed polls before it were waiting for.
    pub fn poll_succeeded(&mut self) {
        if let Some(since) = self.polling_since {
            self.took = self.end.saturating_sub(since);
        }
    }

    pub fn take_gap(&mut self) -> u64 {
        take(&mut self.gap)
    }

    pub fn take_took(&mut self) -> u64 {
        self.polling_since = None;
        take(&mut self.took)
    }

    /// A call that wrote no line was local work.
    pub fn leave(&mut self, now: u64) {
        self.gap += take(&mut self.took);
        self.resumed = now;
    }

    pub fn elapsed(&self) -> u64 {
        self.end - self.began
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fail(timeline: &mut Timeline, start: u64, end: u64) {
        timeline.enter(start, end);
        timeline.poll_failed();
        timeline.leave(end + 10);
    }

    fn succeed(timeline: &mut Timeline, start: u64, end: u64) -> (u64, u64) {
        timeline.enter(start, end);
        timeline.poll_succeeded();
        let line = (timeline.take_gap(), timeline.take_took());
        timeline.leave(end + 10);
        line
    }

    #[test]
    fn a_tight_loop_is_one_wait() {
        let mut timeline = Timeline::starting_at(0);
        fail(&mut timeline, 1000, 1100);
        fail(&mut timeline, 1150, 1250);
        assert_eq!(succeed(&mut timeline, 1300, 1400), (1000, 400));
        assert_eq!(succeed(&mut timeline, 1430, 1500), (20, 70));
    }

    #[test]
    fn work_between_polls_is_computing_and_the_polls_are_not() {
        let mut timeline = Timeline::starting_at(0);
        fail(&mut timeline, 1000, 1100);
        fail(&mut timeline, 3110, 3200);
        assert_eq!(succeed(&mut timeline, 6210, 6300), (6000, 90));
    }

    #[test]
    fn a_call_without_a_line_is_computing_and_the_recorder_is_not() {
        let mut timeline = Timeline::starting_at(0);
        timeline.enter(100, 130);
        timeline.leave(50_000);
        assert_eq!(succeed(&mut timeline, 50_200, 50_300), (330, 100));
        assert_eq!(timeline.elapsed(), 50_300);
    }
}
