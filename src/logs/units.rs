//! Units of time and bandwidth, as people and tools spell them.

use std::str::FromStr;

use super::estimate::Estimate;
use crate::Bytes;
use crate::text::numbers::Printed;

/// The unit of a column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    /// So many microseconds.
    Time(f64),
    /// So many bytes per microsecond.
    Rate(f64),
}

impl Unit {
    pub(super) const US: Unit = Unit::Time(1.0);
    pub(super) const SECONDS: Unit = Unit::Time(1e6);
    pub(super) const MB_S: Unit = Unit::Rate(1.0);
    pub(super) const MIB_S: Unit = Unit::Rate(1.048576);
    pub(super) const GBIT_S: Unit = Unit::Rate(125.0);

    /// The time that a message of this size takes.
    pub(super) fn time(self, size: Bytes, number: Printed) -> Estimate {
        match self {
            Unit::Time(micros) => Estimate::of(number) * micros,
            Unit::Rate(rate) => Estimate::inverse_of(number) * (size.as_f64() / rate),
        }
    }

    pub(super) fn is_rate(self) -> bool {
        matches!(self, Unit::Rate(_))
    }
}

impl FromStr for Unit {
    type Err = String;

    fn from_str(text: &str) -> Result<Unit, String> {
        let unit = time(text).map(Unit::Time).or_else(|| rate(text).map(Unit::Rate));
        unit.ok_or_else(|| "use ns, us, ms, s, or a bandwidth such as MB/s, MiB/s or Gbit/s".into())
    }
}

fn time(text: &str) -> Option<f64> {
    let text = text.to_lowercase();
    let prefix =
        ["seconds", "second", "secs", "sec", "s"].iter().find_map(|s| text.strip_suffix(s));
    match prefix.unwrap_or(&text) {
        "" if prefix.is_some() => Some(1e6),
        "m" | "milli" if prefix.is_some() => Some(1e3),
        // The micro sign, Greek mu, and what is left of either in a legacy encoding.
        "u" | "µ" | "μ" | "\u{fffd}" | "micro" if prefix.is_some() => Some(1.0),
        "n" | "nano" if prefix.is_some() => Some(1e-3),
        _ => None,
    }
}

/// `b` means bits in `Mb/s` and `mbps`, but not in `mb/s`, where the case says nothing.
fn rate(text: &str) -> Option<f64> {
    let lower = text.to_ascii_lowercase();
    let ending = ["/second", "/sec", "/s", "ps"].into_iter().find(|end| lower.ends_with(end))?;
    let (prefix, noun) = lower[..lower.len() - ending.len()].split_once('b')?;
    let small_b = text.as_bytes()[prefix.len()] == b'b';
    let bits = match noun {
        "it" | "its" => true,
        "yte" | "ytes" => false,
        "" if ending == "ps" => small_b || text.ends_with("PS"),
        "" => small_b && text != lower,
        _ => return None,
    };
    let (letter, base) =
        prefix.strip_suffix('i').map_or((prefix, 1000f64), |letter| (letter, 1024.0));
    let power = ["", "k", "m", "g", "t"].iter().position(|&known| known == letter)?;
    Some(base.powi(power as i32) / if bits { 8e6 } else { 1e6 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bits_and_bytes_are_told_apart() {
        for (texts, unit) in [
            (&["MB/s", "mb/s", "MBps", "Mbytes/sec"][..], Unit::MB_S),
            (&["Gb/sec", "Gbps", "gbps", "GBPS", "Gbit/s"], Unit::GBIT_S),
            (&["MiB/s"], Unit::MIB_S),
            (&["us", "µs", "USEC", "microseconds"], Unit::US),
            (&["s", "secs"], Unit::SECONDS),
        ] {
            texts.iter().for_each(|text| assert_eq!(text.parse(), Ok(unit), "{text}"));
        }
        for text in ["", "m", "MB", "bytes", "Mpps", "msg/s", "cycles", "reps"] {
            assert!(text.parse::<Unit>().is_err(), "{text}");
        }
    }
}
