//! The library calls behind `fit`, `predict` and `verify`.

use std::hint::black_box;
use std::path::Path;

use criterion::{Criterion, criterion_group, criterion_main};
use wormcal::calibration::Calibration;
use wormcal::fit::{Pins, fit};
use wormcal::measure::{self, Settings};
use wormcal::measurements::{Ack, Point, Row, Series};
use wormcal::simulated::Simulated;
use wormcal::{Bytes, Time, verify};

fn benchmarks(criterion: &mut Criterion) {
    let preset = Calibration::load(Path::new("myrinet-2000")).unwrap();
    let machine = preset.machine(&preset.classes[0]);
    let pins = Pins::default();

    for count in [23, 2_300, 230_000] {
        let size =
            |index: u32| Bytes(2f64.powf(22.0 * f64::from(index) / f64::from(count - 1)) as u64);
        let row = |point: Point| Row::new(point, machine.predict(&point).unwrap());
        let log = [Series {
            rows: (0..count).map(size).map(Point::pingpong).map(row).collect(),
            ..Series::default()
        }];
        criterion.bench_function(&format!("fit/{count} ping-pongs"), |bench| {
            bench.iter(|| fit(&log, &pins))
        });
    }

    let simulated = Simulated {
        machine: &machine,
        network: &"crossbar:8".parse().unwrap(),
        noise: 0.05,
        seed: 1,
    };
    let settings =
        Settings { budget: Time::from_ms(10_000), max_size: Bytes::kib(128), pins: pins.clone() };
    let run = simulated.run(|conductor| measure::series(conductor, &settings, 1).unwrap()).unwrap();
    criterion.bench_function("fit/a run on eight hosts", |bench| bench.iter(|| fit(&run, &pins)));

    let point = Point::stream(Bytes::kib(64), 16, Ack::Each);
    criterion.bench_function("predict/a stream", |bench| {
        bench.iter(|| machine.predict(black_box(&point)))
    });
    criterion.bench_function("verify/a stream", |bench| {
        bench.iter(|| verify::simulate(&machine, [point]))
    });
}

criterion_group!(name = all; config = Criterion::default().sample_size(10); targets = benchmarks);
criterion_main!(all);
