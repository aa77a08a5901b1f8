//! Which rule a switch output follows, from the order in which competing messages arrive.
//!
//! While all senders are backlogged, round-robin and FIFO both serve them in a cycle. FIFO's
//! cycle depends on how they started; only round-robin's is the same every time.

use std::collections::BTreeMap;

use fits::median;
use itertools::Itertools;

use crate::calibration::{Parameter, Standing};
use crate::measurements::{Pattern, Row};
use crate::model::Arbitration;
use crate::observations::{Kind, Observation};
use crate::{Bytes, Micros};

/// The networks of clusters all carry this much in one packet.
pub const ONE_PACKET: Bytes = Bytes::kib(1);

/// Senders streaming to one receiver, each from a start of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Race {
    /// Of each message.
    pub size: Bytes,
    /// How long each sender waited before its first.
    pub starts: Vec<Micros>,
    /// Whose message arrived, and when, in order.
    pub arrivals: Vec<(usize, Micros)>,
}

impl Race {
    /// The races that are whole, by rising size.
    pub fn all<'a>(rows: impl Iterator<Item = &'a Row>) -> Vec<Race> {
        let mut by_round: BTreeMap<u32, Vec<&Row>> = BTreeMap::new();
        for row in rows.filter(|row| row.point.pattern == Pattern::Race) {
            by_round.entry(row.round).or_default().push(row);
        }
        let race = |rows: Vec<&Row>| {
            let point = rows[0].point;
            let is_whole = rows.len() as u64 == u64::from(point.peers) * u64::from(point.window);
            (is_whole && point.peers >= 3 && rows.iter().all(|row| row.sender < point.peers))
                .then_some(())?;
            let start = |sender| rows.iter().find(|row| row.sender == sender).map(|row| row.delay);
            let arrivals = rows.iter().map(|row| (row.sender as usize, row.time));
            Some(Race {
                size: point.size,
                starts: (0..point.peers).map(start).collect::<Option<_>>()?,
                arrivals: arrivals.sorted_by(|a, b| a.1.0.total_cmp(&b.1.0)).collect(),
            })
        };
        let races: Vec<Race> = by_round.into_values().filter_map(race).collect();
        let alike = races.iter().filter(|race| race.starts.len() == races[0].starts.len());
        alike.cloned().sorted_by_key(|race| race.size).collect()
    }

    /// The senders in order of arrival, from when all have had time to start until one has finished.
    pub fn contested(&self) -> Vec<usize> {
        let order = self.arrivals.iter().map(|arrival| arrival.0).collect_vec();
        let last_of = |sender| order.iter().rposition(|&other| other == sender);
        let end = (0..self.starts.len()).filter_map(last_of).min().unwrap_or(0);
        order[(2 * self.starts.len()).min(end / 2)..=end].to_vec()
    }

    fn time_per_message(&self) -> Micros {
        (self.arrivals[self.arrivals.len() - 1].1 - self.arrivals[0].1)
            * (1.0 / (self.arrivals.len() - 1) as f64)
    }

    /// When the first eighth of the messages was in, as a share of the race after `lead`. It is near
    /// an eighth if they cross one after another, and far more if they share the link as fluids.
    fn first_eighth(&self, lead: f64) -> f64 {
        (self.arrivals[self.arrivals.len() / 8].1.0 - lead)
            / (self.arrivals[self.arrivals.len() - 1].1.0 - lead).max(0.0)
    }
}

/// The time of this experiment at the size nearest to that of the races.
fn time_near(races: &[Race], seen: &[Observation], kind: Kind) -> Option<f64> {
    let distance = |seen: &&Observation| seen.size().0.abs_diff(races[0].size.0);
    seen.iter().filter(|seen| seen.kind == kind).min_by_key(distance).map(|seen| seen.time.0)
}

/// Each sender's share of the contested arrivals, over all races.
pub fn shares(races: &[Race]) -> Vec<f64> {
    let all = races.iter().flat_map(Race::contested).collect_vec();
    let share =
        |sender| all.iter().filter(|&&other| other == sender).count() as f64 / all.len() as f64;
    (0..races[0].starts.len()).map(share).collect()
}

/// How often an arrival is followed by the sender that most often follows its own.
fn regularity(orders: &[Vec<usize>]) -> f64 {
    let steps =
        orders.iter().flat_map(|order| order.iter().copied().tuple_windows::<(_, _)>()).counts();
    let changes =
        steps.iter().filter(|((from, to), _)| from != to).map(|((from, _), &count)| (from, count));
    changes.into_grouping_map().max().values().sum::<usize>() as f64
        / steps.values().sum::<usize>().max(1) as f64
}

