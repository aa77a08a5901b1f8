//! What the simulator says about a case. It is simulated once, and kept under `target`.

use std::path::{Path, PathBuf};

use clap::Parser;
use serde::{Deserialize, Serialize};
use wormcal::calibration::Calibration;
use wormcal::scenario::{Load, LoadArgs, Scenario};
use wormcal::sim::{Length, Run, saturation_load};

/// Shares of the simulated saturation load, and the packets to measure at each.
pub const LOADS: [(f64, f64); 4] = [(0.2, 1e5), (0.4, 2e5), (0.6, 5e5), (0.8, 1e6)];
const SATURATION_PACKETS: f64 = 5e5;
const SATURATION_PACKETS_PER_FLOW: f64 = 8e3;
const WINDOWED_PACKETS: f64 = 2e5;

#[derive(Serialize, Deserialize)]
pub struct Truth {
    /// Absent for windows that are kept full, which have one point.
    pub saturation: Option<f64>,
    pub points: Vec<Point>,
}

#[derive(Serialize, Deserialize)]
pub struct Point {
    pub load: f64,
    pub mean_us: Option<f64>,
    pub half_width_us: Option<f64>,
    pub p99_us: Option<f64>,
    pub setup_us: Option<f64>,
    pub throughput_mb_s: f64,
}

#[derive(Parser)]
#[command(no_binary_name = true, args_override_self = true)]
struct Flags {
    calibration: PathBuf,
    #[command(flatten)]
    load: LoadArgs,
}

pub fn scenario(flags: &str) -> Scenario {
    let Flags { calibration, load } = Flags::parse_from(flags.split_whitespace());
    load.study(&Calibration::load(&calibration).unwrap(), None).unwrap().scenario
}

impl Truth {
    pub fn of(flags: &str, scenario: &Scenario) -> Truth {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("analysis_accuracy");
        let path = folder.join(flags.replace([' ', ':'], "_") + ".json");
        if let Some(known) =
            std::fs::read(&path).ok().and_then(|text| serde_json::from_slice(&text).ok())
        {
            return known;
        }
        let truth = Truth::simulate(scenario);
        std::fs::create_dir_all(folder).unwrap();
        std::fs::write(path, serde_json::to_vec(&truth).unwrap()).unwrap();
        truth
    }

    fn simulate(scenario: &Scenario) -> Truth {
        let flows = &scenario.workload.flows;
        let train = (scenario.machine.packets.split(flows[0].size.at(1.0)).0 + 1) as f64;
        let effort = (flows[0].size.law.variance() / 2.0).clamp(1.0, 3.0) * train.sqrt();
        let point = |load: f64, packets: f64| {
            let length = Length {
                warm_up: Some((packets * effort / 10.0) as u64),
                packets: Some((packets * effort) as u64),
            };
            let delay = Run::new(scenario, Load(load), 1).report(length, &mut ()).unwrap().delay;
            let [mean_us, half_width_us, p99_us, setup_us] =
                [delay.mean_delay_us, delay.half_width_us, delay.p99_us, delay.setup_us]
                    .map(|time| time.map(|time| time.0));
            Point {
                load,
                mean_us,
                half_width_us,
                p99_us,
                setup_us,
                throughput_mb_s: delay.throughput_mb_s,
            }
        };
        if !scenario.workload.follows_load() {
            return Truth { saturation: None, points: vec![point(1.0, WINDOWED_PACKETS)] };
        }

        let packets = SATURATION_PACKETS.max(SATURATION_PACKETS_PER_FLOW * flows.len() as f64);
        let saturation = saturation_load(scenario, (packets * train.sqrt()) as u64, 1).0;
        let points = LOADS.iter().map(|(share, packets)| point(share * saturation, *packets));
        Truth { saturation: Some(saturation), points: points.collect() }
    }
}
