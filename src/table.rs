//! Rows of results, printed as an aligned table, CSV or JSON.

use std::borrow::{Borrow, Cow};
use std::io::{self, Write};

use serde::ser::{Serialize, SerializeSeq, Serializer};
use serde_json::Value;

/// How to print a [`Table`].
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
#[allow(missing_docs, reason = "clap would list each in --help")]
pub enum Format {
    #[default]
    Table,
    Csv,
    Json,
}

/// Named columns of JSON values. `null` is an empty cell.
#[derive(Clone, Debug, Default)]
pub struct Table {
    /// The name of each.
    pub columns: Vec<&'static str>,
    /// Each has a cell for every column.
    pub rows: Vec<Vec<Value>>,
}

/// One row of a [`Table`], from values of any serializable types.
#[macro_export]
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$(serde_json::json!($cell)),*] };
}

impl Table {
    /// A table with these rows to begin with.
    pub fn new(columns: &[&'static str], rows: impl IntoIterator<Item = Vec<Value>>) -> Table {
        Table { columns: columns.to_vec(), rows: rows.into_iter().collect() }
    }

    /// Prints it, with a line break at the end.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        write_parts(&self.columns, std::iter::once(self), format, out)
    }

    /// An array with an object for each row.
    pub fn json(&self) -> Value {
        let object =
            |row: &Vec<Value>| self.columns.iter().copied().zip(row.clone()).collect::<Value>();
        self.rows.iter().map(object).collect()
    }

    /// As CSV, in which no text runs as a formula.
    pub fn csv(&self) -> Vec<u8> {
        self.printed(Format::Csv)
    }

    /// Cells as people read them, with numbers rounded.
    pub fn cells(&self) -> Vec<Vec<String>> {
        self.rows.iter().map(|row| row.iter().map(|cell| readable(cell).into()).collect()).collect()
    }

    /// Those cells in columns, with no line break at the end.
    pub fn aligned(&self) -> String {
        let text = self.printed(Format::Table);
        String::from_utf8_lossy(&text[..text.len() - 1]).into_owned()
    }

    fn printed(&self, format: Format) -> Vec<u8> {
        let mut text = Vec::new();
        self.write(format, &mut text).expect("a row has a cell for each column");
        text
    }
}

/// Prints the rows of several tables as one, so that they need never all be in memory.
pub(crate) fn write_parts(
    columns: &[&str],
    parts: impl Iterator<Item = impl Borrow<Table>> + Clone,
    format: Format,
    out: &mut dyn Write,
) -> io::Result<()> {
    let each_row = |visit: &mut dyn FnMut(&[Value]) -> io::Result<()>| {
        parts.clone().try_for_each(|part| part.borrow().rows.iter().try_for_each(|row| visit(row)))
    };
    match format {
        Format::Table => write_aligned(columns, &each_row, out),
        Format::Csv => write_csv(columns, &each_row, out),
        Format::Json => write_json(columns, &each_row, out),
    }
}

/// Calls a function with each row.
type Rows<'a> = &'a dyn Fn(&mut dyn FnMut(&[Value]) -> io::Result<()>) -> io::Result<()>;

/// Columns that hold a number are flush right.
fn write_aligned(columns: &[&str], rows: Rows, out: &mut dyn Write) -> io::Result<()> {
    let mut layout: Vec<_> = columns.iter().map(|name| (name.chars().count(), false)).collect();
    rows(&mut |row| {
        for ((width, is_right), cell) in layout.iter_mut().zip(row) {
            *width = readable(cell).chars().count().max(*width);
            *is_right |= cell.is_number();
        }
        Ok(())
    })?;
    let mut line = String::new();
    let mut print = |cells: &mut dyn Iterator<Item = Cow<str>>| {
        line.clear();
        for (&(width, is_right), cell) in layout.iter().zip(cells) {
            let padding = std::iter::repeat_n(' ', width - cell.chars().count());
            line.extend(padding.clone().filter(|_| is_right));
            line += &cell;
            line.extend(padding.filter(|_| !is_right));
            line += "  ";
        }
        writeln!(out, "{}", line.trim_end())
    };
    print(&mut columns.iter().map(|&name| name.into()))?;
    rows(&mut |row| print(&mut row.iter().map(readable)))
}

