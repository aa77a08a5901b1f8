//! `wormcal place`: compare placements of a trace's ranks, and suggest one.

use std::path::PathBuf;
use std::process::ExitCode;

use itertools::Itertools;
use rayon::prelude::*;

use super::common::{CalibrationArg, FormatArg, print};
use super::replay;
use super::replay_tables::delay;
use super::simulate_tables::figure;
use crate::network::{HostId, host_list};
use crate::replay::{Outcome, Replay, suggest};
use crate::scenario::rank_file::{self, Form};
use crate::scenario::{Cluster, LoadArgs, Placement};
use crate::table::Table;
use crate::trace::{Order, Trace};
use crate::{Error, Result, files, row};

/// Compare placements of a program's ranks, and write the best as a rank file
///
/// The trace is replayed with the usual placements, and with two that a search finds.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wormcal place myrinet-2000 --trace examples/halo.goal --topology fattree:4x4x1 --out rankfile")]
pub struct Args {
    #[command(flatten)]
    calibration: CalibrationArg,
    #[command(flatten)]
    format: FormatArg,
    /// Write the best placement to this file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The form of that file
    #[arg(long = "as", value_enum, default_value_t, ignore_case = true, requires = "out")]
    form: Form,
    /// What the launcher calls the hosts, in their order, such as node[01-16] [default: the
    /// topology's names; for a generated one +n0, +n1 and so on, the nodes of the job]
    #[arg(long, value_name = "LIST", requires = "out")]
    names: Option<String>,
    /// Replace that file
    #[arg(long, requires = "out")]
    force: bool,
    #[command(flatten)]
    load: LoadArgs,
}

const SEARCHES: u64 = 2;

struct Candidate {
    name: String,
    hosts: Vec<HostId>,
    outcome: Outcome,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if let Some(path) = args.out.as_ref().filter(|path| !args.force && path.exists()) {
        let error = Error::new("it exists", "give another --out, or --force to replace it");
        return Err(error.in_file(path.display()));
    }
    let names = host_list::expand(args.names.as_deref().unwrap_or_default())?;
    let load = args.load.resolved()?;
    let given = load.placement.clone().unwrap_or_default();
    let (trace, cluster) = replay::prepare(&args.calibration, load)?;
    let candidates = candidates(&trace, &cluster, given)?;
    // A timed table ends when it ended, so only its delays can improve.
    let score = |candidate: &Candidate| match trace.order() {
        Order::Clock => delay(&candidate.outcome.total).unwrap_or_default(),
        _ => candidate.outcome.run_time.us(),
    };
    let best = candidates
        .iter()
        .position_min_by(|a, b| score(a).total_cmp(&score(b)))
        .expect("there is one");
    let rows = candidates.iter().enumerate().map(|(index, candidate)| {
        let Candidate { name, outcome, .. } = candidate;
        let bottleneck = outcome.activity.bottleneck(&cluster.network);
        let relative =
            if score(candidate) > 0.0 { score(candidate) / score(&candidates[0]) } else { 1.0 };
        let (run_time, busy) = (outcome.run_time.us(), figure(bottleneck.busy));
        row![
            name,
            run_time,
            delay(&outcome.total),
            figure(relative),
            bottleneck.name,
            busy,
            index == best
        ]
    });
    let columns = [
        "placement",
        "run_time_us",
        "mean_delay_us",
        "relative",
        "bottleneck",
        "bottleneck_busy",
        "best",
    ];
    let best = &candidates[best];
    replay::notes(&cluster, best.outcome.largest).iter().for_each(|note| eprintln!("note: {note}"));
    print(|out| Table::new(&columns, rows).write(args.format.format, out))?;
    if let Some(path) = &args.out {
        let text = rank_file::write(
            &best.hosts,
            cluster.network.graph(),
            &cluster.slots,
            &names,
            args.form,
        )?;
        files::replace(path, text.as_bytes())?;
        eprintln!("wrote the placement '{}' to {}", best.name, path.display());
    }
    Ok(ExitCode::SUCCESS)
}

/// The given placement first, so that it wins a tie.
fn candidates(trace: &Trace, cluster: &Cluster, given: Placement) -> Result<Vec<Candidate>> {
    let try_out = |(name, hosts): (String, Vec<HostId>)| {
        let outcome = Replay { trace, cluster, placement: &hosts }.simulate()?;
        Ok(Candidate { name, hosts, outcome })
    };
    let first: Result<Candidate> = try_out((given.to_string(), cluster.placement.clone()));
    let first = first?;
    // A rank file may put more on a host than the rules have places for.
    let by_rule =
        [Placement::Block, Placement::Cyclic, Placement::Random(cluster.seed)].map(|rule| {
            let hosts = cluster.slots.place(&rule, cluster.network.graph(), Some(trace.ranks()));
            Some((rule.to_string(), hosts.ok()?))
        });
    let search =
        |n| (format!("search {n}"), suggest(cluster, &first.outcome, cluster.seed.wrapping_add(n)));
    let searched: Vec<_> = (1..=SEARCHES).into_par_iter().map(search).collect();
    let others =
        by_rule.into_iter().flatten().chain(searched).filter(|other| other.1 != first.hosts);
    let others = others.unique_by(|other| other.1.clone()).collect_vec();
    let others: Vec<_> = others.into_par_iter().map(try_out).collect::<Result<_>>()?;
    Ok([first].into_iter().chain(others).collect())
}
