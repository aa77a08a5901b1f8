//! From the cables of an InfiniBand dump to a graph.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use itertools::Itertools;

use super::Fabric;
use crate::network::{Graph, HostId, LinkId, SwitchId, limits};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, derive_more::Display)]
#[display("0x{_0:016x}")]
pub struct Guid(u64);

impl Guid {
    /// From at most 16 hexadecimal digits.
    pub fn from_hex(digits: &str) -> Guid {
        Guid(u64::from_str_radix(digits, 16).unwrap_or_default())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lid(pub u32);

#[derive(Clone, Debug)]
pub struct End {
    pub is_switch: bool,
    pub guid: Guid,
    pub port: u16,
    pub lid: Option<Lid>,
    /// Shared by all ports of a node.
    pub name: Rc<str>,
}

pub struct Cable {
    pub line: usize,
    pub ends: [End; 2],
    /// Of payload, in Mbit/s.
    pub rate: Option<u32>,
}

/// How the subnet manager names the parts of a graph.
#[derive(Default)]
pub struct Addresses {
    pub(super) switches: HashMap<Guid, SwitchId>,
    pub(super) hosts: HashMap<Lid, HostId>,
    pub(super) ports: HashMap<(SwitchId, u16), LinkId>,
}

/// The payload rate in Mbit/s of a link such as 4x QDR, after line coding.
pub fn link_rate(lanes: &str, speed: &str) -> Option<u32> {
    let per_lane: u32 = match speed.to_uppercase().as_str() {
        "SDR" => 2_000,
        "DDR" => 4_000,
        "QDR" => 8_000,
        "FDR10" => 10_000,
        "FDR" => 13_636,
        "EDR" => 25_000,
        "HDR" => 50_000,
        "NDR" => 100_000,
        "XDR" => 200_000,
        _ => return None,
    };
    per_lane.checked_mul(lanes.parse().ok().filter(|&lanes| lanes > 0)?)
}

/// Switches and hosts are numbered in the order of their names, and a host is one port of a card.
pub fn fabric(listed: Vec<Cable>) -> Result<Fabric> {
    let ends_listed = listed.iter().map(|cable| socket(&cable.ends[0])).unique().count();
    let cables = distinct(listed)?;
    let one_sided = (2 * cables.len()).saturating_sub(ends_listed);
    let (cables, left_out): (Vec<_>, Vec<_>) = cables.into_iter().partition(carries_jobs);
    limits::check_cables(cables.len())?;
    let (mut graph, mut addresses) = (Graph::default(), Addresses::default());
    let ends = cables.iter().flat_map(|cable| &cable.ends);
    let switches = ends.filter(|end| end.is_switch).unique_by(|end| end.guid).collect_vec();
    for (name, index) in names(&switches) {
        addresses.switches.insert(switches[index].guid, graph.add_switch(name));
    }

    let (trunks, drops): (Vec<_>, Vec<_>) = cables.iter().partition(|c| c.ends[0].is_switch);
    let mut laid = Vec::new();
    for (name, index) in names(&drops.iter().map(|cable| &cable.ends[0]).collect_vec()) {
        let [card, switch] = &drops[index].ends;
        let host = graph.add_host(name, addresses.switches[&switch.guid]);
        addresses.hosts.extend(card.lid.map(|lid| (lid, host)));
        laid.push((drops[index], graph.uplink(host)));
    }
    for cable in trunks {
        let [a, b] = cable.ends.each_ref().map(|end| addresses.switches[&end.guid]);
        laid.push((cable, graph.connect(a, b)));
    }

    let usual = drops.iter().filter_map(|cable| cable.rate).counts();
    let usual = usual.into_iter().max_by_key(|&(rate, count)| (count, rate)).map(|(rate, _)| rate);
    for &(cable, link) in &laid {
        if let (Some(usual), Some(rate)) = (usual, cable.rate) {
            graph.slow_cable(link, f64::from(usual) / f64::from(rate));
        }
        for (end, link) in cable.ends.iter().zip([link, link.reverse()]).filter(|e| e.0.is_switch) {
            addresses.ports.insert((addresses.switches[&end.guid], end.port), link);
        }
    }
    limits::check(&graph)?;
    Ok(Fabric {
        graph,
        addresses: Some(addresses),
        notes: notes(&cables, usual, left_out.len(), one_sided),
    })
}

fn notes(cables: &[Cable], usual: Option<u32>, left_out: usize, one_sided: usize) -> Vec<String> {
    let rates = cables.iter().filter_map(|cable| cable.rate);
    let unknown = cables.len() - rates.clone().count();
    let unusual = rates.filter(|&rate| usual.is_some_and(|usual| rate != usual)).count();
    let gbit_s = f64::from(usual.unwrap_or_default()) / 1e3;
    let scaled = format!(
        "the calibrated rate stands for the hosts' usual {gbit_s} Gbit/s; cables of other speeds \
         are scaled"
    );
    let left_out_note =
        "cables to aggregation nodes, between two cards or within one switch are left out";
    [
        (unusual, &*scaled),
        (one_sided, "the dump may be cut short: it lists cables from one end only"),
        (unknown, "cables of unknown speed run at the calibrated rate"),
        (left_out, left_out_note),
    ]
    .into_iter()
    .filter(|(count, _)| *count > 0)
    .map(|(count, what)| format!("{what} ({count} in all)"))
    .collect()
}

fn socket(end: &End) -> (bool, Guid, u16) {
    (end.is_switch, end.guid, end.port)
}

/// Each cable once, with any host at its first end.
fn distinct(listed: Vec<Cable>) -> Result<Vec<Cable>> {
    let (mut cables, mut peers) = (BTreeMap::new(), HashMap::new());
    for mut cable in listed {
        cable.ends.sort_by_key(socket);
        let [a, b] = &cable.ends;
        for (near, far) in [(a, b), (b, a)] {
            if *peers.entry(socket(near)).or_insert(socket(far)) != socket(far) {
                let problem = format!("port {} of {} has a second cable", near.port, near.guid);
                return Err(Error::new(problem, "give one dump of one subnet").at_line(cable.line));
            }
        }
        cables.entry(socket(a)).or_insert(cable);
    }
    Ok(cables.into_values().collect())
}

/// An aggregation node is a switch's own engine for collectives, though it shows as a card.
fn carries_jobs(cable: &Cable) -> bool {
    let [a, b] = &cable.ends;
    b.is_switch && a.guid != b.guid && !a.name.ends_with("Aggregation Node")
}

/// The shortest name that tells each apart, with its index, in the order of those names.
fn names(ends: &[&End]) -> Vec<(String, usize)> {
    let choices = |end: &End| {
        let full = end.name.split_whitespace().join(" ");
        let short = full.split(' ').next().filter(|_| !end.is_switch).unwrap_or(&full).to_owned();
        let address = match end.is_switch {
            true => end.guid.to_string(),
            false => format!("{}/{}", end.guid, end.port),
        };
        [short, full.clone(), format!("{full} {address}").trim().to_owned()]
    };
    let choices = ends.iter().map(|end| choices(end)).collect_vec();
    let counts = choices.iter().flat_map(|names| names.iter().dedup()).counts();
    let unique = |names: &[String; 3]| {
        names.iter().find(|name| !name.is_empty() && counts[name] == 1).unwrap_or(&names[2]).clone()
    };
    choices.iter().map(unique).zip(0..).sorted_by(|a, b| natord::compare(&a.0, &b.0)).collect()
}
