//! Real logs, against the values listed beside them.

use std::collections::HashMap;
use std::path::PathBuf;

use itertools::Itertools;
use wormcal::logs::{self, Logs, Options, classes};
use wormcal::measurements::{Pattern, Row, Series};

use super::assert_warned;
use crate::support::{assert_close, shared_data};

fn read(files: &[&str]) -> Option<wormcal::Result<Logs>> {
    let paths: Option<Vec<PathBuf>> =
        files.iter().map(|file| shared_data(&format!("public/{file}"))).collect();
    Some(logs::read(&paths?, &Options::default()))
}

fn pattern_of(kind: &str) -> Option<Pattern> {
    Some(match kind.split(' ').next()? {
        "osu_latency"
        | "osu_multi_lat"
        | "imb_PingPong"
        | "imb_Multi-PingPong"
        | "netpipe_console"
        | "netpipe_v3"
        | "mx_pingpong"
        | "ib_send_lat"
        | "ib_read_lat"
        | "ucx_tag_lat"
        | "fi_pingpong"
        | "simgrid_raw_PingPong" => Pattern::Pingpong,
        "osu_bw" | "osu_mbw_mr" | "imb_Uniband" | "ib_write_bw" | "ib_read_bw" | "ib_send_bw" => {
            Pattern::Stream
        }
        "osu_bibw" => Pattern::Bistream,
        "imb_PingPing" => Pattern::Pingping,
        "netgauge_loggp" | "simgrid_raw_Isend" => Pattern::SendCall,
        "simgrid_raw_Recv" => Pattern::LateReceive,
        _ => return None,
    })
}

/// The row's figure as the tool printed it.
fn as_printed(row: &Row, series: &Series, kind: &str, unit: &str) -> f64 {
    let flows = f64::from(series.pairs.unwrap_or(1)) * if kind == "osu_bibw" { 2.0 } else { 1.0 };
    let bytes_per_second = row.point.size.as_f64() * flows / row.time.0 * 1e6;
    match unit {
        "MB/s" | "Mbytes/sec" => bytes_per_second / 1e6,
        "BW average[MB/sec]" => bytes_per_second / 1048576.0,
        "BW average[Gb/sec]" => bytes_per_second * 8.0 / 1e9,
        _ if unit == "sec" || unit.starts_with("s (") => row.time.0 / 1e6,
        _ if kind == "ib_read_lat" => row.time.0 * 2.0,
        _ => row.time.0,
    }
}

fn half_a_last_digit(number: &str) -> f64 {
    let (digits, exponent) = number.split_once('e').unwrap_or((number, "0"));
    let decimals = digits.split_once('.').map_or(0, |parts| parts.1.len() as i32);
    0.5 * 10f64.powi(exponent.parse::<i32>().unwrap() - decimals)
}

/// The times and count of rows that a file's own lines give, where the list counts other things.
fn check_from_lines(file: &str, series: &Series) {
    let text = std::fs::read_to_string(shared_data(&format!("public/{file}")).unwrap()).unwrap();
    let expected: Vec<f64> = if file.starts_with("netgauge") {
        let values =
            text.split("o_s=").skip(1).map(|rest| rest.split(' ').next().unwrap().parse().unwrap());
        values.dedup().filter(|&value| value > 0.0).collect()
    } else {
        let seconds =
            text.lines().map(|line| line.rsplit(',').next().unwrap().parse::<f64>().unwrap());
        seconds.tuples().map(|(send, receive)| (send + receive) / 2.0 * 1e6).collect()
    };
    assert_eq!(series.rows.len(), expected.len(), "{file}");
    series
        .rows
        .iter()
        .zip(expected)
        .for_each(|(row, time)| assert_close(file, row.time.0, time, 1e-12));
}

#[test]
fn every_table_is_read_as_listed_or_skipped() {
    let Some(list) = shared_data("public/EXPECTED.tsv") else { return };
    let list = std::fs::read_to_string(list).unwrap();
    let tables = list.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>());
    let by_file: HashMap<_, Vec<_>> =
        tables.filter(|cells| cells[1] != "-").into_group_map_by(|cells| cells[0]);
    let mut checked = 0;
    for (file, tables) in by_file {
        let (supported, others): (Vec<_>, Vec<_>) =
            tables.iter().partition(|t| pattern_of(t[2]).is_some());
        let logs = match read(&[file]).unwrap() {
            Ok(logs) => logs,
            Err(error) => {
                assert!(supported.is_empty(), "{error}");
                assert_eq!(error.to_string().matches("skipped ").count(), others.len(), "{error}");
                continue;
            }
        };
        let skipped = logs.skipped.iter().filter(|skipped| !skipped.what.contains("Barrier"));
        assert_eq!(skipped.count(), others.len(), "{:?}", logs.skipped);
        assert!(
            !logs.warnings.iter().any(|w| w.contains("ignored") || w.contains("damaged")),
            "{:?}",
            logs.warnings
        );
        let listed =
            |series: &&Series| !file.starts_with("netgauge") || series.name.ends_with("o_s");
        let series: Vec<_> = logs.series.iter().filter(listed).collect();
        assert_eq!(series.len(), supported.len(), "{file}");
        for (series, table) in series.into_iter().zip(supported) {
            check_table(series, table);
            checked += 1;
        }
    }
    eprintln!("{checked} tables checked");
    assert!(checked > 100);
}

