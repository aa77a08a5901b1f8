//! What a survey of pairs shows: which hosts share a switch, and which hosts and links are slow.

use std::collections::BTreeMap;

use fits::{Estimate, Summary, median, quantile};
use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use crate::Micros;
use crate::measurements::{Pattern, Role, Series};

/// A host or link is slow when it takes this much longer than its like, and stands out of the noise.
const SLOW: f64 = 1.2;
const NOISE_MULTIPLE: f64 = 5.0;
/// The least step in latency that counts as a longer path.
const LEAST_STEP: f64 = 0.005;
const MOST_NAMED: usize = 10;

type Pair = (usize, usize);

/// The times between pairs of hosts, and what follows from them.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// Their names. All other fields refer to hosts by their place here.
    pub hosts: Vec<String>,
    /// The best one-way time of a small message, for each pair with the lower host first.
    pub latency: BTreeMap<Pair, Micros>,
    /// The best time per large message, from one host to another.
    pub transfer: BTreeMap<Pair, Micros>,
    /// The relative standard error of a latency.
    noise: f64,
    /// Each with what is wrong with it.
    pub slow_hosts: BTreeMap<usize, String>,
    /// Likewise the slow paths between sound hosts.
    pub slow_links: BTreeMap<Pair, String>,
    /// The sound hosts, in groups that are one switch apart. Empty if the latencies differ but
    /// form no such groups, as on a mesh.
    pub switches: Vec<Vec<usize>>,
}

impl Survey {
    /// `None` if no series is a survey's ping-pong.
    pub fn of(series: &[Series]) -> Option<Survey> {
        let ends = || {
            series
                .iter()
                .filter(|series| series.role == Role::Survey)
                .filter_map(|series| Some((series.ends.as_ref()?, &series.rows)))
        };
        let hosts = ends()
            .flat_map(|(ends, _)| ends)
            .unique()
            .cloned()
            .sorted_by_key(|name| (name.len(), name.clone()))
            .collect_vec();
        let numbers: BTreeMap<&String, usize> = hosts.iter().zip(0..).collect();
        let mut times: BTreeMap<(bool, Pair), Vec<f64>> = BTreeMap::new();
        for ([from, to], rows) in ends() {
            let (from, to) = (numbers[from], numbers[to]);
            for row in rows {
                let is_small = row.point.pattern == Pattern::Pingpong;
                let pair = if is_small { (from.min(to), from.max(to)) } else { (from, to) };
                times.entry((is_small, pair)).or_default().push(row.time.0);
            }
        }
        let summaries = |small: bool| {
            times
                .iter()
                .filter(move |(key, _)| key.0 == small)
                .filter_map(|(key, t)| Some((key.1, Summary::of(t)?)))
        };
        // Pairs that run together may share a link or a core, so only the best time is the pair's own.
        let mut survey = Survey {
            latency: summaries(true).map(|(pair, times)| (pair, Micros(times.min))).collect(),

            transfer: summaries(false).map(|(pair, times)| (pair, Micros(times.min))).collect(),
            noise: median(
                summaries(true)
                    .map(|(_, times)| times.error / times.median)
                    .filter(|e| e.is_finite()),
            )?,
            hosts,
            ..Survey::default()
        };
        survey.find_slow_hosts();
        survey.switches = survey.find_switches();
        survey.find_slow_links();
        Some(survey)
    }

