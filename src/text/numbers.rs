//! Numbers as tools print them and as spreadsheets save them.

use std::borrow::Cow;

use super::cells::Separator;

use crate::{Bytes, Error, Result};

/// A number, and how finely it was printed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Printed {
    pub value: f64,
    /// The power of ten of its last digit.
    pub last_digit: i32,
}

impl Printed {
    /// Reads C's notation, `nan` and `inf` included.
    pub fn parse(text: &str) -> Option<Printed> {
        let value = text.parse().ok()?;
        let mark = text.bytes().position(|byte| byte.eq_ignore_ascii_case(&b'e'));
        let (digits, exponent) = mark.map_or((text, ""), |mark| (&text[..mark], &text[mark + 1..]));
        let decimals = digits.bytes().rev().position(|byte| byte == b'.').unwrap_or(0);
        let last_digit = exponent.parse().unwrap_or(0i32).saturating_sub(decimals as i32);
        Some(Printed { value, last_digit })
    }
}

/// What separates a number's decimals.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum DecimalMark {
    /// 1.5
    Point,
    /// 1,5
    Comma,
}

pub const LARGEST_SIZE: Bytes = Bytes::mib(1 << 20);

const GROUP_SPACES: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// Reads the numbers of one table, and learns from them which mark separates its decimals.
pub struct Notation {
    given: Option<DecimalMark>,
    /// The marks of the numbers that can be read in one way only.
    seen: Vec<DecimalMark>,
    /// The first number that could be read in two ways, and the decimal mark it was read with.
    assumed: Option<(DecimalMark, String)>,
    /// Whether a comma before three digits is decimal without further evidence.
    semicolons: bool,
}

impl Notation {
    pub fn new(given: Option<DecimalMark>, separator: Separator) -> Notation {
        Notation {
            given,
            seen: Vec::new(),
            assumed: None,
            semicolons: separator == Separator::Byte(b';'),
        }
    }

    /// `None` if the cell is no number.
    pub fn number(&mut self, cell: &str) -> Result<Option<Printed>> {
        let points =
            self.given.map_or(self.seen == [DecimalMark::Point], |mark| mark == DecimalMark::Point);
        if (points || !cell.contains('.'))
            && let Some(number) = Printed::parse(cell)
        {
            return Ok(Some(number));
        }
        let (mark, number) = match readings(&without_spaces(cell)) {
            [None, None] => return Ok(None),
            [Some(point), Some(comma)] if point == comma => return Ok(Some(point)),
            [Some(point), Some(comma)] => {
                return Ok(Some(if self.choose(cell)? == DecimalMark::Point {
                    point
                } else {
                    comma
                }));
            }
            [Some(number), None] => (DecimalMark::Point, number),
            [None, Some(number)] => (DecimalMark::Comma, number),
        };
        if !self.seen.contains(&mark) {
            self.seen.push(mark);
        }
        self.check_assumption(mark).map(|()| Some(number))
    }

    /// The decimal mark for a number such as 1,234.
    fn choose(&mut self, cell: &str) -> Result<DecimalMark> {
        let mark = match (self.given, &self.seen[..]) {
            (Some(mark), _) => return Ok(mark),
            (None, [mark]) => *mark,
            (None, []) if cell.contains('.') => DecimalMark::Point,
            (None, []) => DecimalMark::Comma,
            (None, _) => return Err(ambiguous(cell)),
        };
        self.assumed.get_or_insert_with(|| (mark, cell.into()));
        self.check_assumption(mark).map(|()| mark)
    }

    fn check_assumption(&self, actual: DecimalMark) -> Result<()> {
        match &self.assumed {
            Some((mark, cell)) if *mark != actual => Err(ambiguous(cell)),
            _ => Ok(()),
        }
    }

    /// Fails if the table never settled what a comma means.
    pub fn finish(&self) -> Result<()> {
        match self.seen.is_empty() && !self.semicolons {
            true => self.check_assumption(DecimalMark::Point),
            false => Ok(()),
        }
    }
}

fn ambiguous(cell: &str) -> Error {
    Error::new(
        format!("the mark in `{cell}` may separate decimals or thousands"),
        "give --decimal-mark point or --decimal-mark comma",
    )
}

/// A count, in which a mark before three digits can only separate thousands.
pub fn whole(cell: &str) -> Option<u64> {
    cell.parse().ok().or_else(|| {
        let values =
            readings(&without_spaces(cell)).into_iter().flatten().map(|number| number.value);
        let value = values.filter(|value| value.fract() == 0.0).reduce(f64::max)?;
        (0.0..1e18).contains(&value).then_some(value as u64)
    })
}

