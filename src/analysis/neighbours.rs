//! Where else the rivals at an output meet each other.

use itertools::Itertools;

use super::cargo::FlowCargo;
use super::fabric::Fabric;
use super::moments::ratio;
use super::symmetry::{TurnKind, totals};
use super::turns::Turns;
use crate::scenario::Load;

/// A way that a smaller share of a turn's messages came by is not followed further back.
const RARE: f64 = 0.05;
const MOST_ROUTES: usize = 1 << 14;
/// In switches. Routes that part meet again soon, or not at all.
const MOST_BACK: u8 = 8;

/// For each kind of turn: a rival, another turn of its own input, the rival's turn to that same
/// output, and how many such squares there are.
pub fn squares(fabric: &Fabric) -> Vec<Vec<([usize; 3], f64)>> {
    let Fabric { turns, kinds, scenario, .. } = fabric;
    let mut leaving = vec![Vec::new(); scenario.network.channels().len()];
    for (turn, kind) in turns.all.iter().zip(&kinds.of_turn) {
        if let Some((input, kind)) = turn.input.zip(*kind) {
            leaving[input.index()].push((turn.output, kind));
        }
    }
    let of_kind = |kind: &TurnKind| {
        let own = &turns.all[kind.example];
        let others = own.input.map_or(&[][..], |input| &leaving[input.index()]);
        let rivals = turns.entering(own.output).filter(|&rival| rival != kind.example);
        let rivals = rivals.filter_map(|rival| turns.all[rival].input.zip(kinds.of_turn[rival]));
        let pairs = rivals.cartesian_product(others.iter().filter(|other| other.0 != own.output));
        totals(pairs.filter_map(|((input, rival), &(output, other))| {
            let across = kinds.of_turn[turns.find(&scenario.network, input, output)?]?;
            Some(([rival, other, across], 1.0))
        }))
    };
    kinds.turns.iter().map(of_kind).collect()
}

/// For each kind of turn, the share of its rivals that came through a channel which it holds too,
/// and so cannot be there at the same time. Routes part and meet again in trees of three levels.
pub fn excluded(fabric: &Fabric, cargoes: &[FlowCargo]) -> Vec<f64> {
    let hop = fabric.scenario.machine.switch.hop.0;
    let stored = cargoes.iter().map(|cargo| cargo.remote.slack + hop).sum();
    let packet = cargoes.iter().map(|cargo| cargo.remote.wire.mean / cargo.remote.packets).sum();
    // The share of the time for which a packet still holds a channel so many switches back.
    let spanned = |switches: f64| (1.0 - switches * ratio(stored, packet)).max(0.0);
    let Fabric { turns, kinds, .. } = fabric;
    let mut excluded = vec![0.0; kinds.turns.len()];
    let steps = turns.all.len() + fabric.scenario.network.channels().len();
    // By step: the rate of an output's messages through it, and the share of one input's.
    let (mut all, mut own) = (vec![0.0; steps], vec![0.0; steps]);
    let (routes, mut visits, mut ends) = (Routes::new(fabric), Vec::new(), Vec::new());
    for channel in &kinds.channels {
        for turn in turns.entering(channel.example).filter(|&turn| kinds.of_turn[turn].is_some()) {
            let start = visits.len();
            match &routes {
                Some(routes) => routes.trace(turns, turn, &mut visits),
                None => trace(turns, turn, (1.0, 1.0), &mut visits),
            }
            visits[start..].iter().for_each(|v| all[v.step] += turns.all[turn].mass.rate * v.share);
            ends.push((turn, start..visits.len()));
        }
        for (turn, range) in ends.drain(..) {
            let (visits, rate) = (&visits[range], turns.all[turn].mass.rate);
            visits.iter().for_each(|visit| own[visit.step] += visit.share);
            // Two routes share one channel more than turns, wherever they run together.
            let shared = visits.iter().map(|&Visit { step, share, back }| {
                let sign = if step < turns.all.len() { -1.0 } else { 1.0 };
                sign * share * (all[step] - rate * own[step]) * spanned(back)
            });
            let kind = kinds.of_turn[turn].expect("it has traffic");
            excluded[kind] = ratio(shared.sum(), channel.mass.rate - rate).clamp(0.0, 1.0);
            visits.iter().for_each(|visit| own[visit.step] = 0.0);
        }
        visits.drain(..).for_each(|visit| all[visit.step] = 0.0);
    }
    excluded
}

/// A turn or a channel that some of a turn's messages came through, so many switches back.
struct Visit {
    /// Channels are numbered after the turns.
    step: usize,
    share: f64,
    back: f64,
}

impl Visit {
    /// To a turn at a switch and to its input.
    fn both(turns: &Turns, turn: usize, share: f64, back: f64) -> impl Iterator<Item = Visit> {
        let steps = turns.all[turn].input.map(|input| [turn, turns.all.len() + input.index()]);
        steps.into_iter().flatten().map(move |step| Visit { step, share, back })
    }
}

/// The routes themselves, where they are few. Where a message came from then depends on where it goes.
struct Routes {
    /// Their turns, and their rates.
    all: Vec<(Vec<usize>, f64)>,
    /// By turn: its routes, and its place in each.
    through: Vec<Vec<(usize, usize)>>,
}

impl Routes {
    fn new(Fabric { scenario, turns, .. }: &Fabric) -> Option<Routes> {
        let workload = &scenario.workload;
        let listed: usize = workload.flows.iter().map(|flow| flow.to.targets.len()).sum();
        if listed > MOST_ROUTES || workload.flows.iter().any(|flow| flow.to.spread > 0.0) {
            return None;
        }
        let mut routes = Routes { all: Vec::new(), through: vec![Vec::new(); turns.all.len()] };
        for (index, flow) in workload.flows.iter().enumerate() {
            let rate = scenario.interval(index, Load(1.0)).map_or(1.0, |time| time.0.recip());
            for &(to, share) in &flow.to.targets {
                let [from, to] = [flow.from, to].map(|rank| workload.host(rank));
                let ways = [(from, to)].into_iter().chain(flow.window.map(|_| (to, from)));
                for (from, to) in ways.filter(|_| from != to) {
                    routes.add(turns.route(&scenario.network, from, to).collect(), rate * share);
                }
            }
        }
        Some(routes)
    }

    fn add(&mut self, route: Vec<usize>, rate: f64) {
        for (place, &turn) in route.iter().enumerate() {
            self.through[turn].push((self.all.len(), place));
        }
        self.all.push((route, rate));
    }

    fn trace(&self, turns: &Turns, turn: usize, visits: &mut Vec<Visit>) {
        let total: f64 = self.through[turn].iter().map(|&(route, _)| self.all[route].1).sum();
        for &(route, place) in &self.through[turn] {
            let (route, rate) = &self.all[route];
            for (back, &earlier) in (1..=MOST_BACK).zip(route[..=place].iter().rev()) {
                visits.extend(Visit::both(turns, earlier, ratio(*rate, total), back.into()));
            }
        }
    }
}

/// Goes back from turn to turn, as if each choice were independent of the later ones.
fn trace(turns: &Turns, turn: usize, (share, back): (f64, f64), visits: &mut Vec<Visit>) {
    let Some(input) = turns.all[turn].input else { return };
    visits.extend(Visit::both(turns, turn, share, back));
    for earlier in turns.entering(input) {
        let rate = turns.all[earlier].next.iter().find(|next| next.0 == turn).map_or(0.0, |n| n.1);
        let share = share * rate / turns.all[turn].mass.rate;
        if share >= RARE {
            trace(turns, earlier, (share, back + 1.0), visits);
        }
    }
}
