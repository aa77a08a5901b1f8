//! The analytic model for traces, which stands in for the simulator's engine.
//!
//! A connection is a flow that is on while it has a backlog. Between the edges of the bursts the
//! same flows are on, so a queueing model gives each a steady rate, and the delays follow from the
//! backlogs. No packet is followed, and the work does not grow with the size of a message.

mod demand;
mod flow;
mod waits;

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{BinaryHeap, VecDeque};

use rustc_hash::FxHashMap;
use slab::Slab;

use crate::model::Machine;
use crate::network::{HostId, Network};
use crate::scenario::Queueing;
use crate::sim::library::Carrier;
use crate::sim::{Delivery, Notice, Pacer, Usage};
use crate::{Bytes, Time};
use demand::Demand;
use flow::Flow;
use waits::Links;

/// Every edge of a burst may change the rates of all of them.
pub const MOST_FLOWS: usize = 1 << 14;
/// The rates settle in a few rounds. This ends the rare oscillation.
const MOST_SOLUTIONS_AT_ONCE: u32 = 12;

pub struct Bursts<'a> {
    /// Without the switches of the calibrated path, since each route has its own.
    machine: Machine,
    queueing: Queueing,
    links: Links<'a>,
    now: Time,
    agenda: BinaryHeap<Reverse<(Time, u64, Event)>>,
    scheduled: u64,
    notices: VecDeque<Notice>,
    messages: Slab<(u64, Delivery)>,
    sources: Vec<Source>,
    unsolved: VecDeque<HostId>,
    /// Counts the instants at which rates were solved.
    instant: u64,
    flows: usize,
    /// The demand of the last size, since most traffic repeats it.
    latest: Demand,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Wake(u64),
    Begin(usize),
    /// Counts only while it is the source's latest.
    Finish(HostId),
    Deliver(usize),
}

#[derive(Default)]
struct Source {
    flows: Vec<Flow>,
    /// For each connection that is on, the messages behind its first.
    backlogs: FxHashMap<Option<HostId>, VecDeque<usize>>,
    /// Messages of one packet take turns, where longer ones share. The first has its turn.
    lone: VecDeque<usize>,
    pacer: Pacer,
    /// The time in which each flow sends one packet, as of `solved_at`.
    cycle_ps: f64,
    solved_at: Time,
    finish: u64,
    is_unsolved: bool,
    solutions: (u64, u32),
}

