//! Adds a topology, a routing, a traffic pattern, an arbitration rule and a statistic from outside
//! the library: `cargo run --release --example extend`.
//!
//! ```text
//!   h0 h1   h2 h3   h4 h5
//!    \ /     \ /     \ /
//!    s0 ───── s1 ───── s2      everyone sends to the last host
//! ```

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use wormcal::calibration::Calibration;
use wormcal::network::{ChannelId, Graph, Hop, HostId, LinkId, Port, Routing, SwitchId, Topology};
use wormcal::scenario::{Destinations, Flow, Load, Scenario, Traffic, Workload};
use wormcal::sim::{Arbiter, Length, Observer, Random, Record, Request, Run};
use wormcal::{Bytes, Rank, Result, Time};

const HOSTS_PER_SWITCH: u32 = 2;

struct Chain {
    length: u32,
}

impl Topology for Chain {
    fn build(&self) -> (Graph, Arc<dyn Routing>) {
        let mut graph = Graph::default();
        let switches = (0..self.length).map(|n| graph.add_switch(format!("s{n}"))).collect_vec();
        switches.iter().for_each(|&switch| graph.add_hosts(HOSTS_PER_SWITCH, switch));
        let rightwards =
            switches.iter().tuple_windows().map(|(&a, &b)| graph.connect(a, b)).collect();
        (graph, Arc::new(AlongTheChain { rightwards }))
    }
}

struct AlongTheChain {
    rightwards: Vec<LinkId>,
}

impl Routing for AlongTheChain {
    fn name(&self) -> &str {
        "along the chain"
    }

    fn forward(&self, at: SwitchId, to: HostId) -> Option<Hop> {
        Some(match to.0 / HOSTS_PER_SWITCH > at.0 {
            true => self.rightwards[at.index()].into(),
            false => self.rightwards[at.index() - 1].reverse().into(),
        })
    }
}

struct ToTheLast;

impl Traffic for ToTheLast {
    fn senders(&self, ranks: u32) -> Result<Vec<(Rank, Destinations)>> {
        Ok((0..ranks - 1).map(|from| (Rank(from), Destinations::only(Rank(ranks - 1)))).collect())
    }
}

/// Ports from switches come after those from hosts, so the highest has come furthest.
struct TransitFirst;

impl Arbiter for TransitFirst {
    fn choose(&mut self, _: ChannelId, _: Port, waiting: &[Request], _: &mut Random) -> usize {
        waiting.iter().position_max_by_key(|request| request.port).unwrap_or(0)
    }
}

/// For each flow, how many messages took more than 5 µs.
struct Late(Vec<u64>);

impl Observer for Late {
    fn record(&mut self, record: &Record) {
        self.0[record.flow] += u64::from(record.delay() > Time::from_ns(5000));
    }
}

fn main() -> Result<()> {
    let calibration = Calibration::load(Path::new("ideal"))?;
    let machine = calibration.machine(calibration.class(None)?);
    let (graph, routing) = Chain { length: 3 }.build();
    let senders = ToTheLast.senders(graph.host_count())?.into_iter();
    let workload = Workload {
        placement: graph.hosts().collect(),
        flows: senders.map(|(from, to)| Flow::poisson(from, to, Bytes(1000))).collect(),
        ..Workload::default()
    };
    let scenario = Scenario::new((graph, routing), machine, workload)?;

    let run = || Run::new(&scenario, Load(0.15), 1);
    for (rule, run) in [("round-robin", run()), ("transit first", run().with_arbiter(TransitFirst))]
    {
        let mut late = Late(vec![0; scenario.workload.flows.len()]);
        let report = run.report(Length::default(), &mut late)?;
        let mean_us = report.delay.mean_delay_us.expect("the chain is not overloaded").0;
        println!("{rule}: mean delay {mean_us:.3} us; late messages by sender {:?}", late.0);
        // A rule moves delay between flows, but the chain stays one M/D/1 queue at load 0.75.
        assert!((mean_us / 2.5 - 1.0).abs() < 0.02);
    }
    Ok(())
}
