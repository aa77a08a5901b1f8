//! Sorting series into classes: those that measured the same kind of path.
//!
//! Ping-pongs that agree found a class. Every other series joins the ping-pong it belongs to, by
//! its place in a file, by its file's name and by the rate of large messages.

mod curve;
mod names;
mod profile;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use crate::measurements::Series;
use profile::Profile;

/// Runs plainly differ beyond this log ratio. It is twice the 5% that a calibration may be off, so
/// a curve through the middle of a class still serves each member.
const PLAIN_DIFFERENCE: f64 = 0.1;

/// Different tests of one path agree on the rate of large messages only this closely.
const RATE_DIFFERENCE: f64 = 2.0 * PLAIN_DIFFERENCE;

/// Sorting gives up beyond this many classes, and puts all other series in one more.
pub(crate) const MOST_CLASSES: usize = 256;

/// A larger class is known by an even sample of its members, so that a log of all pairs of a
/// cluster does not take the square of its length.
const MOST_COMPARED: usize = 32;

/// The series of one class.
#[derive(Clone, Debug, PartialEq)]
pub struct Group<'a> {
    /// Short enough to type after `--class`.
    pub name: String,
    /// In the order in which they were read.
    pub series: Vec<&'a Series>,
}

type Cluster<'a> = Vec<&'a Profile>;

/// Classes that the series name come first, in order of appearance. Of the others, the one with
/// the most ping-pong data for a single pair comes first.
pub fn group<'a>(series: impl IntoIterator<Item = &'a Series>) -> Vec<Group<'a>> {
    let mut groups: Vec<Group> = Vec::new();
    let (mut named, mut unnamed) = (HashMap::new(), Vec::new());
    for series in series {
        let Some(name) = &series.class else {
            unnamed.push(series);
            continue;
        };
        let index =
            *named.entry(name.to_ascii_lowercase()).or_insert(groups.len().min(MOST_CLASSES));
        match groups.get_mut(index) {
            Some(group) => group.series.push(series),
            None => groups.push(Group { name: name.clone(), series: vec![series] }),
        }
    }
    let profiles: Vec<_> =
        unnamed.iter().enumerate().map(|(i, series)| Profile::of(i, series)).collect();
    let clusters = clusters(&profiles);
    let names = names::of(&clusters, groups.iter().map(|group| group.name.as_str()));
    for (name, cluster) in names.into_iter().zip(&clusters) {
        let series = cluster.iter().map(|member| unnamed[member.index]);
        groups.push(Group { name, series: series.collect() });
    }
    groups
}

fn clusters(profiles: &[Profile]) -> Vec<Cluster<'_>> {
    let mut all = Vec::new();
    for alike in profiles.iter().into_group_map_by(|profile| profile.pairs).into_values() {
        let (leaders, followers): (Vec<_>, Vec<_>) =
            alike.iter().partition(|profile| profile.leads);
        let mut clusters = pool(leaders);
        let strays = join(followers, &mut clusters, &neighbours(&alike));
        all.extend(clusters.into_iter().chain(pool(strays)));
    }
    all.iter_mut().for_each(|cluster| cluster.sort_by_key(|member| member.index));
    all.sort_by_key(|cluster| {
        let pingpongs: usize = cluster.iter().map(|member| member.pingpongs).sum();
        (pingpongs == 0, cluster[0].pairs, Reverse(pingpongs), cluster[0].index)
    });
    if all.len() > MOST_CLASSES {
        let rest = all.split_off(MOST_CLASSES).concat();
        all.push(rest);
    }
    all
}

fn sample<'a>(cluster: &Cluster<'a>) -> impl Iterator<Item = &'a Profile> {
    cluster.iter().copied().step_by(cluster.len().div_ceil(MOST_COMPARED))
}

/// Adds each follower to the cluster that it belongs to, and returns those that belong to none.
fn join<'a>(
    followers: Cluster<'a>,
    clusters: &mut [Cluster<'a>],
    neighbours: &HashMap<usize, usize>,
) -> Cluster<'a> {
    let leaders = || {
        clusters
            .iter()
            .enumerate()
            .flat_map(|(index, all)| all.iter().map(move |&one| (one, index)))
    };
    let homes: HashMap<_, _> = leaders().map(|(leader, index)| (leader.index, index)).collect();
    let mut names: HashSet<_> = leaders().map(|(leader, index)| (&leader.words, index)).collect();
    let mut strays = Vec::new();
    for follower in followers {
        let beside = neighbours.get(&follower.index).map(|leader| homes[leader]);
        let has_its_name = |index| names.contains(&(&follower.words, index));
        match beside.or_else(|| partner(follower, clusters, has_its_name)) {
            Some(index) => {
                clusters[index].push(follower);
                names.insert((&follower.words, index));
            }
            None => strays.push(follower),
        }
    }
    strays
}

