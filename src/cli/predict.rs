use std::process::ExitCode;

use clap::parser::ValueSource;
use clap::{ArgMatches, Command};
use itertools::iproduct;

use super::common::{CalibrationArg, FormatArg, print};
use super::points::PointsArg;
use crate::measurements::{Ack, Pattern, Point};
use crate::observations::Kind;
use crate::table::{Table, rounded};
use crate::{Result, row};

/// Print what the model expects `bench` to measure
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wormcal predict calibration.toml --pattern stream --sizes 8,64KiB --window 1,16
  wormcal predict calibration.toml --pattern stream --sizes 4KiB --window 4 --peers 7")]
#[command(mut_arg(PEERS, |peers| peers.help(
    "The senders of a fan-in or the receivers of a fan-out, or without those the streams that contend for one receiver; may be a list"
)))]
pub struct Args {
    #[command(flatten)]
    calibration: CalibrationArg,
    #[command(flatten)]
    format: FormatArg,
    // Before the points, which take the values away.
    #[command(flatten)]
    peers: GivenPeers,
    #[command(flatten)]
    points: PointsArg,
}

const PEERS: &str = "peers";

/// The values of --peers, unless they are only the default for fans.
struct GivenPeers(Vec<u32>);

impl clap::FromArgMatches for GivenPeers {
    fn from_arg_matches(matches: &ArgMatches) -> clap::error::Result<GivenPeers> {
        let is_given = matches.value_source(PEERS) == Some(ValueSource::CommandLine);
        let values = matches.get_many(PEERS).filter(|_| is_given);
        Ok(GivenPeers(values.into_iter().flatten().copied().collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> clap::error::Result<()> {
        GivenPeers::from_arg_matches(matches).map(|peers| *self = peers)
    }
}

impl clap::Args for GivenPeers {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

const COLUMNS: [&str; 10] = [
    "series",
    "pattern",
    "size_bytes",
    "window",
    "delay_us",
    "time_us",
    "ack",
    "peers",
    "bandwidth_mb_s",
    "extrapolated",
];

pub fn run(mut args: Args) -> Result<ExitCode> {
    let (class, machine) = args.calibration.load()?;
    // Logs of osu_bw and its like say nothing about acknowledging each message.
    if class.lacks(Kind::Window) && !class.lacks(Kind::Batch) {
        args.points.ack.get_or_insert(Ack::End);
    }
    if machine.switch.credit.is_some() {
        eprintln!("note: switch.credit_us is left out of these times; `wormcal simulate` uses it");
    }
    let mut points = args.points.points()?;
    let is_fan = |point: &Point| matches!(point.pattern, Pattern::FanIn | Pattern::FanOut);
    if !args.peers.0.is_empty() && !points.iter().any(is_fan) {
        points = iproduct!(args.peers.0, &points).map(|(peers, &p)| Point { peers, ..p }).collect();
    }
    let row = |p: &Point| {
        let time_us = match p.peers > 1 && !is_fan(p) {
            true => crate::analysis::contending_streams(&machine, p)?.0,
            false => machine.predict(p).expect("the model covers these patterns").0,
        };
        let bandwidth = rounded(p.size.as_f64() / time_us, 6);
        let extrapolated = class.extrapolates(p);
        Ok(row![
            "predicted",
            p.pattern,
            p.size,
            p.window,
            p.delay.us(),
            rounded(time_us, 9),
            p.ack,
            p.peers,
            bandwidth,
            extrapolated
        ])
    };
    let rows: Vec<_> = points.iter().map(row).collect::<Result<_>>()?;
    let table = Table::new(&COLUMNS, rows);
    print(|out| table.write(args.format.format, out))?;
    Ok(ExitCode::SUCCESS)
}
