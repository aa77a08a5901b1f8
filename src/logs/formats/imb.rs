//! The Intel MPI Benchmarks.

use super::captured;
use crate::logs::Options;
use crate::logs::estimate::Estimate;
use crate::logs::grid::{self, NOT_POINT_TO_POINT};
use crate::logs::scan::{Format, Opening};
use crate::logs::timings::{Timings, USUAL_WINDOW};
use crate::logs::units::Unit;
use crate::measurements::Pattern;
use crate::text::cells::Cells;
use crate::text::lines::Line;

/// Releases have changed the meaning of "Mbytes/sec" and kept the words.
const BANDWIDTH_UNITS: [Unit; 2] = [Unit::MB_S, Unit::MIB_S];

/// Recent releases have a larger window for Uniband and Biband. No log prints it.
const LATER_WINDOW: (u32, u32) = (2021, 256);

pub struct Imb<'a> {
    options: &'a Options,
    release: u32,
    window: Option<u32>,
    benchmark: Option<Benchmark>,
}

#[derive(Default)]
struct Benchmark {
    name: String,
    processes: Option<u32>,
    groups: Option<u32>,
    others_wait: bool,
}

impl Imb<'_> {
    pub fn new(options: &Options) -> Imb<'_> {
        Imb { options, release: 0, window: None, benchmark: None }
    }

    fn open(&self, benchmark: &Benchmark, header: &Line) -> Opening {
        let name = benchmark.name.to_lowercase();
        let title = format!("IMB {}", benchmark.name);
        let pattern = match name.trim_start_matches("multi-") {
            "pingpong" | "pingpongspecificsource" | "pingponganysource" => Pattern::Pingpong,
            "pingping" | "pingpingspecificsource" | "pingpinganysource" => Pattern::Pingping,
            "uniband" => Pattern::Stream,
            "biband" => Pattern::Bistream,
            _ => return grid::skip(header, &title, NOT_POINT_TO_POINT),
        };
        let names = Cells::of(header.text(), grid::separator(header));
        let column = |name: &str| names.iter().position(|cell| cell.eq_ignore_ascii_case(name));
        if column("#bytes") != Some(0) {
            return grid::skip(header, &title, "it has a row for each group; run with -multi 0");
        }
        let default = if self.release >= LATER_WINDOW.0 { LATER_WINDOW.1 } else { USUAL_WINDOW };
        let window = self.window.or(self.options.window).unwrap_or(default);
        let mut timings = Timings::new(format!("imb_{name}"), pattern, header).with_window(window);
        let pairs = benchmark.processes.unwrap_or(2) / 2;
        timings.pairs = pairs.saturating_mul(benchmark.groups.unwrap_or(1)).max(1);
        if timings.is_stream() && self.window.or(self.options.window).is_none() {
            timings.caution(format!("IMB does not print its window, which is taken as {window}; give --window if it was another"));
        }
        if benchmark.others_wait {
            timings.caution(
                "only the first ranks took part, and in a packed job they share a node, so this \
                 may be shared memory and not the network; run with one rank on each node",
            );
        }
        let (time, scale) = match timings.is_stream() {
            true => (column("Msg/sec"), timings.flows()),
            false => (column("t[usec]").or(column("t_avg[usec]")), 1.0),
        };
        let Some(time) = time else {
            return grid::skip(header, &title, "its columns are not those of that benchmark");
        };
        // With several pairs, a ping-pong's bandwidth is not that of their mean time.
        let comparable = timings.is_stream() || (timings.pairs == 1 && column("t[usec]").is_some());
        let bandwidth = column("Mbytes/sec").filter(|_| comparable);
        let width = names.count();
        grid::read(header, timings, move |row, timings| {
            row.number(width - 1)?;
            let time = match timings.is_stream() {
                true => Estimate::inverse_of(row.number(time)?) * (1e6 * scale),
                false => row.time(time, Unit::US)?,
            };
            let redundant = BANDWIDTH_UNITS.map(|unit| Some(row.time(bandwidth?, unit)? * scale));
            Some(row.reading(time, redundant.into_iter().flatten()))
        })
    }
}

impl Format for Imb<'_> {
    fn look(&mut self, line: &Line) -> Opening {
        if let Some(release) = captured(pattern!(r"(?i)Intel.* MPI Benchmarks? \D*(\d+)"), line) {
            (self.release, self.window) = (release, None);
        }
        self.window = captured(pattern!(r"-window_size[ =]+(\d+)"), line).or(self.window);
        if let Some(name) = captured(pattern!(r"(?i)#\s*Benchmarking\s+([\w-]+)"), line) {
            self.benchmark = Some(Benchmark { name, ..Benchmark::default() });
        }
        let Some(benchmark) = &mut self.benchmark else { return Ok(None) };
        let processes = captured(pattern!(r"(?i)(?:#processes\s*=|groups? of)\s*(\d+)"), line);
        benchmark.processes = processes.or(benchmark.processes);
        benchmark.groups = captured(pattern!(r"(?i)(\d+) groups? of"), line).or(benchmark.groups);
        benchmark.others_wait |=
            pattern!(r"(?i)additional process(?:es)? waiting").is_match(line.text());
        match &self.benchmark {
            Some(benchmark) if pattern!(r"(?i)#repetitions").is_match(line.text()) => {
                self.open(benchmark, line)
            }
            _ => Ok(None),
        }
    }
}
