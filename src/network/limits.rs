//! The largest networks that are accepted. They bound the time and memory of the route survey.

use super::Graph;
use crate::{Error, Result};

/// Also the most switches, and the most names in a list.
pub const MOST_HOSTS: u32 = 65_536;
const MOST_CABLES: u64 = 1 << 20;
const MOST_ROUTES: u64 = 1 << 28;
const MOST_TURNS: u64 = 1 << 29;
const MOST_TABLE_ENTRIES: u64 = 1 << 26;
const MOST_SEARCHED_CABLES: u64 = 1 << 30;

/// A network's counts, as floats so that absurd ones do not overflow.
pub(super) struct Extent {
    pub hosts: f64,
    pub switches: f64,
    pub trunks: f64,
}

impl Extent {
    pub fn check(&self) -> Result<()> {
        check_nodes(self.hosts as usize, self.switches as usize)?;
        check_cables((self.hosts + self.trunks) as usize)?;
        at_most(self.hosts * self.switches, MOST_ROUTES, "routes (hosts times switches)")
    }
}

pub(super) fn check(graph: &Graph) -> Result<()> {
    let hosts = f64::from(graph.host_count());
    let trunks = graph.links().len() as f64 / 2.0 - hosts;
    Extent { hosts, switches: graph.switch_count().into(), trunks }.check()?;
    let ports = graph.switches().map(|s| (graph.hosts_on(s).len() + graph.trunks(s).len()) as f64);
    at_most(ports.map(|count| count * count).sum(), MOST_TURNS, "pairs of ports in its switches")
}

/// For readers, so that they stop before they have expanded too much.
pub(crate) fn check_cables(count: usize) -> Result<()> {
    at_most(count as f64, MOST_CABLES, "cables")
}

/// For readers of a dump, which lists each cable from both ends.
pub(super) fn check_cable_ends(count: usize) -> Result<()> {
    check_cables(count.div_ceil(2))
}

/// For readers, likewise.
pub(super) fn check_nodes(hosts: usize, switches: usize) -> Result<()> {
    at_most(hosts as f64, MOST_HOSTS.into(), "hosts")?;
    at_most(switches as f64, MOST_HOSTS.into(), "switches")
}

/// For routes that are searched for, from each switch that has hosts over all cables.
pub(super) fn check_search(graph: &Graph) -> Result<()> {
    check_table(graph)?;
    let trunks = graph.links().len() as f64 / 2.0 - f64::from(graph.host_count());
    let searched = graph.edge_switches().count() as f64 * trunks;
    at_most(
        searched,
        MOST_SEARCHED_CABLES,
        "steps in its search for routes (switches with hosts times cables between switches)",
    )
}

/// For routes that are stored, not computed.
pub(super) fn check_table(graph: &Graph) -> Result<()> {
    let entries = f64::from(graph.host_count()) * f64::from(graph.switch_count());
    at_most(entries, MOST_TABLE_ENTRIES, "forwarding entries (hosts times switches)")
}

fn at_most(count: f64, limit: u64, what: &str) -> Result<()> {
    if count > limit as f64 {
        let problem = format!("the network has {count:.0} {what}, and the limit is {limit}");
        return Err(Error::new(problem, "use a smaller network, or a part of this one"));
    }
    Ok(())
}
