//! A first look at a path: how large a message the budget allows, and where protocols change.

use bench_mpi::Stop;
use itertools::Itertools;

use super::{Route, Session};
use crate::fit::{BEATEN, boundaries, class_names, line_through};
use crate::measurements::{Pattern, Point, Role, Row};
use crate::observations::{Kind, Observation, observe};
use crate::{Bytes, Micros, Result, Time};

const ROUNDS: u32 = 5;
/// A ladder that the deadline cuts shorter than this is too little to plan with.
const FEWEST_SIZES: usize = 8;
const EAGER_TRIES: usize = 4;
const MOST_BENDS: usize = 20;
/// No one message may take more than this share of the class's budget.
const LONGEST_MESSAGE: f64 = 1.0 / 2000.0;
const BISECTING_SHARE: f64 = 0.1;
/// On a path too slow for the budget, ping-pongs get this share of the time to the deadline.
const DEADLINE_SHARE: f64 = 0.4;
/// A step smaller than this share of the time is no change of protocol.
const LEAST_JUMP: f64 = 0.003;

pub struct Scouted {
    /// Ping-pongs by rising size, up to the largest that the budget allows.
    pub ladder: Vec<Observation>,
    /// The first size after each jump in the time.
    pub jumps: Vec<Bytes>,
    /// Roughly, and 0 unless the link seems shaped.
    pub burst: Time,
}

impl Scouted {
    pub fn largest(&self) -> Bytes {
        self.ladder[self.ladder.len() - 1].size()
    }

    /// The one-way time, roughly, and no less than the rate of the largest size allows.
    pub fn time(&self, size: Bytes) -> Time {
        let above = &self.ladder
            [self.ladder.partition_point(|seen| seen.size() < size).min(self.ladder.len() - 1)];
        let least = if self.burst > Time::ZERO { self.at_rate(size) } else { Time::from_ns(1) };
        Time::from(above.time).max(least)
    }

    fn at_rate(&self, size: Bytes) -> Time {
        Time::from(self.ladder[self.ladder.len() - 1].time)
            * (size.as_f64() / self.largest().as_f64())
    }

    /// How much sooner than that rate allows a message gets through, as on a shaped link.
    fn head_start(&self) -> Time {
        let gains =
            self.ladder.iter().map(|seen| (self.at_rate(seen.size()), Time::from(seen.time)));
        let gains =
            gains.filter(|&(paced, time)| time < paced * BEATEN).map(|(paced, time)| paced - time);
        gains.sorted().rev().nth(1).unwrap_or_default()
    }
}

/// Sizes from 0 to `largest`, `per_octave` in each doubling where sizes begin to matter.
pub fn ladder(largest: Bytes, per_octave: u32) -> Vec<Bytes> {
    let steps = (4 * per_octave..)
        .map(|step| Bytes(2f64.powf(f64::from(step) / f64::from(per_octave)).round() as u64));
    let sizes = [0, 1, 4, 8, 12].map(Bytes).into_iter().chain(steps);
    sizes.take_while(|&size| size < largest).chain([largest]).collect()
}

pub fn scout(
    session: &mut Session,
    route: &Route,
    max_size: Bytes,
    budget: Time,
) -> Result<Scouted> {
    let mut scout = Scout {
        deadline: session.now() + (session.deadline - session.now()) * DEADLINE_SHARE,
        session,
        route,
        budget,
    };
    let mut largest = Bytes::kib(16).min(max_size);
    let longest = budget * (LONGEST_MESSAGE / route.weight());
    while largest < max_size && scout.pingpongs(&[largest])?[0].time < (longest * 0.5).into() {
        largest = (largest + largest).min(max_size);
    }
    let mut scouted =
        Scouted { ladder: scout.climb(largest)?, jumps: Vec::new(), burst: Time::ZERO };
    // Inside a node it is the caches that make middle sizes fastest.
    if class_names::switches(route.class) > 0 {
        scouted.burst = scouted.head_start();
    }
    let eager_limit = scout.eager_limit(&scouted)?;
    scouted.jumps = scout.bisect(&scouted.ladder, eager_limit)?;
    Ok(scouted)
}

struct Scout<'s, 'a, 'c> {
    session: &'s mut Session<'a, 'c>,
    route: &'s Route,
    budget: Time,
    deadline: Time,
}

/// Sizes on either side of a bend, and the slopes of the lines that meet there.
struct Bracket {
    below: Bytes,
    above: Bytes,
    slopes: [f64; 2],
}

