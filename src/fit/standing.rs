//! From fitted numbers to parameters that say how far the data determine them.

use std::collections::BTreeMap;

use fits::{Estimate, Profile};
use itertools::Itertools;
use rand::SeedableRng;

use super::Random;
use super::curves::line_through;
use super::hypothesis::{Known, Scan, Solved, Unknown, Values};
use super::scatter::Scatter;
use super::starts::{BETWEEN, Sketch};
use super::{ClassData, Effort, pipeline};
use crate::calibration::{Class, Cost, CostTable, Parameter, Regime, Standing};
use crate::model::{Part, Stage, Term};
use crate::observations::{Kind, Observation};
use crate::table::rounded;
use crate::{Bytes, Micros};

/// A parameter counts as fitted when its interval reaches no further than this share of it.
pub const NARROW: f64 = 0.05;
/// The stages of a pipeline are held to more, since a wider interval there often spans twins.
pub const NARROW_STAGE: f64 = 0.02;
/// Where the data cannot choose, time goes to the wire and the latency rather than to these.
const LEAST_WANTED: [Stage; 5] =
    [Stage::Gap, Stage::Overlap, Stage::SendDma, Stage::ReceiveDma, Stage::Poll];
/// Costs of a software library, which the file leaves out when they are 0.
const EXTRAS: [Stage; 3] = [Stage::Gap, Stage::Overlap, Stage::Poll];

/// A class as fitted: one part with all regimes, or one part for each.
pub struct Outcome {
    pub parts: Vec<Solved>,
    pub scatter: Scatter,
    pub boundaries: Vec<(Bytes, Bytes)>,
    pub is_pipeline: bool,
}

pub struct Described {
    pub class: Class,
    /// One whole scan of a switch output, where it was wanted.
    pub scan: Option<Estimate>,
}

/// An estimate as a parameter, in multiples of `unit`.
pub fn parameter(estimate: Estimate, unit: Micros, narrow: f64) -> Parameter<Cost> {
    let Estimate { value, low, high } = estimate;
    // What is left of a cost that the solver drove to 0.
    let (value, low) = if value < 1e-6 * high { (0.0, 0.0) } else { (value, low) };
    let is_narrow = value > 0.0 && (value - low).max(high - value) <= narrow * value;
    let standing = if is_narrow { Standing::Fitted } else { Standing::Bounded };
    // Enough digits that rounding is small beside the interval.
    let digits = (3.0 + (high / (high - low)).log10().clamp(0.0, 5.0)) as usize;
    let cost = |value: f64, digits: usize| Cost(rounded(value / unit.0, digits.max(3)));
    let value = cost(value, digits.max(5));
    // A line through two neighbouring sizes may have no upper bound that a file could hold.
    let high = Cost::try_from(cost(high, digits).0.max(value.0)).ok();
    let low = Some(Cost(cost(low, digits).0.min(value.0)));
    Parameter { low, high, ..Parameter::new(value, standing) }
}

/// The same values with the costs of two stages exchanged, in every way. Timing often cannot tell
/// such twins apart, and no small step leads from one to the other.
pub fn exchanges(values: &Values) -> Vec<Values> {
    let parts = [&[Part::Fixed][..], &[Part::PerByte], &[Part::Fixed, Part::PerByte]];
    let exchange = |((a, b), parts): ((Stage, Stage), &[Part])| {
        let mut twin = values.clone();
        for (_, costs) in &mut twin.regimes {
            for (a, b) in
                parts.iter().map(|&part| (Term { stage: a, part }, Term { stage: b, part }))
            {
                (costs[a], costs[b]) = (costs[b], costs[a]);
            }
        }
        twin
    };
    let pairs = BETWEEN.into_iter().array_combinations().map(|[a, b]| (a, b));
    let is_possible = |((a, _), parts): &((Stage, Stage), &[Part])| {
        *a != Stage::Latency || *parts == [Part::Fixed]
    };
    pairs.cartesian_product(parts).filter(is_possible).map(exchange).collect()
}

