//! One pipeline of packets for all sizes, with only the processors' costs changing by regime.
//! This suits a network whose interfaces do the work, and it is what tells the stages apart.

use fits::{MOST_PARAMETERS, Profile};
use itertools::Itertools;
use rand::SeedableRng;

use super::ClassData;
use super::Random;
use super::hypothesis::{Hypothesis, Known, Scan, Solved, Unknown, Values};
use super::scatter::{Scatter, with_steady_errors};
use super::standing::Outcome;
use super::starts::Sketch;
use crate::calibration::{Parameter, Standing};
use crate::model::Stage;
use crate::observations::{Kind, Observation};
use crate::{Bytes, Micros};

const SMALLEST_MTU: Bytes = Bytes(64);
const LARGEST_MTU: Bytes = Bytes::kib(128);
const MOST_PASSES: usize = 8;
const LEADING_GUESSES: usize = 3;
/// A pipeline that misses the typical observation by more than this is not worth refining.
const HOPELESS: f64 = 0.02;

type Boundary = (Bytes, Bytes);

struct Search<'a> {
    data: Vec<Observation>,
    known: &'a Known,
    scatter: Scatter,
    random: Random,
}

/// A solution, with the choices that shaped its hypothesis.
struct Candidate {
    solved: Solved,
    boundaries: Vec<Boundary>,
}

impl Candidate {
    fn mtu(&self) -> Option<Bytes> {
        self.solved.hypothesis.path.packets.mtu
    }

    /// Schwarz's criterion.
    fn score(&self) -> f64 {
        let hypothesis = &self.solved.hypothesis;
        let choices = hypothesis.unknowns.len()
            + self.boundaries.len()
            + 2 * usize::from(self.mtu().is_some());
        self.solved.cost + choices as f64 * (hypothesis.data.len() as f64).ln()
    }

    fn or_better(self, other: Candidate) -> Candidate {
        if other.score() < self.score() - 0.1 { other } else { self }
    }
}

/// `None` if the experiments cannot show a pipeline, or plainly show something else.
pub fn fit(class: &ClassData, known: &Known, bends: &[Boundary]) -> Option<Outcome> {
    [Kind::Pingpong, Kind::Batch, Kind::Delay, Kind::LateReceive]
        .iter()
        .all(|&kind| class.has(kind))
        .then_some(())?;
    let mut data = with_steady_errors(&class.seen);
    let largest = data.last()?.size();
    let handshake = known
        .path
        .eager_limit
        .filter(|&limit| limit < largest)
        .map(|limit| (limit, limit + Bytes(1)));
    let adjacent = data.iter().map(Observation::size).dedup().tuple_windows();
    let jumps = adjacent.filter(|&(below, from)| from == below + Bytes(1) && below >= Bytes(8));
    let bends: Vec<Boundary> = bends.iter().copied().chain(jumps).sorted().dedup().collect();
    let mut search = Search {
        data: data.clone(),
        known,
        scatter: Scatter::WIDE,
        random: Random::seed_from_u64(0),
    };

    let guesses = search
        .possible_mtus(&bends)
        .into_iter()
        .filter_map(|mtu| search.afresh(mtu, handshake.as_slice()));
    // A guess has few starts, so the true MTU may lose to one near it by a poor solution.
    let leading = guesses.k_smallest_by(LEADING_GUESSES, |a, b| a.score().total_cmp(&b.score()));
    let mut best = leading.map(|guess| search.restart(guess)).reduce(Candidate::or_better)?;
    for pass in 0..MOST_PASSES {
        if pass > 0 {
            best = search.restart(best);
        }
        best = search.move_mtu(search.jump_mtu(best, &bends));
        best = search.change_boundaries(best, &bends, handshake);
        let misses =
            best.solved.residuals().map(|(seen, off)| (off.0.abs() - seen.error.0) / seen.time.0);
        if fits::quantile(misses.filter(|miss| miss.is_finite()), 0.75)? > HOPELESS {
            return None;
        }
        let next = search.scatter.towards(Outcome::scatter_of(std::slice::from_ref(&best.solved)));
        if next.is_near(search.scatter) && pass > 0 {
            break;
        }
        search.scatter = next.with_scan(best.solved.values().scan);
        // With many hosts, the closed form is exact only for messages of one packet.
        data.retain(|seen| {
            !matches!(seen.kind, Kind::FanIn | Kind::FanOut)
                || best.mtu().is_none_or(|mtu| seen.size() <= mtu)
        });
        best.solved.hypothesis.data.clone_from(&data);
        // Otherwise a hidden stage would be drawn up to a tie to explain what the tie adds.
        let widened = |(seen, slack): (&Observation, Micros)| match seen.kind {
            Kind::Pingpong => *seen,
            _ => Observation { error: Micros(seen.error.0.hypot(slack.0)), ..*seen },
        };
        search.data = data.iter().zip(best.solved.slack_of_ties()).map(widened).collect();
        best = search.solve(best.mtu(), &best.boundaries, &[best.solved.values()])?;
    }
    Some(Outcome {
        parts: vec![best.solved],
        scatter: search.scatter,
        boundaries: best.boundaries,
        is_pipeline: true,
    })
}

