//! Links behind a token bucket, as in clouds and containers.
//!
//! A lone message then beats the rate that streams keep to. Free lines could follow that only by
//! giving the rate to the sender's gap, and then senders to one receiver would not share it.

use fits::{Estimate, Line, median, quantile};
use itertools::Itertools;

use super::Pins;
use super::curves::line_through;
use super::hypothesis::Known;
use super::standing::parameter;
use crate::calibration::{Class, Parameter, Standing};
use crate::model::{Stage, Term};
use crate::observations::{Kind, Observation};
use crate::{Bytes, Micros};

/// Streams must follow one line over sizes this far apart, which no cache lets them do.
const SPAN: f64 = 16.0;
const STRAIGHT: f64 = 0.05;
/// Ping-pongs use both directions, so below half a stream's time they show the rate and not the
/// burst. One that takes less than this share has beaten the rate beyond doubt.
pub const BEATEN: f64 = 0.75;
const PAST_THE_BURST: f64 = 0.55;

const RATE: Term = Stage::Wire.per_byte();
/// It could tie with the rate, and would keep a sender from using the burst.
const RIVAL: Term = Stage::Gap.per_byte();

/// The line through the streams, and the burst, which hold for all regimes.
pub struct Shaper {
    wire: Line,
    burst: Estimate,
}

impl Shaper {
    pub fn find(data: &[Observation]) -> Option<Shaper> {
        let of_kind = |kind: Kind| data.iter().filter(move |seen| seen.kind == kind);
        let largest = of_kind(Kind::Batch).next_back()?.size().as_f64();
        let is_large = |seen: &&Observation| seen.size().as_f64() >= largest / SPAN;
        let wire = line_through(data.iter().filter(is_large), Kind::Batch)?;
        let share = |seen: &Observation| seen.time.0 / wire.at(seen.size().as_f64());
        let misses = of_kind(Kind::Batch).filter(is_large).map(|seen| (share(seen) - 1.0).abs());
        let pingpongs = of_kind(Kind::Pingpong).collect_vec();
        // The burst takes the same time off every message, so the largest gain next to nothing.
        let last = median(pingpongs.iter().rev().take(3).map(|seen| share(seen)))?;
        (quantile(misses, 0.75)? < STRAIGHT && (last - 1.0).abs() < 1.0 - BEATEN).then_some(())?;

        let latency = median(pingpongs.iter().take(3).map(|seen| seen.time.0))?;
        let past = pingpongs.iter().rev().take_while(|seen| share(seen) > PAST_THE_BURST).count();
        let (within, past) = pingpongs.split_at(pingpongs.len() - past);
        (within.iter().filter(|seen| share(seen) < BEATEN).count() > 1).then_some(())?;
        // Whatever else a size costs makes its gain smaller, so a high one is nearest the truth.
        let gains = past.iter().map(|seen| wire.at(seen.size().as_f64()) - seen.time.0 + latency);
        let [low, value, high] = [0.25, 0.75, 1.0].map(|rank| quantile(gains.clone(), rank));
        let burst = Estimate { value: value?, low: low?, high: high? };
        (burst.low > latency).then_some(Shaper { wire, burst })
    }

    /// Holds the link as it was found, but for what is pinned, while the rest is fitted.
    pub fn hold(&self, known: &Known) -> Known {
        let mut held = known.clone();
        held.pins.costs.entry(RATE).or_insert(Micros(self.wire.slope.value));
        held.pins.costs.entry(RIVAL).or_default();
        held.path.packets.burst = known.pins.burst.unwrap_or(Micros(self.burst.value));
        held
    }

    /// Ping-pongs and streams bend wherever the rate takes over, which is no change of protocol. So
    /// regimes begin only where the burst ends, and at the eager limit.
    pub fn boundaries(
        &self,
        data: &[Observation],
        eager_limit: Option<Bytes>,
    ) -> Vec<(Bytes, Bytes)> {
        let sizes = data.iter().map(Observation::size).dedup().collect_vec();
        let past = sizes.partition_point(|size| self.wire.at(size.as_f64()) < self.burst.value);
        let eager = eager_limit.map(|limit| sizes.partition_point(|&size| size <= limit));
        let is_inner = |&index: &usize| (2..sizes.len() - 1).contains(&index);
        let end = Some(past)
            .filter(|&past| is_inner(&past) && eager.is_none_or(|eager| eager.abs_diff(past) > 1));
        let handshake = eager_limit.filter(|_| eager.as_ref().is_some_and(is_inner));
        let both = [
            end.map(|past| (sizes[past - 1], sizes[past])),
            handshake.map(|limit| (limit, limit + Bytes(1))),
        ];
        both.into_iter().flatten().sorted().collect()
    }

    /// What was held was not given. Timing cannot show which part of the path is shaped.
    pub fn describe(&self, class: &mut Class, pins: &Pins) {
        let bounded = |estimate, unit| Parameter {
            standing: Standing::Bounded,
            ..parameter(estimate, unit, 0.0)
        };
        class
            .costs
            .retain(|term, _| ![RATE, RIVAL].contains(term) || pins.costs.contains_key(term));
        class
            .costs
            .entry(RATE)
            .or_insert(bounded(Estimate { low: 0.0, ..self.wire.slope }, RATE.unit()));
        if pins.burst.is_none() {
            class.burst_us = bounded(self.burst, Micros(1.0)).noting(
                "lone messages beat the rate of streams, so the link is taken to be shaped",
            );
        }
    }
}