/// Whether competing messages share the link, as SimGrid's do, rather than take turns on it.
pub fn is_fluid(races: &[Race], seen: &[Observation]) -> bool {
    let Some(races) = races.chunk_by(|a, b| a.size == b.size).next() else { return false };
    // The start signal and the first message each take a one-way time.
    let lead = 2.0 * time_near(races, seen, Kind::Pingpong).unwrap_or(0.0);
    median(races.iter().map(|race| race.first_eighth(lead))).is_some_and(|share| share > 0.35)
}

/// Whether the output, rather than the senders or the receiver's processor, set the pace.
fn is_saturated(races: &[Race], seen: &[Observation]) -> bool {
    let pace = median(races.iter().map(|race| race.time_per_message().0)).unwrap_or(0.0);
    let near = |kind| time_near(races, seen, kind);
    let turn = pace * (races[0].starts.len() - 1) as f64;
    near(Kind::FanOut).is_some_and(|sender| turn > 1.05 * sender)
        && near(Kind::LateReceive).is_none_or(|receiver| pace > 1.2 * receiver)
}

/// The rule, by the smallest size whose races show one. `mtu` is asked only if it matters.
pub fn identify(
    races: &[Race],
    seen: &[Observation],
    mtu: impl Fn() -> Option<Bytes>,
) -> Parameter<Arbitration> {
    let mut verdict = Parameter::default();
    for same_size in races.chunk_by(|a, b| a.size == b.size) {
        let size = same_size[0].size;
        verdict = identify_at_one_size(same_size, seen);
        // Round-robin mixes the packets of longer messages, and they then end in the order they began.
        if verdict.value == Some(Arbitration::Fifo)
            && size > ONE_PACKET
            && mtu().is_none_or(|mtu| size > mtu)
        {
            return Parameter::not_identifiable(format!(
                "it looks like FIFO, but {size} may be several packets; pin mtu_bytes"
            ));
        }
        if verdict.value.is_some() {
            break;
        }
    }
    verdict
}

fn identify_at_one_size(races: &[Race], seen: &[Observation]) -> Parameter<Arbitration> {
    const FEWEST_RACES: usize = 8;
    let senders = races[0].starts.len();
    let orders = races.iter().map(Race::contested).collect_vec();
    let within =
        median(orders.iter().map(|order| regularity(std::slice::from_ref(order)))).unwrap_or(0.0);
    let across = regularity(&orders);
    let shares = shares(races);
    let (least, most) = shares.iter().copied().minmax().into_option().unwrap_or_default();
    let evidence = format!(
        "{} races of {senders} senders at {}: {:.0}% of arrivals follow one cycle within a race, {:.0}% across races; shares {:.0}% to {:.0}%",
        races.len(),
        races[0].size,
        100.0 * within,
        100.0 * across,
        100.0 * least,
        100.0 * most,
    );
    let fair = 1.0 / senders as f64;
    let is_fluid = is_fluid(races, seen);
    let repeats = orders
        .iter()
        .flat_map(|order| order.windows(2))
        .map(|pair| f64::from(pair[0] == pair[1]))
        .collect_vec();
    let repeated = repeats.iter().sum::<f64>() / repeats.len() as f64;

    let unknown = |why: &str| Parameter::not_identifiable(format!("{why} ({evidence})"));
    let rule = match () {
        () if races.len() < FEWEST_RACES => return unknown("too few races; run again to the end"),
        () if is_fluid => Arbitration::NoneOfThese,
        () if within >= 0.9 && across >= 0.9 && least > 0.8 * fair => Arbitration::RoundRobin,
        () if least < 0.25 * fair => Arbitration::FixedPriority,
        () if !is_saturated(races, seen) => {
            return unknown("the senders could not fill the output; use more hosts of the switch");
        }
        () if within >= 0.9 && least > 0.8 * fair => Arbitration::Fifo,
        () if least > 0.6 * fair && repeated < 2.0 * fair => Arbitration::Random,
        () => Arbitration::NoneOfThese,
    };
    let how = if is_fluid { "messages share the link and finish together; " } else { "" };
    Parameter::new(rule, Standing::Fitted).noting(format!("{how}{evidence}"))
}
