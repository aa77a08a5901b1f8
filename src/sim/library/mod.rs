//! A message-passing library on top of a network: matching, and the eager and rendezvous protocols.
//!
//! A rank keeps its own time, which may run ahead of the network's. It says when it made each
//! call, and waits only for what it cannot know yet, such as when a message arrives.

mod matching;
mod process;

use std::collections::VecDeque;
use std::ops::Range;

use slab::Slab;

use super::processor::HostCost;
use super::{Engine, Notice, Usage};
use crate::model::Machine;
use crate::network::HostId;
use crate::trace::Label;
use crate::{Bytes, Rank, Time};
use matching::Matcher;
use process::Process;

/// Whatever takes messages from interface to interface, as [`Engine`] does.
pub trait Carrier: Iterator<Item = Notice> {
    fn now(&self) -> Time;
    /// Without `tells_sent`, it need give no [`Notice::Sent`].
    fn submit(&mut self, from: HostId, to: HostId, size: Bytes, token: u64, tells_sent: bool);
    fn wake_at(&mut self, time: Time, token: u64);
    fn take_usage(&mut self) -> Usage;
}

impl Carrier for Engine<'_> {
    fn now(&self) -> Time {
        Engine::now(self)
    }

    fn submit(&mut self, from: HostId, to: HostId, size: Bytes, token: u64, tells_sent: bool) {
        self.submit_telling(from, to, size, token, tells_sent)
    }

    fn wake_at(&mut self, time: Time, token: u64) {
        Engine::wake_at(self, time, token)
    }

    fn take_usage(&mut self) -> Usage {
        Engine::take_usage(self)
    }
}

/// The caller's number for a send, a receive or an alarm.
pub type Token = u32;

#[derive(Clone, Copy, Debug)]
pub enum News {
    Alarm(Token),
    /// A message that waited for its receive has left its buffer.
    Sent(Token),
    Received(Token, Arrival),
    /// The rank is no longer [`Library::is_flooding`].
    Drained(Rank),
}

/// A message that has reached its receive. The receiver's own work is still to do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arrival {
    pub from: Rank,
    pub to: Rank,
    pub size: Bytes,
    pub at: Time,
    /// From the start of the send call, without any wait for the two ranks to be ready.
    pub took: Time,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Outgoing {
    pub from: Rank,
    pub to: Rank,
    pub size: Bytes,
    pub label: Label,
    /// When the send call began, and when the message left the processor.
    pub begun: Time,
    pub leaves: Time,
    /// Whether it waits for its receive.
    pub is_rendezvous: bool,
    pub token: Token,
    /// Where the caller's trace has it.
    pub line: u32,
}

struct Message {
    outgoing: Outgoing,
    stage: Stage,
    receive: Option<Token>,
    /// When it would set out if both ranks were ready, and later when it was delivered.
    at: Time,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Requesting,
    Requested,
    /// It has its receive, which may be posted only later by the receiver's clock.
    Matched,
    Answering,
    Leaving,
    Underway,
    Delivered,
}

/// Tokens from here on are alarms; those below are messages.
const ALARM: u64 = 1 << 32;
const LONG_BACKLOG: u32 = 1 << 12;

/// The machines between hosts and within one, and where the ranks are.
#[derive(Clone, Copy)]
pub struct Paths<'a> {
    pub machine: &'a Machine,
    pub local: Option<&'a Machine>,
    pub placement: &'a [HostId],
}

pub struct Library<'a, C> {
    pub carrier: C,
    paths: Paths<'a>,
    /// The cost of the last size, between hosts and within one.
    costs: [HostCost; 2],
    matcher: Matcher,
    messages: Slab<Message>,
    /// When each receive that has no message yet was posted.
    receives: Slab<(Token, Time)>,
    ranks: Vec<Process>,
    news: VecDeque<News>,
    matches: Vec<(u32, u32)>,
}

