//! What a trace holds, from the first and last lines of its files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use itertools::Itertools;

use super::destination::rank_files;
use crate::{Error, Result, files};

/// More than the first lines of a file take, or its last with every uncovered function.
const END_BYTES: u64 = 32 << 10;
/// How many ranks an error names.
const NAMED: usize = 8;

#[derive(Clone, Copy, Default, derive_more::AddAssign)]
pub struct Totals {
    pub messages: u64,
    pub bytes: u64,
    pub collectives: u64,
}

#[derive(Default)]
pub struct Summary {
    pub ranks: u32,
    pub hosts: BTreeSet<String>,
    /// This and the next two are of the ranks that finished.
    pub totals: Totals,
    /// Of the slowest rank.
    pub elapsed_ns: u64,
    pub uncovered: BTreeMap<String, u64>,
    missing: Vec<u32>,
    incomplete: Vec<u32>,
}

impl Summary {
    /// `None` if no rank has left a file.
    pub fn read(folder: &Path) -> Result<Option<Summary>> {
        let found = rank_files(folder)?;
        let Some((last, _)) = found.last() else { return Ok(None) };
        let mut summary = Summary { ranks: last + 1, ..Summary::default() };
        for (rank, path) in &found {
            let (head, tail) = ends(path).map_err(|error| files::read_error(path, error))?;
            if summary.add_head(&head).and_then(|()| summary.add_tail(&tail)).is_none() {
                summary.incomplete.push(*rank);
            }
        }
        let has_file = |rank: &u32| found.binary_search_by_key(rank, |(rank, _)| *rank).is_ok();
        summary.missing = (0..summary.ranks).filter(|rank| !has_file(rank)).collect();
        Ok(Some(summary))
    }

    fn add_head(&mut self, head: &str) -> Option<()> {
        let [_rank, ranks, host] = fields(head.lines().nth(1)?, "rank")?;
        self.ranks = self.ranks.max(ranks.parse().ok()?);
        self.hosts.insert(host.into());
        Some(())
    }

    fn add_tail(&mut self, tail: &str) -> Option<()> {
        let mut lines = tail.strip_suffix('\n')?.lines().rev();
        let [_gap, elapsed] = fields(lines.next()?, "end")?;
        self.elapsed_ns = self.elapsed_ns.max(elapsed.parse().ok()?);
        let total = loop {
            let line = lines.next()?;
            let Some([name, count]) = fields(line, "uncovered") else { break line };
            *self.uncovered.entry(name.into()).or_default() += count.parse::<u64>().ok()?;
        };
        let [messages, bytes, collectives] =
            fields(total, "total")?.map(|field| field.parse().ok());
        self.totals += Totals { messages: messages?, bytes: bytes?, collectives: collectives? };
        Some(())
    }

    /// Fails unless every rank's file is there and whole.
    pub fn check(&self) -> Result<()> {
        let faults = [
            (
                &self.missing,
                "left no file",
                "give an --out that all hosts share, and make the launcher pass LD_PRELOAD on, as with -x LD_PRELOAD",
            ),
            (
                &self.incomplete,
                "stopped recording early",
                "check that the program reaches MPI_Finalize, and that the disk has room",
            ),
        ];
        let (problems, remedies): (Vec<_>, Vec<_>) = faults
            .into_iter()
            .filter(|(ranks, ..)| !ranks.is_empty())
            .map(|(ranks, fault, remedy)| (format!("{} {fault}", listed(ranks)), remedy))
            .unzip();
        if problems.is_empty() {
            return Ok(());
        }
        let problem = format!("the trace is incomplete: {}", problems.join(", and "));
        Err(Error::new(problem, remedies.join("; ")))
    }
}

fn listed(ranks: &[u32]) -> String {
    let named = ranks.iter().take(NAMED).join(", ");
    match ranks.len() {
        1 => format!("rank {named}"),
        ..=NAMED => format!("ranks {named}"),
        count => format!("ranks {named} and {} more", count - NAMED),
    }
}

/// The fields after a line's keyword.
fn fields<'a, const N: usize>(line: &'a str, keyword: &str) -> Option<[&'a str; N]> {
    line.strip_prefix(keyword)?.split_whitespace().collect_array()
}

fn ends(path: &Path) -> io::Result<(String, String)> {
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    let mut read = |offset| -> io::Result<String> {
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(offset))?;
        file.by_ref().take(END_BYTES).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    Ok((read(0)?, read(length.saturating_sub(END_BYTES))?))
}
