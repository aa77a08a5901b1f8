//! What the names of a plain table's columns say.

use itertools::Itertools;

use crate::logs::Options;
use crate::logs::units::Unit;
use crate::text::cells::{Cells, Separator};
use crate::{Bytes, Error, Result};

/// Which columns to read, and in what units.
#[derive(Clone)]
pub struct Layout {
    pub size: usize,
    pub size_unit: Bytes,
    pub value: usize,
    pub unit: Unit,
    pub value_name: String,
    /// A bandwidth beside the time, to check the units by.
    pub bandwidth: Option<(usize, Unit)>,
    /// How many columns have names, if there is a header.
    pub width: Option<usize>,
}

pub struct Header(Vec<String>);

/// A quick test, for lines that are worth keeping until a row shows how to split them.
pub fn may_be_header(text: &str, options: &Options) -> bool {
    match options.size_column.as_deref().filter(|column| position(column).is_none()) {
        Some(name) => text.to_lowercase().contains(&name.to_lowercase()),
        None => options.size_column.is_some() || pattern!(r"(?i)size|byte|len").is_match(text),
    }
}

fn position(column: &str) -> Option<usize> {
    column.parse::<usize>().ok()?.checked_sub(1)
}

impl Header {
    /// The ways in which `text` may name the columns of rows with that separator, the likeliest first.
    pub fn readings(text: &str, separator: Separator) -> Vec<Header> {
        if separator != Separator::Spaces {
            let names = Cells::of(text, separator);
            let aligned = separator != Separator::Byte(b'\t') || !text.contains("\t\t");
            let header = || Header(names.iter().map(Into::into).collect());
            return Vec::from_iter((aligned && names.count() > 1).then(header));
        }
        let text = text.trim().trim_start_matches(['#', '%']).trim();
        let words = Cells::of(text, Separator::Spaces);
        let with_units = words.iter().map(String::from).coalesce(|name, next| {
            let unit =
                next.starts_with(['(', '[']) || next.parse::<Unit>().is_ok() || next == "bytes";
            let qualifier =
                pattern!(r"(?i)^(?:message|msg|avg|mean|one-way|min|max)$").is_match(&name);
            if unit || qualifier { Ok(format!("{name} {next}")) } else { Err((name, next)) }
        });
        let splits: [Vec<String>; 3] = [
            pattern!(r"\s{2,}|\t").split(text).map(Into::into).collect(),
            with_units.collect(),
            words.iter().map(Into::into).collect(),
        ];
        splits.into_iter().unique_by(Vec::len).map(Header).collect()
    }

    /// Only between spaces does the number of cells tell which names go with which.
    pub fn suits(&self, separator: Separator, cells: usize) -> bool {
        separator != Separator::Spaces || self.0.len() == cells
    }

    /// Adds a second line, such as one of units.
    pub fn append(&mut self, text: &str, separator: Separator) {
        let mut readings = Header::readings(text, separator).into_iter();
        let Some(below) = readings.find(|below| below.suits(separator, self.0.len())) else {
            return;
        };
        self.0
            .iter_mut()
            .zip(below.0)
            .for_each(|(name, more)| *name = format!("{name} {more}").trim().into());
    }

    pub fn size_column(&self, options: &Options) -> Option<usize> {
        if let Some(column) = &options.size_column {
            return self.find(column);
        }
        let sized = |name: &String| {
            pattern!(r"(?i)size|bytes?\b|length|\blen\b").is_match(&name.replace('_', " "))
                && unit(name).is_none()
                && !pattern!(r"(?i)window|total|buffer|comm|world|batch|job").is_match(name)
        };
        self.0.iter().position(sized)
    }

    fn find(&self, column: &str) -> Option<usize> {
        let wanted = column.to_lowercase();
        let names = || self.0.iter().map(|name| name.trim_start_matches(['#', ' ']).to_lowercase());
        let by_start = || names().positions(|name| name.starts_with(&wanted)).exactly_one().ok();
        position(column).or_else(|| names().position(|name| name == wanted)).or_else(by_start)
    }

