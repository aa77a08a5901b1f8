use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bench_mpi::{Conductor, Stop};
use fits::{Summary, median};
use itertools::Itertools;

use super::common::{FormatArg, parse_share, print};
use super::interrupt::Rescue;
use super::launch::MeasureArg;
use super::points::PointsArg;
use super::progress::{Console, point_to};
use super::results::invocation;
use crate::measure::{Recorder, Route, Session, default_route, provenance};
use crate::measurements::{self, Point, Role, Row, Series};
use crate::run_folder::{Notes, RunFolder};
use crate::table::{Table, rounded};
use crate::{Bytes, Error, Micros, Rank, Result, Time, row};

const TIME_PER_POINT: Time = Time::from_ms(17);
const LEAST_BUDGET: Time = Time::from_ms(200);
/// Checking gives each message of a window a buffer of its own.
const MOST_CHECKED: Bytes = Bytes::mib(4096);

/// Time ping-pongs or streams, and print the median of each point
///
/// Under mpirun or srun it measures that job's network, and otherwise TCP loopback.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mpirun -np 2 wormcal bench --pattern pingpong --max-size 1MiB
  wormcal bench --pattern stream --sizes 8,1KiB --window 1,4,16 --delay 0,5us")]
pub struct Args {
    #[command(flatten)]
    format: FormatArg,
    /// Also keep every sample, as it is taken, in this run folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace a result that is already in that folder
    #[arg(long, requires = "out")]
    force: bool,
    #[command(flatten)]
    points: PointsArg,
    #[command(flatten)]
    measure: MeasureArg,
    /// Time this many messages or round trips at each point, rounded up to whole windows
    #[arg(long, conflicts_with_all = ["budget", "precision"], value_parser = clap::value_parser!(u32).range(1..=1_000_000_000))]
    count: Option<u32>,
    /// The time that the points share [default: 17ms for each, and at least 200ms]
    #[arg(long)]
    budget: Option<Time>,
    /// Stop a point once the 95% interval of its median is within this
    #[arg(long, default_value = "0.5%", value_parser = parse_share)]
    precision: f64,
    /// The sending and the receiving rank [default: a pair on two nodes, if there is one]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pair: Option<Vec<u32>>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let points = args.points.points()?;
    if args.measure.check
        && points.iter().any(|point| {
            point.size.0 * u64::from(point.window.max(2 * point.peers)) > MOST_CHECKED.0
        })
    {
        return Err(Error::new(
            format!("checking a window would take over {MOST_CHECKED}"),
            "use a smaller --window or size",
        ));
    }
    args.measure.launch(|conductor| measure(conductor, &args, &points))?;
    Ok(ExitCode::SUCCESS)
}

/// The samples so far, where a rescue can reach them.
#[derive(Default)]
struct Samples {
    rows: Vec<Row>,
    disturbed: HashMap<Point, u32>,
}

struct Collector<'a> {
    console: Console<'a>,
    samples: &'a Mutex<Samples>,
}

fn open(samples: &Mutex<Samples>) -> MutexGuard<'_, Samples> {
    samples.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Recorder for Collector<'_> {
    fn record(&mut self, series: &Series) -> Result<()> {
        open(self.samples).rows.extend(&series.rows);
        self.console.record(series)
    }

    fn progress(&mut self, step: &str, done: f64) {
        self.console.progress(step, done);
    }

    fn disturbed(&mut self, point: Point) {
        *open(self.samples).disturbed.entry(point).or_default() += 1;
    }

    fn doubt(&mut self, reason: Option<String>) -> Result<()> {
        self.console.doubt(reason)
    }
}

