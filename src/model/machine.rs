//! Packets, regimes and the switch of one class of paths.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Costs, Part, Stage};
use crate::{Bytes, Micros};

/// One class of paths and its switches, as plain numbers.
#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    pub packets: Packets,
    /// Larger messages wait for their receive to be posted, and pay the handshake.
    pub eager_limit: Option<Bytes>,
    /// In rising order; the first starts at 0.
    pub regimes: Vec<Regime>,
    pub switch: Switch,
    /// How many switches the calibrated path crosses.
    pub switches: u32,
}

/// A range of sizes with costs of its own. It owns `from` and ends before the next one's.
#[derive(Clone, Debug, PartialEq)]
pub struct Regime {
    pub from: Bytes,
    /// The switch to this regime lies somewhere in `earliest_from..=from`.
    pub earliest_from: Bytes,
    pub costs: Costs,
    /// The time of two messages that cross over that of one alone, if it is known.
    pub duplex: Option<f64>,
}

/// How messages are cut into packets.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Packets {
    /// The most payload in one packet. Without it every message is one packet.
    pub mtu: Option<Bytes>,
    /// Crosses the wire with each packet, but not the DMA stages.
    pub header: Bytes,
    /// The most wire time that a shaped link saves up while it is idle.
    pub burst: Micros,
}

/// How every switch behaves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Switch {
    pub arbitration: Arbitration,
    /// η: the time a round-robin output takes to move from one input to the next.
    pub scan_step: Micros,
    /// The time a header takes to cross one switch.
    pub hop: Micros,
    /// How many inputs an output of the calibrated switch scans.
    pub inputs: u32,
    /// Room at each input. With none, a packet holds its whole path.
    pub buffer: Bytes,
    /// With flow control by credits, the time until the sender can reuse room that a byte has left.
    /// Bytes in flight then count against the buffer, and a small one limits the link's rate.
    pub credit: Option<Micros>,
}

/// How an output chooses among the inputs that wait for it.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Arbitration {
    #[default]
    RoundRobin,
    Fifo,
    /// The lowest port wins.
    FixedPriority,
    Random,
    /// Measured, and none of the rules above. It is simulated as FIFO.
    #[value(skip)]
    NoneOfThese,
}

impl Switch {
    /// One whole turn of an output over its inputs. Only round-robin scans.
    pub fn scan(&self) -> Micros {
        match self.arbitration {
            Arbitration::RoundRobin => self.scan_step * f64::from(self.inputs),
            _ => Micros(0.0),
        }
    }
}

impl Packets {
    /// How many full packets precede the last one, and that last one's payload.
    pub fn split(&self, size: Bytes) -> (u64, Bytes) {
        match self.mtu {
            Some(mtu) if size > mtu => {
                let full = (size.0 - 1) / mtu.0;
                (full, Bytes(size.0 - full * mtu.0))
            }
            _ => (0, size),
        }
    }
}

impl Machine {
    /// Whether a message of this size waits for its receive.
    pub fn is_rendezvous(&self, size: Bytes) -> bool {
        self.eager_limit.is_some_and(|limit| size > limit)
    }

    /// See [`Regime::duplex`].
    pub fn duplex(&self, size: Bytes) -> Option<f64> {
        self.regimes[self.regimes.partition_point(|regime| regime.from <= size) - 1].duplex
    }

    /// The same path as one switch whose outputs scan `inputs` inputs, for the simulator to run.
    /// Any other switches become latency.
    pub fn on_one_switch(&self, inputs: u32) -> Machine {
        let mut machine = Machine { switches: 1, ..self.clone() };
        let share = f64::from(self.switches.min(1));
        machine.switch.scan_step = self.switch.scan() * (share / f64::from(inputs));
        (machine.switch.hop, machine.switch.inputs) = (self.switch.hop * share, inputs);
        let others = (self.switch.hop + self.switch.scan() * 0.5)
            * f64::from(self.switches.saturating_sub(1));
        for regime in &mut machine.regimes {
            regime.costs[Stage::Latency.fixed()].0 += others.0;
        }
        machine
    }

    /// The costs for a message of this size. Where it is unknown which side of a boundary the
    /// size is on, they lie on the straight line between the ends of the two regimes.
    pub fn costs(&self, size: Bytes) -> Cow<'_, Costs> {
        let next = self.regimes.partition_point(|regime| regime.from <= size);
        let below = &self.regimes[next - 1].costs;
        match self.regimes.get(next) {
            Some(above) if size >= above.earliest_from => {
                Cow::Owned(self.between(below, above, size))
            }
            _ => Cow::Borrowed(below),
        }
    }

    fn between(&self, below: &Costs, above: &Regime, size: Bytes) -> Costs {
        let (start, end) = (above.earliest_from - Bytes(1), above.from);
        let share = (size - start).as_f64() / (end - start).as_f64();
        let mut costs = Costs::from_fn(|term| {
            // Each regime's bytes are counted at its own end of the range.
            let scale = |own: Bytes| {
                if term.part == Part::PerByte { own.as_f64() / size.as_f64() } else { 1.0 }
            };
            below[term] * ((1.0 - share) * scale(start)) + above.costs[term] * (share * scale(end))
        });
        // If the two have different slowest stages, their mix has none as slow as either.
        let slowest = |costs: &Costs, size| self.path().message(costs, size).slowest();
        let limit = slowest(below, start) * (1.0 - share) + slowest(&above.costs, end) * share;
        if slowest(&costs, size) < limit * 0.999 {
            (costs[Stage::Gap.fixed()], costs[Stage::Gap.per_byte()]) = (limit, Micros(0.0));
        }
        costs
    }
}
