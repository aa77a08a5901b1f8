//! The results of `simulate` as tables and JSON, in a layout that `analyze` shares.

use std::io::{self, Write};

use itertools::Itertools;
use serde_json::{Value, json};

use crate::network::{Network, Node};
use crate::scenario::{Flow, Load, Scenario, Study};
use crate::sim::{ChannelReport, DelayReport, FlowReport, Report};
use crate::table::{Format, Table, rounded};
use crate::{Micros, Rank, row};

pub const JSON_VERSION: u32 = 1;
pub const TOP_IN_OVERVIEW: usize = 5;

#[derive(clap::Args)]
pub struct View {
    /// Print only this table, whole [default: an overview; for CSV, the summary]
    #[arg(long, value_enum, ignore_case = true)]
    pub show: Option<Part>,
    /// Print only so many of the slowest flows and the hottest channels
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
    /// What makes a channel hot
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub rank_by: Ranking,
}

impl View {
    pub fn check_without_trace(&self) -> crate::Result<()> {
        match self.show {
            Some(Part::Ranks) => {
                Err(crate::Error::new("--show ranks goes only with --trace", "show the flows"))
            }
            _ => Ok(()),
        }
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Part {
    Summary,
    Flows,
    Channels,
    /// With --trace
    Ranks,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Ranking {
    /// The share of the time that it carries bytes
    #[default]
    Use,
    /// The mean number of headers that wait for it
    Waiting,
}

pub const DELAY_COLUMNS: [&str; 8] = [
    "mean_delay_us",
    "p50_us",
    "p90_us",
    "p99_us",
    "source_queue_us",
    "setup_us",
    "transfer_us",
    "throughput_mb_s",
];

pub struct Results<'a> {
    pub study: &'a Study,
    pub reports: &'a [Report],
}

/// Results at one load or several.
pub trait Tables: Sized {
    /// The columns of the summary that the overview of a sweep shows.
    const IN_SWEEP: &'static [&'static str];

    fn study(&self) -> &Study;
    /// Each load, and whether it has a mean delay.
    fn loads(&self) -> Vec<(Option<Load>, bool)>;
    fn only(&self, index: usize) -> Self;
    fn summary(&self) -> Table;
    /// In the scenario's order, unless only the slowest are wanted.
    fn flows(&self, top: Option<usize>) -> Table;
    fn channels(&self, ranking: Ranking, top: Option<usize>) -> Table;

    fn whole_tables(&self, view: &View) -> [Table; 3] {
        [self.summary(), self.flows(None), self.channels(view.rank_by, None)]
    }

    /// The load to show in detail: the highest that has a mean delay, if any has.
    fn featured(&self) -> usize {
        let keys = self.loads().into_iter().map(|(load, has_delay)| {
            load.map_or(0.0, |load| load.0) * if has_delay { 1.0 } else { -1.0 }
        });
        keys.position_max_by(f64::total_cmp).expect("there is a load")
    }
}

pub fn write(
    results: &impl Tables,
    view: &View,
    format: Format,
    out: &mut dyn Write,
) -> io::Result<()> {
    match (view.show, format) {
        (Some(Part::Flows), _) => results.flows(view.top).write(format, out),
        (Some(Part::Channels), _) => results.channels(view.rank_by, view.top).write(format, out),
        (Some(Part::Summary | Part::Ranks), _) | (None, Format::Csv) => {
            results.summary().write(format, out)
        }
        (None, Format::Json) => writeln!(out, "{:#}", json(results, view)),
        (None, Format::Table) => overview(results, view, out),
    }
}

/// An object for one load, and an array of them for a sweep.
fn json(results: &impl Tables, view: &View) -> Value {
    let object = |index| {
        let one = results.only(index);
        let mut object = one.summary().json()[0].take();
        object["version"] = json!(JSON_VERSION);
        object["notes"] = json!(one.study().scenario.notes);
        object["flows"] = one.flows(view.top).json();
        object["channels"] = one.channels(view.rank_by, view.top).json();
        object
    };
    match results.loads().len() {
        1 => object(0),
        loads => (0..loads).map(object).collect(),
    }
}

fn overview<T: Tables>(results: &T, view: &View, out: &mut dyn Write) -> io::Result<()> {
    let (summary, one) = (results.summary(), results.only(results.featured()));
    if results.loads().len() == 1 {
        write_pairs(&summary, out)?;
    } else {
        writeln!(out, "{}", select(summary, |name| T::IN_SWEEP.contains(&name)).aligned())?;
    }
    let at = one.loads()[0].0.map_or(String::new(), |load| format!(" at load {}", load.0));
    let hidden = ["load", "overloaded", "p50_us", "p90_us", "transfer_us", "messages"];
    let top = view.top.or(Some(TOP_IN_OVERVIEW));
    for (heading, table) in
        [("Hottest channels", one.channels(view.rank_by, top)), ("Slowest flows", one.flows(top))]
    {
        writeln!(
            out,
            "\n{heading}{at}\n{}",
            select(table, |name| !hidden.contains(&name)).aligned()
        )?;
    }
    Ok(())
}

/// A table of one row, as a line for each column.
pub fn write_pairs(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    let mut pairs = table.columns.iter().zip(table.cells().concat());
    pairs.try_for_each(|(name, cell)| writeln!(out, "{name:<17}{cell}"))
}

impl Tables for Results<'_> {
    const IN_SWEEP: &'static [&'static str] = &[
        "load",
        "state",
        "mean_delay_us",
        "half_width_us",
        "p99_us",
        "accepted_load",
        "bottleneck",
    ];

    fn study(&self) -> &Study {
        self.study
    }

    fn loads(&self) -> Vec<(Option<Load>, bool)> {
        self.reports
            .iter()
            .map(|report| (report.load, report.delay.mean_delay_us.is_some()))
            .collect()
    }

    fn only(&self, index: usize) -> Self {
        Results { study: self.study, reports: &self.reports[index..=index] }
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
            [row![report.load, report.state], sample_cells(&report.delay), last].concat()
        };
        Table::new(
            &[&["load", "state"][..], &sample_columns(), &last].concat(),
            self.reports.iter().map(row),
        )
    }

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
                let ends = flow_ends(&self.study.scenario, flow);
                [row![report.load], ends, row![result.is_overloaded], sample_cells(&result.delay)]
                    .concat()
            })
        });
        Table::new(&[&["load", "from", "to", "overloaded"][..], &sample_columns()].concat(), rows)
    }

    fn channels(&self, ranking: Ranking, top: Option<usize>) -> Table {
        let rows = self.reports.iter().flat_map(|report| {
            let hottest = ranked(&report.channels, ranking).take(top.unwrap_or(usize::MAX));
            hottest.map(|c| {
                [row![report.load], channel_cells(&self.study.scenario.network, c)].concat()
            })
        });
        Table::new(&[&["load"][..], &CHANNEL_COLUMNS].concat(), rows)
    }
}

