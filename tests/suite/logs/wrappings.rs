//! What schedulers, launchers and file systems do to a log changes nothing.

use std::fs;
use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use itertools::Itertools;
use wormcal::logs::{self, Options};

use super::{assert_refused, fixture, points, read, try_read};
use crate::support::{error, stdout, wormcal};

fn fixtures() -> Vec<(String, String)> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/logs")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap()).sorted();
    names.map(|name| (name.clone(), fixture(&name))).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_format_survives_every_wrapping() {
    for (name, log) in fixtures() {
        let each_line = |before: &str, after: &str| {
            log.lines().map(|line| format!("{before}{line}\n{after}")).join("")
        };
        let utf16 = format!("\u{feff}{log}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let wrapped: [Vec<u8>; 12] = [
            log.replace(' ', "\u{a0}").into(),
            gzip(log.as_bytes()),
            utf16,
            log.replace('\n', "\r\n").into(),
            log.trim_end().into(),
            each_line("[1,0]<stdout>:", "").into(),
            each_line(" 0: ", "").into(),
            each_line("2025-03-01T08:15:00Z ", "").into(),
            each_line("    ", "\n").into(),
            each_line("", "[node7:4711] WARNING: message size exceeds the time limit\n").into(),
            each_line("", "3 more processes have sent help message\n").into(),
            format!(
                "Job 1234 on 2 nodes, time limit 10\n{log}slurmstepd: error: JOB 1234 CANCELLED\n"
            )
            .into(),
        ];
        for (index, bytes) in wrapped.into_iter().enumerate() {
            let series = try_read(bytes).map(|logs| logs.series);
            assert_eq!(series, Ok(read(&log).series), "{name}, wrapping {index}");
        }
    }
}

#[test]
fn runs_in_one_file_stay_apart_in_any_order() {
    let all = fixtures();
    for ((first, a), (second, b)) in all.iter().cartesian_product(&all) {
        // Raw samples have neither a header nor an order to tell one run from the next.
        if first == second && first.starts_with("simgrid") {
            continue;
        }
        let apart: Vec<_> =
            [a, b].iter().flat_map(|log| read(log).series).map(|s| points(&s)).collect();
        let together = read(format!("{a}{b}")).series;
        assert_eq!(together.iter().map(points).collect::<Vec<_>>(), apart, "{first} then {second}");
        assert!(together.iter().map(|series| &series.name).all_unique());
    }
}

#[test]
fn a_log_cut_at_any_byte_gives_no_wrong_time() {
    for (name, log) in fixtures() {
        let whole: Vec<_> = read(&log).series.iter().flat_map(points).collect();
        for cut in 0..log.len() {
            let Ok(logs) = try_read(&log[..cut]) else { continue };
            // A lone row has no neighbour to show how many digits are missing.
            for (size, time) in logs.series.iter().filter(|s| s.rows.len() > 1).flat_map(points) {
                let known =
                    whole.iter().any(|row| row.0 == size && (row.1 / time - 1.0).abs() < 0.003);
                assert!(known, "{name} cut at {cut}: {size} B in {time} us");
            }
        }
    }
}

#[test]
fn no_number_however_odd_causes_a_panic_or_an_impossible_row() {
    let number = regex::Regex::new(r"\d[\d.e-]*").unwrap();
    let odd = ["0", "-1", "inf", "nan", "1e300", "1e-300", "4294967295", "18446744073709551615"];
    for (name, log) in fixtures() {
        for (found, odd) in number.find_iter(&log).step_by(5).cartesian_product(odd) {
            let Ok(logs) = try_read([&log[..found.start()], odd, &log[found.end()..]].concat())
            else {
                continue;
            };
            for row in logs::classes::group(&logs.series)
                .iter()
                .flat_map(|g| &g.series)
                .flat_map(|s| &s.rows)
            {
                let possible =
                    (0.0..1e12).contains(&row.time.0) && (0.0..1e12).contains(&row.error.0);
                assert!(
                    possible && row.point.size.0 <= 1 << 40,
                    "{name}, {odd} for {found:?}: {row:?}"
                );
            }
        }
    }
}

#[test]
fn folders_are_searched_and_files_named_apart() {
    let folder = tempfile::tempdir().unwrap();
    for day in ["mon", "tue"] {
        fs::create_dir(folder.path().join(day)).unwrap();
        fs::write(
            folder.path().join(day).join("job 1.out.gz"),
            gzip(fixture("osu_bw.txt").as_bytes()),
        )
        .unwrap();
    }
    fs::write(folder.path().join("job.sh"), "srun osu_bw\n").unwrap();
    let logs =
        logs::read(&[folder.path(), &folder.path().join("mon")], &Options::default()).unwrap();
    let names: Vec<_> = logs.series.iter().map(|series| &series.name).collect();
    assert_eq!(names, ["mon/job_1:1:osu_bw", "tue/job_1:1:osu_bw"]);
    assert!(logs.skipped[0].place.ends_with("job.sh"));
}

#[test]
fn what_is_no_log_is_refused() {
    assert_refused("", "no table");
    assert_refused(&gzip(fixture("osu_bw.txt").as_bytes())[..60], "cannot read it");
    assert_refused(gzip(&vec![b'x'; 2 << 20]), "run.txt:1: the line is longer than 1 MiB");
    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len(3 << 30).unwrap();
    assert!(error(wormcal("import").arg(huge.path())).contains("more than 2 GiB"));
    assert!(error(&mut wormcal("import absent.out")).contains("absent.out: cannot read it"));
}

#[test]
fn what_import_prints_reads_back() {
    let log = fixture("osu_latency.txt") + &fixture("osu_mbw_mr.txt");
    let import = |format: &str, input: &str| {
        stdout(wormcal("import - --format").arg(format).write_stdin(input))
    };
    let csv = import("csv", &log);
    assert!(csv.starts_with("series,pattern,size_bytes,window,delay_us,time_us,"));
    assert!(csv.contains("\nstdin:1:osu_latency,pingpong,8,1,0.0,2.51,"), "{csv}");
    assert_eq!(import("csv", &csv), csv);
    assert_eq!(import("csv", &import("json", &log)), csv);
    let table = import("table", &log);
    assert_eq!(import("table", &table), table);
}