fn readable(cell: &Value) -> Cow<'_, str> {
    match cell {
        Value::Null => "-".into(),
        Value::String(text) if !text.contains(char::is_control) => text.into(),
        Value::String(text) => text.replace(char::is_control, " ").into(),
        Value::Number(n) if n.is_f64() => significant(n.as_f64().unwrap_or_default(), 5).into(),
        other => other.to_string().into(),
    }
}

fn write_csv(columns: &[&str], rows: Rows, out: &mut dyn Write) -> io::Result<()> {
    // A closed pipe must keep its kind, which the library's own conversion hides.
    let plain = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(columns).map_err(plain)?;
    rows(&mut |row| {
        let written = row.iter().try_for_each(|cell| match cell {
            Value::Null => writer.write_field(""),
            Value::String(text) => writer.write_field(&*spreadsheet_text(text)),
            other => writer.write_field(other.to_string()),
        });
        written.and_then(|()| writer.write_record(None::<&str>)).map_err(plain)
    })?;
    writer.flush()
}

fn write_json(columns: &[&str], rows: Rows, out: &mut dyn Write) -> io::Result<()> {
    struct Object<'a>(&'a [&'a str], &'a [Value]);

    impl Serialize for Object<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_map(self.0.iter().zip(self.1))
        }
    }

    let mut json = serde_json::Serializer::pretty(io::BufWriter::new(out));
    let mut array = json.serialize_seq(None)?;
    rows(&mut |row| Ok(array.serialize_element(&Object(columns, row))?))?;
    array.end()?;
    let mut out = json.into_inner();
    writeln!(out).and_then(|()| out.flush())
}

/// Whether a spreadsheet would run it, even one that trims its cells, or a reader skip it as a comment.
fn needs_guard(text: &str) -> bool {
    text.starts_with(['\t', '\r', '\n'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '#', '\''])
}

/// Guards text that a spreadsheet would run as a formula with a leading apostrophe.
pub fn spreadsheet_text(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { format!("'{text}").into() } else { text.into() }
}

/// Undoes [`spreadsheet_text`].
pub fn plain_text(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(cell)
}

/// `value` rounded to that many significant digits.
pub fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// The same, as text.
pub fn significant(value: f64, digits: usize) -> String {
    rounded(value, digits).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_is_the_same_whole_or_in_parts() {
        let whole = Table::new(&["name", "µs"], [row!["é\nx", 1.234567], row![(), 10]]);
        assert_eq!(whole.aligned(), "name      µs\né x   1.2346\n-         10");
        assert_eq!(whole.printed(Format::Json), format!("{:#}\n", whole.json()).as_bytes());
        assert_eq!(Table::new(&["name"], []).printed(Format::Json), b"[]\n");
        for format in [Format::Table, Format::Csv, Format::Json] {
            let parts = whole.rows.iter().map(|row| Table::new(&whole.columns, [row.clone()]));
            let mut text = Vec::new();
            write_parts(&whole.columns, parts, format, &mut text).unwrap();
            assert_eq!(text, whole.printed(format));
        }
    }

    #[test]
    fn formulas_stay_text_and_numbers_stay_numbers() {
        let table = Table::new(&["name", "value"], [row!["=cmd()", -1.5], row!["a,b", ()]]);
        assert_eq!(table.csv(), b"name,value\n'=cmd(),-1.5\n\"a,b\",\n");
        for text in ["=cmd()", " =x", "'=x", "'plain", "plain"] {
            assert_eq!(plain_text(&spreadsheet_text(text)), text);
        }
    }
}
