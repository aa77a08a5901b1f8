//! A SimGrid platform on which SMPI's ping-pong takes the time that the model predicts.
//!
//! For a message of s bytes, SMPI charges
//!
//! ```text
//! os(s) + or(s)                    only below the eager threshold
//!   + latency factor × latency + (s + 16) / (bandwidth factor × bandwidth)
//! ```
//!
//! The overheads are taken from the model first, and the two factors make up the rest.

use itertools::Itertools;

use super::segments::{self, Sample, Segment, chord, value_at};
use super::{Export, LARGEST, LEAST_TIME, check_costs, predict};
use crate::measurements::Pattern;
use crate::model::{Line, Machine};
use crate::{Bytes, Micros, Result};

/// SMPI sends this with each message, and counts it when it looks up the factors.
const ENVELOPE: Bytes = Bytes(16);

/// Shares of the ping-pong's time. The overheads leave enough that their errors cannot use it up.
const NETWORK_TOLERANCE: f64 = 0.004;
const OVERHEAD_TOLERANCE: f64 = 0.002;
const MOST_OVERHEAD: f64 = 1.0 - 3.0 * OVERHEAD_TOLERANCE;

/// Stands in for a term of zero, since a factor must be positive.
const NEGLIGIBLE_SHARE: f64 = 1e-4;

/// smpirun's clock ticks in nanoseconds, which is too coarse for times below this.
const COARSE_CLOCK: Micros = Micros(0.5);

/// A flat cluster of that many hosts, of which there must be some.
pub fn platform(machine: &Machine, hosts: u32) -> Result<Export> {
    let pingpong = |size| predict(machine, Pattern::Pingpong, size);
    check_costs(machine)?;
    let threshold = machine.eager_limit.unwrap_or(LARGEST).min(LARGEST) + Bytes(1);
    let probes = segments::probes(machine);
    let [send, receive] = [Pattern::SendCall, Pattern::LateReceive]
        .map(|call| overhead(machine, call, threshold, &probes));
    let (send, receive) = (send?, receive?);
    let rest = |size| Sample {
        size,
        time: pingpong(size) - value_at(&send, size) - value_at(&receive, size),
        // Where messages take no time, the factors still give them the least.
        slack: Micros((pingpong(size).0 * NETWORK_TOLERANCE).max(4.0 * LEAST_TIME.0)),
    };
    let network = segments::follow(&probes, &segments::boundaries(machine), rest, positive_chord)?;
    let mut warnings = Vec::new();
    let mut eager = probes.iter().copied().take_while(|&size| size < threshold);
    if let Some(size) = eager.find(|&size| overhead_share(machine, size) < 0.99) {
        warnings.push(format!(
            "the overheads overlap the transfer, first at {size}, which SimGrid cannot express; \
             there they are scaled down to keep the ping-pong's time"
        ));
    }
    if probes.iter().any(|&size| pingpong(size) < COARSE_CLOCK) {
        warnings.push(format!(
            "some messages take under {} us, for which smpirun's clock is too coarse; run it with \
             --cfg=surf/precision:1e-15 (precision/timing from SimGrid 3.34)",
            COARSE_CLOCK.0
        ));
    }
    Ok(Export { text: xml(&network, [&send, &receive], threshold, hosts), warnings })
}

/// How much of the two overheads fits into a ping-pong's time when nothing overlaps.
fn overhead_share(machine: &Machine, size: Bytes) -> f64 {
    let both =
        predict(machine, Pattern::SendCall, size) + predict(machine, Pattern::LateReceive, size);
    (MOST_OVERHEAD * predict(machine, Pattern::Pingpong, size).0 / both.0).min(1.0)
}

