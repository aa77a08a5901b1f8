//! Packets per second of the simulator, and the time to build and check a large network.

use std::path::Path;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use wormcal::calibration::Calibration;
use wormcal::network::Network;
use wormcal::scenario::LoadArgs;
use wormcal::sim::{Length, Run};

const PACKETS: u64 = 200_000;

fn packets(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("packets");
    group.sample_size(10).throughput(Throughput::Elements(PACKETS));
    for (name, calibration, topology, size) in [
        ("unbuffered mesh", "ideal", "mesh:8x8", "16"),
        ("buffered mesh, 16 flits", "examples/booksim.toml", "mesh:8x8", "16"),
        ("buffered mesh, 256 flits", "examples/booksim.toml", "mesh:8x8", "256"),
        ("Myrinet fat tree", "myrinet-2000", "fattree:32x32x32", "exp:4096"),
    ] {
        let mut args = LoadArgs::default();
        args.topology = Some(topology.into());
        args.size = Some(size.parse().unwrap());
        args.load = Some("0.1".parse().unwrap());
        let study = args.study(&Calibration::load(Path::new(calibration)).unwrap(), None).unwrap();
        let length = Length { warm_up: Some(0), packets: Some(PACKETS) };
        let run = || Run::new(&study.scenario, study.loads[0], 1).report(length, &mut ());
        group.bench_function(name, |bencher| bencher.iter(run));
    }
}

fn routes(criterion: &mut Criterion) {
    let build = || "fattree:512x32x32".parse::<Network>().unwrap();
    let mut group = criterion.benchmark_group("routes");
    group.sample_size(10).bench_function("16,384 hosts", |bencher| bencher.iter(build));
}

criterion_group!(benches, packets, routes);
criterion_main!(benches);
