//! Makes the messages of a scenario's flows, and charges the ranks' processors for them.
//!
//! A flow that falls far behind stops making messages, and makes them later with the times they
//! were due. So overload costs no memory, and the delays are those of an unbounded queue.

use rand::{Rng, RngExt, SeedableRng};
use slab::Slab;

use super::processor::{HostCost, Processor};
use super::{Arbiter, Engine, Notice, Options, Random, Record};
use crate::model::Stage;
use crate::scenario::{Load, Scenario};
use crate::{Bytes, Error, Rank, Result, Time};

/// How many messages of open flows may be queued: of all together, and of one.
const MOST_QUEUED: usize = 1 << 21;
const MOST_OF_ONE_FLOW: usize = 4096;
const MOST_UNDER_WAY: usize = 1 << 23;

/// The meaning of a timer. The rest of its token is the index of a flow or a journey.
mod timer {
    pub const KINDS: u64 = 4;
    pub const DUE: u64 = 0;
    pub const DEPARTS: u64 = 1;
    pub const ARRIVES_LOCALLY: u64 = 2;
    pub const RECEIVED: u64 = 3;
}

struct Source {
    /// Absent for a greedy flow.
    interval_ps: Option<f64>,
    largest: Bytes,
    next_due: Time,
    has_timer: bool,
    under_way: usize,
    limit: usize,
    is_acknowledged: bool,
}

struct Journey {
    record: Record,
    from: Rank,
    created: Time,
    poll: Time,
    receive: Time,
    is_ack: bool,
}

pub struct Driver<'a> {
    pub scenario: &'a Scenario,
    pub engine: Engine<'a>,
    random: Random,
    sources: Vec<Source>,
    processors: Vec<Processor>,
    /// By rank: the receives that share a poll.
    outstanding: Vec<f64>,
    journeys: Slab<Journey>,
    /// The cost of the last size sent over the network, since most traffic repeats it.
    latest_cost: HostCost,
}