fn overhead(
    machine: &Machine,
    call: Pattern,
    threshold: Bytes,
    probes: &[Bytes],
) -> Result<Vec<Segment>> {
    let sample = |size| Sample {
        size,
        time: predict(machine, call, size)
            * if size < threshold { overhead_share(machine, size) } else { 0.0 },
        slack: predict(machine, Pattern::Pingpong, size) * OVERHEAD_TOLERANCE,
    };
    // An entry covers the sizes above its boundary, so none can begin at 1.
    let cuts: Vec<_> =
        segments::boundaries(machine).into_iter().map(|cut| cut.max(Bytes(2))).collect();
    segments::follow(probes, &cuts, sample, chord)
}

/// The chord, or the nearest line that has a positive latency and a finite bandwidth.
fn positive_chord(first: Sample, last: Sample) -> Line {
    let sent = |size: Bytes| (size + ENVELOPE).as_f64();
    let (middle, time) =
        ((sent(first.size) + sent(last.size)) / 2.0, (first.time.0 + last.time.0) / 2.0);
    let least = (first.time.0 * NEGLIGIBLE_SHARE).max(LEAST_TIME.0);
    let per_byte = chord(first, last).per_byte.0.min((time - least) / middle).max(least / middle);
    let latency = (time - per_byte * middle).max(least);
    Line { fixed: Micros(latency + per_byte * ENVELOPE.as_f64()), per_byte: Micros(per_byte) }
}

fn xml(
    network: &[Segment],
    [send, receive]: [&[Segment]; 2],
    threshold: Bytes,
    hosts: u32,
) -> String {
    let latency_of = |line: &Line| line.fixed.0 - line.per_byte.0 * ENVELOPE.as_f64();
    // The links get the latency of the smallest messages and the bandwidth of the largest.
    let (latency, per_byte) =
        (latency_of(&network[0].line), network[network.len() - 1].line.per_byte.0);
    let overheads = |segments| {
        list(segments, Bytes::ZERO, |line| {
            format!("{:.9e}:{:.9e}", line.fixed.0 / 1e6, line.per_byte.0 / 1e6)
        })
    };
    let properties = [
        (
            "smpi/lat-factor",
            list(network, ENVELOPE, |line| format!("{:.7e}", latency_of(line) / latency)),
        ),
        (
            "smpi/bw-factor",
            list(network, ENVELOPE, |line| format!("{:.7e}", per_byte / line.per_byte.0)),
        ),
        ("smpi/os", overheads(send)),
        ("smpi/ois", overheads(send)),
        ("smpi/or", overheads(receive)),
        ("smpi/async-small-thresh", threshold.0.to_string()),
        ("smpi/send-is-detached-thresh", threshold.0.to_string()),
        ("smpi/wtime", "0".into()),
        // SimGrid's corrections for TCP would count again what the measurements already hold.
        ("network/TCP-gamma", "1e18".into()),
        ("network/crosstraffic", "0".into()),
        ("network/weight-S", "0".into()),
    ];
    let properties =
        properties.iter().map(|(id, value)| format!(r#"    <prop id="{id}" value="{value}"/>"#));
    format!(
        r#"<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- Written by wormcal {version}. The speed of the hosts is a placeholder. -->
<platform version="4.1">
  <config>
{properties}
  </config>
  <zone id="world" routing="Full">
    <cluster id="cluster" prefix="node" suffix="" radical="0-{last_host}" speed="1Gf" bw="{bandwidth:.7e}Bps" lat="{link_latency:.7e}us"/>
  </zone>
</platform>
"#,
        version = env!("CARGO_PKG_VERSION"),
        properties = properties.format("\n"),
        last_host = hosts - 1,
        bandwidth = 1e6 / per_byte,
        link_latency = latency / 2.0,
    )
}

/// SimGrid's `boundary:value;...`, where a boundary is the last size before its entry.
fn list(segments: &[Segment], added: Bytes, value: impl Fn(&Line) -> String) -> String {
    let boundary = |from: Bytes| if from == Bytes::ZERO { 0 } else { (from + added).0 - 1 };
    let entries = segments.iter().map(|segment| (boundary(segment.from), value(&segment.line)));
    entries
        .dedup_by(|a, b| a.1 == b.1)
        .map(|(boundary, value)| format!("{boundary}:{value}"))
        .join(";")
}
