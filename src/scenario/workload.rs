//! From the flags to ranks and flows.

use std::collections::HashMap;

use itertools::Itertools;

use super::file::FlowTable;
use super::names::Names;
use super::{
    Destinations, Flow, Law, LoadArgs, Pace, Slots, Traffic, Workload, check_flow_count,
    no_such_rank,
};
use crate::model::Machine;
use crate::network::{Graph, HostId, host_list};
use crate::{Bytes, Error, Rank, Result};

const DEFAULT_SIZE: Bytes = Bytes(1000);
const WEIGHTS: std::ops::RangeInclusive<f64> = 1e-9..=1e6;
/// Over all flows: the messages that their windows allow, and the destinations that they list.
const MOST_ENTRIES: u64 = 1 << 22;

pub fn build(args: &LoadArgs, graph: &Graph, local: Option<Machine>) -> Result<Workload> {
    let names = Names::new(graph);
    let placement =
        Slots::new(args, graph)?.place(&args.placement.clone().unwrap_or_default(), graph, None)?;
    let mut flows = Vec::new();
    if let Some(pattern) = args.traffic.or(args.flows.is_empty().then(Default::default)) {
        let like = template(args, None)?;
        for (from, to) in pattern.senders(placement.len() as u32)? {
            if args.to_self || to != Destinations::only(from) {
                flows.push(Flow { from, to, ..like.clone() });
            }
        }
    }
    let ranks = Ranks::new(&placement, &names);
    let mut targets = 0;
    for table in &args.flows {
        let listed = listed(args, table.as_ref(), &ranks, &mut targets);
        flows.extend(listed.map_err(|error| args.source.blame(table, error))?);
        check_flow_count(flows.len())?;
    }
    check_entries(
        flows.iter().filter_map(|flow| flow.window.map(u64::from)).sum(),
        "windows allow",
    )?;
    Ok(Workload {
        placement,
        flows,
        to_self: args.to_self,
        queueing: args.queueing.unwrap_or_default(),
        local,
    })
}

/// A flow with a table's settings over the scenario's, and no ends yet.
fn template(args: &LoadArgs, own: Option<&FlowTable>) -> Result<Flow> {
    let size = own.and_then(|own| own.size.clone()).or(args.size.clone());
    let own_spacing = own.and_then(|own| own.spacing.as_ref());
    let spacing = own_spacing.or(args.spacing.as_ref());
    let window = own.and_then(|own| own.window).or(args.window).map(u32::from);
    let (load, weight) = own.map_or((None, None), |own| (own.load, own.weight));
    let pace = match (load, weight, own_spacing.and_then(|spacing| spacing.mean)) {
        (Some(load), None, None) => Pace::Load(load),
        (None, Some(weight), None) if WEIGHTS.contains(&weight) => Pace::Weight(weight),
        (None, Some(weight), None) => {
            return Err(Error::new(format!("{weight} is not a weight"), "give 1e-9 to 1e6"));
        }
        (None, None, _) => match spacing.and_then(|spacing| spacing.mean) {
            Some(mean) => Pace::Interval(mean),
            None if window.is_some() && args.load.is_none() && spacing.is_none() => Pace::Greedy,
            None => Pace::Weight(1.0),
        },
        _ => {
            let remedy = "keep one of load, weight, and a spacing with units";
            return Err(Error::new("the flow's rate is given twice", remedy));
        }
    };
    Ok(Flow {
        from: Rank(0),
        to: Destinations::UNIFORM,
        size: size.unwrap_or(DEFAULT_SIZE.into()),
        spacing: spacing.map_or(Law::Exponential, |spacing| spacing.law.clone()),
        pace,
        window,
    })
}

fn listed(
    args: &LoadArgs,
    table: &FlowTable,
    ranks: &Ranks,
    entries: &mut u64,
) -> Result<Vec<Flow>> {
    let like = template(args, Some(table))?;
    let senders = ranks.named(&table.from)?;
    if table.to.eq_ignore_ascii_case("any") {
        return Ok(senders.into_iter().map(|from| Flow { from, ..like.clone() }).collect());
    }
    let receivers = ranks.named(&table.to)?;
    *entries += senders.len() as u64 * receivers.len() as u64;
    check_entries(*entries, "flows list")?;
    let flow = |from: Rank| {
        let others = receivers.iter().filter(|&&to| to != from || args.to_self).collect_vec();
        if others.is_empty() {
            let problem = format!("rank {from} would send only to itself");
            return Err(Error::new(problem, "correct the flow, or set to_self"));
        }
        let targets = others.iter().map(|&&to| (to, 1.0 / others.len() as f64)).collect();
        Ok(Flow { from, to: Destinations { spread: 0.0, targets }, ..like.clone() })
    };
    senders.into_iter().map(flow).collect()
}

fn check_entries(count: u64, what: &str) -> Result<()> {
    if count > MOST_ENTRIES {
        let problem =
            format!("together the {what} {count} entries, and the limit is {MOST_ENTRIES}");
        return Err(Error::new(problem, "use smaller windows and shorter lists"));
    }
    Ok(())
}

struct Ranks<'a> {
    count: u32,
    first_on: HashMap<HostId, Rank>,
    names: &'a Names<'a>,
}

impl<'a> Ranks<'a> {
    fn new(placement: &[HostId], names: &'a Names) -> Ranks<'a> {
        let count = placement.len() as u32;
        let first_on =
            (0..count).rev().map(|rank| (placement[rank as usize], Rank(rank))).collect();
        Ranks { count, first_on, names }
    }

    /// Numbers are ranks, and a host's name stands for its first rank.
    fn named(&self, list: &str) -> Result<Vec<Rank>> {
        let rank = |name: &String| match name.parse().map(Rank) {
            Ok(rank) if rank.0 < self.count => Ok(rank),
            Ok(rank) => Err(no_such_rank(rank, self.count)),
            Err(_) => self.first_on.get(&self.names.host(name)?).copied().ok_or_else(|| {
                Error::new(format!("{name} runs no rank"), "add it to the list of hosts")
            }),
        };
        let names = host_list::expand(list)?;
        if names.is_empty() {
            return Err(Error::new("the flow has an empty end", "give a rank or a host's name"));
        }
        names.iter().map(rank).collect()
    }
}
