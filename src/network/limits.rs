//! The largest networks that are accepted. They bound the time and memory of the route survey.

use super::Graph;
use crate::{Error, Result};

pub const MOST_HOSTS: u32 = 65_536;
const MOST_CABLES: u64 = 1 << 20;
const MOST_ROUTES: u64 = 1 << 28;
const MOST_TURNS: u64 = 1 << 29;
const MOST_TABLE_ENTRIES: u64 = 1 << 26;

/// A network's counts, as floats so that absurd ones do not overflow.
pub(super) struct Extent {
    pub hosts: f64,
    pub switches: f64,
    pub trunks: f64,
}

impl Extent {
    pub fn check(&self) -> Result<()> {
        at_most(self.hosts, MOST_HOSTS.into(), "hosts")?;
        at_most(self.switches, MOST_HOSTS.into(), "switches")?;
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
