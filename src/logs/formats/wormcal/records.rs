//! From named cells to rows, and from rows to series.

use std::collections::HashMap;
use std::str::FromStr;

use itertools::Itertools;
use strum::EnumCount;

use crate::logs::findings::Findings;
use crate::logs::numbers::{Notation, whole};
use crate::measurements::{FORMAT_VERSION, Pattern, Point, Row, Series};
use crate::model::Micros;
use crate::table::plain_text;
use crate::{Bytes, Error, Result};

#[derive(Clone, Copy, PartialEq, EnumCount, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Column {
    Series,
    Pattern,
    SizeBytes,
    Window,
    DelayUs,
    TimeUs,
    Ack,
    Peers,
    AskedDelayUs,
    ErrorUs,
    Round,
    Sender,
    Role,
    Class,
    From,
    To,
    Pairs,
    FormatVersion,
}

const REQUIRED: [Column; 3] = [Column::Pattern, Column::SizeBytes, Column::TimeUs];

/// Rows that agree in these belong to one series.
const IDENTITY: [Column; 6] =
    [Column::Series, Column::Role, Column::Class, Column::From, Column::To, Column::Pairs];

/// A week, which is also the limit on the command line.
const LONGEST: Micros = Micros(7.0 * 24.0 * 3600e6);

/// Where each column is.
pub struct Layout {
    indices: [Option<usize>; Column::COUNT],
    repeated: Option<Column>,
}

impl Layout {
    /// `None` unless the names include the required ones.
    pub fn of<'a>(names: impl Iterator<Item = &'a str>) -> Option<Layout> {
        let mut layout = Layout { indices: [None; Column::COUNT], repeated: None };
        for (index, name) in names.enumerate() {
            let mut words = name.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty());
            if let Ok(column) = words.join("_").to_lowercase().parse::<Column>()
                && layout.indices[column as usize].replace(index).is_some()
            {
                layout.repeated = Some(column);
            }
        }
        REQUIRED.iter().all(|&column| layout.index(column).is_some()).then_some(layout)
    }

    pub fn checked(self) -> Result<Layout> {
        match self.repeated {
            Some(column) => {
                Err(Error::new(format!("two columns are named {column}"), "remove or rename one"))
            }
            None => Ok(self),
        }
    }

    pub fn index(&self, column: Column) -> Option<usize> {
        self.indices[column as usize]
    }
}

pub struct Records {
    notation: Notation,
    series: Vec<Series>,
    by_identity: HashMap<String, usize>,
    /// Kept only to spare an allocation for each row.
    identity: String,
}

impl Records {
    pub fn new(notation: Notation) -> Records {
        Records {
            notation,
            series: Vec::new(),
            by_identity: HashMap::new(),
            identity: String::new(),
        }
    }

