//! Topologies and routes against their textbook counts, and the readers of real fabrics.

use std::collections::HashMap;
use std::fs;

use clap::Parser;
use itertools::{Itertools, iproduct};
use wormcal::calibration::Calibration;
use wormcal::network::fabric::Fabric;
use wormcal::network::{HostId, Network, Node};
use wormcal::scenario::LoadArgs;

use crate::support::shared_data;

fn try_network(flags: &str) -> Result<Network, String> {
    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        load: LoadArgs,
    }
    let flags = Flags::parse_from(["simulate"].into_iter().chain(flags.split_whitespace()));
    let study = flags.load.study(&Calibration::load("ideal".as_ref()).unwrap(), None);
    study.map(|study| study.scenario.network).map_err(|error| error.to_string())
}

fn network(flags: &str) -> Network {
    try_network(flags).unwrap()
}

#[track_caller]
fn assert_refused(flags: &str, expected: &str) {
    let error = try_network(flags).err().unwrap_or_default();
    assert!(error.contains(expected), "{flags}: {error}");
}

fn pairs(network: &Network) -> impl Iterator<Item = (HostId, HostId)> {
    iproduct!(network.graph().hosts(), network.graph().hosts()).filter(|(from, to)| from != to)
}

/// Over all pairs, the number of cables between switches that their routes take.
fn total_hops(network: &Network) -> usize {
    pairs(network).map(|(from, to)| network.route(from, to).count() - 2).sum()
}

fn route(network: &Network, from: u32, to: u32) -> String {
    network.route(HostId(from), HostId(to)).map(|channel| network.channel_name(channel)).join(", ")
}

#[test]
fn routes_are_as_short_as_their_topologies_allow() {
    for (topology, hosts, hops_from_each) in [
        ("crossbar:5", 5, 0),
        ("fattree:4x3x2", 12, 9 * 2),
        ("clos:3x2x2x2x2", 12, 2 * 2 + 8 * 4),
        // In a ring of k, the distances from one node add up to ⌊k² / 4⌋.
        ("torus:5x4", 20, 6 * 4 + 4 * 5),
        ("torus:2x2x2x2", 16, 4 * 8),
    ] {
        let network = network(&format!("--topology {topology}"));
        assert_eq!(
            (network.host_count(), total_hops(&network)),
            (hosts, hosts as usize * hops_from_each)
        );
    }
    // In a row of k, all distances add up to (k³ − k) / 3.
    assert_eq!(total_hops(&network("--topology mesh:4x3")), 20 * 9 + 8 * 16);
    let dragonfly = network("--topology dragonfly:9x4x2");
    assert_eq!(
        pairs(&dragonfly).map(|(from, to)| dragonfly.route(from, to).count() - 2).max(),
        Some(3)
    );
}

#[test]
fn meshes_go_along_x_first_and_trees_by_destination() {
    assert_eq!(route(&network("--topology mesh:3x2"), 0, 4), "h0 > s0, s0 > s1, s1 > s4, s4 > h4");
    let tree = network("--topology fattree:3x4x3");
    assert_eq!(route(&tree, 0, 7), "h0 > leaf0, leaf0 > spine1, spine1 > leaf1, leaf1 > h7");
    assert_eq!(
        route(&network("--topology torus:5"), 4, 1),
        "h4 > s4, s4 > s0 lane 1, s0 > s1, s1 > h1"
    );
}

#[test]
fn up_down_loads_a_fat_tree_as_evenly_as_d_mod_k() {
    for topology in ["fattree:4x4x4", "fattree:4x2x2x2x2"] {
        let busiest = |routing: &str| {
            let network = network(&format!("--topology {topology} --routing {routing}"));
            let uses =
                pairs(&network).flat_map(|(from, to)| network.route(from, to).skip(1)).counts();
            let trunks =
                uses.into_iter().filter(|(c, _)| network.channel(*c).to.switch().is_some());
            (trunks.map(|(_, count)| count).max(), total_hops(&network))
        };
        assert_eq!(busiest("up-down"), busiest("d-mod-k"), "{topology}");
    }
}

#[test]
fn outputs_scan_exactly_the_inputs_that_flows_turn_from_and_come_downstream_first() {
    for flags in [
        "mesh:4x3",
        "torus:4x5",
        "dragonfly:4x3x2",
        "fattree:2x2x3x2x2",
        "torus:5x3 --routing up-down",
    ] {
        let network = network(&format!("--topology {flags}"));
        let turns = pairs(&network).flat_map(|(from, to)| network.route(from, to).tuple_windows());
        let feeders = network.channel_ids().flat_map(|c| network.feeders(c).map(move |f| (f, c)));
        let turns = turns.unique().sorted().collect_vec();
        assert_eq!(turns, feeders.sorted().collect_vec(), "{flags}");
        let place: HashMap<_, _> = network.downstream_first().iter().copied().zip(0..).collect();
        assert!(turns.iter().all(|(input, output)| place[output] < place[input]), "{flags}");
    }
    assert_eq!(network("--topology crossbar:8 --traffic shift").scanned_inputs(HostId(3)), 1);
}