    fn sound<'a>(
        &'a self,
        times: &'a BTreeMap<Pair, Micros>,
    ) -> impl Iterator<Item = (Pair, f64)> + 'a {
        let is_sound =
            |(a, b): &Pair| !self.slow_hosts.contains_key(a) && !self.slow_hosts.contains_key(b);
        times.iter().filter(move |(pair, _)| is_sound(pair)).map(|(&pair, time)| (pair, time.0))
    }

    fn beyond_noise(&self) -> f64 {
        SLOW.max(1.0 + NOISE_MULTIPLE * self.noise)
    }

    /// A host is slow if even its best partner finds it so.
    fn find_slow_hosts(&mut self) {
        let best = |times: &mut dyn Iterator<Item = (usize, f64)>| {
            times.into_grouping_map().min_by(|_, a, b| a.total_cmp(b))
        };
        let transfers = || self.transfer.iter().map(|(&(from, to), time)| (from, to, time.0));
        let latencies = self.latency.iter().flat_map(|(&(a, b), time)| [(a, time.0), (b, time.0)]);
        // A host alone on its switch has only far partners, so it is judged against those.
        let far = quantile(self.latency.values().map(|time| time.0), 0.5).unwrap_or(0.0);
        let checks = [
            (
                "to receive a large message",
                best(&mut transfers().map(|(_, to, time)| (to, time))),
                0.0,
                SLOW,
            ),
            (
                "to send a large message",
                best(&mut transfers().map(|(from, _, time)| (from, time))),
                0.0,
                SLOW,
            ),
            (
                "to answer a small message",
                best(&mut latencies.into_iter()),
                far,
                self.beyond_noise(),
            ),
        ];
        let mut faults: BTreeMap<usize, Vec<String>> = BTreeMap::new();
        for (task, times, least_usual, limit) in checks {
            let usual = quantile(times.values().copied(), 0.4).unwrap_or(0.0).max(least_usual);
            for (&host, time) in times.iter().filter(|(_, time)| **time > limit * usual) {
                faults
                    .entry(host)
                    .or_default()
                    .push(format!("{:.2} times as long {task}", time / usual));
            }
        }
        self.slow_hosts =
            faults.into_iter().map(|(host, faults)| (host, faults.join(" and "))).collect();
    }

    /// Looks for a step in the sorted latencies below which pairs form closed groups.
    fn find_switches(&self) -> Vec<Vec<usize>> {
        let pairs = self.sound(&self.latency).sorted_by(|a, b| a.1.total_cmp(&b.1)).collect_vec();
        let hosts =
            (0..self.hosts.len()).filter(|host| !self.slow_hosts.contains_key(host)).collect_vec();
        let step = 1.0 + LEAST_STEP.max(2.0 * self.noise);
        let mut near = UnionFind::new(self.hosts.len());
        for (count, ((pair, time), (_, next))) in
            pairs.iter().tuple_windows().enumerate().map(|(i, two)| (i + 1, two))
        {
            near.union(pair.0, pair.1);
            let typical = |part: &[(Pair, f64)]| part[part.len() / 2].1;
            let (below, above) = pairs.split_at(count);
            if *next < step * time
                || typical(above) < typical(below) * (1.0 + NOISE_MULTIPLE * self.noise)
            {
                continue;
            }
            let inside = pairs.iter().filter(|((a, b), _)| near.equiv(*a, *b)).count();
            let groups = hosts.iter().copied().into_group_map_by(|&host| near.find(host));
            let paired =
                groups.values().filter(|group| group.len() > 1).map(Vec::len).sum::<usize>();
            if groups.len() == 1 {
                // Few pairs above the step are slow links; many are a network of many distances.
                return if 10 * above.len() <= pairs.len().max(10) {
                    vec![hosts]
                } else {
                    Vec::new()
                };
            }
            if 10 * count >= 9 * inside && 2 * paired > hosts.len() {
                return groups
                    .into_values()
                    .sorted_by_key(|group| (std::cmp::Reverse(group.len()), group[0]))
                    .collect();
            }
        }
        vec![hosts]
    }

    fn is_near(&self, (a, b): Pair) -> bool {
        self.switches
            .iter()
            .any(|group| group.binary_search(&a).is_ok() && group.binary_search(&b).is_ok())
    }

    fn find_slow_links(&mut self) {
        let mut slow = BTreeMap::new();
        // A slow trunk can touch half of a class, so its faster quarter sets the standard. Small
        // messages take longer on every longer path, so for them only a rare delay is a fault.
        let checks = [
            (&self.transfer, "a large", SLOW, 0.25),
            (&self.latency, "a small", self.beyond_noise(), 0.9),
        ];
        for (times, what, limit, standard) in checks {
            for class in
                self.sound(times).into_group_map_by(|&(pair, _)| self.is_near(pair)).into_values()
            {
                let at = |share| quantile(class.iter().map(|pair| pair.1), share).unwrap_or(0.0);
                // In a normal sample, these two quantiles are 0.6 standard deviations apart.
                let (usual, spread) = (at(standard), (at(0.25) - at(0.1)) / 0.6);
                for (pair, time) in class
                    .into_iter()
                    .filter(|pair| pair.1 > (limit * usual).max(usual + NOISE_MULTIPLE * spread))
                {
                    slow.entry(pair)
                        .or_insert(format!("{:.2} times as long for {what} message", time / usual));
                }
            }
        }
        self.slow_links = slow;
    }

    /// The sound pair of middling latency among those on one switch, or among the others.
    pub fn typical_pair(&self, near: bool) -> Option<Pair> {
        let is_slow = |(a, b): Pair| {
            self.slow_links.contains_key(&(a, b)) || self.slow_links.contains_key(&(b, a))
        };
        let pairs = self
            .sound(&self.latency)
            .filter(|&(pair, _)| self.is_near(pair) == near && !is_slow(pair));
        let pairs = pairs.sorted_by(|a, b| a.1.total_cmp(&b.1)).collect_vec();
        pairs.get(pairs.len() / 2).map(|pair| pair.0)
    }

    /// How much longer a small message takes between switches than within one, in microseconds.
    pub fn extra_latency(&self) -> Option<Estimate> {
        let [near, far] = [true, false].map(|near| {
            Summary::of(
                &self
                    .sound(&self.latency)
                    .filter(|&(pair, _)| self.is_near(pair) == near)
                    .map(|pair| pair.1)
                    .collect_vec(),
            )
        });
        let (near, far) = (near?, far?);
        let (value, margin) = (far.median - near.median, 1.96 * near.error.hypot(far.error));
        Some(Estimate { value, low: value - margin, high: value + margin })
    }

    /// Names the slow hosts and paths, with what to check.
    pub fn warnings(&self) -> Vec<String> {
        let name = |host: usize| &self.hosts[host];
        let hosts = self.slow_hosts.iter().map(|(&host, fault)| {
            format!("Host {} is slow: it takes {fault}. Check its port, cable and load; it is left out of the calibration.", name(host))
        });
        let links = self.slow_links.iter().map(|(&(from, to), fault)| {
            format!("The path from {} to {} is slow: it takes {fault}. Check the links between their switches.", name(from), name(to))
        });
        let unnamed = self.slow_links.len().saturating_sub(MOST_NAMED);
        let rest =
            (unnamed > 0).then(|| format!("{unnamed} more paths are slow; see fits/survey.csv."));
        hosts.chain(links.take(MOST_NAMED)).chain(rest).collect()
    }
}
