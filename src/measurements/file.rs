//! The measurement CSV: one line for each row.

use std::io::{self, Write};

use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;

use super::{Point, Row, Series};
use crate::Micros;
use crate::table::{Table, spreadsheet_text};

/// Its name in a run folder.
pub const FILE_NAME: &str = "measurements.csv";

/// The version that is written, and the highest that is read.
pub const FORMAT_VERSION: u32 = 1;

/// What every table of timings begins with, so that `fit` can read any of them.
const FIRST_COLUMNS: [&str; 8] =
    ["series", "pattern", "size_bytes", "window", "delay_us", "time_us", "ack", "peers"];

/// The version comes last, so that a line that was cut short shows as such.
const LATER_COLUMNS: [&str; 10] = [
    "asked_delay_us",
    "error_us",
    "round",
    "sender",
    "role",
    "class",
    "from",
    "to",
    "pairs",
    "format_version",
];

const LINES_PER_WRITE: usize = 1024;
const LINES_IN_MEMORY: usize = 32 * LINES_PER_WRITE;

/// The columns of a table of timings: those that [`first_cells`] fills, and then `later`.
pub(crate) fn columns(later: &[&'static str]) -> Vec<&'static str> {
    [&FIRST_COLUMNS, later].concat()
}

/// The start of a row in any table of timings. `delay` is the one achieved.
pub(crate) fn first_cells(series: &str, point: &Point, delay: Micros, time: Micros) -> Vec<Value> {
    values(first_half(series, point, delay, time))
}

/// The first line of the file.
pub fn write_header(out: &mut dyn Write) -> io::Result<()> {
    out.write_all(format!("{}\n", columns(&LATER_COLUMNS).join(",")).as_bytes())
}

/// Appends the rows of one series. Each write to `out` holds whole lines.
pub fn write_rows(series: &Series, out: &mut dyn Write) -> io::Result<()> {
    let texts = texts(series).map(|text| text.map(|text| spreadsheet_text(text).into_owned()));
    let format = |rows: &[Row]| {
        let mut lines = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
        for row in rows {
            lines.serialize(cells(series, texts.each_ref().map(Option::as_deref), row))?;
        }
        lines.into_inner().map_err(|error| error.into_error())
    };
    // A run that is measuring writes a few rows at a time, and must start no threads.
    if series.rows.len() <= LINES_PER_WRITE {
        return out.write_all(&format(&series.rows)?);
    }
    for rows in series.rows.chunks(LINES_IN_MEMORY) {
        let parts: Vec<_> = rows.par_chunks(LINES_PER_WRITE).map(format).collect();
        parts.into_iter().try_for_each(|part| out.write_all(&part?))?;
    }
    Ok(())
}

/// A whole file.
pub fn write_csv(series: &[Series], out: &mut dyn Write) -> io::Result<()> {
    write_header(out)?;
    series.iter().try_for_each(|series| write_rows(series, out))
}

/// The same rows, to print in another format.
pub fn table(series: &[Series]) -> Table {
    let rows = series.iter().flat_map(|series| {
        series.rows.iter().map(move |row| {
            let (first, later) = cells(series, texts(series), row);
            [values(first), values(later)].concat()
        })
    });
    Table::new(&columns(&LATER_COLUMNS), rows)
}

fn values(tuple: impl Serialize) -> Vec<Value> {
    serde_json::from_value(serde_json::json!(tuple)).expect("a tuple becomes an array")
}

fn first_half(series: &str, point: &Point, delay: Micros, time: Micros) -> impl Serialize {
    (series, point.pattern, point.size, point.window, delay, time, point.ack, point.peers)
}

fn texts(series: &Series) -> [Option<&str>; 4] {
    let end = |index: usize| series.ends.as_ref().map(|ends| ends[index].as_str());
    [Some(&series.name), series.class.as_deref(), end(0), end(1)]
}

/// In two halves, because serde stops at tuples of sixteen.
fn cells(series: &Series, texts: [Option<&str>; 4], row: &Row) -> (impl Serialize, impl Serialize) {
    let [name, class, from, to] = texts;
    let Row { ref point, time, delay, error, round, sender } = *row;
    (
        first_half(name.unwrap_or_default(), point, delay, time),
        (
            point.delay.us(),
            error,
            round,
            sender,
            series.role,
            class,
            from,
            to,
            series.pairs,
            FORMAT_VERSION,
        ),
    )
}
