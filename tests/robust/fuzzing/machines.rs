//! Calibration files, and each command's use of one.

use std::fs;
use std::path::Path;

use wormcal::calibration::Calibration;
use wormcal::compare::{Side, changes};
use wormcal::export::{loggopsim, simgrid};
use wormcal::measurements::{Ack, Pattern, Point};
use wormcal::{Bytes, verify};

use super::{assert_amount, files_in, networks};

pub fn calibration(input: &[u8]) -> bool {
    let Ok(calibration) = Calibration::parse(&String::from_utf8_lossy(input)) else { return false };

    let class = &calibration.classes[0];
    let machine = calibration.machine(class);
    let points = |size| {
        let fan_in = Point { peers: 3, ..Point::new(Pattern::FanIn, size) };
        [Point::pingpong(size), Point::stream(size, 4, Ack::Each), fan_in]
    };
    for point in [0, 1, 5000, 1 << 30].map(Bytes).into_iter().flat_map(points) {
        assert_amount(machine.predict(&point).unwrap().0);
    }
    let side = Side::new(&calibration, class);
    assert_eq!(changes(&side, &side, 0.1), []);

    // The rest takes far longer, so each input gets one part of it.
    let [smallest, largest] = class.measured_bytes.unwrap_or([Bytes(1), Bytes::mib(4)]);
    let export = match input.len() % 8 {
        0 => simgrid::platform(&machine, 4),
        1 => loggopsim::parameters(&machine, smallest..=largest, None),
        2 => loggopsim::parameters(&machine, smallest..=largest, Some(Bytes(5000))),
        3..6 => return verify::simulate(&machine, points(Bytes(100))).is_ok(),
        _ => return networks::evaluate(&calibration, b"topology = 'mesh:2x2'\nsize = 100"),
    };
    export
        .inspect(|export| {
            assert!(!export.text.contains("NaN") && !export.text.contains("inf"), "{}", export.text)
        })
        .is_ok()
}

pub fn calibrations(root: &Path) -> Vec<Vec<u8>> {
    let folders = ["presets", "tests/fixtures/export"].map(|folder| files_in(root.join(folder)));
    let whole = "version = 1\nwarnings = ['w']\nrun.seed = '1'\n[switch]\narbitration = 'fifo'\ninputs = 7\n\
        [[class]]\nswitches = 3\nmeasured_bytes = [\n1,\n65536]\nmeasured_experiments = ['pingpong']\n\
        header_bytes = 30\nburst_us = 2\neager_limit_bytes = 4000\ncosts.wire_ns_per_byte = 0.1\ncosts.poll_us = 1\n\
        [[class.regime]]\nfrom_bytes = 0\nmeasured.one_way_us = { value = 1, low = 0.9, high = 1.1 }\n\
        [[class.regime]]\nfrom_bytes = { value = 8192, low = 4097 }\ncosts.latency_us = 4\n";
    let others = [fs::read(root.join("examples/booksim.toml")).unwrap(), whole.into()];
    folders.into_iter().flatten().chain(others).collect()
}
