//! The flags that describe a scenario. A scenario file has the same keys.

use std::num::NonZeroU32;
use std::path::PathBuf;

use itertools::Itertools;
use serde::Deserialize;

use super::file::{self, Cables, Source, parsed};
use super::wiring::{self, RoutingKind};
use super::{
    Load, Loads, Pattern, Placement, Progress, Queueing, Scenario, Sizes, Spacing, Workload,
    assumptions, workload,
};
use crate::calibration::Calibration;
use crate::model::Arbitration;
use crate::{Bytes, Error, Result, Time};

const DEFAULT_LOAD: Load = Load(0.3);
/// Bounds the memory of the results, which have a row for each flow and channel of each run.
const MOST_RESULTS: usize = 1 << 21;

#[derive(Clone, Debug, Default, clap::Args, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(rustdoc::broken_intra_doc_links, reason = "the brackets are for --help")]
pub struct LoadArgs {
    /// A TOML file that has these flags as keys, and may list switches and flows. Flags override it
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    pub scenario: Option<PathBuf>,

    /// crossbar:8, mesh:8x8, torus:4x4x4, fattree:LEAVESxHOSTSxSPINES,
    /// fattree:PODSxLEAVESxHOSTSxSPINESxCORES, dragonfly:GROUPSxSWITCHESxHOSTS; or a file from
    /// ibnetdiscover, Slurm's topology.conf, or a .toml file of switches
    #[arg(long, help_heading = "Network")]
    pub topology: Option<String>,
    /// How routes are chosen [default: the tables if given, else the topology's own, else up-down]
    #[arg(long, value_enum, ignore_case = true, help_heading = "Network")]
    pub routing: Option<RoutingKind>,
    /// Forwarding tables from ibroute: files, or folders of them
    #[arg(long, value_name = "PATH", num_args = 1.., help_heading = "Network")]
    #[serde(deserialize_with = "file::one_or_many")]
    pub tables: Vec<PathBuf>,
    /// Make a cable between two named nodes FACTOR times slower; may be repeated
    #[arg(long, num_args = 3, value_names = ["A", "B", "FACTOR"], help_heading = "Network")]
    #[serde(deserialize_with = "Cables::<3>::flattened")]
    pub slow: Vec<String>,
    /// Remove a cable between two named nodes; may be repeated
    #[arg(long, num_args = 2, value_names = ["A", "B"], help_heading = "Network")]
    #[serde(deserialize_with = "Cables::<2>::flattened")]
    pub remove: Vec<String>,

    /// How outputs choose among inputs [default: the calibration's]
    #[arg(long, value_enum, ignore_case = true, help_heading = "Switches")]
    pub arbitration: Option<Arbitration>,
    /// The time of a round-robin output to move to its next input, such as 10ns [default: the
    /// calibration's]
    #[arg(long, value_name = "TIME", help_heading = "Switches")]
    #[serde(deserialize_with = "parsed", alias = "scan-step")]
    pub scan_step: Option<Time>,
    /// The time of a header to cross a switch [default: the calibration's]
    #[arg(long, value_name = "TIME", help_heading = "Switches")]
    #[serde(deserialize_with = "parsed")]
    pub hop: Option<Time>,
    /// Room at each input; 0 holds the whole path, a packet's length is cut-through [default: the
    /// calibration's]
    #[arg(long, value_name = "SIZE", help_heading = "Switches")]
    #[serde(deserialize_with = "parsed")]
    pub buffer: Option<Bytes>,

    /// The hosts that run ranks, in rank order, such as node[01-16] [default: all]
    #[arg(long, value_name = "LIST", help_heading = "Hosts")]
    #[serde(deserialize_with = "parsed")]
    pub hosts: Option<String>,
    /// Consecutive ranks that share a host and its link [default: 1]
    #[arg(long, value_name = "N", help_heading = "Hosts")]
    #[serde(alias = "ranks-per-node")]
    pub ranks_per_node: Option<NonZeroU32>,
    /// Where the ranks go: block, cyclic, random[:SEED], or a rank file or host file as mpirun takes
    /// [default: block]
    #[arg(long, help_heading = "Hosts")]
    #[serde(deserialize_with = "parsed")]
    pub placement: Option<Placement>,
    /// The calibration's class for ranks of one host [default: same-node if it has that beside the
    /// chosen one, else they go through the host's switch]
    #[arg(long, value_name = "CLASS", help_heading = "Hosts")]
    #[serde(alias = "local-class")]
    pub local_class: Option<String>,
    /// How an interface chooses its next packet [default: fifo]
    #[arg(long, value_enum, ignore_case = true, help_heading = "Hosts")]
    pub queueing: Option<Queueing>,

