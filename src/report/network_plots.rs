//! What the experiments on many hosts show: competition for a switch output, and the survey.

use itertools::Itertools;
use plots::{Axis, Chart, Figure, HeatMap, Mark, Scale, Series};

use super::ClassReport;
use super::curves::{Layout, bands, by_size, over_sizes};
use crate::Result;
use crate::fit::arbitration::{Race, shares};
use crate::fit::survey::Survey;
use crate::measurements::Point;
use crate::observations::Kind;
use crate::verify::Comparison;

const RACES_SHOWN: usize = 3;
const TURNS_SHOWN: usize = 6;

pub fn figures(class: &ClassReport) -> Result<Vec<(&'static str, Figure)>> {
    let mut figures = Vec::new();
    figures.extend(senders(class)?.map(|figure| ("senders", figure)));
    figures.extend(sides(class)?.map(|figure| ("sides", figure)));
    // The largest size is the one most likely to have filled the output.
    if let Some(races) = class.data.races.chunk_by(|a, b| a.size == b.size).next_back() {
        figures.extend([("shares", shares_figure(races)), ("arrivals", arrivals(races))]);
    }
    Ok(figures)
}

fn senders(class: &ClassReport) -> Result<Option<Figure>> {
    let measured = class.compared(|seen| seen.kind == Kind::FanIn);
    let most = measured.iter().map(|c| c.seen.point.peers).max().unwrap_or(1);
    let vary = |point: Point, _: &[&Comparison]| {
        (1..=most).map(|peers| Point { peers, ..point }).collect()
    };
    let crowded = |point: &Point| {
        class.machine.predict(&Point { peers: most, ..*point }).unwrap_or_default().0
    };
    let layout =
        Layout { class, x: &|point| point.peers.into(), y: &|point, time| time.0 / crowded(point) };
    let y = Axis::new(format!("time per message / modelled with {most} senders"), Scale::Log);
    layout.figure("Many to one", Axis::new("senders", Scale::Count), y, &bands(&measured, vary))
}

fn sides(class: &ClassReport) -> Result<Option<Figure>> {
    let most = class.data.seen.iter().map(|seen| seen.point.peers).max();
    let widest = |name, kind| {
        over_sizes(class, name, |seen| seen.kind == kind && Some(seen.point.peers) == most)
    };
    let families = [
        widest("one to many: the sender's limit", Kind::FanOut),
        widest("many to one: the receiver's limit", Kind::FanIn),
    ];
    by_size(
        class,
        "Slowest stage on each side",
        Axis::new("time per message, µs", Scale::Log),
        &|_, time| time.0,
        &families,
    )
}

fn shares_figure(races: &[Race]) -> Figure {
    let percent = |races: &[Race]| {
        shares(races).into_iter().zip(1..).map(|(share, sender)| (f64::from(sender), 100.0 * share))
    };
    let senders = races[0].starts.len() as f64;
    let series = vec![
        Series::new(
            "fair share",
            6,
            Mark::Dashes,
            [(1.0, 100.0 / senders), (senders, 100.0 / senders)],
        ),
        Series::new("each race", 0, Mark::Crosses, races.chunks(1).flat_map(percent)),
        Series::new("all races", 1, Mark::Dots, percent(races)),
    ];
    let main =
        Chart { y: Axis::new("share of arrivals while all compete, %", Scale::FromZero), series };
    Figure {
        title: "Shares of one output".into(),
        x: Axis::new("sender", Scale::Count),
        main,
        ..Figure::default()
    }
}

fn arrivals(races: &[Race]) -> Figure {
    let series = |(index, race): (usize, &Race)| {
        let order = race
            .starts
            .iter()
            .zip(1..)
            .sorted_by(|a, b| a.0.0.total_cmp(&b.0.0))
            .map(|start| start.1)
            .join(" ");
        // A small shift keeps races that agree from hiding each other.
        let place = |(&(sender, _), number): (&(usize, _), u32)| {
            (f64::from(number), sender as f64 + 1.0 + 0.1 * (index as f64 - 1.0))
        };
        let points = race
            .arrivals
            .iter()
            .zip(1..)
            .take(TURNS_SHOWN * race.starts.len())
            .map(place)
            .collect_vec();
        [
            Series::new("", index, Mark::Line, points.clone()),
            Series::new(format!("started {order}"), index, Mark::Dots, points),
        ]
    };
    let series = races.iter().take(RACES_SHOWN).enumerate().flat_map(series).collect();
    let main = Chart { y: Axis::new("sender", Scale::Count), series };
    Figure {
        title: "Order of arrival".into(),
        x: Axis::new("arrival", Scale::Count),
        main,
        ..Figure::default()
    }
}

pub fn heat_maps(survey: &Survey) -> [(&'static str, HeatMap); 2] {
    let map =
        |title: &str, cells| HeatMap { title: title.into(), names: survey.hosts.clone(), cells };
    let latencies =
        survey.latency.iter().flat_map(|(&(a, b), time)| [(a, b, time.0), (b, a, time.0)]);
    let transfers = survey.transfer.iter().map(|(&(from, to), time)| (from, to, time.0));
    [
        ("survey-latency", map("One-way time of a small message, µs", latencies.collect())),
        (
            "survey-transfer",
            map("Time per large message from row to column, µs", transfers.collect()),
        ),
    ]
}
