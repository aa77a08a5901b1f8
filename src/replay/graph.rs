//! Replays ranks whose tasks start as soon as those that they depend on allow.

use std::collections::VecDeque;

use slab::Slab;
use smallvec::SmallVec;

use super::job::{Job, Send, Stuck};
use crate::sim::library::{Carrier, News, Token};
use crate::sim::processor::Processor;
use crate::trace::{Operation, Reader, Step, Successor, Task};
use crate::{Rank, Result, Time};

/// A rank's tasks, from the oldest that is not finished to the last that anything has referred to.
struct Window<'a> {
    tasks: Reader<'a>,
    first: usize,
    nodes: VecDeque<Node>,
    processors: SmallVec<[Processor; 1]>,
}

struct Node {
    step: Step,
    processor: u8,
    is_finished: bool,
    waits_for: u32,
    successors: SmallVec<[Successor; 2]>,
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
        let (first, nodes, processors) = Default::default();
        Window { tasks: trace.reader(rank), first, nodes, processors }
    };
    let windows = ranks.clone().map(window).collect();
    let mut graphs = Graphs { job, windows, ready: VecDeque::new(), waiting: Slab::new() };
    for rank in ranks {
        let window = &mut graphs.windows[rank.index()];
        while window.load()?.is_some_and(|node| node.waits_for == 0) {
            graphs.ready.push_back(Place { rank, index: window.nodes.len() - 1 });
        }
    }
    loop {
        while let Some(place) = graphs.ready.pop_front() {
            graphs.start(place)?;
        }
        match graphs.job.library.next() {
            Some(News::Alarm(token) | News::Sent(token)) => {
                let (place, event) = graphs.waiting.remove(token as usize);
                graphs.happen(place, event)?;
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
    fn load(&mut self) -> Result<Option<&Node>> {
        let Some(Task { step, processor, predecessors, successors }) = self.tasks.read()? else {
            return Ok(None);
        };
        let mut list = SmallVec::with_capacity(successors as usize);
        for _ in 0..successors {
            list.extend(self.tasks.read()?);
        }
        list.reverse();
        let (is_finished, waits_for) = (false, predecessors);
        self.nodes.push_back(Node { step, processor, is_finished, waits_for, successors: list });
        Ok(self.nodes.back())
    }

    #[inline]
    fn node(&mut self, index: usize) -> &mut Node {
        &mut self.nodes[index - self.first]
    }
}

impl<C: Carrier> Graphs<'_, '_, C> {
    fn processor(&mut self, place: Place) -> &mut Processor {
        let window = &mut self.windows[place.rank.index()];
        let number = usize::from(window.node(place.index).processor);
        if number >= window.processors.len() {
            window.processors.resize(number + 1, Processor::default());
        }
        &mut window.processors[number]
    }

    fn start(&mut self, place: Place) -> Result<()> {
        let (from, now) = (place.rank, self.job.library.now());
        let start = self.processor(place).book(now, Time::ZERO);
        let Step { line, ref operation } = self.windows[from.index()].node(place.index).step;
        let (end, is_open) = match *operation {
            Operation::Compute(time) => (self.job.compute(from, start, time)?, false),
            Operation::Send { to, size, label, completion, .. } => {
                let send = Send { line, from, to, size, label, completion, queued: Time::ZERO };
                self.job.send(send, start, self.waiting.vacant_key() as Token)?
            }
            Operation::Receive { from: sender, label, .. } => {
                let token = self.waiting.insert((place, Event::Finish)) as Token;
                self.job.library.receive(from, sender, label, now, token);
                return self.happen(place, Event::Start);
            }
            _ => unreachable!("a graph has no other tasks"),
        };
        if is_open {
            self.waiting.insert((place, Event::Finish));
        }
        self.processor(place).book(now, end - start);
        let node = self.windows[from.index()].node(place.index);
        if node.successors.iter().any(|successor| successor.on_start) {
            self.happen_at(start, place, Event::Start)?;
        }
        if is_open { Ok(()) } else { self.happen_at(end, place, Event::Finish) }
    }

    fn happen_at(&mut self, time: Time, place: Place, event: Event) -> Result<()> {
        // What no task waits for needs no alarm.
        if time <= self.job.library.now()
            || self.windows[place.rank.index()].node(place.index).successors.is_empty()
        {
            self.job.reach(place.rank, time);
            return self.happen(place, event);
        }
        self.job.library.set_alarm(time, self.waiting.insert((place, event)) as Token);
        Ok(())
    }

    fn happen(&mut self, Place { rank, index }: Place, event: Event) -> Result<()> {
        let (window, is_start) = (&mut self.windows[rank.index()], matches!(event, Event::Start));
        for number in 0..window.node(index).successors.len() {
            let Successor { distance, on_start } = window.node(index).successors[number];
            if on_start == is_start {
                let index = index + distance as usize;
                while index >= window.first + window.nodes.len() {
                    window.load()?.expect("a successor is in the stream");
                }
                window.node(index).waits_for -= 1;
                self.ready
                    .extend((window.node(index).waits_for == 0).then_some(Place { rank, index }));
            }
        }
        if !is_start {
            window.node(index).is_finished = true;
            while window.nodes.pop_front_if(|node| node.is_finished).is_some() {
                window.first += 1;
            }
            self.job.reach(rank, self.job.library.now());
        }
        Ok(())
    }

    fn check_ended(mut self) -> Result<()> {
        let stuck = |(_, &(Place { rank, index }, _)): (usize, &(Place, Event))| {
            let Step { line, ref operation } = self.windows[rank.index()].node(index).step;
            match *operation {
                Operation::Send { to, label, .. } => {
                    Stuck { rank, line, is_send: true, peer: Some(to), label }
                }
                Operation::Receive { from, label, .. } => {
                    Stuck { rank, line, is_send: false, peer: from, label }
                }
                _ => unreachable!("computing always ends"),
            }
        };
        let stuck = self.waiting.iter().map(stuck).collect();
        self.job.check_stuck(stuck, |rank| self.windows[rank.index()].nodes.is_empty())
    }
}
