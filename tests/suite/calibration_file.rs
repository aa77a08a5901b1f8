use wormcal::Bytes;
use wormcal::calibration::{Calibration, PRESETS};
use wormcal::model::{Micros, Stage};

const TWO_REGIMES: &str = "version = 1
[[class]]
costs.wire_ns_per_byte = 2
[[class.regime]]
from_bytes = 0
costs.latency_us = 1
[[class.regime]]
from_bytes = 100
costs.latency_us = { value = 5 }
";

#[test]
fn presets_survive_writing_and_reading() {
    for (name, text) in PRESETS {
        let preset = Calibration::parse(text).unwrap();
        assert_eq!(Calibration::parse(&preset.to_toml()).unwrap(), preset, "{name}");
    }
}

#[test]
fn a_regime_owns_its_first_size_and_inherits_the_class_costs() {
    let calibration = Calibration::parse(TWO_REGIMES).unwrap();
    let machine = calibration.machine(&calibration.classes[0]);
    assert_eq!(machine.costs(Bytes(99))[Stage::Latency].fixed, Micros(1.0));
    assert_eq!(machine.costs(Bytes(100))[Stage::Latency].fixed, Micros(5.0));
    assert_eq!(machine.costs(Bytes(100))[Stage::Wire].per_byte, Micros(0.002));
}

#[test]
fn wrong_edits_are_named_with_their_line() {
    for (right, wrong, message) in [
        ("latency_us = 1", "latency_us = -1", "line 6: a cost lies between"),
        ("latency_us = 1", "latency_us = nan", "line 6: a cost lies between"),
        ("latency_us = 1", "latency_ms = 1", "line 6: unknown cost `latency_ms`"),
        ("{ value = 5 }", "{ valeu = 5 }", "line 9: unknown field `valeu`"),
        ("from_bytes = 100", "from_bytes = 0", "out of order"),
        ("from_bytes = 0", "from_bytes = 8", "does not start at 0"),
        ("version = 1", "version = 2\nnew_key = 1", "upgrade wormcal"),
    ] {
        let error = Calibration::parse(&TWO_REGIMES.replace(right, wrong)).unwrap_err().to_string();
        assert!(error.contains(message), "{wrong}: {error}");
    }
}
