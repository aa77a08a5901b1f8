//! A trace on a network: how long the program would run there, and where its time goes.
//!
//! ```text
//! trace → program.rs, graph.rs or clock.rs → job.rs → sim::library → simulator or analysis
//! ```

mod bursts;
mod clock;
mod graph;
mod job;
mod matrix;
mod outcome;
mod placing;
mod program;

pub use matrix::Connection;
pub use outcome::{Outcome, RankTimes};

pub use placing::suggest;

use crate::network::HostId;
use crate::scenario::Cluster;
use crate::sim::library::Carrier;
use crate::sim::{Engine, Options};
use crate::trace::{Order, Trace};
use crate::{Error, Result};
use bursts::{Bursts, MOST_FLOWS};
use job::Job;

/// A trace, a cluster, and the host of each rank.
#[derive(Clone, Copy)]
pub struct Replay<'a> {
    pub trace: &'a Trace,
    pub cluster: &'a Cluster,
    /// Indexed by rank.
    pub placement: &'a [HostId],
}

impl<'a> Replay<'a> {
    /// With the cluster's own placement.
    pub fn new(trace: &'a Trace, cluster: &'a Cluster) -> Replay<'a> {
        Replay { trace, cluster, placement: &cluster.placement }
    }

    /// Follows every packet. Fails on a deadlock or an unmatched message.
    pub fn simulate(self) -> Result<Outcome> {
        let Cluster { network, machine, seed, queueing, .. } = self.cluster;
        let options = Options { seed: *seed, queueing: *queueing, drifting_scan: false };
        self.over(Engine::new(network, machine, options))
    }

    /// Takes each connection as a flow that is on during its bursts, with rates from a queueing model.
    pub fn analyze(self) -> Result<Outcome> {
        let mut bursts =
            Bursts::new(&self.cluster.network, &self.cluster.machine, self.cluster.queueing);
        let outcome = self.over(&mut bursts);
        if bursts.has_too_many_flows() {
            let problem =
                format!("more than {MOST_FLOWS} connections send at once, the limit for analysis");
            return Err(Error::new(problem, "use simulate"));
        }
        outcome
    }

    fn over(self, carrier: impl Carrier) -> Result<Outcome> {
        let mut job = Job::new(self, carrier);
        match self.trace.order() {
            Order::Program => program::run(&mut job)?,
            Order::Graph => graph::run(&mut job)?,
            Order::Clock => clock::run(&mut job)?,
        }
        job.finish()
    }
}
