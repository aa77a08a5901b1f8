//! `wormcal verify` and `wormcal plot`: the same comparison, as a verdict and as pictures.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::common::{CalibrationArg, FormatArg, parse_share, print};
use crate::calibration::Calibration;
use crate::fit::survey::Survey;
use crate::fit::{self, ClassData, Pins};
use crate::report::{self, Plot, Report};
use crate::run_folder::{Notes, PLOTS};
use crate::table::Format;
use crate::verify::DEFAULT_TOLERANCE;
use crate::{Error, Result, logs, measurements};

/// Compare a calibration with measurements, by simulation and in closed form
///
/// Exits with 1 if the errors are past the tolerance.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wormcal verify runs/2027-01-02-120000
  wormcal verify calibration.toml osu_latency.out --tolerance 10%
  wormcal verify ideal --topology mesh:4x4 --size exp:1000 --out mesh")]
pub struct VerifyArgs {
    #[command(flatten)]
    format: FormatArg,
    /// The largest median error of ping-pongs; streams get twice that, and the 90th percentile three times
    #[arg(long, default_value = "5%", value_parser = parse_share)]
    tolerance: f64,
    /// Print every point rather than the errors of each group
    #[arg(long)]
    points: bool,
    #[command(flatten)]
    evidence: EvidenceArg,
    #[command(flatten)]
    loaded: Box<super::analyze_verify::Args>,
}

/// Draw measurements against the closed form and the simulator, as SVG and PNG
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wormcal plot runs/2027-01-02-120000
  wormcal plot calibration.toml osu_latency.out --out pictures")]
pub struct PlotArgs {
    /// Where to write them [default: the run folder's plots, or else ./plots]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace plots of other measurements that are already there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    evidence: EvidenceArg,
}

#[derive(clap::Args)]
struct EvidenceArg {
    #[command(flatten)]
    calibration: CalibrationArg,
    /// Measurements or logs to compare with [default: those of the calibration's run folder]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    options: logs::Options,
}

struct Evidence {
    calibration: Calibration,
    data: Vec<ClassData>,
    survey: Option<Survey>,
    pins: Pins,
    /// Why the measurements cannot be trusted, if they cannot.
    doubt: Option<String>,
}

impl EvidenceArg {
    fn folder(&self) -> &Path {
        let source = &self.calibration.source;
        if source.is_dir() { source } else { source.parent().unwrap_or(source) }
    }

    fn load(&self) -> Result<Evidence> {
        let calibration = self.calibration.read()?;
        let wanted = calibration.class(self.calibration.class.as_deref())?.name.clone();
        let own = [self.folder().join(measurements::FILE_NAME)];
        if self.files.is_empty() && !(own[0].exists() && self.calibration.source.exists()) {
            let remedy = "give a run folder, or add files of timings after the calibration: logs, or the saved output of `wormcal bench`";
            return Err(Error::new("there are no measurements beside it", remedy)
                .in_file(self.calibration.source.display()));
        }
        let files = if self.files.is_empty() { &own[..] } else { &self.files };
        let logs = super::import::read(files, &self.options)?;
        let (survey, mut data) = fit::sort(&logs.series);
        let is_described = |data: &ClassData| calibration.class(Some(&data.name)).is_ok();
        if !self.files.is_empty() {
            // Other measurements are all new to the calibration. Their classes have names of their own.
            if !data.iter().any(is_described)
                || (self.calibration.class.is_some() && data.len() == 1)
            {
                data.iter().skip(1).for_each(|class| {
                    eprintln!("warning: class '{}' of the measurements is not compared", class.name)
                });
                data.truncate(1);
                data.iter_mut().for_each(|class| class.name.clone_from(&wanted));
            }
            data.iter_mut().for_each(|class| class.unseen.append(&mut class.seen));
        }
        data.retain(|class| {
            is_described(class) && (self.calibration.class.is_none() || class.name == wanted)
        });
        let pins = Pins::parse(&Notes::beside(&own[0])?.pins)?;
        Ok(Evidence {
            calibration,
            data,
            survey,
            pins,
            doubt: Notes::of(files)?.doubt().or(logs.doubt),
        })
    }
}

impl Evidence {
    fn report(&self, tolerance: f64) -> Result<Report<'_>> {
        let mut report = Report::new(
            &self.calibration,
            &self.data,
            self.survey.as_ref(),
            &self.pins,
            tolerance,
        )?;
        if report.verdict.groups.is_empty() {
            return Err(Error::new(
                "no ping-pong or stream belongs to a class of this calibration",
                "check the files and --class",
            ));
        }
        report.verdict.doubt.clone_from(&self.doubt);
        Ok(report)
    }
}

pub fn verify(args: VerifyArgs) -> Result<ExitCode> {
    if args.loaded.is_given() {
        let EvidenceArg { calibration, files, options } = &args.evidence;
        return args.loaded.run((calibration, files, options), args.format.format, args.tolerance);
    }
    let evidence = args.evidence.load()?;
    let report = evidence.report(args.tolerance)?;
    let verdict = &report.verdict;
    let points = report
        .classes
        .iter()
        .flat_map(|class| class.verification.comparisons.iter().map(|c| (&*class.data.name, c)));
    let table = if args.points { report::comparisons(points) } else { verdict.table(false) };
    print(|out| match args.format.format {
        Format::Json if !args.points => writeln!(out, "{:#}", report.json()),
        Format::Table => {
            writeln!(out, "{}\n\n{}: {}", table.aligned(), verdict.word(), verdict.reason())
        }
        format => table.write(format, out),
    })?;
    Ok(if verdict.passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub fn plot(args: PlotArgs) -> Result<ExitCode> {
    let evidence = args.evidence.load()?;
    let plots = evidence.report(DEFAULT_TOLERANCE)?.plots()?;
    let is_own = args.evidence.files.is_empty();
    let folder = args
        .out
        .unwrap_or_else(|| if is_own { args.evidence.folder().join(PLOTS) } else { PLOTS.into() });
    // A run's own plots can always be drawn again; others there may be the only copy.
    let is_redrawing = is_own && folder == args.evidence.folder().join(PLOTS);
    Plot::save_all(&plots, &folder, args.force || is_redrawing)?;
    print(|out| {
        plots
            .iter()
            .flat_map(|plot| plot.paths(&folder))
            .try_for_each(|path| writeln!(out, "{}", path.display()))
    })?;
    Ok(ExitCode::SUCCESS)
}
