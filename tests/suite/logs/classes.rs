use wormcal::logs::classes::group;
use wormcal::measurements::{Ack, Point, Role, Row, Series};
use wormcal::{Bytes, Micros};

fn line(name: &str, point: impl Fn(Bytes) -> Point, fixed: f64, ns_per_byte: f64) -> Series {
    let row =
        |size: Bytes| Row::new(point(size), Micros(fixed + ns_per_byte * size.as_f64() / 1e3));
    let rows = (0..23).map(|power| row(Bytes(1 << power))).collect();
    Series { name: name.into(), rows, ..Series::default() }
}

fn latency(name: &str, fixed: f64, ns_per_byte: f64) -> Series {
    line(&format!("{name}:lat"), Point::pingpong, fixed, ns_per_byte)
}

fn stream(name: &str, ns_per_byte: f64) -> Series {
    line(&format!("{name}:bw"), |size| Point::stream(size, 64, Ack::End), 0.2, ns_per_byte)
}

/// Each class as its name and those of its series.
fn classes(series: impl IntoIterator<Item = Series>) -> Vec<String> {
    let names =
        |series: Vec<&Series>| series.into_iter().map(|s| &*s.name).collect::<Vec<_>>().join(" ");
    group(&series.into_iter().collect::<Vec<_>>())
        .into_iter()
        .map(|g| format!("{} = {}", g.name, names(g.series)))
        .collect()
}

#[test]
fn repeats_pool_despite_an_outlier_and_take_their_bandwidth() {
    let mut spiked = latency("b:1", 1.04, 0.103);
    spiked.rows[4].time = Micros(30.0);
    let series = [latency("a:1", 1.0, 0.1), spiked, stream("c:1", 0.1)];
    assert_eq!(classes(series), ["network = a:1:lat b:1:lat c:1:bw"]);
}

#[test]
fn latency_or_bandwidth_alone_sets_runs_apart() {
    let series =
        [latency("near:1", 1.0, 0.1), latency("far:1", 1.3, 0.1), latency("thin:1", 1.0, 0.2)];
    assert_eq!(classes(series), ["near = near:1:lat", "far = far:1:lat", "thin = thin:1:lat"]);
}

#[test]
fn small_steps_do_not_chain_into_one_class() {
    let series = (0..8).map(|step| latency(&format!("job:{step}"), 1.06f64.powi(step), 0.1));
    assert_eq!(classes(series).len(), 4);
}

#[test]
fn a_bandwidth_table_follows_its_neighbour_in_the_file() {
    let series = [
        stream("job:1", 0.1),
        latency("job:2", 3.0, 0.1),
        stream("job:3", 0.1),
        latency("job:4", 5.0, 0.1),
        latency("job:5", 5.0, 0.1),
    ];
    assert_eq!(classes(series), ["5us = job:3:bw job:4:lat job:5:lat", "3us = job:1:bw job:2:lat"]);
}

#[test]
fn across_files_names_and_rates_decide_or_nothing_does() {
    let both = || vec![latency("ib_lat:1", 1.0, 0.1), latency("eth_lat:1", 9.0, 0.1)];
    let with = |stream| classes(both().into_iter().chain([stream]));
    assert_eq!(with(stream("eth_bw:1", 0.05))[1], "eth = eth_lat:1:lat eth_bw:1:bw");
    assert_eq!(with(stream("other:1", 0.1))[2], "other = other:1:bw");
    assert_eq!(with(stream("eth_bw:1", 0.8)).len(), 3);
}

#[test]
fn named_classes_and_pair_counts_are_kept() {
    let many = Series { pairs: Some(4), ..latency("a:1", 1.0, 0.1) };
    let named = Series { class: Some("Network".into()), ..latency("a:2", 1.0, 0.1) };
    let expected = ["Network = a:2:lat", "network-2 = a:3:lat", "4-pairs = a:1:lat"];
    assert_eq!(classes([many, named, latency("a:3", 1.0, 0.1)]), expected);
}

#[test]
fn the_series_of_one_run_stay_together() {
    let scout = Series { role: Role::Scout, ..latency("scout", 2.0, 0.1) };
    assert_eq!(classes([scout, latency("sweep", 1.0, 0.1), stream("windows", 0.3)]).len(), 1);
}
