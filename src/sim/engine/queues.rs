//! The messages that wait in one interface, linked through the messages themselves. On a large
//! network every separate allocation would be a cache miss for each packet.

use std::collections::VecDeque;

use slab::Slab;

use super::packet::{Message, MessageId};
use crate::network::HostId;

/// Connections that take turns. A single queue is one connection that takes everything.
#[derive(Clone, Default)]
pub struct Queues {
    current: Option<Connection>,
    /// Whether the current one has had its turn. It moves to the back only when the next packet is
    /// chosen, so that connections which open meanwhile come before it.
    was_served: bool,
    others: VecDeque<Connection>,
}

#[derive(Clone, Copy)]
struct Connection {
    to: Option<HostId>,
    first: MessageId,
    last: MessageId,
}

impl Queues {
    pub fn push(&mut self, to: Option<HostId>, id: MessageId, messages: &mut Slab<Message>) {
        let new = Connection { to, first: id, last: id };
        let is_idle = self.current.is_none() && self.others.is_empty();
        match self.current.iter_mut().chain(&mut self.others).find(|open| open.to == to) {
            Some(open) => messages[std::mem::replace(&mut open.last, id).index()].next = Some(id),
            None if is_idle => self.current = Some(new),
            None => self.others.push_back(new),
        }
    }

    /// The message whose turn it is to send a packet.
    pub fn next_message(&mut self) -> Option<MessageId> {
        let moves_on = std::mem::take(&mut self.was_served) || self.current.is_none();
        if moves_on && let Some(next) = self.others.pop_front() {
            self.others.extend(self.current.replace(next));
        }
        Some(self.current?.first)
    }

    /// That message has sent a packet.
    pub fn served(&mut self) {
        self.was_served = true;
    }

    /// That was its last packet, and this one was behind it.
    pub fn finished(&mut self, behind: Option<MessageId>) {
        self.current = self.current.zip(behind).map(|(open, first)| Connection { first, ..open });
        self.was_served = self.current.is_some();
    }
}