impl Outcome {
    pub fn scatter_of(parts: &[Solved]) -> Scatter {
        Scatter::of(
            &parts.iter().flat_map(Solved::residuals).collect_vec(),
            parts.iter().map(Solved::spent).sum(),
        )
    }

    fn residuals(&self) -> impl Iterator<Item = (Observation, Micros)> {
        self.parts.iter().flat_map(Solved::residuals)
    }

    /// The share of observations that it misses by more than their noise and `tolerance`.
    pub fn misses(&self, tolerance: f64) -> f64 {
        let is_miss = |(seen, off): &(Observation, Micros)| {
            off.0.abs() > 3.0 * seen.error.0 + tolerance * seen.time.0
        };
        self.residuals().filter(is_miss).count() as f64 / self.residuals().count() as f64
    }

    pub fn describe(self, data: &ClassData, known: &Known, effort: Effort) -> Described {
        let given = |(&term, cost): (&Term, &Micros)| {
            (term, Parameter::given(Cost(rounded(cost.0 / term.unit().0, 9))))
        };
        let sizes = || data.seen.iter().map(Observation::size);
        let mut class = Class {
            name: data.name.clone(),
            switches: known.path.switches,
            measured_bytes: sizes().min().zip(sizes().max()).map(Into::into),
            measured_experiments: Some(
                data.seen.iter().map(|seen| seen.kind).sorted().dedup().collect(),
            ),
            mtu_bytes: self.mtu(known, effort),
            header_bytes: known.pins.header.map(Parameter::given).unwrap_or_default(),
            burst_us: known
                .pins
                .burst
                .map(|burst| Parameter::given(Cost(burst.0)))
                .unwrap_or_default(),
            eager_limit_bytes: known
                .pins
                .eager_limit
                .map_or(data.eager_limit.clone(), Parameter::given),
            costs: known.pins.costs.iter().map(given).collect(),
            regimes: self.regimes(data, effort),
        };
        let mut scan = None;
        for (index, part) in self.parts.iter().enumerate() {
            for (unknown, estimate) in estimates(part, self.scatter, known, effort) {
                let (term, table) = match unknown {
                    Unknown::Scan => {
                        scan = Some(estimate);
                        continue;
                    }
                    Unknown::Shared(term) if self.is_pipeline => (term, &mut class.costs),
                    Unknown::Shared(term) => (term, &mut class.regimes[index].costs),
                    Unknown::Own(term, regime) => (term, &mut class.regimes[regime].costs),
                };
                if estimate.value > 0.0 || !EXTRAS.contains(&term.stage) {
                    table.insert(
                        term,
                        parameter(
                            estimate,
                            term.unit(),
                            if self.is_pipeline { NARROW_STAGE } else { NARROW },
                        ),
                    );
                }
            }
        }
        if self.is_pipeline {
            wire_time_as_header(&mut class);
        }
        self.admit_confounding(&mut class, data, known);
        Described { class, scan }
    }

    fn mtu(&self, known: &Known, effort: Effort) -> Parameter<Bytes> {
        match (known.pins.mtu, effort) {
            (Some(mtu), _) => Parameter::given(mtu),
            _ if !self.is_pipeline => Parameter::not_identifiable(
                "no pipeline of packets explains the timings; pin it if you know it",
            ),
            (_, Effort::Standing) => pipeline::mtu_standing(&self.parts[0], self.scatter),
            (_, Effort::Values) => Parameter {
                value: self.parts[0].hypothesis.path.packets.mtu,
                ..Parameter::default()
            },
        }
    }

