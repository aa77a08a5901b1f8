//! Replays ranks whose tasks start as soon as those that they depend on allow.

use std::collections::VecDeque;

use slab::Slab;
use smallvec::SmallVec;

use super::job::{Job, Send, Stuck};
use crate::sim::library::{Carrier, News, Token};
use crate::sim::processor::Processor;
use crate::trace::{Completion, Reader, Successor, Task, Work};
use crate::{Rank, Result, Time};

/// A rank's tasks, from the oldest that is not finished to the last that anything has referred to.
struct Window<'a> {
    stream: Reader<'a>,
    first: usize,
    /// `None` once finished. Each counts the predecessors that it still waits for.
    tasks: VecDeque<Option<Task>>,
    processors: SmallVec<[Processor; 1]>,
}

#[derive(Clone, Copy)]
struct Place {
    rank: Rank,
    index: usize,
}

#[derive(Clone, Copy)]
enum Event {
    Start,
    Finish,
}

struct Graphs<'a, 'j, C> {
    job: &'j mut Job<'a, C>,
    windows: Vec<Window<'a>>,
    ready: VecDeque<Place>,
    /// The tasks that wait for the library or an alarm, and what that will mean.
    waiting: Slab<(Place, Event)>,
}

pub fn run(job: &mut Job<impl Carrier>) -> Result<()> {
    let (trace, ranks) = (job.trace, (0..job.trace.ranks()).map(Rank));
    let window = |rank| {
        let (first, tasks, processors) = Default::default();
        Window { stream: trace.reader(rank), first, tasks, processors }
    };
    let windows = ranks.clone().map(window).collect();
    let mut graphs = Graphs { job, windows, ready: VecDeque::new(), waiting: Slab::new() };
    for rank in ranks {
        let window = &mut graphs.windows[rank.index()];
        while window.load()?.is_some_and(|task| task.predecessors == 0) {
            graphs.ready.push_back(Place { rank, index: window.tasks.len() - 1 });
        }
    }
    loop {
        while let Some(place) = graphs.ready.pop_front() {
            graphs.start(place)?;
        }
        match graphs.job.library.next() {
            Some(News::Alarm(token) | News::Sent(token)) => {
                let (place, event) = graphs.waiting.remove(token as usize);
                graphs.happen(graphs.job.library.now(), place, event)?;
            }
            Some(News::Received(token, arrival)) => {
                let (place, _) = graphs.waiting.remove(token as usize);
                let work = graphs.job.receive(&arrival, Time::ZERO);
                let now = graphs.job.library.now();
                // A message that costs nothing need not wait for the end of some computing.
                let start =
                    if work == Time::ZERO { now } else { graphs.processor(place).book(now, work) };
                graphs.happen_at(start + work, place, Event::Finish)?;
            }
            Some(News::Drained(_)) => {}
            None => return graphs.check_ended(),
        }
    }
}

impl Window<'_> {
    fn load(&mut self) -> Result<Option<&Task>> {
        let Some(task) = self.stream.read()? else { return Ok(None) };
        Ok(self.tasks.push_back_mut(Some(task)).as_ref())
    }

    #[inline]
    fn task(&mut self, index: usize) -> &mut Task {
        self.tasks[index - self.first].as_mut().expect("it is not finished")
    }
}

impl<C: Carrier> Graphs<'_, '_, C> {
    fn task(&mut self, place: Place) -> &Task {
        self.windows[place.rank.index()].task(place.index)
    }

    fn processor(&mut self, place: Place) -> &mut Processor {
        let window = &mut self.windows[place.rank.index()];
        let number = usize::from(window.task(place.index).processor);
        if number >= window.processors.len() {
            window.processors.resize(number + 1, Processor::default());
        }
        &mut window.processors[number]
    }

    fn start(&mut self, place: Place) -> Result<()> {
        let (from, now) = (place.rank, self.job.library.now());
        let start = self.processor(place).book(now, Time::ZERO);
        let &Task { line, work, .. } = self.task(place);
        let (end, is_open) = match work {
            Work::Compute(time) => (self.job.compute(from, start, time)?, false),
            Work::Send { to, size, label } => {
                let completion = Completion::Standard;
                let send = Send { line, from, to, size, label, completion, queued: Time::ZERO };
                self.job.send(send, start, self.waiting.vacant_key() as Token)?
            }
            Work::Receive { from: sender, label } => {
                let token = self.waiting.insert((place, Event::Finish)) as Token;
                self.job.library.receive(from, sender, label, now, token);
                return self.happen(now, place, Event::Start);
            }
        };
        if is_open {
            self.waiting.insert((place, Event::Finish));
        }
        self.processor(place).book(now, end - start);
        if self.task(place).successors.iter().any(|successor| successor.on_start) {
            self.happen_at(start, place, Event::Start)?;
        }
        if is_open { Ok(()) } else { self.happen_at(end, place, Event::Finish) }
    }

    fn happen_at(&mut self, time: Time, place: Place, event: Event) -> Result<()> {
        // What no task waits for needs no alarm.
        if time <= self.job.library.now() || self.task(place).successors.is_empty() {
            return self.happen(time, place, event);
        }
        self.job.library.set_alarm(time, self.waiting.insert((place, event)) as Token);
        Ok(())
    }

    fn happen(&mut self, time: Time, Place { rank, index }: Place, event: Event) -> Result<()> {
        let (window, is_start) = (&mut self.windows[rank.index()], matches!(event, Event::Start));
        for number in 0..window.task(index).successors.len() {
            let Successor { distance, on_start } = window.task(index).successors[number];
            if on_start == is_start {
                let index = index + distance as usize;
                while index >= window.first + window.tasks.len() {
                    window.load()?.expect("a successor is in the stream");
                }
                let left = &mut window.task(index).predecessors;
                *left -= 1;
                if *left == 0 {
                    self.ready.push_back(Place { rank, index });
                }
            }
        }
        if !is_start {
            window.tasks[index - window.first] = None;
            while window.tasks.pop_front_if(|task| task.is_none()).is_some() {
                window.first += 1;
            }
            self.job.reach(rank, time);
        }
        Ok(())
    }

    fn check_ended(mut self) -> Result<()> {
        let stuck = |(_, &(Place { rank, index }, _)): (usize, &(Place, Event))| {
            let Task { line, work, .. } = *self.windows[rank.index()].task(index);
            match work {
                Work::Send { to, label, .. } => {
                    Stuck { rank, line, is_send: true, peer: Some(to), label }
                }
                Work::Receive { from, label } => {
                    Stuck { rank, line, is_send: false, peer: from, label }
                }
                Work::Compute(_) => unreachable!("computing always ends"),
            }
        };
        let stuck = self.waiting.iter().map(stuck).collect();
        self.job.check_stuck(stuck, |rank| self.windows[rank.index()].tasks.is_empty())
    }
}
