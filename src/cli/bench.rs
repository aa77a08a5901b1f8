use std::path::PathBuf;
use std::process::ExitCode;

use bench_mpi::{Conductor, Stop};
use fits::{Summary, median};
use itertools::Itertools;

use super::common::{FormatArg, parse_share, print};
use super::launch::MeasureArg;
use super::points::PointsArg;
use super::progress::Console;
use super::results::invocation;
use crate::measure::{Session, default_route, provenance};
use crate::measurements::{Point, Role, Row};
use crate::run_folder::{Notes, RunFolder};
use crate::table::{Table, rounded};
use crate::{Bytes, Error, Rank, Result, Time, row};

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
    if let Some(table) = args.measure.launch(|conductor| measure(conductor, &args, &points))? {
        print(|out| table.write(args.format.format, out))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn measure(conductor: &mut Conductor, args: &Args, points: &[Point]) -> Result<Table> {
    let ranks = conductor.hosts().len() as u32;
    let route = match args.pair.as_deref() {
        None => default_route(conductor),
        Some(&[a, b]) if a != b && a.max(b) < ranks => {
            crate::measure::Route::between(conductor, [Rank(a), Rank(b)])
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
    let (mut run, warnings) = provenance(conductor, &route, args.measure.seed);
    run.iter().for_each(|(key, value)| eprintln!("{key}: {value}"));
    warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    run.extend(invocation());

    let mut folder =
        args.out.as_deref().map(|out| RunFolder::claim(Some(out), args.force)).transpose()?;
    let notes = Notes { run, warnings, pins: Vec::new() };
    let mut console =
        Console::new(folder.as_mut().map(|folder| folder.start_recording(&notes)).transpose()?);
    let mut session = Session::new(conductor, &mut console, args.measure.seed, args.measure.check);
    let budget = args.budget.unwrap_or((TIME_PER_POINT * points.len() as f64).max(LEAST_BUDGET));
    let pace =
        session.pace(args.count.map_or(Stop::EachAlone, Stop::AfterMessages), budget, u32::MAX);
    let planned = points.iter().map(|&point| (Role::Fit, point)).collect_vec();
    let rows = session.sweep("measuring", &route, &planned, &pace, args.precision)?;
    folder.as_mut().map_or(Ok(()), RunFolder::finish_recording)?;
    Ok(summarize(route.class, points, rows))
}

fn summarize(class: &str, points: &[Point], rows: Vec<Row>) -> Table {
    let columns = [
        "series",
        "pattern",
        "size_bytes",
        "window",
        "delay_us",
        "time_us",
        "ack",
        "peers",
        "asked_delay_us",
        "error_us",
        "low_us",
        "high_us",
        "min_us",
        "p95_us",
        "samples",
        "bandwidth_mb_s",
        "class",
    ];
    let by_point = rows.into_iter().into_group_map_by(|row| row.point);
    let row = |p: &Point| {
        let rows = by_point.get(p)?;

        let delay = median(rows.iter().map(|row| row.delay.0))?;
        // Every digit is kept, so that a fit of these rows equals one of the samples.
        let Summary { median: time, error, low, high, min, p95, count } =
            Summary::of(&rows.iter().map(|row| row.time.0).collect_vec())?;
        let bandwidth = rounded(p.size.as_f64() / time, 6);
        Some(row![
            class,
            p.pattern,
            p.size,
            p.window,
            delay,
            time,
            p.ack,
            p.peers,
            p.delay.us(),
            error,
            low,
            high,
            min,
            p95,
            count,
            bandwidth,
            class
        ])
    };
    Table::new(&columns, points.iter().filter_map(row))
}
