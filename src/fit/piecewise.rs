//! Free lines in each regime. This suits a library that does much of its work in software.

use rand::SeedableRng;

use super::ClassData;
use super::Random;
use super::hypothesis::{Hypothesis, Known, Scan, Solved, Unknown, Values};
use super::scatter::{Scatter, with_steady_errors};
use super::standing::Outcome;
use super::starts::Sketch;
use crate::Bytes;
use crate::model::{Stage, Term};
use crate::observations::{Kind, Observation};

const MOST_PASSES: usize = 6;
/// A late receive finds the caches in another state than a stream does, and streams are what the
/// model is for.
const LATE_DISCOUNT: f64 = 5.0;

pub fn fit(class: &ClassData, known: &Known, boundaries: &[(Bytes, Bytes)]) -> Outcome {
    let mut data = with_steady_errors(&class.seen);
    if class.has(Kind::Window) {
        data.iter_mut()
            .filter(|seen| seen.kind == Kind::LateReceive)
            .for_each(|seen| seen.error = seen.error * LATE_DISCOUNT);
    }
    let starts: Vec<Bytes> =
        std::iter::once(Bytes::ZERO).chain(boundaries.iter().map(|b| b.1)).collect();
    let race_size =
        class.races.first().map(|race| race.size).filter(|_| known.scan == Scan::Wanted);
    // A fluid has one latency and one rate, and streams must not bend those.
    let of_packets = [
        Stage::Wire.fixed(),
        Stage::Latency.per_byte(),
        Stage::Overlap.fixed(),
        Stage::Overlap.per_byte(),
    ];
    let exists = |term: &Term| known.has_packets || !of_packets.contains(term);
    let mut random = Random::seed_from_u64(0);

    let mut regimes: Vec<(Hypothesis, Vec<Values>)> = Vec::new();
    for (index, &start) in starts.iter().enumerate() {
        let holds =
            |size: Bytes| size >= start && starts.get(index + 1).is_none_or(|&next| size < next);
        let own: Vec<Observation> =
            data.iter().filter(|seen| holds(seen.size())).copied().collect();
        let mut unknowns: Vec<Unknown> =
            shown_by(&own).filter(exists).map(Unknown::Shared).collect();
        unknowns.extend(race_size.filter(|&size| holds(size)).map(|_| Unknown::Scan));
        let hypothesis = Hypothesis::new(own, vec![start], unknowns, known);
        let sketch = Sketch::of(&hypothesis);
        let mut tries = sketch.starts(None);
        if tries.len() > 1 {
            tries.extend(sketch.starts(Some(&mut random)));
        }
        regimes.push((hypothesis, tries));
    }

    let (mut scatter, mut parts) = (Scatter::WIDE, Vec::<Solved>::new());
    for _ in 0..MOST_PASSES {
        let scanned = parts.iter().find(|part| part.hypothesis.index_of(Unknown::Scan).is_some());
        let scan = scanned.map_or(known.path.scan, |part| part.values().scan);
        let before = std::mem::take(&mut parts);
        for (index, (hypothesis, tries)) in regimes.iter().enumerate() {
            let mut hypothesis = hypothesis.clone();
            hypothesis.path.scan = scan;
            hypothesis.ack = parts.first().map(|first| first.values().regimes[0].1);
            let tries: Vec<Values> =
                before.get(index).map(Solved::values).into_iter().chain(tries.clone()).collect();
            parts.push(hypothesis.solve(scatter, &tries));
        }
        let next = scatter.towards(Outcome::scatter_of(&parts));
        if next.is_near(scatter) && !before.is_empty() {
            break;
        }
        scatter = next;
    }
    Outcome { parts, scatter, boundaries: boundaries.to_vec(), is_pipeline: false }
}

/// The costs that these experiments say anything about.
fn shown_by(data: &[Observation]) -> impl Iterator<Item = Term> {
    let has = |kinds: &[Kind]| data.iter().any(|seen| kinds.contains(&seen.kind));
    let streams = has(&[Kind::Batch, Kind::Window, Kind::Delay]);
    // Without a ping-pong, only a range of windows shows a latency.
    let one_way =
        has(&[Kind::Pingpong]) || data.iter().any(|seen| seen.point.window != data[0].point.window);
    let sends = has(&[Kind::Delay, Kind::SendCall]);
    let (windows, late, fans) = (
        has(&[Kind::Window]) && one_way,
        has(&[Kind::LateReceive]),
        has(&[Kind::FanIn, Kind::FanOut]),
    );
    Term::all().filter(move |&term| match term.stage {
        Stage::Wire => streams || term == Stage::Wire.per_byte(),
        Stage::Latency => one_way && (streams || term == Stage::Latency.fixed()),
        Stage::Gap => streams && one_way,
        Stage::SendOverhead => sends,
        Stage::Overlap => sends && one_way,
        Stage::ReceiveOverhead => late || windows,
        Stage::Poll => windows,
        Stage::SendDma | Stage::ReceiveDma => fans,
        Stage::Handshake => false,
    })
}
