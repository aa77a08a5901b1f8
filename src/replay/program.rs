//! Replays ranks that make one call after another, so that a late message delays all that follows.

use rustc_hash::FxHashMap;
use slab::Slab;

use super::job::{Job, Send, Stuck, UNWATCHED};
use crate::scenario::Progress;
use crate::sim::library::{Arrival, Carrier, News, Token};
use crate::trace::{Collective, Completion, Exchanges, Label, Operation, Reader, Request, Step};
use crate::{Error, Rank, Result, Time};

/// A rank that never has to wait stops after so many sends, or it would put all under way at once.
const MOST_SENDS_AHEAD: u32 = 32;
const MOST_REQUESTS: usize = 1 << 23;

/// A rank's program, or a collective that goes on beside it.
struct Strand<'a> {
    rank: Rank,
    time: Time,
    line: u32,
    steps: Option<Reader<'a>>,
    collective: Option<(Label, Exchanges)>,
    /// What it waits for before it goes on, the last first.
    awaited: Vec<Token>,
    /// The request that a collective completes.
    completes: Option<Token>,
    requests: FxHashMap<Request, Token>,
    receives: u32,
    /// The most receives outstanding since there were none. They share each poll.
    batch: u32,
    /// The ends of its latest send calls, in which the library already serves the network.
    overlap: Time,
}

struct Pending {
    call: Stuck,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    Open,
    Awaited { by: usize },
    Abandoned,
    Done(Time),
    Arrived(Arrival),
}

struct Programs<'a, 'j, C> {
    job: &'j mut Job<'a, C>,
    strands: Slab<Strand<'a>>,
    pending: Slab<Pending>,
    runnable: Vec<usize>,
    /// A rank that floods its interface goes on later, with its clock where it was. So its
    /// messages have the times of an unbounded queue, without the memory of one.
    paused: Vec<Option<usize>>,
}

pub fn run(job: &mut Job<impl Carrier>) -> Result<()> {
    let (trace, ranks) = (job.trace, 0..job.trace.ranks());
    let begin =
        |rank| Strand { steps: Some(trace.reader(rank)), ..Strand::new(rank, Time::ZERO, 0) };
    let strands: Slab<_> = ranks.map(Rank).map(begin).enumerate().collect();
    let runnable = (0..strands.len()).rev().collect();
    let mut programs = Programs {
        job,
        strands,
        pending: Slab::new(),
        runnable,
        paused: vec![None; trace.ranks() as usize],
    };
    loop {
        while let Some(strand) = programs.runnable.pop() {
            programs.resume(strand)?;
        }
        match programs.job.library.next() {
            Some(News::Alarm(strand)) => programs.runnable.push(strand as usize),
            Some(News::Drained(rank)) => {
                programs.runnable.extend(programs.paused[rank.index()].take())
            }
            Some(News::Sent(UNWATCHED)) => {}
            Some(News::Sent(token)) => {
                programs.settle(token, State::Done(programs.job.library.now()))
            }
            Some(News::Received(token, arrival)) => programs.settle(token, State::Arrived(arrival)),
            None => return programs.check_ended(),
        }
    }
}

impl<'a> Strand<'a> {
    fn new(rank: Rank, time: Time, line: u32) -> Strand<'a> {
        let (steps, collective, awaited, completes, requests) = Default::default();
        Strand {
            rank,
            time,
            line,
            steps,
            collective,
            awaited,
            completes,
            requests,
            receives: 0,
            batch: 0,
            overlap: Time::ZERO,
        }
    }
}

impl<C: Carrier> Programs<'_, '_, C> {
    fn settle(&mut self, token: Token, settled: State) {
        match (std::mem::replace(&mut self.pending[token as usize].state, settled), settled) {
            (State::Awaited { by }, _) => self.runnable.push(by),
            (State::Abandoned, _) => self.discard(token),
            _ => {}
        }
    }

    /// Forgets an operation that nobody waits for, but counts its message.
    fn discard(&mut self, token: Token) {
        if let State::Arrived(arrival) = self.pending.remove(token as usize).state {
            self.job.receive(&arrival, Time::ZERO);
        }
    }

