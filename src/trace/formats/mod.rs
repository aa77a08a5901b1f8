//! Finding the files of a trace, and telling their format from their first lines.

mod fields;
mod goal;
mod recorded;
mod simgrid;
mod table;

use std::io::Read;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::spool::Spool;
use super::{Contents, Options, Part};
use crate::text::extent::Extent;
use crate::text::inputs::{self, Input};
use crate::text::lines::Line;
use crate::{Bytes, Error, Rank, Result};

const TRACE: Extent = Extent { kind: "trace", bytes: Bytes::mib(256 << 10), lines: 4_000_000_000 };
const HEAD: u64 = 1 << 13;

#[derive(Clone, Copy, PartialEq, strum::Display)]
enum Format {
    #[strum(to_string = "wormcal's own format")]
    Recorded,
    #[strum(to_string = "GOAL")]
    Goal,
    #[strum(to_string = "SimGrid's format")]
    SimGrid,
    #[strum(to_string = "a timed table")]
    Table,
}

pub fn read(paths: &[PathBuf], options: Options, spool: &Spool) -> Result<Contents> {
    let (format, files) = find(&listed(paths)?)?;
    if options.flops.is_some() && format != Format::SimGrid {
        let problem = "--flops is for SimGrid's traces, and this one has times of its own";
        return Err(Error::new(problem, "give --compute-scale instead"));
    }
    if options.derived_size.is_some() && format != Format::SimGrid {
        let problem = "--derived-size is for SimGrid's traces, and this one has all its sizes";
        return Err(Error::new(problem, "leave it out"));
    }
    let one = |read: fn(&Input, &Spool) -> Result<Contents>| match &files[..] {
        [file] => read(file, spool).map_err(|error| error.in_file(file.name())),
        _ => Err(two_traces(&files[0], &files[1])),
    };
    match format {
        Format::Recorded => recorded::read(&files, spool),
        Format::SimGrid => simgrid::read(&files, options, spool),
        Format::Goal => one(goal::read),
        Format::Table => one(table::read),
    }
}

/// SimGrid writes a file that lists the files of the ranks.
fn listed(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let [list] = paths else { return Ok(paths.to_vec()) };
    if list == Path::new("-") || list.exists() && !list.is_file() && !list.is_dir() {
        let error = Error::new("a trace cannot come from a pipe", "save it to a file, or a .gz");
        return Err(error.in_file(list.display()));
    }
    if list.is_dir() {
        return Ok(paths.to_vec());
    }
    let input = &inputs::find(paths, TRACE, None)?[0];
    let find = |line: &str| {
        let beside = list.parent().unwrap_or(Path::new("")).join(line.trim());
        [beside, line.trim().into()].into_iter().find(|path| path.is_file())
    };
    if head(input)?.lines().next().and_then(find).is_none() {
        return Ok(paths.to_vec());
    }
    let mut files = Vec::new();
    let each = |line: &Line| {
        let missing =
            || Error::new(format!("there is no file {:.200}", line.raw), "correct the list");
        files.extend(
            (!line.raw.trim().is_empty())
                .then(|| find(line.raw).ok_or_else(missing))
                .transpose()?,
        );
        Ok(())
    };
    input.for_each_line(each)?;
    Ok(files)
}

fn find(paths: &[PathBuf]) -> Result<(Format, Vec<Input>)> {
    let mut found: Vec<(Format, Input)> = Vec::new();
    for input in inputs::find(paths, TRACE, None)? {
        match (format_of(&head(&input)?), found.first()) {
            (Some(format), Some(first)) if format != first.0 => {
                return Err(two_traces(&first.1, &input));
            }
            (Some(format), _) => found.push((format, input)),
            (None, _) if input.incidental => {}
            (None, _) => return Err(unknown("it is not a trace").in_file(input.name())),
        }
    }
    let Some(&(format, _)) = found.first() else {
        return Err(unknown("it holds no trace")
            .in_file(paths.iter().map(|path| path.display()).join(", ")));
    };
    Ok((format, found.into_iter().map(|(_, input)| input).collect()))
}

fn head(input: &Input) -> Result<String> {
    let mut bytes = Vec::new();
    let read = input.open()?.take(HEAD).read_to_end(&mut bytes);
    read.map_err(|error| crate::files::read_error(Path::new(&input.name()), error))?;
    Ok(String::from_utf8_lossy(&bytes).replace('\r', "\n"))
}

fn format_of(head: &str) -> Option<Format> {
    head.to_lowercase().lines().find_map(|line| {
        let mut words = line.split_whitespace();
        match (words.next()?, words.next()) {
            (recorded::MAGIC, _) => Some(Format::Recorded),
            ("num_ranks", _) => Some(Format::Goal),
            (rank, Some(action)) if rank.parse::<u32>().is_ok() && simgrid::is_action(action) => {
                Some(Format::SimGrid)
            }
            _ => table::is_header(line).then_some(Format::Table),
        }
    })
}

fn unknown(problem: &str) -> Error {
    let remedy = "give a folder from `wormcal trace`, a table with the header \
                  time_us,src,dst,bytes, SimGrid's time-independent trace, or GOAL text";
    Error::new(problem, remedy)
}

fn two_traces(first: &Input, second: &Input) -> Error {
    let problem = format!("{} and {} are different traces", first.name(), second.name());
    Error::new(problem, "give one of them")
}

/// Puts the parts in the order of their ranks. Each of the ranks must have one.
fn by_rank(found: impl IntoIterator<Item = (Rank, Part)>, ranks: u32) -> Result<Vec<Part>> {
    let found = found.into_iter().sorted_by_key(|(rank, _)| *rank).collect_vec();
    if let Some(((rank, a), (_, b))) = found.iter().tuple_windows().find(|(a, b)| a.0 == b.0) {
        let problem = format!("rank {rank} is in both {} and {}", a.file, b.file);
        return Err(Error::new(problem, "give the files of one trace"));
    }
    let has = |&rank: &u32| found.get(rank as usize).is_some_and(|found| found.0 == Rank(rank));
    if let Some(missing) = (0..ranks).find(|rank| !has(rank)) {
        let problem = format!("the trace has {ranks} ranks, but nothing of rank {missing}");
        let error = Error::new(problem, "give the folder that holds the files of all ranks");
        return Err(error.in_file(&found[0].1.file));
    }
    Ok(found.into_iter().map(|(_, part)| part).collect())
}
