//! `wormcal export`.

use std::process::ExitCode;

use super::common::{CalibrationArg, print};
use crate::export::{loggopsim, simgrid};
use crate::{Bytes, Error, Result};

/// Print a calibration in the form that another simulator takes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wormcal export calibration.toml --to simgrid --hosts 64 > platform.xml
  wormcal export calibration.toml --to loggopsim --size 1MiB")]
pub struct Args {
    #[command(flatten)]
    calibration: CalibrationArg,
    /// The simulator
    #[arg(long, value_enum, ignore_case = true)]
    to: Target,
    /// For simgrid: how many hosts the platform has [default: 16]
    #[arg(long, value_parser = clap::value_parser!(u32).range(2..=1_000_000))]
    hosts: Option<u32>,
    /// For loggopsim: match the regime that holds this size [default: the whole measured range]
    #[arg(long)]
    size: Option<Bytes>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Target {
    /// A platform file for SimGrid's smpirun
    Simgrid,
    /// Flags for LogGOPSim
    Loggopsim,
}

const DEFAULT_HOSTS: u32 = 16;

/// For a calibration that does not say what was measured: the range of osu_latency.
const USUAL_SIZES: [Bytes; 2] = [Bytes(1), Bytes::mib(4)];

pub fn run(args: Args) -> Result<ExitCode> {
    let (class, machine) = args.calibration.load()?;
    let [smallest, largest] = class.measured_bytes.unwrap_or(USUAL_SIZES);
    let export = match (args.to, args.hosts, args.size) {
        (Target::Simgrid, hosts, None) => {
            simgrid::platform(&machine, hosts.unwrap_or(DEFAULT_HOSTS))
        }
        (Target::Loggopsim, None, size) => {
            loggopsim::parameters(&machine, smallest..=largest, size)
        }
        _ => Err(Error::new(
            "--hosts is for simgrid, and --size for loggopsim",
            "leave the other out",
        )),
    }?;
    export.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    print(|out| out.write_all(export.text.as_bytes()))?;
    Ok(ExitCode::SUCCESS)
}
