//! Flows with windows. Each is a chain of a closed network whose stations are the processors and
//! the interfaces. A message splits into packets, which merge into one acknowledgement. The
//! switches lengthen an interface's service by blocking, which depends on the throughputs in turn.

mod blocking;
mod chains;
mod network;
mod streams;

pub use network::{Chain, Circulation, ClosedNetwork, Visit};
pub use streams::contending_streams;

use chains::{Chains, SENDER_VISITS, Way};

use super::cargo::FlowCargo;
use super::demand::{Demand, Mass};
use super::estimate::{Delay, Estimate, FlowEstimate, Place};
use super::fabric::{Contention, Fabric};
use crate::scenario::{Load, Scenario};
use crate::{Bytes, Micros, Rank};

const MOST_PASSES: usize = 150;
const SETTLED: f64 = 2e-4;
/// A full window is the bottleneck only while nothing else is used this much.
const NEARLY_FULL: f64 = 0.9;
/// An interface is as busy as the channel that blocks it, which is the one to name.
const CHANNEL_FIRST: f64 = 1.02;

pub struct Closed<'a> {
    fabric: Fabric<'a>,
    contention: Contention,
    load: Load,
    network: ClosedNetwork,
    ways: Vec<Way>,
    solution: Vec<Circulation>,
}

impl<'a> Closed<'a> {
    pub fn solve(scenario: &'a Scenario, cargoes: &[FlowCargo], load: Load) -> Closed<'a> {
        let flows = &scenario.workload.flows;
        let replies = FlowCargo::of_flows(scenario, Some(&Bytes::ZERO.into()));
        // The first pass finds the throughputs without blocking.
        let (mut rates, mut waits) = (vec![1e-12; flows.len()], Vec::new());
        for pass in 1.. {
            let mut demand = Demand::new(scenario);
            for (index, (flow, &rate)) in flows.iter().zip(&rates).enumerate() {
                let reply = flow.window.map(|_| Mass::split(&replies[index].remote) * rate);
                demand.add(flow, Mass::split(&cargoes[index].remote) * rate, reply);
            }
            let fabric = Fabric::new(&demand);
            waits.resize(fabric.turns.all.len(), 0.0);
            let before = waits.clone();
            let contention = blocking::step(&fabric, cargoes, &mut waits);
            let chains =
                Chains::new((&fabric, &contention.passages), [cargoes, &replies], &rates, load);
            let (chains, ways) = (0..flows.len()).map(|flow| chains.of(flow)).unzip();
            let stations = (scenario.workload.ranks() + scenario.network.host_count()) as usize;
            let network = ClosedNetwork { stations, chains };
            let solution = network.solve();
            let changes =
                rates.iter().zip(&solution).map(|(old, new)| (old / new.throughput - 1.0).abs());
            let shortest =
                network.chains.iter().map(|chain| chain.unhindered).fold(f64::MAX, f64::min);
            let moves =
                before.iter().zip(&waits).map(|(old, new)| (old - new).abs() / (new + shortest));
            if changes.chain(moves).fold(0.0, f64::max) < SETTLED || pass == MOST_PASSES {
                return Closed { fabric, contention, load, network, ways, solution };
            }
            rates = solution.iter().map(|chain| chain.throughput).collect();
        }
        unreachable!("the last pass returns")
    }

    /// The busiest part, and how near the flows with a rate are to not reaching it.
    pub fn tightest(&self) -> (Place, f64) {
        let Scenario { workload, network, .. } = self.fabric.scenario;
        let chains = || self.network.chains.iter().zip(&self.solution);
        let mut loads = vec![0.0; self.network.stations];
        for (chain, state) in chains() {
            for visit in &chain.visits {
                loads[visit.station] += state.throughput * visit.per_cycle * visit.time();
            }
        }
        let (mut pressure, mut windows) = (0.0f64, Vec::new());
        for ((chain, state), flow) in chains().zip(&workload.flows) {
            let used = chain.offered.unwrap_or(state.throughput) * chain.cycle(&state.waits)
                / chain.population;
            let busiest = chain.visits.iter().map(|visit| loads[visit.station]).fold(0.0, f64::max);
            let limit = if flow.window.is_some() { used } else { busiest };
            pressure = pressure.max(chain.offered.map_or(0.0, |_| limit));

            windows.push((Place::Window(flow.from), NEARLY_FULL * used.min(1.0)));
        }
        let channels = self.fabric.kinds.channels.iter().zip(&self.contention.pressure);
        let channels =
            channels.map(|(kind, &held)| (Place::Channel(kind.example), held * CHANNEL_FIRST));
        let places = (0..workload.ranks()).map(|rank| Place::Processor(Rank(rank)));
        let places = places.chain(network.graph().hosts().map(Place::Interface));
        (Place::tightest(channels.chain(places.zip(loads)).chain(windows)).0, pressure)
    }

    pub fn estimate(&self) -> Estimate {
        let (bottleneck, pressure) = self.tightest();
        let chains = self.network.chains.iter().zip(&self.solution).zip(&self.ways);
        let flows = chains.filter(|_| pressure < 1.0).map(|((chain, state), way)| {
            let waits =
                chain.visits.iter().zip(&state.waits).map(|(visit, wait)| visit.per_cycle * wait);
            let sending: f64 = waits.clone().take(SENDER_VISITS).sum();
            let receiving: f64 = waits.skip(SENDER_VISITS).take(way.receivers).sum();
            let delay = Delay {
                source_queue: Micros(window_wait(chain, state) + sending),
                setup: Micros(way.setup),
                transfer: Micros(way.transfer + receiving),
            };
            FlowEstimate { messages_per_us: state.throughput, delay, parts: Vec::new() }
        });
        Estimate::new((&self.fabric, &self.contention, 1.0), self.load, bottleneck, flows.collect())
    }
}

/// The places in a window are the servers of a queue, whose wait is by Sakasegawa's formula.
fn window_wait(chain: &Chain, state: &Circulation) -> f64 {
    let (places, cycle) = (chain.population, chain.cycle(&state.waits));
    let used = chain.offered.map_or(0.0, |offered| offered * cycle / places);
    let variability = chain.visits[SENDER_VISITS - 1].variability;
    used.powf((2.0 * places + 2.0).sqrt() - 1.0) / (places * (1.0 - used))
        * cycle
        * (1.0 + variability)
        / 2.0
}
