//! The OSU micro-benchmarks, versions 3 to 7.

use super::captured;
use crate::logs::Options;
use crate::logs::estimate::Estimate;
use crate::logs::grid::{self, GridRow, NOT_POINT_TO_POINT};
use crate::logs::scan::{Format, Opening};
use crate::logs::timings::{Reading, Timings, USUAL_WINDOW};
use crate::logs::units::Unit;
use crate::measurements::Pattern;
use crate::text::lines::Line;

/// Whole titles, since collectives and one-sided tests end in the same words.
const TESTS: [(&str, &str, Pattern); 5] = [
    ("latency", "osu_latency", Pattern::Pingpong),
    ("multi latency", "osu_multi_lat", Pattern::Pingpong),
    ("bandwidth", "osu_bw", Pattern::Stream),
    ("bi-directional bandwidth", "osu_bibw", Pattern::Bistream),
    ("multiple bandwidth / message rate", "osu_mbw_mr", Pattern::Stream),
];

pub struct Osu<'a> {
    options: &'a Options,
    run: Option<Run>,
    /// From Intel MPI's debugging banner, which comes before the title.
    ranks: Option<u32>,
}

#[derive(Default)]
struct Run {
    title: String,
    pairs: Option<u32>,
    window: Option<u32>,
    ranks: Option<u32>,
    on_device: bool,
}

impl Osu<'_> {
    pub fn new(options: &Options) -> Osu<'_> {
        Osu { options, run: None, ranks: None }
    }
}

impl Format for Osu<'_> {
    fn look(&mut self, line: &Line) -> Opening {
        if let Some(rank) = captured::<u16>(pattern!(r"MPI startup\(\): +(\d+) +\d+ +\S"), line) {
            self.ranks = Some(u32::from(rank) + 1);
        }
        if let Some(title) = captured(pattern!(r"(?i)#\s*(OSU\s.*?\sTest)\b"), line) {
            self.run = Some(Run { title, ranks: self.ranks.take(), ..Run::default() });
        }
        let Some(run) = &mut self.run else { return Ok(None) };
        run.pairs = captured(pattern!(r"(?i)\[ pairs: (\d+) \]"), line).or(run.pairs);
        run.window = captured(pattern!(r"(?i)\[ window size: (\d+) \]"), line).or(run.window);
        run.on_device |= pattern!(r"Buffer on (?:DEVICE|MANAGED)").is_match(line.text());
        match pattern!(r#"(?i)^[\s"]*#\s*(?:Size|Avg Latency)\b"#).is_match(line.text()) {
            true => run.open(line, self.options),
            false => Ok(None),
        }
    }
}

impl Run {
    fn open(&self, header: &Line, options: &Options) -> Opening {
        let title = self.title.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
        let kind = pattern!(r"^osu mpi(?:-\w+)? (.*) test$").captures(&title);
        let known = kind.and_then(|kind| TESTS.into_iter().find(|test| test.0 == &kind[1]));
        let Some((_, test, pattern)) = known else {
            return grid::skip(header, &self.title, NOT_POINT_TO_POINT);
        };
        let window = self.window.or(options.window).unwrap_or(USUAL_WINDOW);
        let mut timings = Timings::new(test, pattern, header).with_window(window);
        let unit = if timings.is_stream() { "mb/s" } else { "(us)" };
        let names = header.text().to_lowercase();
        if !names.contains(unit) {
            return grid::skip(header, &self.title, "its columns are not those of that test");
        }
        timings.pairs = self.pairs.unwrap_or(1).max(1);
        if test == "osu_multi_lat" {
            match options.pairs.or(self.ranks.map(|ranks| ranks / 2)) {
                Some(pairs) => timings.pairs = pairs,
                None => {
                    timings.caution("osu_multi_lat does not print how many pairs ran; give --pairs")
                }
            }
        }
        if self.on_device {
            timings.caution(
                "the buffers are on a GPU, so times include its copies, which 0 B does without; \
                 run with H H to measure the network alone",
            );
        }
        let with_rate = names.contains("messages/s");
        grid::read(header, timings, move |row, timings| reading(row, timings, with_rate))
    }
}

fn reading(row: &GridRow, timings: &Timings, with_rate: bool) -> Option<Reading> {
    if row.cells.iter().any(|cell| cell.eq_ignore_ascii_case("fail")) {
        return None;
    }
    if !timings.is_stream() {
        return Some(row.reading(row.time(1, Unit::US)?, None));
    }
    let by_bandwidth = row.time(1, Unit::MB_S)? * timings.flows();
    if !with_rate {
        return Some(row.reading(by_bandwidth, None));
    }
    let by_rate = Estimate::inverse_of(row.number(2)?) * (1e6 * timings.flows());
    Some(row.reading(by_rate, Some(by_bandwidth)))
}
