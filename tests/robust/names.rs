//! Names of hosts, series, classes and files stay text in all that is written.

use std::fs;
use std::path::Path;

use itertools::Itertools;
use regex::Regex;
use tempfile::TempDir;
use walkdir::WalkDir;
use wormcal::table::plain_text;

use crate::support::{stdout, wormcal};

/// A formula, markup for each context, a template, shell code, and characters that XML forbids.
const NAME: &str = "=1+1</text></svg><script>x</script>\"'><img src=x>&amp]]>-->{{7*7}}$(x)`x`,\u{1}\u{1b}[31m\u{ffff}/../..";

/// Every tag and entity must be one that wormcal or its plots write.
fn check_markup(text: &str) {
    let tags = "!DOCTYPE|html|head|meta|title|link|style|body|h1|h2|p|a|em|strong|div|table|tr|th|td|\
        details|summary|figure|ul|li|svg|rect|text|line|polyline|polygon|circle";
    let known =
        Regex::new(&format!(r"^(?:</?(?:{tags})[ />]|&(?:lt|gt|amp|quot|apos|#x?[0-9a-f]+);)"))
            .unwrap();
    for (at, _) in text.match_indices(['<', '&']) {
        assert!(known.is_match(&text[at..]), "{:.60}", &text[at..]);
    }
    assert_eq!(text.matches("<text").count(), text.matches("</text>").count());
}

fn check_csv(text: &str) {
    for record in csv::Reader::from_reader(text.as_bytes()).records() {
        for cell in &record.unwrap() {
            let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']);
            assert!(!is_formula || cell.parse::<f64>().is_ok(), "{cell}");
        }
    }
}

/// Checks each file by its kind, and returns the names of those that hold the start of [`NAME`].
fn check_folder(folder: &Path) -> Vec<String> {
    let mut holders = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        let Ok(text) = fs::read_to_string(&path) else { continue };
        match path.extension().and_then(|ending| ending.to_str()) {
            Some("html") => check_markup(&text),
            Some("svg") => {
                check_markup(&text);
                assert!(!text.contains(['\u{1}', '\u{1b}', '\u{ffff}']), "{}", path.display());
            }
            Some("csv") => check_csv(&text),
            _ => {}
        }
        if text.contains("=1+1") {
            holders.push(path.strip_prefix(folder).unwrap().display().to_string());
        }
    }
    holders
}

#[track_caller]
fn assert_among(holders: &[String], files: &[&str]) {
    assert!(files.iter().all(|file| holders.iter().any(|holder| holder == file)), "{holders:?}");
}

fn measurements() -> Vec<u8> {
    let mut file = csv::Writer::from_writer(Vec::new());
    let mut write = |cells: [&str; 8]| file.write_record(cells).unwrap();
    write(["series", "class", "role", "pattern", "size_bytes", "time_us", "from", "to"]);
    for (class, size) in
        [NAME, &format!("@{NAME}")].into_iter().cartesian_product([1, 64, 4096, 65536])
    {
        write([
            NAME,
            class,
            "fit",
            "pingpong",
            &size.to_string(),
            &(2 + size / 64).to_string(),
            "",
            "",
        ]);
    }
    let hosts = ["", "+", "-"].map(|start| format!("{start}{NAME}"));
    for ([from, to], pattern) in
        hosts.iter().array_combinations().cartesian_product(["pingpong", "stream"])
    {
        write([NAME, "", "survey", pattern, "8", "2", from, to]);
    }
    file.into_inner().unwrap()
}

#[test]
fn names_in_measurements_stay_text() {
    let folder = TempDir::new().unwrap();
    let run = |arguments| stdout(wormcal(arguments).current_dir(&folder));
    let logs = folder.path().join("logs");
    fs::create_dir(&logs).unwrap();
    fs::write(logs.join("own"), measurements()).unwrap();
    // Its name comes into a series' name, a warning and the recorded command.
    let odd_file = logs.join(format!("-{}", NAME.replace('/', "")));
    fs::write(&odd_file, "size_bytes,time_us\n1,2\n8,2.1\n64,2.5\n512,4\n").unwrap();

    let summary = stdout(wormcal("fit --out out/run logs/own").arg(&odd_file).current_dir(&folder));
    assert!(!summary.contains('\u{1b}'));
    run("compare out/run out/run --out out/changes");
    let files = [
        "run/report.html",
        "run/measurements.csv",
        "run/fits/parameters.csv",
        "run/fits/survey.csv",
        "run/plots/latency.svg",
        "run/plots/survey-latency.svg",
        "changes/compare.svg",
    ];
    assert_among(&check_folder(&folder.path().join("out")), &files);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2, "a name was taken for a path");

    check_csv(&run("verify out/run --points --tolerance 1000% --format csv"));
    let imported = run("import logs");
    check_csv(&imported);
    let mut reader = csv::Reader::from_reader(imported.as_bytes());
    assert!(reader.records().any(|record| plain_text(&record.unwrap()[0]) == NAME));

    for target in ["export out/run --to simgrid", "export out/run --to loggopsim"] {
        let exported = run(target);
        assert!(!exported.contains("1+1") && !exported.contains(['$', '`', '&']), "{exported}");
    }
}

#[test]
fn names_in_a_fabric_stay_text() {
    let folder = TempDir::new().unwrap();
    let ports = fs::read_to_string("tests/fixtures/fabrics/ports.txt").unwrap();
    let ports = ports.replace("left # top", NAME).replace("n10 HCA-1", &format!("@{NAME}"));
    fs::write(folder.path().join("ports"), ports).unwrap();
    for command in ["simulate", "analyze"] {
        let arguments =
            format!("{command} ideal --topology ports --packets 2000 --out out/{command}");
        assert!(!stdout(wormcal(&arguments).current_dir(&folder)).contains('\u{1}'));
    }
    let files = ["simulate/channels.csv", "simulate/topology.svg", "analyze/channels.csv"];
    assert_among(&check_folder(&folder.path().join("out")), &files);
}