fn route(conductor: &Conductor, args: &Args, points: &[Point]) -> Result<Route> {
    let ranks = conductor.hosts().len() as u32;
    let route = match args.pair.as_deref() {
        None => default_route(conductor),
        Some(&[a, b]) if a != b && a.max(b) < ranks => {
            Route::between(conductor, [Rank(a), Rank(b)])
        }
        Some(_) => {
            return Err(Error::new(
                "--pair does not name two ranks of this job",
                format!("give two of 0 to {}, such as 0,1", ranks - 1),
            ));
        }
    };
    if let Some(point) = points.iter().find(|point| point.peers as usize >= route.ranks.len()) {
        let problem = format!(
            "{} peers need {} ranks, and there are {}",
            point.peers,
            point.peers + 1,
            route.ranks.len()
        );
        return Err(Error::new(problem, "start more ranks without --pair, or lower --peers"));
    }
    Ok(route)
}

fn measure(conductor: &mut Conductor, args: &Args, points: &[Point]) -> Result<()> {
    let route = route(conductor, args, points)?;
    let folder =
        args.out.as_deref().map(|out| RunFolder::claim(Some(out), args.force)).transpose()?;
    let (mut run, warnings) = provenance(conductor, &route, args.measure.seed);
    run.iter().for_each(|(key, value)| eprintln!("{key}: {value}"));
    warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    run.extend(invocation());
    let notes = Notes { run, warnings, pins: Vec::new() };
    let mut recording = folder.as_ref().map(|folder| folder.start_recording(&notes)).transpose()?;

    let samples = Arc::new(Mutex::new(Samples::default()));
    let print_table = {
        let (samples, points, format) = (samples.clone(), points.to_vec(), args.format.format);
        move || {
            let table = summarize(route.class, &points, &open(&samples));
            print(|out| table.write(format, out))
        }
    };
    let kept_in = recording.as_ref().map(|recording| recording.folder().to_owned());
    let print_early = print_table.clone();
    let rescue = Rescue::new(move || {
        kept_in.as_deref().inspect(|folder| point_to(folder));
        eprintln!("warning: the run had not finished, so some points have few samples or none");
        // The run is ending for another reason, which is the one to report.
        let _ = print_early();
    });

    let mut collector = Collector { console: Console::new(recording.as_mut()), samples: &samples };
    let mut session =
        Session::new(conductor, &mut collector, args.measure.seed, args.measure.check);
    let budget = args.budget.unwrap_or((TIME_PER_POINT * points.len() as f64).max(LEAST_BUDGET));
    let pace =
        session.pace(args.count.map_or(Stop::EachAlone, Stop::AfterMessages), budget, u32::MAX);
    let planned = points.iter().map(|&point| (Role::Fit, point)).collect_vec();
    session.sweep("measuring", &route, &planned, &pace, args.precision)?;
    let doubt = session.doubt();
    drop(collector);
    if let Some((folder, recording)) = folder.zip(recording) {
        folder.finish_recording(recording, &notes.doubting(doubt.clone()))?;
    }
    rescue.dismiss();
    print_table()?;
    if let Some(doubt) = doubt {
        eprintln!(
            "warning: the times are unreliable: {doubt}. The column `disturbed` shows which."
        );
    }
    Ok(())
}

fn summarize(class: &str, points: &[Point], samples: &Samples) -> Table {
    let columns = measurements::columns(&[
        "asked_delay_us",
        "error_us",
        "low_us",
        "high_us",
        "min_us",
        "p95_us",
        "samples",
        "disturbed",
        "bandwidth_mb_s",
        "class",
    ]);
    let by_point = samples.rows.iter().into_group_map_by(|row| row.point);
    let row = |point: &Point| {
        let rows = by_point.get(point)?;
        let delay = median(rows.iter().map(|row| row.delay.0))?;
        // Every digit is kept, so that a fit of these rows equals one of the samples.
        let Summary { median: time, error, low, high, min, p95, count } =
            Summary::of(&rows.iter().map(|row| row.time.0).collect_vec())?;
        let disturbed = samples.disturbed.get(point).unwrap_or(&0);
        let bandwidth = rounded(point.size.as_f64() / time, 6);
        let first = measurements::first_cells(class, point, Micros(delay), Micros(time));
        let later =
            row![point.delay.us(), error, low, high, min, p95, count, disturbed, bandwidth, class];
        Some([first, later].concat())
    };
    Table::new(&columns, points.iter().filter_map(row))
}
