//! The switch's parameters, which tie the fits of the classes together.

use fits::Estimate;

use super::hypothesis::{Known, Scan};
use super::standing::{Described, NARROW, parameter};
use super::survey::Survey;
use super::{ClassData, Effort, Pins, arbitration};
use crate::Micros;
use crate::calibration::{Calibration, Class, Cost, Parameter, Standing, Switch, VERSION};
use crate::model::{Arbitration, Machine};
use crate::observations::Kind;

const LAUNCH: &str =
    "run one rank on each of four or more hosts of one switch, each with a core of its own";

pub fn fit_classes(
    data: &[ClassData],
    survey: Option<&Survey>,
    pins: &Pins,
) -> (Switch, Vec<Class>) {
    let mut switch = pinned_switch(pins);
    let crosses = |class: &ClassData| class.switches() > 0;
    // Pins describe the network, so they spare the paths inside a node if there are others.
    let none = Pins::default();
    let pins_for =
        |class: &ClassData| if crosses(class) || !data.iter().any(crosses) { pins } else { &none };
    let describe = |class: &ClassData, switch: &mut Switch, effort| {
        fit_class(class, switch, pins_for(class), effort)
    };

    if let Some(extra) = survey.and_then(Survey::extra_latency).filter(|_| pins.hop.is_none()) {
        // A farther path has two more switches, each with its hop and half a scan.
        let mut scanned = switch.clone();
        describe(&data[0], &mut scanned, Effort::Values);
        let half_scan = 0.5 * whole_scan(&scanned).0;
        let per_hop = |extra: f64| (extra / 2.0 - half_scan).max(0.0);
        // The other switches may scan fewer or more inputs than this one.
        let (low, high) = (per_hop(extra.low - half_scan), per_hop(extra.high + half_scan));
        let hop =
            parameter(Estimate { value: per_hop(extra.value), low, high }, Micros(1.0), NARROW);
        switch.hop_us = hop.noting("taking farther paths to cross two more switches");
    }
    let classes = data.iter().map(|class| describe(class, &mut switch, Effort::Standing)).collect();
    (switch, classes)
}

pub fn quick_machine(data: &ClassData, pins: &Pins) -> Machine {
    let mut switch = pinned_switch(pins);
    let classes = vec![fit_class(data, &mut switch, pins, Effort::Values)];
    let calibration = Calibration {
        version: VERSION,
        warnings: Vec::new(),
        run: Default::default(),
        switch,
        classes,
    };
    calibration.machine(&calibration.classes[0])
}

fn pinned_switch(pins: &Pins) -> Switch {
    fn pinned<T>(value: Option<T>, otherwise: &str) -> Parameter<T> {
        value.map_or_else(|| Parameter::not_identifiable(otherwise), Parameter::given)
    }
    Switch {
        arbitration: pinned(pins.arbitration, LAUNCH),
        scan_step_us: pinned(pins.scan_step.map(|step| Cost(step.0)), LAUNCH),
        hop_us: pinned(
            pins.hop.map(|hop| Cost(hop.0)),
            "counted in the latency; run on two or more hosts of each of two switches",
        ),
        inputs: pins.inputs.map(Parameter::given).unwrap_or_default(),
        credit_us: Parameter::default(),
        buffer_bytes: pinned(
            pins.buffer,
            "no experiment here shows it; pin it to simulate buffered inputs",
        ),
    }
}

fn whole_scan(switch: &Switch) -> Micros {
    let is_scanning = switch.arbitration.value.unwrap_or_default() == Arbitration::RoundRobin;
    let step = switch.scan_step_us.value.filter(|_| is_scanning).unwrap_or_default();
    Micros(step.0 * f64::from(switch.inputs.value.unwrap_or(1)))
}

/// Fits one class, and adds to `switch` what its races and fan-ins show.
fn fit_class(data: &ClassData, switch: &mut Switch, pins: &Pins, effort: Effort) -> Class {
    if let Some(race) = data.races.first() {
        if pins.arbitration.is_none() {
            let mtu = || ClassData { races: Vec::new(), ..data.clone() }.machine(pins).packets.mtu;
            switch.arbitration = arbitration::identify(&data.races, &data.seen, mtu);
        }
        if pins.inputs.is_none() {
            let assumed = Parameter::new(race.starts.len() as u32, Standing::Assumed);
            switch.inputs = assumed
                .noting("only these took part; pin switch.inputs to the number of ports less one");
        }
    }
    let rule = switch.arbitration.value;
    let mut known = Known::new(data, pins);
    if data.switches() > 0 {
        known.path.hop = Micros(switch.hop_us.value.unwrap_or_default().0);
        known.path.scan = whole_scan(switch);
        known.scan = match rule {
            _ if switch.scan_step_us.value.is_some() => Scan::Known,
            Some(Arbitration::RoundRobin) if data.has(Kind::FanIn) => Scan::Wanted,
            Some(Arbitration::RoundRobin) | None => Scan::Possible,
            Some(_) => Scan::Known,
        };
    }
    // Under fixed priority the last senders finish alone, so a fan-in shows no steady rate. Where
    // messages share the link, neither fan follows its formula.
    known.has_packets = !arbitration::is_fluid(&data.races, &data.seen);
    let is_unsteady = rule == Some(Arbitration::FixedPriority)
        || (data.races.is_empty() && effort == Effort::Values);
    let mut data = data.clone();
    data.seen.retain(|seen| match seen.kind {
        Kind::FanIn => known.has_packets && !is_unsteady,
        Kind::FanOut => known.has_packets,
        _ => true,
    });

    let Described { class, scan } = data.describe(&known, effort);
    match (known.scan, scan, rule) {
        (Scan::Wanted, Some(scan), _) => switch.scan_step_us = scan_step(scan, &switch.inputs),
        (_, _, Some(rule)) if rule != Arbitration::RoundRobin && pins.scan_step.is_none() => {
            switch.scan_step_us = Parameter::not_identifiable("only a round-robin output scans");
        }
        _ => {}
    }
    class
}

/// Timing shows the whole scan, so the step is only as certain as the number of inputs.
fn scan_step(scan: Estimate, inputs: &Parameter<u32>) -> Parameter<Cost> {
    let step = parameter(scan, Micros(f64::from(inputs.value.unwrap_or(1))), NARROW);
    match (inputs.standing, step.standing) {
        (Standing::Given, Standing::Fitted) => step,
        (Standing::Given, _) => {
            step.noting("the noise hides more; use a longer --budget, or more hosts of the switch")
        }
        _ => Parameter { standing: Standing::Bounded, low: Some(Cost(0.0)), ..step }
            .noting("with more inputs than took part, each step is shorter; pin switch.inputs"),
    }
}
