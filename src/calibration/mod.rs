//! `calibration.toml`: the only description of a machine.

mod file;
mod parameter;

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use file::{FILE_NAME, PRESETS};
pub use parameter::{Cost, Parameter, Standing};

use crate::measurements::Point;
use crate::model::{self, Arbitration, Costs, Machine, Packets, Term};
use crate::observations::Kind;
use crate::{Bytes, Error, Micros, Result};

/// The version of the file format.
pub const VERSION: u32 = 1;

/// The key in `[run]` that says why the measurements cannot be trusted.
pub(crate) const UNRELIABLE: &str = "unreliable";

/// The costs that a class or a regime states.
pub type CostTable = BTreeMap<Term, Parameter<Cost>>;

/// The whole file. docs/formats.md describes each key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Calibration {
    /// The version of the file format.
    pub version: u32,
    /// What qualifies these numbers, each with its remedy.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// How the measurements were made.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub run: BTreeMap<String, String>,
    /// What all classes share.
    #[serde(default)]
    pub switch: Switch,
    /// The first is the default.
    #[serde(rename = "class")]
    pub classes: Vec<Class>,
}

/// How every switch of the network behaves.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Switch {
    /// How an output chooses among the inputs that want it.
    pub arbitration: Parameter<Arbitration>,
    /// The time that a round-robin output takes from one input to the next.
    pub scan_step_us: Parameter<Cost>,
    /// A header's time through one switch.
    #[serde(skip_serializing_if = "Parameter::is_absent")]
    pub hop_us: Parameter<Cost>,
    /// How many inputs an output scans.
    #[serde(skip_serializing_if = "Parameter::is_absent")]
    pub inputs: Parameter<u32>,
    /// The buffer at each input.
    #[serde(skip_serializing_if = "Parameter::is_absent")]
    pub buffer_bytes: Parameter<Bytes>,
    /// How long freed buffer space takes to become known upstream.
    #[serde(skip_serializing_if = "Parameter::is_absent")]
    pub credit_us: Parameter<Cost>,
}

/// Paths that behave alike, such as all those through one switch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Class {
    /// What `--class` selects it by.
    pub name: String,
    /// How many switches its paths cross.
    pub switches: u32,
    /// The smallest and largest size measured; predictions outside are extrapolated.
    pub measured_bytes: Option<[Bytes; 2]>,
    /// Likewise, the experiments that were fitted.
    pub measured_experiments: Option<Vec<Kind>>,
    /// The most payload in one packet.
    #[serde(skip_serializing_if = "Parameter::is_absent")]
    pub mtu_bytes: Parameter<Bytes>,
    /// What each packet adds on the wire.
    #[serde(skip_serializing_if = "Parameter::is_absent")]
    pub header_bytes: Parameter<Bytes>,
    /// The most wire time that a shaped link saves up while it is idle.
    #[serde(skip_serializing_if = "Parameter::is_absent")]
    pub burst_us: Parameter<Cost>,
    /// The largest message that does not wait for its receive.
    #[serde(skip_serializing_if = "Parameter::is_absent")]
    pub eager_limit_bytes: Parameter<Bytes>,
    /// These hold in every regime that does not state its own.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub costs: CostTable,
    /// By rising size. With none, `costs` hold for all sizes.
    #[serde(rename = "regime", skip_serializing_if = "Vec::is_empty")]
    pub regimes: Vec<Regime>,
}

/// A range of message sizes with costs of its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Regime {
    /// With `low`, the regime begins somewhere in `low..=value`.
    pub from_bytes: Parameter<Bytes>,
    /// The time of two messages that cross over that of one way alone. Only replays use it.
    #[serde(default, skip_serializing_if = "Parameter::is_absent")]
    pub duplex: Parameter<Cost>,
    /// The sums of stages that were measured directly. They inform the reader; no evaluator uses them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub measured: BTreeMap<String, Parameter<Cost>>,
    /// Those that differ from the class's.
    #[serde(default)]
    pub costs: CostTable,
}

