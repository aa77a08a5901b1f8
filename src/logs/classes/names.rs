//! Short names for classes, to type after `--class`.

use std::collections::HashSet;

use itertools::Itertools;

use super::Cluster;
use crate::table::significant;

const MOST_WORDS: usize = 2;

/// The words of its files' names that set a cluster apart, or else its latency or bandwidth.
pub fn of<'a>(clusters: &[Cluster], taken: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut taken: HashSet<_> = taken.map(str::to_lowercase).collect();
    let name = |(index, cluster): (usize, &Cluster)| {
        let rivals = clusters
            .iter()
            .enumerate()
            .filter(|(other, rival)| *other != index && rival[0].pairs == cluster[0].pairs);
        let rivals: Vec<_> = rivals.map(|entry| entry.1).collect();
        let own = (!rivals.is_empty())
            .then(|| by_words(cluster, &rivals).unwrap_or_else(|| by_speed(cluster)));
        let pairs = cluster[0].pairs.map(|pairs| format!("{pairs}-pairs"));
        let name = own.into_iter().chain(pairs).reduce(|own, pairs| format!("{own}-{pairs}"));
        let name = name.unwrap_or("network".into());
        let mut numbered =
            [name.clone()].into_iter().chain((2..).map(|number| format!("{name}-{number}")));
        numbered.find(|name| taken.insert(name.to_lowercase())).expect("numbers do not run out")
    };
    clusters.iter().enumerate().map(name).collect()
}

fn by_words(cluster: &Cluster, rivals: &[&Cluster]) -> Option<String> {
    let own = common_words(cluster);
    let theirs: Vec<_> = rivals.iter().map(|rival| common_words(rival)).collect();
    let mut telling = Vec::new();
    let mut alike: Vec<_> = theirs.iter().collect();
    // Each word must rule out some rival, and the rarest rules out the most.
    while !alike.is_empty() && telling.len() < MOST_WORDS {
        let uses = |word: &&str| alike.iter().filter(|words| words.contains(word)).count();
        let word = own.iter().copied().min_by_key(uses)?;
        alike.retain(|words| words.contains(&word));
        telling.push(word);
    }
    alike.is_empty().then(|| own.iter().filter(|word| telling.contains(word)).unique().join("-"))
}

fn common_words<'a>(cluster: &Cluster<'a>) -> Vec<&'a str> {
    let founders: Vec<_> = cluster.iter().max_set_by_key(|member| member.leads);
    let words = founders[0]
        .words
        .iter()
        .filter(|word| founders.iter().all(|member| member.words.contains(word)));
    words.map(String::as_str).collect()
}

fn by_speed(cluster: &Cluster) -> String {
    let latencies = cluster.iter().filter_map(|member| Some(member.pingpong()?.latency()));
    let latencies: Vec<_> = latencies.sorted_by(f64::total_cmp).collect();
    match (latencies.get(latencies.len() / 2), cluster.iter().find_map(|member| member.rate())) {
        (Some(&latency), _) => format!("{}us", significant(latency, 2)),
        (None, Some(rate)) => format!("{}GBps", significant(rate.bandwidth() / 1e3, 2)),
        (None, None) => "other".into(),
    }
}
