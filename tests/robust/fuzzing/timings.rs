//! Logs and measurement files, and the fit and report of what they hold.
//!
//! A line `flags ...` in the input gives the reader's flags, and a line `pin ...` gives a pin.

use std::fmt::Write;
use std::path::Path;

use clap::{Args, FromArgMatches};
use wormcal::calibration::Calibration;
use wormcal::fit::{Pins, fit};
use wormcal::logs::{self, Options, classes};
use wormcal::measurements::{self, Series};
use wormcal::report::Report;
use wormcal::table::Format;

use super::{assert_amount, files_in, with_file};

fn lines_after(word: &str, input: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(input);
    text.lines().filter_map(|line| line.strip_prefix(word)).map(Into::into).collect()
}

fn series(input: &[u8]) -> Option<Vec<Series>> {
    let flags = lines_after("flags ", input).join(" ");
    let command = Options::augment_args(clap::Command::new("import").no_binary_name(true));
    let matches = command.try_get_matches_from(flags.split_whitespace()).ok()?;
    let options = Options::from_arg_matches(&matches).ok()?;
    Some(with_file("run.txt", input, |path| logs::read(&[path], &options)).ok()?.series)
}

/// What `import` prints must read back as the same rows.
pub fn read(input: &[u8]) -> bool {
    let Some(found) = series(input) else { return false };
    let rows =
        |all: &[Series]| all.iter().flat_map(|series| series.rows.clone()).collect::<Vec<_>>();
    for row in rows(&found) {
        [row.time, row.error, row.delay].iter().for_each(|time| assert_amount(time.0));
    }
    let groups = classes::group(&found);
    assert_eq!(groups.iter().map(|group| group.series.len()).sum::<usize>(), found.len());

    let mut csv = Vec::new();
    measurements::write_csv(&found, &mut csv).unwrap();
    let again = with_file("again.csv", &csv, |path| logs::read(&[path], &Options::default()));
    let times = |all: &[Series]| {
        let mut times: Vec<_> =
            rows(all).iter().map(|row| (row.point.size, row.time.0.to_bits())).collect();
        times.sort();
        times
    };
    assert_eq!(times(&again.unwrap().series), times(&found));
    true
}

/// What `fit` writes must be a calibration.
pub fn fit_and_report(input: &[u8]) -> bool {
    let (Some(series), Ok(pins)) = (series(input), Pins::parse(&lines_after("pin ", input))) else {
        return false;
    };
    let Ok(found) = fit(&series, &pins) else { return false };
    let text = found.calibration.to_toml();
    Calibration::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let report = Report::new(&found.calibration, &found.data, found.survey.as_ref(), &pins, 0.05);
    let Ok(report) = report else { return false };
    assert!(!report.summary().contains("NaN"), "{}", report.summary());
    // Drawing takes far longer than all the rest.
    if input.len().is_multiple_of(4) {
        report.plots().unwrap().iter().for_each(|plot| assert!(plot.svg.starts_with("<svg")));
    }
    true
}

pub fn logs(root: &Path) -> Vec<Vec<u8>> {
    let mut seeds = files_in(root.join("tests/fixtures/logs"));
    let short: String = live_run().lines().step_by(9).flat_map(|line| [line, "\n"]).collect();
    let table = measurements::table(&series(short.as_bytes()).unwrap());
    for format in [Format::Table, Format::Csv, Format::Json] {
        let mut text = Vec::new();
        table.write(format, &mut text).unwrap();
        seeds.push(text);
    }
    let plain = [
        "flags --unit MB/s --size-column 2 --value-column 3 --size-unit KiB --window 8\n1 1 9.5\n2 4 31\n",
        "Size (KiB);Net;Latency [µs]\n1;\"ib\";1.024,5\n2;ib;3,25\n4;ib;4\n1;eth;9\n2;eth;12\n4;eth;19\n",
    ];
    seeds.extend(plain.map(Vec::from));
    seeds
}

pub fn runs(_: &Path) -> Vec<Vec<u8>> {
    let pingpongs =
        "size_bytes,latency_us\n0,1.1\n8,1.2\n512,1.5\n4096,3.1\n8192,7\n65536,14\n1048576,112\n";
    let streams =
        "size_bytes,bandwidth_mb_s\n8,30\n512,1500\n4096,6000\n65536,9000\n1048576,9900\n";
    let pins = "pin link_rate=100Gbit/s\npin mtu_bytes=4096\npin header_bytes=30\npin latency_us=0.5\n\
        pin eager_limit_bytes=4096\npin hop_us=0.1\npin scan_step_us=0.01\npin inputs=35\npin buffer_bytes=8192\n";
    let both = [pingpongs, streams].concat();
    let all = [pingpongs.into(), streams.into(), pins.to_owned() + &both, both, live_run()];
    all.map(String::into_bytes).into()
}

/// A few rows of each kind that `calibrate` writes.
fn live_run() -> String {
    let mut text =
        "role,pattern,ack,window,peers,delay_us,size_bytes,time_us,round,sender,from,to\n"
            .to_owned();
    for size in [0, 64, 1024, 4096, 32768] {
        for (settings, time) in [
            ("scout,pingpong,each,1,1,0", 2.0),
            ("fit,pingpong,each,1,1,0", 2.0),
            ("fit,stream,end,64,1,0", 0.5),
            ("fit,stream,each,4,1,0", 1.1),
            ("fit,stream,each,8,1,9", 9.4),
            ("fit,late_receive,each,8,1,50", 0.2),
            ("fit,late_match,each,1,1,20", 1.0),
            ("fit,fan_in,each,1,3,0", 0.6),
            ("fit,fan_out,each,1,3,0", 0.5),
            ("check,stream,each,2,1,0", 2.1),
            ("check,late_receive,each,2,1,50", 0.3),
        ] {
            writeln!(text, "{settings},{size},{},0,0,,", time + f64::from(size) / 1024.0).unwrap();
        }
    }
    for turn in 0..9 {
        writeln!(text, "fit,race,each,3,3,{0},1024,{1},1,{0},,", turn % 3, 5 + turn).unwrap();
    }
    for (from, to, time) in [(0, 1, 2), (2, 3, 2), (0, 2, 3), (1, 3, 3)] {
        writeln!(text, "survey,pingpong,each,1,1,0,8,{time},0,0,n{from},n{to}").unwrap();
        writeln!(text, "survey,stream,end,4,1,0,65536,70,0,0,n{from},n{to}").unwrap();
    }
    text
}
