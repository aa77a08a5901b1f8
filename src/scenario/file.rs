//! Scenario files: TOML whose keys are the flags, plus `[[switch]]` and `[[flow]]` tables.

use std::fmt::Display;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use itertools::Itertools;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use toml::{Spanned, Value};

use super::{Load, LoadArgs, Placement, Sizes, Spacing};
use crate::network::fabric::{SwitchEntry, graph_of};
use crate::network::{Graph, host_list, limits};
use crate::{Bytes, Error, Result, files};

const VERSION: u32 = 1;
const LARGEST_FILE: Bytes = Bytes::mib(16);

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SwitchTable {
    name: String,
    #[serde(default, deserialize_with = "parsed")]
    hosts: Option<String>,
    #[serde(default, deserialize_with = "parsed")]
    links: Option<String>,
}

/// What it leaves out, it takes from the scenario.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FlowTable {
    /// Ranks by number or by their host's name. Each gets a flow.
    #[serde(deserialize_with = "text")]
    pub from: String,
    /// The same, to choose among evenly; or `any`.
    #[serde(deserialize_with = "text")]
    pub to: String,
    #[serde(default, deserialize_with = "parsed")]
    pub size: Option<Sizes>,
    #[serde(default, deserialize_with = "parsed")]
    pub spacing: Option<Spacing>,
    #[serde(default, deserialize_with = "parsed")]
    pub load: Option<Load>,
    pub weight: Option<f64>,
    pub window: Option<NonZeroU32>,
}

/// The file that settings came from, to point at in errors.
#[derive(Clone, Debug, Default)]
pub struct Source {
    path: PathBuf,
    line_ends: Vec<usize>,
}

impl Source {
    fn line_of<T>(&self, table: &Spanned<T>) -> usize {
        1 + self.line_ends.partition_point(|&end| end < table.span().start)
    }

    pub fn blame<T>(&self, table: &Spanned<T>, error: Error) -> Error {
        error.at_line(self.line_of(table)).in_file(self.path.display())
    }
}

pub fn read(path: &Path) -> Result<LoadArgs> {
    let text = files::read_text(path, LARGEST_FILE)?;
    let mut args = parse(&text).map_err(|error| error.in_file(path.display()))?;
    let line_ends = text.match_indices('\n').map(|(at, _)| at).collect();
    args.source = Source { path: path.to_owned(), line_ends };
    let folder = path.parent().unwrap_or(Path::new(""));
    let placement = args.placement.as_mut().and_then(Placement::file_mut);
    let paths = args.tables.iter_mut().chain(&mut args.trace).chain(placement);
    paths.for_each(|path| *path = folder.join(&path));
    if let Some(topology) = args.topology.as_mut() {
        let beside = folder.join(&topology);
        if beside.exists() || !topology.contains(':') {
            *topology = beside.to_string_lossy().into_owned();
        }
    }
    Ok(args)
}

fn parse(text: &str) -> Result<LoadArgs> {
    #[derive(Deserialize)]
    struct Head {
        version: Option<u32>,
    }
    let malformed = |e| Error::toml(&e, text, "correct it; docs/simulate.md describes the file");
    match toml::from_str::<Head>(text).map_err(malformed)?.version {
        None | Some(VERSION) => {}
        Some(other) => {
            let problem =
                format!("it has format version {other}, and this wormcal reads {VERSION}");
            return Err(Error::new(problem, "upgrade wormcal"));
        }
    }
    let args: LoadArgs = toml::from_str(text).map_err(malformed)?;
    if args.topology.is_some() && !args.switches.is_empty() {
        return Err(Error::new("it has both a topology and [[switch]] tables", "keep one of them"));
    }
    Ok(args)
}

/// The network of the file's `[[switch]]` tables.
pub fn graph(args: &LoadArgs) -> Result<Graph> {
    let mut cables = 0;
    let entry = |table: &Spanned<SwitchTable>| {
        let SwitchTable { name, hosts, links } = table.as_ref();
        let mut names = |list: &Option<String>| {
            let names = host_list::expand(list.as_deref().unwrap_or_default())?;
            cables += names.len();
            limits::check_cables(cables).map(|()| names)
        };
        let mut names = |list| names(list).map_err(|error| args.source.blame(table, error));
        let line = args.source.line_of(table);
        Ok(SwitchEntry { line, name: name.clone(), hosts: names(hosts)?, links: names(links)? })
    };
    let entries: Vec<_> = args.switches.iter().map(entry).collect::<Result<_>>()?;
    graph_of(&entries).map_err(|error| error.in_file(args.source.path.display()))
}

/// A value as it would be written after a flag: a list becomes its items, with commas between.
fn spelled(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(spelled).join(","),
        other => other.to_string(),
    }
}

fn text<'de, D: Deserializer<'de>>(input: D) -> std::result::Result<String, D::Error> {
    Value::deserialize(input).map(|value| spelled(&value))
}

pub fn parsed<'de, D, T>(input: D) -> std::result::Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err: Display>,
{
    text(input)?.parse().map(Some).map_err(D::Error::custom)
}

pub fn one_or_many<'de, D: Deserializer<'de>>(
    input: D,
) -> std::result::Result<Vec<PathBuf>, D::Error> {
    Ok(match Value::deserialize(input)? {
        Value::Array(items) => items.iter().map(|item| spelled(item).into()).collect(),
        one => vec![spelled(&one).into()],
    })
}

/// A list of lists of `N` items, such as `[["leaf0", "spine1", 4]]`.
pub struct Cables<const N: usize>;

impl<const N: usize> Cables<N> {
    pub fn flattened<'de, D: Deserializer<'de>>(
        input: D,
    ) -> std::result::Result<Vec<String>, D::Error> {
        let cables = Vec::<Vec<Value>>::deserialize(input)?;
        match cables.iter().find(|cable| cable.len() != N) {
            Some(cable) => {
                Err(D::Error::invalid_length(cable.len(), &format!("{N} items").as_str()))
            }
            None => Ok(cables.iter().flatten().map(spelled).collect()),
        }
    }
}
