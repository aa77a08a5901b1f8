//! `simulate --trace` and `analyze --trace`.

use std::process::ExitCode;

use bench_mpi::launcher;

use super::analyze::Check;
use super::common::{CalibrationArg, print};
use super::replay_tables::Results;
use super::simulate::OutArg;
use super::simulate_tables::View;
use super::{launch, replay_plots};

use crate::replay::{Outcome, Replay};
use crate::scenario::{Cluster, LoadArgs};
use crate::table::Format;
use crate::trace::Trace;
use crate::{Bytes, Result};

/// An analysis stands if its mean delay and run time are this close to the simulated ones.
const AGREEMENT: f64 = 0.1;

pub struct Output<'a> {
    pub format: Format,
    pub view: &'a View,
    pub out: &'a OutArg,
}

pub fn prepare(calibration: &CalibrationArg, load: LoadArgs) -> Result<(Trace, Cluster)> {
    launch::alone(launcher::detect(), "--trace")?;
    load.replay(&calibration.read()?, calibration.class.as_deref())
}

pub fn simulate(calibration: &CalibrationArg, load: LoadArgs, output: Output) -> Result<ExitCode> {
    let (trace, cluster) = prepare(calibration, load)?;
    output.out.claim()?;
    let replay = Replay::new(&trace, &cluster);
    let outcome = replay.simulate()?;
    report(&Results { replay, outcome: &outcome, analysis: None }, output)
}

pub fn analyze(
    calibration: &CalibrationArg,
    load: LoadArgs,
    check: Check,
    output: Output,
) -> Result<ExitCode> {
    let (trace, cluster) = prepare(calibration, load)?;
    output.out.claim()?;
    let replay = Replay::new(&trace, &cluster);
    // Nothing in a trace tells beforehand whether its bursts fall into a rhythm.
    let check = || (check != Check::Never).then(|| replay.simulate()).transpose();
    let (analytic, check) = rayon::join(|| replay.analyze(), check);
    let (check, analytic) = (check?, analytic?);
    let overruling = check.as_ref().filter(|check| !agrees(&analytic, check));
    match (&check, overruling) {
        (None, _) => {}
        (_, None) => eprintln!("note: a simulation checked the analysis, which stands"),
        _ => eprintln!(
            "note: a simulation checked the analysis and differs, so the figures are its own"
        ),
    }
    let (outcome, analysis) = (overruling.unwrap_or(&analytic), Some((&analytic, check.as_ref())));
    report(&Results { replay, outcome, analysis }, output)
}

fn agrees(analytic: &Outcome, simulated: &Outcome) -> bool {
    let figures = |outcome: &Outcome| {
        [outcome.total.mean_delay().unwrap_or_default().0, outcome.run_time.us()]
    };
    figures(analytic)
        .into_iter()
        .zip(figures(simulated))
        .all(|(a, s)| (a - s).abs() <= AGREEMENT * s)
}

fn report(results: &Results, output: Output) -> Result<ExitCode> {
    let notes = notes(results.replay.cluster, results.outcome.largest);
    notes.iter().for_each(|note| eprintln!("note: {note}"));
    print(|out| results.write(output.view, output.format, &notes, out))?;
    if let Some(folder) = &output.out.out {
        super::simulate::save_files(
            folder,
            &results.whole_tables(output.view),
            &replay_plots::all(results)?,
        )?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn notes(cluster: &Cluster, largest: Bytes) -> Vec<String> {
    let note = format!(
        "messages of up to {largest} lie outside the calibrated range, so their costs are extrapolated"
    );
    let is_extrapolated = largest > Bytes::ZERO && !cluster.class.was_measured_at(largest);
    cluster.notes.iter().cloned().chain(is_extrapolated.then_some(note)).collect()
}