/// Clusters in which no two members plainly differ. They are built from the fastest series up, so
/// that the order of the files does not matter.
fn pool(mut profiles: Cluster) -> Vec<Cluster> {
    let latency =
        |profile: &Profile| profile.pingpong().or(profile.rate()).map_or(f64::MAX, |c| c.latency());
    profiles.sort_by(|a, b| latency(a).total_cmp(&latency(b)));
    let mut clusters: Vec<Cluster> = Vec::new();
    for profile in profiles {
        if let Some(rest) = clusters.get_mut(MOST_CLASSES) {
            rest.push(profile);
            continue;
        }
        let spread = |cluster: &Cluster| {
            let distances = sample(cluster).filter_map(|member| member.distance(profile));
            let related = || {
                sample(cluster)
                    .any(|member| member.words == profile.words && rates_agree(member, profile))
            };
            let widest =
                distances.take_while_inclusive(|&far| far <= PLAIN_DIFFERENCE).reduce(f64::max);
            widest.or_else(|| related().then_some(PLAIN_DIFFERENCE))
        };
        let spreads = clusters
            .iter()
            .enumerate()
            .filter_map(|(index, cluster)| Some((index, spread(cluster)?)));
        match spreads.filter(|entry| entry.1 <= PLAIN_DIFFERENCE).min_by(|a, b| a.1.total_cmp(&b.1))
        {
            Some((index, _)) => clusters[index].push(profile),
            None => clusters.push(vec![profile]),
        }
    }
    clusters
}

/// For the index of a table, that of the ping-pong of the same file that it was run with.
fn neighbours(all: &[&Profile]) -> HashMap<usize, usize> {
    let mut neighbours = HashMap::new();
    for file in all.iter().into_group_map_by(|profile| &profile.file).into_values() {
        let leaders =
            file.iter().filter(|profile| profile.leads).map(|leader| leader.index).collect_vec();
        for repeats in file.iter().into_group_map_by(|profile| &profile.test).into_values() {
            for (turn, table) in repeats.iter().enumerate() {
                let (earlier, later) =
                    leaders.split_at(leaders.partition_point(|&leader| leader < table.index));
                let leader = match () {
                    () if leaders.len() == repeats.len() => leaders.get(turn),
                    () if file[0].leads => earlier.last(),
                    () => later.first().or(earlier.last()),
                };
                neighbours.extend(leader.map(|&leader| (table.index, leader)));
            }
        }
    }
    neighbours
}

/// The one cluster from other files that a table belongs to, if the evidence singles one out.
fn partner(
    follower: &Profile,
    clusters: &[Cluster],
    has_its_name: impl Fn(usize) -> bool,
) -> Option<usize> {
    let evidence = |index: usize, cluster: &Cluster| {
        let same_name = has_its_name(index);
        let shared_words = sample(cluster).map(|member| member.shared_words(follower)).max();
        let excess = follower.rate().and_then(|rate| {
            sample(cluster).find_map(|member| rate.large_size_excess(member.pingpong()?))
        });
        let same_rate = excess.is_some_and(|excess| excess.abs() <= RATE_DIFFERENCE);
        // A one-way stream may beat the ping-pong, as when it uses more rails, but not lag behind.
        let possible =
            follower.is_two_way() || excess.is_none_or(|excess| excess <= RATE_DIFFERENCE);
        let contradicted = || {
            sample(cluster).filter(|member| !member.leads).any(|member| {
                member.distance(follower).is_some_and(|distance| distance > PLAIN_DIFFERENCE)
            })
        };
        let supported = same_name || same_rate || follower.rate().is_none();
        (supported && possible && !contradicted()).then_some((same_name, same_rate, shared_words))
    };
    let supported = clusters
        .iter()
        .enumerate()
        .filter_map(|(index, cluster)| Some((index, evidence(index, cluster)?)));
    let best = supported.max_set_by_key(|entry| entry.1);
    best.into_iter().exactly_one().ok().map(|entry| entry.0)
}

fn rates_agree(a: &Profile, b: &Profile) -> bool {
    let excess = a.rate().zip(b.rate()).and_then(|(a, b)| a.large_size_excess(b));
    excess.is_none_or(|excess| excess.abs() <= RATE_DIFFERENCE)
}
