//! The files that `wormcal trace` writes, one for each rank. docs/record.md has the format.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::by_rank;
use super::fields::{self, Fields, RANK, SIZE, TAG, check_rank};
use crate::text::inputs::Input;
use crate::trace::groups::{Groups, Membership};
use crate::trace::operation::{Completion, Kind, Operation, Request, Step};
use crate::trace::spool::{Spool, Writer};
use crate::trace::{Contents, MOST_RANKS, Part};
use crate::{Bytes, Error, Rank, Result, Time};

pub const MAGIC: &str = "wormcal-trace";
const VERSION: u64 = 1;
const ANY: Option<&str> = Some("*");
const NS: &str = "nanoseconds, up to 30 days";

struct Parser<'a> {
    groups: &'a Groups,
    writer: Writer<'a>,
    line: u32,
    rank: Rank,
    /// Zero until the `rank` line.
    ranks: u32,
    memberships: FxHashMap<u64, Membership>,
    uncovered: BTreeMap<String, u64>,
    elapsed: Option<Time>,
}

pub fn read(files: &[Input], spool: &Spool) -> Result<Contents> {
    let groups = Groups::default();
    let parse = |file| Parser::run(file, &groups, spool);
    let parsers: Vec<_> = files.par_iter().map(parse).collect();
    let parsers: Vec<_> = parsers.into_iter().try_collect()?;
    let ranks = parsers[0].ranks;
    if let Some(other) = parsers.iter().position(|parser| parser.ranks != ranks) {
        return Err(super::two_traces(&files[0], &files[other]));
    }
    let recorded = parsers.iter().filter_map(|parser| parser.elapsed).max();
    let calls = parsers.iter().flat_map(|parser| &parser.uncovered).into_group_map();
    let total = |counts: Vec<&u64>| counts.into_iter().fold(0u64, |a, b| a.saturating_add(*b));
    let calls = calls.into_iter().sorted().map(|(name, n)| format!("{name} ({})", total(n)));
    let notes = Some(calls.collect_vec()).filter(|calls| !calls.is_empty()).map(|calls| {
        let what =
            "these calls were not covered, so they keep their recorded time and send nothing";
        format!("{what}: {}", calls.join(", "))
    });
    let parts = files.iter().zip(parsers).map(|(file, parser)| {
        Ok((parser.rank, Part { file: file.name().into(), stream: parser.writer.finish()? }))
    });
    let parts = by_rank(parts.collect::<Result<Vec<_>>>()?, ranks)?;
    let (groups, notes) = (groups.finish(), notes.into_iter().collect());
    Ok(Contents { ranks, parts, groups, recorded, notes, ..Contents::default() })
}

