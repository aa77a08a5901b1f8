//! The switch that a scenario uses, and what in it was not measured.

use super::LoadArgs;
use crate::calibration::{Calibration, Class, Parameter};
use crate::model::{Arbitration, Machine};
use crate::{Micros, Result};

const SAME_NODE: &str = "same-node";

/// The class's machine, with the switch as the flags change it.
pub fn machine(args: &LoadArgs, calibration: &Calibration, class: &Class) -> Machine {
    let mut machine = calibration.machine(class);
    let switch = &mut machine.switch;
    switch.arbitration = args.arbitration.unwrap_or(switch.arbitration);
    switch.scan_step = args.scan_step.map_or(switch.scan_step, Micros::from);
    switch.hop = args.hop.map_or(switch.hop, Micros::from);
    switch.buffer = args.buffer.unwrap_or(switch.buffer);
    machine
}

/// The machine for ranks of one host.
pub fn local(args: &LoadArgs, calibration: &Calibration, class: &Class) -> Result<Option<Machine>> {
    let own = calibration.class(Some(SAME_NODE)).ok().filter(|own| own.name != class.name);
    let named =
        args.local_class.as_deref().map(|name| calibration.class(Some(name))).transpose()?;
    Ok(named.or(own).map(|class| calibration.machine(class)))
}

pub fn notes(
    args: &LoadArgs,
    calibration: &Calibration,
    class: &Class,
    uses_switch_locally: bool,
) -> Vec<String> {
    let switch = machine(args, calibration, class).switch;
    let unmeasured = unmeasured(args, calibration, class);
    let unmeasured_note = format!(
        "the calibration leaves the switch open, so it is assumed to have {}",
        unmeasured.join(", ")
    );
    [
        (
            class.switches == 0,
            "the calibrated path crosses no switch, so its costs stand in for a network's hosts and links, and the switches are not its own",
        ),
        (!unmeasured.is_empty(), &unmeasured_note),
        (
            args.hop.is_some() && class.switches > 0 && calibration.switch.hop_us.value.is_none() && class.measured_bytes.is_some(),
            "the calibrated latency already includes the switches that were measured, and --hop adds to it",
        ),
        (switch.arbitration == Arbitration::NoneOfThese, "the measured arbitration fits no known rule, and runs as FIFO"),
        (
            args.scan_step.is_some() && switch.arbitration != Arbitration::RoundRobin,
            "only round-robin scans, so the scan step has no effect",
        ),
        (
            uses_switch_locally,
            "ranks of one host talk through its switch; for shared memory, give --local-class",
        ),
    ]
    .into_iter()
    .filter(|(applies, _)| *applies)
    .map(|(_, note)| note.to_owned())
    .collect()
}

/// A calibration that was written, not measured, means it when it leaves out hop and buffer.
fn unmeasured(args: &LoadArgs, calibration: &Calibration, class: &Class) -> Vec<&'static str> {
    fn is_open<T>(parameter: &Parameter<T>, is_expected: bool) -> bool {
        parameter.value.is_none() && (is_expected || !parameter.is_absent())
    }
    let (switch, was_measured) = (&calibration.switch, class.measured_bytes.is_some());
    [
        (
            args.arbitration.is_none() && is_open(&switch.arbitration, true),
            "round-robin outputs (--arbitration)",
        ),
        (
            args.scan_step.is_none() && is_open(&switch.scan_step_us, true),
            "no scan time (--scan-step)",
        ),
        (args.hop.is_none() && is_open(&switch.hop_us, was_measured), "no time to cross (--hop)"),
        (
            args.buffer.is_none() && is_open(&switch.buffer_bytes, was_measured),
            "no buffers (--buffer)",
        ),
    ]
    .into_iter()
    .filter_map(|(is_assumed, what)| is_assumed.then_some(what))
    .collect()
}
