//! What the user knows and the fit must take as given.

use std::collections::BTreeMap;

use clap::ValueEnum;

use crate::calibration::Cost;
use crate::model::{Arbitration, Micros, Stage, Term};
use crate::{Bytes, Error, Result};

const NAMES: &str = "pin link_rate, mtu_bytes, header_bytes, eager_limit_bytes, a cost such as latency_us, or \
                     switch.arbitration, scan_step_us, hop_us, inputs or buffer_bytes, as in link_rate=100Gbit/s";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pins {
    pub costs: BTreeMap<Term, Micros>,
    pub mtu: Option<Bytes>,
    pub header: Option<Bytes>,
    pub eager_limit: Option<Bytes>,
    pub arbitration: Option<Arbitration>,
    pub scan_step: Option<Micros>,
    pub hop: Option<Micros>,
    pub inputs: Option<u32>,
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
    let units = [
        ("Gbit/s", 125.0),
        ("Gb/s", 125.0),
        ("Gbps", 125.0),
        ("Mbit/s", 0.125),
        ("Mb/s", 0.125),
        ("Mbps", 0.125),
        ("GB/s", 1e3),
        ("MB/s", 1.0),
    ];
    let bytes_per_us = units.iter().find_map(|(unit, scale)| {
        Some(rate.strip_suffix(unit)?.trim().parse::<f64>().ok()? * scale)
    });
    bytes_per_us
        .filter(|rate| (1e-6..1e9).contains(rate))
        .map(|rate| Micros(rate.recip()))
        .ok_or("give a positive rate in Gbit/s, Mbit/s, GB/s or MB/s".into())
}