impl<'a> Bursts<'a> {
    pub fn new(network: &'a Network, machine: &Machine, queueing: Queueing) -> Bursts<'a> {
        let machine = Machine { switches: 0, ..machine.clone() };
        Bursts {
            queueing,
            links: Links::new(network, &machine),
            now: Time::ZERO,
            agenda: BinaryHeap::new(),
            scheduled: 0,
            notices: VecDeque::new(),
            messages: Slab::new(),
            sources: network.graph().hosts().map(|_| Source::default()).collect(),
            unsolved: VecDeque::new(),
            instant: 0,
            flows: 0,
            latest: Demand::new(&machine, Bytes::ZERO),
            machine,
        }
    }

    /// Whether it has stopped for that reason.
    pub fn has_too_many_flows(&self) -> bool {
        self.flows > MOST_FLOWS
    }

    fn schedule(&mut self, time: Time, event: Event) -> u64 {
        self.scheduled += 1;
        self.agenda.push(Reverse((time.max(self.now), self.scheduled, event)));
        self.scheduled
    }

    fn demand(&mut self, id: usize) -> Demand {
        let size = self.messages[id].1.size;
        if self.latest.size != size {
            self.latest = Demand::new(&self.machine, size);
        }
        self.latest
    }

    fn connection(&self, to: HostId) -> Option<HostId> {
        (self.queueing == Queueing::PerConnection).then_some(to)
    }

    /// The message is now the first of its connection.
    fn reach_front(&mut self, id: usize) {
        let (demand, from) = (self.demand(id), self.messages[id].1.from);
        let source = &mut self.sources[from.index()];
        if demand.is_lone() {
            source.lone.push_back(id);
            if source.lone.len() > 1 {
                return;
            }
        }
        self.begin_after_gap(id);
    }

    fn begin_after_gap(&mut self, id: usize) {
        let (Demand { gap, lead, .. }, from) = (self.demand(id), self.messages[id].1.from);
        let pacer = &mut self.sources[from.index()].pacer;
        let start = self.now.max(pacer.next_start(lead));
        pacer.start(start, gap, lead);
        if start > self.now { _ = self.schedule(start, Event::Begin(id)) } else { self.begin(id) }
    }

    fn begin(&mut self, id: usize) {
        let (demand, Delivery { from, to, .. }) = (self.demand(id), self.messages[id].1);
        self.advance(from);
        let flow = self.links.open(id, (from, to), demand, self.now);
        self.sources[from.index()].flows.push(flow);
        self.flows += 1;
        self.unsettle(from);
    }

    fn finish(&mut self, host: HostId) {
        self.advance(host);
        let flows = &mut self.sources[host.index()].flows;
        let first = (0..flows.len()).min_by(|&a, &b| flows[a].left.total_cmp(&flows[b].left));
        let flow = flows.remove(first.expect("it was due to finish"));
        let (id, is_lone) = (flow.message, flow.demand.is_lone());
        let (token, delivery) = self.messages[id];
        self.notices.push_back(Notice::Sent { token });
        let tail = self.links.close(flow);
        self.schedule(self.now + tail, Event::Deliver(id));
        self.flows -= 1;
        self.unsettle(host);

        let (connection, source) = (self.connection(delivery.to), &mut self.sources[host.index()]);
        let behind = source.backlogs.get_mut(&connection).and_then(VecDeque::pop_front);
        if behind.is_none() {
            source.backlogs.remove(&connection);
        }
        if is_lone
            && source.lone.pop_front().is_some()
            && let Some(&next) = source.lone.front()
        {
            self.begin_after_gap(next);
        }
        behind.inspect(|&next| self.reach_front(next));
    }

    /// Brings a source's backlogs up to now.
    fn advance(&mut self, host: HostId) {
        let source = &mut self.sources[host.index()];
        let elapsed = self.now - std::mem::replace(&mut source.solved_at, self.now);
        if elapsed > Time::ZERO {
            let packets = elapsed.ps() as f64 / source.cycle_ps;
            source.flows.iter_mut().for_each(|flow| flow.send(packets));
        }
    }

    fn unsettle(&mut self, host: HostId) {
        if !std::mem::replace(&mut self.sources[host.index()].is_unsolved, true) {
            self.unsolved.push_back(host);
        }
    }

    /// Finds the rates again, from the sources that changed out to those that feel it.
    fn solve(&mut self) {
        self.instant += 1;
        let mut solved = Vec::new();
        loop {
            while let Some(host) = self.links.next_affected() {
                self.unsettle(host);
            }
            let Some(host) = self.unsolved.pop_front() else { break };
            self.advance(host);
            let source = &mut self.sources[host.index()];
            source.is_unsolved = false;
            if source.solutions.0 != self.instant {
                source.solutions = (self.instant, 0);
                solved.push(host);
            }
            source.solutions.1 += 1;
            if source.solutions.1 <= MOST_SOLUTIONS_AT_ONCE {
                source.cycle_ps = self.links.solve(host, &mut source.flows);
            }
        }
        for host in solved {
            let source = &self.sources[host.index()];
            let least = source.flows.iter().map(|flow| flow.left.max(0.0)).reduce(f64::min);
            let takes =
                least.map(|packets| Time::from_ps((packets * source.cycle_ps).round() as i64));
            let finish = takes
                .map(|takes| self.schedule(self.now + takes.min(Time::NEVER), Event::Finish(host)));
            self.sources[host.index()].finish = finish.unwrap_or(0);
        }
    }
}

impl Iterator for Bursts<'_> {
    type Item = Notice;

    fn next(&mut self) -> Option<Notice> {
        while self.notices.is_empty() && !self.has_too_many_flows() {
            if !self.unsolved.is_empty()
                && self.agenda.peek().is_none_or(|next| next.0.0 > self.now)
            {
                self.solve();
            }
            let Reverse((time, number, event)) = self.agenda.pop()?;
            if matches!(event, Event::Finish(host) if self.sources[host.index()].finish != number) {
                continue;
            }
            self.now = time;
            match event {
                Event::Wake(token) => return Some(Notice::Wake { token }),
                Event::Begin(id) => self.begin(id),
                Event::Finish(host) => self.finish(host),
                Event::Deliver(id) => {
                    let (token, delivery) = self.messages.remove(id);
                    return Some(Notice::Delivered { token, delivery });
                }
            }
        }
        self.notices.pop_front()
    }
}

impl Carrier for &mut Bursts<'_> {
    fn now(&self) -> Time {
        self.now
    }

    fn submit(&mut self, from: HostId, to: HostId, size: Bytes, token: u64, _: bool) {
        let delivery = Delivery { from, to, size, submitted: self.now, ..Delivery::default() };
        let (id, connection) = (self.messages.insert((token, delivery)), self.connection(to));
        match self.sources[from.index()].backlogs.entry(connection) {
            Entry::Occupied(backlog) => backlog.into_mut().push_back(id),
            Entry::Vacant(backlog) => {
                backlog.insert(VecDeque::new());
                self.reach_front(id);
            }
        }
    }

    fn wake_at(&mut self, time: Time, token: u64) {
        self.schedule(time, Event::Wake(token));
    }

    fn take_usage(&mut self) -> Usage {
        std::mem::take(&mut self.links.usage)
    }
}
