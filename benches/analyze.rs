//! The time from a scenario to its delay and percentiles, and to its saturation load as well.

use std::path::Path;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use wormcal::analysis::{Analysis, Method};
use wormcal::calibration::Calibration;
use wormcal::scenario::{Load, LoadArgs};

fn analysis(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("analyze");
    group
        .sample_size(10)
        .sampling_mode(SamplingMode::Flat)
        .warm_up_time(Duration::from_millis(100));
    group.measurement_time(Duration::from_millis(500));
    let ideal = Calibration::load(Path::new("ideal")).unwrap();
    for (topology, load) in [
        ("fattree:16x8x8", 0.2),
        ("mesh:16x8", 0.05),
        ("fattree:32x32x32", 0.2),
        ("mesh:32x32", 0.01),
    ] {
        let mut args = LoadArgs::default();
        (args.topology, args.size) = (Some(topology.into()), "exp:1000".parse().ok());
        let scenario = args.study(&ideal, None).unwrap().scenario;
        for (name, finds_saturation) in [("delay", false), ("with saturation", true)] {
            let analyze = || {
                let analysis = Analysis::new(&scenario, Method::Backlog).unwrap();
                let saturation = finds_saturation.then(|| analysis.saturation().unwrap()).flatten();
                analysis.at(Load(load), saturation).unwrap().percentiles()
            };
            group.bench_function(format!("{topology} {name}"), |bencher| bencher.iter(analyze));
        }
    }
}

criterion_group!(benches, analysis);
criterion_main!(benches);
