//! The real experiments on simulated machines, whose parameters the fit never sees.
//!
//! `WORMCAL_FIRST_SEED` and `WORMCAL_MACHINES` choose other machines, and `WORMCAL_SHOW_MACHINES`
//! prints each as a file for `calibrate --simulated`.

use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rayon::prelude::*;
use wormcal::calibration::{Calibration, Cost, Parameter, Standing};
use wormcal::fit::{Pins, fit};
use wormcal::measure::{self, Settings};
use wormcal::measurements::{Pattern, Point};
use wormcal::model::{Arbitration, Machine, Stage, Term};
use wormcal::network::{HostId, Network, Pairs, Shape, Topology};
use wormcal::simulated::Simulated;
use wormcal::{Bytes, Micros, Time};

use crate::support::assert_close;

const MACHINES: u64 = 200;
const NOISE: f64 = 0.05;

fn calibrate(
    machine: &Machine,
    network: &Network,
    noise: f64,
    seed: u64,
    pins: &[&str],
) -> Calibration {
    let pins =
        Pins { inputs: Some(network.scanned_inputs(HostId(0))), ..Pins::parse(pins).unwrap() };
    let settings = Settings { budget: Time::from_ms(10_000), max_size: Bytes::kib(128), pins };
    let series = Simulated { machine, network, noise, seed }
        .run(|conductor| measure::series(conductor, &settings, seed).unwrap());
    fit(&series.unwrap(), &settings.pins).unwrap().calibration
}

pub fn machine(text: &str) -> Machine {
    let calibration = Calibration::parse(text).unwrap();
    calibration.machine(&calibration.classes[0])
}

fn myrinet() -> Machine {
    machine(wormcal::calibration::PRESETS[1].1)
}

/// Any of the three packet stages may be the slowest, and links span 1 to 100 Gbit/s.
pub fn random_machine(seed: u64) -> (Machine, Network) {
    let mut random = Pcg64::seed_from_u64(seed);
    let hosts = *[2, 4, 6, 8, 8].choose(&mut random).unwrap();
    let rule = ["round-robin", "round-robin", "fifo", "fixed-priority", "random"]
        .choose(&mut random)
        .unwrap();
    let mtu = *[1024, 1500, 2048, 4096, 8192].choose(&mut random).unwrap();
    let (header, eager) = (random.random_range(8..=64), random.random_range(2_000..=40_000));
    let mut between = |low: f64, high: f64| low * (high / low).powf(random.random());
    let wire = between(0.08, 8.0);
    // The time that a full packet spends on the wire, in microseconds.
    let packet = wire * f64::from(mtu) / 1e3;
    let mut costs = format!("wire_ns_per_byte = {wire}\n");
    for stage in ["send_dma", "receive_dma"] {
        costs += &format!("{stage}_us = {}\n", packet * between(0.03, 0.4));
        costs += &format!("{stage}_ns_per_byte = {}\n", wire * between(0.2, 1.5));
    }
    costs += &format!(
        "latency_us = {}\nhandshake_us = {}\n",
        packet * between(0.05, 0.5),
        packet * between(0.3, 2.0)
    );
    let mut regimes = String::new();
    for from in [0, eager + 1] {
        let (send, receive) = (packet * between(0.02, 0.2), packet * between(0.02, 0.2));
        regimes += &format!(
            "[[class.regime]]\nfrom_bytes = {from}\ncosts.send_overhead_us = {send}\ncosts.receive_overhead_us = {receive}\n"
        );
    }
    let step = packet * between(0.002, 0.02);
    let text = format!(
        "version = 1\nswitch = {{ arbitration = '{rule}', scan_step_us = {step}, inputs = {} }}\n\
         [[class]]\nmtu_bytes = {mtu}\nheader_bytes = {header}\neager_limit_bytes = {eager}\n[class.costs]\n{costs}{regimes}",
        hosts - 1,
    );
    if std::env::var_os("WORMCAL_SHOW_MACHINES").is_some() {
        println!("# seed {seed} on crossbar:{hosts}\n{text}");
    }
    (machine(&text), format!("crossbar:{hosts}").parse().unwrap())
}

/// One parameter of one machine, beside the truth.
#[derive(Debug)]
struct Finding {
    seed: u64,
    name: String,
    truth: f64,
    value: f64,
    range: (f64, f64),
    standing: Standing,
}

impl Finding {
    fn error(&self) -> f64 {
        (self.value / self.truth - 1.0).abs()
    }

    fn is_covered(&self) -> bool {
        (self.range.0..=self.range.1).contains(&self.truth)
    }
}

struct Trial {
    planted: Machine,
    hosts: u32,
    rule: Option<Arbitration>,
    findings: Vec<Finding>,
}

