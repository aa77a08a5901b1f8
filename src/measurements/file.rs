//! The measurement CSV: one line for each row.

use std::io::{self, Write};

use super::{Row, Series};
use crate::table::{Table, spreadsheet_text};

/// Its name in a run folder.
pub const FILE_NAME: &str = "measurements.csv";

pub const FORMAT_VERSION: u32 = 1;

/// The version comes last, so that a line that was cut short shows as such.
pub const COLUMNS: [&str; 18] = [
    "series",
    "pattern",
    "size_bytes",
    "window",
    "delay_us",
    "time_us",
    "ack",
    "peers",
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

pub fn write_header(out: &mut dyn Write) -> io::Result<()> {
    out.write_all(format!("{}\n", COLUMNS.join(",")).as_bytes())
}

/// Appends the rows of one series. Each write to `out` holds whole lines.
pub fn write_rows(series: &Series, out: &mut dyn Write) -> io::Result<()> {
    let texts = texts(series).map(|text| text.map(|text| spreadsheet_text(text).into_owned()));
    for rows in series.rows.chunks(LINES_PER_WRITE) {
        let mut lines = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
        for row in rows {
            lines.serialize(cells(series, texts.each_ref().map(Option::as_deref), row))?;
        }
        out.write_all(&lines.into_inner().map_err(|error| error.into_error())?)?;
    }
    Ok(())
}

/// A whole file.
pub fn write_csv(series: &[Series], out: &mut dyn Write) -> io::Result<()> {
    write_header(out)?;
    series.iter().try_for_each(|series| write_rows(series, out))
}

pub fn table(series: &[Series]) -> Table {
    let rows = series.iter().flat_map(|series| {
        series.rows.iter().map(move |row| {
            let halves = serde_json::json!(cells(series, texts(series), row));
            let halves = halves.as_array().into_iter().flatten();
            halves.filter_map(|half| half.as_array()).flatten().cloned().collect()
        })
    });
    Table::new(&COLUMNS, rows)
}

fn texts(series: &Series) -> [Option<&str>; 4] {
    let end = |index: usize| series.ends.as_ref().map(|ends| ends[index].as_str());
    [Some(&series.name), series.class.as_deref(), end(0), end(1)]
}

/// In two halves, because serde stops at tuples of sixteen.
fn cells(series: &Series, texts: [Option<&str>; 4], row: &Row) -> impl serde::Serialize {
    let [name, class, from, to] = texts;
    let Row { point, time, delay, error, round, sender } = *row;
    (
        (name, point.pattern, point.size, point.window, delay, time, point.ack, point.peers),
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