/// A size in that unit, unless it has a suffix of its own, as `4k` has.
pub fn size(cell: &str, unit: Bytes) -> Option<Bytes> {
    if !starts_with_digit(cell) {
        return None;
    }
    match whole(cell).filter(|_| unit == Bytes(1) || !cell.contains(['.', ','])) {
        Some(count) => count.checked_mul(unit.0).map(Bytes).filter(|&size| size <= LARGEST_SIZE),
        None if cell.ends_with(char::is_alphabetic) => cell.parse().ok(),
        None => {
            (cell.replace(',', ".").parse::<f64>().ok()? * unit.as_f64()).to_string().parse().ok()
        }
    }
}

/// Whether the cell is meant as a number, be it right or wrong.
pub fn starts_with_digit(cell: &str) -> bool {
    cell.trim_start_matches(['-', '+', '.']).starts_with(|c: char| c.is_ascii_digit())
}

/// Whether the cell is a number under either decimal mark.
pub fn is_number(cell: &str) -> bool {
    starts_with_digit(cell) && readings(&without_spaces(cell)) != [None, None]
}

fn readings(cell: &str) -> [Option<Printed>; 2] {
    [DecimalMark::Point, DecimalMark::Comma].map(|mark| read(cell, mark))
}

fn without_spaces(cell: &str) -> Cow<'_, str> {
    let in_threes = || {
        let digits = |group: &str| group.bytes().take_while(u8::is_ascii_digit).count();
        cell.split(GROUP_SPACES).skip(1).all(|group| digits(group) == 3)
    };
    match cell.contains(GROUP_SPACES) && in_threes() {
        true => cell.replace(GROUP_SPACES, "").into(),
        false => cell.into(),
    }
}

/// The number, if it is well formed with that decimal mark and the other between thousands.
fn read(cell: &str, mark: DecimalMark) -> Option<Printed> {
    let (decimal, thousands) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let (integer, fraction) = cell.split_once(decimal).unwrap_or((cell, ""));
    if let Some((first, groups)) = integer.split_once(thousands) {
        let leads = matches!(first.trim_start_matches('-').as_bytes(), [b'1'..=b'9', rest @ ..] if rest.len() < 3);
        let three_digits =
            |group: &str| group.len() == 3 && group.bytes().all(|b| b.is_ascii_digit());
        if !leads || !groups.split(thousands).all(three_digits) {
            return None;
        }
    }
    if fraction.contains(thousands) {
        return None;
    }
    Printed::parse(&cell.replace(thousands, "").replace(decimal, "."))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column(cells: &[&str]) -> Result<Vec<f64>> {
        let mut notation = Notation::new(None, Separator::Spaces);
        let values = cells.iter().map(|cell| Ok(notation.number(cell)?.unwrap().value));
        let values = values.collect::<Result<_>>()?;
        notation.finish().map(|()| values)
    }

    #[test]
    fn a_table_shows_what_its_marks_mean() {
        assert_eq!(column(&["1.5", "1,234", "1,234.5"]), Ok(vec![1.5, 1234.0, 1234.5]));
        assert_eq!(column(&["1,5", "1.234", "1 234,5"]), Ok(vec![1.5, 1234.0, 1234.5]));
        assert_eq!(column(&["1,234", "0,125"]), Ok(vec![1.234, 0.125]));
        assert_eq!(column(&["1.5", "2,5"]), Ok(vec![1.5, 2.5]));
        assert_eq!(column(&["1.234", "7"]), Ok(vec![1.234, 7.0]));
    }

    #[test]
    fn marks_that_stay_open_are_refused() {
        for cells in [&["1,234", "7"][..], &["1,234", "1.5"], &["1.5", "2,5", "1,234"]] {
            assert!(column(cells).is_err(), "{cells:?}");
        }
    }

    #[test]
    fn counts_may_be_grouped_or_have_empty_decimals() {
        for cell in ["1024", "1,024", "1.024", "1 024", "1024.0", "1024,00", "1.024e3"] {
            assert_eq!(whole(cell), Some(1024), "{cell}");
        }
        for cell in ["1.5", "-1", "nan", "", "1 2"] {
            assert_eq!(whole(cell), None, "{cell}");
        }
    }

    #[test]
    fn the_last_digit_allows_for_the_exponent() {
        let last_digit = |text| Printed::parse(text).unwrap().last_digit;
        assert_eq!(["12", "0.98", "6.406500e-04"].map(last_digit), [0, -2, -10]);
    }
}
