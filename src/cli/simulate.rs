use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use bench_mpi::launcher::{self, Launch};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::common::{CalibrationArg, FormatArg, print};
use super::replay::{self, Output};
use super::simulate_plots::{delay_against_load, topology};
use super::simulate_tables::{self, Results, Tables, View};

use crate::report::Plot;
use crate::scenario::{LoadArgs, Study};
use crate::sim::{Report, State, Sweep};
use crate::table::Table;
use crate::{Error, Result, files};

/// Simulate a whole network under load, and find its bottleneck
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wormcal simulate myrinet-2000 --topology fattree:8x8x4 --traffic hotspot:0.05 --load 0.1
  wormcal simulate ideal --topology mesh:8x8 --size exp:1000 --load 0.02:0.18:0.02 --out mesh
  wormcal simulate ideal --scenario examples/scenario.toml --format json
  wormcal simulate myrinet-2000 --topology fattree:4x4x1 --trace examples/halo.goal")]
pub struct Args {
    #[command(flatten)]
    calibration: CalibrationArg,
    #[command(flatten)]
    format: FormatArg,
    #[command(flatten)]
    view: View,
    #[command(flatten)]
    out: OutArg,
    /// How many runs of a sweep go on at once [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    load: LoadArgs,
}

#[derive(clap::Args)]
pub struct OutArg {
    /// Also write the whole tables and the plots to this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Replace the results in that folder
    #[arg(long, requires = "out")]
    force: bool,
}

const FEW_PER_FLOW: u64 = 20;

pub fn run(mut args: Args) -> Result<ExitCode> {
    args.load = args.load.resolved()?;
    if !args.load.trace.is_empty() {
        let output = Output { format: args.format.format, view: &args.view, out: &args.out };
        return replay::simulate(&args.calibration, args.load, output);
    }
    let study = prepare(&args);
    let reports = match launcher::detect().filter(|launch| launch.processes != Some(1)) {
        Some(launch) => over_ranks(&study, launch)?,
        None => Some(sweep(&study, true)?.run()?),
    };
    let Some(reports) = reports else { return Ok(ExitCode::SUCCESS) };
    let study = study?;
    let results = Results { study: &study, reports: &reports };
    study.scenario.notes.iter().for_each(|note| eprintln!("note: {note}"));
    print(|out| simulate_tables::write(&results, &args.view, args.format.format, out))?;
    warn(&reports);
    if let Some(folder) = &args.out.out {
        let delay = Plot::of("delay".into(), &delay_against_load(&reports))?;
        let cables = Plot::of("topology".into(), &topology(&results))?;
        save(folder, &results, &args.view, &[delay, cables])?;
    }
    Ok(ExitCode::SUCCESS)
}

fn prepare(args: &Args) -> Result<Study> {
    let calibration = args.calibration.read()?;
    let study = args.load.clone().study(&calibration, args.calibration.class.as_deref())?;
    args.view.check_without_trace()?;
    args.out.claim()?;
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = args.threads.map_or(cores, |threads| cores.min(threads.into()));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build_global();
    pool.map_err(|error| {
        Error::new(format!("cannot start threads: {error}"), "give fewer --threads")
    })?;
    Ok(study)
}

impl OutArg {
    pub fn claim(&self) -> Result<()> {
        self.out.as_ref().map_or(Ok(()), |folder| check_folder(folder, self.force))
    }
}

fn check_folder(folder: &Path, force: bool) -> Result<()> {
    let error = if folder.exists() && !folder.is_dir() {
        Error::new("it is not a folder", "give another --out")
    } else if !force && folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        Error::new("it is not empty", "give another --out, or --force to replace any results in it")
    } else {
        return std::fs::create_dir_all(folder).map_err(|error| files::write_error(folder, error));
    };
    Err(error.in_file(folder.display()))
}

pub fn progress(is_shown: bool) -> ProgressBar {
    let style = ProgressStyle::with_template("simulating {wide_bar} {percent}%, {eta} left");
    let progress = if is_shown { ProgressBar::no_length() } else { ProgressBar::hidden() };
    progress.with_style(style.expect("the template is valid")).with_finish(ProgressFinish::AndClear)
}

fn sweep(study: &Result<Study>, shows_progress: bool) -> Result<Sweep<'_>> {
    Ok(Sweep { study: study.as_ref().map_err(Error::clone)?, progress: progress(shows_progress) })
}

#[cfg(feature = "mpi")]
fn over_ranks(study: &Result<Study>, launch: Launch) -> Result<Option<Vec<Report>>> {
    use bench_mpi::Transport;

    let mut mpi = super::launch::start_mpi(launch)?;
    Sweep::run_over(sweep(study, mpi.rank().0 == 0), &mut mpi)
}

#[cfg(not(feature = "mpi"))]
fn over_ranks(_: &Result<Study>, launch: Launch) -> Result<Option<Vec<Report>>> {
    Err(super::launch::built_without_mpi(launch))
}

fn warn(reports: &[Report]) {
    if reports.iter().any(|report| report.delay.messages < FEW_PER_FLOW * report.flows.len() as u64)
    {
        eprintln!(
            "warning: flows had under {FEW_PER_FLOW} messages each, so their figures and the channels' are mostly chance; give more --packets"
        );
    }
    for report in reports {
        let at = report.load.map_or(String::new(), |load| format!("at load {} ", load.0));
        match report.state {
            State::Steady => {}
            State::Unsettled => eprintln!(
                "warning: {at}the delay was still drifting, so its interval is too narrow; give more --packets"
            ),
            State::Overloaded => eprintln!(
                "warning: {at}the network is overloaded: queues grow without bound, so there is no mean delay"
            ),
        }
    }
}

pub fn save(folder: &Path, results: &impl Tables, view: &View, plots: &[Plot]) -> Result<()> {
    let tables = ["summary", "flows", "channels"].into_iter().zip(results.whole_tables(view));
    save_files(folder, &tables.collect::<Vec<_>>(), plots)
}

pub fn save_files(folder: &Path, tables: &[(&str, Table)], plots: &[Plot]) -> Result<()> {
    for (name, table) in tables {
        files::replace(&folder.join(name).with_extension("csv"), &table.csv())?;
    }
    Plot::save_all(plots, folder, true)?;
    eprintln!("wrote the tables and plots to {}", folder.display());
    Ok(())
}
