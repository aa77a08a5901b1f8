//! Which host runs each rank.

use std::path::PathBuf;
use std::str::FromStr;

use itertools::Itertools;
use rand::SeedableRng;
use rand::seq::SliceRandom;

use super::names::Names;
use super::{LoadArgs, check_flow_count, rank_file};
use crate::network::{Graph, HostId, host_list};
use crate::{Error, Result};

/// A rule that gives ranks their hosts.
#[derive(Clone, Debug, Default, PartialEq, derive_more::Display)]
pub enum Placement {
    /// Each host is filled before the next.
    #[default]
    #[display("block")]
    Block,
    /// The hosts that `Block` would use take one rank in turn.
    #[display("cyclic")]
    Cyclic,
    /// The places that `Block` would use, shuffled with this seed.
    #[display("random:{_0}")]
    Random(u64),
    /// As a rank file or a host file says.
    #[display("{}", _0.display())]
    File(PathBuf),
}

impl FromStr for Placement {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Placement, String> {
        let name = text.trim().to_lowercase();
        Ok(match name.split_once(':').unwrap_or((&name, "1")) {
            ("block", _) => Placement::Block,
            ("cyclic", _) => Placement::Cyclic,
            ("random", seed) => {
                Placement::Random(seed.parse().or(Err("the seed is a whole number"))?)
            }
            _ => Placement::File(text.into()),
        })
    }
}

impl Placement {
    pub(super) fn file_mut(&mut self) -> Option<&mut PathBuf> {
        if let Placement::File(path) = self { Some(path) } else { None }
    }
}

/// The places that ranks may take.
#[derive(Clone, Debug)]
pub struct Slots {
    /// A host that is listed twice has twice the places.
    pub hosts: Vec<HostId>,
    pub per_host: usize,
}

impl Slots {
    pub(super) fn new(args: &LoadArgs, graph: &Graph) -> Result<Slots> {
        let hosts: Vec<_> = match &args.hosts {
            Some(list) => {
                let names = Names::new(graph);
                host_list::expand(list)?.iter().map(|name| names.host(name)).try_collect()?
            }
            None => graph.hosts().filter(|&host| !graph.link(graph.uplink(host)).removed).collect(),
        };
        if hosts.is_empty() {
            return Err(Error::new(
                "there are no hosts",
                "check the topology and the list of hosts",
            ));
        }
        let per_host = args.ranks_per_node.map_or(1, u32::from) as usize;
        check_flow_count(hosts.len() * per_host)?;
        Ok(Slots { hosts, per_host })
    }

    /// The host of each place, in order.
    pub fn all(&self) -> impl Iterator<Item = HostId> {
        self.hosts.iter().flat_map(|&host| std::iter::repeat_n(host, self.per_host))
    }

    /// The host of each of so many ranks, or of as many as there are places for.
    pub fn place(
        &self,
        rule: &Placement,
        graph: &Graph,
        ranks: Option<u32>,
    ) -> Result<Vec<HostId>> {
        let room = self.hosts.len() * self.per_host;
        let count = ranks.map_or(room, |ranks| ranks as usize);
        let mut hosts = self.all().take(count).collect_vec();
        match rule {
            Placement::File(path) => return rank_file::read(path, graph, self, ranks),
            _ if count > room => {
                let problem = format!("there are {count} ranks, and places for only {room}");
                return Err(Error::new(
                    problem,
                    "give a larger --topology, or more --ranks-per-node",
                ));
            }
            Placement::Block => {}
            Placement::Cyclic => {
                let used = &self.hosts[..count.div_ceil(self.per_host)];
                hosts = used.iter().copied().cycle().take(count).collect();
            }
            Placement::Random(seed) => hosts.shuffle(&mut rand_pcg::Pcg64Mcg::seed_from_u64(*seed)),
        }
        Ok(hosts)
    }
}
