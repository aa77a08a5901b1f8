//! The network and the hosts that a trace is replayed on.

use itertools::Itertools;

use super::{LoadArgs, Queueing, Slots, assumptions, wiring};
use crate::calibration::{Calibration, Class};
use crate::model::Machine;
use crate::network::{HostId, Network, Pairs};
use crate::trace::{self, Trace};
use crate::{Error, Result};

/// When a message above the eager limit can set out.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Progress {
    /// Once both ranks wait in the library, as in Open MPI and MPICH by default
    #[default]
    InWaits,
    /// As soon as its receive is posted, as with a progress thread or matching in hardware
    Background,
}

/// Everything about a replay but the trace.
pub struct Cluster {
    /// Its outputs scan the inputs from which any of the hosts in `slots` can reach them.
    pub network: Network,
    pub class: Class,
    pub machine: Machine,
    /// The costs between ranks of one host. Without them, such messages go through its switch.
    pub local: Option<Machine>,
    pub slots: Slots,
    /// The host of each rank.
    pub placement: Vec<HostId>,
    pub queueing: Queueing,
    pub progress: Progress,
    pub compute_scale: f64,
    pub seed: u64,
    /// What was assumed, for the user to read.
    pub notes: Vec<String>,
}

impl LoadArgs {
    /// Reads the trace and the other files that the flags name, and checks the routes.
    pub fn replay(
        self,
        calibration: &Calibration,
        class: Option<&str>,
    ) -> Result<(Trace, Cluster)> {
        let mut args = self.resolved()?;
        args.check_with_trace()?;
        let class = calibration.class(class)?;
        let local = assumptions::local(&args, calibration, class)?;
        let options = trace::Options { flops: args.flops, derived_size: args.derived_size };
        let trace = Trace::read(&args.trace, options)?;
        let mut notes = trace.notes().to_vec();
        if args.topology.is_none() && args.switches.is_empty() {
            let hosts = trace.ranks().div_ceil(args.ranks_per_node.map_or(1, u32::from));
            args.topology = Some(format!("crossbar:{}", hosts.max(2)));
            notes.push("all hosts are on one switch (--topology)".into());
        }
        let (graph, routing) = wiring::build(&args, &mut notes)?;
        let slots = Slots::new(&args, &graph)?;
        let rule = args.placement.clone().unwrap_or_default();
        let placement = slots.place(&rule, &graph, Some(trace.ranks()))?;
        let uses_switch_locally = local.is_none() && !placement.iter().all_unique();
        notes.extend(assumptions::notes(&args, calibration, class, uses_switch_locally));

        let may_share =
            slots.per_host > 1 || !slots.hosts.iter().all_unique() || uses_switch_locally;
        let own = slots.hosts.iter().filter(|_| may_share && local.is_none());
        let pairs = Pairs {
            all: slots.hosts.iter().copied().collect(),
            to_all: slots.hosts.iter().copied().collect(),
            listed: own.map(|&host| (host, host)).collect(),
            ..Pairs::default()
        };
        let cluster = Cluster {
            network: Network::new(graph, routing, &pairs)?,
            class: class.clone(),
            machine: assumptions::machine(&args, calibration, class),
            local,
            slots,
            placement,
            queueing: args.queueing.unwrap_or_default(),
            progress: args.progress.unwrap_or_default(),
            compute_scale: args.compute_scale.unwrap_or(1.0),
            seed: args.seed.unwrap_or(1),
            notes,
        };
        Ok((trace, cluster))
    }

    fn check_with_trace(&self) -> Result<()> {
        if self.trace.is_empty() {
            return Err(Error::new("there is no trace", "give one with --trace"));
        }
        if self.compute_scale.is_some_and(|scale| !(0.0..=1e6).contains(&scale)) {
            return Err(Error::new("--compute-scale is out of range", "give 0 to 1e6"));
        }
        if self.flops.is_some_and(|flops| flops.is_nan() || flops <= 0.0) {
            return Err(Error::new(
                "--flops is out of range",
                "give a number above 0, such as 2e9",
            ));
        }
        let flags = [
            ("--traffic", self.traffic.is_some()),
            ("--to-self", self.to_self),
            ("--size", self.size.is_some()),
            ("--load", self.load.is_some()),
            ("--spacing", self.spacing.is_some()),
            ("--window", self.window.is_some()),
            ("--packets", self.packets.is_some()),
            ("--warm-up", self.warm_up.is_some()),
            ("--replications", self.replications.is_some()),
            ("[[flow]]", !self.flows.is_empty()),
        ];
        refuse(&flags, "does not go with --trace, which has messages of its own")
    }

    pub(super) fn check_without_trace(&self) -> Result<()> {
        refuse(&[("--trace", !self.trace.is_empty())], "is for simulate, analyze and place")?;
        let flags = [
            ("--compute-scale", self.compute_scale.is_some()),
            ("--flops", self.flops.is_some()),
            ("--derived-size", self.derived_size.is_some()),
            ("--progress", self.progress.is_some()),
        ];
        refuse(&flags, "goes only with --trace")
    }
}

fn refuse(flags: &[(&str, bool)], why: &str) -> Result<()> {
    match flags.iter().find(|(_, is_given)| *is_given) {
        Some((flag, _)) => Err(Error::new(format!("{flag} {why}"), "leave it out")),
        None => Ok(()),
    }
}
