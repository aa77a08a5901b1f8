//! The ranks' processors, with their noise and their clocks, on top of the simulated library.

use std::collections::VecDeque;

use slab::Slab;

use super::Simulated;
use super::noise::Noise;
use crate::model::{Machine, Stage};
use crate::network::HostId;
use crate::sim::library::{Arrival, Library, News, Outgoing, Paths, Token};
use crate::sim::{Engine, Options};
use crate::trace::Label;
use crate::{Bytes, Rank, Time};

#[derive(Default)]
struct Process {
    time: Time,
    /// Its clock read `.1` at time `.0`, and has gained on true time at `drift` since.
    clock_origin: (Time, Time),
    drift: f64,
    blocked: bool,
    sends: VecDeque<Token>,
    receives: VecDeque<Token>,
    /// The most receives outstanding since there were none. They share each poll.
    batch: usize,

    mail: Vec<(Rank, Time, Vec<u8>)>,
}

pub struct World<'a> {
    machine: &'a Machine,
    library: Library<'a, Engine<'a>>,
    noise: Noise,
    processes: Vec<Process>,
    /// Each outstanding send's rank, and when its buffer was free again.
    sends: Slab<(Rank, Option<Time>)>,
    receives: Slab<Option<Arrival>>,
    runnable: VecDeque<Rank>,
}

impl<'a> World<'a> {
    pub fn new(simulated: &Simulated<'a>, placement: &'a [HostId]) -> World<'a> {
        let &Simulated { machine, network, noise, seed } = simulated;
        let ranks = 0..network.host_count();
        let options = Options { seed, drifting_scan: true, ..Options::default() };
        let paths = Paths { machine, local: None, placement };
        World {
            machine,
            library: Library::new(Engine::new(network, machine, options), paths),
            noise: Noise::new(noise, machine.message(Bytes::ZERO).one_way, seed),
            processes: ranks.clone().map(|_| Process::default()).collect(),
            sends: Slab::new(),
            receives: Slab::new(),
            runnable: ranks.skip(1).map(Rank).collect(),
        }
    }

    fn process(&mut self, rank: Rank) -> &mut Process {
        &mut self.processes[rank.index()]
    }

    pub fn clock(&self, rank: Rank) -> Time {
        let Process { time, clock_origin: (since, reading), drift, .. } =
            self.processes[rank.index()];
        reading + (time - since) * (1.0 + drift)
    }

    pub fn begin_trial(&mut self, rank: Rank) {
        let (reading, rate) = (self.clock(rank), self.noise.clock_rate());
        let process = self.process(rank);
        (process.clock_origin, process.drift) = ((process.time, reading), rate - 1.0);
    }

    pub fn spin(&mut self, rank: Rank, delay: Time) {
        let process = self.process(rank);
        process.time += delay * (1.0 + process.drift).recip();
    }

    /// Wakes the rank when its clock reads `reading`, and returns the true time of that.
    pub fn set_alarm(&mut self, rank: Rank, reading: Time) -> Time {
        let time = self.processes[rank.index()].time + (reading - self.clock(rank));
        self.library.set_alarm(time, rank.0);
        time
    }

    pub fn start_send(&mut self, from: Rank, to: Rank, size: Bytes) {
        let costs = self.machine.costs(size);
        let (overhead, departure) = (costs[Stage::SendOverhead].at(size), costs.departure(size));
        let busy = self.noise.work(overhead);
        let is_rendezvous = self.machine.is_rendezvous(size);
        let process = &mut self.processes[from.index()];
        let (begun, label, line) = (process.time, Label::default(), 0);
        let leaves = begun + (busy - (overhead - departure).into()).max(Time::ZERO);
        let token = self.sends.insert((from, (!is_rendezvous).then_some(leaves))) as Token;
        process.time += busy;
        process.sends.push_back(token);
        self.library.send(Outgoing {
            from,
            to,
            size,
            label,
            begun,
            leaves,
            is_rendezvous,
            token,
            line,
        });
    }

    /// Whether the oldest send has finished by `deadline`, or `None` if that is not known yet.
    pub fn finish_send(&mut self, rank: Rank, deadline: Time) -> Option<bool> {
        let (now, process) = (self.library.now(), &mut self.processes[rank.index()]);
        let done = self.sends[process.sends[0] as usize].1;
        process.time = process.time.max(done.or((now >= deadline).then_some(deadline))?);
        let finished = done.and_then(|_| process.sends.pop_front());
        Some(finished.map(|token| self.sends.remove(token as usize)).is_some())
    }

    pub fn start_receive(&mut self, rank: Rank, from: Option<Rank>) {
        let (token, process) =
            (self.receives.insert(None) as Token, &mut self.processes[rank.index()]);
        let earlier = if process.receives.is_empty() { 0 } else { process.batch };
        process.receives.push_back(token);
        process.batch = earlier.max(process.receives.len());
        self.library.receive(rank, from, Label::default(), process.time, token);
        // If its message is there already, the rank need not stop for it.
        while let Some(news) = self.library.take_news() {
            self.note(news);
        }
    }

    pub fn finish_receive(&mut self, rank: Rank) -> Option<Rank> {
        let process = &mut self.processes[rank.index()];
        let Arrival { from, size, at: delivered, .. } =
            self.receives[process.receives[0] as usize]?;
        self.receives.remove(process.receives.pop_front()? as usize);
        let costs = self.machine.costs(size);
        let polled =
            process.time + (costs[Stage::Poll].at(size) * (process.batch as f64).recip()).into();
        process.time =
            polled.max(delivered) + self.noise.work(costs[Stage::ReceiveOverhead].at(size));
        Some(from)
    }

    /// Control messages take no time and no part of the network.
    pub fn tell(&mut self, from: Rank, to: Rank, message: &[u8]) {
        let time = self.process(from).time;
        self.process(to).mail.push((from, time, message.to_vec()));
        self.wake(to);
    }

    pub fn hear(&mut self, rank: Rank, from: Rank) -> Option<Vec<u8>> {
        let process = self.process(rank);
        let (_, time, message) =
            process.mail.remove(process.mail.iter().position(|mail| mail.0 == from)?);
        process.time = process.time.max(time);
        Some(message)
    }

    pub fn block(&mut self, rank: Rank) {
        self.process(rank).blocked = true;
    }

    fn wake(&mut self, rank: Rank) {
        if std::mem::take(&mut self.process(rank).blocked) {
            self.runnable.push_back(rank);
        }
    }

    /// Runs the network until some rank has news.
    pub fn next_to_run(&mut self) -> Rank {
        loop {
            if let Some(rank) = self.runnable.pop_front() {
                return rank;
            }
            let news = self.library.next().expect("the experiments do not deadlock");
            self.note(news);
        }
    }

    fn note(&mut self, news: News) {
        let rank = match news {
            News::Alarm(rank) => Rank(rank),
            News::Drained(_) => return,
            News::Sent(token) => {
                let (rank, done) = &mut self.sends[token as usize];
                *done = Some(self.library.now());
                *rank
            }
            News::Received(token, arrival) => self.receives[token as usize].insert(arrival).to,
        };
        self.wake(rank);
    }
}
