//! The seeded networks that the analysis is judged on, as flags of `analyze`. The method was chosen
//! on the design set alone.

use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64Mcg;

pub struct Case {
    pub group: &'static str,
    pub flags: String,
}

const TOPOLOGIES: [&[&str]; 4] = [
    &["crossbar:3", "crossbar:4", "crossbar:6", "crossbar:9", "crossbar:16", "crossbar:25"],
    &[
        "fattree:4x4x4",
        "fattree:4x4x2",
        "fattree:6x6x3",
        "fattree:8x4x4",
        "fattree:8x8x8",
        "fattree:3x3x1",
        "fattree:16x8x8",
    ],
    &[
        "mesh:3x3",
        "mesh:4x4",
        "mesh:5x5",
        "mesh:6x6",
        "mesh:8x8",
        "mesh:8x1",
        "mesh:6x3",
        "mesh:3x3x3",
    ],
    &[
        "fattree:2x2x4x2x2",
        "fattree:4x2x2x2x2",
        "fattree:5x5x5",
        "fattree:6x2x2",
        "mesh:4x2",
        "mesh:5x4",
    ],
];
const TRAFFIC: [&str; 10] = [
    "uniform",
    "uniform",
    "uniform",
    "uniform",
    "hotspot:0.05",
    "hotspot:0.2",
    "incast",
    "permutation:1",
    "permutation:2",
    "complement",
];
const SIZES: [&str; 10] = [
    "1000",
    "1000",
    "1000",
    "exp:1000",
    "exp:1000",
    "exp:1000",
    "mix:200@0.8,4200@0.2",
    "uniform:0..2000",
    "gamma:1000,0.5",
    "mix:500@0.975,20500@0.025",
];
const SCANS: [&str; 5] = ["0ns", "0ns", "10ns", "10ns", "50ns"];

/// Each beyond the plain wormhole network: a name, and what it adds. Later flags win.
const FEATURES: [(&str, [&str; 3]); 7] = [
    ("buffers", ["--buffer 250", "--buffer 1000", "--buffer 4000"]),
    (
        "Myrinet, one packet",
        [
            "myrinet-2000 --size 256",
            "myrinet-2000 --size 4096",
            "myrinet-2000 --size uniform:0..4096",
        ],
    ),
    (
        "Myrinet, many packets",
        ["myrinet-2000 --size 16KiB", "myrinet-2000 --size 64KiB", "myrinet-2000 --size exp:16KiB"],
    ),
    (
        "queue per connection",
        [
            "--queueing per-connection",
            "myrinet-2000 --size 32KiB --queueing per-connection",
            "--ranks-per-node 2 --queueing per-connection",
        ],
    ),
    ("other spacings", ["--spacing fixed", "--spacing gamma:1,0.5", "--spacing gamma:1,2"]),
    (
        "virtual channels",
        ["--topology torus:4x4", "--topology torus:5x5", "--topology dragonfly:5x4x2"],
    ),
    (
        "other arbitration",
        ["--arbitration fifo", "--arbitration random", "--arbitration fixed-priority"],
    ),
];
const WINDOWED: [&str; 4] =
    ["", "myrinet-2000 --size 256", "myrinet-2000 --size 4096", "myrinet-2000 --size 32KiB"];

pub const PLAIN: &str = "plain";
pub const WINDOWS: &str = "windows";

pub fn design() -> Vec<Case> {
    cases(6, 200, &[])
}

pub fn held_out() -> Vec<Case> {
    cases(8, 200, &design())
}

fn cases(seed: u64, plain: usize, taken: &[Case]) -> Vec<Case> {
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    let mut cases: Vec<Case> = Vec::new();
    let mut add = |group, count: usize, extra: &dyn Fn(usize) -> String| {
        let first = cases.len();
        while cases.len() < first + count {
            let flags = draw(&mut random, group == PLAIN, &extra((cases.len() - first) / 2));
            if cases.iter().chain(taken).all(|case| case.flags != flags) {
                cases.push(Case { group, flags });
            }
        }
    };
    add(PLAIN, plain, &|_| String::new());
    for (group, extras) in FEATURES {
        add(group, 6, &|pair| extras[pair % 3].into());
    }
    add(WINDOWS, 40, &|pair| {
        format!("{} --window {}", WINDOWED[pair % 4], [1, 2, 3, 4, 16][pair % 5])
    });
    cases
}

/// Only plain networks get the most variable sizes, which take long to simulate.
fn draw(random: &mut Pcg64Mcg, is_plain: bool, extra: &str) -> String {
    let topologies = *TOPOLOGIES.choose(random).unwrap();
    let sizes = if is_plain { &SIZES[..] } else { &SIZES[..9] };
    let [topology, traffic, size, scan] =
        [topologies, &TRAFFIC, sizes, &SCANS].map(|list| list.choose(random).unwrap());
    // A shuffle of three hosts may move none of them.
    let traffic =
        if *topology == "crossbar:3" && traffic.starts_with("perm") { "shift" } else { traffic };
    let (preset, extra) = match extra.strip_prefix("myrinet-2000") {
        Some(rest) => ("myrinet-2000".to_owned(), rest),
        None => (format!("ideal --scan-step {scan} --size {size}"), extra),
    };
    format!("{preset} --topology {topology} --traffic {traffic} {}", extra.trim()).trim().into()
}
