//! Choosing the ranks that stand for each class of paths, by a survey where there are many.

use bench_mpi::{Conductor, Host, Trial};
use itertools::Itertools;
use rand::SeedableRng;
use rand::seq::SliceRandom;

use super::{Session, task};
use crate::fit::class_names;
use crate::fit::survey::Survey;
use crate::measurements::{Ack, Point, Role, Row, Series};
use crate::sim::Random;
use crate::{Bytes, Micros, Rank, Result, Time};

/// More senders than this show nothing new about an output.
const MOST_SENDERS: usize = 7;
/// Every pair of 64 hosts; a sample of the pairs of more.
const MOST_ROUNDS: usize = 63;
const LATENCY_SAMPLES: usize = 5;
const ROUND_TRIPS: u32 = 16;
const TRANSFER_SAMPLES: usize = 2;
const TRANSFER: (Bytes, u32) = (Bytes::kib(128), 2);
/// How many of the slowest pairs are timed again alone.
const MOST_SUSPECTS: usize = 512;

/// The ranks on which a class is measured: a pair, then any others on the same switch.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub class: &'static str,
    pub ranks: Vec<Rank>,
}

impl Route {
    pub fn between(conductor: &Conductor, pair: [Rank; 2]) -> Route {
        let [a, b] = pair.map(|rank| &conductor.hosts()[rank.index()].name);
        let class = match conductor.library().as_str() {
            bench_mpi::LOOPBACK => class_names::LOOPBACK,
            _ if a == b => class_names::SAME_NODE,
            _ => class_names::NETWORK,
        };
        Route { class, ranks: pair.into() }
    }

    /// How much work it is beside a pair: experiments on many hosts double it.
    pub(super) fn weight(&self) -> f64 {
        if self.ranks.len() > 2 { 2.0 } else { 1.0 }
    }

    pub(super) fn series(&self, role: Role, hosts: &[Host]) -> Series {
        Series {
            name: format!("{}/{role}", self.class),
            role,
            class: Some(self.class.into()),
            ends: Some([0, 1].map(|end| hosts[self.ranks[end].index()].name.clone())),
            ..Series::default()
        }
    }
}

/// The first rank on each host.
fn leaders(hosts: &[Host]) -> Vec<Rank> {
    (0..hosts.len() as u32).map(Rank).unique_by(|rank| &hosts[rank.index()].name).collect()
}

/// Two ranks of one node, on different cores if it has such.
fn same_node(conductor: &Conductor) -> Option<Route> {
    let hosts = conductor.hosts();
    let host = |rank: Rank| &hosts[rank.index()];
    let ranks = || (0..hosts.len() as u32).map(Rank);
    let counts = hosts.iter().counts_by(|host| &host.name);
    let first = ranks().find(|&rank| counts[&host(rank).name] > 1)?;
    let mates = ranks().filter(|&rank| rank != first && host(rank).name == host(first).name);
    let second = mates.min_by_key(|&rank| Host::share_cores(&[host(first), host(rank)]))?;
    Some(Route::between(conductor, [first, second]))
}

/// A pair that crosses the network if any does, then one rank of each other host, then the rest.
pub fn default_route(conductor: &Conductor) -> Route {
    let leaders = leaders(conductor.hosts());
    let pair = match leaders[..] {
        [first, second, ..] => Route::between(conductor, [first, second]),
        _ => same_node(conductor).expect("a job has at least two ranks"),
    };
    let everyone = (0..conductor.hosts().len() as u32).map(Rank);
    Route {
        ranks: pair.ranks.into_iter().chain(leaders).chain(everyone).unique().collect(),
        ..pair
    }
}

/// One route for each class, the nearest that crosses the network first.
pub fn routes(session: &mut Session, budget: Time) -> Result<Vec<Route>> {
    let leaders = leaders(session.hosts());
    let mut routes = Vec::new();
    if let Some(survey) = survey(session, &leaders, budget)? {
        let rank = |host: usize| {
            leaders
                .iter()
                .copied()
                .find(|rank| session.hosts()[rank.index()].name == survey.hosts[host])
        };
        let route = |class, hosts: &[usize]| Route {
            class,
            ranks: hosts.iter().filter_map(|&host| rank(host)).collect(),
        };
        let far = survey.typical_pair(false).map(<[usize; 2]>::from);
        if let Some(hosts) = survey.switches.first().filter(|hosts| hosts.len() > 1) {
            let class = if far.is_some() { class_names::SAME_SWITCH } else { class_names::NETWORK };
            let count = if hosts.len() > 3 { hosts.len().min(MOST_SENDERS + 1) } else { 2 };
            routes.push(route(class, &hosts[..count]));
        }
        let class = if routes.is_empty() { class_names::NETWORK } else { class_names::FARTHER };
        routes.extend(far.map(|pair| route(class, &pair)));
    }
    if routes.is_empty() && leaders.len() > 1 {
        routes.push(Route::between(session.conductor(), [leaders[0], leaders[1]]));
    }
    routes.extend(same_node(session.conductor()));
    Ok(routes)
}

