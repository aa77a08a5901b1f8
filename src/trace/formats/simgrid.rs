//! SimGrid's time-independent traces: `rank action arguments`, in one file or one for each rank.

use std::collections::VecDeque;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::by_rank;
use super::fields::{self, Fields, RANK, SIZE, TAG, check_rank};
use crate::text::inputs::Input;
use crate::trace::groups::Membership;
use crate::trace::operation::{Completion, Kind, Label, Operation, Request, Step};
use crate::trace::spool::{Spool, Writer};
use crate::trace::{Contents, Options, Part};
use crate::{Bytes, Error, Rank, Result, Time};

/// The speed of the hosts in SimGrid's own examples.
const DEFAULT_FLOPS: f64 = 1e9;
const IGNORED: [&str; 8] =
    ["finalize", "comm_size", "comm_split", "comm_dup", "location", "test", "testany", "testall"];
const OTHERS: [&str; 11] = [
    "init", "compute", "sleep", "send", "ssend", "isend", "recv", "irecv", "sendrecv", "wait",
    "waitall",
];
/// Bytes of the predefined datatypes, by SimGrid's numbers for them.
const DATATYPES: [u8; 51] = [
    8, 4, 1, 2, 8, 4, 1, 8, 1, 1, 2, 4, 8, 8, 16, 4, 1, 1, 2, 4, 8, 1, 2, 4, 8, 8, 16, 32, 8, 8, 8,
    16, 16, 8, 8, 8, 16, 16, 4, 4, 8, 16, 8, 16, 32, 1, 2, 4, 8, 16, 32,
];
/// SimGrid's `MPI_PROC_NULL`. Other negative ranks and tags stand for any, where one can.
const NOBODY: &str = "-666";
const ANY: Option<&str> = Some("-");

pub fn is_action(word: &str) -> bool {
    IGNORED.contains(&word) || OTHERS.contains(&word) || word.parse::<Kind>().is_ok()
}

pub fn read(files: &[Input], options: Options, spool: &Spool) -> Result<Contents> {
    let parse_all = |ranks| {
        let parsed: Vec<_> = files.par_iter().map(|f| parse(f, ranks, options, spool)).collect();
        parsed.into_iter().flatten_ok().collect::<Result<Vec<Parsed>>>()
    };
    let mut parsed = parse_all(None)?;
    let ranks = parsed.iter().map(|one| one.rank.0 + 1).max().expect("an action was seen");
    // How long the lists of some collectives are is known only now.
    if parsed.iter().any(|one| one.seen.has_lists) {
        parsed = parse_all(Some(ranks))?;
    }
    let assumes_speed = options.flops.is_none() && parsed.iter().any(|one| one.seen.computes);
    let note = "the trace counts operations, and ranks are assumed to do 1e9 a second (--flops)";
    let notes = Vec::from_iter(assumes_speed.then(|| note.into()));
    let farthest = parsed.iter().max_by_key(|one| one.seen.farthest.0).expect("there is a rank");
    let ((peer, line), file) = (farthest.seen.farthest, farthest.part.file.clone());
    let parts = by_rank(parsed.into_iter().map(|one| (one.rank, one.part)), ranks)?;
    check_rank(peer, ranks).map_err(|error| error.in_file(file).at_line(line as usize))?;
    let groups = vec![Arc::default()];
    Ok(Contents { ranks, parts, groups, notes, ..Contents::default() })
}

struct Parsed {
    rank: Rank,
    part: Part,
    seen: Seen,
}

#[derive(Default)]
struct Seen {
    /// The highest rank named, and on which line.
    farthest: (Rank, u32),
    has_lists: bool,
    computes: bool,
}

/// The sender, the receiver and the tag, by which a `wait` names a request.
type Name = (Option<Rank>, Option<Rank>, Option<u32>);

struct Parser<'a> {
    rank: Rank,
    ranks: Option<u32>,
    options: Options,
    writer: Writer<'a>,
    line: u32,
    /// The bytes of a count that has no datatype.
    unit: f64,
    world: Membership,
    pending: VecDeque<(Name, Request)>,
    requests: u64,
    seen: Seen,
}

fn parse(file: &Input, ranks: Option<u32>, options: Options, spool: &Spool) -> Result<Vec<Parsed>> {
    let mut parsers: FxHashMap<Rank, Box<Parser>> = FxHashMap::default();
    fields::for_each_line(file, |mut fields, number| {
        let rank = fields.take(RANK, fields::rank)?;
        let parser = parsers.entry(rank).or_insert_with(|| {
            let (line, world, pending, requests, seen) = Default::default();
            let (writer, unit) = (spool.writer(), 1.0);
            Box::new(Parser {
                rank,
                ranks,
                options,
                writer,
                line,
                unit,
                world,
                pending,
                requests,
                seen,
            })
        });
        parser.line = number;
        parser.action(&mut fields)
    })?;
    let file: Arc<str> = file.name().into();
    let finish = |(rank, parser): (Rank, Box<Parser>)| {
        let part = Part { file: file.clone(), stream: parser.writer.finish()? };
        Ok(Parsed { rank, part, seen: parser.seen })
    };
    parsers.into_iter().map(finish).collect()
}