    fn regimes(&self, data: &ClassData, effort: Effort) -> Vec<Regime> {
        let start = |&(below, from): &(Bytes, Bytes)| {
            let standing =
                if from == below + Bytes(1) { Standing::Fitted } else { Standing::Bounded };
            Parameter::new(from, standing).within(below + Bytes(1), from)
        };
        let starts =
            std::iter::once(Parameter::given(Bytes::ZERO)).chain(self.boundaries.iter().map(start));
        let regime = |(index, from_bytes): (usize, Parameter<Bytes>)| {
            let from = from_bytes.value.unwrap_or_default();
            // Above the MTU the line bends, so it is drawn through one side only.
            let bend = self.parts[0]
                .hypothesis
                .path
                .packets
                .mtu
                .filter(|&mtu| mtu.0 > 2 * from.0)
                .map(|mtu| mtu + Bytes(1));
            let end = self.boundaries.get(index).map(|next| next.1).into_iter().chain(bend).min();
            let own = data
                .seen
                .iter()
                .filter(|seen| seen.size() >= from && end.is_none_or(|end| seen.size() < end));
            let measured = if effort == Effort::Standing {
                measured_sums(&own.collect_vec())
            } else {
                BTreeMap::new()
            };
            let duplex = data.duplex.between(from, self.boundaries.get(index).map(|next| next.1));
            Regime { from_bytes, duplex, measured, costs: CostTable::new() }
        };
        starts.enumerate().map(regime).collect()
    }

    /// A cost that also stands for stages left out of the fit is only an upper bound on its own.
    fn admit_confounding(&self, class: &mut Class, data: &ClassData, known: &Known) {
        let absent =
            |term: Term| class.regimes.iter().all(|regime| class.cost(regime, term).is_none());
        let missing = Term::all().filter(|&term| absent(term)).collect_vec();
        let hides_hop = known.path.switches > 0 && known.path.hop == Micros(0.0);
        let is_lumped = |stage: Stage| match stage {
            Stage::SendOverhead | Stage::ReceiveOverhead | Stage::Poll => false,
            // Free lines show how long the stages take together, not which one takes it.
            _ => !self.is_pipeline || (stage == Stage::Latency && hides_hop),
        };
        let tables =
            class.regimes.iter_mut().map(|regime| &mut regime.costs).chain([&mut class.costs]);
        for (term, cost) in tables.flatten().filter(|(_, cost)| cost.standing != Standing::Given) {
            if is_lumped(term.stage) {
                (cost.standing, cost.low) = (Standing::Bounded, Some(Cost(0.0)));
            }
        }
        for term in missing {
            let note = match term.stage {
                Stage::SendOverhead => "counted in the latency; a stream with a delay shows it",
                Stage::ReceiveOverhead => "counted in the latency; a late receive shows it",
                Stage::SendDma | Stage::ReceiveDma if known.path.switches == 0 => {
                    "the path has no interface card"
                }
                Stage::SendDma | Stage::ReceiveDma => {
                    "counted in wire and latency; four or more hosts can tell them apart"
                }
                Stage::Handshake if known.path.eager_limit.is_some() => {
                    "counted in the latency above the eager limit"
                }
                Stage::Latency if !data.has(Kind::Pingpong) => "a ping-pong shows it",
                _ => continue,
            };
            class.costs.insert(term, Parameter::not_identifiable(note));
        }
    }
}

/// The plainest of the solutions that fit equally well, and the range of each unknown over all.
fn estimates(
    solved: &Solved,
    scatter: Scatter,
    known: &Known,
    effort: Effort,
) -> Vec<(Unknown, Estimate)> {
    let hypothesis = &solved.hypothesis;
    hypothesis.with_problem(scatter, |problem| {
        let mut profile = Profile::new(problem, &solved.parameters);
        let values = plainest(solved, &mut profile, known);
        if effort == Effort::Standing && hypothesis.unknowns.len() > 2 {
            let (sketch, mut random) = (Sketch::of(hypothesis), Random::seed_from_u64(1));
            let rivals = [None, Some(&mut random)].map(|random| sketch.starts(random)).concat();
            // A second exchange reaches the rotations of three stages.
            for rival in exchanges(&solved.values()).into_iter().chain(rivals) {
                let Some(parameters) = profile.try_from(&hypothesis.parameters(&rival), &[]) else {
                    continue;
                };
                if parameters
                    .iter()
                    .zip(&solved.parameters)
                    .any(|(a, b)| (a - b).abs() > 0.2 * (a + b))
                    && hypothesis.ack.is_none()
                {
                    let twin = Solved { parameters, ..solved.clone() };
                    exchanges(&twin.values()).iter().for_each(|start| {
                        drop(profile.try_from(&hypothesis.parameters(start), &[]))
                    });
                }
            }
        }
        let estimate = |(index, (&unknown, &value)): (usize, (&Unknown, &f64))| {
            let is_left_out =
                value == 0.0 && unknown.term().is_some_and(|term| EXTRAS.contains(&term.stage));
            let (low, high) = match effort == Effort::Values || is_left_out {
                true => (value, value),
                false => profile.range(index, hypothesis.ceiling(unknown)),
            };
            (unknown, Estimate { value, low: low.min(value), high: high.max(value) })
        };
        hypothesis.unknowns.iter().zip(&values).enumerate().map(estimate).collect()
    })
}

