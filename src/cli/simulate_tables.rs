//! The results of `simulate` as tables and JSON.

use std::io::{self, Write};

use itertools::Itertools;
use serde_json::{Value, json};

use crate::model::Micros;
use crate::network::Node;
use crate::scenario::{Destinations, Study};
use crate::sim::{ChannelReport, DelayReport, FlowReport, Report};
use crate::table::{Format, Table, rounded};
use crate::{Rank, row};

const JSON_VERSION: u32 = 1;
const TOP_IN_OVERVIEW: usize = 5;

#[derive(clap::Args)]
pub struct View {
    /// Print only this table, whole [default: an overview; for CSV, the summary]
    #[arg(long, value_enum, ignore_case = true)]
    show: Option<Part>,
    /// Print only so many of the slowest flows and the hottest channels
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// What makes a channel hot
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    rank_by: Ranking,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    Summary,
    Flows,
    Channels,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Ranking {
    /// The share of the time that it carries bytes
    #[default]
    Use,
    /// The mean number of headers that wait for it
    Waiting,
}

const DELAY_COLUMNS: [&str; 10] = [
    "mean_delay_us",
    "half_width_us",
    "p50_us",
    "p90_us",
    "p99_us",
    "source_queue_us",
    "setup_us",
    "transfer_us",
    "throughput_mb_s",
    "messages",
];

pub struct Results<'a> {
    pub study: &'a Study,
    pub reports: &'a [Report],
}

impl Results<'_> {
    pub fn write(&self, view: &View, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match (view.show, format) {
            (Some(part), _) => self.table(part, view.rank_by, view.top).write(format, out),
            (None, Format::Csv) => self.summary().write(format, out),
            (None, Format::Json) => writeln!(out, "{:#}", self.json(view)),
            (None, Format::Table) => self.overview(view, out),
        }
    }

    pub fn whole_tables(&self, view: &View) -> [Table; 3] {
        [Part::Summary, Part::Flows, Part::Channels]
            .map(|part| self.table(part, view.rank_by, None))
    }

    /// The report to show in detail: that of the highest load that has a mean delay, if any has.
    pub fn featured(&self) -> &Report {
        let key = |report: &Report| match report.load.map_or(0.0, |load| load.0) {
            load if report.delay.mean_delay_us.is_some() => load,
            load => -load,
        };
        self.reports.iter().max_by(|a, b| key(a).total_cmp(&key(b))).expect("there is a load")
    }

    fn only<'a>(&'a self, report: &'a Report) -> Results<'a> {
        Results { study: self.study, reports: std::slice::from_ref(report) }
    }

    /// An object for one load, and an array of them for a sweep.
    fn json(&self, view: &View) -> Value {
        let object = |report| {
            let one = self.only(report);
            let mut object = one.summary().json()[0].take();
            object["version"] = json!(JSON_VERSION);
            object["notes"] = json!(self.study.scenario.notes);
            object["flows"] = one.table(Part::Flows, view.rank_by, view.top).json();
            object["channels"] = one.table(Part::Channels, view.rank_by, view.top).json();
            object
        };
        match self.reports {
            [report] => object(report),
            reports => reports.iter().map(object).collect(),
        }
    }

    fn overview(&self, view: &View, out: &mut dyn Write) -> io::Result<()> {
        let (summary, one) = (self.summary(), self.only(self.featured()));
        if let [_] = self.reports {
            for (name, cell) in summary.columns.iter().zip(&summary.cells()[0]) {
                writeln!(out, "{name:<17}{cell}")?;
            }
        } else {
            let shown = [
                "load",
                "state",
                "mean_delay_us",
                "half_width_us",
                "p99_us",
                "accepted_load",
                "bottleneck",
            ];
            writeln!(out, "{}", select(summary, |name| shown.contains(&name)).aligned())?;
        }
        let at = self.featured().load.map_or(String::new(), |load| format!(" at load {}", load.0));
        let hidden = ["load", "overloaded", "p50_us", "p90_us", "transfer_us", "messages"];
        for (heading, part) in
            [("Hottest channels", Part::Channels), ("Slowest flows", Part::Flows)]
        {
            let table = one.table(part, view.rank_by, view.top.or(Some(TOP_IN_OVERVIEW)));
            writeln!(
                out,
                "\n{heading}{at}\n{}",
                select(table, |name| !hidden.contains(&name)).aligned()
            )?;
        }
        Ok(())
    }

    fn table(&self, part: Part, ranking: Ranking, top: Option<usize>) -> Table {
        match part {
            Part::Summary => self.summary(),
            Part::Flows => self.flows(top),
            Part::Channels => self.channels(ranking, top),
        }
    }

    fn summary(&self) -> Table {
        let last = [
            "packets",
            "accepted_load",
            "bottleneck",
            "bottleneck_busy",
            "warm_up_packets",
            "simulated_us",
            "seed",
        ];
        let row = |report: &Report| {
            let (bottleneck, accepted) = (&report.bottleneck, figure(report.accepted_load));
            let (discarded, duration) = (report.warm_up_packets, figure(report.duration.0));
            let last = row![
                report.packets,
                accepted,
                bottleneck.name,
                figure(bottleneck.busy),
                discarded,
                duration,
                self.study.seed
            ];
            [row![report.load, report.state], delay_cells(&report.delay), last].concat()
        };
        Table::new(
            &[&["load", "state"][..], &DELAY_COLUMNS, &last].concat(),
            self.reports.iter().map(row),
        )
    }

    /// In the scenario's order, unless only the slowest are wanted.
    fn flows(&self, top: Option<usize>) -> Table {
        let rows = self.reports.iter().flat_map(|report| {
            let mut flows =
                self.study.scenario.workload.flows.iter().zip(&report.flows).collect_vec();
            if let Some(top) = top {
                flows.sort_by(|a, b| {
                    speed(a.1).partial_cmp(&speed(b.1)).unwrap_or(std::cmp::Ordering::Equal)
                });
                flows.truncate(top);
            }
            flows.into_iter().map(|(flow, result)| {
                let ends = row![
                    report.load,
                    self.rank_name(flow.from),
                    self.destinations(&flow.to),
                    result.is_overloaded
                ];
                [ends, delay_cells(&result.delay)].concat()
            })
        });
        Table::new(&[&["load", "from", "to", "overloaded"][..], &DELAY_COLUMNS].concat(), rows)
    }

    fn channels(&self, ranking: Ranking, top: Option<usize>) -> Table {
        let rows = self.reports.iter().flat_map(|report| {
            ranked(report, ranking).take(top.unwrap_or(usize::MAX)).map(|c| {
                let name = self.study.scenario.network.channel_name(c.channel);
                let [busy, held, waiting, wait] =
                    [c.busy, c.held, c.waiting, c.mean_wait.0].map(figure);
                row![report.load, name, busy, held, waiting, wait, c.packets]
            })
        });
        Table::new(&["load", "channel", "busy", "held", "waiting", "mean_wait_us", "packets"], rows)
    }

    fn rank_name(&self, rank: Rank) -> String {
        let scenario = &self.study.scenario;
        let host = scenario.workload.host(rank);
        let name = scenario.network.graph().name(Node::Host(host));
        let is_plain =
            host.0 == rank.0 && scenario.workload.ranks() <= scenario.network.host_count();
        if is_plain { name.to_owned() } else { format!("{name} rank {rank}") }
    }

    fn destinations(&self, to: &Destinations) -> String {
        match (to.spread > 0.0, &to.targets[..]) {
            (true, []) => "any".into(),
            (false, [only]) => self.rank_name(only.0),
            (true, [hot]) => format!("{} or any", self.rank_name(hot.0)),
            (_, targets) => format!("{} ranks", targets.len()),
        }
    }
}

