//! Fitting, beside pycewise.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use fits::{Datum, fit_line};
use itertools::Itertools;
use serde_json::json;
use wormcal::fit::{Pins, fit};
use wormcal::measurements::{Pattern, Point, Row, Series};
use wormcal::table::Table;
use wormcal::{Bytes, logs, row};

use crate::support::{WORMCAL, median, named, timed};

/// Where the authors of the taurus samples put their boundaries.
const TAURUS_BREAKPOINTS: [u64; 4] = [1420, 33_500, 65_536, 320_000];

fn pingpongs(path: &Path) -> Vec<Row> {
    let series = logs::read(&[path], &logs::Options::default()).unwrap().series;
    series
        .into_iter()
        .flat_map(|series| series.rows)
        .filter(|row| row.point.pattern == Pattern::Pingpong)
        .collect()
}

/// Rows to fit, and rows to predict.
type Split = (Vec<Row>, Vec<Row>);

/// The mean relative error over all predicted rows, in percent.
fn error(splits: &[Split], predicted: impl IntoIterator<Item = Vec<f64>>) -> f64 {
    let rows = splits.iter().flat_map(|split| &split.1);
    let errors = rows
        .zip_eq(predicted.into_iter().flatten())
        .map(|(row, time)| (time / row.time.0 - 1.0).abs())
        .collect_vec();
    100.0 * errors.iter().sum::<f64>() / errors.len() as f64
}

fn by_wormcal((fitted, asked): &Split) -> Vec<f64> {
    let found = fit(&[Series { rows: fitted.clone(), ..Series::default() }], &Pins::default())
        .unwrap()
        .calibration;
    let machine = found.machine(&found.classes[0]);
    asked.iter().map(|row| machine.predict(&Point::pingpong(row.point.size)).unwrap().0).collect()
}

/// A robust, relatively weighted line between each two of the authors' breakpoints.
fn by_authors((fitted, asked): &Split) -> Vec<f64> {
    let regime = |size: Bytes| TAURUS_BREAKPOINTS.partition_point(|&limit| limit <= size.0);
    let datum = |row: &Row| {
        (
            regime(row.point.size),
            Datum { x: row.point.size.as_f64(), y: row.time.0, sigma: 1e-3 * row.time.0 },
        )
    };
    let data = fitted.iter().map(datum).into_group_map();
    let lines =
        (0..=TAURUS_BREAKPOINTS.len()).map(|index| fit_line(&data[&index]).unwrap()).collect_vec();
    asked.iter().map(|row| lines[regime(row.point.size)].at(row.point.size.as_f64())).collect()
}

/// Its predictions for each split, and the seconds that its fits took.
fn by_pycewise(splits: &[Split]) -> (Vec<Vec<f64>>, f64) {
    let pairs = |rows: &[Row]| rows.iter().map(|row| (row.point.size, row.time)).collect_vec();
    let input = tempfile::NamedTempFile::new().unwrap();
    serde_json::to_writer(
        &input,
        &json!(splits.iter().map(|split| [pairs(&split.0), pairs(&split.1)]).collect_vec()),
    )
    .unwrap();
    let (output, _) = timed(
        Command::new("python3").args(["-c", include_str!("run_pycewise.py")]).arg(input.path()),
    );
    serde_json::from_str(&output).unwrap()
}

pub fn pycewise() -> Option<Table> {
    let public = named("WORMCAL_DATA")?.join("public");
    let mut table = Table::new(&["data", "figure", "wormcal", "pycewise", "authors"], []);
    // pycewise's log mode cannot take a size of 0, so neither gets that row.
    let read = |log: &str| {
        pingpongs(&public.join(log))
            .into_iter()
            .filter(|row| row.point.size > Bytes::ZERO)
            .collect_vec()
    };
    let logs = include_str!("pingpong-logs.txt").lines().map(read).collect_vec();
    let whole = |rows: &Vec<Row>| vec![(rows.clone(), rows.clone())];
    let leave_one_out = |rows: &Vec<Row>| {
        (1..rows.len() - 1)
            .map(|out| ([&rows[..out], &rows[out + 1..]].concat(), vec![rows[out]]))
            .collect_vec()
    };
    for (figure, splits) in [
        ("fitted sizes, %", logs.iter().map(whole).collect_vec()),
        ("left-out sizes, %", logs.iter().map(leave_one_out).collect()),
    ] {
        let mean = |each: &dyn Fn(&Vec<Split>) -> f64| {
            splits.iter().map(each).sum::<f64>() / splits.len() as f64
        };
        let ours = mean(&|splits| error(splits, splits.iter().map(by_wormcal)));
        table.rows.push(row![
            "twelve logs",
            figure,
            ours,
            mean(&|splits| error(splits, by_pycewise(splits).0)),
            ()
        ]);
    }

    let path = public.join("simgrid_calibration/taurus_PingPong_head.csv");
    let taurus = pingpongs(&path);
    let halves = taurus.split_at(taurus.len() / 2);
    for (figure, splits) in [
        ("all samples, %", whole(&taurus)),
        ("second half from the first, %", vec![(halves.0.to_vec(), halves.1.to_vec())]),
    ] {
        let (theirs, their_seconds) = by_pycewise(&splits);
        let [ours, authors] =
            [by_wormcal, by_authors].map(|method| error(&splits, splits.iter().map(method)));
        table.rows.push(row!["taurus", figure, ours, error(&splits, theirs), authors]);
        if splits[0].0.len() == taurus.len() {
            let start = Instant::now();
            by_wormcal(&splits[0]);
            table.rows.push(row![
                "taurus",
                "the fit, s",
                start.elapsed().as_secs_f64(),
                their_seconds,
                ()
            ]);
        }
    }
    table.rows.push(row![
        "taurus",
        "the whole command, s",
        median((0..5).map(|_| fit_command(&path))),
        (),
        ()
    ]);
    Some(table)
}

/// The seconds that the whole command takes.
fn fit_command(input: &Path) -> f64 {
    let folder = tempfile::TempDir::new().unwrap();
    timed(Command::new(WORMCAL).args(["fit", "--out"]).arg(folder.path()).arg(input)).1
}
