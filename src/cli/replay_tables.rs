//! The results of a replay as tables and JSON.

use std::io::{self, Write};

use itertools::Itertools;
use serde_json::{Value, json};

use super::simulate_tables::{
    CHANNEL_COLUMNS, JSON_VERSION, Part, Ranking, TOP_IN_OVERVIEW, View, channel_cells, figure,
    ranked, write_pairs,
};
use crate::network::Node;
use crate::replay::{Connection, Outcome, RankTimes, Replay};
use crate::table::{Format, Table};
use crate::trace::Order;
use crate::{Micros, Rank, row};

/// A large job has millions of flows. `--show` prints them all.
const TOP_IN_JSON: usize = 4096;

pub struct Results<'a> {
    pub replay: Replay<'a>,
    /// The one to report.
    pub outcome: &'a Outcome,
    /// For `analyze`: the analysis, and the simulation that checked it.
    pub analysis: Option<(&'a Outcome, Option<&'a Outcome>)>,
}

pub fn delay(connection: &Connection) -> Option<f64> {
    connection.mean_delay().map(|Micros(us)| figure(us))
}

impl Results<'_> {
    pub fn write(
        &self,
        view: &View,
        format: Format,
        notes: &[String],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let table = match (view.show, format) {
            (Some(Part::Flows), _) => self.flows(view.top),
            (Some(Part::Channels), _) => self.channels(view.rank_by, view.top),
            (Some(Part::Ranks), _) => self.ranks(view.top),
            (Some(Part::Summary), _) | (None, Format::Csv) => self.summary(),
            (None, Format::Json) => return writeln!(out, "{:#}", self.json(view, notes)),
            (None, Format::Table) => return self.overview(view, out),
        };
        table.write(format, out)
    }

    pub fn whole_tables(&self, view: &View) -> Vec<(&'static str, Table)> {
        let tables =
            [self.summary(), self.flows(None), self.channels(view.rank_by, None), self.ranks(None)];
        ["summary", "flows", "channels", "ranks"].into_iter().zip(tables).collect()
    }

    fn json(&self, view: &View, notes: &[String]) -> Value {
        let (mut object, top) = (self.summary().json()[0].take(), view.top.or(Some(TOP_IN_JSON)));
        object["version"] = json!(JSON_VERSION);
        object["notes"] = json!(notes);
        object["flows"] = self.flows(top).json();
        object["channels"] = self.channels(view.rank_by, top).json();
        object["rank_times"] = self.ranks(top).json();
        object
    }

    fn overview(&self, view: &View, out: &mut dyn Write) -> io::Result<()> {
        write_pairs(&self.summary(), out)?;
        let top = view.top.or(Some(TOP_IN_OVERVIEW));
        writeln!(out, "\nHottest channels\n{}", self.channels(view.rank_by, top).aligned())?;
        writeln!(out, "\nHeaviest flows\n{}", self.flows(top).aligned())
    }

    fn summary(&self) -> Table {
        let (outcome, trace) = (self.outcome, self.replay.trace);
        let bottleneck = outcome.activity.bottleneck(&self.replay.cluster.network);
        let mut cells = vec![("run_time_us", json!(outcome.run_time.us()))];
        let means =
            outcome.ranks.iter().map(|rank| self.split(rank)).reduce(|a, b| {
                a.into_iter().zip(b).map(|((name, a), (_, b))| (name, a + b)).collect()
            });
        let mean = |(name, sum): (_, f64)| (name, json!(figure(sum / outcome.ranks.len() as f64)));
        cells.extend(means.into_iter().flatten().map(mean));
        cells.extend(trace.recorded().map(|recorded| ("recorded_us", json!(recorded.us()))));
        cells.push(("mean_delay_us", json!(delay(&outcome.total))));
        for (name, share) in [("p50_us", 0.5), ("p90_us", 0.9), ("p99_us", 0.99)] {
            cells.push((name, json!(outcome.delay_quantile(share).map(|time| figure(time.us())))));
        }
        if let Some((analytic, check)) = self.analysis {
            let origin = if std::ptr::eq(analytic, outcome) { "analysis" } else { "simulation" };
            cells.push(("origin", json!(origin)));
            cells.push(("analytic_us", json!(delay(&analytic.total))));
            cells.push(("check_us", json!(check.and_then(|check| delay(&check.total)))));
        }
        cells.extend([
            ("ranks", json!(trace.ranks())),
            ("connections", json!(outcome.connection_count())),
            ("messages", json!(outcome.total.messages)),
            ("bytes", json!(outcome.total.bytes)),
            ("packets", json!(outcome.packets)),
            ("bottleneck", json!(bottleneck.name)),
            ("bottleneck_busy", json!(figure(bottleneck.busy))),
        ]);
        let (columns, row): (Vec<_>, _) = cells.into_iter().unzip();
        Table::new(&columns, [row])
    }

    /// A timed table does not say what its ranks did between their sends.
    fn split(&self, rank: &RankTimes) -> Vec<(&'static str, f64)> {
        let overhead = ("overhead_us", rank.overhead.us());
        if self.replay.trace.order() == Order::Clock {
            return vec![overhead];
        }
        let waiting = ("waiting_us", self.outcome.waiting(rank).us());
        vec![("computing_us", rank.computing.us()), overhead, waiting]
    }

    /// In order of rank, unless only those that wait least are wanted: the others wait for them.
    fn ranks(&self, top: Option<usize>) -> Table {
        let mut ranks = (0..).map(Rank).zip(&self.outcome.ranks).collect_vec();
        if let Some(top) = top.filter(|&top| top < ranks.len()) {
            ranks.sort_by_key(|(_, times)| self.outcome.waiting(times));
            ranks.truncate(top);
        }
        let graph = self.replay.cluster.network.graph();
        let rows = ranks.into_iter().map(|(rank, times)| {
            let host = graph.name(Node::Host(self.replay.placement[rank.index()]));
            let split = self.split(times).into_iter().map(|(_, us)| json!(us)).collect();
            [row![rank, host, times.finish.us()], split].concat()
        });
        let split = self.split(&RankTimes::default()).into_iter().map(|(name, _)| name);
        Table::new(&["rank", "host", "finish_us"].into_iter().chain(split).collect_vec(), rows)
    }

    /// In order of rank, unless only the heaviest are wanted.
    fn flows(&self, top: Option<usize>) -> Table {
        let all = self.outcome.connections();
        let flows = match top {
            Some(top) => all.k_smallest_relaxed_by_key(
                top.min(self.outcome.connection_count()),
                |&(from, to, sums)| (std::cmp::Reverse(sums.bytes), from, to),
            ),
            None => all.sorted_unstable_by_key(|&(from, to, _)| (from, to)),
        };
        let rows = flows.map(|(from, to, sums)| {
            let of = |outcome: Option<&Outcome>| {
                json!(outcome.and_then(|o| delay(o.connection(from, to)?)))
            };
            let both = self.analysis.map(|(analytic, check)| vec![of(Some(analytic)), of(check)]);
            [row![from, to, sums.messages, sums.bytes, delay(sums)], both.unwrap_or_default()]
                .concat()
        });
        let columns =
            ["from", "to", "messages", "bytes", "mean_delay_us", "analytic_us", "check_us"];
        Table::new(&columns[..if self.analysis.is_some() { 7 } else { 5 }], rows)
    }

    fn channels(&self, ranking: Ranking, top: Option<usize>) -> Table {
        let network = &self.replay.cluster.network;
        let channels = self.outcome.activity.channels(network);
        let hottest = ranked(&channels, ranking).take(top.unwrap_or(usize::MAX));
        Table::new(&CHANNEL_COLUMNS, hottest.map(|channel| channel_cells(network, channel)))
    }
}
