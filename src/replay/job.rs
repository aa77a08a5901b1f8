//! What every kind of replay does: charge the ranks for their calls, and keep the accounts.

use itertools::Itertools;

use super::{Outcome, Replay};
use crate::sim::Activity;
use crate::sim::library::{Arrival, Carrier, Library, Outgoing, Paths, Token};
use crate::trace::{Completion, LONGEST_TIME, Label, Trace};
use crate::{Bytes, Error, Rank, Result, Time};

/// About 2 GB of memory.
const MOST_PENDING: usize = 1 << 23;
const MOST_NAMED: usize = 3;

pub struct Job<'a, C> {
    pub replay: Replay<'a>,
    pub trace: &'a Trace,
    pub library: Library<'a, C>,
    outcome: Outcome,
    /// Messages up to this size are known not to overflow the clock.
    checked: Bytes,
}

#[derive(Clone, Copy)]
pub struct Send {
    pub line: u32,
    pub from: Rank,
    pub to: Rank,
    pub size: Bytes,
    pub label: Label,
    pub completion: Completion,
    /// How long it has waited for the processor.
    pub queued: Time,
}

/// An operation that cannot complete.
#[derive(Clone, Copy, Debug)]
pub struct Stuck {
    pub rank: Rank,
    pub line: u32,
    pub is_send: bool,
    pub peer: Option<Rank>,
    pub label: Label,
}

/// The token of a send that nobody waits for.
pub const UNWATCHED: Token = Token::MAX;

