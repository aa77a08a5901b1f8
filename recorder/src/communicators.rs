//! Communicators: their members, and identifiers that all members arrive at without a message.
//!
//! Members create the children of a communicator in the same order. So a hash of the parent, the
//! child's place in that order and its members is the same on each of them, and on nobody else.

use std::collections::HashMap;
use std::ffi::c_int;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::handle::{Handle, HandleMap};
use crate::library::Library;

const WORLD: u64 = 0;

/// Who is in a communicator, by world ranks.
pub struct Groups {
    /// For an intercommunicator both groups, first the one whose leader has the lower rank.
    pub members: Vec<u32>,
    /// The other group of an intercommunicator.
    remote: Option<Vec<u32>>,
    /// This process's rank in its own group.
    pub rank: usize,
}

impl Groups {
    /// `None` if some member belongs to another job.
    pub fn of(library: &Library, comm: Handle) -> Option<Arc<Groups>> {
        let (local, rank) = (library.local_group(comm)?, library.rank(comm));
        if !library.is_inter(comm) {
            return Some(Arc::new(Groups { members: local, remote: None, rank }));
        }
        let remote = library.remote_group(comm)?;
        let mut both = [&local[..], &remote[..]];
        both.sort();
        Some(Arc::new(Groups { members: both.concat(), remote: Some(remote), rank }))
    }

    pub fn is_inter(&self) -> bool {
        self.remote.is_some()
    }

    /// The world rank of a source, a destination or a root.
    pub fn world_rank(&self, rank: c_int) -> Option<u32> {
        self.remote.as_ref().unwrap_or(&self.members).get(usize::try_from(rank).ok()?).copied()
    }
}

#[derive(Clone)]
pub struct Communicator {
    pub id: u64,
    pub groups: Arc<Groups>,
}

/// What tells a communicator from others with the same members.
#[derive(Hash)]
pub enum Origin {
    Child {
        parent: u64,
        number: u64,
    },
    /// Made by its members alone.
    Members {
        number: u64,
    },
}

pub struct Communicators {
    /// Each with the number of its children.
    known: HandleMap<(Communicator, u64)>,
    /// How many each set of members has made alone, by the set's hash.
    made_alone: HashMap<u64, u64>,
}

impl Communicators {
    pub fn new(world: Handle, groups: Arc<Groups>) -> Communicators {
        let known = HandleMap::from_iter([(world, (Communicator { id: WORLD, groups }, 0))]);
        Communicators { known, made_alone: HashMap::new() }
    }

    pub fn get(&self, comm: Handle) -> Option<&Communicator> {
        self.known.get(&comm).map(|(known, _)| known)
    }

    /// Every member of the parent must ask, even one that the child leaves out.
    pub fn next_child(&mut self, parent: Handle) -> Option<Origin> {
        let (parent, children) = self.known.get_mut(&parent)?;
        *children += 1;
        Some(Origin::Child { parent: parent.id, number: *children })
    }

    pub fn next_made_alone(&mut self, groups: &Groups) -> Origin {
        let made = self.made_alone.entry(hash(&groups.members)).or_default();
        *made += 1;
        Origin::Members { number: *made }
    }

    pub fn add(&mut self, comm: Handle, origin: Origin, groups: Arc<Groups>) -> Communicator {
        let added = Communicator { id: hash((origin, &groups.members)).max(WORLD + 1), groups };
        self.known.insert(comm, (added.clone(), 0));
        added
    }

    /// Another thread may have been given the handle already, so the identifier must match too.
    pub fn forget(&mut self, comm: Handle, id: u64) {
        if self.get(comm).is_some_and(|known| known.id == id) {
            self.known.remove(&comm);
        }
    }
}

/// Its keys are fixed, and every rank runs this same library.
fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