/// In round `r`, host `i` meets host `i xor r`. Low rounds pair neighbours, which often share a
/// switch, and powers of two reach every level of a tree; the others follow in random order.
fn survey(session: &mut Session, leaders: &[Rank], budget: Time) -> Result<Option<Survey>> {
    if leaders.len() < 3 {
        return Ok(None);
    }
    let (start, count) = (session.now(), leaders.len());
    let (mut rounds, mut optional): (Vec<_>, Vec<_>) =
        (1..count.next_power_of_two()).partition(|r| *r < 4 || r.is_power_of_two());
    optional.shuffle(&mut Random::seed_from_u64(session.seed()));
    let needed = rounds.len();
    rounds.extend(optional);
    rounds.truncate(MOST_ROUNDS);

    let is_crowded =
        Host::share_cores(&leaders.iter().map(|rank| &session.hosts()[rank.index()]).collect_vec());
    let large = Point::stream(TRANSFER.0, TRANSFER.1, Ack::End);
    for (index, &round) in rounds.iter().enumerate() {
        if index >= needed && session.now() - start > budget {
            break;
        }
        let pairs = (0..count)
            .filter(|&i| i < i ^ round && i ^ round < count)
            .map(|i| [leaders[i], leaders[i ^ round]])
            .collect_vec();
        let done = index as f64 / rounds.len() as f64;
        for together in pairs.chunks(if is_crowded { 1 } else { count }) {
            time_pairs(session, together, Point::pingpong(Bytes(8)), LATENCY_SAMPLES, done)?;
            time_pairs(session, together, large, TRANSFER_SAMPLES, done)?;
            time_pairs(
                session,
                &together.iter().map(|&[a, b]| [b, a]).collect_vec(),
                large,
                TRANSFER_SAMPLES,
                done,
            )?;
        }
    }

    // Pairs that ran together may have met on a link, so the slow ones run again alone.
    let Some(first_look) = Survey::of(session.series()) else { return Ok(None) };
    let ranks = leaders
        .iter()
        .map(|&rank| (session.hosts()[rank.index()].name.clone(), rank))
        .into_group_map();
    let best = fits::quantile(first_look.transfer.values().map(|time| time.0), 0.1).unwrap_or(0.0);
    let suspects = first_look.transfer.iter().filter(|(_, time)| time.0 > 1.1 * best);
    let suspects =
        suspects.sorted_by(|a, b| b.1.0.total_cmp(&a.1.0)).map(|(&pair, _)| pair).collect_vec();
    for (index, &(from, to)) in suspects.iter().enumerate() {
        if index >= MOST_SUSPECTS && session.now() - start > budget * 2.0 {
            break;
        }
        time_pairs(
            session,
            &[[from, to].map(|host| ranks[&first_look.hosts[host]][0])],
            large,
            TRANSFER_SAMPLES,
            1.0,
        )?;
    }
    // A busy moment can make a sound host look slow, so that is checked too.
    let is_suspect = |&&(a, b): &&(usize, usize)| {
        [a, b].iter().any(|host| first_look.slow_hosts.contains_key(host))
            || first_look.slow_links.contains_key(&(a, b))
    };
    for &(a, b) in first_look.latency.keys().filter(is_suspect).take(MOST_SUSPECTS) {
        let pair = [a, b].map(|host| ranks[&first_look.hosts[host]][0]);
        time_pairs(session, &[pair], Point::pingpong(Bytes(8)), 2 * LATENCY_SAMPLES, 1.0)?;
    }
    Ok(Survey::of(session.series()))
}

fn time_pairs(
    session: &mut Session,
    pairs: &[[Rank; 2]],
    point: Point,
    samples: usize,
    done: f64,
) -> Result<()> {
    let messages = if point.window > 1 { point.window } else { ROUND_TRIPS };
    let trials = pairs
        .iter()
        .filter_map(|pair| Some(Trial::new(task(&point, pair)?, messages)))
        .collect_vec();
    let rounds: Vec<_> =
        (0..samples).map(|_| session.run("survey", done, &trials)).try_collect()?;
    for (index, (trial, pair)) in trials.iter().zip(pairs).enumerate() {
        let row = |(round, outcomes): &(u32, Vec<bench_mpi::Outcome>)| Row {
            round: *round,
            ..Row::new(point, Micros(outcomes[index].elapsed.us() / trial.timed_messages()))
        };
        let ends = Some(pair.map(|rank| session.hosts()[rank.index()].name.clone()));
        let rows = rounds.iter().map(row).collect();
        session.keep(&Series {
            name: "survey".into(),
            role: Role::Survey,
            ends,
            rows,
            ..Series::default()
        })?;
    }
    Ok(())
}