fn trial(seed: u64, noise: f64) -> Trial {
    let (planted, network) = random_machine(seed);
    let found = calibrate(&planted, &network, noise, seed, &[]);
    let (class, mut findings) = (&found.classes[0], Vec::new());
    let mut add = |name: String, truth: f64, numbers: [Option<f64>; 3], standing| {
        if let [Some(value), Some(low), Some(high)] = numbers {
            findings.push(Finding { seed, name, truth, value, range: (low, high), standing });
        }
    };
    let costs = |p: &Parameter<Cost>| [p.value, p.low, p.high].map(|cost| cost.map(|cost| cost.0));
    for (index, regime) in planted.regimes.iter().enumerate() {
        let own =
            class.regimes.iter().rfind(|own| own.from_bytes.value <= Some(regime.from)).unwrap();
        for term in Term::all().filter(|term| {
            index == 0 || matches!(term.stage, Stage::SendOverhead | Stage::ReceiveOverhead)
        }) {
            if let Some(p) = class.cost(own, term) {
                add(
                    format!("{term}/{index}"),
                    regime.costs[term].0 / term.unit().0,
                    costs(p),
                    p.standing,
                );
            }
        }
    }
    let sizes = [
        ("mtu", planted.packets.mtu, &class.mtu_bytes),
        ("header", Some(planted.packets.header), &class.header_bytes),
    ];
    for (name, truth, p) in sizes {
        add(
            name.into(),
            truth.unwrap().as_f64(),
            [p.value, p.low, p.high].map(|size| size.map(Bytes::as_f64)),
            p.standing,
        );
    }
    let step = &found.switch.scan_step_us;
    add("scan_step".into(), planted.switch.scan_step.0, costs(step), step.standing);
    assert_eq!(class.eager_limit_bytes.value, planted.eager_limit, "seed {seed}");
    assert_eq!(class.burst_us.value, None, "seed {seed}");
    Trial { planted, hosts: network.host_count(), rule: found.switch.arbitration.value, findings }
}

fn share<T>(items: &[T], test: impl Fn(&T) -> bool) -> f64 {
    items.iter().filter(|item| test(item)).count() as f64 / items.len() as f64
}

fn check_family(noise: f64, tolerance: f64) {
    let number = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let first = number("WORMCAL_FIRST_SEED", 0);
    let trials: Vec<Trial> = (first..first + number("WORMCAL_MACHINES", MACHINES))
        .into_par_iter()
        .map(|seed| trial(seed, noise))
        .collect();
    let all = trials
        .iter()
        .flat_map(|trial| &trial.findings)
        .filter(|finding| finding.truth > 0.0)
        .collect_vec();
    let (fitted, bounded): (Vec<&Finding>, Vec<_>) =
        all.iter().partition(|finding| finding.standing == Standing::Fitted);
    let switched = trials.iter().filter(|trial| trial.hosts > 2).collect_vec();

    println!("noise {noise}: parameter, times reported, fitted, worst error of those, covered");
    for (name, own) in all
        .iter()
        .copied()
        .into_group_map_by(|finding| &finding.name)
        .iter()
        .sorted_by_key(|group| group.0)
    {
        let errors = own
            .iter()
            .filter(|finding| finding.standing == Standing::Fitted)
            .map(|finding| finding.error());
        let (count, worst) = (errors.clone().count(), errors.fold(0.0, f64::max));
        println!(
            "{name:32} {:4} {count:4} {:6.2}% {:6.1}%",
            own.len(),
            100.0 * worst,
            100.0 * share(own, |f| f.is_covered())
        );
    }
    let wrong = trials.iter().flat_map(|trial| &trial.findings).filter(|f| {
        f.standing == Standing::Fitted
            && f.error() > if f.name == "scan_step" { 0.05 } else { tolerance }
    });
    let wrong = wrong
        .map(|f| {
            format!(
                "seed {}: {} is {} in {:?}, planted {}",
                f.seed, f.name, f.value, f.range, f.truth
            )
        })
        .collect_vec();
    let (coverage, bounds) =
        (share(&fitted, |f| f.is_covered()), share(&bounded, |f| f.is_covered()));
    let rules = share(&switched, |trial| trial.rule == Some(trial.planted.switch.arbitration));
    println!(
        "{} fitted, {coverage:.3} covered; {} bounded, {bounds:.3} covered; rule right {rules:.3}",
        fitted.len(),
        bounded.len()
    );
    for trial in
        switched.iter().filter(|trial| trial.rule != Some(trial.planted.switch.arbitration))
    {
        println!(
            "seed {}: {} on {} hosts taken for {:?}",
            trial.findings[0].seed, trial.planted.switch.arbitration, trial.hosts, trial.rule
        );
    }
    bounded
        .iter()
        .filter(|f| !f.is_covered() || f.name == "mtu")
        .take(30)
        .for_each(|f| println!("{f:?}"));

    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(rules >= 0.99);
    assert!(coverage >= 0.90 && bounds >= 0.90);
    // Without noise most parameters come out exact, and any interval covers an exact value.
    assert!(noise == 0.0 || coverage <= 0.99);
    // Calling little fitted is no way to be right. These two always show in an experiment of their own.
    for name in ["mtu", "receive_overhead_us/0"] {
        let is_found = |f: &Finding| f.name == name && f.standing == Standing::Fitted;
        let without = trials.iter().filter(|trial| !trial.findings.iter().any(is_found));
        assert_eq!(without.map(|trial| trial.findings[0].seed).collect_vec(), [0; 0], "{name}");
    }
    assert!(
        2 * fitted.len()
            >= all.iter().filter(|finding| !finding.name.starts_with("latency")).count()
    );
    // One switch cannot show its hop apart from the latency, and two hosts show no switch at all.
    assert!(!fitted.iter().any(|finding| finding.name.starts_with("latency")));
    for trial in trials.iter().filter(|trial| trial.hosts == 2) {
        assert!(
            trial.rule.is_none()
                && !trial.findings.iter().any(|finding| finding.name == "scan_step")
        );
    }
}