impl Default for Class {
    fn default() -> Class {
        Class {
            name: "network".into(),
            switches: 1,
            measured_bytes: None,
            measured_experiments: None,
            mtu_bytes: Parameter::default(),
            header_bytes: Parameter::default(),
            burst_us: Parameter::default(),
            eager_limit_bytes: Parameter::default(),
            costs: CostTable::new(),
            regimes: Vec::new(),
        }
    }
}

impl Calibration {
    /// Why the measurements behind it cannot be trusted, if they cannot.
    pub fn doubt(&self) -> Option<&str> {
        self.run.get(UNRELIABLE).map(String::as_str)
    }

    /// The class of that name, or the default one.
    pub fn class(&self, name: Option<&str>) -> Result<&Class> {
        let wanted = |class: &&Class| name.is_none_or(|name| class.name.eq_ignore_ascii_case(name));
        self.classes.iter().find(wanted).ok_or_else(|| {
            let names = self.classes.iter().map(|class| &class.name).join(", ");
            let problem = format!("the calibration has no class '{}'", name.unwrap_or_default());
            Error::new(problem, format!("give --class one of: {names}"))
        })
    }

    /// The numbers of one class. What has no value costs nothing.
    pub fn machine(&self, class: &Class) -> Machine {
        let whole_range = [Regime::default()];
        let regimes = if class.regimes.is_empty() { &whole_range[..] } else { &class.regimes };
        let micros = |cost: &Parameter<Cost>| Micros(cost.value.unwrap_or_default().0);
        Machine {
            packets: Packets {
                mtu: class.mtu_bytes.value,
                header: class.header_bytes.value.unwrap_or_default(),
                burst: micros(&class.burst_us),
            },
            eager_limit: class.eager_limit_bytes.value,
            regimes: regimes.iter().map(|regime| class.resolve(regime)).collect(),
            switch: model::Switch {
                arbitration: self.switch.arbitration.value.unwrap_or_default(),
                scan_step: micros(&self.switch.scan_step_us),
                hop: micros(&self.switch.hop_us),
                inputs: self.switch.inputs.value.unwrap_or(1),
                buffer: self.switch.buffer_bytes.value.unwrap_or_default(),
                credit: self.switch.credit_us.value.map(|cost| Micros(cost.0)),
            },
            switches: class.switches,
        }
    }
}

impl Class {
    /// A regime's own entry for the term, or else the class's.
    pub fn cost<'a>(&'a self, regime: &'a Regime, term: Term) -> Option<&'a Parameter<Cost>> {
        regime.costs.get(&term).or(self.costs.get(&term))
    }

    /// Whether the point lies outside the sizes or the experiments that were fitted.
    pub fn extrapolates(&self, point: &Point) -> bool {
        !self.was_measured_at(point.size) || Kind::of(point).is_some_and(|kind| self.lacks(kind))
    }

    /// Whether the size lies in the range that was fitted. Without a range, any does.
    pub fn was_measured_at(&self, size: Bytes) -> bool {
        self.measured_bytes.is_none_or(|[smallest, largest]| (smallest..=largest).contains(&size))
    }

    /// Whether it was fitted to measurements, and none was of this kind.
    pub fn lacks(&self, kind: Kind) -> bool {
        self.measured_experiments.as_ref().is_some_and(|kinds| !kinds.contains(&kind))
    }

    fn resolve(&self, regime: &Regime) -> model::Regime {
        let from = regime.from_bytes.value.unwrap_or_default();
        let value = |term| self.cost(regime, term).and_then(|cost| cost.value).unwrap_or_default();
        model::Regime {
            from,
            earliest_from: regime.from_bytes.low.unwrap_or(from),
            duplex: regime.duplex.value.map(|ratio| ratio.0),
            costs: Costs::from_fn(|term| term.unit() * value(term).0),
        }
    }
}
