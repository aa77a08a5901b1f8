//! The processors and the message-passing library, on top of the simulator's interfaces.
//!
//! Each rank keeps its own time, which may run ahead of the engine's. It waits for the engine
//! only to learn what it cannot know yet, such as when a message arrives.

use std::collections::VecDeque;

use slab::Slab;

use super::Simulated;
use super::noise::Noise;
use crate::model::{Machine, Stage};
use crate::network::HostId;
use crate::sim::{Engine, Notice, Options};
use crate::{Bytes, Rank, Time};

#[derive(Clone, Copy)]
struct Message {
    from: Rank,
    to: Rank,
    size: Bytes,
    /// Its request has been answered, or it needs none.
    cleared: bool,
    delivered: Option<Time>,
}

#[derive(Clone, Copy)]
struct Receive {
    from: Option<Rank>,
    posted: Time,
    message: Option<usize>,
}

#[derive(Default)]
struct Process {
    time: Time,
    /// Its clock read `.1` at time `.0`, and has gained on true time at `drift` since.
    clock_origin: (Time, Time),
    drift: f64,
    blocked: bool,
    /// Each outstanding send, and when its buffer was free again.
    sends: VecDeque<(usize, Option<Time>)>,
    receives: VecDeque<Receive>,
    /// The most receives outstanding since there were none. They share each poll.
    batch: usize,
    unexpected: VecDeque<usize>,
    mail: Vec<(Rank, Time, Vec<u8>)>,
}

/// Tokens from here on are alarms of ranks; those below are messages.
const ALARM: u64 = 1 << 62;

pub struct World<'a> {
    machine: &'a Machine,
    engine: Engine<'a>,
    noise: Noise,
    processes: Vec<Process>,
    messages: Slab<Message>,
    runnable: VecDeque<Rank>,
}

impl<'a> World<'a> {
    pub fn new(simulated: &Simulated<'a>) -> World<'a> {
        let &Simulated { machine, network, noise, seed } = simulated;
        let ranks = 0..network.host_count();
        World {
            machine,
            engine: Engine::new(
                network,
                machine,
                Options { seed, drifting_scan: true, ..Options::default() },
            ),
            noise: Noise::new(noise, machine.message(Bytes::ZERO).one_way, seed),
            processes: ranks.clone().map(|_| Process::default()).collect(),
            messages: Slab::new(),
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
        self.engine.wake_at(time, ALARM + u64::from(rank.0));
        time
    }

    pub fn start_send(&mut self, from: Rank, to: Rank, size: Bytes) {
        let costs = self.machine.costs(size);
        let (overhead, departure) = (costs[Stage::SendOverhead].at(size), costs.departure(size));
        let busy = self.noise.work(overhead);
        let cleared = !self.machine.is_rendezvous(size);
        let id = self.messages.insert(Message { from, to, size, cleared, delivered: None });
        let process = self.process(from);
        let leaves = process.time + (busy - (overhead - departure).into()).max(Time::ZERO);
        process.time += busy;
        process.sends.push_back((id, cleared.then_some(leaves)));
        self.engine.wake_at(leaves + self.half_handshake(id), id as u64);
    }

    /// Whether the oldest send has finished by `deadline`, or `None` if that is not known yet.
    pub fn finish_send(&mut self, rank: Rank, deadline: Time) -> Option<bool> {
        let now = self.engine.now();
        let process = self.process(rank);
        let done = process.sends[0].1;
        process.time = process.time.max(done.or((now >= deadline).then_some(deadline))?);
        Some(done.and_then(|_| process.sends.pop_front()).is_some())
    }

    pub fn start_receive(&mut self, rank: Rank, from: Option<Rank>) {
        let (process, messages) = (&mut self.processes[rank.index()], &self.messages);
        let waiting = process
            .unexpected
            .iter()
            .position(|&id| from.is_none_or(|from| from == messages[id].from));
        let message = waiting.and_then(|index| process.unexpected.remove(index));
        let posted = process.time;
        process.batch = if process.receives.is_empty() {
            1
        } else {
            process.batch.max(process.receives.len() + 1)
        };
        process.receives.push_back(Receive { from, posted, message });
        if let Some(id) = message {
            self.answer(id, posted);
        }
    }

    pub fn finish_receive(&mut self, rank: Rank) -> Option<Rank> {
        let process = &mut self.processes[rank.index()];
        let id = process.receives[0].message?;
        let delivered = self.messages[id].delivered?;
        let Message { from, size, .. } = self.messages.remove(id);
        process.receives.pop_front();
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
            match self.engine.next().expect("the experiments do not deadlock") {
                Notice::Wake { token: token @ ALARM.. } => self.wake(Rank((token - ALARM) as u32)),
                Notice::Wake { token } => match self.messages[token as usize] {
                    Message { cleared: false, .. } => self.announce(token as usize),
                    Message { from, to, size, .. } => {
                        self.engine.submit(HostId(from.0), HostId(to.0), size, token)
                    }
                },
                Notice::Sent { token } => self.release_buffer(token as usize),
                Notice::Delivered { token, .. } => self.deliver(token as usize),
            }
        }
    }

    /// The request and its answer each take half the handshake.
    fn half_handshake(&self, id: usize) -> Time {
        match self.messages[id] {
            Message { cleared: true, .. } => Time::ZERO,
            Message { size, .. } => (self.machine.costs(size)[Stage::Handshake].fixed * 0.5).into(),
        }
    }

    /// The receiver learns of a message: it takes the oldest receive that fits, or waits for one.
    fn announce(&mut self, id: usize) {
        let Message { from, to, .. } = self.messages[id];
        let process = self.process(to);
        let fits = |receive: &&mut Receive| {
            receive.message.is_none() && receive.from.is_none_or(|f| f == from)
        };
        match process.receives.iter_mut().find(fits) {
            Some(receive) => {
                receive.message = Some(id);
                let posted = receive.posted;
                self.answer(id, posted);
            }
            None => process.unexpected.push_back(id),
        }
    }

    fn answer(&mut self, id: usize, posted: Time) {
        if !self.messages[id].cleared {
            self.engine.wake_at(posted.max(self.engine.now()) + self.half_handshake(id), id as u64);
            self.messages[id].cleared = true;
        }
    }

    fn release_buffer(&mut self, id: usize) {
        let (Message { from, size, .. }, now) = (self.messages[id], self.engine.now());
        if self.machine.is_rendezvous(size) {
            let mut sends = self.process(from).sends.iter_mut();
            sends.find(|send| **send == (id, None)).expect("it is outstanding").1 = Some(now);
            self.wake(from);
        }
    }

    fn deliver(&mut self, id: usize) {
        self.messages[id].delivered = Some(self.engine.now());
        let Message { to, size, .. } = self.messages[id];
        if !self.machine.is_rendezvous(size) {
            self.announce(id);
        }
        self.wake(to);
    }
}
