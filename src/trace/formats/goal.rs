//! GOAL, the text of LogGOPSim's schedules: for each rank, a graph of sends, receives and work.

use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::by_rank;
use super::fields::{self, Fields, RANK, SIZE, TAG, check_rank};
use crate::logs::inputs::Input;
use crate::logs::lines::unreadable;
use crate::trace::operation::{Completion, Label, Operation, Step, Successor, Task};
use crate::trace::spool::{Spool, Stream, Writer};
use crate::trace::{Contents, MOST_RANKS, Order, Part};
use crate::{Bytes, Error, Rank, Result, Time};

/// A rank's block is held whole, since any line may refer to any other.
const LARGEST_BLOCK: Bytes = Bytes::mib(1024);

pub fn read(input: &Input, spool: &Spool) -> Result<Contents> {
    let mut blocks = Blocks { text: BufReader::with_capacity(1 << 16, input.open()?), line: 1 };
    let first = blocks.next().transpose()?.unwrap_or_default();
    let ranks = first.ranks()?;
    let blocks = [Ok(first)].into_iter().chain(blocks).enumerate().par_bridge();
    let mut parsed: Vec<_> =
        blocks.map(|(index, block)| (index, block.and_then(|b| b.parse(ranks, spool)))).collect();
    parsed.sort_by_key(|(index, _)| *index);

    // A rank with nothing to do may have no block.
    let file: Arc<str> = input.name().into();
    let mut streams = vec![None; ranks as usize];
    for (_, block) in parsed {
        let Some((rank, line, stream)) = block? else { continue };
        if streams[rank.index()].replace(stream).is_some() {
            let error = Error::new(format!("rank {rank} has a second block"), "join the two");
            return Err(error.at_line(line as usize));
        }
    }
    let part =
        |stream: Option<Stream>| Part { file: file.clone(), stream: stream.unwrap_or_default() };
    let parts = by_rank((0..).map(Rank).zip(streams.into_iter().map(part)), ranks)?;
    Ok(Contents { order: Order::Graph, ranks, parts, ..Contents::default() })
}

/// Cuts the text after each closing brace, so that ranks can be parsed side by side.
struct Blocks<R> {
    text: R,
    line: u32,
}

/// Text in which comments are blanked.
#[derive(Default)]
struct Block {
    text: Vec<u8>,
    first_line: u32,
}

impl<R: BufRead> Iterator for Blocks<R> {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Result<Block>> {
        let (mut text, mut clean) = (Vec::new(), 0);
        loop {
            let room = LARGEST_BLOCK.0 - text.len() as u64;
            match self.text.by_ref().take(room).read_until(b'}', &mut text) {
                Err(error) => return self.fail(unreadable(error)),
                Ok(0) if room == 0 => {
                    let problem = format!("the block is larger than {LARGEST_BLOCK}, the limit");
                    return self.fail(Error::new(problem, "use a shorter part of the run"));
                }
                Ok(0) if text.is_empty() => return None,
                Ok(0) => text.push(b'\n'),
                Ok(_) if blank_comments(&mut text, &mut clean) && text.ends_with(b"}") => break,
                Ok(_) => continue,
            }
            blank_comments(&mut text, &mut clean);
            break;
        }
        let first_line = self.line;
        self.line = first_line.saturating_add(memchr::memchr_iter(b'\n', &text).count() as u32);
        (first_line > 0).then_some(Ok(Block { text, first_line }))
    }
}

impl<R> Blocks<R> {
    /// Line 0 ends the blocks.
    fn fail(&mut self, error: Error) -> Option<Result<Block>> {
        let line = std::mem::take(&mut self.line);
        (line > 0).then(|| Err(error.at_line(line as usize)))
    }
}

