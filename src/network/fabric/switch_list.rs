//! A network written switch by switch, as in Slurm's `topology.conf` and in scenario files.

use std::collections::{HashMap, HashSet};

use crate::network::{Graph, limits};
use crate::{Error, Result};

/// One switch, and what is plugged into it.
pub struct SwitchEntry {
    /// Where its file defines it.
    pub line: usize,
    /// No other switch may have it.
    pub name: String,
    /// The names of its hosts.
    pub hosts: Vec<String>,
    /// The far end of each cable that this entry lays.
    pub links: Vec<String>,
}

/// Hosts are numbered in the order they are listed.
pub fn graph_of(entries: &[SwitchEntry]) -> Result<Graph> {
    let mut graph = Graph::default();
    let mut switches = HashMap::new();
    for SwitchEntry { line, name, .. } in entries {
        if switches.insert(name, graph.add_switch(name)).is_some() {
            let problem = format!("switch {name} is defined twice");
            return Err(Error::new(problem, "merge the two, or rename one").at_line(*line));
        }
    }
    let mut hosts = HashSet::new();
    for entry in entries {
        let fail = |problem: String, remedy| Err(Error::new(problem, remedy).at_line(entry.line));
        if entry.name.trim().is_empty() {
            return fail("the switch has no name".into(), "give it one");
        }
        let switch = switches[&entry.name];
        for host in &entry.hosts {
            if !hosts.insert(host) {
                return fail(format!("host {host} is listed twice"), "give each host one cable");
            }
            graph.add_host(host, switch);
        }
        for name in &entry.links {
            match switches.get(name) {
                Some(&other) if other != switch => graph.connect(switch, other),
                Some(_) => return fail(format!("{name} is linked to itself"), "remove that link"),
                None => {
                    return fail(
                        format!("there is no switch {name}"),
                        "define it, or correct the name",
                    );
                }
            };
        }
    }
    limits::check(&graph)?;
    Ok(graph)
}
