//! Tables with a row for each message: `time_us,src,dst,bytes`.

use itertools::Itertools;

use super::fields::{self, RANK, SIZE};
use crate::text::cells::{Cells, SEPARATORS, Separator};
use crate::text::inputs::Input;
use crate::text::lines::Line;
use crate::text::numbers::{self, Notation};
use crate::trace::operation::TimedSend;
use crate::trace::spool::{Spool, Stream, Writer};
use crate::trace::{Contents, LONGEST_TIME, MOST_RANKS, Order, Part};
use crate::{Bytes, Error, Rank, Result, Time};

/// Each name of the time's column, with its unit in microseconds.
const TIMES: [(&str, f64); 5] =
    [("timeus", 1.0), ("timeµs", 1.0), ("timens", 1e-3), ("timems", 1e3), ("times", 1e6)];
const NAMES: [&[&str]; 3] = [
    &["src", "source", "from", "sender"],
    &["dst", "dest", "destination", "to", "receiver"],
    &["bytes", "sizebytes", "size"],
];

struct Header {
    separator: Separator,
    /// Of the time, the sender, the receiver and the size.
    columns: [usize; 4],
    /// Absent if the name has no unit.
    unit_us: Option<f64>,
    width: usize,
}

pub fn is_header(line: &str) -> bool {
    Header::of(Line::new(1, line, true).text()).is_some()
}

impl Header {
    fn of(line: &str) -> Option<Header> {
        SEPARATORS.into_iter().find_map(|separator| {
            let cells = Cells::of(line.trim_start_matches('#'), separator);
            let bare = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
            let names = cells.iter().map(bare).collect_vec();
            let unit_of = |name: &String| TIMES.iter().find(|time| time.0 == name).map(|t| t.1);
            let time = names.iter().position(|name| unit_of(name).is_some());
            let time = time.or(names.iter().position(|name| name.starts_with("time")))?;
            let [from, to, size] = NAMES.map(|known| {
                known.iter().find_map(|known| names.iter().position(|name| name == known))
            });
            let (columns, unit_us) = ([time, from?, to?, size?], unit_of(&names[time]));
            Some(Header { separator, columns, unit_us, width: names.len() })
        })
    }
}

struct Rows<'a> {
    header: Header,
    is_prefixed: bool,
    unit_us: f64,
    cells: Cells,
    notation: Notation,
    writer: Writer<'a>,
    /// Times count from the first row's, since some count from the epoch.
    origin: Option<f64>,
    latest: Time,
    is_sorted: bool,
    ranks: u32,
}

pub fn read(input: &Input, spool: &Spool) -> Result<Contents> {
    let mut rows: Option<Rows> = None;
    input.for_each_line(|line| match &mut rows {
        Some(rows) => rows.read(line),
        None => {
            let begin = |header| Rows::new(header, line.is_prefixed(), spool);
            rows = Header::of(line.text()).map(begin).transpose()?;
            Ok(())
        }
    })?;
    let empty = || Error::new("the table has no rows", "give one row for each message");
    let rows = rows.filter(|rows| rows.origin.is_some()).ok_or_else(empty)?;
    rows.cells.check_closed()?;
    rows.notation.finish()?;
    let stream = rows.writer.finish()?;
    let stream = if rows.is_sorted { stream } else { sorted(&stream, spool)? };
    let parts = vec![Part { file: input.name().into(), stream }];
    Ok(Contents { order: Order::Clock, ranks: rows.ranks, parts, ..Contents::default() })
}

impl<'a> Rows<'a> {
    fn new(header: Header, is_prefixed: bool, spool: &'a Spool) -> Result<Rows<'a>> {
        let remedy = "name its column time_us, time_ns, time_ms or time_s";
        Ok(Rows {
            unit_us: header.unit_us.ok_or_else(|| Error::new("the time has no unit", remedy))?,
            cells: Cells::new(header.separator),
            notation: Notation::new(None, header.separator),
            header,
            is_prefixed,
            writer: spool.writer(),
            origin: None,
            latest: Time::ZERO,
            is_sorted: true,
            ranks: 0,
        })
    }

    fn read(&mut self, line: &Line) -> Result<()> {
        let text = line.as_row(self.is_prefixed, self.header.separator);
        if text.starts_with("# ") || !self.cells.read(text)? {
            return Ok(());
        }
        match self.row(line.number as u32) {
            Err(_) if self.is_no_row(text) => Ok(()),
            send => self.writer.push(&send?),
        }
    }

    /// Empty, a comment, a spreadsheet's sum, or the header again where files were joined.
    fn is_no_row(&self, text: &str) -> bool {
        let first = self.cells.get(0);
        let is_spreadsheet_error =
            first.ends_with(['!', '?']) && !first.contains(' ') || first == "#N/A";
        (text.starts_with(['#', '`']) && !is_spreadsheet_error)
            || self.cells.iter().all(str::is_empty)
            || self.cells.is_total()
            || Header::of(text).is_some_and(|again| {
                (again.columns, again.unit_us) == (self.header.columns, self.header.unit_us)
            })
    }

    fn row(&mut self, line: u32) -> Result<TimedSend> {
        self.cells.check_width(self.header.width)?;
        let [time, from, to, size] = self.header.columns.map(|column| self.cells.get(column));
        let expected = |what: &str, cell: &str| {
            Error::new(format!("expected {what} and found `{cell:.40}`"), "correct the row")
        };
        let rank = |cell| {
            let rank = numbers::whole(cell).filter(|&rank| rank < MOST_RANKS.into());
            rank.map(|rank| Rank(rank as u32)).ok_or_else(|| expected(RANK, cell))
        };
        let (from, to) = (rank(from)?, rank(to)?);
        let bytes = numbers::size(size, Bytes(1)).and_then(|size| fields::size(size.0));
        let size = bytes.ok_or_else(|| expected(SIZE, size))?;
        let number = self.notation.number(time)?.map(|number| number.value);
        let us = number.map(|number| (number - self.origin.unwrap_or(number)) * self.unit_us);
        let us = us.filter(|us| us.abs() <= LONGEST_TIME.us() / 2.0);
        let time =
            Time::from_us(us.ok_or_else(|| expected("a time within 15 days of the first", time))?);
        let gap = time - std::mem::replace(&mut self.latest, time);
        self.origin = self.origin.or(number);
        self.is_sorted &= gap >= Time::ZERO;
        self.ranks = self.ranks.max(from.max(to).0 + 1);
        Ok(TimedSend { line, gap, from, to, size })
    }
}

/// Only a table that is out of order is held in memory.
fn sorted(stream: &Stream, spool: &Spool) -> Result<Stream> {
    let (mut reader, mut sends, mut time) = (spool.reader(stream), Vec::new(), Time::ZERO);
    while let Some(send) = reader.read::<TimedSend>()? {
        time += send.gap;
        sends.push(TimedSend { gap: time, ..send });
    }
    sends.sort_unstable_by_key(|send| (send.gap, send.line));
    let (mut writer, mut latest) = (spool.writer(), sends[0].gap);
    for send in sends {
        writer.push(&TimedSend {
            gap: send.gap - std::mem::replace(&mut latest, send.gap),
            ..send
        })?;
    }
    writer.finish()
}
