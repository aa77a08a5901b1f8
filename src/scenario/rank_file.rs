//! Placements as launchers take them: Open MPI's rank file, or a host's name for each rank.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;

use super::{Slots, check_flow_count};
use crate::network::{Graph, HostId, Node};
use crate::{Bytes, Error, Result, files};

const LARGEST_FILE: Bytes = Bytes::mib(64);

/// The forms that launchers take.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Form {
    /// For Open MPI's `mpirun --rankfile FILE`
    #[default]
    Rankfile,
    /// A host for each rank: for MPICH's `-f FILE`, or SLURM_HOSTFILE with `srun -m arbitrary`
    Hostfile,
}

/// What a launcher calls a host. A fabric's dump adds the card to the name, after a space.
fn launch_name(graph: &Graph, host: HostId) -> &str {
    graph.name(Node::Host(host)).split_whitespace().next().unwrap_or_default()
}

/// `names` are what the launcher calls the hosts of the slots, if not what the topology does.
pub fn write(
    placement: &[HostId],
    graph: &Graph,
    slots: &Slots,
    names: &[String],
    form: Form,
) -> Result<String> {
    // Generated names mean nothing to a launcher, so a rank file counts the job's nodes instead.
    let is_generated = graph.hosts().all(|host| launch_name(graph, host) == format!("h{host}"));
    let positions: HashMap<_, _> = slots.hosts.iter().unique().zip(0..).collect();
    if !names.is_empty() && names.len() < positions.len() {
        let problem = format!("there are {} names for {} hosts", names.len(), positions.len());
        return Err(Error::new(problem, "name them all, or choose fewer with --hosts"));
    }
    let mut taken: HashMap<String, u32> = HashMap::new();
    let line = |(rank, host): (usize, &HostId)| {
        let position: usize = positions[host];
        let name = match names.get(position).map_or(launch_name(graph, *host), String::as_str) {
            _ if names.is_empty() && is_generated && form == Form::Rankfile => {
                format!("+n{position}")
            }
            name if name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) => {
                name.into()
            }
            name => {
                let problem = format!("'{name:.80}' is not a name that a launcher can reach");
                return Err(Error::new(problem, "give the nodes' names with --names"));
            }
        };
        let slot = *taken.entry(name.clone()).and_modify(|slot| *slot += 1).or_default();
        Ok(match form {
            Form::Rankfile => format!("rank {rank}={name} slot={slot}\n"),
            Form::Hostfile => format!("{name}\n"),
        })
    };
    placement.iter().enumerate().map(line).collect()
}

pub fn read(path: &Path, graph: &Graph, slots: &Slots, ranks: Option<u32>) -> Result<Vec<HostId>> {
    if !path.exists() {
        let problem = format!("the placement '{}' is neither a rule nor a file", path.display());
        return Err(Error::new(problem, "give block, cyclic, random or a rank file"));
    }
    let text = files::read_text(path, LARGEST_FILE)?;
    parse(&text, graph, slots, ranks).map_err(|error| error.in_file(path.display()))
}

fn parse(text: &str, graph: &Graph, slots: &Slots, ranks: Option<u32>) -> Result<Vec<HostId>> {
    let nodes = slots.hosts.iter().copied().unique().collect_vec();
    let relative = (0..).map(|position| format!("+n{position}")).zip(nodes.iter().copied());
    let named = nodes.iter().rev().map(|&host| (launch_name(graph, host).to_lowercase(), host));
    let hosts: HashMap<_, _> = named.chain(relative).collect();
    let mut placed = Vec::new();
    for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
        let line = line.split('#').next().unwrap_or_default().to_lowercase();
        let error = |problem: String, remedy: &str| Error::new(problem, remedy).at_line(number);
        let form = || {
            error(
                format!("cannot read `{:.80}`", line.trim()),
                "write `rank 0=HOST slot=0`, or only the host",
            )
        };
        let words = line.split(|c: char| c.is_whitespace() || c == '=').filter(|w| !w.is_empty());
        let (rank, name) = match words.collect_vec()[..] {
            [] => continue,
            ["rank", rank, name, ..] => (rank.parse().map_err(|_| form())?, name),
            [name] => (placed.len(), name),
            _ => return Err(form()),
        };
        let unknown = || {
            error(
                format!("there is no host '{name:.80}' among those in use"),
                "check --topology and --hosts",
            )
        };
        placed.push((rank, *hosts.get(name).ok_or_else(unknown)?, number));
        check_flow_count(placed.len())?;
    }
    placed.sort();
    let count = ranks.map_or(placed.len().max(1), |ranks| ranks as usize);
    let remedy = format!("give each of the {count} ranks one line");
    if let Some((_, again)) = placed.iter().tuple_windows().find(|(a, b)| a.0 == b.0) {
        return Err(
            Error::new(format!("rank {} is placed twice", again.0), remedy).at_line(again.2)
        );
    }
    match (0..count).find(|&rank| placed.get(rank).is_none_or(|placed| placed.0 != rank)) {
        Some(rank) => Err(Error::new(format!("rank {rank} is not placed"), remedy)),
        None => Ok(placed[..count].iter().map(|placed| placed.1).collect()),
    }
}