pub const CHANNEL_COLUMNS: [&str; 6] =
    ["channel", "busy", "held", "waiting", "mean_wait_us", "packets"];

pub fn channel_cells(network: &Network, c: &ChannelReport) -> Vec<Value> {
    let [busy, held, waiting, wait] = [c.busy, c.held, c.waiting, c.mean_wait.0].map(figure);
    row![network.channel_name(c.channel), busy, held, waiting, wait, c.packets]
}

/// The names of a flow's sender and of its receivers.
pub fn flow_ends(scenario: &Scenario, flow: &Flow) -> Vec<Value> {
    let rank_name = |rank: Rank| {
        let host = scenario.workload.host(rank);
        let name = scenario.network.graph().name(Node::Host(host));
        let is_plain =
            host.0 == rank.0 && scenario.workload.ranks() <= scenario.network.host_count();
        if is_plain { name.to_owned() } else { format!("{name} rank {rank}") }
    };
    let to = match (flow.to.spread > 0.0, &flow.to.targets[..]) {
        (true, []) => "any".into(),
        (false, [only]) => rank_name(only.0),
        (true, [hot]) => format!("{} or any", rank_name(hot.0)),
        (_, targets) => format!("{} ranks", targets.len()),
    };
    row![rank_name(flow.from), to]
}

impl Ranking {
    pub fn heat(self, busy: f64, waiting: f64) -> f64 {
        match self {
            Ranking::Use => busy,
            Ranking::Waiting => waiting,
        }
    }
}

/// The channels that were used, hottest first.
pub fn ranked(
    channels: &[ChannelReport],
    ranking: Ranking,
) -> impl Iterator<Item = &ChannelReport> {
    let heat = |channel: &ChannelReport| ranking.heat(channel.busy, channel.waiting);
    channels.iter().filter(|c| c.packets > 0).sorted_by(|a, b| heat(b).total_cmp(&heat(a)))
}

/// Flows without a mean delay are the slowest, and among them those that get least through.
fn speed(flow: &FlowReport) -> (Option<f64>, f64) {
    (flow.delay.mean_delay_us.map(|delay| -delay.0), flow.delay.throughput_mb_s)
}

pub fn delay_cells(d: &DelayReport) -> Vec<Value> {
    let times = [
        d.mean_delay_us,
        d.p50_us,
        d.p90_us,
        d.p99_us,
        d.source_queue_us,
        d.setup_us,
        d.transfer_us,
    ];
    [times.map(time).into(), row![figure(d.throughput_mb_s)]].concat()
}

/// A sample also has an interval, which follows its mean, and a count.
fn with_sample<T: Clone>(delay: &[T], half_width: T, messages: T) -> Vec<T> {
    [&delay[..1], &[half_width], &delay[1..], &[messages]].concat()
}

fn sample_columns() -> Vec<&'static str> {
    with_sample(&DELAY_COLUMNS, "half_width_us", "messages")
}

fn sample_cells(delay: &DelayReport) -> Vec<Value> {
    with_sample(&delay_cells(delay), time(delay.half_width_us), json!(delay.messages))
}

pub fn time(time: Option<Micros>) -> Value {
    json!(time.map(|Micros(us)| figure(us)))
}

pub fn figure(value: f64) -> f64 {
    rounded(value, 7)
}

fn select(table: Table, keep: impl Fn(&str) -> bool) -> Table {
    let kept = table.columns.iter().positions(|name| keep(name)).collect_vec();
    let rows = table.rows.iter().map(|row| kept.iter().map(|&index| row[index].clone()).collect());
    Table::new(&kept.iter().map(|&index| table.columns[index]).collect_vec(), rows)
}
