//! Communicators: sets of ranks with an order and a numbering of their own.

use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::operation::{Collective, Kind, Label};
use crate::{Bytes, Error, Rank, Result};

#[derive(Debug, Default)]
pub struct Group {
    index: usize,
    /// Empty for the world, whose numbers are the ranks.
    members: Vec<Rank>,
    places: FxHashMap<Rank, u32>,
}

impl Group {
    pub fn size(&self, ranks: u32) -> u32 {
        if self.members.is_empty() { ranks } else { self.members.len() as u32 }
    }

    pub fn member(&self, place: u32) -> Rank {
        self.members.get(place as usize).copied().unwrap_or(Rank(place))
    }

    fn place(&self, rank: Rank) -> Result<u32> {
        let place = self.members.is_empty().then_some(&rank.0).or(self.places.get(&rank));
        let problem = || format!("rank {rank} is not in the communicator");
        place.copied().ok_or_else(|| Error::new(problem(), "correct its `comm` line"))
    }
}

/// Every member declares a communicator, and all share one copy of it.
#[derive(Default)]
pub struct Groups(Mutex<FxHashMap<u64, Arc<Group>>>);

impl Groups {
    pub fn declare(&self, id: u64, members: Vec<Rank>) -> Result<Arc<Group>> {
        let mut known = self.0.lock().expect("no reader panics");
        let index = known.len() + 1;
        let problem = match known.entry(id) {
            Entry::Occupied(group) if group.get().members == members => {
                return Ok(group.get().clone());
            }
            Entry::Occupied(_) => "has other members elsewhere in the trace",
            Entry::Vacant(_) if members.is_empty() => "has no members",
            Entry::Vacant(entry) => {
                let places: FxHashMap<_, _> = members.iter().copied().zip(0..).collect();
                if places.len() == members.len() {
                    return Ok(entry.insert(Arc::new(Group { index, members, places })).clone());
                }
                "has a member twice"
            }
        };
        Err(Error::new(format!("communicator {id} {problem}"), "give the files of one recording"))
    }

    /// In the order of their indexes, the world first.
    pub fn finish(self) -> Vec<Arc<Group>> {
        let known = self.0.into_inner().expect("no reader panics");
        let mut groups: Vec<_> = known.into_values().chain([Arc::default()]).collect();
        groups.sort_by_key(|group| group.index);
        groups
    }
}

/// One rank's view of a group.
#[derive(Default)]
pub struct Membership {
    pub group: Arc<Group>,
    collectives: u32,
}

impl Membership {
    pub fn of(group: Arc<Group>) -> Membership {
        Membership { group, collectives: 0 }
    }

    pub fn label(&self, tag: Option<u32>) -> Label {
        Label::new(self.group.index, tag)
    }

    /// The rank's next collective in this group.
    pub fn collective(
        &mut self,
        kind: Kind,
        (rank, root): (Rank, Option<Rank>),
        (size, blocks): (Bytes, Vec<Bytes>),
    ) -> Result<Box<Collective>> {
        self.collectives = self.collectives.wrapping_add(1);
        let label = Label::collective(self.group.index, self.collectives, kind);
        let (me, root) = (self.group.place(rank)?, root.map_or(Ok(0), |r| self.group.place(r))?);
        Ok(Box::new(Collective { kind, label, me, root, size, blocks }))
    }
}
