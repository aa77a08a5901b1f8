use std::path::{Path, PathBuf};
use std::process::ExitCode;

use bench_mpi::{Conductor, launcher};

use super::interrupt::Rescue;
use super::launch::{MeasureArg, alone};
use super::points::LARGEST_MESSAGE;
use super::progress::{Console, point_to};
use super::results::{ResultsArg, invocation};
use crate::calibration::Calibration;
use crate::fit::{self, Pins};
use crate::measure::{self, Session, Settings, provenance};
use crate::measurements::Series;
use crate::model::Arbitration;
use crate::network::{HostId, Network};
use crate::run_folder::{Notes, RunFolder};
use crate::simulated::Simulated;
use crate::{Bytes, Error, Result, Time};

const SHORTEST_BUDGET: Time = Time::from_ms(100);
const SLOWEST_SIMULATED: Time = Time::from_ms(200);
const SMALLEST_RANGE: Bytes = Bytes::kib(1);

/// Measure, fit, verify and report
///
/// Under mpirun or srun it measures that job's network, and otherwise TCP loopback.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mpirun -np 2 --map-by node wormcal calibrate
  wormcal calibrate --simulated myrinet-2000 --topology crossbar:8 --scan-step 20ns")]
pub struct Args {
    /// About how long the whole run may take
    #[arg(long, default_value = "10s")]
    budget: Time,
    /// The largest message; a slow network gets less, to keep to the budget
    #[arg(long, default_value = "4MiB")]
    max_size: Bytes,
    #[command(flatten)]
    results: ResultsArg,
    #[command(flatten)]
    measure: MeasureArg,
    #[command(flatten)]
    planted: PlantedArg,
}

#[derive(clap::Args)]
#[command(next_help_heading = "A simulated machine")]
struct PlantedArg {
    /// Measure the simulator running this calibration, whose numbers the fit does not see
    #[arg(long, value_name = "CAL", conflicts_with_all = ["loopback", "check"])]
    simulated: Option<PathBuf>,
    /// The class of that calibration to run [default: its first]
    #[arg(long, requires = "simulated")]
    class: Option<String>,
    /// Its network, with a rank on each host
    #[arg(long, requires = "simulated", default_value = "crossbar:8")]
    topology: String,
    /// Its scan step, such as 10ns [default: the calibration's]
    #[arg(long, requires = "simulated")]
    scan_step: Option<Time>,
    /// Its rule of arbitration [default: the calibration's]
    #[arg(long, requires = "simulated", ignore_case = true)]
    arbitration: Option<Arbitration>,
    /// The heavy-tailed jitter of its hosts, from 0 to 1, such as 0.05
    #[arg(long, requires = "simulated", default_value_t = 0.0)]
    noise: f64,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if args.budget < SHORTEST_BUDGET {
        return Err(Error::new(
            "the budget is too short to measure anything",
            format!("give at least {SHORTEST_BUDGET}"),
        ));
    }
    if !(SMALLEST_RANGE..=LARGEST_MESSAGE).contains(&args.max_size) {
        return Err(Error::new(
            "--max-size is out of range",
            format!("give {SMALLEST_RANGE} to {LARGEST_MESSAGE}"),
        ));
    }
    let mut pins = args.results.pin.clone();
    Pins::parse(&pins)?;
    let measured = match &args.planted.simulated {
        None => args.measure.launch(|conductor| measure(conductor, &args, pins))?,
        Some(source) => {
            alone(launcher::detect(), "--simulated")?;
            let (machine, network) = args.planted.build(&Calibration::load(source)?)?;
            // The number of ports is known to whoever owns a switch, so it is not hidden.
            pins.insert(0, format!("switch.inputs={}", network.scanned_inputs(HostId(0))));
            let simulated = Simulated {
                machine: &machine,
                network: &network,
                noise: args.planted.noise,
                seed: args.measure.seed,
            };
            Some(simulated.run(|conductor| measure(conductor, &args, pins))??)
        }
    };
    let Some(Measured { series, notes, folder, rescue }) = measured else {
        return Ok(ExitCode::SUCCESS);
    };
    eprintln!("fitting");
    let status =
        args.results.publish(fit::fit(&series, &Pins::parse(&notes.pins)?)?, notes, &folder)?;
    rescue.dismiss();
    Ok(status)
}

struct Measured {
    series: Vec<Series>,
    notes: Notes,
    folder: RunFolder,
    rescue: Rescue,
}

fn measure(conductor: &mut Conductor, args: &Args, pins: Vec<String>) -> Result<Measured> {
    let folder = args.results.claim()?;
    let settings =
        Settings { budget: args.budget, max_size: args.max_size, pins: Pins::parse(&pins)? };
    let (mut run, warnings) =
        provenance(conductor, &measure::default_route(conductor), args.measure.seed);
    run.extend(invocation());
    let mut notes = Notes { pins, warnings, run };
    let mut recording = folder.start_recording(&notes)?;
    let rescue_in = |folder: &Path| {
        let folder = folder.to_owned();
        Rescue::new(move || point_to(&folder))
    };
    let rescue = rescue_in(recording.folder());

    let mut console = Console::new(Some(&mut recording));
    let mut session = Session::new(conductor, &mut console, args.measure.seed, args.measure.check);
    notes.warnings.extend(measure::calibrate(&mut session, &settings)?);
    let (notes, series) = (notes.doubting(session.doubt()), session.into_series());
    drop(console);
    folder.finish_recording(recording, &notes)?;
    rescue.dismiss();
    Ok(Measured { rescue: rescue_in(folder.path()), series, notes, folder })
}

impl PlantedArg {
    fn build(&self, calibration: &Calibration) -> Result<(crate::model::Machine, Network)> {
        if !(0.0..=1.0).contains(&self.noise) {
            return Err(Error::new("--noise is out of range", "give 0 to 1, such as 0.05"));
        }
        let mut machine = calibration.machine(calibration.class(self.class.as_deref())?);
        machine.switch.scan_step = self.scan_step.map_or(machine.switch.scan_step, Into::into);
        machine.switch.arbitration = self.arbitration.unwrap_or(machine.switch.arbitration);
        if machine.message(Bytes::kib(16)).one_way + machine.switch.scan_step
            > SLOWEST_SIMULATED.into()
        {
            let problem = format!(
                "that machine takes over {SLOWEST_SIMULATED} for 16 KiB, which is too slow to measure"
            );
            return Err(Error::new(problem, "check the units of its costs"));
        }
        Ok((machine, self.topology.parse()?))
    }
}
