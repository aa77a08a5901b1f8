//! Messages, and the requests that are not yet complete.

use std::collections::VecDeque;

use crate::arg::Arg;
use crate::communicators::Communicator;
use crate::file::{Span, Text};
use crate::handle::{Handle, HandleMap};

/// How many requests that share a handle are searched for the one that is meant.
const SEARCHED: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Send,
    Synchronous,
    Buffered,
    Receive,
}

impl Mode {
    fn name(self) -> &'static str {
        match self {
            Mode::Send => "send",
            Mode::Synchronous => "ssend",
            Mode::Buffered => "bsend",
            Mode::Receive => "recv",
        }
    }
}

/// One end of a message. A peer or a tag of `None` is a wildcard.
#[derive(Clone)]
pub struct Message {
    pub mode: Mode,
    pub peer: Option<u32>,
    pub bytes: u64,
    pub tag: Option<u32>,
    pub comm: Communicator,
}

impl Message {
    pub fn wildcards(&self) -> usize {
        usize::from(self.peer.is_none()) + usize::from(self.tag.is_none())
    }

    /// The operation, which is non-blocking if it has a request.
    pub fn write(&self, text: &mut Text, request: Option<u64>) {
        let known = |text: &mut Text, field: Option<u32>| {
            match field {
                Some(number) => text.number(number.into()),
                None => text.word("*"),
            };
        };
        if request.is_some() {
            text.prefix("i");
        }
        known(text.word(self.mode.name()), self.peer);
        known(text.number(self.bytes), self.tag);
        text.number(self.comm.id).numbers(request);
    }
}

/// A non-blocking send or receive, whose line changes if a wildcard matches or it is cancelled.
pub struct Posted {
    pub id: u64,
    pub message: Message,
    pub line: Span,
    pub cancelling: bool,
}

pub enum Request {
    Posted(Posted),
    /// One whose line is final.
    Fixed(u64),
    /// One that appears in no wait: its peer is `MPI_PROC_NULL`, or it has appeared already.
    Silent,
}

#[derive(Default)]
pub struct Requests {
    /// Both libraries give one shared handle to all requests that are complete from the start.
    /// Those are told apart by where the program keeps the handle, or else by age.
    active: HandleMap<VecDeque<(Arg, Request)>>,
    /// What each `MPI_Start` posts: nothing for `MPI_PROC_NULL`.
    pub persistent: HandleMap<Option<Message>>,
    /// The requests of messages that a matched probe has claimed.
    pub claimed: HandleMap<u64>,
    last_id: u64,
}

impl Requests {
    pub fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn add(&mut self, handle: Handle, place: Arg, request: Request) {
        // Handles recur, so empty queues are kept until the map would have to grow.
        if self.active.len() == self.active.capacity() && !self.active.contains_key(&handle) {
            self.active.retain(|_, queue| !queue.is_empty());
            self.active.reserve(self.active.len().max(SEARCHED));
        }
        let queue = self.active.entry(handle).or_insert_with(|| VecDeque::with_capacity(1));
        queue.push_back((place, request));
    }

    pub fn take(&mut self, handle: Handle, place: Arg) -> Option<Request> {
        let queue = self.active.get_mut(&handle)?;
        let index = queue.iter().take(SEARCHED).position(|(kept_at, _)| *kept_at == place);
        queue.remove(index.unwrap_or(0)).map(|(_, request)| request)
    }

    /// The oldest request with this handle that may still appear in a wait.
    pub fn get_mut(&mut self, handle: Handle) -> Option<&mut Request> {
        let mut requests = self.active.get_mut(&handle)?.iter_mut().map(|(_, request)| request);
        requests.find(|request| !matches!(request, Request::Silent))
    }
}
