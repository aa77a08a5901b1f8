//! The results of `simulate` as pictures.

use itertools::Itertools;
use plots::{Axis, Chart, Diagram, Edge, Figure, Mark, Point, Scale, Series, Vertex};

use super::simulate_tables::{Ranking, Results, Tables, ranked};
use crate::network::{Layout, LinkId, Network};
use crate::sim::{ChannelReport, Report, State};
use crate::table::significant;

const MARKED_CHANNELS: usize = 3;

pub fn delay_against_load(reports: &[Report]) -> Figure {
    let load = |report: &Report| report.load.map_or(report.accepted_load, |load| load.0);
    let reports = reports.iter().sorted_by(|a, b| load(a).total_cmp(&load(b))).collect_vec();
    let mean = |report: &&Report| {
        let (y, half) = (report.delay.mean_delay_us?.0, report.delay.half_width_us);
        Some(Point { x: load(report), y, interval: half.map(|half| (y - half.0, y + half.0)) })
    };
    let in_state = |state| reports.iter().filter(move |report| report.state == state);
    let p99 = reports.iter().filter_map(|report| Some((load(report), report.delay.p99_us?.0)));
    let accepted = |report: &&Report| (load(report), report.accepted_load);
    let delays = vec![
        Series::new("", 0, Mark::Line, reports.iter().filter_map(mean)),
        Series::new(
            "mean, with its 95% interval",
            0,
            Mark::Dots,
            in_state(State::Steady).filter_map(mean),
        ),
        Series::new(
            "mean, still drifting",
            0,
            Mark::Rings,
            in_state(State::Unsettled).filter_map(mean),
        ),
        Series::new("", 1, Mark::Line, p99.clone()),
        Series::new("99th percentile", 1, Mark::Crosses, p99),
        // It draws nothing, but stretches the axis over the overloaded loads.
        Series::new("", 0, Mark::Line, reports.iter().map(|report| (load(report), f64::NAN))),
    ];
    let throughput = vec![
        Series::new("", 2, Mark::Line, reports.iter().map(accepted)),
        Series::new("", 2, Mark::Dots, reports.iter().map(accepted)),
    ];
    let overloaded = in_state(State::Overloaded).map(|report| load(report)).minmax().into_option();
    Figure {
        title: format!(
            "Delay against load{}",
            overloaded.map_or(String::new(), |range| format!(
                " (overloaded from {})",
                significant(range.0, 3)
            ))
        ),
        x: Axis::new("offered load (share of a link's rate)", Scale::FromZero),
        main: Chart { y: Axis::new("delay (µs)", Scale::Log), series: delays },
        lower: Some(Chart { y: Axis::new("accepted load", Scale::FromZero), series: throughput }),
        boundaries: overloaded.into_iter().collect(),
    }
}

pub fn topology(results: &Results) -> Diagram {
    let report = &results.reports[results.featured()];
    let at = report.load.map_or("under full windows".into(), |load| format!("at load {}", load.0));
    cables(&results.study.scenario.network, &report.channels, &at)
}

/// Each cable has the colour of its busier direction.
pub fn cables(network: &Network, channels: &[ChannelReport], when: &str) -> Diagram {
    let (graph, layout) = (network.graph(), Layout::of(network.graph()));
    let mut busy = vec![0.0; graph.links().len()];
    for channel in channels {
        busy[network.channel(channel.channel).link.index()] += channel.busy;
    }
    let edge = |link: LinkId| {
        let ends = graph.link(link);
        let heat = f64::max(busy[link.index()], busy[link.reverse().index()]);
        let heat = (!ends.removed).then_some(heat);
        Edge { ends: [layout.place(ends.from), layout.place(ends.to)], heat, mark: None }
    };
    let mut edges = (0..busy.len() as u32).step_by(2).map(LinkId).map(edge).collect_vec();
    let mut captions = Vec::new();
    let link_of = |report: &&ChannelReport| network.channel(report.channel).link;
    let hottest = ranked(channels, Ranking::Use).unique_by(|hot| link_of(hot).index() / 2);
    for (number, hot) in (1..).zip(hottest.take(MARKED_CHANNELS)) {
        edges[link_of(&hot).index() / 2].mark = Some(format!("{number}"));
        let (name, wait) = (network.channel_name(hot.channel), significant(hot.mean_wait.0, 3));
        let (busy, held) = (hot.busy * 100.0, hot.held * 100.0);
        captions.push(format!(
            "{number}: {name}: busy {busy:.0}%, held {held:.0}%, mean wait {wait} µs"
        ));
    }
    let vertex = |node| Vertex {
        place: layout.place(node),
        label: node.switch().map(|_| graph.name(node).to_owned()),
    };

    let (nodes, scale) = (graph.nodes().map(vertex).collect(), "busy".into());
    Diagram { title: format!("Use of the cables {when}"), nodes, edges, scale, captions }
}