impl Parser<'_> {
    fn action(&mut self, fields: &mut Fields) -> Result<()> {
        match fields.word("an action")? {
            action @ ("send" | "ssend" | "isend" | "issend" | "recv" | "irecv") => {
                self.point_to_point(action, fields)?
            }
            "wait" => {
                let mut end = || fields.take_or_any(RANK, ANY, fields::rank);
                let name = (end()?, end()?, fields.take_or_any(TAG, ANY, fields::tag)?);
                self.wait(name)?;
            }
            "waitall" => {
                fields.optional("a count", amount)?;
                self.wait_all()?;
            }
            // The trace does not say which it was, so it is taken to be the oldest.
            "waitany" => {
                fields.optional("a count", amount)?;
                let oldest = self.pending.pop_front();
                oldest.map_or(Ok(()), |(_, request)| self.push(Operation::Wait(request)))?;
            }
            "compute" => self.compute(fields)?,
            "sleep" => {
                let time =
                    fields.take("seconds, up to 30 days", |w| fields::seconds(amount(w)?))?;
                self.push(Operation::Compute(time))?;
            }
            "sendrecv" => self.send_and_receive(fields)?,
            "init" => {
                self.unit = if fields.optional("", |_| Some(()))?.is_some() { 8.0 } else { 1.0 }
            }
            action if IGNORED.contains(&action) => return Ok(()),
            action => {
                let kind = action.parse().map_err(|_| {
                    let remedy = "correct it; docs/replay.md lists the actions";
                    Error::new(
                        format!("`{action:.40}` is not an action of SimGrid's replay"),
                        remedy,
                    )
                })?;
                return self.collective(kind, fields);
            }
        }
        fields.end()
    }

    fn point_to_point(&mut self, action: &str, fields: &mut Fields) -> Result<()> {
        let (is_send, peer) = (action.ends_with("send"), fields.clone().word(RANK)?);
        if peer == NOBODY || is_send && peer.starts_with('-') {
            return (0..fields.left()).try_for_each(|_| fields.word("").map(drop));
        }
        let any = ANY.filter(|_| !is_send);
        let peer = fields.take_or_any(RANK, any, fields::rank)?;
        let tag = fields.take_or_any(TAG, any, fields::tag)?;
        let count = fields.take_or_any("a count after the tag", any, amount)?.unwrap_or_default();
        let unit = self.datatype(fields)?;
        let size = bytes(if is_send { count } else { 0.0 }, unit)?;
        let ends = if is_send { (Some(self.rank), peer) } else { (peer, Some(self.rank)) };
        let request = action.starts_with('i').then(|| self.begin((ends.0, ends.1, tag)));
        let (label, peer) = (Label::new(0, tag), peer.map(|peer| self.named(peer)));
        self.push(match peer.filter(|_| is_send) {
            Some(to) if action.ends_with("ssend") => {
                Operation::Send { to, size, label, completion: Completion::Synchronous, request }
            }
            Some(to) => {
                Operation::Send { to, size, label, completion: Completion::Standard, request }
            }
            None => Operation::Receive { from: peer, label, request },
        })
    }

    /// It has no tags in the trace, so SimGrid replays it with tag 0.
    fn send_and_receive(&mut self, fields: &mut Fields) -> Result<()> {
        let end = |fields: &mut Fields| {
            let count = fields.take("a count", amount)?;
            let is_somebody = fields.clone().word(RANK)? != NOBODY;
            let peer = fields.take_or_any(RANK, ANY, fields::rank)?;
            Ok::<_, Error>((count, is_somebody.then_some(peer)))
        };
        let ((count, to), (_, from)) = (end(fields)?, end(fields)?);
        let size = bytes(count, self.datatype(fields)?)?;
        self.datatype(fields)?;
        self.requests += 1;
        let (label, request) = (Label::new(0, Some(0)), Request(self.requests));
        if let Some(from) = from {
            let from = from.map(|from| self.named(from));
            self.push(Operation::Receive { from, label, request: Some(request) })?;
        }
        if let Some(to) = to.flatten().map(|to| self.named(to)) {
            let completion = Completion::Standard;
            self.push(Operation::Send { to, size, label, completion, request: None })?;
        }
        from.map_or(Ok(()), |_| self.push(Operation::Wait(request)))
    }

    fn collective(&mut self, kind: Kind, fields: &mut Fields) -> Result<()> {
        use Kind::*;
        let has_list = kind.has_blocks_everywhere() || matches!(kind, Gatherv | Scatterv);
        self.seen.has_lists |= has_list;
        let Some(length) = self.ranks.or((!has_list).then_some(0)) else { return Ok(()) };
        let count = |fields: &mut Fields| fields.take("a count", amount);
        let list = |fields: &mut Fields| (0..length).map(|_| count(fields)).try_collect();
        let (own, blocks): (f64, Vec<f64>) = match kind {
            Barrier => (0.0, Vec::new()),
            Bcast | Reduce | Allreduce | Scan | Exscan => (count(fields)?, Vec::new()),
            // The count that is received follows, and means the same bytes.
            Gather | Allgather | Alltoall | Scatter => {
                ([count(fields)?, count(fields)?][0], Vec::new())
            }
            Gatherv | Allgatherv => (count(fields)?, list(fields)?),
            Scatterv => list(fields).and_then(|blocks| Ok((count(fields)?, blocks)))?,
            ReduceScatter => (0.0, list(fields)?),
            Alltoallv => {
                let (_, blocks, _, _): (_, _, _, Vec<f64>) =
                    (count(fields)?, list(fields)?, count(fields)?, list(fields)?);
                (0.0, blocks)
            }
        };
        let computes = matches!(kind, Reduce | Allreduce | Scan | Exscan | ReduceScatter);
        let work = computes.then(|| self.work(fields)).transpose()?;
        let root = kind.has_root().then(|| fields.optional(RANK, fields::rank)).transpose()?;
        let root = root.map(|root| self.named(root.unwrap_or_default()));
        // An allgatherv may list displacements, after a datatype or in place of one.
        let has_unit = kind != Allgatherv || fields.left() <= 2 || fields.left() > length as usize;
        let unit = if has_unit { self.datatype(fields)? } else { Some(self.unit) };
        let blocks = blocks.into_iter().map(|count| bytes(count, unit)).try_collect()?;
        let sizes = (bytes(own, unit)?, blocks);
        let collective = self.world.collective(kind, (self.rank, root), sizes)?;
        self.push(Operation::Collective(collective, None))?;
        work.map_or(Ok(()), |time| self.push(Operation::Compute(time)))
    }

    fn begin(&mut self, name: Name) -> Request {
        self.requests += 1;
        self.pending.push_back((name, Request(self.requests)));
        Request(self.requests)
    }

    /// As in SimGrid, a wait for nothing does nothing. A recorded wait names the sender that a
    /// wildcard turned out to match.
    fn wait(&mut self, name: Name) -> Result<()> {
        let fits = |&((from, to, tag), _): &(Name, Request)| {
            from.is_none_or(|_| from == name.0) && to == name.1 && tag.is_none_or(|_| tag == name.2)
        };
        let exact = self.pending.iter().position(|pending| pending.0 == name);
        let found = exact.or_else(|| self.pending.iter().position(fits));
        let found = found.and_then(|index| self.pending.remove(index));
        found.map_or(Ok(()), |(_, request)| self.push(Operation::Wait(request)))
    }

    fn wait_all(&mut self) -> Result<()> {
        while let Some((_, request)) = self.pending.pop_front() {
            self.push(Operation::Wait(request))?;
        }
        Ok(())
    }

    fn compute(&mut self, fields: &mut Fields) -> Result<()> {
        self.work(fields).and_then(|time| self.push(Operation::Compute(time)))
    }

    fn work(&mut self, fields: &mut Fields) -> Result<Time> {
        let time =
            |word| fields::seconds(amount(word)? / self.options.flops.unwrap_or(DEFAULT_FLOPS));
        let time = fields.take("a number of operations that takes up to 30 days", time)?;
        self.seen.computes |= time > Time::ZERO;
        Ok(time)
    }

    /// The bytes of one element, unless its datatype is derived and no size was given for those.
    fn datatype(&self, fields: &mut Fields) -> Result<Option<f64>> {
        let size = |word: &str| match word {
            "-1" => Some(self.options.derived_size.map(Bytes::as_f64)),
            _ => DATATYPES.get(word.parse::<usize>().ok()?).map(|&size| Some(f64::from(size))),
        };
        Ok(fields.optional("the number of a datatype", size)?.unwrap_or(Some(self.unit)))
    }

    fn named(&mut self, rank: Rank) -> Rank {
        if rank > self.seen.farthest.0 {
            self.seen.farthest = (rank, self.line);
        }
        rank
    }

    fn push(&mut self, operation: Operation) -> Result<()> {
        self.writer.push(&Step { line: self.line, operation })
    }
}

/// Counts may be written `1e6`.
fn amount(word: &str) -> Option<f64> {
    let whole = word.parse::<u32>().map(f64::from);
    whole.or_else(|_| word.parse()).ok().filter(|amount| (0.0..f64::INFINITY).contains(amount))
}

fn bytes(count: f64, unit: Option<f64>) -> Result<Bytes> {
    let unknown = || {
        let problem = "the datatype is derived, and SimGrid's traces do not have its size";
        Error::new(problem, "give --derived-size with the bytes of one element")
    };
    let unit = if count == 0.0 { 0.0 } else { unit.ok_or_else(unknown)? };
    let too_large = || Error::new(format!("expected {SIZE}"), "correct the count or the datatype");
    fields::size((count * unit) as u64).ok_or_else(too_large)
}