/// Sets to 0 each unwanted cost that the others can stand in for.
fn plainest(solved: &Solved, profile: &mut Profile, known: &Known) -> Vec<f64> {
    let hypothesis = &solved.hypothesis;
    let index_of =
        |stage: Stage, part: Part| hypothesis.index_of(Unknown::Shared(Term { stage, part }));
    let (mut values, mut held) = (solved.parameters.clone(), Vec::new());
    if let Some(scan) = hypothesis.index_of(Unknown::Scan).filter(|_| known.scan == Scan::Possible)
    {
        values[scan] = 0.0;
        held.push(scan);
        values = profile.nearest(&values, &held);
    }
    let unwanted = LEAST_WANTED.into_iter().cartesian_product([Part::PerByte, Part::Fixed]);
    let first = [(Stage::ReceiveOverhead, Part::PerByte)].into_iter();
    for (stage, part) in
        first.chain(unwanted).chain([(Stage::Wire, Part::Fixed), (Stage::Latency, Part::PerByte)])
    {
        let Some(index) = index_of(stage, part) else { continue };
        held.push(index);
        let handed_to = |heir: Option<usize>| {
            let mut start = values.clone();
            let freed = std::mem::take(&mut start[index]);
            heir.into_iter().for_each(|heir| start[heir] = start[heir].max(freed));
            start
        };
        let heir = |stage: Stage| index_of(stage, part).filter(|heir| !held.contains(heir));
        let heirs = [None, heir(Stage::Wire), heir(Stage::ReceiveDma)];
        match heirs.into_iter().unique().find_map(|heir| profile.try_from(&handed_to(heir), &held))
        {
            Some(plainer) => values = plainer,
            None => drop(held.pop()),
        }
    }
    values
}

/// In a pipeline, the wire's fixed time is that of the packet header, unless the header is given.
fn wire_time_as_header(class: &mut Class) {
    let (fixed, per_byte) =
        (&class.costs[&Stage::Wire.fixed()], &class.costs[&Stage::Wire.per_byte()]);
    let rate_is_known = matches!(per_byte.standing, Standing::Fitted | Standing::Given);
    if class.header_bytes.value.is_some() || fixed.standing == Standing::Given || !rate_is_known {
        return;
    }
    let bytes = |time: Option<Cost>, each: Option<Cost>| {
        time.unwrap_or_default().0 * 1e3 / each.or(per_byte.value).unwrap_or_default().0
    };
    let (value, low, high) = (
        bytes(fixed.value, None),
        bytes(fixed.low, per_byte.high),
        bytes(fixed.high, per_byte.low),
    );
    let whole = |bytes: f64| Bytes(bytes.round() as u64);
    class.header_bytes =
        Parameter::new(whole(value), fixed.standing).within(whole(low), whole(high));
    class.costs.remove(&Stage::Wire.fixed());
}

/// The lines that single experiments give by themselves, whatever the stages behind them.
fn measured_sums(data: &[&Observation]) -> BTreeMap<String, Parameter<Cost>> {
    let mut sums = BTreeMap::new();
    for (name, kind) in [("one_way", Kind::Pingpong), ("stream_gap", Kind::Batch)] {
        if let Some(line) = line_through(data.iter().copied(), kind) {
            sums.insert(format!("{name}_us"), parameter(line.intercept, Micros(1.0), NARROW));
            sums.insert(format!("{name}_ns_per_byte"), parameter(line.slope, Micros(1e-3), NARROW));
        }
    }
    sums
}
