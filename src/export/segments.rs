//! Following the model's curves with straight segments.

use itertools::Itertools;

use super::LARGEST;

use crate::model::{Line, Machine};
use crate::{Bytes, Error, Micros, Result};

/// Beyond this many packets, one more changes the time too little to matter.
const PACKETS_FOLLOWED: u64 = 1000;
const PROBES_PER_PACKET: u64 = 8;
const PROBE_RATIO: f64 = 1.01;
/// The teeth of the packets followed take a few thousand.
const MOST_SEGMENTS: usize = 50_000;

/// A line that holds from a size up to the next segment's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Segment {
    pub from: Bytes,
    pub line: Line,
}

#[derive(Clone, Copy)]
pub struct Sample {
    pub size: Bytes,
    pub time: Micros,
    /// How far from `time` a line may pass.
    pub slack: Micros,
}

/// The sizes at which a curve may jump, or turn into a mix of two regimes, in rising order.
pub fn boundaries(machine: &Machine) -> Vec<Bytes> {
    let regimes = machine.regimes.iter().flat_map(|regime| [regime.earliest_from, regime.from]);
    regimes
        .chain(machine.eager_limit.map(|limit| Bytes(limit.0.saturating_add(1))))
        .sorted()
        .collect()
}

/// Sizes close enough together that no bend or tooth of the machine's curves hides between them.
pub fn probes(machine: &Machine) -> Vec<Bytes> {
    let next = |&size: &u64| Some((size + 1).max((size as f64 * PROBE_RATIO) as u64));
    let rising = std::iter::successors(Some(0), next).take_while(|&size| size < LARGEST.0);
    let mtu = machine.packets.mtu.map_or(0, |mtu| mtu.0.min(LARGEST.0));
    let teeth =
        (0..PACKETS_FOLLOWED * PROBES_PER_PACKET).map(|step| step * mtu / PROBES_PER_PACKET);
    let edges =
        teeth.map(|size| size + 1).chain(boundaries(machine).into_iter().map(|size| size.0));
    let sides = edges.flat_map(|first| [first.saturating_sub(1), first]);
    rising
        .chain(sides)
        .map(|size| Bytes(size).min(LARGEST))
        .chain([LARGEST])
        .sorted()
        .dedup()
        .collect()
}

/// The line through two samples.
pub fn chord(first: Sample, last: Sample) -> Line {
    let run = (last.size - first.size).as_f64().max(1.0);
    let per_byte = (last.time - first.time) * run.recip();
    Line { fixed: first.time - per_byte * first.size.as_f64(), per_byte }
}

/// Segments, each as long as the line that `through` draws between its ends stays within the slack
/// of every probe. A new one begins at each cut, so a curve that is straight between cuts is exact.
pub fn follow(
    probes: &[Bytes],
    cuts: &[Bytes],
    sample: impl Fn(Bytes) -> Sample,
    through: impl Fn(Sample, Sample) -> Line,
) -> Result<Vec<Segment>> {
    let samples: Vec<_> = probes.iter().map(|&size| sample(size)).collect();
    let mut segments: Vec<Segment> = Vec::new();
    let mut from = Bytes::ZERO;
    for _ in 0..MOST_SEGMENTS {
        let first = sample(from);
        let cut = cuts.get(cuts.partition_point(|&cut| cut <= from)).copied();
        let ahead = &samples[samples.partition_point(|sample| sample.size <= from)..];
        let ahead =
            &ahead[..ahead.partition_point(|sample| cut.is_none_or(|cut| sample.size < cut))];
        let holds = |span: &[Sample]| {
            let line = through(first, span[span.len() - 1]);
            let near =
                |sample: &Sample| (line.at(sample.size) - sample.time).0.abs() <= sample.slack.0;
            near(&first) && span.iter().all(near)
        };
        let last = furthest(ahead, holds).unwrap_or_else(|| {
            // Even the next probe is too far, as where the curve falls and the line may not.
            let distance = ahead.first().map_or(0, |next| (next.size - from).0);
            let nearer = std::iter::successors(Some(distance / 2), |distance| Some(distance / 2));
            let mut ends = nearer
                .take_while(|&distance| distance > 0)
                .map(|distance| sample(from + Bytes(distance)));
            ends.find(|&end| holds(&[end])).unwrap_or(first)
        });
        let line = through(first, last);
        if segments.last().is_none_or(|before| before.line != line) {
            segments.push(Segment { from, line });
        }
        from = last.size + Bytes(1);
        if from > LARGEST {
            return Ok(segments);
        }
    }
    let problem = format!("near {from}, straight segments cannot follow this calibration's times");
    Err(Error::new(problem, "check the costs and the MTU that hold for that size"))
}

/// The last sample if the whole span holds, or else the one before the first that fails.
fn furthest(ahead: &[Sample], holds: impl Fn(&[Sample]) -> bool) -> Option<Sample> {
    let last = ahead.last().filter(|_| holds(ahead));
    last.or_else(|| {
        (1..ahead.len()).map(|count| &ahead[..count]).take_while(|span| holds(span)).last()?.last()
    })
    .copied()
}

pub fn value_at(segments: &[Segment], size: Bytes) -> Micros {
    segments[segments.partition_point(|segment| segment.from <= size) - 1].line.at(size)
}
