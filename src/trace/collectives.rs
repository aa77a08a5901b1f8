//! Collectives as the point-to-point algorithms that MPI libraries use.
//!
//! The algorithms and the sizes at which they change are MPICH's classic ones, from Thakur,
//! Rabenseifner and Gropp, "Optimization of Collective Communication Operations in MPICH" (2005).

use std::iter::{once, successors};

use super::operation::{Collective, Kind};
use crate::Bytes;

const LONG_BROADCAST: Bytes = Bytes::kib(12);
const LONG_REDUCTION: Bytes = Bytes::kib(2);
/// Of all blocks together.
const LONG_ALLGATHER: Bytes = Bytes::kib(80);
const LONG_ALLTOALL: Bytes = Bytes(256);
/// Below so many ranks a broadcast is never split, and an all-to-all never combined.
const MANY_RANKS: u32 = 8;

/// A send and a receive that go on at once, and both end before the next begin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Exchange {
    pub send: Option<(u32, Bytes)>,
    pub receive: Option<u32>,
}

/// They are made as they are needed, since all ranks of an all-to-all have many.
pub type Exchanges = Box<dyn Iterator<Item = Exchange>>;

fn send(to: u32, size: Bytes) -> Exchange {
    Exchange { send: Some((to, size)), receive: None }
}

fn receive(from: u32) -> Exchange {
    Exchange { send: None, receive: Some(from) }
}

fn swap(partner: u32, size: Bytes) -> Exchange {
    Exchange { send: Some((partner, size)), receive: Some(partner) }
}

fn times(size: Bytes, count: u32) -> Bytes {
    Bytes(size.0 * u64::from(count))
}

fn share(size: Bytes, parts: u32) -> Bytes {
    Bytes(size.0.div_ceil(parts.into()))
}

/// 1, 2, 4 and so on, below `end`.
fn doublings(end: u32) -> impl DoubleEndedIterator<Item = u32> + Clone {
    (0..end.next_power_of_two().ilog2()).map(|power| 1 << power)
}

/// A member, numbered from the root.
#[derive(Clone, Copy)]
struct Seat {
    me: u32,
    count: u32,
}

impl Collective {
    /// This rank's exchanges in a group of `count`.
    pub fn exchanges(self, count: u32) -> Exchanges {
        let Collective { kind, me, root, size, blocks, .. } = self;
        let seat = Seat { me: (me + count - root) % count, count };
        let block = move |from_root: u32| blocks[((from_root + root) % count) as usize];
        let from_root: Exchanges = match kind {
            Kind::Barrier => Box::new(doublings(count).map(move |d| seat.shift(d, Bytes::ZERO))),
            Kind::Bcast if size < LONG_BROADCAST || count < MANY_RANKS => {
                Box::new(seat.down_tree(move |_| size))
            }
            Kind::Bcast => {
                let piece = share(size, count);
                Box::new(seat.down_tree(move |n| times(piece, n)).chain(seat.ring(move |_| piece)))
            }
            Kind::Reduce if size <= LONG_REDUCTION || count < 3 => {
                Box::new(seat.up_tree(move |_| size))
            }
            Kind::Reduce => Box::new(seat.folded(size, false, move |seat| {
                let piece = share(size, seat.count);
                Box::new(seat.halving(size).chain(seat.up_tree(move |n| times(piece, n))))
            })),
            Kind::Allreduce => Box::new(seat.folded(size, true, move |seat| match size {
                size if size <= LONG_REDUCTION => {
                    Box::new(doublings(seat.count).map(move |d| swap(seat.me ^ d, size)))
                }
                _ => Box::new(seat.halving(size).chain(seat.halving(size).rev())),
            })),
            Kind::Gather => Box::new(seat.up_tree(move |n| times(size, n))),
            Kind::Scatter => Box::new(seat.down_tree(move |n| times(size, n))),
            Kind::Gatherv if seat.me == 0 => Box::new((1..count).map(receive)),
            Kind::Gatherv => Box::new(once(send(0, size))),
            Kind::Scatterv if seat.me == 0 => Box::new((1..count).map(move |n| send(n, block(n)))),
            Kind::Scatterv => Box::new(once(receive(0))),
            Kind::Allgather if times(size, count) < LONG_ALLGATHER => Box::new(
                doublings(count).map(move |d| seat.shift(count - d, times(size, d.min(count - d)))),
            ),
            Kind::Allgather => Box::new(seat.ring(move |_| size)),
            Kind::Allgatherv => Box::new(seat.ring(block)),
            Kind::Alltoall if size <= LONG_ALLTOALL && count >= MANY_RANKS => {
                // Bruck's: a round carries the blocks whose distance has its bit set.
                let carried =
                    move |d: u32| count / (2 * d) * d + (count % (2 * d)).saturating_sub(d);
                Box::new(doublings(count).map(move |d| seat.shift(d, times(size, carried(d)))))
            }
            Kind::Alltoall => Box::new(seat.pairwise(move |_| size)),
            Kind::Alltoallv | Kind::ReduceScatter => Box::new(seat.pairwise(block)),
            Kind::Scan | Kind::Exscan => Box::new(doublings(count).map(move |d| Exchange {
                send: (me + d < count).then_some((me + d, size)),
                receive: me.checked_sub(d),
            })),
        };
        Box::new(from_root.map(move |exchange| exchange.renumbered(|n| (n + root) % count)))
    }
}

