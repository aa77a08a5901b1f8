//! From the flags to a graph and its routing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use serde::Deserialize;

use super::distribution::number;
use super::names::Names;
use super::{LoadArgs, file};
use crate::network::fabric::{Addresses, Fabric, is_forwarding_table};
use crate::network::{Graph, LinkId, Node, Routing, Shape, Tables, Topology};
use crate::{Bytes, Error, Result, files};

const LARGEST_DUMP: Bytes = Bytes::mib(256);
const SLOWING: std::ops::RangeInclusive<f64> = 1e-3..=1e6;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, clap::ValueEnum, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum RoutingKind {
    /// For meshes and tori
    DimensionOrder,
    /// For fat trees
    DModK,
    /// For dragonflies
    Minimal,
    /// For any graph; never deadlocks
    UpDown,
    /// For any graph; refused where it can deadlock
    Shortest,
    /// Those given with --tables
    Tables,
}

#[derive(Default)]
struct Wiring {
    graph: Graph,
    own_routing: Option<Arc<dyn Routing>>,
    addresses: Option<Addresses>,
}

pub fn build(args: &LoadArgs, notes: &mut Vec<String>) -> Result<(Graph, Arc<dyn Routing>)> {
    let mut wiring = wiring(args, notes)?;
    change_cables(&mut wiring.graph, args)?;
    let routing = routing(&wiring, args, notes)?;
    Ok((wiring.graph, routing))
}

fn wiring(args: &LoadArgs, notes: &mut Vec<String>) -> Result<Wiring> {
    let Some(topology) = &args.topology else {
        if args.switches.is_empty() {
            let remedy = "give --topology, such as crossbar:8, or [[switch]] tables in a scenario";
            return Err(Error::new("there is no network", remedy));
        }
        return Ok(Wiring { graph: file::graph(args)?, ..Wiring::default() });
    };
    let path = Path::new(topology);
    if !path.exists() {
        let (graph, routing) = topology.parse::<Shape>()?.build();
        return Ok(Wiring { graph, own_routing: Some(routing), addresses: None });
    }
    if path.is_dir() {
        let remedy = "give the fabric's dump to --topology, and a folder of tables to --tables";
        return Err(Error::new("it is a folder", remedy).in_file(topology));
    }
    if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml")) {
        let listed = LoadArgs { topology: None, ..file::read(path)? };
        return wiring(&listed, notes).map_err(|error| error.in_file(topology));
    }
    let fabric = Fabric::parse(&files::read_text(path, LARGEST_DUMP)?);
    let fabric = fabric.map_err(|error| error.in_file(topology))?;
    notes.extend(fabric.notes);
    Ok(Wiring { graph: fabric.graph, own_routing: None, addresses: fabric.addresses })
}

fn change_cables(graph: &mut Graph, args: &LoadArgs) -> Result<()> {
    let names = Names::new(graph);
    let mut changed = Vec::new();
    // Naming two nodes again reaches the next of their parallel cables.
    let mut next_cable = |a: &String, b: &String| {
        let mut cables = cables_between(graph, names.node(a)?, names.node(b)?);
        let link = cables.find(|link| !changed.contains(link)).ok_or_else(|| {
            let problem = format!("there is no cable between {a} and {b} left to change");
            Error::new(problem, "name two neighbours, once for each cable between them")
        })?;
        changed.extend([link, link.reverse()]);
        Ok::<_, Error>(link)
    };
    let removed: Vec<_> =
        args.remove.iter().tuples().map(|(a, b)| next_cable(a, b)).try_collect()?;
    let slowed = args.slow.iter().tuples().map(|(a, b, factor)| {
        let unusable = || {
            Error::new(
                format!("cannot slow a cable by '{factor}'"),
                "give a factor, such as 4, from 0.001 to 1e6",
            )
        };
        let factor = number(factor).ok().filter(|f| SLOWING.contains(f)).ok_or_else(unusable)?;
        Ok::<_, Error>((next_cable(a, b)?, factor))
    });
    for (link, factor) in slowed.try_collect::<_, Vec<_>, _>()? {
        graph.slow_cable(link, factor);
    }
    removed.into_iter().for_each(|link| graph.remove_cable(link));
    Ok(())
}

fn cables_between(graph: &Graph, a: Node, b: Node) -> impl Iterator<Item = LinkId> {
    let joins = move |&link: &LinkId| (graph.link(link).from, graph.link(link).to) == (a, b);
    (0..graph.links().len() as u32).map(LinkId).filter(joins)
}

fn routing(wiring: &Wiring, args: &LoadArgs, notes: &mut Vec<String>) -> Result<Arc<dyn Routing>> {
    let graph = &wiring.graph;
    let lacks_trunk = graph.switches().any(|s| graph.neighbours(s).count() < graph.trunks(s).len());
    let kind = args.routing.or((!args.tables.is_empty()).then_some(RoutingKind::Tables));
    let tables = match (kind, &wiring.own_routing) {
        (Some(RoutingKind::UpDown), _) => Tables::up_down(graph)?,
        (Some(RoutingKind::Shortest), _) => Tables::shortest(graph)?,
        (Some(RoutingKind::Tables), _) => imported(wiring, &args.tables)?,
        (Some(kind), Some(own)) if own.name() == kind.to_string() => return Ok(own.clone()),
        (Some(kind), _) => {
            let problem = format!("{kind} routing does not fit this topology");
            return Err(Error::new(problem, "leave --routing out, or give up-down"));
        }
        (None, Some(own)) if !lacks_trunk => return Ok(own.clone()),
        (None, own) => {
            if let Some(own) = own {
                notes.push(format!(
                    "with a cable removed, routes are up-down and not {}",
                    own.name()
                ));
            } else if wiring.addresses.is_some() {
                notes.push("routes are up-down; for the fabric's own, give --tables".into());
            }
            Tables::up_down(graph)?
        }
    };
    Ok(Arc::new(tables))
}

fn imported(wiring: &Wiring, paths: &[PathBuf]) -> Result<Tables> {
    let Some(addresses) = wiring.addresses.as_ref().filter(|_| !paths.is_empty()) else {
        let remedy =
            "give the output of ibnetdiscover to --topology, and that of ibroute to --tables";
        return Err(Error::new(
            "routing by tables needs both a fabric's dump and its tables",
            remedy,
        ));
    };
    let mut tables = Tables::empty("tables", &wiring.graph)?;
    for path in paths {
        let mut is_found = false;
        for file in files_in(path)? {
            let text = files::read_text(&file, LARGEST_DUMP)?;
            // A folder may hold other files too, such as the dump.
            if file == *path || is_forwarding_table(&text) {
                addresses.read_tables(&text, &mut tables).map_err(|e| e.in_file(file.display()))?;
                is_found = true;
            }
        }
        if !is_found {
            let error = Error::new("it holds no forwarding table", "give the output of ibroute");
            return Err(error.in_file(path.display()));
        }
    }
    Ok(tables)
}

/// The files of a folder in order of name, or the one file.
fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = path.read_dir().and_then(|entries| entries.map_ok(|e| e.path()).try_collect());
    let entries: Vec<_> = entries.map_err(|error| files::read_error(path, error))?;
    Ok(entries.into_iter().filter(|entry| entry.is_file()).sorted().collect())
}