/// Blanks the comments from `clean` on, and moves that past them. False if the last is still open.
fn blank_comments(text: &mut [u8], clean: &mut usize) -> bool {
    while let Some(offset) = memchr::memchr2(b'/', b'#', &text[*clean..]) {
        *clean += offset;
        let (start, end): (usize, &[u8]) = match &text[*clean..] {
            [b'/', b'*', ..] => (2, b"*/"),
            [b'/', b'/', ..] | [b'#', ..] => (1, b"\n"),
            _ => (1, b""),
        };
        let Some(length) = memchr::memmem::find(&text[*clean + start..], end) else { return false };
        let comment = &mut text[*clean..][..start + length + end.len()];
        *clean += comment.len();
        if !end.is_empty() {
            comment.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
    }
    *clean = text.len();
    true
}

impl Block {
    fn ranks(&self) -> Result<u32> {
        let text = String::from_utf8_lossy(&self.text).to_ascii_lowercase();
        let start = text.find("num_ranks").unwrap_or(0);
        let mut fields = Fields::of(text[start..].lines().next().unwrap_or_default());
        let count = |word: &str| word.parse().ok().filter(|n| (1..=MOST_RANKS).contains(n));
        let ranks = fields.word("num_ranks").and_then(|_| fields.take("1 to 262,144", count));
        ranks.map_err(|error| error.at_offset(&text, start))
    }

    /// The rank, the line on which its block opens, and its tasks.
    fn parse(&self, ranks: u32, spool: &Spool) -> Result<Option<(Rank, u32, Stream)>> {
        let text = String::from_utf8_lossy(&self.text);
        let text = if text.is_ascii() { text } else { text.replace('\u{a0}', " ").into() };
        let (head, body) = text.split_once('{').unwrap_or((&text, ""));
        let line = self.first_line + head.matches('\n').count() as u32;
        let head = head.to_ascii_lowercase();
        let mut words = head.split_whitespace().peekable();
        if self.first_line == 1 && head.contains("num_ranks") {
            words.by_ref().skip_while(|&word| word != "num_ranks").nth(1);
        }
        if words.peek().is_none() && !text.contains('{') {
            return Ok(None);
        }
        let head = words.collect::<Vec<_>>().join(" ");
        let opening = |mut fields: Fields| {
            fields.take("`rank N {`", |word| (word == "rank").then_some(()))?;
            let rank = check_rank(fields.take(RANK, fields::rank)?, ranks)?;
            let unclosed =
                || Error::new("the block is never closed", "check that the file is whole");
            Ok((rank, fields.end().and(body.strip_suffix('}').ok_or_else(unclosed))?))
        };
        let (rank, body) =
            opening(Fields::of(&head)).map_err(|e: Error| e.at_line(line as usize))?;
        let mut graph = Graph::sized_for(body);
        for (number, statement) in (line..).zip(body.split(['\n'])) {
            graph.read(statement, number, ranks).map_err(|e| e.at_line(number as usize))?;
        }
        Ok(Some((rank, line, graph.write(spool.writer())?)))
    }
}

#[derive(Default)]
struct Graph<'a> {
    names: FxHashMap<&'a str, u32>,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

/// A label may be used before its line, and has no operation until then.
struct Node {
    operation: Option<Operation>,
    line: u32,
    processor: u8,
    predecessors: u32,
    successors: u32,
    last_edge: u32,
}

#[derive(Clone, Copy)]
struct Edge {
    to: u32,
    on_start: bool,
    /// The one before it from the same node.
    previous: u32,
}

impl<'a> Graph<'a> {
    fn sized_for(text: &str) -> Graph<'a> {
        let labels = memchr::memchr_iter(b':', text.as_bytes()).count().min(text.len() / 8);
        let names = FxHashMap::with_capacity_and_hasher(labels, Default::default());
        Graph { names, nodes: Vec::with_capacity(labels), edges: Vec::with_capacity(labels) }
    }

    fn read(&mut self, statement: &'a str, line: u32, ranks: u32) -> Result<()> {
        let (label, rest) = match statement.bytes().position(|byte| byte == b':') {
            Some(colon) => (Some(statement[..colon].trim_ascii()), &statement[colon + 1..]),
            None if statement.trim_ascii().is_empty() => return Ok(()),
            None => (None, statement),
        };
        let mut fields = Fields::of(rest);
        let first = fields.word("send, recv or calc")?;
        let is = |keyword| first.eq_ignore_ascii_case(keyword);
        if label.is_none() && !(is("send") || is("recv") || is("calc")) {
            return self.dependency(first, fields, line);
        }
        let (operation, processor) = task(Fields::of(rest), ranks)?;
        let index = self.node(label, line);
        let node = &mut self.nodes[index as usize];
        (node.line, node.processor) = (line, processor);
        if node.operation.replace(operation).is_some() {
            let problem = format!("the label `{:.40}` is used twice", label.unwrap_or_default());
            return Err(Error::new(problem, "give each task of a rank its own"));
        }
        Ok(())
    }

    fn dependency(&mut self, later: &'a str, mut fields: Fields<'a>, line: u32) -> Result<()> {
        let kind = |word: &str| {
            ["requires", "irequires"].iter().position(|k| word.eq_ignore_ascii_case(k))
        };
        let on_start = fields.take("requires or irequires", kind)? == 1;
        let (to, from) =
            (self.node(Some(later), line), self.node(Some(fields.word("a label")?), line));
        self.nodes[to as usize].predecessors += 1;
        let from = &mut self.nodes[from as usize];
        let previous = std::mem::replace(&mut from.last_edge, self.edges.len() as u32);
        from.successors += 1;
        self.edges.push(Edge { to, on_start, previous });
        fields.end()
    }

    fn node(&mut self, label: Option<&'a str>, line: u32) -> u32 {
        let new = self.nodes.len() as u32;
        let index = label.map_or(new, |label| *self.names.entry(label).or_insert(new));
        if index == new {
            let (operation, processor, predecessors, successors, last_edge) = Default::default();
            self.nodes.push(Node {
                operation,
                line,
                processor,
                predecessors,
                successors,
                last_edge,
            });
        }
        index
    }

    /// Its edges, the last in the file first.
    fn edges_from(&self, node: &Node) -> impl Iterator<Item = Edge> {
        let earlier = |edge: &Edge| self.edges.get(edge.previous as usize).copied();
        let edges =
            std::iter::successors(self.edges.get(node.last_edge as usize).copied(), earlier);
        edges.take(node.successors as usize)
    }

    /// Each task after all that it waits for, so that a replay needs only a window of them.
    fn order(&self) -> Result<Vec<u32>> {
        if let Some(undefined) = self.nodes.iter().position(|node| node.operation.is_none()) {
            let name = self.names.iter().find(|name| *name.1 == undefined as u32);
            let problem = format!("no task has the label `{:.40}`", name.map_or("", |name| name.0));
            let error = Error::new(problem, "correct the label");
            return Err(error.at_line(self.nodes[undefined].line as usize));
        }
        let mut left: Vec<u32> = self.nodes.iter().map(|node| node.predecessors).collect();
        let mut order: Vec<u32> =
            (0..left.len() as u32).filter(|&n| left[n as usize] == 0).collect();
        let mut next = 0;
        while let Some(&node) = order.get(next) {
            let before = order.len();
            for edge in self.edges_from(&self.nodes[node as usize]) {
                left[edge.to as usize] -= 1;
                order.extend((left[edge.to as usize] == 0).then_some(edge.to));
            }
            order[before..].reverse();
            next += 1;
        }
        match left.iter().position(|&count| count > 0) {
            Some(stuck) => Err(Error::new(
                "the task can never start, since it waits for a cycle of dependencies",
                "correct the `requires` lines of this rank",
            )
            .at_line(self.nodes[stuck].line as usize)),
            None => Ok(order),
        }
    }

    fn write(mut self, mut writer: Writer) -> Result<Stream> {
        let order = self.order()?;
        let mut places = vec![0; order.len()];
        (0..).zip(&order).for_each(|(place, &node)| places[node as usize] = place);
        for (place, &index) in (0..).zip(&order) {
            let node = &mut self.nodes[index as usize];
            let step =
                Step { line: node.line, operation: node.operation.take().expect("it has one") };
            let Node { processor, predecessors, successors, .. } = *node;
            writer.push(&Task { step, processor, predecessors, successors })?;
            for Edge { to, on_start, .. } in self.edges_from(&self.nodes[index as usize]) {
                writer.push(&Successor { distance: places[to as usize] - place, on_start })?;
            }
        }
        writer.finish()
    }
}

