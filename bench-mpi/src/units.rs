//! Time, bytes and ranks, each with a type of its own.

use std::fmt;
use std::ops::{Div, Mul};
use std::str::FromStr;

use derive_more::{Add, AddAssign, Display, Sub, SubAssign, Sum};
use serde::{Deserialize, Serialize};

/// An instant or a duration in whole picoseconds, so that simulated ties are exact.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Add,
    AddAssign,
    Sub,
    SubAssign,
    Sum,
    Serialize,
    Deserialize,
)]
pub struct Time(i64);

impl Time {
    /// No time.
    pub const ZERO: Time = Time(0);
    /// Later than anything that happens, with room left to add to it.
    pub const NEVER: Time = Time(i64::MAX / 2);

    /// From picoseconds.
    #[inline]
    pub const fn from_ps(ps: i64) -> Time {
        Time(ps)
    }
    /// From nanoseconds.
    pub const fn from_ns(ns: i64) -> Time {
        Time(ns * 1_000)
    }
    /// From milliseconds.
    pub const fn from_ms(ms: i64) -> Time {
        Time(ms * 1_000_000_000)
    }
    /// From microseconds, to the nearest picosecond.
    pub fn from_us(us: f64) -> Time {
        Time((us * 1e6).round() as i64)
    }
    /// In picoseconds.
    #[inline]
    pub const fn ps(self) -> i64 {
        self.0
    }
    /// In microseconds.
    pub fn us(self) -> f64 {
        self.0 as f64 / 1e6
    }
    /// In seconds.
    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1e12
    }
}

impl Mul<f64> for Time {
    type Output = Time;
    fn mul(self, factor: f64) -> Time {
        Time((self.0 as f64 * factor).round() as i64)
    }
}

impl Div for Time {
    type Output = f64;
    fn div(self, other: Time) -> f64 {
        self.0 as f64 / other.0 as f64
    }
}

const TIME_UNITS: [(&str, f64); 9] = [
    ("s", 1e12),
    ("ms", 1e9),
    ("us", 1e6),
    ("ns", 1e3),
    ("ps", 1.0),
    ("µs", 1e6),
    ("m", 60e12),
    ("min", 60e12),
    ("h", 3600e12),
];

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ps = self.0 as f64;
        let (unit, scale) =
            TIME_UNITS[..5].iter().find(|u| ps.abs() >= u.1).unwrap_or(&("us", 1e6));
        f.pad(&format!("{} {unit}", (ps / scale * 100.0).round() / 100.0))
    }
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Time, String> {
        let (number, unit) = split_unit(text)?;
        let scale = match TIME_UNITS.iter().find(|u| u.0 == unit) {
            Some(unit) => unit.1,
            None if unit.is_empty() && number == 0.0 => 0.0,
            None => return Err(format!("give a unit (ns, us, ms or s), as in {number}us")),
        };
        let time = Time((number * scale).round() as i64);
        if time > Time::from_ms(7 * 24 * 3_600_000) {
            return Err("times are limited to a week".into());
        }
        Ok(time)
    }
}

/// The size of a message, packet or buffer.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Add,
    AddAssign,
    Sub,
    Sum,
    Serialize,
    Deserialize,
)]
#[serde(transparent)]
pub struct Bytes(pub u64);

impl Bytes {
    /// The size of an empty message.
    pub const ZERO: Bytes = Bytes(0);

    /// In units of 1024.
    pub const fn kib(count: u64) -> Bytes {
        Bytes(count << 10)
    }
    /// In units of 1024².
    pub const fn mib(count: u64) -> Bytes {
        Bytes(count << 20)
    }
    /// For arithmetic with rates.
    #[inline]
    pub fn as_f64(self) -> f64 {
        self.0 as f64
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (shift, unit) = [(30, "GiB"), (20, "MiB"), (10, "KiB")]
            .into_iter()
            .find(|&(shift, _)| self.0 > 0 && self.0.trailing_zeros() >= shift)
            .unwrap_or((0, "B"));
        f.pad(&format!("{} {unit}", self.0 >> shift))
    }
}

impl FromStr for Bytes {
    type Err = String;

    /// A bare `K`, `M` or `G` is binary, as MPI users mean it; `kB`, `MB` and `GB` are decimal.
    fn from_str(text: &str) -> Result<Bytes, String> {
        let (number, unit) = split_unit(text)?;
        let scale: u64 = match unit.as_str() {
            "" | "b" => 1,
            "k" | "ki" | "kib" => 1 << 10,
            "m" | "mi" | "mib" => 1 << 20,
            "g" | "gi" | "gib" => 1 << 30,
            "kb" => 1_000,
            "mb" => 1_000_000,
            "gb" => 1_000_000_000,
            _ => return Err(format!("unknown unit '{unit}': use B, KiB, MiB or GiB")),
        };
        let bytes = number * scale as f64;
        if (bytes - bytes.round()).abs() > 1e-6 {
            return Err("a size is a whole number of bytes".into());
        }
        if bytes > (1u64 << 40) as f64 {
            return Err("sizes are limited to 1024 GiB".into());
        }
        Ok(Bytes(bytes.round() as u64))
    }
}

fn split_unit(text: &str) -> Result<(f64, String), String> {
    let text = text.trim();
    let digits = text.trim_end_matches(char::is_alphabetic);
    match digits.trim().parse::<f64>() {
        Ok(number) if number >= 0.0 && number.is_finite() => {
            Ok((number, text[digits.len()..].to_lowercase()))
        }
        _ => Err(format!("'{text}' does not start with a number of zero or more")),
    }
}

/// One process of a job.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    Display,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
)]
pub struct Rank(pub u32);

impl Rank {
    /// Its place in a list by rank.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_parse_as_mpi_users_write_them() {
        for (text, bytes) in [("8", 8), ("4K", 4096), ("1.5 MiB", 3 << 19), ("4kB", 4000)] {
            assert_eq!(text.parse(), Ok(Bytes(bytes)), "{text}");
        }
        for text in ["", "-1", "1.5", "4Q", "inf", "1e30"] {
            assert!(text.parse::<Bytes>().is_err(), "{text}");
        }
    }

    #[test]
    fn times_need_a_unit_unless_zero() {
        assert_eq!("1.5ns".parse(), Ok(Time::from_ps(1500)));
        assert_eq!("1e3us".parse(), Ok(Time::from_ms(1)));
        assert_eq!("0".parse(), Ok(Time::ZERO));
        assert!("5".parse::<Time>().unwrap_err().contains("5us"));
    }

    #[test]
    fn values_print_in_the_unit_that_suits_them() {
        assert_eq!(Time::from_ns(1500).to_string(), "1.5 us");
        assert_eq!(Bytes(4096).to_string(), "4 KiB");
        assert_eq!(Bytes(4041).to_string(), "4041 B");
    }
}