/// The channels that were used, hottest first.
pub fn ranked(report: &Report, ranking: Ranking) -> impl Iterator<Item = &ChannelReport> {
    let heat = |channel: &ChannelReport| match ranking {
        Ranking::Use => channel.busy,
        Ranking::Waiting => channel.waiting,
    };
    report.channels.iter().filter(|c| c.packets > 0).sorted_by(|a, b| heat(b).total_cmp(&heat(a)))
}

/// Flows without a mean delay are the slowest, and among them those that get least through.
fn speed(flow: &FlowReport) -> (Option<f64>, f64) {
    (flow.delay.mean_delay_us.map(|delay| -delay.0), flow.delay.throughput_mb_s)
}

fn delay_cells(delay: &DelayReport) -> Vec<Value> {
    let times = [
        delay.mean_delay_us,
        delay.half_width_us,
        delay.p50_us,
        delay.p90_us,
        delay.p99_us,
        delay.source_queue_us,
        delay.setup_us,
        delay.transfer_us,
    ];
    let times = times.map(|time| json!(time.map(|Micros(us)| figure(us))));
    [times.into(), row![figure(delay.throughput_mb_s), delay.messages]].concat()
}

fn figure(value: f64) -> f64 {
    rounded(value, 7)
}

fn select(table: Table, keep: impl Fn(&str) -> bool) -> Table {
    let kept = table.columns.iter().positions(|name| keep(name)).collect_vec();
    let rows = table.rows.iter().map(|row| kept.iter().map(|&index| row[index].clone()).collect());
    Table::new(&kept.iter().map(|&index| table.columns[index]).collect_vec(), rows)
}
