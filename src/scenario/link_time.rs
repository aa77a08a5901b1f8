//! What a load is a share of.

use strum::VariantArray;

use super::{Pace, Sizes, Workload};
use crate::model::{Machine, Stage};
use crate::network::Network;
use crate::{Bytes, Error, Micros, Result};

const QUANTILES: usize = 256;
/// Keeps sums of times far from the end of the clock.
const LONGEST_MESSAGE: Micros = Micros(4.0 * 3600e6);
const MOST_PACKETS_IN_MESSAGE: u64 = 1 << 20;

pub(super) fn of_flows(
    network: &Network,
    machine: &Machine,
    workload: &Workload,
    notes: &mut Vec<String>,
) -> Result<Vec<Micros>> {
    let slowness = network.graph().links().iter().map(|link| link.slowness).fold(1.0, f64::max);
    let mut times = Vec::with_capacity(workload.flows.len());
    let mut previous: Option<(&Sizes, Micros)> = None;
    for flow in &workload.flows {
        let time = match previous {
            Some((size, time)) if *size == flow.size => time,
            _ => {
                for machine in workload.local.iter().chain([machine]) {
                    check_bounds(network, machine, &flow.size, slowness)?;
                }
                link_time(machine, &flow.size, notes)
            }
        };
        if time == Micros(0.0) && matches!(flow.pace, Pace::Weight(_) | Pace::Load(_)) {
            let problem = "these messages take no time, so a load gives them no rate";
            return Err(Error::new(
                problem,
                "give a larger --size, or a --spacing such as exp:1us",
            ));
        }
        previous = Some((&flow.size, time));
        times.push(time);
    }
    Ok(times)
}

fn link_time(machine: &Machine, sizes: &Sizes, notes: &mut Vec<String>) -> Micros {
    let atoms = sizes.law.atoms(QUANTILES);
    let per_byte = |value: f64| machine.costs(sizes.at(value))[Stage::Wire].per_byte;
    let payload: Micros =
        atoms.iter().map(|&(v, p)| per_byte(v) * (p * v * sizes.mean_bytes)).sum();
    if payload > Micros(0.0) {
        return payload;
    }
    let note = "these messages have no time per byte on the wire, so the load is a share of the \
        rate of their slowest stage";
    if !notes.iter().any(|known| known == note) {
        notes.push(note.into());
    }
    atoms.iter().map(|&(value, p)| slowest_stage(machine, sizes.at(value)) * p).sum()
}

fn slowest_stage(machine: &Machine, size: Bytes) -> Micros {
    use Stage::*;
    let stages = [SendOverhead, Gap, SendDma, Wire, ReceiveDma, ReceiveOverhead];
    Micros(stages.iter().map(|&stage| total(machine, stage, size).0).fold(0.0, f64::max))
}

/// The time that a whole message spends in one stage.
fn total(machine: &Machine, stage: Stage, size: Bytes) -> Micros {
    let line = machine.costs(size)[stage];
    let packets = (machine.packets.split(size).0 + 1) as f64;
    let header = if stage == Stage::Wire { machine.packets.header } else { Bytes::ZERO };
    match stage {
        Stage::SendDma | Stage::Wire | Stage::ReceiveDma => {
            line.at(header) * packets + line.per_byte * size.as_f64()
        }
        _ => line.at(size),
    }
}

fn check_bounds(network: &Network, machine: &Machine, sizes: &Sizes, slowness: f64) -> Result<()> {
    if machine.packets.split(sizes.at(1.0)).0 >= MOST_PACKETS_IN_MESSAGE {
        let problem = format!("a message would have over {MOST_PACKETS_IN_MESSAGE} packets");
        return Err(Error::new(problem, "give a smaller --size"));
    }
    let (largest, switch) = (sizes.at(sizes.law.ceiling()), machine.switch);
    let stages: Micros = Stage::VARIANTS.iter().map(|&stage| total(machine, stage, largest)).sum();
    let length = (largest + machine.packets.header).as_f64();
    let credit_rounds = length / switch.buffer.as_f64().max(1.0);
    let stalls = switch.credit.map_or(Micros(0.0), |credit| (credit + switch.hop) * credit_rounds);
    let switching = (switch.scan_step + switch.hop) * network.channels().len() as f64;
    if (stages + stalls) * slowness + switching > LONGEST_MESSAGE {
        let problem = format!("a message of {largest} could take hours");
        return Err(Error::new(problem, "check the units of the sizes, the costs and the switch"));
    }
    Ok(())
}
