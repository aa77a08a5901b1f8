//! A question about a network under load: the machine, the wiring, the routes and the flows.
//! It is the same for every evaluator, and knows none of them.

mod args;
mod assumptions;
mod cluster;
mod distribution;
mod file;
mod flow;
mod link_time;
mod names;
mod placement;
pub(crate) mod rank_file;
mod receivers;
mod traffic;
mod wiring;
mod workload;

use std::sync::Arc;

use itertools::Itertools;

pub use args::{Count, LoadArgs, Study};
pub use cluster::{Cluster, Progress};
pub use distribution::{Law, Sizes, Spacing};
pub use flow::{Flow, Load, Loads, Pace};
pub use placement::{Placement, Slots};
pub use traffic::{Destinations, Pattern, Traffic};
pub use wiring::RoutingKind;

use crate::model::Machine;
use crate::network::{Graph, HostId, Network, Pairs, Routing};
use crate::{Error, Micros, Rank, Result};

const MOST_FLOWS: usize = 1 << 18;

/// How an interface chooses the next packet to send.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Queueing {
    /// One queue, in the order of sending
    #[default]
    Fifo,
    /// A queue for each destination, served round-robin a packet at a time, as in GM
    PerConnection,
}

/// The ranks, and what they send.
#[derive(Clone, Debug, Default)]
pub struct Workload {
    /// The host of each rank.
    pub placement: Vec<HostId>,
    pub flows: Vec<Flow>,
    /// Whether traffic that is spread over all ranks includes the sender.
    pub to_self: bool,
    pub queueing: Queueing,
    /// The costs between ranks of one host. Without them, such messages go through its switch.
    pub local: Option<Machine>,
}

/// A workload on a network whose routes have been checked.
pub struct Scenario {
    /// Its outputs scan only the inputs from which some flow reaches them.
    pub network: Network,
    pub machine: Machine,
    pub workload: Workload,
    /// What was assumed, for the user to read.
    pub notes: Vec<String>,
    /// For each flow, the time its mean message takes at a load of 1.
    link_times: Vec<Micros>,
}

impl Scenario {
    /// Fails if a flow has no route, or the routes can deadlock.
    pub fn new(
        (graph, routing): (Graph, Arc<dyn Routing>),
        machine: Machine,
        workload: Workload,
    ) -> Result<Scenario> {
        workload.check(&graph)?;
        let pairs = workload.pairs();
        let network = Network::new(graph, routing, &pairs)?;
        let mut notes = Vec::new();
        let link_times = link_time::of_flows(&network, &machine, &workload, &mut notes)?;
        Ok(Scenario { network, machine, workload, notes, link_times })
    }

    /// The time that a flow's mean message counts for in a load: that of its payload on the link.
    pub fn link_time(&self, flow: usize) -> Micros {
        self.link_times[flow]
    }

    /// The mean time between a flow's messages in a run at `load`, unless only its window paces it.
    pub fn interval(&self, flow: usize, load: Load) -> Option<Micros> {
        match self.workload.flows[flow].pace {
            Pace::Weight(weight) => Some(self.link_time(flow) * (1.0 / (weight * load.0))),
            Pace::Load(own) => Some(self.link_time(flow) * (1.0 / own.0)),
            Pace::Interval(time) => Some(time.into()),
            Pace::Greedy => None,
        }
    }
}

impl Workload {
    pub fn ranks(&self) -> u32 {
        self.placement.len() as u32
    }

    pub fn host(&self, rank: Rank) -> HostId {
        self.placement[rank.index()]
    }

    /// Whether the load of the run changes any flow.
    pub fn follows_load(&self) -> bool {
        self.flows.iter().any(|flow| matches!(flow.pace, Pace::Weight(_)))
    }

    /// For each rank, how many messages and acknowledgements the windows leave it waiting for.
    /// They share each poll. It is at least 1.
    pub(crate) fn outstanding(&self) -> Vec<f64> {
        let window = |flow: &Flow| flow.window.map_or(0.0, f64::from);
        let mut counts = self.per_receiver(|flow| window(&self.flows[flow]));
        self.flows.iter().for_each(|flow| counts[flow.from.index()] += window(flow));
        counts.into_iter().map(|count| count.max(1.0)).collect()
    }

    fn check(&self, graph: &Graph) -> Result<()> {
        if self.flows.is_empty() || (self.ranks() < 2 && !self.to_self) {
            let remedy = "use two hosts or more, and a pattern in which some rank sends to another";
            return Err(Error::new("there is no traffic", remedy));
        }
        check_flow_count(self.flows.len())?;
        let ends = self.flows.iter().flat_map(|f| f.to.targets.iter().map(|t| t.0).chain([f.from]));
        if let Some(rank) = ends.max().filter(|rank| rank.0 >= self.ranks()) {
            return Err(no_such_rank(rank, self.ranks()));
        }
        if let Some(host) = self.placement.iter().find(|host| host.0 >= graph.host_count()) {
            return Err(Error::new(format!("there is no host {host}"), "correct the placement"));
        }
        if self.flows.iter().any(|flow| flow.pace == Pace::Greedy && flow.window.is_none()) {
            return Err(Error::new("a greedy flow has no window", "give it one"));
        }
        Ok(())
    }

    /// The pairs of hosts that the flows and their acknowledgements connect.
    fn pairs(&self) -> Pairs {
        let mut pairs = Pairs::default();
        let crosses = |&(from, to): &(HostId, HostId)| from != to || self.local.is_none();
        let ranks_on = self.placement.iter().counts();
        for flow in &self.flows {
            let from = self.host(flow.from);
            let mut listed = flow.to.targets.iter().map(|t| (from, self.host(t.0))).collect_vec();
            if flow.window.is_some() {
                listed.extend(listed.clone().into_iter().map(|(from, to)| (to, from)));
            }
            if flow.to.spread > 0.0 {
                listed.extend((self.to_self || ranks_on[&from] > 1).then_some((from, from)));
                pairs.to_all.insert(from);
                pairs.from_all.extend(flow.window.map(|_| from));
            }
            pairs.listed.extend(listed.into_iter().filter(crosses));
        }
        Pairs { all: self.placement.iter().copied().collect(), ..pairs }
    }
}

fn check_flow_count(count: usize) -> Result<()> {
    if count > MOST_FLOWS {
        let problem = format!("there are {count} ranks or flows, and the limit is {MOST_FLOWS}");
        return Err(Error::new(problem, "use fewer"));
    }
    Ok(())
}

fn no_such_rank(rank: Rank, ranks: u32) -> Error {
    Error::new(format!("there is no rank {rank}"), format!("ranks go from 0 to {}", ranks - 1))
}
