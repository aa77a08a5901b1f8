//! Sorting series into classes: those that measured the same kind of path.
//!
//! Ping-pongs that agree found a class. Every other series joins the ping-pong it belongs to, by
//! its place in a file, by its file's name and by the rate of large messages.

mod curve;
mod names;
mod profile;

use std::cmp::Reverse;

use itertools::Itertools;

use crate::measurements::Series;
use profile::Profile;

/// Runs plainly differ beyond this log ratio. It is twice the 5% that a calibration may be off, so
/// a curve through the middle of a class still serves each member.
const PLAIN_DIFFERENCE: f64 = 0.1;

/// Different tests of one path agree on the rate of large messages only this closely.
const RATE_DIFFERENCE: f64 = 2.0 * PLAIN_DIFFERENCE;

#[derive(Clone, Debug, PartialEq)]
pub struct Group<'a> {
    pub name: String,
    pub series: Vec<&'a Series>,
}

type Cluster<'a> = Vec<&'a Profile>;

/// Classes that the series name come first, in order of appearance. Of the others, the one with
/// the most ping-pong data for a single pair comes first.
pub fn group<'a>(series: impl IntoIterator<Item = &'a Series>) -> Vec<Group<'a>> {
    let mut groups: Vec<Group> = Vec::new();
    let mut unnamed = Vec::new();
    for series in series {
        let Some(name) = series.class.clone() else {
            unnamed.push(series);
            continue;
        };
        match groups.iter_mut().find(|group| group.name.eq_ignore_ascii_case(&name)) {
            Some(group) => group.series.push(series),
            None => groups.push(Group { name, series: vec![series] }),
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
    for pairs in profiles.iter().map(|profile| profile.pairs).unique() {
        let alike: Vec<_> = profiles.iter().filter(|profile| profile.pairs == pairs).collect();
        let (leaders, followers): (Vec<_>, Vec<_>) =
            alike.iter().partition(|profile| profile.leads);
        let mut clusters = pool(leaders);
        let mut strays = Vec::new();
        for follower in followers {
            let neighbour = neighbour(follower, &alike);
            let holds =
                |cluster: &Cluster| cluster.iter().any(|member| Some(member.index) == neighbour);
            match clusters.iter().position(holds).or_else(|| partner(follower, &clusters)) {
                Some(index) => clusters[index].push(follower),
                None => strays.push(follower),
            }
        }
        all.extend(clusters.into_iter().chain(pool(strays)));
    }
    all.iter_mut().for_each(|cluster| cluster.sort_by_key(|member| member.index));
    all.sort_by_key(|cluster| {
        let pingpongs: usize = cluster.iter().map(|member| member.pingpongs).sum();
        (pingpongs == 0, cluster[0].pairs, Reverse(pingpongs), cluster[0].index)
    });
    all
}

/// Clusters in which no two members plainly differ. They are built from the fastest series up, so
/// that the order of the files does not matter.
fn pool(mut profiles: Cluster) -> Vec<Cluster> {
    let latency =
        |profile: &Profile| profile.pingpong().or(profile.rate()).map_or(f64::MAX, |c| c.latency());
    profiles.sort_by(|a, b| latency(a).total_cmp(&latency(b)));
    let mut clusters: Vec<Cluster> = Vec::new();
    for profile in profiles {
        let spread = |cluster: &Cluster| {
            let distances = cluster.iter().filter_map(|member| member.distance(profile));
            let related = cluster
                .iter()
                .any(|member| member.words == profile.words && rates_agree(member, profile));
            distances.reduce(f64::max).or(related.then_some(PLAIN_DIFFERENCE))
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

/// The ping-pong of the same file that a table was run with.
fn neighbour(follower: &Profile, all: &[&Profile]) -> Option<usize> {
    let file: Vec<_> = all.iter().filter(|profile| profile.file == follower.file).collect();
    let leaders: Vec<_> =
        file.iter().filter(|profile| profile.leads).map(|leader| leader.index).collect();
    let repeats: Vec<_> = file.iter().filter(|profile| profile.test == follower.test).collect();
    if leaders.len() == repeats.len() {
        return repeats
            .iter()
            .position(|repeat| repeat.index == follower.index)
            .map(|turn| leaders[turn]);
    }
    let before = leaders.iter().rfind(|&&leader| leader < follower.index);
    let after = leaders.iter().find(|&&leader| leader > follower.index);
    if file[0].leads { before } else { after.or(before) }.copied()
}

/// The one cluster from other files that a table belongs to, if the evidence singles one out.
fn partner(follower: &Profile, clusters: &[Cluster]) -> Option<usize> {
    let evidence = |cluster: &Cluster| {
        let same_name = cluster.iter().any(|member| member.words == follower.words);
        let shared_words = cluster.iter().map(|member| member.shared_words(follower)).max();
        let excess = follower.rate().and_then(|rate| {
            cluster.iter().find_map(|member| rate.large_size_excess(member.pingpong()?))
        });
        let same_rate = excess.is_some_and(|excess| excess.abs() <= RATE_DIFFERENCE);
        // A one-way stream may beat the ping-pong, as when it uses more rails, but not lag behind.
        let possible =
            follower.is_two_way() || excess.is_none_or(|excess| excess <= RATE_DIFFERENCE);
        let contradicted = cluster.iter().filter(|member| !member.leads).any(|member| {
            member.distance(follower).is_some_and(|distance| distance > PLAIN_DIFFERENCE)
        });
        let supported = same_name || same_rate || follower.rate().is_none();
        (supported && possible && !contradicted).then_some((same_name, same_rate, shared_words))
    };
    let supported = clusters
        .iter()
        .enumerate()
        .filter_map(|(index, cluster)| Some((index, evidence(cluster)?)));
    let best = supported.max_set_by_key(|entry| entry.1);
    best.into_iter().exactly_one().ok().map(|entry| entry.0)
}

fn rates_agree(a: &Profile, b: &Profile) -> bool {
    let excess = a.rate().zip(b.rate()).and_then(|(a, b)| a.large_size_excess(b));
    excess.is_none_or(|excess| excess.abs() <= RATE_DIFFERENCE)
}
