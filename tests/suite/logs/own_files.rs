use std::fs;

use wormcal::logs::{self, Options};
use wormcal::measurements::{self, Ack, Pattern, Point, Role, Row, Series};
use wormcal::{Bytes, Micros, Time};

use super::{assert_refused, assert_warned, read};

fn run() -> Vec<Series> {
    let point = Point {
        peers: 3,
        delay: Time::from_ps(1_234_567),
        ..Point::stream(Bytes(4041), 16, Ack::End)
    };
    let full = Row {
        point,
        time: Micros(0.1 + 0.2),
        delay: Micros(1.0 / 3.0),
        error: Micros(1e-9),
        round: 7,
        sender: 2,
    };
    let instant = Row::new(Point::new(Pattern::SendCall, Bytes(0)), Micros(0.0));
    vec![
        Series {
            name: "=sum(\"a\",b)".into(),
            role: Role::Check,
            class: Some("-near\nby".into()),
            ends: Some(["n1".into(), "@n2".into()]),
            pairs: Some(4),
            rows: vec![full, instant],
        },
        Series { name: "0: plain".into(), rows: vec![instant, full], ..Series::default() },
    ]
}

fn csv(series: &[Series]) -> Vec<u8> {
    let mut csv = Vec::new();
    measurements::write_csv(series, &mut csv).unwrap();
    csv
}

#[test]
fn every_field_survives_a_round_trip() {
    let logs = read(csv(&run()));
    assert_eq!((logs.series, logs.warnings), (run(), vec![]));
    assert_eq!(read(measurements::table(&run()).csv()).series, run());
    assert!(String::from_utf8(csv(&run())).unwrap().contains("\n\"'=sum("));
}

#[test]
fn interleaved_rows_join_their_series() {
    let mut file = csv(&run());
    measurements::write_rows(&run()[0], &mut file).unwrap();
    let counts: Vec<_> = read(file).series.iter().map(|series| series.rows.len()).collect();
    assert_eq!(counts, [4, 2]);
}

#[test]
fn a_run_killed_anywhere_in_its_last_line_keeps_the_others() {
    let whole = csv(&run()[1..]);
    let last_line = whole[..whole.len() - 1].iter().rposition(|&byte| byte == b'\n').unwrap() + 1;
    for cut in last_line + 1..whole.len() - 1 {
        let logs = read(&whole[..cut]);
        assert_eq!(logs.series[0].rows, run()[1].rows[..1]);
        assert_warned(&logs, "run.txt:3: the last line is cut short");
    }
    assert_eq!(read(&whole[..whole.len() - 1]).series, run()[1..]);
}

#[test]
fn three_columns_are_enough() {
    let logs = read("note,time_us,size_bytes,pattern,delay_us\nx,1.5,8,stream,2\n");
    let point = Point { delay: Time::from_ns(2000), ..Point::stream(Bytes(8), 1, Ack::Each) };
    assert_eq!(logs.series[0].name, "run");
    assert_eq!(logs.series[0].rows, [Row::new(point, Micros(1.5))]);
}

#[test]
fn bad_cells_are_named_with_their_line() {
    let header = "pattern,size_bytes,time_us,format_version\npingpong,1,1.5,1\n";
    for (row, message) in [
        ("pingpong,8,1.5,2", "upgrade wormcal"),
        ("pingpong,8,-1,1", "run.txt:3: time_us is `-1`"),
        ("pingpong,8,nan,1", "run.txt:3: time_us is `nan`"),
        ("pingpong,8,,1", "run.txt:3: time_us is empty"),
        ("pingpong,8.5,1,1", "run.txt:3: size_bytes is `8.5`"),
        ("pongping,8,1,1", "run.txt:3: pattern is `pongping`"),
        ("pingpong,8,1,5,1", "run.txt:3: the row has 5 cells"),
        ("\"pingpong,8,1,1", "a quote is never closed"),
    ] {
        assert_refused(format!("{header}{row}\n"), message);
    }
}

#[test]
fn a_run_folder_means_its_measurements_alone() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("measurements.csv"), csv(&run())).unwrap();
    fs::write(folder.path().join("other.csv"), csv(&run())).unwrap();
    assert_eq!(logs::read(&[folder.path()], &Options::default()).unwrap().series, run());
}