    /// uniform, hotspot[:SHARE[@RANK]], incast[:RANK], permutation[:SEED], transpose, complement
    /// or shift[:DISTANCE] [default: uniform]
    #[arg(long, help_heading = "Load")]
    #[serde(deserialize_with = "parsed")]
    pub traffic: Option<Pattern>,
    /// Let ranks be their own destinations, through their switch
    #[arg(long, help_heading = "Load")]
    #[serde(alias = "to-self")]
    pub to_self: bool,
    /// 4KiB, exp:1000, uniform:8..4096, gamma:MEAN,CV, lognormal:MEAN,CV or mix:200@0.8,4200@0.2
    /// [default: 1000]
    #[arg(long, help_heading = "Load")]
    #[serde(deserialize_with = "parsed")]
    pub size: Option<Sizes>,
    /// The share of its link's rate that each sender offers. A list or FIRST:LAST:STEP makes a
    /// sweep [default: 0.3]
    #[arg(long, help_heading = "Load")]
    #[serde(deserialize_with = "parsed")]
    pub load: Option<Loads>,
    /// Times between messages: poisson, fixed, or a distribution as for --size. With units
    /// (exp:10us) it replaces --load [default: poisson]
    #[arg(long, help_heading = "Load")]
    #[serde(deserialize_with = "parsed")]
    pub spacing: Option<Spacing>,
    /// The most unacknowledged messages of each sender. Without --load, senders keep it full
    #[arg(id = "flow_window", long = "window", value_name = "N", help_heading = "Load")]
    pub window: Option<NonZeroU32>,

    /// Replay a program instead: a folder from `wormcal trace`, a table of time_us,src,dst,bytes,
    /// SimGrid's time-independent trace, or GOAL
    #[arg(long, value_name = "PATH", num_args = 1.., help_heading = "Trace")]
    #[serde(deserialize_with = "file::one_or_many")]
    pub trace: Vec<PathBuf>,
    /// Multiplies the time between a rank's calls, or between the rows of a table [default: 1]
    #[arg(long, value_name = "FACTOR", help_heading = "Trace")]
    #[serde(alias = "compute-scale")]
    pub compute_scale: Option<f64>,
    /// Operations that a rank does in a second, for SimGrid's traces [default: 1e9]
    #[arg(long, value_name = "N", help_heading = "Trace")]
    pub flops: Option<f64>,
    /// One element of a derived datatype, for SimGrid's traces, which leave that size out
    #[arg(long, value_name = "SIZE", help_heading = "Trace")]
    #[serde(alias = "derived-size", deserialize_with = "parsed")]
    pub derived_size: Option<Bytes>,
    /// When a message above the eager limit can set out [default: in-waits]
    #[arg(long, value_enum, ignore_case = true, help_heading = "Trace")]
    pub progress: Option<Progress>,

    /// Packets to measure in each run [default: a million, or 100 for each flow if that is more]
    #[arg(long, value_name = "N", help_heading = "Run")]
    #[serde(deserialize_with = "parsed")]
    pub packets: Option<Count>,
    /// Packets to discard first [default: until the delay stops rising]
    #[arg(long, value_name = "N", help_heading = "Run")]
    #[serde(deserialize_with = "parsed", alias = "warm-up")]
    pub warm_up: Option<Count>,
    /// Independent runs at each load, which are pooled [default: 1]
    #[arg(long, value_name = "N", help_heading = "Run")]
    pub replications: Option<NonZeroU32>,
    /// Fixes the result [default: 1]
    #[arg(long, value_name = "N", help_heading = "Run")]
    pub seed: Option<u64>,

    #[arg(skip)]
    pub(super) version: Option<u32>,
    #[arg(skip)]
    #[serde(rename = "switch")]
    pub(super) switches: Vec<toml::Spanned<file::SwitchTable>>,
    #[arg(skip)]
    #[serde(rename = "flow")]
    pub(super) flows: Vec<toml::Spanned<file::FlowTable>>,
    #[arg(skip)]
    #[serde(skip)]
    pub(super) source: Source,
}