impl<'a, C: Carrier> Library<'a, C> {
    pub fn new(carrier: C, paths: Paths<'a>) -> Library<'a, C> {
        let machines = [paths.machine, paths.local.unwrap_or(paths.machine)];
        Library {
            carrier,
            paths,
            costs: machines.map(|machine| HostCost::new(machine, Bytes::ZERO)),
            matcher: Matcher::new(paths.placement.len()),
            messages: Slab::new(),
            receives: Slab::new(),
            ranks: vec![Process::default(); paths.placement.len()],
            news: VecDeque::new(),
            matches: Vec::new(),
        }
    }

    pub fn now(&self) -> Time {
        self.carrier.now()
    }

    /// What a message costs the two ranks.
    #[inline]
    pub fn cost(&mut self, from: Rank, to: Rank, size: Bytes) -> &HostCost {
        let local = self.paths.local.filter(|_| self.host(from) == self.host(to));
        if from == to && local.is_none() {
            return &HostCost::FREE;
        }
        let known = &mut self.costs[usize::from(local.is_some())];
        if known.size != size {
            *known = HostCost::new(local.unwrap_or(self.paths.machine), size);
        }
        known
    }

    pub fn send(&mut self, outgoing: Outgoing) {
        let Outgoing { from, to, size, label, leaves, is_rendezvous, .. } = outgoing;
        let (stage, half) = match is_rendezvous {
            true => (Stage::Requesting, self.cost(from, to, size).half_handshake),
            false => (Stage::Leaving, Time::ZERO),
        };
        self.ranks[from.index()].backlog += u32::from(!is_rendezvous);
        let id = self.messages.insert(Message {
            outgoing,
            stage,
            receive: None,
            at: leaves + half + half,
        });
        self.note_sending(id);
        self.matcher.expect(from, to, id as u32, label);
        self.step_at(leaves + half, id);
    }

    pub fn receive(
        &mut self,
        rank: Rank,
        from: Option<Rank>,
        label: Label,
        at: Time,
        token: Token,
    ) {
        let receive = self.receives.insert((token, at)) as u32;
        if let Some(message) = self.matcher.post(rank, from, receive, label) {
            self.join(message as usize, receive as usize);
        }
    }

    /// The rank computes during this time. Most libraries serve no handshake meanwhile.
    pub fn note_absence(&mut self, rank: Rank, absence: Range<Time>) {
        self.ranks[rank.index()].note_absence(absence, self.carrier.now());
    }

    /// Whether so many of its messages wait to leave that more could only queue behind them.
    pub fn is_flooding(&self, rank: Rank) -> bool {
        self.ranks[rank.index()].backlog > LONG_BACKLOG
    }

    pub fn set_alarm(&mut self, time: Time, token: Token) {
        self.carrier.wake_at(time, ALARM + u64::from(token));
    }

    /// What is known without running the network.
    pub fn take_news(&mut self) -> Option<News> {
        self.news.pop_front()
    }

    /// Runs the network until there is news. `None` means that nothing is under way.
    #[inline]
    pub fn next(&mut self) -> Option<News> {
        loop {
            if let Some(news) = self.take_news() {
                return Some(news);
            }
            match self.carrier.next()? {
                Notice::Wake { token: token @ ALARM.. } => {
                    return Some(News::Alarm((token - ALARM) as Token));
                }
                Notice::Wake { token } => self.step(token as usize),
                Notice::Sent { token } => self.release_buffer(token as usize),
                Notice::Delivered { token, .. } => self.deliver(token as usize),
            }
        }
    }

    /// The messages that are under way or wait for a receive.
    pub fn pending(&self) -> impl ExactSizeIterator<Item = &Outgoing> {
        self.messages.iter().map(|(_, message)| &message.outgoing)
    }

    /// The receiver's work for a message. It is more while its own messages are under way.
    #[inline]
    pub fn receive_work(&mut self, &Arrival { from, to, size, at, took }: &Arrival) -> Time {
        let ((since, until), cost) = (self.ranks[to.index()].sending, self.cost(from, to, size));
        let overlap = at.min(until) - (at - took).max(since);
        match cost.crossing > Time::ZERO && overlap > Time::ZERO {
            true => cost.receive + cost.crossing * (overlap / took.min(cost.span).max(overlap)),
            false => cost.receive,
        }
    }

    #[inline]
    fn note_sending(&mut self, id: usize) {
        let Outgoing { from, to, size, begun, .. } = self.messages[id].outgoing;
        let span = self.cost(from, to, size).span;
        self.ranks[from.index()].note_sending(begun, begun + span);
    }

    fn host(&self, rank: Rank) -> HostId {
        self.paths.placement[rank.index()]
    }

    fn step_at(&mut self, time: Time, id: usize) {
        if time > self.now() { self.carrier.wake_at(time, id as u64) } else { self.step(id) }
    }

    fn step(&mut self, id: usize) {
        let now = self.now();
        let message = &mut self.messages[id];
        let Outgoing { from, to, size, .. } = message.outgoing;
        match message.stage {
            Stage::Requesting => {
                message.stage = Stage::Requested;
                self.announce(from, to);
            }
            Stage::Matched => {
                message.stage = Stage::Answering;
                let answers = self.ranks[to.index()].attends_at(now);
                let half = self.cost(from, to, size).half_handshake;
                self.step_at(answers + half, id);
            }
            Stage::Answering => {
                message.stage = Stage::Leaving;
                self.step_at(self.ranks[from.index()].attends_at(now), id);
            }
            Stage::Leaving => {
                message.stage = Stage::Underway;
                if message.outgoing.is_rendezvous {
                    message.outgoing.begun += (now - message.at).max(Time::ZERO);
                    self.note_sending(id);
                }
                self.depart(id, from, to, size);
            }
            Stage::Underway => {
                self.release_buffer(id);
                self.deliver(id);
            }
            Stage::Requested | Stage::Delivered => unreachable!("it has no timer"),
        }
    }

    fn depart(&mut self, id: usize, from: Rank, to: Rank, size: Bytes) {
        let (source, destination) = (self.host(from), self.host(to));
        match self.paths.local {
            Some(machine) if source == destination => {
                let (now, flight) = (self.now(), self.cost(from, to, size).flight(machine));
                let copied_at = &mut self.ranks[from.index()].copied_at;
                let start = now.max(*copied_at);
                *copied_at = start + machine.message(size).slowest().into();
                self.step_at(start + flight, id);
            }
            _ if from == to => self.step(id),
            _ => {
                let is_rendezvous = self.messages[id].outgoing.is_rendezvous;
                self.carrier.submit(source, destination, size, id as u64, is_rendezvous)
            }
        }
    }

    fn release_buffer(&mut self, id: usize) {
        let Outgoing { is_rendezvous, token, .. } = self.messages[id].outgoing;
        self.news.extend(is_rendezvous.then_some(News::Sent(token)));
    }

    fn deliver(&mut self, id: usize) {
        let now = self.now();
        let message = &mut self.messages[id];
        (message.stage, message.at) = (Stage::Delivered, now);
        let Outgoing { from, to, is_rendezvous, .. } = message.outgoing;
        let backlog = &mut self.ranks[from.index()].backlog;
        *backlog -= u32::from(!is_rendezvous);
        self.news
            .extend((!is_rendezvous && *backlog == LONG_BACKLOG).then_some(News::Drained(from)));
        match message.receive {
            Some(token) => self.hand_over(id, token),
            None => self.announce(from, to),
        }
    }

    fn announce(&mut self, from: Rank, to: Rank) {
        let (messages, mut matches) = (&self.messages, std::mem::take(&mut self.matches));
        let has_arrived =
            |id| matches!(messages[id as usize].stage, Stage::Requested | Stage::Delivered);
        self.matcher.announce((from, to), has_arrived, &mut matches);
        matches.drain(..).for_each(|(id, receive)| self.join(id as usize, receive as usize));
        self.matches = matches;
    }

    fn join(&mut self, id: usize, receive: usize) {
        let ((token, posted), message) = (self.receives.remove(receive), &mut self.messages[id]);
        if message.stage == Stage::Delivered {
            return self.hand_over(id, token);
        }
        (message.stage, message.receive) = (Stage::Matched, Some(token));
        // Always by a timer, so that the receiver has first said when it attends.
        self.carrier.wake_at(posted, id as u64);
    }

    fn hand_over(&mut self, id: usize, token: Token) {
        let Message { outgoing: Outgoing { from, to, size, begun, .. }, at, .. } =
            self.messages.remove(id);
        self.news
            .push_back(News::Received(token, Arrival { from, to, size, at, took: at - begun }));
    }
}
