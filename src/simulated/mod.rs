//! The simulator as a transport, so that the real experiments run on a modelled machine.
//!
//! Rank 0 runs on the caller's stack. The others are coroutines, which it resumes while it waits.

mod noise;
mod world;

use std::cell::RefCell;

use bench_mpi::{Clock, Conductor, Host, Transport, follow};
use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};

use world::World;

use crate::model::Machine;
use crate::network::{HostId, Network, Node};
use crate::{Bytes, Error, Rank, Result, Time};

const MOST_RANKS: u32 = 4096;
const STACK: Bytes = Bytes::kib(256);

/// A machine to measure, with one rank on each host of the network.
pub struct Simulated<'a> {
    pub machine: &'a Machine,
    pub network: &'a Network,
    /// The relative jitter of the hosts, such as 0.05; see docs/method.md.
    pub noise: f64,
    pub seed: u64,
}

impl Simulated<'_> {
    pub fn run<T>(&self, job: impl FnOnce(&mut Conductor) -> T) -> Result<T> {
        let ranks = self.network.host_count();
        if ranks > MOST_RANKS {
            let problem = format!("{ranks} hosts are too many to run the experiments on");
            return Err(Error::new(problem, format!("use a topology of at most {MOST_RANKS}")));
        }
        let placement: Vec<_> = self.network.graph().hosts().collect();
        let world = RefCell::new(World::new(self, &placement));
        let (world, network) = (&world, self.network);
        let mut followers = Vec::new();
        for rank in (1..ranks).map(Rank) {
            let body = move |yielder: &Yielder<(), ()>, ()| {
                let wait = || yielder.suspend(());
                follow(&mut Endpoint { rank, world, network, wait: &wait })
                    .expect("orders arrive whole");
            };
            let stack = DefaultStack::new(STACK.0 as usize).map_err(bench_mpi::Error::from)?;
            // SAFETY: `followers` is dropped, which unwinds them, before what they borrow.
            followers.push(unsafe { Coroutine::with_stack_unchecked(stack, body) });
        }
        let followers = RefCell::new(followers);
        let let_others_run = || loop {
            let next = world.borrow_mut().next_to_run();
            match next.index().checked_sub(1) {
                Some(follower) => drop(followers.borrow_mut()[follower].resume(())),
                None => return,
            }
        };
        Ok(Conductor::lead(
            &mut Endpoint { rank: Rank(0), world, network, wait: &let_others_run },
            job,
        )?)
    }
}

struct Endpoint<'a, 'w> {
    rank: Rank,
    world: &'a RefCell<World<'w>>,
    network: &'a Network,
    /// Returns once something has happened to this rank.
    wait: &'a dyn Fn(),
}

impl Endpoint<'_, '_> {
    fn until<T>(
        &self,
        mut attempt: impl FnMut(&mut World, Rank) -> Option<T>,
    ) -> bench_mpi::Result<T> {
        loop {
            if let Some(result) = attempt(&mut self.world.borrow_mut(), self.rank) {
                return Ok(result);
            }
            self.world.borrow_mut().block(self.rank);
            (self.wait)();
        }
    }
}

impl Clock for Endpoint<'_, '_> {
    fn now(&self) -> Time {
        self.world.borrow().clock(self.rank)
    }

    fn resolution(&self) -> Time {
        Time::ZERO
    }

    fn spin(&self, delay: Time) -> Time {
        self.world.borrow_mut().spin(self.rank, delay);
        delay
    }

    fn is_real(&self) -> bool {
        false
    }
}

impl Transport for Endpoint<'_, '_> {
    fn rank(&self) -> Rank {
        self.rank
    }

    fn ranks(&self) -> u32 {
        self.network.host_count()
    }

    fn host(&self) -> Host {
        let name = self.network.graph().name(Node::Host(HostId(self.rank.0))).to_owned();
        Host { name, ..Host::default() }
    }

    fn library(&self) -> String {
        "built-in simulator".into()
    }

    fn clock(&self) -> &dyn Clock {
        self
    }

    fn prepare(&mut self, _: Bytes, _: u32, _: bool) -> bench_mpi::Result<()> {
        self.world.borrow_mut().begin_trial(self.rank);
        Ok(())
    }

    fn start_send(&mut self, to: Rank, size: Bytes) -> bench_mpi::Result<()> {
        self.world.borrow_mut().start_send(self.rank, to, size);
        Ok(())
    }

    fn finish_send(&mut self) -> bench_mpi::Result<()> {
        self.until(|world, rank| world.finish_send(rank, Time::NEVER)).map(drop)
    }

    fn finish_send_by(&mut self, deadline: Time) -> bench_mpi::Result<bool> {
        let deadline = self.world.borrow_mut().set_alarm(self.rank, deadline);
        self.until(|world, rank| world.finish_send(rank, deadline))
    }

    fn start_receive(&mut self, from: Option<Rank>, _: Bytes) -> bench_mpi::Result<()> {
        self.world.borrow_mut().start_receive(self.rank, from);
        Ok(())
    }

    fn finish_receive(&mut self) -> bench_mpi::Result<Rank> {
        self.until(|world, rank| world.finish_receive(rank))
    }

    fn tell(&mut self, to: Rank, message: &[u8]) -> bench_mpi::Result<()> {
        self.world.borrow_mut().tell(self.rank, to, message);
        Ok(())
    }

    fn hear(&mut self, from: Rank) -> bench_mpi::Result<Vec<u8>> {
        self.until(|world, rank| world.hear(rank, from))
    }
}
