//! The state of a rank that is being recorded, and the lines that it writes.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::arg::Arg;
use crate::communicators::{Communicators, Groups, Origin};
use crate::file::{Text, TraceFile};
use crate::handle::Handle;
use crate::library::{Library, Status};
use crate::requests::{Message, Mode, Posted, Request, Requests};
use crate::system;
use crate::timeline::Timeline;

/// It is one byte longer than the shortest operation that it may replace.
const CANCELLED: &str = "other MPI_Cancel";
/// How much longer than `*` a rank or a tag can be.
const WILDCARD_ROOM: usize = 9;
/// The name under which calls that ran beside another thread's are counted.
const CONCURRENT: &str = "MPI_THREAD_MULTIPLE";

pub struct Recorder {
    pub library: &'static Library,
    pub communicators: Communicators,
    pub requests: Requests,
    pub timeline: Timeline,
    pub file: TraceFile,
    /// The requests that the present call has completed.
    completed: Vec<u64>,
    messages: u64,
    bytes: u64,
    collectives: u64,
    uncovered: BTreeMap<&'static str, u64>,
}

impl Recorder {
    pub fn new(library: &'static Library, world: Arc<Groups>, mut file: TraceFile) -> Recorder {
        file.text.word("wormcal-trace").number(1).end();
        let place = [world.rank as u64, world.members.len() as u64];
        file.text.word("rank").numbers(place).word(&system::host_name()).end();
        file.flush();
        Recorder {
            library,
            communicators: Communicators::new(library.abi.world, world),
            requests: Requests::default(),
            timeline: Timeline::starting_at(system::now()),
            file,
            completed: Vec::new(),
            messages: 0,
            bytes: 0,
            collectives: 0,
            uncovered: BTreeMap::new(),
        }
    }

    /// Begins the record of a call that ran between these times.
    pub fn enter(&mut self, start: u64, end: u64) {
        if self.timeline.overlaps(start) {
            self.count_uncovered(CONCURRENT);
        }
        self.timeline.enter(start, end);
    }

    pub fn leave(&mut self) {
        self.file.flush_if_full();
        self.timeline.leave(system::now());
    }

    pub fn finish(mut self) {
        let now = system::now();
        self.timeline.enter(now, now);
        let text = &mut self.file.text;
        text.word("total").numbers([self.messages, self.bytes, self.collectives]).end();
        for (name, count) in self.uncovered {
            text.word("uncovered").word(name).number(count).end();
        }
        text.word("end").numbers([self.timeline.take_gap(), self.timeline.elapsed()]).end();
        self.file.flush();
    }

    /// Starts a line. Of several lines for one call, the first takes its times.
    pub fn line(&mut self) -> &mut Text {
        self.file.text.number(self.timeline.take_gap()).number(self.timeline.take_took())
    }

    pub fn other(&mut self, name: &str) {
        self.line().word("other").word(name).end();
    }

    pub fn uncovered(&mut self, name: &'static str) {
        self.other(name);
        self.count_uncovered(name);
    }

    fn count_uncovered(&mut self, name: &'static str) {
        *self.uncovered.entry(name).or_default() += 1;
    }

    /// Adds a communicator, and gives its identifier.
    pub fn declare(&mut self, comm: Handle, origin: Origin, groups: Arc<Groups>) -> u64 {
        let added = self.communicators.add(comm, origin, groups);
        let members = added.groups.members.iter().map(|&rank| rank.into());
        self.file.text.word("comm").number(added.id).numbers(members).end();
        added.id
    }

    /// The same for one that has no parent.
    pub fn declare_made_alone(&mut self, comm: Handle) -> Option<u64> {
        let groups = Groups::of(self.library, comm)?;
        let origin = self.communicators.next_made_alone(&groups);
        Some(self.declare(comm, origin, groups))
    }

    /// Starts a collective's line. `request` is where a non-blocking one has left its handle.
    pub fn collective(&mut self, name: &str, comm: u64, request: Option<Arg>) -> &mut Text {
        self.collectives += 1;
        let id = request.map(|place| {
            let id = self.requests.new_id();
            self.track(place, Request::Fixed(id));
            id
        });
        self.line().prefix(if id.is_some() { "i" } else { "" }).word(name).number(comm).numbers(id)
    }

    /// A blocking send or receive.
    pub fn transfer(&mut self, message: &Message) {
        self.count(message);
        message.write(self.line(), None);
        self.file.text.end();
    }

    /// A non-blocking one.
    pub fn post(&mut self, message: Message) -> Posted {
        self.line();
        self.post_on_line(message)
    }

    /// Posts a part of a blocking call, which keeps its time for the wait that follows.
    pub fn post_for_wait(&mut self, message: Message) {
        self.file.text.number(self.timeline.take_gap()).number(0);
        let id = self.post_on_line(message).id;
        self.complete(Request::Fixed(id), None);
    }

    fn post_on_line(&mut self, message: Message) -> Posted {
        self.count(&message);
        let id = self.requests.new_id();
        // Only the very shortest lines lack the room to be cancelled.
        let spare = (message.wildcards() * WILDCARD_ROOM).max(usize::from(id < 10));
        let line = self.file.end_rewritable(spare, |text| message.write(text, Some(id)));
        Posted { id, message, line, cancelling: false }
    }

    fn count(&mut self, message: &Message) {
        if message.mode != Mode::Receive {
            self.messages += 1;
            self.bytes += message.bytes;
        }
    }

    /// Keeps a request under the handle that a call has left at `place`.
    pub fn track(&mut self, place: Arg, request: Request) {
        self.requests.add(self.library.abi.read_handle(place, 0), place, request);
    }

    /// Notes a request for the next [`wait`](Self::wait).
    pub fn complete(&mut self, request: Request, status: Option<Status>) {
        let id = self.settle(request, status);
        self.completed.extend(id);
    }

    /// Writes the requests that were completed, and says whether there were any.
    pub fn wait(&mut self) -> bool {
        if self.completed.is_empty() {
            return false;
        }
        self.timeline.poll_succeeded();
        self.line();
        self.file.text.word("wait").numbers(self.completed.drain(..)).end();
        true
    }

    /// Corrects a request's line by its status. Gives its identifier, if the trace still has it.
    pub fn settle(&mut self, request: Request, status: Option<Status>) -> Option<u64> {
        let Posted { id, mut message, line, cancelling } = match request {
            Request::Posted(posted) => posted,
            Request::Fixed(id) => return Some(id),
            Request::Silent => return None,
        };
        match status {
            // The status of a send may be left unset, unless it was to be cancelled.
            Some(status) if cancelling && status.cancelled => {
                self.file.rewrite(line, |text| _ = text.word(CANCELLED));
                if message.mode != Mode::Receive {
                    self.messages -= 1;
                    self.bytes -= message.bytes;
                }
                return None;
            }
            Some(status) if message.wildcards() > 0 => {
                message.peer = message.comm.groups.world_rank(status.source);
                message.tag = status.tag.try_into().ok();
                message.bytes = message.bytes.min(status.bytes);
                self.file.rewrite(line, |text| message.write(text, Some(id)));
            }
            _ => {}
        }
        Some(id)
    }
}