    /// Runs a strand until it has to wait, or ends.
    fn resume(&mut self, id: usize) -> Result<()> {
        let (mut sends, left) = (0, self.strands[id].time.max(self.job.library.now()));
        while self.finish_awaited(id) {
            let strand = &mut self.strands[id];
            if sends >= MOST_SENDS_AHEAD {
                match strand.completes.is_none() && self.job.library.is_flooding(strand.rank) {
                    true => self.paused[strand.rank.index()] = Some(id),
                    false => self.job.library.set_alarm(strand.time, id as Token),
                }
                break;
            }
            if let Some((label, exchanges)) = &mut strand.collective {
                let (label, group) = (*label, self.job.trace.group(*label));
                let Some(exchange) = exchanges.next() else {
                    strand.collective = None;
                    continue;
                };
                let receive =
                    exchange.receive.map(|from| self.receive(id, Some(group.member(from)), label));
                self.strands[id].awaited.extend(receive);
                if let Some((to, size)) = exchange.send {
                    let send =
                        self.send(id, (group.member(to), size), label, Completion::Standard)?;
                    self.strands[id].awaited.extend(send);
                    sends += 1;
                }
                continue;
            }
            let Some(step) = strand.steps.as_mut().map(Reader::read::<Step>).transpose()?.flatten()
            else {
                self.attend(id, left);
                self.end(id);
                return Ok(());
            };
            sends += u32::from(matches!(step.operation, Operation::Send { .. }));
            let (rank, line) = (strand.rank, step.line);
            strand.line = line;
            self.call(id, step.operation)
                .map_err(|error| self.job.trace.blame(rank, line, error))?;
        }
        self.attend(id, left);
        Ok(())
    }

    fn call(&mut self, id: usize, operation: Operation) -> Result<()> {
        let strand = &mut self.strands[id];
        let (token, request) = match operation {
            Operation::Compute(time) => {
                strand.time = self.job.compute(strand.rank, strand.time, time)?;
                return Ok(());
            }
            Operation::Send { to, size, label, completion, request } => {
                (self.send(id, (to, size), label, completion)?, request)
            }
            Operation::Receive { from, label, request } => {
                (Some(self.receive(id, from, label)), request)
            }
            Operation::Collective(collective, request) => {
                (self.collective(id, *collective, request.is_some()), request)
            }
            Operation::Wait(request) => (strand.take(request)?, None),
            Operation::Free(request) => {
                strand.take(request)?.inspect(|&token| self.abandon(id, token));
                return Ok(());
            }
        };
        let strand = &mut self.strands[id];
        let Some(request) = request else {
            strand.awaited.extend(token);
            return Ok(());
        };
        let problem = match strand.requests.insert(request, token.unwrap_or(UNWATCHED)) {
            Some(_) => format!("request {} is still pending", request.0),
            None if strand.requests.len().max(self.pending.len()) > MOST_REQUESTS => {
                format!("more than {MOST_REQUESTS} requests are pending, which is the limit")
            }
            None => return Ok(()),
        };
        Err(Error::new(problem, "check that the trace has its waits"))
    }

    /// Returns its token, unless it is complete when the call returns.
    fn send(
        &mut self,
        id: usize,
        (to, size): (Rank, crate::Bytes),
        label: Label,
        completion: Completion,
    ) -> Result<Option<Token>> {
        let strand = &mut self.strands[id];
        let (from, line, token) = (strand.rank, strand.line, self.pending.vacant_key() as Token);
        let send = Send { line, from, to, size, label, completion, queued: Time::ZERO };
        let is_open;
        (strand.time, is_open) = self.job.send(send, strand.time, token)?;
        let cost = self.job.library.cost(from, to, size);
        strand.overlap += cost.send - cost.leaves;
        Ok(is_open.then(|| self.open(id, true, Some(to), label)))
    }

    fn receive(&mut self, id: usize, from: Option<Rank>, label: Label) -> Token {
        let (token, strand) = (self.open(id, false, from, label), &mut self.strands[id]);
        let earlier = if strand.receives == 0 { 0 } else { strand.batch };
        strand.receives += 1;
        strand.batch = earlier.max(strand.receives);
        self.job.library.receive(strand.rank, from, label, strand.time, token);
        token
    }