impl Exchange {
    fn renumbered(self, number: impl Fn(u32) -> u32) -> Exchange {
        let send = self.send.map(|(to, size)| (number(to), size));
        Exchange { send, receive: self.receive.map(number) }
    }
}

impl Seat {
    fn shift(self, distance: u32, size: Bytes) -> Exchange {
        let Seat { me, count } = self;
        let from = (me + count - distance) % count;
        Exchange { send: Some(((me + distance) % count, size)), receive: Some(from) }
    }

    fn pairwise(self, block_for: impl Fn(u32) -> Bytes) -> impl Iterator<Item = Exchange> {
        (1..self.count).map(move |d| self.shift(d, block_for((self.me + d) % self.count)))
    }

    /// Each block goes once around.
    fn ring(self, block_of: impl Fn(u32) -> Bytes) -> impl Iterator<Item = Exchange> {
        let owners = successors(Some(self.me), move |n| Some((n + self.count - 1) % self.count));
        owners.take(self.count as usize - 1).map(move |owner| self.shift(1, block_of(owner)))
    }

    /// Its parent and its children in a binomial tree, the child with the smallest subtree first.
    fn family(self) -> (Option<u32>, impl DoubleEndedIterator<Item = u32>) {
        let Seat { me, count } = self;
        let children = doublings(self.subtree(me)).map(move |d| me + d);
        ((me > 0).then(|| me & (me - 1)), children.filter(move |&child| child < count))
    }

    fn subtree(self, top: u32) -> u32 {
        if top == 0 { self.count } else { (top & top.wrapping_neg()).min(self.count - top) }
    }

    /// `size_for` gives the message for a subtree of so many members.
    fn down_tree(self, size_for: impl Fn(u32) -> Bytes) -> impl Iterator<Item = Exchange> {
        let (parent, children) = self.family();
        let sends = children.rev().map(move |child| send(child, size_for(self.subtree(child))));
        parent.map(receive).into_iter().chain(sends)
    }

    fn up_tree(self, size_for: impl Fn(u32) -> Bytes) -> impl Iterator<Item = Exchange> {
        let (parent, children) = self.family();
        children.map(receive).chain(parent.map(|to| send(to, size_for(self.subtree(self.me)))))
    }

    /// Each round halves the part of the buffer that a member answers for.
    fn halving(self, size: Bytes) -> impl DoubleEndedIterator<Item = Exchange> {
        doublings(self.count).map(move |d| swap(self.me ^ d, share(size, 2 * d)))
    }