impl<'a> Driver<'a> {
    pub fn new(scenario: &'a Scenario, load: Load, seed: u64) -> Driver<'a> {
        let workload = &scenario.workload;
        let mut random = Random::seed_from_u64(seed);
        let options =
            Options { seed: random.next_u64(), queueing: workload.queueing, drifting_scan: false };
        let mut engine = Engine::new(&scenario.network, &scenario.machine, options);
        let queued = (MOST_QUEUED / workload.flows.len()).min(MOST_OF_ONE_FLOW);
        let sources = workload.flows.iter().enumerate().map(|(index, flow)| {
            let interval_ps = interval_ps(scenario, index, load);
            let costs = scenario.machine.costs(flow.size.at(1.0));
            let flight =
                costs[Stage::Latency].at(flow.size.at(1.0)) + costs[Stage::Handshake].fixed;
            // Twice the mean, so that the limit never holds back a flow that only has far to go.
            let in_flight = interval_ps.map_or(0.0, |interval| 2.0 * flight.0 * 1e6 / interval);
            let open_limit = queued + (in_flight as usize).min(MOST_UNDER_WAY);
            // Flows of fixed spacing must not start in step.
            let next_due = whole_ps(interval_ps.unwrap_or(0.0) * random.random::<f64>());
            engine.wake_at(next_due, token(timer::DUE, index));
            Source {
                interval_ps,
                largest: flow.size.at(flow.size.law.ceiling()),
                next_due,
                has_timer: true,
                under_way: 0,
                limit: flow.window.map_or(open_limit, |window| window as usize),
                is_acknowledged: flow.window.is_some(),
            }
        });
        Driver {
            scenario,
            sources: sources.collect(),
            engine,
            random,
            processors: vec![Processor::default(); workload.placement.len()],
            outstanding: workload.outstanding(),
            journeys: Slab::new(),
            latest_cost: HostCost::new(&scenario.machine, Bytes::ZERO),
        }
    }

    pub fn with_arbiter(self, arbiter: Box<dyn Arbiter + 'a>) -> Driver<'a> {
        Driver { engine: self.engine.with_arbiter(arbiter), ..self }
    }

    /// Changes the rates from each flow's next message on.
    pub fn set_load(&mut self, load: Load) {
        for (index, source) in self.sources.iter_mut().enumerate() {
            source.interval_ps = interval_ps(self.scenario, index, load);
        }
    }

    pub fn check_memory(&self) -> Result<()> {
        if self.sources.iter().map(|source| source.limit).sum::<usize>() > MOST_UNDER_WAY {
            let problem = format!("more than {MOST_UNDER_WAY} messages could be under way at once");
            return Err(Error::new(problem, "give a lower --load or a larger --size"));
        }
        Ok(())
    }

    /// For each flow, how many messages are due and not yet through.
    pub fn backlogs(&self) -> Vec<f64> {
        let backlog = |source: &Source| {
            let late_ps = (self.engine.now() - source.next_due).ps().max(0) as f64;
            source.interval_ps.map_or(0.0, |interval| source.under_way as f64 + late_ps / interval)
        };
        self.sources.iter().map(backlog).collect()
    }

    /// How long each rank's processor has worked since the last call.
    pub fn take_processor_times(&mut self) -> Vec<Time> {
        self.processors.iter_mut().map(|processor| std::mem::take(&mut processor.busy)).collect()
    }

    /// Runs until a message is received, unless the clock passes `horizon` first.
    pub fn next_before(&mut self, horizon: Time) -> Option<Record> {
        loop {
            let record = match self.engine.next().filter(|_| self.engine.now() < horizon)? {
                Notice::Sent { .. } => None,
                Notice::Wake { token } => {
                    self.wake(token % timer::KINDS, (token / timer::KINDS) as usize)
                }
                Notice::Delivered { token, delivery } => {
                    let record = &mut self.journeys[token as usize].record;
                    record.source_queue += delivery.queued;
                    record.setup = delivery.connected - delivery.entered;
                    self.arrive(token as usize)
                }
            };
            if record.is_some() {
                return record;
            }
        }
    }

    fn wake(&mut self, kind: u64, index: usize) -> Option<Record> {
        match kind {
            timer::DUE => {
                self.sources[index].has_timer = false;
                self.offer(index);
            }
            timer::DEPARTS => self.depart(index),
            timer::ARRIVES_LOCALLY => return self.arrive(index),
            _ => return self.complete(index),
        }
        None
    }

    /// Sends the flow's messages that are due, as far as its limit allows.
    fn offer(&mut self, index: usize) {
        let (workload, now) = (&self.scenario.workload, self.engine.now());
        let flow = &workload.flows[index];
        loop {
            let source = &mut self.sources[index];
            if source.under_way == source.limit {
                return;
            }
            if source.next_due > now {
                source.has_timer = true;
                return self.engine.wake_at(source.next_due, token(timer::DUE, index));
            }
            source.under_way += 1;
            let created = source.interval_ps.map_or(now, |interval| {
                let next =
                    source.next_due + whole_ps(interval * flow.spacing.sample(&mut self.random));
                std::mem::replace(&mut source.next_due, next)
            });
            let size = flow.size.at(flow.size.law.sample(&mut self.random)).min(source.largest);
            let except = (!workload.to_self).then_some(flow.from);
            let to = flow.to.sample(workload.ranks(), except, &mut self.random);
            self.send(
                flow.from,
                Record { flow: index, to, size, ..Record::default() },
                created,
                false,
            );
        }
    }

    fn send(&mut self, from: Rank, mut record: Record, created: Time, is_ack: bool) {
        let (workload, now) = (&self.scenario.workload, self.engine.now());
        let local =
            workload.local.as_ref().filter(|_| workload.host(from) == workload.host(record.to));
        if self.latest_cost.size != record.size {
            self.latest_cost = HostCost::new(&self.scenario.machine, record.size);
        }
        let cost = local.map_or(self.latest_cost, |machine| HostCost::new(machine, record.size));
        let start = self.processors[from.index()].book(now, cost.send);
        (record.packets, record.source_queue) = (cost.packets, start - created);
        // Without a window, nothing limits how many receives share it.
        let poll = match self.sources[record.flow].is_acknowledged {
            true => cost.poll * self.outstanding[record.to.index()].recip(),
            false => Time::ZERO,
        };
        let id = self.journeys.insert(Journey {
            record,
            from,
            created,
            poll,
            receive: cost.receive,
            is_ack,
        });
        match local {
            Some(machine) => {
                let arrives = start + cost.departure() + cost.flight(machine);
                self.engine.wake_at(arrives, token(timer::ARRIVES_LOCALLY, id));
            }
            None if start + cost.departure() == now => self.depart(id),
            None => self.engine.wake_at(start + cost.departure(), token(timer::DEPARTS, id)),
        }
    }

    fn depart(&mut self, id: usize) {
        let (workload, Journey { record, from, .. }) =
            (&self.scenario.workload, &self.journeys[id]);
        let [from, to] = [*from, record.to].map(|rank| workload.host(rank));
        self.engine.submit_telling(from, to, record.size, id as u64, false);
    }

    fn arrive(&mut self, id: usize) -> Option<Record> {
        let (journey, now) = (&self.journeys[id], self.engine.now());
        let processor = &mut self.processors[journey.record.to.index()];
        processor.poll(journey.poll);
        let start = processor.book(now, journey.receive);
        if start + journey.receive == now {
            return self.complete(id);
        }
        self.engine.wake_at(start + journey.receive, token(timer::RECEIVED, id));
        None
    }

    fn complete(&mut self, id: usize) -> Option<Record> {
        let (Journey { mut record, from, created, is_ack, .. }, now) =
            (self.journeys.remove(id), self.engine.now());
        record.transfer = now - created - record.source_queue - record.setup;
        let source = &mut self.sources[record.flow];
        if is_ack || !source.is_acknowledged {
            source.under_way -= 1;
            if !source.has_timer {
                self.offer(record.flow);
            }
        } else {
            self.send(
                record.to,
                Record { flow: record.flow, to: from, ..Record::default() },
                now,
                true,
            );
        }
        (!is_ack).then_some(record)
    }
}

fn interval_ps(scenario: &Scenario, flow: usize, load: Load) -> Option<f64> {
    scenario.interval(flow, load).map(|time| (time.0 * 1e6).max(1.0))
}

fn token(kind: u64, index: usize) -> u64 {
    index as u64 * timer::KINDS + kind
}

fn whole_ps(ps: f64) -> Time {
    Time::from_ps((ps + 0.5) as i64).min(Time::NEVER)
}
