//! `wormcal analyze`: a network under load by queueing analysis.

use std::process::ExitCode;

use itertools::Itertools;

use super::analyze_tables::Results;
use super::common::{CalibrationArg, FormatArg, print};
use super::simulate::{self, OutArg};
use super::simulate_tables::View;
use super::{analyze_plot, simulate_tables};
use crate::analysis::{Analysis, Doubt, Finding, Method, Origin, Saturation};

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

pub fn run(mut args: Args) -> Result<ExitCode> {
    args.load = args.load.resolved()?;
    if !args.load.trace.is_empty() {
        if args.method != Method::default() {
            return Err(crate::Error::new(
                "traces have one method of their own",
                "leave --method out",
            ));
        }
        let output =
            super::replay::Output { format: args.format.format, view: &args.view, out: &args.out };
        return super::replay::analyze(&args.calibration, args.load, args.check, output);
    }
    args.view.check_without_trace()?;
    let calibration = args.calibration.read()?;
    let mut study = args.load.study(&calibration, args.calibration.class.as_deref())?;
    args.out.claim()?;
    let (findings, saturation) = findings(&mut study, args.method, Checks::Both(args.check))?;
    let results = Results { study: &study, findings: &findings, saturation, method: args.method };
    print(|out| simulate_tables::write(&results, &args.view, args.format.format, out))?;
    findings.iter().for_each(|finding| explain(finding, &results));
    if let Some(folder) = &args.out.out {
        let plot = report::Plot::of("delay".into(), &analyze_plot::delay_against_load(&results))?;
        simulate::save(folder, &results, &args.view, &[plot])?;
    }
    Ok(ExitCode::SUCCESS)
}

/// What is simulated beside the analysis.
#[derive(Clone, Copy, PartialEq)]
pub enum Checks {
    /// The loads and the saturation load, briefly.
    Both(Check),
    /// Every load, for as long as `simulate` would.
    Loads,
}

/// Analyses each load, and simulates those that `checks` asks for.
pub fn findings(
    study: &mut Study,
    method: Method,
    checks: Checks,
) -> Result<(Vec<Finding>, Option<Saturation>)> {
    study.scenario.notes.iter().for_each(|note| eprintln!("note: {note}"));
    study.check_size()?;
    let analysis = Analysis::new(&study.scenario, method)?;
    let mut saturation = analysis.saturation()?;
    let finding = |&load| {
        let estimate = analysis.at(load, saturation)?;
        let doubts = analysis.doubts(&estimate, saturation);
        Ok(Finding::new(estimate, doubts))
    };
    let mut findings: Vec<Finding> = study.loads.iter().map(finding).collect::<Result<_>>()?;
    let Checks::Both(check) = checks else {
        simulate_some(study, &mut findings, |_| true)?;
        return Ok((findings, saturation));
    };
    if let Some(saturation) = &mut saturation {
        check_saturation(&analysis, &findings, saturation, check, study.seed);
    }
    let (given, longer) = (study.packets, analysis.longer_check_packets());
    study.packets = given.or(Some(analysis.check_packets()));
    simulate_some(study, &mut findings, |finding| check.applies(&finding.doubts))?;
    if given.is_none() {
        study.packets = Some(longer);
        simulate_some(study, &mut findings, Finding::has_rough_check)?;
    }
    Ok((findings, saturation))
}

/// There is a finding for each of the study's loads.
fn simulate_some(
    study: &mut Study,
    findings: &mut [Finding],
    is_chosen: impl Fn(&Finding) -> bool,
) -> Result<()> {
    let chosen = findings.iter().positions(is_chosen).collect_vec();
    if chosen.is_empty() {
        return Ok(());
    }
    let loads = chosen.iter().map(|&index| study.loads[index]).collect();
    let all = std::mem::replace(&mut study.loads, loads);
    let reports = Sweep { study, progress: simulate::progress(true) }.run()?;
    study.loads = all;
    chosen.into_iter().zip(reports).for_each(|(index, report)| findings[index].check_with(report));
    Ok(())
}

impl Check {
    fn applies(self, doubts: &[Doubt]) -> bool {
        self == Check::Always || self == Check::Auto && !doubts.is_empty()
    }
}

fn check_saturation(
    analysis: &Analysis,
    findings: &[Finding],
    saturation: &mut Saturation,
    check: Check,
    seed: u64,
) {
    let mut doubts = analysis.doubts_under_load();
    let is_near = findings.iter().any(|finding| finding.doubts.contains(&Doubt::NearSaturation));
    doubts.extend(is_near.then_some(Doubt::NearSaturation));
    saturation.simulated =
        check.applies(&doubts).then(|| analysis.simulated_saturation(seed)).flatten();
    let (why, analytic) = (reasons(&doubts), significant(saturation.load.0, 3));
    match (saturation.simulated, saturation.origin()) {
        (None, _) if doubts.is_empty() => {}
        (None, _) if check == Check::Never => {
            eprintln!("warning: the saturation load may be far off{why}; drop --check never")
        }
        (None, _) => eprintln!(
            "warning: the saturation load may be far off{why}, and no short simulation can check it here; try `wormcal simulate` at loads around {analytic}"
        ),
        (Some(_), Origin::Analysis) => {
            eprintln!("note: a simulation checked the saturation load{why}, which stands")
        }
        (Some(_), Origin::Simulation) => eprintln!(
            "note: a simulation checked the saturation load{why} and differs from {analytic}, so the figure is its own"
        ),
    }
}

/// In brackets, to follow a claim.
fn reasons(doubts: &[Doubt]) -> String {
    if doubts.is_empty() { String::new() } else { format!(" ({})", doubts.iter().join("; ")) }
}

fn explain(finding: &Finding, results: &Results) {
    let at = finding.estimate.load.map_or(String::new(), |load| format!("at load {} ", load.0));
    let why = reasons(&finding.doubts);
    match (finding.check(), finding.origin()) {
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
            let limit = results.saturation.map(|saturation| saturation.reported());
            let limit = limit.filter(|&limit| finding.estimate.load >= Some(limit));
            let limit = limit
                .map_or(String::new(), |limit| format!(" from load {}", significant(limit.0, 3)));
            eprintln!(
                "warning: {at}the network is past saturation, so there is no mean delay: {place} is full{limit}"
            );
        }
    }
}
