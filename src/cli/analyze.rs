//! `wormcal analyze`: a network under load by queueing analysis.

use std::process::ExitCode;

use itertools::Itertools;

use super::analyze_tables::Results;
use super::common::{CalibrationArg, FormatArg, print};
use super::simulate::{self, OutArg};
use super::simulate_tables::View;
use super::{analyze_plot, simulate_tables};
use crate::analysis::{Analysis, Finding, Method, Origin, Saturation};
use crate::calibration::Calibration;
use crate::scenario::{LoadArgs, Study};
use crate::sim::{State, Sweep};
use crate::table::significant;
use crate::{Result, report};

/// Find a network's delays, saturation load and bottleneck by queueing analysis
///
/// Where the analysis is known to fail, a short simulation checks it. The Run flags apply to that.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wormcal analyze ideal --topology fattree:16x8x8 --size exp:1000 --load 0.15
  wormcal analyze myrinet-2000 --topology mesh:8x8 --size 4KiB --load 0.02:0.2:0.02 --check never
  wormcal analyze myrinet-2000 --topology crossbar:8 --traffic incast --window 4")]
pub struct Args {
    #[command(flatten)]
    calibration: CalibrationArg,
    #[command(flatten)]
    format: FormatArg,
    #[command(flatten)]
    view: View,
    #[command(flatten)]
    out: OutArg,
    /// How the waits for channels are found
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    method: Method,
    /// When to check the analysis with a short simulation
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    check: Check,
    #[command(flatten)]
    load: LoadArgs,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Check {
    /// Where the analysis is known to fail
    #[default]
    Auto,
    Always,
    Never,
}

const CHECK_PACKETS: f64 = 400_000.0;
const CHECK_MESSAGES_PER_FLOW: f64 = 500.0;
const MOST_CHECK_PACKETS: f64 = 4e6;

pub fn run(args: Args) -> Result<ExitCode> {
    let calibration = Calibration::load(&args.calibration.source)?;
    let mut study = args.load.study(&calibration, args.calibration.class.as_deref())?;
    args.out.claim()?;
    study.packets = study.packets.or(Some(check_packets(&study)));
    let (findings, saturation) = findings(&mut study, args.method, args.check)?;
    let results = Results { study: &study, findings: &findings, saturation, method: args.method };
    print(|out| simulate_tables::write(&results, &args.view, args.format.format, out))?;
    findings.iter().for_each(|finding| explain(finding, &results));
    if let Some(folder) = &args.out.out {
        let plot = report::Plot::of("delay".into(), &analyze_plot::delay_against_load(&results))?;
        simulate::save(folder, &results, &args.view, &[plot])?;
    }
    Ok(ExitCode::SUCCESS)
}

fn check_packets(study: &Study) -> u64 {
    let (machine, flows) = (&study.scenario.machine, &study.scenario.workload.flows);
    let packets =
        flows.iter().map(|flow| machine.packets.split(flow.size.at(1.0)).0 + 1).sum::<u64>();
    (packets as f64 * CHECK_MESSAGES_PER_FLOW).clamp(CHECK_PACKETS, MOST_CHECK_PACKETS) as u64
}

/// Analyses each load, and simulates those that `check` asks for. They stay as the study's loads.
pub fn findings(
    study: &mut Study,
    method: Method,
    check: Check,
) -> Result<(Vec<Finding>, Option<Saturation>)> {
    study.scenario.notes.iter().for_each(|note| eprintln!("note: {note}"));
    study.check_size()?;
    let analysis = Analysis::new(&study.scenario, method)?;
    let saturation = analysis.saturation()?;
    let finding = |&load| {
        let estimate = analysis.at(load, saturation)?;
        Ok(Finding { doubts: analysis.doubts(&estimate, saturation), estimate, check: None })
    };
    let mut findings: Vec<Finding> = study.loads.iter().map(finding).collect::<Result<_>>()?;
    let is_checked = |finding: &Finding| {
        check == Check::Always || check == Check::Auto && !finding.doubts.is_empty()
    };
    let checked = findings.iter().positions(is_checked).collect_vec();
    study.loads = checked.iter().map(|&index| study.loads[index]).collect();
    if !checked.is_empty() {
        let reports = Sweep { study, progress: simulate::progress(true) }.run()?;
        checked
            .into_iter()
            .zip(reports)
            .for_each(|(index, report)| findings[index].check = Some(report));
    }
    Ok((findings, saturation))
}

fn explain(finding: &Finding, results: &Results) {
    let at = finding.estimate.load.map_or(String::new(), |load| format!("at load {} ", load.0));
    let doubts = finding.doubts.iter().join("; ");
    let why = if doubts.is_empty() { doubts } else { format!(" ({doubts})") };
    match (&finding.check, finding.origin()) {
        (None, _) if why.is_empty() => {}
        (None, _) => eprintln!("warning: {at}the analysis may be far off{why}; drop --check never"),
        (Some(_), Origin::Analysis) => {
            eprintln!("note: {at}a simulation checked the analysis{why}, which stands")
        }
        (Some(_), Origin::Simulation) => {
            eprintln!(
                "note: {at}a simulation checked the analysis{why} and differs, so the figures are its own"
            );
        }
    }
    match finding.state() {
        State::Steady => {}
        State::Unsettled => {
            eprintln!("warning: {at}the simulated delay was still drifting; give more --packets")
        }
        State::Overloaded => {
            let place = finding.estimate.bottleneck.name(&results.study.scenario);
            let limit = results.saturation.filter(|_| finding.origin() == Origin::Analysis);
            let limit = limit.map_or(String::new(), |limit| {
                format!(" from load {}", significant(limit.load.0, 3))
            });
            eprintln!(
                "warning: {at}the network is past saturation, so there is no mean delay: {place} is full{limit}"
            );
        }
    }
}