/// A host has one interface, so `nic` changes nothing.
fn task(mut fields: Fields, ranks: u32) -> Result<(Operation, u8)> {
    let one_of = |words: &'static [&'static str]| {
        move |word: &str| words.iter().copied().find(|known| word.eq_ignore_ascii_case(known))
    };
    let kind = fields.take("send, recv or calc", one_of(&["send", "recv", "calc"]))?;
    let or_any = |word: &str| kind == "recv" && word == "-1";
    let (mut time, mut size, mut peer) = (Time::ZERO, Bytes::ZERO, None);
    if kind == "calc" {
        time = fields.take("nanoseconds, up to 30 days", fields::nanoseconds)?;
    } else {
        size = fields.take(SIZE, |w| fields::size(w.trim_end_matches(['b', 'B']).parse().ok()?))?;
        fields.take(
            "`to` after send and `from` after recv",
            one_of(if kind == "send" { &["to"] } else { &["from"] }),
        )?;
        peer = fields
            .take(RANK, |w| if or_any(w) { Some(None) } else { fields::rank(w).map(Some) })?;
    }
    let peer = peer.map(|peer| check_rank(peer, ranks)).transpose()?;
    let (mut tag, mut processor) = (Some(0), 0);
    while let Some(option) = fields.optional("tag, cpu or nic", one_of(&["tag", "cpu", "nic"]))? {
        let small = |word: &str| word.parse::<u8>().ok();
        match option {
            "tag" => {
                tag = fields
                    .take(TAG, |w| if or_any(w) { Some(None) } else { fields::tag(w).map(Some) })?
            }
            "cpu" => processor = fields.take("0 to 255", small)?,
            _ => _ = fields.take("0 to 255", small)?,
        }
    }
    let (label, completion, request) = (Label::new(0, tag), Completion::Standard, None);
    let operation = match (kind, peer) {
        ("calc", _) => Operation::Compute(time),
        ("send", Some(to)) => Operation::Send { to, size, label, completion, request },
        (_, from) => Operation::Receive { from, label, request },
    };
    Ok((operation, processor))
}
