//! Readers for the files that describe real networks. Each takes text and does no I/O.

mod ibnetdiscover;
mod ibroute;
mod infiniband;
mod slurm;
mod switch_list;

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

pub use ibroute::is_forwarding_table;
pub use infiniband::Addresses;
pub use switch_list::{SwitchEntry, graph_of};

use super::Graph;
use crate::{Error, Result};

/// A real network, as a file describes it.
pub struct Fabric {
    /// Its wiring.
    pub graph: Graph,
    /// What forwarding tables refer to. Only an InfiniBand dump has them.
    pub addresses: Option<Addresses>,
    /// What was assumed or left out.
    pub notes: Vec<String>,
}

impl Fabric {
    /// Reads either form of `ibnetdiscover` output, or Slurm's `topology.conf`.
    pub fn parse(text: &str) -> Result<Fabric> {
        let text = &*without_colours(text);
        if slurm::is_recognised(text) {
            return slurm::parse(text);
        }
        if ibnetdiscover::is_recognised(text) {
            return infiniband::fabric(ibnetdiscover::cables(text)?);
        }
        Err(if is_forwarding_table(text) {
            let remedy = "give it to --tables, and the output of ibnetdiscover to --topology";
            Error::new("it is a forwarding table, which has no cables", remedy)
        } else {
            let remedy = "give the output of ibnetdiscover (with or without -p), Slurm's \
                topology.conf with SwitchName lines, or a .toml file of [[switch]] tables";
            Error::new("it describes no network that wormcal can read", remedy)
        })
    }
}

/// A dump that was captured from a terminal may have them.
fn without_colours(text: &str) -> Cow<'_, str> {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| regex(r"\x1b\[[0-9;]*[A-Za-z]"));
    COLOUR.replace_all(text, "")
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// Lines with their numbers, whichever way they end.
fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let end = if text.contains('\n') { '\n' } else { '\r' };
    (1..).zip(text.split(end).map(str::trim))
}
