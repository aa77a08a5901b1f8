use std::process::ExitCode;

use itertools::iproduct;

use super::common::{CalibrationArg, FormatArg, print};
use super::points::PointsArg;
use crate::measurements::{Ack, Pattern, Point, columns, first_cells};
use crate::observations::Kind;
use crate::table::{Table, rounded};
use crate::{Micros, Result, row};

/// Print what the model expects `bench` to measure
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wormcal predict calibration.toml --pattern stream --sizes 8,64KiB --window 1,16
  wormcal predict calibration.toml --pattern stream --sizes 4KiB --window 4 --peers 7")]
pub struct Args {
    #[command(flatten)]
    calibration: CalibrationArg,
    #[command(flatten)]
    format: FormatArg,
    #[command(flatten)]
    points: PointsArg,
}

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
    if !args.points.peers.is_empty() && !points.iter().any(is_fan) {
        points =
            iproduct!(args.points.peers, &points).map(|(peers, &p)| Point { peers, ..p }).collect();
    }
    let row = |p: &Point| {
        let time_us = match p.peers > 1 && !is_fan(p) {
            true => crate::analysis::contending_streams(&machine, p)?.0,
            false => machine.predict(p).expect("the model covers these patterns").0,
        };
        let bandwidth = rounded(p.size.as_f64() / time_us, 6);
        let extrapolated = class.extrapolates(p);
        let first = first_cells("predicted", p, p.delay.into(), Micros(rounded(time_us, 9)));
        Ok([first, row![bandwidth, extrapolated]].concat())
    };
    let rows: Vec<_> = points.iter().map(row).collect::<Result<_>>()?;
    let table = Table::new(&columns(&["bandwidth_mb_s", "extrapolated"]), rows);
    print(|out| table.write(args.format.format, out))?;
    Ok(ExitCode::SUCCESS)
}
