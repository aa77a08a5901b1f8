use wormcal::calibration::{Calibration, PRESETS, Parameter, Standing};
use wormcal::model::Stage;
use wormcal::{Bytes, Micros};

use crate::support::{error, wormcal};

const SHIPPED: &str = include_str!("../../calibration.toml");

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
        ("version = 1", "version = 0", "begins with `version = 1`"),
        ("version = 1", "", "no format version"),
        ("\n", "\r", "line 1: its lines end with a carriage return alone"),
        ("latency_us = 1", "latency_us =\u{a0}1", "line 6: the line holds a no-break space"),
        ("from_bytes = 100", "\u{a0}from_bytes = 100", "line 8: the line holds a no-break space"),
        ("[[class]]", "[[class]]\nname = “ib”", "line 3: the line holds a curly quote"),
        ("latency_us = 1", "latency_us = -1 # 1\u{a0}us", "line 6: a cost lies between"),
        ("from_bytes = 100", "from_bytes = 1e2", "expected a whole number"),
        ("[[class]]", "[[class]]\n[[class]]", "line 3: two classes are named 'network'"),
        (
            "[[class]]",
            "[[class]]\nmeasured_bytes = [9, 1]",
            "line 2: in class 'network', measured_bytes",
        ),
        ("[[class]]", "[[class]]\nheader_bytes = 9000000000000000000", "header_bytes is too large"),
        ("[[class]]", "[switch]\ninputs = 0\n[[class]]", "line 2: switch.inputs is out of range"),
    ] {
        let error = Calibration::parse(&TWO_REGIMES.replace(right, wrong)).unwrap_err().to_string();
        assert!(error.contains(message), "{wrong}: {error}");
    }
}

#[test]
fn an_edited_value_loses_the_standing_and_the_range_of_the_fit() {
    let second_regime = |from: &str| {
        let text = TWO_REGIMES.replace("from_bytes = 100", &format!("from_bytes = {from}"));
        Calibration::parse(&text).unwrap().classes[0].regimes[1].from_bytes.clone()
    };
    for edited in [
        r#"{ value = 500, standing = "fitted", low = 100, high = 100 }"#,
        r#"{ value = 500, standing = "bounded", low = 600, high = 700 }"#,
        r#"{ value = 500, standing = "not identifiable", note = "measure it" }"#,
    ] {
        assert_eq!(second_regime(edited), Parameter::given(Bytes(500)), "{edited}");
    }
    assert_eq!(
        second_regime(r#"{ value = 500, standing = "bounded", low = 400, high = 500 }"#),
        Parameter::new(Bytes(500), Standing::Bounded).within(Bytes(400), Bytes(500))
    );
    // What the fit itself wrote is no edit.
    let costs = |text: &str| text.matches(r#"standing = "given""#).count();
    assert_eq!(costs(&Calibration::parse(SHIPPED).unwrap().to_toml()), costs(SHIPPED));
}

#[test]
fn a_file_cut_before_its_costs_does_not_predict_that_messages_are_free() {
    for table in ["[class.costs]", "[class.regime.costs]"] {
        let cut = &SHIPPED[..SHIPPED.rfind(table).unwrap()];
        assert!(Calibration::parse(cut).unwrap_err().to_string().contains("cut short"), "{table}");
    }
}

#[test]
fn a_log_in_place_of_a_calibration_points_to_fit() {
    let log = "tests/fixtures/logs/osu_latency.txt";
    let message = error(&mut wormcal(&format!("plot {log}")));
    assert!(message.contains(&format!("`wormcal fit {log}`")), "{message}");
}
