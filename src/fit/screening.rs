//! Data that cannot support a fit, and what the rest cannot determine.

use itertools::Itertools;

use super::ClassData;
use crate::calibration::{Class, Cost, Switch};
use crate::observations::{Kind, Observation};
use crate::{Bytes, Error, Result};

const FEWEST_SIZES: usize = 4;
/// As many as one `bench` measures.
const MOST_POINTS: usize = 100_000;
/// No link is near 10 TB/s, and none takes 100 s for a small message: the unit must be wrong.
const FASTEST_BYTES_PER_US: f64 = 1e7;
const SHORTEST_US: f64 = 1e-3;
const LONGEST_SMALL_US: f64 = 1e8;
const CHECK_UNITS: &str = "check the units and which column is the time";

pub fn check(class: &ClassData) -> Result<()> {
    let points = class.seen.len() + class.unseen.len();
    if points > MOST_POINTS {
        return Err(Error::new(
            format!("there are {points} different points, and the limit is {MOST_POINTS}"),
            "give fewer windows and delays; rows share a point only if their asked_delay_us is equal",
        ));
    }
    let of_kind = |kind: &Kind| class.seen.iter().filter(|seen| seen.kind == *kind).collect_vec();
    let sizes = |curve: &Vec<&Observation>| curve.iter().map(|seen| seen.size()).dedup().count();
    let curves = [Kind::Pingpong, Kind::Batch, Kind::Window].iter().map(of_kind).collect_vec();
    let Some(curve) = curves.iter().find(|curve| sizes(curve) >= FEWEST_SIZES) else {
        let problem = match curves.iter().map(sizes).max().unwrap_or(0) {
            0 => "there is no ping-pong and no one-way stream to fit".to_owned(),
            count => {
                format!("a fit needs at least {FEWEST_SIZES} message sizes, and there are {count}")
            }
        };
        return Err(Error::new(
            problem,
            "add a latency test over a range of sizes, such as osu_latency or `wormcal bench`",
        ));
    };
    // A simulated machine may be as fast as it likes.
    if class.is_live {
        return Ok(());
    }

    let typical =
        |part: &[&Observation]| fits::median(part.iter().map(|seen| seen.time.0)).unwrap_or(0.0);
    let third = curve.len().div_ceil(3);
    let (small, large) = (typical(&curve[..third]), typical(&curve[curve.len() - third..]));
    if large < small / 2.0 {
        return Err(Error::new(
            "the time falls as messages grow, so this looks like a bandwidth",
            CHECK_UNITS,
        ));
    }
    let impossible = |seen: &&&Observation| {
        seen.time.0 < SHORTEST_US.max(seen.size().as_f64() / FASTEST_BYTES_PER_US)
    };
    match curve
        .iter()
        .find(impossible)
        .or(curve.first().filter(|seen| seen.time.0 > LONGEST_SMALL_US))
    {
        Some(seen) => Err(Error::new(
            format!("{} in {} us cannot be right", seen.size(), seen.time.0),
            CHECK_UNITS,
        )),
        None => Ok(()),
    }
}

/// Absurd timings can give costs that no calibration file may hold.
pub fn check_costs(switch: &Switch, classes: &[Class]) -> Result<()> {
    let regimes = classes.iter().flat_map(|class| &class.regimes);
    let costs = regimes
        .flat_map(|regime| regime.costs.values().chain(regime.measured.values()))
        .chain(classes.iter().flat_map(|class| class.costs.values()))
        .chain([&switch.hop_us, &switch.scan_step_us]);
    let mut numbers = costs.flat_map(|cost| [cost.value, cost.low, cost.high]).flatten();
    numbers.try_for_each(|cost| Cost::try_from(cost.0).map(drop)).map_err(|problem| {
        Error::new(format!("the timings cannot be right: {problem}"), CHECK_UNITS)
    })
}

pub fn warnings(class: &ClassData) -> Vec<String> {
    let largest = class.seen.last().map_or(Bytes::ZERO, Observation::size);
    let streams = class.has(Kind::Batch) || class.has(Kind::Window);
    let sends = class.has(Kind::Delay) || class.has(Kind::SendCall);
    let gaps = [
        (
            class.is_partial,
            "the run ended before its main sweep, so the fit is rough. Run it again to the end.",
        ),
        (
            !class.has(Kind::Pingpong),
            "there is no ping-pong, so the latency is not known. Add osu_latency or IMB PingPong.",
        ),
        (
            !streams,
            "there is no stream, so the message rate is not known. Add osu_bw or IMB Uniband.",
        ),
        (
            !sends,
            "nothing shows the processors' overheads apart from the network. Run `wormcal calibrate`.",
        ),
        (
            largest < Bytes::kib(64),
            "no message reaches 64 KiB, so the bandwidth is uncertain. Measure larger sizes.",
        ),
    ];
    let odd = class.odd_starts.iter().map(|odd| {
        format!(
            "the {} of {} is left out: its {:.3} us is out of line with the next sizes.",
            odd.kind,
            odd.size(),
            odd.time.0
        )
    });
    let all = gaps.iter().filter(|gap| gap.0).map(|gap| gap.1.to_owned()).chain(odd);
    all.map(|warning| format!("In class '{}', {warning}", class.name)).collect()
}