#[test]
fn a_cycle_of_channels_is_named_before_anything_runs() {
    let error = try_network("--topology torus:5 --routing shortest").err().unwrap();
    let cycle = error.lines().next().unwrap().rsplit(": ").next().unwrap();
    let channels = cycle.split(", ").map(|name| name.split_once(" > ").unwrap()).collect_vec();
    assert!(error.contains("deadlock") && channels.len() == 5, "{error}");
    assert!(channels.iter().circular_tuple_windows().all(|(a, b)| a.1 == b.0), "{error}");
    // Flows to neighbours make no such cycle.
    network("--topology torus:5 --routing shortest --traffic shift");
}

#[test]
fn routes_avoid_removed_cables_or_say_why_not() {
    let damaged = network("--topology fattree:3x2x2 --remove leaf0 spine0");
    assert_eq!(route(&damaged, 0, 2), "h0 > leaf0, leaf0 > spine1, spine1 > leaf1, leaf1 > h2");
    assert_eq!(total_hops(&damaged), total_hops(&network("--topology fattree:3x2x2")));
    assert_refused(
        "--topology fattree:3x2x2 --remove leaf0 spine0 --routing d-mod-k",
        "removed link",
    );
    assert_refused("--topology mesh:3 --remove s0 s1", "in pieces");
    assert_refused("--topology mesh:3 --remove s0 s2", "no cable between s0 and s2");
    assert_refused("--topology mesh:3 --slow s0 s9 2", "no host or switch named 's9'");
}

#[test]
fn networks_beyond_the_limits_are_refused() {
    for topology in [
        "crossbar:70000",
        "crossbar:30000",
        "mesh:256x256",
        "fattree:4000000000x4000000000x2",
        "dragonfly:3000x1x1",
    ] {
        assert_refused(&format!("--topology {topology}"), "the limit is");
    }
}

const FABRICS: &str = "tests/fixtures/fabrics";

#[test]
fn both_forms_of_a_dump_give_the_same_fabric_and_follow_its_tables() {
    for dump in ["blocks.txt", "ports.txt"] {
        let network = network(&format!("--topology {FABRICS}/{dump} --tables {FABRICS}"));
        assert_eq!(
            route(&network, 0, 2),
            "n9 > left # top, left # top > right cable 2, right > n11"
        );
        assert_eq!(route(&network, 2, 1), "n11 > right, right > left # top, left # top > n10");
        let slowness = [0, 1, 2].map(|host| network.slowness(network.injection(HostId(host))));
        assert_eq!(slowness, [1.0, 1.0, 2.0]);
    }
}

#[test]
fn a_slurm_tree_is_read_with_any_line_ends() {
    let text = fs::read_to_string(format!("{FABRICS}/topology.conf")).unwrap();
    for end in ["\n", "\r\n", "\r"] {
        let graph = Fabric::parse(&text.replace('\n', end)).unwrap().graph;
        let place = |host| {
            format!(
                "{}@{}",
                graph.name(Node::Host(host)),
                graph.name(Node::Switch(graph.switch_of(host)))
            )
        };
        assert_eq!(
            graph.hosts().map(place).join(" "),
            "n08@rack1 n09@rack1 n10@rack1 n11@rack2 gpu1@rack2 gpu2@rack2"
        );
    }
}

#[test]
fn damaged_files_are_refused_with_their_line() {
    let folder = tempfile::tempdir().unwrap();
    for (file, good, bad, expected) in [
        (
            "ports.txt",
            "0x00000000000000c2 ( 'left # top' - 'n9 HCA-1' )",
            "0x0000",
            "ports.txt:3: this port's line",
        ),
        (
            "ports.txt",
            "SW     1  2",
            "SW     1  1",
            "ports.txt:3: port 1 of 0x00000000000000a1 has a second",
        ),
        ("blocks.txt", "\"right\" lid 2 4xQDR", "\"ri", "blocks.txt:9: this port's line"),
        ("topology.conf", "rack[1-2]", "rack[1-3]", "topology.conf:2: there is no switch rack3"),
        ("topology.conf", "n[08-10]", "n[08-10", "topology.conf:3: 'n[08-10' is not a list"),
        ("tables.txt", "0x001a 008", "0x001a 005", "tables.txt:8: the route takes port 5"),
        ("tables.txt", "0x001a 008", "0x001a 00", "tables.txt:8: this row is cut short"),
        ("tables.txt", "0x001a 008", "0x001a 255", "the route to n11 ends at switch left"),
        ("tables.txt", "0x001a 008", "0x001a 001", "strays onto left # top > n10"),
        (
            "tables.txt",
            "guid 0x00000000000000a2 (",
            "guid 0xff (",
            "tables.txt:10: the fabric has no switch",
        ),
    ] {
        let path = folder.path().join(file);
        let text = fs::read_to_string(format!("{FABRICS}/{file}")).unwrap();
        fs::write(&path, text.replacen(good, bad, 1)).unwrap();
        let flag = if file == "tables.txt" {
            format!("{FABRICS}/ports.txt --tables")
        } else {
            String::new()
        };
        assert_refused(&format!("--topology {flag} {}", path.display()), expected);
    }
}

