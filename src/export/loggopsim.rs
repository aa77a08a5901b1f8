//! LogGOPSim's six parameters, under which a message takes 2o + L + (s − 1)·max(G, O).

use std::ops::RangeInclusive;

use super::segments::{self, Sample, chord};
use super::{Export, LARGEST, LEAST_TIME, check_costs, predict};
use crate::measurements::{Ack, Pattern, Point};
use crate::model::{Line, Machine};
use crate::{Bytes, Error, Micros, Result};

/// The parameters are whole numbers of ticks. The longest tick that keeps their digits is chosen.
const TICKS: [(&str, f64); 6] = [
    ("1 ns", 1.0),
    ("100 ps", 1e1),
    ("10 ps", 1e2),
    ("1 ps", 1e3),
    ("100 fs", 1e4),
    ("10 fs", 1e5),
];
const ROUNDING_TOLERANCE: f64 = 0.002;

/// So long that the stream's time per message is its gap.
const ENDLESS_WINDOW: u32 = 1 << 20;

/// Beyond this error, the user is pointed to `--size`.
const NOTABLE_ERROR: f64 = 0.05;

/// L, o, g, G and O, in microseconds or in ticks.
type Parameters = [f64; 5];

/// The parameters for the regime that holds `size`, or else for the whole `measured` range.
pub fn parameters(
    machine: &Machine,
    measured: RangeInclusive<Bytes>,
    size: Option<Bytes>,
) -> Result<Export> {
    check_costs(machine)?;
    let possible = |size: Bytes| size.clamp(Bytes(1), LARGEST);
    let sizes = match size {
        Some(size) => regime_around(machine, possible(size), possible(*measured.end())),
        None => possible(*measured.start())..=possible(*measured.start().max(measured.end())),
    };
    let anchor = size.unwrap_or_default().clamp(*sizes.start(), *sizes.end());
    let exact = exact(machine, &sizes, anchor);
    let (tick, per_ns) = tick(exact)?;
    let ticks = exact.map(|micros| (micros * 1e3 * per_ns).round());
    let error = |size: Bytes| {
        let time = message(ticks, size) / (1e3 * per_ns);
        let modelled = predict(machine, Pattern::Pingpong, size).0;
        (size, (time - modelled).abs() / modelled.max(LEAST_TIME.0))
    };
    let errors =
        segments::probes(machine).into_iter().filter(|size| sizes.contains(size)).map(error);
    let (worst_size, worst) = errors.fold(error(anchor), |a, b| if b.1 > a.1 { b } else { a });
    let accuracy = format!(
        "from {} to {}, a ping-pong is within {}% of the calibration's (the most is at {worst_size})",
        sizes.start(),
        sizes.end(),
        (worst * 1e3).ceil() / 10.0,
    );
    let mut warnings = Vec::new();
    if worst > NOTABLE_ERROR {
        let remedy =
            if size.is_none() { "; give --size for the messages that matter most" } else { "" };
        warnings.push(format!("LogGOPSim has one line for all sizes: {accuracy}{remedy}"));
    }
    let mut scale = format!("one tick is {tick}");
    if per_ns > 1.0 {
        scale += &format!(
            ": multiply the schedule's calc times by {per_ns}, and divide LogGOPSim's results by {per_ns}"
        );
        warnings.push(scale.clone());
    }
    let [latency, overhead, gap, gap_per_byte, overhead_per_byte] = ticks;
    let eager = machine.eager_limit.unwrap_or(LARGEST).min(LARGEST).0;
    let flags = format!(
        "-L {latency} -o {overhead} -g {gap} -G {gap_per_byte} -O {overhead_per_byte} -S {eager}"
    );
    Ok(Export { text: format!("# {accuracy}\n# {scale}\n{flags}\n"), warnings })
}

fn message(
    [latency, overhead, _, gap_per_byte, overhead_per_byte]: Parameters,
    size: Bytes,
) -> f64 {
    2.0 * overhead + latency + (size.as_f64() - 1.0) * gap_per_byte.max(overhead_per_byte)
}

fn regime_around(machine: &Machine, size: Bytes, largest_measured: Bytes) -> RangeInclusive<Bytes> {
    let (below, above): (Vec<_>, Vec<_>) =
        segments::boundaries(machine).into_iter().partition(|&cut| cut <= size);
    let last = above.into_iter().min().map_or(largest_measured.max(size), |next| next - Bytes(1));
    below.into_iter().fold(Bytes(1), Bytes::max)..=last.min(LARGEST)
}

/// The ping-pong is exact at `anchor`, and has the slope between the ends of `sizes` if it can.
fn exact(machine: &Machine, sizes: &RangeInclusive<Bytes>, anchor: Bytes) -> Parameters {
    // Sizes are counted from 1, as LogGOPSim does.
    let line = |time: &dyn Fn(Bytes) -> Micros, steepest: f64| {
        let sample = |size| Sample { size, time: time(size), slack: Micros(0.0) };
        let beyond_first = anchor.as_f64() - 1.0;
        let slope = chord(sample(*sizes.start()), sample(*sizes.end())).per_byte.0;
        let slope = slope.min(steepest).min(time(anchor).0 / beyond_first).max(0.0);
        Line { fixed: (time(anchor).0 - slope * beyond_first).max(0.0), per_byte: slope }
    };
    let one_way = line(&|size| predict(machine, Pattern::Pingpong, size), f64::INFINITY);
    let calls = |size| {
        predict(machine, Pattern::SendCall, size) + predict(machine, Pattern::LateReceive, size)
    };
    let call = line(&|size| calls(size) * 0.5, one_way.per_byte);
    let overhead = call.fixed.min(one_way.fixed / 2.0);
    let stream =
        machine.predict(&Point::stream(anchor, ENDLESS_WINDOW, Ack::End)).unwrap_or_default();
    let gap = (stream.0 - one_way.per_byte * (anchor.as_f64() - 1.0)).max(0.0);
    [one_way.fixed - 2.0 * overhead, overhead, gap, one_way.per_byte, call.per_byte]
}

fn tick(exact: Parameters) -> Result<(&'static str, f64)> {
    let [latency, overhead, _, gap_per_byte, _] = exact;
    let rounding = |micros: f64, per_ns: f64| {
        ((micros * 1e3 * per_ns).round() / (1e3 * per_ns) - micros).abs()
    };
    let fits = |tick: &(&str, f64)| {
        exact.iter().all(|micros| micros * 1e3 * tick.1 <= f64::from(i32::MAX))
    };
    let keeps_digits = |&(_, per_ns): &(&str, f64)| {
        let fixed_error = rounding(latency, per_ns) + 2.0 * rounding(overhead, per_ns);
        rounding(gap_per_byte, per_ns) <= ROUNDING_TOLERANCE * gap_per_byte
            && fixed_error <= ROUNDING_TOLERANCE * (latency + 2.0 * overhead + gap_per_byte)
    };
    let usable: Vec<_> = TICKS.into_iter().filter(fits).collect();
    usable.iter().copied().find(keeps_digits).or(usable.last().copied()).ok_or_else(|| {
        Error::new(
            "a cost exceeds 2.1 s, the most that LogGOPSim takes",
            "check the calibration's units",
        )
    })
}
