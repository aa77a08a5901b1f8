//! Fabrics, the values of flags and scenario files, and a short run on what they describe.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use wormcal::analysis::{Analysis, Method};
use wormcal::calibration::Calibration;
use wormcal::fit::Pins;
use wormcal::logs::Unit;
use wormcal::network::fabric::Fabric;
use wormcal::network::{Layout, Network, Pairs, Shape, Tables, host_list};
use wormcal::scenario::{Count, Law, LoadArgs, Loads, Pattern, Sizes, Spacing, Traffic};
use wormcal::sim::{Length, Run};
use wormcal::{Bytes, Time};

use super::{assert_amount, files_in, with_file};

/// A larger network is only slower.
const MOST_NODES: usize = 200;

/// The same text stands for the dump and for its forwarding tables.
pub fn fabric(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let Ok(Fabric { graph, addresses, .. }) = Fabric::parse(&text) else { return false };
    if graph.nodes().count() > MOST_NODES {
        return true;
    }
    let layout = Layout::of(&graph);
    for (x, y) in graph.nodes().map(|node| layout.place(node)) {
        assert!((0.0..=1.0).contains(&x) && (-1e-9..=1.0).contains(&y), "{x}, {y}");
    }
    let mut imported = Tables::empty("tables", &graph).unwrap();
    let is_imported = addresses.is_some_and(|all| all.read_tables(&text, &mut imported).is_ok());
    let routings = [
        Tables::up_down(&graph).ok(),
        Tables::shortest(&graph).ok(),
        is_imported.then_some(imported),
    ];
    for (index, tables) in routings.into_iter().flatten().enumerate() {
        match Network::new(graph.clone(), Arc::new(tables), &Pairs::every(&graph)) {
            Ok(network) => check_routes(&network),
            Err(error) => assert!(index > 0 || error.to_string().contains("in pieces"), "{error}"),
        }
    }
    true
}

fn check_routes(network: &Network) {
    let Some(last) = network.graph().hosts().last() else { return };
    for from in network.graph().hosts().filter(|&from| from != last) {
        assert_eq!(network.route(from, last).take(MOST_NODES).last(), Some(network.ejection(last)));
    }
}

pub fn fabrics(root: &Path) -> Vec<Vec<u8>> {
    let folder = root.join("tests/fixtures/fabrics");
    let read = |name| fs::read(folder.join(name)).unwrap();
    let with_tables =
        ["blocks.txt", "ports.txt"].map(|dump| [read(dump), read("tables.txt")].concat());
    files_in(folder).into_iter().chain(with_tables).collect()
}

/// The text as every kind of value.
pub fn value(input: &[u8]) -> bool {
    let text = &*String::from_utf8_lossy(input);
    let check_law = |law: &Law| {
        [law.variance(), law.ceiling()].into_iter().for_each(assert_amount);
        let mean: f64 = law.atoms(4).iter().map(|(value, share)| value * share).sum();
        assert!((mean - 1.0).abs() < 1e-6, "{mean}");
    };
    let check_senders = |pattern: &Pattern| {
        for (_, to) in pattern.senders(9).unwrap() {
            let shares = to.spread + to.targets.iter().map(|target| target.1).sum::<f64>();
            assert!((shares - 1.0).abs() < 1e-9, "{shares}");
        }
    };
    let check_shape = |shape: &Shape| {
        if is_small(text) {
            check_routes(&Network::of(shape).unwrap());
        }
    };
    let accepted = [
        text.parse::<Bytes>()
            .inspect(|size| assert_eq!(size.to_string().parse(), Ok(*size)))
            .is_ok(),
        text.parse::<Time>().inspect(|time| assert_amount(time.us())).is_ok(),
        text.parse::<Sizes>().inspect(|sizes| check_law(&sizes.law)).is_ok(),
        text.parse::<Spacing>().inspect(|spacing| check_law(&spacing.law)).is_ok(),
        text.parse::<Loads>().inspect(|loads| assert!(loads.0[0].0 > 0.0)).is_ok(),
        text.parse::<Pattern>().inspect(check_senders).is_ok(),
        text.parse::<Shape>().inspect(check_shape).is_ok(),
        text.parse::<Count>().is_ok(),
        text.parse::<Unit>().is_ok(),
        Pins::parse(&[text]).is_ok(),
        host_list::expand(text)
            .inspect(|names| assert!(names.iter().all(|name| !name.is_empty())))
            .is_ok(),
    ];
    accepted.contains(&true)
}