    fn collective(&mut self, id: usize, collective: Collective, is_beside: bool) -> Option<Token> {
        let (trace, label) = (self.job.trace, collective.label);
        let collective =
            Some((label, collective.exchanges(trace.group(label).size(trace.ranks()))));
        if !is_beside {
            self.strands[id].collective = collective;
            return None;
        }
        let (completes, Strand { rank, time, line, .. }) =
            (Some(self.open(id, false, None, label)), &self.strands[id]);
        let beside = Strand { collective, completes, ..Strand::new(*rank, *time, *line) };
        self.runnable.push(self.strands.insert(beside));
        completes
    }

    fn open(&mut self, id: usize, is_send: bool, peer: Option<Rank>, label: Label) -> Token {
        let Strand { rank, line, .. } = self.strands[id];
        let call = Stuck { rank, line, is_send, peer, label };
        self.pending.insert(Pending { call, state: State::Open }) as Token
    }

    fn abandon(&mut self, id: usize, token: Token) {
        let (pending, strand) = (&mut self.pending[token as usize], &mut self.strands[id]);
        strand.receives = strand.receives.saturating_sub(u32::from(!pending.call.is_send));
        match pending.state {
            State::Open => pending.state = State::Abandoned,
            _ => self.discard(token),
        }
    }

    /// False if the strand has to wait.
    #[inline]
    fn finish_awaited(&mut self, id: usize) -> bool {
        let strand = &mut self.strands[id];
        while let Some(&token) = strand.awaited.last() {
            match &mut self.pending[token as usize].state {
                State::Done(time) => strand.time = strand.time.max(*time),
                State::Arrived(arrival) => {
                    let poll =
                        self.job.library.cost(arrival.from, arrival.to, arrival.size).exchange_poll;
                    let polled = strand.time + Time::from_ps(poll.ps() / i64::from(strand.batch));
                    strand.time = polled.max(arrival.at) + self.job.receive(arrival, Time::ZERO);
                    strand.receives = strand.receives.saturating_sub(1);
                }
                state => {
                    *state = State::Awaited { by: id };
                    return false;
                }
            }
            self.pending.remove(token as usize);
            strand.awaited.pop();
        }
        true
    }

    /// The strand is back in the library, which it `left` when it last resumed.
    fn attend(&mut self, id: usize, left: Time) {
        let strand = &mut self.strands[id];
        let since = strand.time - std::mem::take(&mut strand.overlap);
        if self.job.replay.cluster.progress == Progress::InWaits && strand.completes.is_none() {
            self.job.library.note_absence(strand.rank, left..since);
        }
    }

    fn end(&mut self, id: usize) {
        let left = std::mem::take(&mut self.strands[id].requests);
        left.into_values()
            .filter(|&token| token != UNWATCHED)
            .for_each(|token| self.abandon(id, token));
        let Strand { rank, time, completes, .. } = self.strands.remove(id);
        self.job.reach(rank, time);
        completes.inspect(|&token| self.settle(token, State::Done(time)));
    }

    fn check_ended(self) -> Result<()> {
        let mut has_ended = vec![true; self.job.trace.ranks() as usize];
        self.strands.iter().for_each(|(_, strand)| has_ended[strand.rank.index()] = false);
        // A collective that goes on beside its program is stuck in an operation of its own.
        let wholes: Vec<_> =
            self.strands.iter().filter_map(|(_, strand)| strand.completes).collect();
        let is_stuck = |(token, pending): &(usize, &Pending)| match pending.state {
            State::Awaited { .. } => !wholes.contains(&(*token as Token)),
            // A recorded program has shown that it can end with a receive that nothing matches.
            State::Abandoned => self.strands.is_empty() && self.job.trace.recorded().is_none(),
            _ => false,
        };
        let stuck = self.pending.iter().filter(is_stuck).map(|(_, pending)| pending.call);
        self.job.check_stuck(stuck.collect(), |rank| has_ended[rank.index()])
    }
}

impl Strand<'_> {
    /// The request's token, unless it was complete from the start.
    fn take(&mut self, request: Request) -> Result<Option<Token>> {
        let problem = || format!("request {} is not pending", request.0);
        let unknown = || Error::new(problem(), "check that the trace is whole");
        Ok(Some(self.requests.remove(&request).ok_or_else(unknown)?).filter(|&t| t != UNWATCHED))
    }
}