impl Scout<'_, '_, '_> {
    fn pingpongs(&mut self, sizes: &[Bytes]) -> Result<Vec<Observation>> {
        let points =
            sizes.iter().unique().map(|&size| (Role::Scout, Point::pingpong(size))).collect_vec();
        let mut pace = self.session.pace(Stop::Together, self.budget * 0.05, ROUNDS);
        pace.deadline = self.deadline;
        Ok(observe(&self.session.sweep("scouting", self.route, &points, &pace, 0.0)?))
    }

    /// Times the ladder, or as much of it as the deadline allows, but at least a few of its sizes.
    fn climb(&mut self, largest: Bytes) -> Result<Vec<Observation>> {
        let sizes = ladder(largest, 3);
        let timed = self.pingpongs(&sizes)?;
        if timed.len() >= FEWEST_SIZES {
            return Ok(timed);
        }
        let few = sizes.iter().rev().step_by(sizes.len().div_ceil(FEWEST_SIZES)).rev();
        few.map(|&size| self.pingpongs(&[size])).flatten_ok().collect()
    }

    /// Whether a send finishes before its receive is posted. That depends on no timing, so
    /// bisecting it finds the limit to the byte however noisy the machine is.
    fn is_eager(&mut self, size: Bytes, scouted: &Scouted) -> Result<bool> {
        let delay = scouted.time(size) * 4.0 + Time::from_ms(1);
        let point = Point { delay, ..Point::new(Pattern::LateMatch, size) };
        // An interrupted receiver can make an eager send look late, but never the reverse.
        let pace = self.session.pace(Stop::AfterMessages(1), self.budget, 1);
        for _ in 0..EAGER_TRIES {
            let rows =
                self.session.sweep("scouting", self.route, &[(Role::Scout, point)], &pace, 0.0)?;
            if rows.iter().any(Row::finished_early) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn eager_limit(&mut self, scouted: &Scouted) -> Result<Option<Bytes>> {
        let (mut eager, mut waits) = (Bytes::ZERO, Bytes::kib(1).min(scouted.largest()));
        if !self.is_eager(eager, scouted)? {
            return Ok(None);
        }
        while self.is_eager(waits, scouted)? {
            if waits == scouted.largest() {
                return Ok(None);
            }
            (eager, waits) = (waits, Bytes(4 * waits.0).min(scouted.largest()));
        }
        while waits > eager + Bytes(1) {
            if self.session.is_late() {
                return Ok(None);
            }
            let middle = Bytes(eager.0.midpoint(waits.0));
            *(if self.is_eager(middle, scouted)? { &mut eager } else { &mut waits }) = middle;
        }
        Ok(Some(eager))
    }

    /// Halves the bracket around each bend for as long as a jump shows in it. Both ends are timed
    /// again beside each middle, so that drift cannot mislead the search.
    fn bisect(&mut self, ladder: &[Observation], eager_limit: Option<Bytes>) -> Result<Vec<Bytes>> {
        let bends = boundaries(ladder, eager_limit, MOST_BENDS);
        let edges = std::iter::once(Bytes::ZERO)
            .chain(bends.iter().map(|bend| bend.1))
            .chain([Bytes(u64::MAX)]);
        let slope = |(from, to): (Bytes, Bytes)| {
            let own = ladder.iter().filter(|seen| (from..to).contains(&seen.size()));
            line_through(own, Kind::Pingpong).map_or(0.0, |line| line.slope.value)
        };
        let slopes = edges.tuple_windows().map(slope).collect_vec();
        let bracket = |(&(below, above), two): (&(Bytes, Bytes), &[f64])| Bracket {
            below,
            above,
            slopes: [two[0], two[1]],
        };
        let mut open = bends
            .iter()
            .zip(slopes.windows(2))
            .map(bracket)
            .filter(|b| Some(b.below) != eager_limit)
            .collect_vec();
        let mut jumps = eager_limit.map(|limit| limit + Bytes(1)).into_iter().collect_vec();

        let end = self.session.now() + self.budget * BISECTING_SHARE;
        while !open.is_empty() {
            let timed = self.pingpongs(&open.iter().flat_map(Bracket::sizes).collect_vec())?;
            if self.session.now() > self.deadline {
                break;
            }
            open.retain_mut(|bracket| {
                let three = bracket.sizes().map(|size| {
                    *timed.iter().find(|seen| seen.size() == size).expect("it was timed")
                });
                let is_exact = bracket.above == bracket.below + Bytes(1);
                let still_jumps = bracket.narrow(three);
                jumps.extend((is_exact && still_jumps).then_some(bracket.above));
                still_jumps && !is_exact
            });
            // When time runs short the largest sizes go first, since they cost the most.
            if self.session.now() > end {
                open.truncate(open.len() * 2 / 3);
            }
        }
        Ok(jumps.into_iter().sorted().collect())
    }
}

impl Bracket {
    fn sizes(&self) -> [Bytes; 3] {
        [self.below, Bytes(self.below.0.midpoint(self.above.0)), self.above]
    }

    /// Moves one end to the middle, and returns whether the ends differ by more than a slope.
    fn narrow(&mut self, [below, middle, above]: [Observation; 3]) -> bool {
        let step = |from: &Observation, to: &Observation, slope: f64| {
            (to.time - from.time - Micros(slope * (to.size() - from.size()).as_f64())).0.abs()
        };
        let jump = step(&below, &above, self.slopes[0]).max(step(&below, &above, self.slopes[1]));
        match step(&below, &middle, self.slopes[0]) <= step(&middle, &above, self.slopes[1]) {
            true => self.below = middle.size(),
            false => self.above = middle.size(),
        }
        jump > (LEAST_JUMP * below.time.0).max(1.5 * below.error.0.hypot(above.error.0))
    }
}
