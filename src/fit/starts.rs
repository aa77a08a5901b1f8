//! Places to start a fit from. The model takes maxima, so a stage that starts too small to be the
//! slowest never moves; each stage therefore gets a start in which it is the slowest.

use rand::RngExt;

use super::Random;
use super::curves::line_through;
use super::hypothesis::{Hypothesis, Values};
use crate::model::{Costs, Line, Part, Stage, Term};
use crate::observations::{Kind, Observation};
use crate::{Bytes, Micros};

/// The stages that can limit a stream.
pub const LIMITS: [Stage; 6] = [
    Stage::Wire,
    Stage::Gap,
    Stage::SendDma,
    Stage::ReceiveDma,
    Stage::ReceiveOverhead,
    Stage::SendOverhead,
];
/// The stages between the processors, which share what those leave of the one-way time.
pub const BETWEEN: [Stage; 4] = [Stage::Latency, Stage::Wire, Stage::SendDma, Stage::ReceiveDma];

/// Rough lines read straight off single experiments.
pub struct Sketch {
    from: Bytes,
    one_way: Line,
    spacing: Line,
    send: Line,
    receive: Line,
    unknown: Vec<Term>,
    pinned: Costs,
}

impl Sketch {
    pub fn of(hypothesis: &Hypothesis) -> Sketch {
        let mtu = hypothesis.path.packets.mtu.filter(|&mtu| hypothesis.data[0].size() < mtu);
        let is_simple = |seen: &&Observation| {
            mtu.is_none_or(|mtu| seen.size() <= mtu)
                && hypothesis.starts.get(1).is_none_or(|&next| seen.size() < next)
        };
        let line = |kinds: &[Kind]| {
            let fitted = kinds
                .iter()
                .find_map(|&kind| line_through(hypothesis.data.iter().filter(is_simple), kind))?;
            Some(Line {
                fixed: Micros(fitted.intercept.value),
                per_byte: Micros(fitted.slope.value),
            })
        };
        let (one_way, spacing) = (line(&[Kind::Pingpong]), line(&[Kind::Batch, Kind::Window]));
        let level = Line { fixed: hypothesis.data[0].time, per_byte: Micros(0.0) };
        let mut spacing = spacing.or(one_way).unwrap_or(level);
        if let (Some(_), Some(large)) =
            (mtu, hypothesis.data.iter().rfind(|seen| seen.kind == Kind::Batch))
        {
            spacing.per_byte = large.time * large.size().as_f64().max(1.0).recip();
        }
        Sketch {
            from: hypothesis.starts[0],
            one_way: one_way.unwrap_or(spacing),
            spacing,
            send: line(&[Kind::SendCall, Kind::Delay]).unwrap_or_default(),
            receive: line(&[Kind::LateReceive]).unwrap_or_default(),
            unknown: hypothesis.unknowns.iter().filter_map(|unknown| unknown.term()).collect(),
            pinned: hypothesis.pinned,
        }
    }

    /// One start for each stage that could be the slowest. With `random`, the fixed and per-byte
    /// limits may fall on different stages, and the rest is shared out by chance.
    pub fn starts(&self, mut random: Option<&mut Random>) -> Vec<Values> {
        let mut limits: Vec<Stage> =
            LIMITS.into_iter().filter(|stage| self.unknown.contains(&stage.per_byte())).collect();
        if limits.is_empty() {
            limits.push(Stage::Wire);
        }
        let start = |&slowest: &Stage| {
            let mut costs = self.pinned;
            let other = random
                .as_mut()
                .map_or(slowest, |random| limits[random.random_range(..limits.len())]);
            self.share_out(&mut costs, Part::Fixed, other, random.as_deref_mut());
            self.share_out(&mut costs, Part::PerByte, slowest, random.as_deref_mut());
            Values { regimes: vec![(self.from, costs)], scan: Micros(0.0) }
        };
        limits.iter().map(start).collect()
    }

    fn share_out(
        &self,
        costs: &mut Costs,
        part: Part,
        slowest: Stage,
        mut random: Option<&mut Random>,
    ) {
        let term = |stage: Stage| Term { stage, part };
        let of = |line: &Line| if part == Part::Fixed { line.fixed } else { line.per_byte }.0;
        let set = |costs: &mut Costs, stage: Stage, value: f64| {
            if self.unknown.contains(&term(stage)) {
                costs[term(stage)] = Micros(value.max(0.0));
            }
        };
        let mut chance = |usual: f64| random.as_mut().map_or(usual, |random| random.random());
        set(costs, Stage::SendOverhead, of(&self.send).min(of(&self.spacing)));
        set(costs, Stage::ReceiveOverhead, of(&self.receive).min(of(&self.spacing)));
        set(
            costs,
            Stage::Poll,
            if part == Part::Fixed { chance(0.5) * of(&self.one_way) } else { 0.0 },
        );
        set(costs, slowest, of(&self.spacing));

        let on_path = BETWEEN.iter().chain(&[Stage::SendOverhead, Stage::ReceiveOverhead]);
        let mut rest = of(&self.one_way) - on_path.map(|&stage| costs[term(stage)].0).sum::<f64>();
        set(costs, Stage::Overlap, -rest);
        let takers: Vec<Stage> = BETWEEN
            .into_iter()
            .filter(|&s| s != slowest && self.unknown.contains(&term(s)))
            .collect();
        for (index, &stage) in takers.iter().enumerate().rev() {
            let taken = rest.max(0.0) * if index == 0 { 1.0 } else { chance(0.0) };
            set(costs, stage, taken);
            rest -= taken;
        }
    }
}
