//! Replays a timed table: each message at its time, whatever became of the others.

use super::job::{Job, Send, UNWATCHED, within_limit};
use crate::sim::library::{Carrier, News};
use crate::sim::processor::Processor;
use crate::trace::{Completion, Label, TimedSend};
use crate::{Rank, Result, Time};

pub fn run(job: &mut Job<impl Carrier>) -> Result<()> {
    let mut processors = vec![Processor::default(); job.trace.ranks() as usize];
    let mut rows = job.trace.reader(Rank(0));
    let (mut next, mut due) = (rows.read::<TimedSend>()?, Time::ZERO);
    job.library.set_alarm(due, 0);
    while let Some(news) = job.library.next() {
        let now = job.library.now();
        match news {
            News::Alarm(_) => {
                while let Some(row) = next.filter(|_| due <= now) {
                    send(job, row, &mut processors[row.from.index()])?;
                    next = rows.read()?;
                    due = within_limit(due + next.map_or(Time::ZERO, |row| job.scaled(row.gap)))?;
                }
                next.inspect(|_| job.library.set_alarm(due, 0));
            }
            News::Sent(_) | News::Drained(_) => {}
            News::Received(_, arrival) => {
                let processor = &mut processors[arrival.to.index()];
                let start = processor.book(now, Time::ZERO);
                let work = job.receive(&arrival, start - now);
                job.reach(arrival.to, processor.book(now, work) + work);
            }
        }
    }
    Ok(())
}

fn send(job: &mut Job<impl Carrier>, row: TimedSend, processor: &mut Processor) -> Result<()> {
    let TimedSend { line, from, to, size, .. } = row;
    let (now, label, completion) = (job.library.now(), Label::default(), Completion::Standard);
    let start = processor.book(now, Time::ZERO);
    job.library.receive(to, Some(from), label, now, 0);
    let send = Send { line, from, to, size, label, completion, queued: start - now };
    let (end, _) = job.send(send, start, UNWATCHED)?;
    processor.book(now, end - start);
    job.reach(from, end);
    Ok(())
}