#[test]
fn random_machines_are_recovered() {
    check_family(0.0, 0.02);
}

#[test]
fn random_machines_are_recovered_through_heavy_tailed_noise() {
    check_family(NOISE, 0.05);
}

#[test]
fn a_fat_tree_gives_two_classes_and_the_hop() {
    let mut planted = myrinet();
    planted.switch.scan_step = Micros(0.0);
    let found = calibrate(&planted, &"fattree:3x4x2".parse().unwrap(), 0.0, 1, &[]);
    assert_eq!(
        found.classes.iter().map(|class| &class.name).collect_vec(),
        ["same-switch", "farther"]
    );
    assert_eq!(found.switch.hop_us.standing, Standing::Fitted);
    assert_close("hop", found.switch.hop_us.value.unwrap().0, 0.15, 0.02);
    let one_way = |class| found.machine(class).message(Bytes::ZERO).one_way.0;
    assert_close(
        "two more hops",
        one_way(&found.classes[1]) - one_way(&found.classes[0]),
        0.3,
        0.02,
    );
}

#[test]
fn a_slow_host_and_a_slow_trunk_are_named_and_avoided() {
    let (mut graph, routing) = "fattree:3x4x2".parse::<Shape>().unwrap().build();
    graph.slow_cable(graph.uplink(HostId(0)), 2.0);
    graph.slow_cable(graph.trunks(graph.switch_of(HostId(11)))[0].0, 2.0);
    let pairs = Pairs::every(&graph);
    let network = Network::new(graph, routing, &pairs).unwrap();
    let found = calibrate(&myrinet(), &network, 0.0, 1, &[]);
    let (hosts, paths): (Vec<_>, Vec<_>) =
        found.warnings.iter().partition(|warning| warning.starts_with("Host"));
    assert!(hosts.len() == 1 && hosts[0].starts_with("Host h0 is slow"), "{hosts:?}");
    // The trunk is on the third leaf, which holds h8 to h11.
    let is_on_trunk = |path: &&String| {
        ["h8 ", "h9 ", "h10 ", "h11 ", "more paths"].iter().any(|name| path.contains(name))
    };
    assert!(!paths.is_empty() && paths.iter().all(is_on_trunk), "{paths:?}");
    for class in &found.classes {
        assert_close(&class.name, class.costs[&Stage::Wire.per_byte()].value.unwrap().0, 4.0, 0.02);
    }
}

#[test]
fn two_hosts_show_a_shaped_link_and_give_its_rate_to_the_wire() {
    for noise in [0.0, NOISE] {
        let found = calibrate(
            &machine(crate::closed_form::SHAPED),
            &"crossbar:2".parse().unwrap(),
            noise,
            1,
            &[],
        );
        let found = found.machine(&found.classes[0]);
        assert_close("burst", found.packets.burst.0, 30.0, 0.05);
        let fan_in = Point { peers: 3, ..Point::new(Pattern::FanIn, Bytes(100_000)) };
        assert_close("three to one", found.predict(&fan_in).unwrap().0, 1000.0, 0.01);
    }
}

#[test]
fn a_mesh_yields_no_switch_parameter() {
    let found = calibrate(&myrinet(), &"mesh:3x3".parse().unwrap(), 0.0, 1, &[]);
    assert_eq!((found.switch.arbitration.value, found.switch.scan_step_us.value), (None, None));
    assert!(found.warnings.is_empty(), "{:?}", found.warnings);
}

#[test]
fn a_pinned_link_rate_is_kept_and_settles_the_other_stages() {
    let found =
        calibrate(&myrinet(), &"crossbar:2".parse().unwrap(), 0.0, 1, &["link_rate=2Gbit/s"]);
    let cost = |stage: Stage| &found.classes[0].costs[&stage.per_byte()];
    assert_eq!(cost(Stage::Wire), &Parameter::given(Cost(4.0)));
    assert_close("C_sdma", cost(Stage::SendDma).value.unwrap().0, 1.894, 0.02);
    assert_close("C_rdma", cost(Stage::ReceiveDma).value.unwrap().0, 1.894, 0.02);
}
