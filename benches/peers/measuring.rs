//! Beside OSU and Netgauge, over Open MPI in shared memory and over TCP.

use std::ffi::OsStr;
use std::process::Command;

use itertools::Itertools;
use serde_json::Value;
use wormcal::row;
use wormcal::table::Table;

use crate::support::{WORMCAL, launches, median, named, timed};

struct Transport {
    name: &'static str,
    options: &'static str,
    /// Open MPI's parameter for the eager limit, its default and another value.
    eager: (&'static str, [u64; 2]),
}

const TRANSPORTS: [Transport; 2] = [
    Transport {
        name: "shared memory",
        options: "--mca btl vader,self",
        eager: ("btl_vader_eager_limit", [4096, 12_345]),
    },
    Transport {
        name: "TCP",
        options: "--mca btl tcp,self --mca btl_tcp_if_include lo",
        eager: ("btl_tcp_eager_limit", [65_536, 30_001]),
    },
];
/// Open MPI's eager limits count this much of its own header.
const HEADER: u64 = 56;

const LAUNCHES: usize = 10;

fn mpirun(options: &str, program: impl AsRef<OsStr>, arguments: &str) -> (String, f64) {
    let mut command = Command::new("mpirun");
    command
        .args("--allow-run-as-root -np 2 --mca pml ob1".split(' '))
        .args(options.split_whitespace());
    // Netgauge leaves a file where it runs.
    let folder = tempfile::tempdir().unwrap();
    timed(command.arg(program).args(arguments.split_whitespace()).current_dir(&folder))
}

/// One launch's time per message at each size from 1 B to 4 MiB, and its wall time.
struct Launch {
    latency: Vec<f64>,
    stream: Vec<f64>,
    seconds: f64,
}

fn osu_rows(output: &str) -> impl Iterator<Item = (f64, f64)> {
    output.lines().filter_map(|line| {
        line.split_whitespace()
            .map(|cell| cell.parse().ok())
            .collect::<Option<Vec<f64>>>()?
            .into_iter()
            .collect_tuple()
    })
}

/// The median over sizes of the interquartile range over launches, in percent.
fn spread(launches: &[Launch], times: fn(&Launch) -> &Vec<f64>) -> f64 {
    let at = |size: usize, share| {
        fits::quantile(launches.iter().map(|launch| times(launch)[size]), share).unwrap()
    };
    100.0
        * median(
            (0..times(&launches[0]).len())
                .map(|size| (at(size, 0.75) - at(size, 0.25)) / at(size, 0.5)),
        )
}

pub fn osu() -> Option<Table> {
    let folder = named("OSU")?;
    let mut table = Table::new(&["transport", "figure", "wormcal", "osu", "ratio"], []);
    for Transport { name, options, .. } in TRANSPORTS {
        let theirs = || {
            let [latency, bandwidth] = ["osu_latency", "osu_bw"]
                .map(|program| mpirun(options, folder.join(program), "-m 1:4194304"));
            let stream = osu_rows(&bandwidth.0).map(|(size, rate)| size / rate).collect();
            Launch {
                latency: osu_rows(&latency.0).map(|row| row.1).collect(),
                stream,
                seconds: latency.1 + bandwidth.1,
            }
        };
        let ours = || {
            let (output, seconds) =
                mpirun(options, WORMCAL, "bench --pattern pingpong,stream --ack end --format json");
            let rows: Vec<Value> = serde_json::from_str(&output).unwrap();
            let times = |pattern: &str| {
                rows.iter()
                    .filter(|row| row["pattern"] == pattern)
                    .filter_map(|row| row["time_us"].as_f64())
                    .collect()
            };
            Launch { latency: times("pingpong"), stream: times("stream"), seconds }
        };
        let (ours, theirs): (Vec<_>, Vec<_>) =
            (0..launches(LAUNCHES)).map(|_| (ours(), theirs())).unzip();

        let mut add = |figure: &str, of: &dyn Fn(&[Launch]) -> f64| {
            table.rows.push(row![name, figure, of(&ours), of(&theirs), of(&ours) / of(&theirs)]);
        };
        let geometric_mean = |times: &[f64]| {
            (times.iter().map(|time| time.ln()).sum::<f64>() / times.len() as f64).exp()
        };
        add("latency at 1 B, us", &|all| median(all.iter().map(|launch| launch.latency[0])));
        add("latency at 4 MiB, us", &|all| {
            median(all.iter().filter_map(|launch| launch.latency.last().copied()))
        });
        add("latency over all sizes, us", &|all| {
            median(all.iter().map(|launch| geometric_mean(&launch.latency)))
        });
        add("stream over all sizes, us", &|all| {
            median(all.iter().map(|launch| geometric_mean(&launch.stream)))
        });
        add("wall time, s", &|all| median(all.iter().map(|launch| launch.seconds)));
        add("latency spread, %", &|all| spread(all, |launch| &launch.latency));
        add("stream spread, %", &|all| spread(all, |launch| &launch.stream));
    }
    Some(table)
}

pub fn calibrate() -> Option<Table> {
    let mut table = Table::new(&["transport", "figure", "median", "worst"], []);
    for Transport { name, options, eager: (parameter, limits) } in TRANSPORTS {
        let mut add = |figure: String, values: Vec<f64>| {
            table.rows.push(row![
                name,
                figure,
                median(values.clone()),
                values.into_iter().fold(0.0, f64::max)
            ]);
        };
        let mut runs = Vec::new();
        for limit in limits {
            let run = |seed| {
                let folder = tempfile::TempDir::new().unwrap();
                let arguments = format!(
                    "calibrate --format json --seed {seed} --out {}",
                    folder.path().display()
                );
                let (output, seconds) =
                    mpirun(&format!("{options} --mca {parameter} {limit}"), WORMCAL, &arguments);
                (serde_json::from_str::<Value>(&output).unwrap(), seconds)
            };
            let own = (0..launches(LAUNCHES)).map(run).collect_vec();
            let exact = own
                .iter()
                .filter(|run| run.0["classes"][0]["eager_limit"] == limit - HEADER)
                .count();
            add(format!("runs that found the eager limit {limit}"), vec![exact as f64]);
            runs.extend(own);
        }
        add(
            format!("runs of {} that passed", runs.len()),
            vec![runs.iter().filter(|run| run.0["passed"] == true).count() as f64],
        );
        add("wall time, s".into(), runs.iter().map(|run| run.1).collect());
        if let Some(netgauge) = named("NETGAUGE") {
            add(
                "Netgauge loggp, s".into(),
                vec![mpirun(options, netgauge, "-m mpi -x loggp -o /dev/null").1],
            );
        }
        let groups = runs
            .iter()
            .flat_map(|run| run.0["errors"].as_array().unwrap())
            .filter(|group| group["basis"] == "unseen");
        let by_name = groups.into_group_map_by(|group| {
            format!("{} {}", group["experiment"], group["evaluator"]).replace('"', "")
        });
        for ((label, groups), figure) in by_name
            .iter()
            .sorted_by_key(|entry| entry.0)
            .cartesian_product(["median_pct", "p90_pct"])
        {
            add(
                format!("{label}, {figure}"),
                groups.iter().filter_map(|group| group[figure].as_f64()).collect(),
            );
        }
    }
    Some(table)
}
