//! What the scans of round-robin outputs cost a header. It does not depend on the load.

use super::cargo::FlowCargo;
use super::fabric::Fabric;
use super::moments::ratio;
use super::symmetry::TurnKind;

#[derive(Clone, Copy, Default)]
pub struct Scan {
    /// The mean time that an idle output takes to reach a header.
    pub idle: f64,
    /// The share of that which passes, under load, while a scan further on comes round.
    pub hidden: f64,
    /// For a header right behind another: the part of a whole scan that none further on hides.
    pub exposed: f64,
    /// The longest scan from here on, which they all start at once.
    longest: f64,
}

/// By kind of turn.
pub fn scans(fabric: &Fabric, cargoes: &[FlowCargo]) -> Vec<Scan> {
    let (kinds, is_in_step) = (&fabric.kinds, cargoes.iter().all(|cargo| cargo.remote.is_in_step));
    let mut scans: Vec<Scan> = Vec::with_capacity(kinds.turns.len());
    for kind in &kinds.turns {
        let whole = fabric.scan(kinds.channels[kind.output].example);
        let idle = (whole - in_step(fabric, kind, is_in_step) * fabric.scan_step) / 2.0;
        let mut scan = Scan { idle, exposed: whole, ..Scan::default() };
        for &(next, share) in &kind.next {
            let (ahead, again) = (scans[next].longest, share * kinds.turns[next].share);
            scan.longest += again * ahead;
            scan.exposed -= again * ahead.min(whole);
            scan.hidden += again * (1.0 - (1.0 - ratio(ahead, whole)).max(0.0).powi(2));
        }
        scans.push(Scan { longest: scan.longest.max(whole), ..scan });
    }
    scans
}

/// The chance that the output ticks in step with the one that the header came through.
fn in_step(fabric: &Fabric, turn: &TurnKind, is_in_step: bool) -> f64 {
    let kinds = &fabric.kinds;
    let input = turn.input.map(|input| &kinds.channels[input]);
    match input.filter(|input| kinds.leaves_switch(input)) {
        None => 0.0,
        Some(_) if is_in_step => 1.0,
        Some(input) => {
            turn.mass.rate
                / (input.mass.rate + kinds.channels[turn.output].mass.rate - turn.mass.rate)
        }
    }
}
