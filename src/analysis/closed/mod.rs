//! Flows with windows. Each is a chain of a closed network whose stations are the processors and
//! the interfaces. A message splits into packets, which merge into one acknowledgement. The
//! switches lengthen an interface's service by blocking, which depends on the throughputs in turn.

mod blocking;
mod network;
mod streams;

use itertools::Itertools;

pub use network::{Chain, Circulation, ClosedNetwork, Visit};
pub use streams::contending_streams;

use super::cargo::{Cargo, FlowCargo};
use super::demand::{Demand, Mass};
use super::estimate::{Delay, Estimate, FlowEstimate, Place};
use super::fabric::{Contention, Fabric, Passage};
use super::moments::{Moments, ratio};
use crate::model::Micros;
use crate::network::HostId;
use crate::scenario::{Load, Scenario};
use crate::{Bytes, Rank};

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

/// The part of a cycle that is a message's delay.
struct Way {
    /// The chain's visits are its sender's two, then those to receivers, then the reply's.
    receivers: usize,
    setup: f64,
    transfer: f64,
}

const SENDER_VISITS: usize = 2;

/// Makes the chains, given the waits in the switches.
struct Chains<'a> {
    fabric: &'a Fabric<'a>,
    passages: &'a [Passage],
    /// By host, the mean over all that it sends.
    typical: Vec<Passage>,
    load: Load,
}

impl<'a> Closed<'a> {
    pub fn solve(scenario: &'a Scenario, cargoes: &[FlowCargo], load: Load) -> Closed<'a> {
        let flows = &scenario.workload.flows;
        let replies = FlowCargo::of_flows(scenario, Some(&Bytes::ZERO.into()));
        let packets =
            cargoes.iter().map(|cargo| cargo.remote.packets).sum::<f64>() / cargoes.len() as f64;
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
            let contention = blocking::step(&fabric, &mut waits, 1.0 - packets.recip());
            let chains = Chains::new(&fabric, &contention.passages, load);
            let (chains, ways) =
                (0..flows.len()).map(|f| chains.of(f, &cargoes[f], &replies[f])).unzip();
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

impl<'a> Chains<'a> {
    fn new(fabric: &'a Fabric, passages: &'a [Passage], load: Load) -> Chains<'a> {
        let onward = fabric.onward(passages);
        let of_host = |host| fabric.entry(host).map_or(Passage::default(), |entry| onward[entry]);
        let typical = fabric.scenario.network.graph().hosts().map(of_host).collect();
        Chains { fabric, passages, typical, load }
    }

    fn of(&self, index: usize, cargo: &FlowCargo, reply: &FlowCargo) -> (Chain, Way) {
        let scenario = self.fabric.scenario;
        let (workload, flow) = (&scenario.workload, &scenario.workload.flows[index]);
        let (host, remote) = (workload.host(flow.from), 1.0 - cargo.local_share);
        let passage = |is_reply| match flow.to.spread > 0.0 {
            true => self.typical[host.index()],
            false => self.fabric.listed(self.passages, index, is_reply),
        };
        let processor = |rank: Rank, per_cycle: f64, time: Moments| Visit {
            station: rank.index(),
            per_cycle,
            pieces: 1.0,
            service: time.mean,
            variability: time.variability(),
        };
        let times = |cargo: &FlowCargo, passage: Passage| {
            let hops = passage.switches * scenario.machine.switch.hop.0;
            let own = cargo.blend(|cargo| Moments::fixed(cargo.mean_unhindered())).mean;
            let sending =
                self.interface(host, 1.0, &cargo.remote, passage).time() - cargo.remote.feed.mean;
            (remote * (hops + passage.claim), own + remote * (sending - passage.claim).max(0.0))
        };
        let (there, back) = (passage(false), passage(true));
        let receivers = workload.receivers(flow).collect_vec();
        let mut visits = vec![
            processor(flow.from, 1.0, cargo.blend(|cargo| cargo.send)),
            self.interface(host, remote, &cargo.remote, there),
        ];
        visits.extend(
            receivers.iter().map(|&(to, share)| processor(to, share, cargo.blend(|c| c.receive))),
        );
        let (setup, transfer) = times(cargo, there);
        let mut unhindered = setup + transfer;
        if flow.window.is_some() {
            for &(to, share) in &receivers {
                visits.push(processor(to, share, reply.blend(|reply| reply.send)));
                let crosses = workload.host(to) != host || workload.local.is_none();
                visits.extend(
                    crosses.then(|| self.interface(workload.host(to), share, &reply.remote, back)),
                );
            }
            visits.push(processor(flow.from, 1.0, reply.blend(|reply| reply.receive)));
            let (setup, transfer) = times(reply, back);
            unhindered += setup + transfer;
        }
        let chain = Chain {
            population: flow.window.map_or(f64::INFINITY, f64::from),
            offered: scenario.interval(index, self.load).map(|time| time.0.recip()),
            unhindered,
            visits,
        };
        (chain, Way { receivers: receivers.len(), setup, transfer })
    }

    /// Each packet keeps an interface for its own time and its waits, or for the DMA's if longer.
    fn interface(&self, host: HostId, per_cycle: f64, cargo: &Cargo, passage: Passage) -> Visit {
        let entry = self.fabric.entry(host).map(|entry| self.fabric.kinds.turns[entry].mass);
        let slowness = entry.map_or(1.0, |mass| ratio(mass.wire.mean, mass.bytes_time));
        let own = (cargo.wire.mean * slowness).max(cargo.drain.mean);
        let time = cargo.feed.mean.max(own + cargo.packets * passage.claim);
        let waits = cargo.packets * passage.wait.variability() * passage.claim.powi(2);
        let variance = cargo.feed.variability() * cargo.feed.mean.powi(2) + waits;
        Visit {
            station: self.fabric.scenario.workload.ranks() as usize + host.index(),
            per_cycle,
            pieces: cargo.packets,
            service: time / cargo.packets,
            variability: ratio(variance, time * time),
        }
    }
}
