//! Rows of results, printed as an aligned table, CSV or JSON.

use std::borrow::Cow;
use std::io::{self, Write};

use comfy_table::{CellAlignment, presets};
use serde_json::Value;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Csv,
    Json,
}

/// Named columns of JSON values. `null` is an empty cell.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub columns: Vec<&'static str>,
    pub rows: Vec<Vec<Value>>,
}

/// One row of a [`Table`], from values of any serializable types.
#[macro_export]
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$(serde_json::json!($cell)),*] };
}

impl Table {
    pub fn new(columns: &[&'static str], rows: impl IntoIterator<Item = Vec<Value>>) -> Table {
        Table { columns: columns.to_vec(), rows: rows.into_iter().collect() }
    }

    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Table => writeln!(out, "{}", self.aligned()),
            Format::Csv => out.write_all(&self.csv()),
            Format::Json => writeln!(out, "{:#}", self.json()),
        }
    }

    /// An array with an object for each row.
    pub fn json(&self) -> Value {
        let object =
            |row: &Vec<Value>| self.columns.iter().copied().zip(row.clone()).collect::<Value>();
        self.rows.iter().map(object).collect()
    }

    pub fn csv(&self) -> Vec<u8> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let cell = |value: &Value| match value {
            Value::Null => String::new(),
            Value::String(text) => spreadsheet_text(text).into_owned(),
            other => other.to_string(),
        };
        writer.write_record(&self.columns).expect("memory is writable");
        for row in &self.rows {
            writer.write_record(row.iter().map(cell)).expect("a row has a cell for each column");
        }
        writer.into_inner().expect("memory is writable")
    }

    /// Cells as people read them, with numbers rounded.
    pub fn cells(&self) -> Vec<Vec<String>> {
        let cell = |value: &Value| match value {
            Value::Null => "-".to_owned(),
            Value::String(text) => text.replace(char::is_control, " "),
            Value::Number(n) if n.is_f64() => significant(n.as_f64().unwrap_or_default(), 5),
            other => other.to_string(),
        };
        self.rows.iter().map(|row| row.iter().map(cell).collect()).collect()
    }

    pub fn aligned(&self) -> String {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_header(&self.columns).add_rows(self.cells());
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, 2));
            if self.rows.iter().any(|row| row[index].is_number()) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        table.trim_fmt()
    }
}

const FORMULA_STARTS: [char; 7] = ['=', '+', '-', '@', '\t', '\r', '\''];

/// Guards text that a spreadsheet would run as a formula with a leading apostrophe.
pub fn spreadsheet_text(text: &str) -> Cow<'_, str> {
    if text.starts_with(FORMULA_STARTS) { format!("'{text}").into() } else { text.into() }
}

/// Undoes [`spreadsheet_text`].
pub fn plain_text(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| rest.starts_with(FORMULA_STARTS)).unwrap_or(cell)
}

/// `value` rounded to that many significant digits.
pub fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

pub fn significant(value: f64, digits: usize) -> String {
    rounded(value, digits).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_stay_text_and_numbers_stay_numbers() {
        let table = Table::new(&["name", "value"], [row!["=cmd()", -1.5], row!["a,b", ()]]);
        assert_eq!(table.csv(), b"name,value\n'=cmd(),-1.5\n\"a,b\",\n");
        for text in ["=cmd()", "'=x", "'plain", "plain"] {
            assert_eq!(plain_text(&spreadsheet_text(text)), text);
        }
    }
}
