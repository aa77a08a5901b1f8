//! `wormcal verify` on a scenario: the analysis beside the simulator, across loads.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;

use super::analyze::{Checks, findings};
use super::analyze_plot::delay_against_load;
use super::analyze_tables::Results;
use super::common::{CalibrationArg, print};
use super::simulate::OutArg;
use super::simulate_tables::{figure, time};
use crate::analysis::{Analysis, Finding, Method};

use crate::report::Plot;
use crate::scenario::{Load, LoadArgs, Study};
use crate::table::{Format, Table, rounded};
use crate::{Error, Result, files, logs, row};

/// Shares of the saturation load: those tried by default, and those judged by the tolerance and
/// by twice that.
const SHARES: [f64; 9] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9];
const MODERATE: f64 = 0.61;
const HEAVY: f64 = 0.81;

#[derive(clap::Args)]
#[group(id = "loaded")]
// Logs have a --window too, and `verify` hands that one on.
#[command(mut_arg("flow_window", |window| window.long("flow-window").hide(true)))]
#[command(next_help_heading = "Analysis against simulation, given --topology or --scenario")]
pub struct Args {
    /// The analysis to compare [default: backlog]
    #[arg(long, value_enum, ignore_case = true)]
    method: Option<Method>,
    #[command(flatten)]
    out: OutArg,
    #[command(flatten)]
    load: LoadArgs,
}

impl Args {
    /// Whether any of these flags is given.
    pub fn is_given(&self) -> bool {
        self.method.is_some() || self.out.out.is_some() || !self.load.is_empty()
    }

    pub fn run(
        mut self,
        (source, files, options): (&CalibrationArg, &[PathBuf], &logs::Options),
        format: Format,
        tolerance: f64,
    ) -> Result<ExitCode> {
        if !files.is_empty() {
            return Err(Error::new(
                "both measurements and a scenario are given",
                "verify one at a time",
            ));
        }
        self.load.window = self.load.window.or(options.window.and_then(NonZeroU32::new));
        let method = self.method.unwrap_or_default();
        let mut study = self.load.study(&source.read()?, source.class.as_deref())?;
        self.out.claim()?;
        spread_loads(&mut study, method)?;
        let (findings, saturation) = findings(&mut study, method, Checks::Loads)?;
        let results = Results { study: &study, findings: &findings, saturation, method };
        let verdicts: Vec<_> =
            findings.iter().map(|finding| passes(finding, &results, tolerance)).collect();
        let (table, passed) = (table(&results, &verdicts), !verdicts.contains(&Some(false)));
        print(|out| table.write(format, out))?;
        let word = match (passed, verdicts.contains(&Some(true))) {
            (false, _) => "FAIL",
            (true, true) => "PASS",
            (true, false) => "no load was judged",
        };
        let percent = rounded(100.0 * tolerance, 3);
        eprintln!(
            "{word}: the mean delay may differ by {percent}% up to 60% of saturation, and twice that up to 80%, beyond the simulation's interval"
        );
        match &self.out.out {
            Some(folder) => {
                files::replace(&folder.join("comparison.csv"), &table.csv())?;
                Plot::save_all(
                    &[Plot::of("delay".into(), &delay_against_load(&results))?],
                    folder,
                    true,
                )?;
                eprintln!("wrote the table and the plot to {}", folder.display());
            }
            None => eprintln!("give --out DIR for the plot"),
        }
        Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn spread_loads(study: &mut Study, method: Method) -> Result<()> {
    if !study.has_given_loads {
        let saturation = Analysis::new(&study.scenario, method)?.saturation()?;
        if let Some(limit) =
            saturation.map(|saturation| saturation.load.0).filter(|&limit| limit > 0.0)
        {
            study.loads = SHARES.iter().map(|share| Load(rounded(share * limit, 3))).collect();
        }
    }
    Ok(())
}

fn share(finding: &Finding, results: &Results) -> Option<f64> {
    Some(finding.estimate.load?.0 / results.saturation?.load.0)
}

/// Absent where the load is too high to be judged.
fn passes(finding: &Finding, results: &Results, tolerance: f64) -> Option<bool> {
    let allowed = match share(finding, results) {
        Some(share) if share <= MODERATE => tolerance,
        Some(share) if share > HEAVY => return None,
        _ => 2.0 * tolerance,
    };
    let simulated = finding.check()?.delay;
    let are_both_overloaded = finding.estimate.delay.is_none() && simulated.mean_delay_us.is_none();
    Some(
        finding
            .error()
            .map_or(are_both_overloaded, |error| error.abs() <= allowed + finding.noise()),
    )
}

fn table(results: &Results, verdicts: &[Option<bool>]) -> Table {
    let row = |(finding, passed): (&Finding, &Option<bool>)| {
        let (estimate, check) = (&finding.estimate, finding.check().expect("all are checked"));
        row![
            estimate.load,
            share(finding, results).map(|share| rounded(share, 2)),
            time(estimate.delay.map(|delay| delay.mean())),
            time(check.delay.mean_delay_us),
            time(check.delay.half_width_us),
            finding.error().map(|error| rounded(100.0 * error, 2)),
            estimate.percentiles().map(|all| rounded(all[2].0, 3)),
            check.delay.p99_us.map(|p99| figure(p99.0)),
            passed,
        ]
    };
    let columns = [
        "load",
        "of_saturation",
        "analytic_us",
        "simulated_us",
        "half_width_us",
        "error_percent",
        "analytic_p99_us",
        "simulated_p99_us",
        "passed",
    ];
    Table::new(&columns, results.findings.iter().zip(verdicts).map(row))
}
