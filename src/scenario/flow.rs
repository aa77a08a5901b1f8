//! One sender's stream of messages.

use std::str::FromStr;

use itertools::Itertools;
use serde::Serialize;

use super::distribution::number;
use super::{Destinations, Law, Sizes};
use crate::table::rounded;
use crate::{Bytes, Rank, Time};

const LOADS: std::ops::RangeInclusive<f64> = 1e-9..=10.0;
const MOST_LOADS: usize = 1000;
/// The loads of a range are rounded to this many, so that 0.1 + 0.2 is 0.3.
const DIGITS: usize = 12;

/// What one rank sends, to whom and when.
#[derive(Clone, Debug, PartialEq)]
pub struct Flow {
    /// The sender.
    pub from: Rank,
    /// Each message's receiver is drawn from these.
    pub to: Destinations,
    /// And its size from these.
    pub size: Sizes,
    /// The shape of the times between messages. The pace sets their mean.
    pub spacing: Law,
    /// How often it sends.
    pub pace: Pace,
    /// The most messages that may be sent and not yet acknowledged. An acknowledgement is an empty
    /// message, with all the costs of one.
    pub window: Option<u32>,
}

/// What sets the rate of a flow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    /// This multiple of the load of the run.
    Weight(f64),
    /// This load, whatever that of the run.
    Load(Load),
    /// The mean time between messages.
    Interval(Time),
    /// A message whenever the window has room.
    Greedy,
}

impl Flow {
    /// Poisson messages of one size, at the load of the run.
    pub fn poisson(from: Rank, to: Destinations, size: Bytes) -> Flow {
        let (spacing, pace) = (Law::Exponential, Pace::Weight(1.0));
        Flow { from, to, size: size.into(), spacing, pace, window: None }
    }
}

/// The share of its link's rate that a sender offers, counting payload only.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize)]
pub struct Load(pub f64);

impl FromStr for Load {
    type Err = String;

    fn from_str(text: &str) -> Result<Load, String> {
        let share = match text.trim().strip_suffix('%') {
            Some(percent) => number(percent).map(|percent| percent / 100.0),
            None => number(text),
        };
        share.ok().filter(|share| LOADS.contains(share)).map(Load).ok_or_else(|| {
            format!("'{text}' is not a load: give a share of the link's rate above 0 and up to 10, such as 0.3 or 30%")
        })
    }
}

/// The loads of a sweep: `0.1,0.25` or `FIRST:LAST:STEP`.
#[derive(Clone, Debug, PartialEq)]
pub struct Loads(pub Vec<Load>);

impl FromStr for Loads {
    type Err = String;

    fn from_str(text: &str) -> Result<Loads, String> {
        let mut loads = Vec::new();
        for item in text.split(',') {
            match item.split(':').map(str::parse).try_collect::<_, Vec<Load>, _>()?[..] {
                [load] => loads.push(load),
                [first, last, step] if first <= last => {
                    let at = |index| rounded(first.0 + index as f64 * step.0, DIGITS);
                    let last = rounded(last.0, DIGITS);
                    loads.extend(
                        (0..=MOST_LOADS).map(at).take_while(|&load| load <= last).map(Load),
                    );
                }
                _ => return Err(format!("'{item}' is not a range: write FIRST:LAST:STEP")),
            }
            if loads.len() > MOST_LOADS {
                return Err(format!("a sweep has at most {MOST_LOADS} loads"));
            }
        }
        Ok(Loads(loads))
    }
}