/// A number of packets, which may be written `1e6` or `1_000_000`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Count(pub u64);

impl std::str::FromStr for Count {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Count, String> {
        let count = super::distribution::number(&text.replace('_', "")).ok();
        let count = count.filter(|count| count.fract() == 0.0 && *count <= 1e11);
        count.map(|count| Count(count as u64)).ok_or("give a whole number up to 1e11".into())
    }
}

/// A scenario, the loads to try it at, and how to sample it.
pub struct Study {
    pub scenario: Scenario,
    pub loads: Vec<Load>,
    pub has_given_loads: bool,
    pub packets: Option<u64>,
    pub warm_up: Option<u64>,
    pub replications: u32,
    pub seed: u64,
}

impl Study {
    /// Refuses a sweep whose results would not fit in memory.
    pub fn check_size(&self) -> Result<()> {
        let runs = self.loads.len() * self.replications as usize;
        let size = self.scenario.workload.flows.len() + self.scenario.network.channels().len();
        let most = (MOST_RESULTS / size).max(1);
        if runs > most {
            let problem = format!("the sweep has {runs} runs, and this network allows {most}");
            return Err(Error::new(problem, "give fewer loads or replications"));
        }
        Ok(())
    }
}

impl LoadArgs {
    /// Whether no flag is given.
    pub fn is_empty(&self) -> bool {
        format!("{self:?}") == format!("{:?}", LoadArgs::default())
    }

    /// The flags over the settings of the scenario file, if they name one.
    pub fn resolved(self) -> Result<LoadArgs> {
        Ok(match &self.scenario {
            Some(path) => file::read(path)?.under(self),
            None => self,
        })
    }

    /// Reads the files that the flags name, and checks the routes.
    pub fn study(self, calibration: &Calibration, class: Option<&str>) -> Result<Study> {
        let args = self.resolved()?;
        args.check_without_trace()?;
        let class = calibration.class(class)?;
        let machine = assumptions::machine(&args, calibration, class);
        let mut notes = Vec::new();
        let (graph, routing) = wiring::build(&args, &mut notes)?;
        let workload =
            workload::build(&args, &graph, assumptions::local(&args, calibration, class)?)?;
        if args.load.is_some() && !workload.follows_load() {
            let problem = "the load changes nothing, since every flow has a rate of its own";
            return Err(Error::new(problem, "drop the load, or give a spacing without units"));
        }
        let mut scenario = Scenario::new((graph, routing), machine, workload)?;
        let Workload { placement, local, flows, .. } = &scenario.workload;
        let uses_switch_locally = local.is_none() && !placement.iter().all_unique();
        notes.extend(assumptions::notes(&args, calibration, class, uses_switch_locally));
        if flows.iter().any(|flow| !class.was_measured_at(flow.size.at(1.0))) {
            notes.push(
                "the mean size lies outside the calibrated range, so its costs are extrapolated"
                    .into(),
            );
        }
        scenario.notes.splice(0..0, notes);
        Ok(Study {
            scenario,
            has_given_loads: args.load.is_some(),
            loads: args.load.map_or(vec![DEFAULT_LOAD], |loads| loads.0),
            packets: args.packets.map(|count| count.0),
            warm_up: args.warm_up.map(|count| count.0),
            replications: args.replications.map_or(1, u32::from),
            seed: args.seed.unwrap_or(1),
        })
    }

    /// A file's settings, with those of the flags in their place.
    fn under(self, flags: LoadArgs) -> LoadArgs {
        macro_rules! merged {
            ($($key:ident),*; $($rest:tt)*) => {
                LoadArgs { $($key: flags.$key.or(self.$key),)* $($rest)* }
            };
        }
        merged!(
                    topology, routing, arbitration, scan_step, hop, buffer, hosts, ranks_per_node,
                    local_class, queueing, traffic, size, load, spacing, window, packets, warm_up,
                    replications, seed, placement, compute_scale, flops, derived_size, progress;
                    trace: if flags.trace.is_empty() { self.trace } else { flags.trace },
                    tables: if flags.tables.is_empty() { self.tables } else { flags.tables },
                    slow: [self.slow, flags.slow].concat(),
                    remove: [self.remove, flags.remove].concat(),
                    to_self: self.to_self || flags.to_self,
                    scenario: None,
        ..self
        )
    }
}