fn check_table(series: &Series, table: &[&str]) {
    let (file, kind) = (table[0], table[2]);
    let (first, last) = (&series.rows[0], &series.rows[series.rows.len() - 1]);
    assert_eq!(Some(first.point.pattern), pattern_of(kind), "{file}");
    assert_eq!(last.point.size.0.to_string(), table[7], "{file}");
    if matches!(kind, "netgauge_loggp" | "simgrid_raw_PingPong") {
        return check_from_lines(file, series);
    }
    assert_eq!(
        [series.rows.len().to_string(), first.point.size.0.to_string()],
        table[3..5],
        "{file}"
    );
    for (row, value) in [(first, table[5]), (last, table[8])] {
        let got = as_printed(row, series, kind, table[6]);
        let off = (got - value.parse::<f64>().unwrap()).abs();
        assert!(
            off <= half_a_last_digit(value) * 1.000001,
            "{}: {got}, listed {value}",
            series.name
        );
    }
}

#[test]
fn a_packed_job_is_suspected_of_shared_memory() {
    let Some(logs) = read(&["imb/tesseract_2node_job_but_shared_memory_pingpong.out"]) else {
        return;
    };
    assert_warned(&logs.unwrap(), "shared memory");
}

#[test]
fn recovered_gaps_equal_those_that_netgauge_happens_to_print() {
    let file = "netgauge/loggp_v2.4.6_ipoib.stdout";
    let Some(logs) = read(&[file]) else { return };
    let text = std::fs::read_to_string(shared_data(&format!("public/{file}")).unwrap()).unwrap();
    let gaps = &logs.unwrap().series[1];
    let removed: Vec<_> = text.split("removed value ").skip(1).collect();
    assert!(removed.len() >= 2);
    for rest in removed {
        let words: Vec<_> = rest.split(' ').take(4).collect();
        // A gap that is removed as soon as it is measured enters no fit, so it cannot be recovered.
        let in_a_fit = !rest.lines().nth(1).unwrap().contains(&format!(" s={} ", words[3]));
        let row = gaps.rows.iter().find(|row| row.point.size.0.to_string() == words[3]);
        assert_eq!(row.is_some(), in_a_fit, "{}", words[3]);
        if let Some(row) = row {
            let (off, margin) =
                (row.time.0 - words[0].parse::<f64>().unwrap(), row.error.0 * 3f64.sqrt());
            assert!(
                off.abs() <= margin && margin < 0.002 * row.time.0,
                "{row:?}, printed {}",
                words[0]
            );
        }
    }
}

fn classes_of(files: &[&str]) -> Option<Vec<(String, usize)>> {
    let series = read(files)?.unwrap().series;
    let groups = classes::group(&series);
    Some(groups.into_iter().map(|group| (group.name, group.series.len())).collect())
}

#[test]
fn real_runs_sort_into_their_fabrics_and_node_pairs() {
    let csd3 = [
        "osu/csd3_ib_v5.6.3_latency.out",
        "osu/csd3_roce_v5.6.3_bw.out",
        "osu/csd3_roce_v5.6.3_latency.out",
        "osu/csd3_ib_v5.6.3_bw.out",
        "osu/csd3_ib_v5.6.3_bibw.out",
        "osu/csd3_ib_v5.6.3_mbw_mr.out",
        "imb/csd3_ib_pingpong.out",
    ];
    let archer2 = [
        "imb/archer2_slingshot_pingpong_sameswitch.out",
        "imb/archer2_slingshot_pingpong_diffswitch.out",
    ];
    for (files, expected) in [
        (&csd3[..], &[("ib", 4), ("roce", 2), ("4-pairs", 1)][..]),
        (&archer2, &[("sameswitch", 1), ("diffswitch", 1)]),
        (&["osu/aws_efa_v5.8_slurm_many_pairs.out"], &[("16us", 42), ("12us", 14)]),
        (&["myrinet"], &[("network", 2)]),
        (&["simgrid_calibration"], &[("graphene", 1), ("taurus", 3)]),
    ] {
        let Some(classes) = classes_of(files) else { return };
        assert_eq!(
            classes,
            expected.iter().map(|&(name, count)| (name.to_owned(), count)).collect::<Vec<_>>()
        );
    }
}