    /// `None` if no column is a time or a bandwidth.
    pub fn layout(&self, size: usize, options: &Options) -> Result<Option<Layout>> {
        let Some(value) = self.value_column(size, options)? else { return Ok(None) };
        let name = |column: usize| self.0.get(column).map_or("", String::as_str);
        let Some(value_unit) = options.unit.or(unit(name(value))) else {
            let problem = format!("the column `{}` has no unit that wormcal knows", name(value));
            return Err(Error::new(problem, "give one, such as --unit us or --unit MB/s"));
        };
        let named_unit = words(name(size)).into_iter().find_map(|word| {
            let word = word.to_lowercase().replace("bytes", "b").replace("byte", "b");
            word.ends_with('b').then(|| format!("1 {word}").parse().ok())?
        });
        let mut rates =
            (0..self.0.len()).filter_map(|i| Some((i, unit(name(i)).filter(|u| u.is_rate())?)));
        Ok(Some(Layout {
            size,
            size_unit: options.size_unit.or(named_unit).unwrap_or(Bytes(1)),
            value,
            unit: value_unit,
            value_name: name(value).into(),
            bandwidth: rates.next().filter(|_| !value_unit.is_rate()),
            width: Some(self.0.len()),
        }))
    }

    fn value_column(&self, size: usize, options: &Options) -> Result<Option<usize>> {
        if let Some(column) = &options.value_column {
            let remedy = format!("give --value-column one of: {}", self.0.join(", "));
            let missing = || Error::new(format!("there is no column `{column}`"), remedy);
            return self.find(column).ok_or_else(missing).map(Some);
        }
        let ranked = self.0.iter().enumerate().filter(|&(column, _)| column != size);
        let ranked = ranked.filter_map(|(column, name)| Some((preference(name, options)?, column)));
        match &ranked.max_set_by_key(|&(preference, _)| preference)[..] {
            [] if options.unit.is_some() && self.0.len() == 2 => Ok(Some(usize::from(size == 0))),
            [] => Ok(None),
            [(_, column)] => Ok(Some(*column)),
            several => Err(Error::new(
                format!(
                    "several columns could be meant: {}",
                    several.iter().map(|c| &self.0[c.1]).join(", ")
                ),
                "choose one with --value-column",
            )),
        }
    }
}

impl Layout {
    /// The layout that the flags alone give.
    pub fn without_header(options: &Options) -> Option<Layout> {
        let column =
            |flag: &Option<String>, default| flag.as_deref().map_or(Some(default), position);
        Some(Layout {
            size: column(&options.size_column, 0)?,
            size_unit: options.size_unit.unwrap_or(Bytes(1)),
            value: column(&options.value_column, 1)?,
            unit: options.unit?,
            value_name: String::new(),
            bandwidth: None,
            width: None,
        })
    }
}

/// Higher for the column to read: a typical value before an extreme, and a time before a bandwidth.
fn preference(name: &str, options: &Options) -> Option<[bool; 4]> {
    let text = words(name).join(" ").to_lowercase();
    let is_rate = match unit(name) {
        Some(unit) => unit.is_rate(),
        None if pattern!(r"latency|\b(?:lat|time|rtt|duration|round ?trip)\b").is_match(&text) => {
            false
        }
        None if pattern!(r"bandwidth|throughput|\bbw\b").is_match(&text) => true,
        None => return None,
    };
    if pattern!(r"std|\b(?:dev|sd|err|error|start|date|total|delay|jitter)\b|stamp").is_match(&text)
    {
        return None;
    }
    let extreme = pattern!(r"\b(?:min|max|low|high|peak|tail|p9|9\d)").is_match(&text);
    let wanted_kind = is_rate == options.unit.is_some_and(Unit::is_rate);
    let median = pattern!(r"median|typical|p50").is_match(&text);
    Some([!extreme, unit(name).is_some() || options.unit.is_some(), wanted_kind, median])
}

fn unit(name: &str) -> Option<Unit> {
    words(name).iter().rev().find_map(|word| word.parse().ok())
}

/// The words of a name, with `mb_s` and `MB per sec` turned into one word with a slash.
fn words(name: &str) -> Vec<String> {
    let per_second =
        pattern!(r"(?i)(b|bits?|bytes?|msgs?|messages|ops)(?:[ _]per[ _]|_| ?/ ?)(s|sec|second)\b");
    let name = per_second.replace_all(name, "$1/$2");
    pattern!(r"(?:[\p{L}\d\x{fffd}]|/[\p{L}])+")
        .find_iter(&name)
        .map(|word| word.as_str().into())
        .collect()
}
