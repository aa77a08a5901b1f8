//! GOAL, the text of LogGOPSim's schedules: for each rank, a graph of sends, receives and work.

mod blocks;
mod graph;
mod task;

use std::borrow::Cow;
use std::io::BufReader;
use std::sync::Arc;

use rayon::prelude::*;

use super::by_rank;
use super::fields::{self, Fields, RANK, check_rank};
use crate::text::inputs::Input;
use crate::trace::spool::{Spool, Stream};
use crate::trace::{Contents, MOST_RANKS, Order, Part};
use crate::{Error, Rank, Result};
use blocks::{Block, Blocks};
use graph::Graph;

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

impl Block {
    fn as_text(&self) -> Cow<'_, str> {
        match str::from_utf8(&self.text) {
            Ok(text) if text.is_ascii() => text.into(),
            _ => String::from_utf8_lossy(&self.text).replace('\u{a0}', " ").into(),
        }
    }

    fn ranks(&self) -> Result<u32> {
        let text = self.as_text().to_ascii_lowercase();
        let start = text.find("num_ranks").unwrap_or(0);
        let mut fields = Fields::of(text[start..].lines().next().unwrap_or_default());
        let count = |word: &str| word.parse().ok().filter(|n| (1..=MOST_RANKS).contains(n));
        let ranks = fields.word("num_ranks").and_then(|_| fields.take("1 to 262,144", count));
        ranks.map_err(|error| error.at_offset(&text, start))
    }

    /// The rank, the line on which its block opens, and its tasks.
    fn parse(&self, ranks: u32, spool: &Spool) -> Result<Option<(Rank, u32, Stream)>> {
        let text = self.as_text();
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
        let mut start = 0;
        for (number, end) in
            (line..).zip(memchr::memchr_iter(b'\n', body.as_bytes()).chain([body.len()]))
        {
            let statement = &body[std::mem::replace(&mut start, end + 1)..end];
            graph.read(statement, number, ranks).map_err(|e| e.at_line(number as usize))?;
        }
        Ok(Some((rank, line, graph.write(spool.writer())?)))
    }
}