impl<'a, C: Carrier> Job<'a, C> {
    pub fn new(replay: Replay<'a>, carrier: C) -> Job<'a, C> {
        let Replay { trace, cluster, placement } = replay;
        let paths = Paths { machine: &cluster.machine, local: cluster.local.as_ref(), placement };
        let (library, outcome) = (Library::new(carrier, paths), Outcome::new(placement.len()));
        Job { replay, trace, library, outcome, checked: Bytes::ZERO }
    }

    /// A time of the trace, as long as it takes here.
    #[inline]
    pub fn scaled(&self, time: Time) -> Time {
        match self.replay.cluster.compute_scale {
            1.0 => time,
            scale => (time * scale).min(Time::NEVER),
        }
    }

    /// Returns when the computing ends.
    #[inline]
    pub fn compute(&mut self, rank: Rank, start: Time, time: Time) -> Result<Time> {
        let (time, times) = (self.scaled(time), &mut self.outcome.ranks[rank.index()]);
        times.computing = (times.computing + time).min(Time::NEVER);
        within_limit(start + time)
    }

    /// Returns when the call ends, and whether the library will yet say that the send is complete.
    #[inline]
    pub fn send(&mut self, send: Send, start: Time, token: Token) -> Result<(Time, bool)> {
        let Send { line, from, to, size, label, completion, queued } = send;
        if size > self.checked || self.library.pending().len() >= MOST_PENDING {
            self.check(size).map_err(|error| self.trace.blame(from, line, error))?;
        }
        let cost = *self.library.cost(from, to, size);
        let is_rendezvous = cost.is_rendezvous || completion == Completion::Synchronous;
        let token = if completion == Completion::Buffered { UNWATCHED } else { token };
        within_limit(start.max(self.library.now()))?;
        let (begun, leaves) = (start - queued, start + cost.leaves);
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
        self.outcome.packets += cost.packets;
        self.outcome.ranks[from.index()].overhead += cost.send;
        Ok((start + cost.send, is_rendezvous && token != UNWATCHED))
    }

    /// Counts a message, which waited so long for the processor. Returns the processor's work.
    #[inline]
    pub fn receive(&mut self, arrival: &Arrival, queued: Time) -> Time {
        let &Arrival { from, to, size, took, .. } = arrival;
        let work = self.library.receive_work(arrival);
        self.outcome.record(from, to, size, took + queued + work);
        self.outcome.ranks[to.index()].overhead += work;
        work
    }

    /// The rank is busy at least until then.
    pub fn reach(&mut self, rank: Rank, time: Time) {
        let finish = &mut self.outcome.ranks[rank.index()].finish;
        *finish = time.max(*finish);
    }

    #[cold]
    fn check(&mut self, size: Bytes) -> Result<()> {
        if self.library.pending().len() >= MOST_PENDING {
            let problem =
                format!("{MOST_PENDING} messages are under way at once, which is the limit");
            return Err(Error::new(
                problem,
                "use a shorter trace, or a network that keeps up with it",
            ));
        }
        let cluster = self.replay.cluster;
        let mut machines = cluster.local.iter().chain([&cluster.machine]);
        if machines.any(|machine| machine.message(size).one_way.0 > LONGEST_TIME.us() / 30.0) {
            let problem = format!("a message of {size} would take more than a day");
            return Err(Error::new(problem, "check its size and the calibration"));
        }
        self.checked = size;
        Ok(())
    }

    /// Fails if anything is stuck. `has_ended` tells the ranks that made all their calls.
    pub fn check_stuck(&self, stuck: Vec<Stuck>, has_ended: impl Fn(Rank) -> bool) -> Result<()> {
        let stuck = stuck.into_iter().sorted_by_key(|stuck| (stuck.rank, stuck.line)).collect_vec();
        let Some(first) = stuck.first() else { return Ok(()) };
        // Others may only be waiting for the one whose peer has gone.
        let deserted = stuck.iter().find(|stuck| stuck.peer.is_some_and(&has_ended));
        let (blamed, error) = match deserted.or(Some(first).filter(|first| has_ended(first.rank))) {
            Some(one) => (one, Error::new(one.unmatched(), self.remedy())),
            None => {
                let named = stuck.iter().dedup_by(|a, b| a.rank == b.rank).collect_vec();
                let mut problem = named.iter().take(MOST_NAMED).map(|one| one.waits()).join("; ");
                if named.len() > MOST_NAMED {
                    problem += &format!("; and {} more ranks wait", named.len() - MOST_NAMED);
                }
                let mut remedy = self.remedy();
                if stuck.iter().any(|stuck| stuck.is_send) {
                    remedy += "; a program that counts on sends being buffered also deadlocks for \
                               real above this calibration's eager limit";
                }
                (first, Error::new(format!("deadlock: {problem}"), remedy))
            }
        };
        Err(self.trace.blame(blamed.rank, blamed.line, error))
    }

    fn remedy(&self) -> String {
        match (self.trace.recorded(), self.trace.notes()) {
            (Some(_), [uncovered]) => format!("the recording cannot be replayed; {uncovered}"),
            _ => "check that the trace is whole, and its ranks and tags".into(),
        }
    }

    pub fn finish(mut self) -> Result<Outcome> {
        let unreceived =
            self.library.pending().map(|&Outgoing { from, to, label, line, .. }| Stuck {
                rank: from,
                line,
                is_send: true,
                peer: Some(to),
                label,
            });
        self.check_stuck(unreceived.collect(), |_| true)?;
        let run_time = self.outcome.ranks.iter().map(|rank| rank.finish).max().unwrap_or_default();
        self.outcome.run_time = within_limit(run_time)?;
        let processors = self.outcome.ranks.iter().map(|rank| rank.overhead);
        self.outcome.activity =
            Activity::new(&self.library.carrier.take_usage(), processors, run_time);
        self.outcome.close();
        Ok(self.outcome)
    }
}

impl Stuck {
    fn operation(&self) -> String {
        let peer = self.peer.map_or("any rank".into(), |peer| format!("rank {peer}"));
        format!("{} {peer} {}", if self.is_send { "send to" } else { "receive from" }, self.label)
    }

    fn unmatched(&self) -> String {
        let missing = if self.is_send { "receive" } else { "send" };
        format!("unmatched: rank {}'s {} has no {missing}", self.rank, self.operation())
    }

    fn waits(&self) -> String {
        format!("rank {} waits for its {} (line {})", self.rank, self.operation(), self.line)
    }
}

#[inline]
pub fn within_limit(time: Time) -> Result<Time> {
    if time > LONGEST_TIME {
        return Err(Error::new(
            "the replay lasts over 30 days, the limit",
            "check the trace's times",
        ));
    }
    Ok(time)
}
