//! The points of the main sweep: those to fit, and others kept from the fit to check it.

use std::collections::BTreeSet;

use itertools::Itertools;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::Route;
use super::scout::{Scouted, ladder};
use crate::fit::arbitration::ONE_PACKET;
use crate::fit::{ClassData, class_names};
use crate::measurements::{Ack, Pattern, Point, Role};
use crate::model::{Machine, Stage};
use crate::observations::Kind;
use crate::sim::Random;
use crate::{Bytes, Micros, Time};

/// The fit sees only windows that are powers of two.
const UNSEEN_WINDOWS: [u32; 6] = [3, 5, 6, 12, 24, 48];
const CHECKS: usize = 36;
/// The longest that a window of messages should take, as a share of the class's budget.
const WINDOW_SHARE: f64 = 1.0 / 15_000.0;
/// Above this, eager messages that wait for a late receive may overflow a socket's buffer.
const LATE_BYTES: Bytes = Bytes::kib(64);
const WORST_GAPS: usize = 4;

pub struct Plan {
    pub points: Vec<(Role, Point)>,
    scouted: Scouted,
    senders: u32,
    can_exchange: bool,
    window_time: Time,
    /// All sizes in use, so that none is both fitted and checked.
    sizes: BTreeSet<Bytes>,
}

impl Plan {
    pub fn new(
        scouted: Scouted,
        route: &Route,
        is_real: bool,
        budget: Time,
        random: &mut Random,
    ) -> Plan {
        let senders = route.ranks.len() as u32 - 1;
        let edges = scouted.jumps.iter().flat_map(|&jump| [jump - Bytes(1), jump]);
        let sizes = ladder(scouted.largest(), 2).into_iter().chain(edges).sorted().collect_vec();
        let mut plan = Plan {
            points: Vec::new(),
            scouted,
            senders,
            // The built-in loopback blocks in a large send, so two that cross would never end. And
            // a simulated processor does no work beyond its stated costs.
            can_exchange: is_real && route.class != class_names::LOOPBACK,
            window_time: budget * WINDOW_SHARE,
            sizes: BTreeSet::new(),
        };
        sizes.into_iter().for_each(|size| plan.add_size(size));
        for index in 0..CHECKS {
            plan.add_checks(index, random);
        }
        plan
    }

    /// The largest window that the budget allows at this size.
    fn widest(&self, size: Bytes) -> u32 {
        1 << ((self.window_time / self.scouted.time(size)) as u32).clamp(4, 64).ilog2()
    }

    fn fan(pattern: Pattern, size: Bytes, peers: u32) -> Point {
        Point { peers, ..Point::new(pattern, size) }
    }

    /// Every experiment at one size. Neighbouring sizes take turns at the variants.
    fn add_size(&mut self, size: Bytes) {
        if size > self.scouted.largest() || !self.sizes.insert(size) {
            return;
        }
        let (one_way, widest, turn) =
            (self.scouted.time(size), self.widest(size), self.sizes.len());
        let late = (LATE_BYTES.0 / size.0.max(1)).clamp(1, 8) as u32;
        let mut points = vec![
            Point::pingpong(size),
            Point::stream(size, widest, Ack::End),
            Point::stream(size, [1, 2, 4][turn % 3], Ack::Each),
            Point::stream(size, widest.min([32, 8, 16][turn / 2 % 3]), Ack::Each),
            Point {
                delay: one_way * [1.2, 2.0][turn / 2 % 2],
                ..Point::stream(size, widest.min([4, 16][turn % 2]), Ack::Each)
            },
            Point {
                window: late,
                delay: one_way * f64::from(2 * late + 1),
                ..Point::new(Pattern::LateReceive, size)
            },
        ];
        // The rate hides the latency from the others, unless the link has rested.
        if one_way < self.scouted.burst * 4.0 {
            points.push(Point { delay: one_way * 1.2, ..Point::stream(size, 1, Ack::Each) });
        }
        if self.can_exchange && turn % 2 == 0 {
            points.push(Point::new(Pattern::Pingping, size));
        }
        if self.senders > 1 {
            points.push(Plan::fan(Pattern::FanOut, size, self.senders));
            points.push(Plan::fan(Pattern::FanIn, size, self.senders));
            points.push(Plan::fan(
                Pattern::FanIn,
                size,
                (2 + turn as u32 % 2).min(self.senders - 1),
            ));
        }
        self.points.extend(points.into_iter().unique().map(|point| (Role::Fit, point)));
    }

    /// One random size from the `index`th of equal stretches of the logarithmic range.
    fn add_checks(&mut self, index: usize, random: &mut Random) {
        let position = (index as f64 + random.random::<f64>()) / CHECKS as f64;
        let drawn = self.scouted.largest().as_f64().powf(position) as u64;
        let size =
            (drawn..).map(Bytes).find(|size| !self.sizes.contains(size)).expect("sizes do not end");
        if size > self.scouted.largest() {
            return;
        }
        self.sizes.insert(size);
        let affordable = &UNSEEN_WINDOWS
            [..UNSEEN_WINDOWS.partition_point(|&window| window <= self.widest(size))];
        let mut stream = || {
            Point::stream(
                size,
                *affordable.choose(random).expect("3 is always affordable"),
                Ack::Each,
            )
        };
        let (windowed, delayed) = (stream(), stream());
        let delay = self.scouted.time(size) * 0.25 * 12f64.powf(random.random());
        let mut points = vec![
            Point::pingpong(size),
            windowed,
            Point { delay: delay.max(Time::from_ps(1)), ..delayed },
        ];
        if self.senders > 1 {
            points.push(Plan::fan(
                Pattern::FanIn,
                size,
                random.random_range(self.senders.min(3)..=self.senders),
            ));
        }
        self.points.extend(points.into_iter().map(|point| (Role::Check, point)));
    }