impl Search<'_> {
    /// `None` if it has too many unknowns.
    fn hypothesis(&self, mtu: Option<Bytes>, boundaries: &[Boundary]) -> Option<Hypothesis> {
        let both = |stage: Stage| [stage.fixed(), stage.per_byte()];
        let starts: Vec<Bytes> =
            std::iter::once(Bytes::ZERO).chain(boundaries.iter().map(|b| b.1)).collect();
        let hardware = [Stage::SendDma, Stage::Wire, Stage::ReceiveDma].into_iter().flat_map(both);
        let mut unknowns: Vec<Unknown> =
            hardware.chain([Stage::Latency.fixed()]).map(Unknown::Shared).collect();
        if self.known.path.eager_limit.is_some() {
            unknowns.push(Unknown::Shared(Stage::Handshake.fixed()));
        }
        if self.known.scan != Scan::Known {
            unknowns.push(Unknown::Scan);
        }
        for regime in 0..starts.len() {
            let processors =
                [Stage::SendOverhead, Stage::ReceiveOverhead].into_iter().flat_map(both);
            unknowns.extend(processors.map(|term| Unknown::Own(term, regime)));
        }
        let mut hypothesis = Hypothesis::new(self.data.clone(), starts, unknowns, self.known);
        hypothesis.path.packets.mtu = mtu;
        (hypothesis.unknowns.len() <= MOST_PARAMETERS).then_some(hypothesis)
    }

    fn solve(
        &self,
        mtu: Option<Bytes>,
        boundaries: &[Boundary],
        starts: &[Values],
    ) -> Option<Candidate> {
        let solved = self.hypothesis(mtu, boundaries)?.solve(self.scatter, starts);
        Some(Candidate { solved, boundaries: boundaries.to_vec() })
    }

    /// No MTU, each power of two, and each bend of the curves.
    fn possible_mtus(&self, bends: &[Boundary]) -> Vec<Option<Bytes>> {
        let largest = self.data.last().map_or(Bytes::ZERO, Observation::size).min(LARGEST_MTU);
        let powers = (0..20).map(|exponent| Bytes(1 << exponent));
        let sizes = powers
            .chain(bends.iter().map(|bend| bend.0))
            .filter(|mtu| (SMALLEST_MTU..largest).contains(mtu));
        match self.known.pins.mtu {
            Some(pinned) => vec![Some(pinned)],
            None => std::iter::once(None).chain(sizes.unique().map(Some)).collect(),
        }
    }

    fn afresh(&self, mtu: Option<Bytes>, boundaries: &[Boundary]) -> Option<Candidate> {
        let starts = Sketch::of(&self.hypothesis(mtu, boundaries)?).starts(None);
        self.solve(mtu, boundaries, &starts[..starts.len().min(3)])
    }

    /// A fraction or multiple of the true MTU can fit nearly as well until the scatter is narrow.
    fn jump_mtu(&self, best: Candidate, bends: &[Boundary]) -> Candidate {
        let Some(Bytes(here)) = best.mtu() else { return best };
        let (boundaries, start) = (best.boundaries.clone(), [best.solved.values()]);
        let is_near = |mtu: &Bytes| mtu.0 != here && (here / 2..=here * 2).contains(&mtu.0);
        let rivals = self.possible_mtus(bends).into_iter().flatten().filter(is_near);
        let solved = rivals.flat_map(|mtu| {
            let fresh = (mtu.0 == 2 * here || 2 * mtu.0 == here)
                .then(|| self.afresh(Some(mtu), &boundaries));
            [self.solve(Some(mtu), &boundaries, &start), fresh.flatten()]
        });
        solved.flatten().fold(best, Candidate::or_better)
    }

    fn restart(&mut self, best: Candidate) -> Candidate {
        let hypothesis = &best.solved.hypothesis;
        let mut starts = super::standing::exchanges(&best.solved.values());
        starts.extend(Sketch::of(hypothesis).starts(Some(&mut self.random)));
        self.solve(best.mtu(), &best.boundaries, &starts)
            .into_iter()
            .fold(best, Candidate::or_better)
    }

    /// Walks the MTU downhill in ever smaller steps, each landing on a round size.
    fn move_mtu(&self, mut best: Candidate) -> Candidate {
        let Some(first) = best.mtu().filter(|_| self.known.pins.mtu.is_none()) else { return best };
        for step in (0..first.0.ilog2() - 1).rev().map(|exponent| 1 << exponent) {
            let here = best.mtu().unwrap_or(first).0;
            for mtu in [(here - 1) / step * step, (here / step + 1) * step].map(Bytes) {
                let moved = self.solve(
                    Some(mtu.max(SMALLEST_MTU)),
                    &best.boundaries,
                    &[best.solved.values()],
                );
                // Real MTUs are round, so only a significant gain earns a less round one.
                let toll = if mtu.0.trailing_zeros() < here.trailing_zeros() { 4.0 } else { 0.0 };
                best = moved.filter(|moved| moved.score() + toll < best.score()).unwrap_or(best);
            }
        }
        best
    }

    /// Adds or removes one boundary at a time, for as long as that pays.
    fn change_boundaries(
        &self,
        mut best: Candidate,
        bends: &[Boundary],
        handshake: Option<Boundary>,
    ) -> Candidate {
        loop {
            let (mtu, boundaries, start, score) =
                (best.mtu(), best.boundaries.clone(), [best.solved.values()], best.score());
            for &bend in bends.iter().filter(|&&bend| Some(bend) != handshake) {
                let mut changed = boundaries.clone();
                match changed.binary_search(&bend) {
                    Ok(index) => drop(changed.remove(index)),
                    Err(index) => changed.insert(index, bend),
                }
                best =
                    self.solve(mtu, &changed, &start).into_iter().fold(best, Candidate::or_better);
            }
            if best.score() == score {
                return best;
            }
        }
    }
}