#[test]
fn public_fabrics_have_their_known_sizes() {
    let Some(folder) = shared_data("public/topology") else { return };
    // Cables are half the connected ports. An aggregation node and its cable do not count.
    for (file, switches, cables) in [
        ("azure_ibnetdiscover_fixture.txt", 8, 17),
        ("sx6036_cluster_2014_ibnetdiscover.txt", 8, 192),
        ("plafrim/ibnetdiscover_ports_mode.txt", 9, 201),
        ("plafrim2_small/ibnetdiscover_ports_mode.txt", 1, 23),
        ("tara_slurm_topology.conf", 5, 14),
        ("three_level_slurm_topology.conf", 7, 14),
    ] {
        let network = network(&format!("--topology {}", folder.join(file).display()));
        let graph = network.graph();
        assert_eq!((graph.switch_count(), graph.links().len() / 2), (switches, cables), "{file}");
    }
}

/// Walks the dump and its tables by their LIDs and ports alone, without the readers.
#[test]
fn every_plafrim_route_follows_the_fabrics_own_tables() {
    let Some(folder) = shared_data("public/topology/plafrim") else { return };
    let dump = folder.join("ibnetdiscover_ports_mode.txt");
    let network = network(&format!("--topology {} --tables {}", dump.display(), folder.display()));
    let text = fs::read_to_string(dump).unwrap();
    let (mut peers, mut cards, mut tables) = (HashMap::new(), Vec::new(), HashMap::new());
    for line in text.lines().filter(|line| line.contains("' - '")) {
        let words = line.split_whitespace().collect_vec();
        let [lid, port, peer] = [1, 2, 8].map(|index| words[index].parse::<u32>().unwrap());
        peers.insert((lid, port), peer);
        if words[0] == "CA" {
            cards.push((lid, peer, words[3], line.split('\'').nth(1).unwrap()));
        } else {
            let read = || fs::read_to_string(folder.join(format!("ibroute_lid{lid}.txt"))).unwrap();
            tables.entry(lid).or_insert_with(read);
        }
    }
    // Which of the two sides' numbers stand for the same link must never conflict.
    let (mut ours_for, mut theirs_for) = (HashMap::new(), HashMap::new());
    let card_of = |host| {
        let name = network.graph().name(Node::Host(host));
        let is_it = |card: &&(u32, u32, &str, &str)| {
            name.contains(card.2) || name == card.3 || card.3.starts_with(&format!("{name} "))
        };
        *cards.iter().filter(is_it).exactly_one().unwrap()
    };
    let cards_of_hosts = network.graph().hosts().map(card_of).collect_vec();
    assert_eq!(cards_of_hosts.len(), 125);
    for (from, to) in pairs(&network) {
        let (mut at, target) = (cards_of_hosts[from.index()].1, cards_of_hosts[to.index()].0);
        for channel in network.route(from, to).skip(1) {
            let row = tables[&at].split_once(&format!("\n0x{target:04x} ")).unwrap().1;
            let exit = (at, row[..3].parse::<u32>().unwrap());
            assert_eq!(*ours_for.entry(exit).or_insert(channel), channel);
            assert_eq!(*theirs_for.entry(channel).or_insert(exit), exit);
            at = peers[&exit];
        }
        assert_eq!(at, target);
    }
}

#[test]
fn a_dump_that_is_cut_short_is_noted_and_colours_are_not() {
    let text = fs::read_to_string(format!("{FABRICS}/ports.txt")).unwrap();
    let is_noted = |text: &str| Fabric::parse(text).unwrap().notes.join(" ").contains("cut short");
    assert!(is_noted(&text.lines().take(8).join("\n")));
    assert!(!is_noted(&text.replace("CA    10", "\x1b[1mCA\x1b[0m\u{a0}10")));
}