impl<'a> Parser<'a> {
    fn run(file: &Input, groups: &'a Groups, spool: &'a Spool) -> Result<Parser<'a>> {
        let mut parser = Parser {
            groups,
            writer: spool.writer(),
            line: 0,
            rank: Rank(0),
            ranks: 0,
            memberships: [(0, Membership::default())].into_iter().collect(),
            uncovered: BTreeMap::new(),
            elapsed: None,
        };
        fields::for_each_line(file, |fields, number| {
            parser.line = number;
            parser.read(fields)
        })?;
        if parser.elapsed.is_none() {
            let problem = "it has no `end` line: the program did not finish, or the disk was full";
            let error = Error::new(problem, "record it again");
            return Err(error.in_file(file.name()).at_line(parser.line as usize));
        }
        Ok(parser)
    }

    fn read(&mut self, mut fields: Fields) -> Result<()> {
        let out_of_place =
            |problem| Err(Error::new(problem, "keep one rank's file as it was written"));
        match fields.clone().word("a line")? {
            _ if self.elapsed.is_some() => {
                return out_of_place("there is more after the `end` line");
            }
            MAGIC | "rank" if self.ranks > 0 => return out_of_place("a second trace begins here"),
            MAGIC | "rank" | "comm" | "total" | "uncovered" | "end" => {}
            _ if self.ranks == 0 => return out_of_place("this comes before the `rank` line"),
            _ => return self.call(&mut fields).and_then(|()| fields.end()),
        }
        match fields.word("a line")? {
            MAGIC => check_version(fields.whole("a version")?)?,
            "rank" => {
                let rank = fields.take(RANK, fields::rank)?;
                let count = |word: &str| word.parse().ok().filter(|&ranks| ranks <= MOST_RANKS);
                self.ranks = fields.take("a number of ranks up to 262,144", count)?;
                self.rank = check_rank(rank, self.ranks)?;
            }
            _ if self.ranks == 0 => return out_of_place("this comes before the `rank` line"),
            "comm" => {
                let id =
                    fields.take("a number above 0", |w| w.parse().ok().filter(|&id| id > 0))?;
                let members = (0..fields.left()).map(|_| self.peer(&mut fields)).try_collect()?;
                let group = self.groups.declare(id, members)?;
                self.memberships.entry(id).or_insert_with(|| Membership::of(group));
            }
            "uncovered" => {
                let name = fields.word("a name")?.to_ascii_uppercase();
                self.uncovered.insert(format!("{name:.80}"), fields.whole("a count")?);
            }
            "end" => {
                self.compute(fields.take(NS, fields::nanoseconds)?)?;
                self.elapsed = Some(fields.take(NS, fields::nanoseconds)?);
            }
            _ => {}
        }
        Ok(())
    }

    fn call(&mut self, fields: &mut Fields) -> Result<()> {
        self.compute(fields.take(NS, fields::nanoseconds)?)?;
        let took = fields.take(NS, fields::nanoseconds)?;
        let name = fields.word("an operation")?;
        let (base, is_immediate) = name.strip_prefix('i').map_or((name, false), |b| (b, true));
        let request = |fields: &mut Fields| fields.whole("a request").map(Request);
        let own_request = |fields: &mut Fields| is_immediate.then(|| request(fields)).transpose();
        let operation = match base {
            "send" | "ssend" | "bsend" => {
                let (to, size) = (self.peer(fields)?, size(fields)?);
                let tag = fields.take(TAG, fields::tag)?;
                // A copy within a rank takes as long on any network.
                self.compute(if to == self.rank { took } else { Time::ZERO })?;
                let completion = match base {
                    "ssend" => Completion::Synchronous,
                    "bsend" => Completion::Buffered,
                    _ => Completion::Standard,
                };
                let label = self.membership(fields)?.label(Some(tag));
                Operation::Send { to, size, label, completion, request: own_request(fields)? }
            }
            "recv" => {
                let from = fields.take_or_any(RANK, ANY, fields::rank)?;
                let from = from.map(|from| check_rank(from, self.ranks)).transpose()?;
                fields.whole("a size")?;
                let tag = fields.take_or_any(TAG, ANY, fields::tag)?;
                let label = self.membership(fields)?.label(tag);
                Operation::Receive { from, label, request: own_request(fields)? }
            }
            "wait" => {
                return (0..fields.left())
                    .try_for_each(|_| self.push(Operation::Wait(request(fields)?)));
            }
            "free" => Operation::Free(request(fields)?),
            // The receive that follows a probe waits just as long.
            "probe" => return (0..3).try_for_each(|_| fields.word("a number").map(drop)),
            "other" => return fields.word("a name").and_then(|_| self.compute(took)),
            _ => {
                let kind = base.parse().map_err(|_| {
                    let remedy = "correct it; docs/record.md lists the operations";
                    Error::new(format!("`{name:.40}` is not an operation"), remedy)
                })?;
                self.collective(kind, fields, own_request)?
            }
        };
        self.push(operation)
    }

    fn collective(
        &mut self,
        kind: Kind,
        fields: &mut Fields,
        own_request: impl Fn(&mut Fields) -> Result<Option<Request>>,
    ) -> Result<Operation> {
        let (rank, ranks) = (self.rank, self.ranks);
        let membership = self.membership(fields)?;
        let request = own_request(fields)?;
        let has_size = kind != Kind::Barrier && !kind.has_blocks_everywhere();
        let own = if has_size { size(fields)? } else { Bytes::ZERO };
        let root = kind.has_root().then(|| fields.take(RANK, fields::rank)).transpose()?;
        let root = root.map(|root| check_rank(root, ranks)).transpose()?;
        let has_blocks = kind.has_blocks_everywhere()
            || root == Some(rank) && matches!(kind, Kind::Gatherv | Kind::Scatterv);
        let count = if has_blocks { membership.group.size(ranks) } else { 0 };
        let blocks = (0..count).map(|_| size(fields)).try_collect()?;
        Ok(Operation::Collective(
            membership.collective(kind, (rank, root), (own, blocks))?,
            request,
        ))
    }

    fn peer(&self, fields: &mut Fields) -> Result<Rank> {
        check_rank(fields.take(RANK, fields::rank)?, self.ranks)
    }

    fn membership(&mut self, fields: &mut Fields) -> Result<&mut Membership> {
        let what = "0 or the number of an earlier `comm` line";
        fields.take(what, |word| self.memberships.get_mut(&word.parse().ok()?))
    }

    fn compute(&mut self, time: Time) -> Result<()> {
        if time > Time::ZERO { self.push(Operation::Compute(time)) } else { Ok(()) }
    }

    fn push(&mut self, operation: Operation) -> Result<()> {
        self.writer.push(&Step { line: self.line, operation })
    }
}

fn size(fields: &mut Fields) -> Result<Bytes> {
    fields.take(SIZE, |word| fields::size(word.parse().ok()?))
}

fn check_version(version: u64) -> Result<()> {
    if version != VERSION {
        let problem = format!("it has format version {version}, and this wormcal reads {VERSION}");
        return Err(Error::new(problem, "upgrade wormcal"));
    }
    Ok(())
}