/// The MTU, with the range of sizes that fit as well.
pub fn mtu_standing(solved: &Solved, scatter: Scatter) -> Parameter<Bytes> {
    let Some(mtu) = solved.hypothesis.path.packets.mtu else {
        return Parameter::not_identifiable(
            "no packets show; they are larger than was measured, or cost nothing each",
        );
    };
    let allowance = solved
        .hypothesis
        .with_problem(scatter, |problem| Profile::new(problem, &solved.parameters).allowance());
    let fits_as_well = |size: u64| {
        let mut hypothesis = solved.hypothesis.clone();
        hypothesis.path.packets.mtu = Some(Bytes(size));
        hypothesis.solve(scatter, &[solved.values()]).cost <= solved.cost + allowance
    };
    // The furthest that it can move, by doubling the step and then halving what is left.
    let reach = |moved: fn(u64, u64) -> u64| {
        let mut steps = (0..mtu.0.ilog2()).map(|exponent| 1 << exponent);
        let Some(mut outside) = steps.find(|&step| !fits_as_well(moved(mtu.0, step))) else {
            return mtu.0 - 1;
        };
        let mut inside = outside / 2;
        while outside - inside > 1 + outside / 16 {
            let middle = inside.midpoint(outside);
            *(if fits_as_well(moved(mtu.0, middle)) { &mut inside } else { &mut outside }) = middle;
        }
        outside - 1
    };
    let (below, above) = (reach(|mtu, step| mtu - step), reach(|mtu, step| mtu + step));
    let is_narrow = below.max(above) as f64 <= super::standing::NARROW_STAGE * mtu.as_f64();
    Parameter::new(mtu, if is_narrow { Standing::Fitted } else { Standing::Bounded })
        .within(Bytes(mtu.0 - below), Bytes(mtu.0 + above))
}