    /// Runs `core` on a power of two members. The others first hand their buffer to a neighbour,
    /// and get the result back if `returns`.
    fn folded(
        self,
        size: Bytes,
        returns: bool,
        core: impl Fn(Seat) -> Exchanges,
    ) -> impl Iterator<Item = Exchange> {
        let (me, count) = (self.me, 1 << self.count.ilog2());
        let extra = self.count - count;
        let (hands_in, core, hands_back) = match (me < 2 * extra, me % 2) {
            (false, _) => (None, Some(core(Seat { me: me - extra, count })), None),
            (true, 0) => {
                let core = core(Seat { me: me / 2, count });
                (Some(receive(me + 1)), Some(core), Some(send(me + 1, size)))
            }
            (true, _) => (Some(send(me - 1, size)), None, Some(receive(me - 1))),
        };
        let unfold = move |n: u32| if n < extra { 2 * n } else { n + extra };
        let core = core.into_iter().flatten().map(move |exchange| exchange.renumbered(unfold));
        hands_in.into_iter().chain(core).chain(hands_back.filter(|_| returns))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{HashMap, VecDeque};

    use itertools::{Itertools, iproduct};
    use strum::VariantArray;

    use super::super::operation::Label;
    use super::*;

    /// Runs a collective. For each member: whose data has reached it, and the bytes it received.
    fn run(kind: Kind, count: u32, root: u32, size: Bytes) -> Vec<(u64, u64)> {
        let part = |me| {
            let (label, blocks) = (Label::default(), vec![size; count as usize]);
            let exchanges = Collective { kind, label, me, root, size, blocks }.exchanges(count);
            exchanges.collect::<VecDeque<_>>()
        };
        let mut left = (0..count).map(part).collect_vec();
        let mut has = (0..count).map(|me| (1u64 << me, 0)).collect_vec();
        let mut sent: HashMap<(u32, u32), VecDeque<(u64, Bytes)>> = HashMap::new();
        for (_, me) in iproduct!(0..4 * count, 0..count) {
            let Some(exchange) = left[me as usize].front_mut() else { continue };
            let (known, bytes) = &mut has[me as usize];
            if let Some((to, size)) = exchange.send.take() {
                sent.entry((me, to)).or_default().push_back((*known, size));
            }
            if let Some(from) = exchange.receive {
                let Some((news, size)) = sent.entry((from, me)).or_default().pop_front() else {
                    continue;
                };
                (*known, *bytes) = (*known | news, *bytes + size.0);
            }
            left[me as usize].pop_front();
        }
        let is_done = left.iter().all(VecDeque::is_empty) && sent.values().all(VecDeque::is_empty);
        assert!(is_done, "{kind} of {size} on {count} leaves something unmatched");
        has
    }

    #[test]
    fn every_member_gets_the_data_that_the_standard_promises_it() {
        for (&kind, count, size) in iproduct!(Kind::VARIANTS, 1..=19, [Bytes(8), Bytes::kib(96)]) {
            let is_rooted = kind.has_root();
            let (root, all) = (if is_rooted { count / 3 } else { 0 }, (1u64 << count) - 1);
            for (me, (known, bytes)) in (0..).zip(run(kind, count, root, size)) {
                let (one, each) = (size.0 * u64::from(count > 1), size.0 * u64::from(count - 1));
                let (needs, least) = match kind {
                    Kind::Barrier => (all, 0),
                    Kind::Bcast | Kind::Scatter | Kind::Scatterv if me != root => (1 << root, one),
                    Kind::Reduce if me == root => (all, one),
                    Kind::Gather | Kind::Gatherv if me == root => (all, each),
                    Kind::Allreduce => (all, one),
                    Kind::Scan | Kind::Exscan => ((1 << me) - 1, one * u64::from(me > 0)),
                    _ if is_rooted => (0, 0),
                    _ => (all, each),
                };
                assert_eq!(known & needs, needs, "{kind} of {size} on {count}, member {me}");
                assert!(bytes >= least, "{kind} of {size} on {count}: {me} got {bytes} bytes");
            }
        }
    }

    /// The bandwidth terms of Thakur, Rabenseifner and Gropp's costs, for 16 ranks.
    #[test]
    fn the_volumes_are_those_of_the_published_algorithms() {
        let most = |kind, size| run(kind, 16, 0, Bytes(size)).iter().map(|m| m.1).max().unwrap();
        assert_eq!(most(Kind::Allreduce, 64), 64 * 4);
        assert_eq!(most(Kind::Allreduce, 1 << 20), 2 * 15 * (1 << 16));
        assert_eq!(most(Kind::Reduce, 1 << 20), 2 * 15 * (1 << 16));
        assert_eq!(most(Kind::Allgather, 64), 64 * 15);
        assert_eq!(most(Kind::Alltoall, 64), 64 * 16 / 2 * 4);
        assert_eq!(most(Kind::Alltoall, 1000), 1000 * 15);
    }
}
