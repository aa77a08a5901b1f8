use std::process::ExitCode;

use super::common::{CalibrationArg, FormatArg, print};
use super::points::PointsArg;
use crate::measurements::{Ack, Point};
use crate::observations::Kind;
use crate::table::{Table, rounded};
use crate::{Result, row};

/// Print what the model expects `bench` to measure
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  wormcal predict calibration.toml --pattern stream --sizes 8,64KiB --window 1,16"
)]
pub struct Args {
    #[command(flatten)]
    calibration: CalibrationArg,
    #[command(flatten)]
    format: FormatArg,
    #[command(flatten)]
    points: PointsArg,
    /// Streams that contend for one receiver; the time is each one's, from a closed queueing network
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=64))]
    senders: Option<u32>,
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
    let row = |p: &Point| {
        let time_us = match args.senders {
            Some(senders) => crate::analysis::contending_streams(&machine, p, senders)?.0,
            None => machine.predict(p).expect("the model covers these patterns").0,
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
    let rows: Vec<_> = args.points.points()?.iter().map(row).collect::<Result<_>>()?;
    let table = Table::new(&COLUMNS, rows);
    print(|out| table.write(args.format.format, out))?;
    Ok(ExitCode::SUCCESS)
}