/// Whether the product of the numbers in the text is.
fn is_small(text: &str) -> bool {
    let numbers =
        text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse::<f64>().ok());
    numbers.map(|number| number.max(1.0)).product::<f64>() <= MOST_NODES as f64
}

pub fn values(_: &Path) -> Vec<Vec<u8>> {
    let values = "4KiB 1.5MB 10ns 1e3us 1_000 Gbit/s exp:1000 uniform:8..4096 gamma:1000,2 lognormal:5us,0.5 \
        mix:200@0.8,4200@0.2 mix:0@9,5us@1 0.1,25% 0.02:0.2:0.02 hotspot:0.1@3 incast:2 permutation:7 shift:3 \
        crossbar:8 mesh:4x3 torus:3x3x2 fattree:4x2x2 fattree:2x2x2x2x2 dragonfly:3x2x2 r[1-2]n[08-10,7],login \
        link_rate=100Gbit/s mtu_bytes=4096 wire_ns_per_byte=0.1 switch.arbitration=fifo";
    values.split_whitespace().map(Vec::from).collect()
}

pub fn scenario(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    // A scenario may name other files, and must not reach any outside its folder.
    let is_large = |line: &str| line.contains("topology") && !is_small(line);
    if text.contains(['/', '\\']) || text.lines().any(is_large) {
        return false;
    }
    let preset = if input.len().is_multiple_of(2) { "ideal" } else { "myrinet-2000" };
    evaluate(&Calibration::load(Path::new(preset)).unwrap(), input)
}

/// Simulates and analyses a scenario. False if it is refused.
pub fn evaluate(calibration: &Calibration, scenario: &[u8]) -> bool {
    let study = with_file("scenario.toml", scenario, |path| {
        let mut args = LoadArgs::default();
        args.scenario = Some(path.into());
        args.study(calibration, None)
    });
    let Ok(study) = study else { return false };
    let (scenario, load) = (&study.scenario, study.loads[0]);
    let flows = &scenario.workload.flows;
    let packets = |flow: &wormcal::scenario::Flow| {
        let largest = flow.size.at(flow.size.law.ceiling());
        (scenario.machine.packets.split(largest).0 + 1)
            .saturating_mul(flow.window.unwrap_or(1).into())
    };
    if scenario.network.channels().len().max(flows.len()) > MOST_NODES
        || flows.iter().any(|flow| packets(flow) > 2000)
    {
        return true;
    }
    let length = Length { warm_up: Some(0), packets: Some(200) };
    if let Ok(report) = Run::new(scenario, load, study.seed).report(length, &mut ()) {
        report.delay.mean_delay_us.iter().for_each(|delay| assert_amount(delay.0));
    }
    if let Ok(estimate) =
        Analysis::new(scenario, Method::default()).and_then(|all| all.at(load, None))
    {
        estimate.delay.iter().for_each(|delay| assert_amount(delay.mean().0));
    }
    true
}

pub fn scenarios(root: &Path) -> Vec<Vec<u8>> {
    let example = fs::read_to_string(root.join("examples/scenario.toml")).unwrap();
    let seeds = [
        &example.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n"),
        "topology = 'mesh:3x2'\nsize = 'gamma:1000,2'\nload = '0.1:0.2:0.1'\nscan_step = '10ns'\nhop = '5ns'\n\
         buffer = 64\nremove = [['s0', 's1']]\nrouting = 'up-down'\npackets = 1e3\nseed = 3\n",
        "topology = 'fattree:2x2x2'\ntraffic = 'hotspot:0.2@1'\nsize = 'mix:200@0.8,4200@0.2'\nwindow = 2\n\
         ranks_per_node = 2\nhosts = 'h[0-2]'\nqueueing = 'per-connection'\nslow = [['leaf0', 'spine1', 4]]\n",
        "topology = 'crossbar:3'\nto_self = true\narbitration = 'random'\nspacing = 'lognormal:20us,0.5'\n\
         size = 'uniform:0..900'\n[[flow]]\nfrom = [0, 1]\nto = 'any'\nweight = 2\n[[flow]]\nfrom = 2\nto = 'h0'\n",
    ];
    seeds.map(Vec::from).into()
}
