//! The waits of packets when every input has at most one header, which bounds them however full
//! the channels are. One step of an iteration, since the rates depend on the waits in turn.

use crate::analysis::cargo::FlowCargo;
use crate::analysis::fabric::{Contention, Fabric, Passage};
use crate::analysis::moments::{Moments, ratio};
use crate::analysis::neighbours::excluded;
use crate::analysis::scans::scans;

/// `waits` has the last step's mean wait at every turn, and gets this one's.
pub fn step(fabric: &Fabric, cargoes: &[FlowCargo], waits: &mut [f64]) -> Contention {
    let (scans, excluded) = (scans(fabric, cargoes), excluded(fabric, cargoes));
    // The chance that a packet is followed by another of its message.
    let again =
        1.0 - cargoes.len() as f64 / cargoes.iter().map(|cargo| cargo.remote.packets).sum::<f64>();
    let kinds = &fabric.kinds;
    let mut onward = vec![Moments::default(); kinds.turns.len()];
    let mut passages = vec![Passage::nothing(); kinds.turns.len()];
    let (mut holding, mut pressure) = (Vec::new(), Vec::new());
    let before = |turn: usize| waits[kinds.turns[turn].example];
    // The share of the time that each channel was held, before this step.
    let mut earlier = vec![0.0; kinds.turns.len()];
    let mut was_held = vec![0.0; kinds.channels.len()];
    for (index, turn) in kinds.turns.iter().enumerate() {
        earlier[index] =
            turn.next.iter().map(|&(next, share)| share * (before(next) + earlier[next])).sum();
    }
    let occupancy = |turn: usize| kinds.turns[turn].mass.drain().mean + earlier[turn];
    for (held, channel) in was_held.iter_mut().zip(&kinds.channels) {
        let loads = channel
            .inputs
            .iter()
            .map(|&(t, count)| count * kinds.turns[t].mass.rate * occupancy(t));
        *held = loads.sum::<f64>().min(1.0);
    }
    for channel in &kinds.channels {
        let (mut work, mut rivals) = (Moments::default(), Vec::new());
        for &(turn, count) in &channel.inputs {
            let kind = &kinds.turns[turn];
            onward[turn] = kind.next.iter().map(|&(next, share)| onward[next] * share).sum();
            let own = if kind.next.is_empty() { kind.mass.drain() } else { kind.transfer };
            let held = own.then(onward[turn]);
            work += held * (count * kind.mass.rate);
            let rate = kind.mass.rate.min(ratio(1.0, before(turn) + held.mean));
            rivals.push((turn, count, held, rate));
        }

        for &(turn, ..) in &rivals {
            let kind = &kinds.turns[turn];
            let Some(input) = kind.input else { continue };
            // A packet right behind another finds the next holder at its start.
            let follows = was_held[input] * (kind.share + (1.0 - kind.share) * again);
            let scan = follows * scans[turn].exposed + (1.0 - follows) * scans[turn].idle;
            let (mut mean, mut load) = (scan, 0.0);
            for &(rival, count, held, rate) in &rivals {
                let share =
                    (count - f64::from(rival == turn)) * rate * held.mean * (1.0 - excluded[turn]);
                mean += share
                    * (before(rival) + follows * held.mean + (1.0 - follows) * held.residual());
                load += share;
            }
            mean += channel.other_lanes.square / 2.0;
            // Waits are as even as holding times where the output is always contested.
            let spread = 1.0
                + (1.0 - follows)
                    * (ratio(2.0, load.clamp(0.05, 1.0)) - 1.0)
                    * (1.0 - load).clamp(0.0, 1.0);
            let wait = Moments::with_exponential_tail(mean, mean * mean * spread);
            passages[turn] = Passage { wait, claim: mean, switches: 1.0, ..Passage::nothing() };
            onward[turn] = wait.then(onward[turn]);
        }
        holding.push(work * channel.mass.rate.recip());
        pressure.push(work.mean);
    }
    for (wait, kind) in waits.iter_mut().zip(&kinds.of_turn) {
        *wait = kind.map_or(0.0, |kind| (*wait + passages[kind].claim) / 2.0);
    }
    for (passage, kind) in passages.iter_mut().zip(&kinds.turns) {
        let mean = waits[kind.example];
        (passage.wait, passage.claim) = (passage.wait.stretched(ratio(mean, passage.claim)), mean);
    }
    Contention { passages, holding, pressure }
}