    /// Adds sizes where a first fit is least sure: where it misses most, and around the MTU.
    pub fn refine(&mut self, data: &ClassData, machine: &Machine) {
        let pingpongs = data.seen.iter().filter(|seen| seen.kind == Kind::Pingpong).collect_vec();
        let miss = |index: usize| {
            let seen = pingpongs[index];
            (machine.predict(&seen.point).unwrap_or_default() - seen.time).0.abs()
                / seen.time.0.max(1e-9)
        };
        let doubt = |index: usize| {
            let (below, above) = (pingpongs[index].size(), pingpongs[index + 1].size());
            // Between two regimes, the doubt is how far they disagree.
            let unsure = machine
                .regimes
                .iter()
                .any(|regime| regime.from == above && regime.earliest_from < above);
            let middle = Bytes((below.as_f64() * above.as_f64()).sqrt() as u64);
            let side = |size: Bytes| machine.path().message(&machine.costs(size), middle).one_way.0;
            let disagreement = if unsure { (side(above) / side(below)).ln().abs() } else { 0.0 };
            (middle, (miss(index) + miss(index + 1)).max(disagreement))
        };
        let gaps = (0..pingpongs.len().saturating_sub(1))
            .map(doubt)
            .filter(|(middle, _)| !self.sizes.contains(middle));
        let worst = gaps
            .sorted_by(|a, b| b.1.total_cmp(&a.1))
            .take(WORST_GAPS)
            .map(|gap| gap.0)
            .collect_vec();
        worst.into_iter().for_each(|size| self.add_size(size));

        let Some(mtu) = machine.packets.mtu else { return };
        self.add_size(mtu);
        // Just past a whole packet, the time shows the last stage alone.
        let packets = [1.0, 1.1, 1.25, 1.5, 1.75, 2.0, 2.25, 2.5, 3.0]
            .map(|packets| (mtu.as_f64() * packets) as u64);
        // A first fit takes a round size near the MTU, and these close in on the true one.
        let near = [0.97, 0.985, 1.015, 1.03, 1.05].map(|packets| (mtu.as_f64() * packets) as u64);
        for size in packets.into_iter().flat_map(|size| [size, size + 1]).chain(near).map(Bytes) {
            if size <= self.scouted.largest() && self.sizes.insert(size) {
                self.points.push((Role::Fit, Point::pingpong(size)));
            }
        }
    }

    /// A size that is surely one packet, and a larger one that fills the output more easily: a whole
    /// packet, or else the smallest size at which the network outweighs the hosts.
    pub fn add_race_sizes(&mut self, machine: &Machine) -> Vec<Bytes> {
        let largest = machine.eager_limit.unwrap_or(Bytes::kib(64)).min(self.scouted.largest());
        let outweighs = |&size: &Bytes| {
            let costs = machine.costs(size);
            let hosts =
                costs[Stage::SendOverhead].at(size) + costs[Stage::ReceiveOverhead].at(size);
            machine.message(size).one_way > (hosts + machine.message(Bytes::ZERO).one_way) * 4.0
        };
        let powers = (10..17).map(|exponent| Bytes(1 << exponent));
        let size = machine
            .packets
            .mtu
            .or(powers.filter(|&size| size < largest).find(outweighs))
            .unwrap_or(largest);
        // A larger message is matched when its request arrives, which hides the order of the data.
        let size = size.min(largest);
        let sizes = [size.min(ONE_PACKET), size].into_iter().dedup().collect_vec();
        sizes.iter().for_each(|&size| self.add_size(size));
        sizes
    }

    /// Adds fan-ins of every width at the sizes where a scan would weigh most.
    pub fn refine_scan(&mut self, machine: &Machine) {
        let mut slower = machine.clone();
        slower.switch.scan_step = machine.switch.scan_step + Micros(1e-5);
        let weight = |point: &Point| {
            slower.predict(point).unwrap_or_default().0
                / machine.predict(point).unwrap_or_default().0
        };
        let unused =
            ladder(self.scouted.largest().min(machine.packets.mtu.unwrap_or(Bytes::mib(1))), 16)
                .into_iter()
                .filter(|size| !self.sizes.contains(size))
                .collect_vec();
        for peers in 2..=self.senders {
            let points = unused
                .iter()
                .map(|&size| Plan::fan(Pattern::FanIn, size, peers))
                .filter(|point| weight(point) > 1.0);
            let best = points.sorted_by(|a, b| weight(b).total_cmp(&weight(a))).take(8);
            self.points.extend(best.map(|point| (Role::Fit, point)));
        }
    }
}
