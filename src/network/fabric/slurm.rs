//! Slurm's `topology.conf` for trees: `SwitchName=s0 Nodes=n[0-7]`, `SwitchName=top Switches=s[0-3]`.

use std::collections::HashSet;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{Fabric, SwitchEntry, graph_of, numbered_lines, regex};
use crate::network::{host_list, limits};
use crate::{Error, Result};

static SETTING: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"^\s*(\w+)\s*=\s*(?:"([^"]*)"|((?:,\s*|[^\s=])+))"#));

pub fn is_recognised(text: &str) -> bool {
    numbered_lines(text).any(|(_, line)| line.get(..10).is_some_and(is_switch_name))
}

fn is_switch_name(key: &str) -> bool {
    key.eq_ignore_ascii_case("SwitchName")
}

pub fn parse(text: &str) -> Result<Fabric> {
    let mut entries = Vec::new();
    let (mut hosts, mut repeated, mut cables) = (HashSet::new(), 0, 0);
    for (line, statement) in statements(text) {
        let mut entry = entry(line, &statement).map_err(|error| error.at_line(line))?;
        let listed = entry.hosts.len();
        cables += listed + entry.links.len();
        limits::check_cables(cables).map_err(|error| error.at_line(line))?;
        entry.hosts.retain(|host| hosts.insert(host.clone()));
        repeated += listed - entry.hosts.len();
        entries.push(entry);
        limits::check_nodes(hosts.len(), entries.len()).map_err(|error| error.at_line(line))?;
    }
    let mut notes = vec![
        "topology.conf has no cable counts, so each link is taken as one cable at the calibrated \
         rate; this understates a real tree's upper levels"
            .to_owned(),
    ];
    if repeated > 0 {
        notes.push(format!(
            "a node listed more than once stays on its first switch ({repeated} repeats)"
        ));
    }
    Ok(Fabric { graph: graph_of(&entries)?, addresses: None, notes })
}

/// Lines without comments, those that end in a backslash joined to the next.
fn statements(text: &str) -> impl Iterator<Item = (usize, String)> {
    let lines = numbered_lines(text)
        .map(|(number, line)| (number, line.split('#').next().unwrap_or_default().trim_end()));
    let statements = lines.batching(|lines| {
        let (number, mut line) = lines.next()?;
        let mut statement = String::new();
        while let Some(start) = line.strip_suffix('\\') {
            statement += start;
            line = lines.next().map_or("", |next| next.1);
        }
        Some((number, statement + line))
    });
    statements.filter(|(_, statement)| !statement.is_empty())
}

fn entry(line: usize, statement: &str) -> Result<SwitchEntry> {
    let remedy = "write SwitchName=NAME with Nodes=LIST or Switches=LIST";
    let mut entry = SwitchEntry { line, name: String::new(), hosts: Vec::new(), links: Vec::new() };
    let mut rest = statement;
    while !rest.trim().is_empty() {
        let unreadable = || Error::new(format!("cannot read '{:.60}'", rest.trim()), remedy);
        let setting = SETTING.captures(rest).ok_or_else(unreadable)?;
        let (whole, [key, value]) = setting.extract();
        match key.to_lowercase().as_str() {
            "switchname" => entry.name = value.to_owned(),
            "nodes" => entry.hosts = host_list::expand(value)?,
            "switches" => entry.links = host_list::expand(value)?,
            // It has no unit, and Slurm itself ignores it.
            "linkspeed" => {}
            _ => return Err(Error::new(format!("unknown setting {key:.60}"), remedy)),
        }
        rest = &rest[whole.len()..];
    }
    if entry.name.is_empty() || (entry.hosts.is_empty() && entry.links.is_empty()) {
        return Err(Error::new("the switch lacks a name, or anything below it", remedy));
    }
    Ok(entry)
}
