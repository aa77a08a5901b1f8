//! What is needed to repeat a run, and what about its placement should make one wary.

use std::collections::BTreeMap;

use bench_mpi::{BUFFER_POLICY, Conductor, Host};
use itertools::Itertools;

use super::Route;
use crate::fit::class_names;

const MOST_HOSTS_NAMED: usize = 64;

/// The facts of a run on `route`, and its warnings.
pub fn provenance(
    conductor: &Conductor,
    route: &Route,
    seed: u64,
) -> (BTreeMap<String, String>, Vec<String>) {
    let hosts = conductor.hosts();
    let names = hosts.iter().map(|host| &host.name).unique().collect_vec();
    let more = if names.len() > MOST_HOSTS_NAMED {
        format!(" and {} more", names.len() - MOST_HOSTS_NAMED)
    } else {
        String::new()
    };
    let pair = [0, 1].map(|end| &hosts[route.ranks[end].index()]);
    let place = |end: usize| {
        let cores = if pair[end].cores.is_empty() {
            "unknown".into()
        } else {
            pair[end].cores.iter().join(",")
        };
        format!("rank {} on {}, cores {cores}", route.ranks[end], pair[end].name)
    };
    let mut facts = BTreeMap::from([
        ("wormcal", env!("CARGO_PKG_VERSION").to_owned()),
        ("library", conductor.library()),
        ("ranks", hosts.len().to_string()),
        ("hosts", names.iter().take(MOST_HOSTS_NAMED).join(", ") + &more),
        ("seed", seed.to_string()),
    ]);
    if conductor.clock().is_real() {
        facts.insert("binding", format!("{}; {}", place(0), place(1)));
        facts.insert("timer_resolution", conductor.clock().resolution().to_string());
        facts.insert("buffers", BUFFER_POLICY.to_owned());
    }

    let warnings = [
        (
            route.class == class_names::LOOPBACK,
            "This measured TCP loopback inside one machine, not a network. Start it under mpirun or srun for that.",
        ),
        (
            route.class == class_names::SAME_NODE,
            "The pair shares a node, so this did not cross a network. Place ranks on two nodes, as with --map-by node.",
        ),
        (
            Host::share_cores(&pair),
            "The pair shares a core, so the times include waiting for it. Give each rank a core of its own.",
        ),
        (
            !Host::share_cores(&pair) && Host::share_cores(&hosts.iter().collect_vec()),
            "Some ranks share cores, which adds noise and hides the switch's rule. Give each rank a core of its own.",
        ),
    ];
    let facts = facts.into_iter().map(|(key, value)| (key.to_owned(), value));
    (
        facts.collect(),
        warnings.iter().filter(|warning| warning.0).map(|warning| warning.1.to_owned()).collect(),
    )
}