    /// Whether the cells are meant as a row, right or wrong, and are not a remark or a total.
    pub fn is_row<'a>(cell: impl Fn(Column) -> &'a str) -> bool {
        Pattern::from_str(cell(Column::Pattern)).is_ok()
            || (!cell(Column::Pattern).is_empty() || !cell(Column::TimeUs).is_empty())
                && whole(cell(Column::SizeBytes)).is_some()
    }

    pub fn push<'a>(&mut self, cell: impl Fn(Column) -> &'a str + Copy) -> Result<()> {
        let version = count(cell, Column::FormatVersion, 1)?.unwrap_or(FORMAT_VERSION);
        if version > FORMAT_VERSION {
            let problem =
                format!("the format is version {version}, and this wormcal reads {FORMAT_VERSION}");
            return Err(Error::new(problem, "upgrade wormcal"));
        }
        let row = self.row(cell)?;
        self.identity.clear();
        self.identity.extend(IDENTITY.iter().flat_map(|&column| [cell(column), "\0"]));
        let index = match self.by_identity.get(&self.identity) {
            Some(&index) => index,
            None => {
                self.series.push(series(cell)?);
                self.by_identity.insert(self.identity.clone(), self.series.len() - 1);
                self.series.len() - 1
            }
        };
        self.series[index].rows.push(row);
        Ok(())
    }

    pub fn finish(self, findings: &mut Findings) -> Result<()> {
        self.notation.finish()?;
        self.series.into_iter().for_each(|series| findings.add_named(series));
        Ok(())
    }

    fn row<'a>(&mut self, cell: impl Fn(Column) -> &'a str + Copy) -> Result<Row> {
        if let Some(&column) = REQUIRED.iter().find(|&&column| cell(column).is_empty()) {
            return Err(Error::new(format!("{column} is empty"), "fill it in, or remove the row"));
        }
        let size = whole(cell(Column::SizeBytes));
        let delay = self.time(cell, Column::DelayUs)?;
        let asked = self.time(cell, Column::AskedDelayUs)?;
        let point = Point {
            pattern: word(cell, Column::Pattern, "a pattern such as pingpong or stream")?,
            size: Bytes(size.ok_or_else(|| invalid(cell, Column::SizeBytes, "a whole number"))?),
            ack: word(cell, Column::Ack, "each or end")?,
            window: count(cell, Column::Window, 1)?.unwrap_or(1),
            peers: count(cell, Column::Peers, 1)?.unwrap_or(1),
            delay: asked.or(delay).unwrap_or_default().into(),
        };
        Ok(Row {
            point,
            time: self.time(cell, Column::TimeUs)?.unwrap_or_default(),
            delay: delay.or(asked).unwrap_or_default(),
            error: self.time(cell, Column::ErrorUs)?.unwrap_or_default(),
            round: count(cell, Column::Round, 0)?.unwrap_or(0),
            sender: count(cell, Column::Sender, 0)?.unwrap_or(0),
        })
    }

    fn time<'a>(
        &mut self,
        cell: impl Fn(Column) -> &'a str,
        column: Column,
    ) -> Result<Option<Micros>> {
        if cell(column).is_empty() {
            return Ok(None);
        }
        match self.notation.number(cell(column))? {
            Some(time) if (0.0..=LONGEST.0).contains(&time.value) => Ok(Some(Micros(time.value))),
            _ => Err(invalid(cell, column, "a number of microseconds between 0 and a week")),
        }
    }
}

fn series<'a>(cell: impl Fn(Column) -> &'a str + Copy) -> Result<Series> {
    let text = |column| Some(plain_text(cell(column)).to_owned()).filter(|text| !text.is_empty());
    Ok(Series {
        name: text(Column::Series).unwrap_or_default(),
        role: word(cell, Column::Role, "fit, check, scout or survey")?,
        class: text(Column::Class),
        ends: text(Column::From).zip(text(Column::To)).map(Into::into),
        pairs: count(cell, Column::Pairs, 1)?.filter(|&pairs| pairs > 1),
        rows: Vec::new(),
    })
}

fn word<'a, T: FromStr + Default>(
    cell: impl Fn(Column) -> &'a str,
    column: Column,
    expected: &str,
) -> Result<T> {
    match cell(column) {
        "" => Ok(T::default()),
        text => text.parse().map_err(|_| invalid(cell, column, expected)),
    }
}

fn count<'a>(cell: impl Fn(Column) -> &'a str, column: Column, least: u32) -> Result<Option<u32>> {
    if cell(column).is_empty() {
        return Ok(None);
    }
    match whole(cell(column)).and_then(|count| u32::try_from(count).ok()) {
        Some(count) if count >= least => Ok(Some(count)),
        _ => Err(invalid(cell, column, &format!("a whole number of {least} or more"))),
    }
}

fn invalid<'a>(cell: impl Fn(Column) -> &'a str, column: Column, expected: &str) -> Error {
    Error::new(format!("{column} is `{:.40}`", cell(column)), format!("write {expected}"))
}
