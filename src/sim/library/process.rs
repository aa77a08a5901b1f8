//! What the library keeps about each rank.

use std::collections::VecDeque;
use std::ops::Range;

use crate::Time;

#[derive(Clone, Default)]
pub struct Process {
    /// When it is outside the library, in order. Its clock runs ahead, so several may be to come.
    absences: VecDeque<Range<Time>>,
    /// When its messages to its own host will have been copied.
    pub copied_at: Time,
    /// Its messages that are not delivered and wait for no receive.
    pub backlog: u32,
    /// The latest stretch of time in which it had messages under way.
    pub sending: (Time, Time),
}

impl Process {
    pub fn note_sending(&mut self, start: Time, end: Time) {
        let (since, until) = self.sending;
        self.sending = if start > until { (start, end) } else { (since, until.max(end)) };
    }

    pub fn note_absence(&mut self, absence: Range<Time>, now: Time) {
        while self.absences.pop_front_if(|over| over.end <= now).is_some() {}
        match self.absences.back_mut() {
            _ if absence.is_empty() => {}
            Some(last) if last.end >= absence.start => last.end = last.end.max(absence.end),
            _ => self.absences.push_back(absence),
        }
    }

    /// The first time from now on at which it can serve a handshake.
    pub fn attends_at(&self, now: Time) -> Time {
        let next = self.absences.iter().find(|absence| absence.end > now);
        next.filter(|absence| absence.start <= now).map_or(now, |absence| absence.end)
    }
}
