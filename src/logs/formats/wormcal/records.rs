//! From named cells to rows, and from rows to series.

use std::collections::HashMap;
use std::ops::{Index, RangeInclusive};
use std::str::FromStr;

use itertools::Itertools;
use strum::EnumCount;

use crate::disturbance::Disturbance;
use crate::logs::findings::Findings;
use crate::logs::limits::{self, LARGEST_SIZE, LARGEST_WINDOW, LONGEST_TIME, MOST_PEERS};
use crate::measurements::{FORMAT_VERSION, Pattern, Point, Row, Series};
use crate::table::plain_text;
use crate::text::numbers::{Notation, whole};
use crate::{Bytes, Error, Micros, Result};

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
    Samples,
    Disturbed,
    FormatVersion,
}

const REQUIRED: [Column; 3] = [Column::Pattern, Column::SizeBytes, Column::TimeUs];

/// Rows that agree in these belong to one series.
const IDENTITY: [Column; 6] =
    [Column::Series, Column::Role, Column::Class, Column::From, Column::To, Column::Pairs];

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

    pub fn record<'a>(&self, cell: impl Fn(usize) -> &'a str) -> Record<'a> {
        Record(self.indices.map(|index| index.map_or("", &cell)))
    }
}

/// The cell of each column, empty if there is none.
pub struct Record<'a>([&'a str; Column::COUNT]);

impl Record<'_> {
    pub fn has_pattern(&self) -> bool {
        Pattern::from_str(&self[Column::Pattern]).is_ok()
    }

    /// Whether it is meant as a row, be its pattern right or wrong.
    pub fn has_figures(&self) -> bool {
        whole(&self[Column::SizeBytes]).is_some() && !self[Column::TimeUs].is_empty()
    }
}

impl Index<Column> for Record<'_> {
    type Output = str;
    fn index(&self, column: Column) -> &str {
        self.0[column as usize]
    }
}

pub struct Records {
    notation: Notation,
    series: Vec<Series>,
    by_identity: HashMap<[String; IDENTITY.len()], usize>,
    /// The identity of the previous row, which most rows share, and the index of its series.
    latest: Option<([String; IDENTITY.len()], usize)>,
    disturbance: Disturbance,
}

impl Records {
    pub fn new(notation: Notation) -> Records {
        let (series, by_identity, latest, disturbance) = Default::default();
        Records { notation, series, by_identity, latest, disturbance }
    }

    pub fn push(&mut self, record: &Record) -> Result<()> {
        let version = count(record, Column::FormatVersion, 1..=u32::MAX)?.unwrap_or(FORMAT_VERSION);
        if version > FORMAT_VERSION {
            let problem =
                format!("the format is version {version}, and this wormcal reads {FORMAT_VERSION}");
            return Err(Error::new(problem, "upgrade wormcal"));
        }
        let row = self.row(record)?;
        let index = self.series_of(record)?;
        self.series[index].rows.push(row);
        if let Some(disturbed) = count(record, Column::Disturbed, 0..=u32::MAX)? {
            let samples = count(record, Column::Samples, 1..=u32::MAX)?.unwrap_or(1);
            self.disturbance.count(&record[Column::Class], row.point, samples, disturbed);
        }
        Ok(())
    }

    fn series_of(&mut self, record: &Record) -> Result<usize> {
        let identity = IDENTITY.map(|column| &record[column]);
        if let Some((_, index)) = self.latest.as_ref().filter(|latest| latest.0 == identity) {
            return Ok(*index);
        }
        let identity = identity.map(String::from);
        let index = *self.by_identity.entry(identity.clone()).or_insert(self.series.len());
        if index == self.series.len() {
            self.series.push(series(record)?);
            limits::check_series(self.series.len())?;
        }
        self.latest = Some((identity, index));
        Ok(index)
    }

    pub fn finish(self, findings: &mut Findings) -> Result<()> {
        self.notation.finish()?;
        findings.doubt(self.disturbance.doubt());
        self.series.into_iter().for_each(|series| findings.add_named(series));
        Ok(())
    }

    fn row(&mut self, record: &Record) -> Result<Row> {
        if let Some(&column) = REQUIRED.iter().find(|&&column| record[column].is_empty()) {
            return Err(Error::new(format!("{column} is empty"), "fill it in, or remove the row"));
        }
        let size =
            whole(&record[Column::SizeBytes]).map(Bytes).filter(|&size| size <= LARGEST_SIZE);
        let no_size = || {
            invalid(record, Column::SizeBytes, &format!("a whole number up to {}", LARGEST_SIZE.0))
        };
        let delay = self.time(record, Column::DelayUs)?;
        let asked = self.time(record, Column::AskedDelayUs)?;
        let point = Point {
            pattern: word(record, Column::Pattern, "a pattern such as pingpong or stream")?,
            size: size.ok_or_else(no_size)?,
            ack: word(record, Column::Ack, "each or end")?,
            window: count(record, Column::Window, 1..=LARGEST_WINDOW)?.unwrap_or(1),
            peers: count(record, Column::Peers, 1..=MOST_PEERS)?.unwrap_or(1),
            delay: asked.or(delay).unwrap_or_default().into(),
        };
        Ok(Row {
            point,
            time: self.time(record, Column::TimeUs)?.unwrap_or_default(),
            delay: delay.or(asked).unwrap_or_default(),
            error: self.time(record, Column::ErrorUs)?.unwrap_or_default(),
            round: count(record, Column::Round, 0..=u32::MAX)?.unwrap_or(0),
            sender: count(record, Column::Sender, 0..=u32::MAX)?.unwrap_or(0),
        })
    }

    fn time(&mut self, record: &Record, column: Column) -> Result<Option<Micros>> {
        if record[column].is_empty() {
            return Ok(None);
        }
        match self.notation.number(&record[column])? {
            Some(time) if (0.0..=LONGEST_TIME.0).contains(&time.value) => {
                Ok(Some(Micros(time.value)))
            }
            _ => Err(invalid(record, column, "a number of microseconds between 0 and a week")),
        }
    }
}

fn series(record: &Record) -> Result<Series> {
    let text =
        |column| Some(plain_text(&record[column]).to_owned()).filter(|text| !text.is_empty());
    Ok(Series {
        name: text(Column::Series).unwrap_or_default(),
        role: word(record, Column::Role, "fit, check, scout or survey")?,
        class: text(Column::Class),
        ends: text(Column::From).zip(text(Column::To)).map(Into::into),
        pairs: count(record, Column::Pairs, 1..=u32::MAX)?.filter(|&pairs| pairs > 1),
        rows: Vec::new(),
    })
}

fn word<T: FromStr + Default>(record: &Record, column: Column, expected: &str) -> Result<T> {
    match &record[column] {
        "" => Ok(T::default()),
        text => text.parse().map_err(|_| invalid(record, column, expected)),
    }
}

fn count(record: &Record, column: Column, allowed: RangeInclusive<u32>) -> Result<Option<u32>> {
    if record[column].is_empty() {
        return Ok(None);
    }
    match whole(&record[column]).and_then(|count| u32::try_from(count).ok()) {
        Some(count) if allowed.contains(&count) => Ok(Some(count)),
        _ => Err(invalid(
            record,
            column,
            &format!("a whole number from {} to {}", allowed.start(), allowed.end()),
        )),
    }
}

fn invalid(record: &Record, column: Column, expected: &str) -> Error {
    Error::new(format!("{column} is `{:.40}`", &record[column]), format!("write {expected}"))
}
