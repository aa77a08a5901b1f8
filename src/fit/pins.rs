//! What the user knows and the fit must take as given.

use std::collections::BTreeMap;

use clap::ValueEnum;

use crate::calibration::Cost;
use crate::logs::Unit;
use crate::model::{Arbitration, Stage, Term};
use crate::{Bytes, Error, Micros, Result};

const NAMES: &str = "pin link_rate, mtu_bytes, header_bytes, burst_us, eager_limit_bytes, a cost such as latency_us, or \
                     switch.arbitration, scan_step_us, hop_us, inputs or buffer_bytes, as in link_rate=100Gbit/s";

/// Parameters of the calibration that are not to be fitted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pins {
    /// They hold in every regime.
    pub costs: BTreeMap<Term, Micros>,
    /// The most payload in a packet.
    pub mtu: Option<Bytes>,
    /// What each packet adds on the wire.
    pub header: Option<Bytes>,
    /// The wire time that a shaped link saves up.
    pub burst: Option<Micros>,
    /// The largest message that does not wait for its receive.
    pub eager_limit: Option<Bytes>,
    /// How an output chooses among its inputs.
    pub arbitration: Option<Arbitration>,
    /// The time of a round-robin output from one input to the next.
    pub scan_step: Option<Micros>,
    /// A header's time through one switch.
    pub hop: Option<Micros>,
    /// How many inputs an output scans.
    pub inputs: Option<u32>,
    /// The room at each input.
    pub buffer: Option<Bytes>,
}

impl Pins {
    /// Each is `NAME=VALUE`, with the names of the calibration file. A later one wins.
    pub fn parse(texts: &[impl AsRef<str>]) -> Result<Pins> {
        let mut pins = Pins::default();
        for text in texts.iter().map(AsRef::as_ref) {
            let set = text
                .split_once('=')
                .ok_or("it has no '='".into())
                .and_then(|(name, value)| pins.set(name.trim(), value.trim()));
            set.map_err(|problem| Error::new(format!("cannot pin '{text}': {problem}"), NAMES))?;
        }
        Ok(pins)
    }

    fn set(&mut self, name: &str, value: &str) -> std::result::Result<(), String> {
        let number = || {
            Cost::try_from(
                value.parse::<f64>().map_err(|_| "give a plain number, in the unit of its name")?,
            )
        };
        match name.strip_prefix("switch.").unwrap_or(name) {
            "link_rate" => drop(self.costs.insert(Stage::Wire.per_byte(), time_per_byte(value)?)),
            "mtu_bytes" => {
                self.mtu =
                    Some(Some(value.parse()?).filter(|&mtu| mtu > Bytes::ZERO).ok_or("it is 0")?)
            }
            "header_bytes" => self.header = Some(value.parse()?),
            "burst_us" => self.burst = Some(Micros(number()?.0)),
            "eager_limit_bytes" => self.eager_limit = Some(value.parse()?),
            "buffer_bytes" => self.buffer = Some(value.parse()?),
            "arbitration" => self.arbitration = Some(Arbitration::from_str(value, true)?),
            "scan_step_us" => self.scan_step = Some(Micros(number()?.0)),
            "hop_us" => self.hop = Some(Micros(number()?.0)),
            "inputs" => {
                self.inputs = Some(
                    value.parse::<std::num::NonZeroU16>().map_err(|e| e.to_string())?.get().into(),
                )
            }
            cost => {
                let term: Term = cost.parse().map_err(|_| "there is no such parameter")?;
                self.costs.insert(term, term.unit() * number()?.0);
            }
        }
        Ok(())
    }
}

fn time_per_byte(rate: &str) -> std::result::Result<Micros, String> {
    let (number, unit) =
        rate.split_at(rate.rfind(|c: char| c.is_ascii_digit()).map_or(0, |last| last + 1));
    // Links are rated in bits and benchmarks in bytes, so `gb/s` could be either.
    let is_ambiguous = unit.ends_with("b/s") && unit == unit.to_lowercase();
    match (number.parse::<f64>(), unit.trim().parse()) {
        (Ok(number), Ok(Unit::Rate(scale)))
            if !is_ambiguous && (1e-6..1e9).contains(&(number * scale)) =>
        {
            Ok(Micros((number * scale).recip()))
        }
        _ => Err("give a positive rate in Gbit/s, Mbit/s, GB/s or MB/s".into()),
    }
}
