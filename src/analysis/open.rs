//! Flows without windows: the network by one of the methods, and then the hosts.

use std::collections::HashMap;

use itertools::Itertools;

use super::Method;
use super::backlog::{Backlog, State};
use super::cargo::FlowCargo;
use super::demand::{Demand, Mass};
use super::estimate::{Delay, Estimate, FlowEstimate, Place};
use super::fabric::{Contention, Fabric, Passage};
use super::moments::Moments;
use super::processor::{Processor, processors};
use super::source::{Source, sources};
use super::tail::{Part, Wait};
use super::veselov::Veselov;
use crate::network::HostId;
use crate::scenario::{Law, Load, Scenario};
use crate::{Error, Micros, Rank, Result};

/// Veselov's method keeps 32 KiB for each kind of turn, and visits each input for each.
const MOST_TRANSFORM_STEPS: f64 = (1 << 17) as f64;
const MOST_TRANSFORMS: usize = 1 << 14;
/// The pressures at which a solution is a good start for one near saturation.
const NEARBY: std::ops::Range<f64> = 0.2..1.0;

/// The traffic at one load. If all flows follow the load, it serves for every other load too.
pub struct Open<'a> {
    fabric: Fabric<'a>,
    load: Load,
    /// Absent for Veselov's method.
    backlog: Option<Backlog>,
    /// Whether some source mixes the packets of its messages.
    interleaves: bool,
}

/// The solution at one load.
struct Solution<'a> {
    fabric: &'a Fabric<'a>,
    cargoes: &'a [FlowCargo],
    rates: Vec<f64>,
    contention: Contention,
    sources: Vec<Source<'a>>,
    processors: Vec<Processor>,
}

fn rates(scenario: &Scenario, load: Load) -> Vec<f64> {
    let flows = 0..scenario.workload.flows.len();
    flows.map(|flow| scenario.interval(flow, load).map_or(0.0, |time| time.0.recip())).collect()
}

impl<'a> Open<'a> {
    pub fn new(
        scenario: &'a Scenario,
        cargoes: &[FlowCargo],
        method: Method,
        load: Load,
    ) -> Result<Open<'a>> {
        Open::with_busy(scenario, cargoes, method, load, |_| 1.0)
    }

    /// A packet is followed by one of another connection as often as its source is `busy`.
    fn with_busy(
        scenario: &'a Scenario,
        cargoes: &[FlowCargo],
        method: Method,
        load: Load,
        busy: impl Fn(HostId) -> f64,
    ) -> Result<Open<'a>> {
        let (workload, rates) = (&scenario.workload, rates(scenario, load));
        let sources = sources(scenario, &rates, cargoes);
        let (mut demand, mut interleaves) = (Demand::new(scenario), false);
        for ((flow, cargo), rate) in workload.flows.iter().zip(cargoes).zip(rates) {
            let host = workload.host(flow.from);
            let parted = sources[host.index()].apart(workload.queueing)
                * f64::from(method == Method::Backlog);
            let breaks = (cargo.remote.packets - 1.0) * parted * busy(host);
            interleaves |= breaks > 1e-6;
            demand.add(flow, Mass::of(&cargo.remote, 1.0 + breaks) * rate, None);
        }
        let fabric = Fabric::new(&demand);
        let backlog =
            (method == Method::Backlog).then(|| Backlog::new(&fabric, cargoes)).transpose()?;
        let inputs = |kind: usize| {
            fabric.kinds.channels[kind].inputs.iter().map(|input| input.1).sum::<f64>()
        };
        let steps: f64 = fabric.kinds.turns.iter().map(|turn| inputs(turn.output)).sum();
        if backlog.is_none()
            && (steps > MOST_TRANSFORM_STEPS || fabric.kinds.turns.len() > MOST_TRANSFORMS)
        {
            return Err(Error::new(
                "the network is too large for Veselov's method",
                "use the default method",
            ));
        }
        Ok(Open { fabric, load, backlog, interleaves })
    }

    fn solve<'s>(&'s self, cargoes: &'s [FlowCargo], load: Load) -> Solution<'s> {
        self.solve_from(cargoes, load, &mut State::default(), false)
    }

    fn solve_from<'s>(
        &'s self,
        cargoes: &'s [FlowCargo],
        load: Load,
        state: &mut State,
        is_rough: bool,
    ) -> Solution<'s> {
        let (fabric, scale) = (&self.fabric, load.0 / self.load.0);
        let contention = match &self.backlog {
            Some(backlog) => backlog.solve(fabric, scale, state, is_rough),
            None => Veselov::solve(fabric, cargoes, scale, 0.0).contention,
        };
        let rates = rates(fabric.scenario, load);
        let mut sources = sources(fabric.scenario, &rates, cargoes);
        for (host, source) in (0..).map(HostId).zip(&mut sources) {
            if let Some(entry) = fabric.entry(host).map(|entry| &fabric.kinds.turns[entry]) {
                source.meet(entry.mass * scale, contention.holding[entry.output]);
            }
        }
        Solution {
            sources,
            processors: processors(&fabric.scenario.workload, &rates, cargoes),
            fabric,
            cargoes,
            rates,
            contention,
        }
    }

    /// `below` is the solution at the last load that was not too high.
    pub fn tightest(&self, cargoes: &[FlowCargo], load: Load, below: &mut State) -> (Place, f64) {
        let mut state = below.clone();
        let (place, pressure) = self.solve_from(cargoes, load, &mut state, true).tightest();
        if NEARBY.contains(&pressure) {
            *below = state;
        }
        (place, pressure)
    }

    pub fn estimate(&self, cargoes: &[FlowCargo], load: Load) -> Result<Estimate> {
        if !self.interleaves {
            return Ok(self.estimate_as_is(cargoes, load));
        }
        let sources = self.solve(cargoes, load).sources;
        let busy = |host: HostId| sources[host.index()].work.mean.min(1.0);
        let open = Open::with_busy(self.fabric.scenario, cargoes, Method::Backlog, load, busy)?;
        let estimate = open.estimate_as_is(cargoes, load);
        // Just below saturation, the few trains that are left may seem too much.
        Ok(if estimate.delay.is_some() { estimate } else { self.estimate_as_is(cargoes, load) })
    }

    fn estimate_as_is(&self, cargoes: &[FlowCargo], load: Load) -> Estimate {
        let (solution, scale) = (self.solve(cargoes, load), load.0 / self.load.0);
        let (bottleneck, pressure) = solution.tightest();
        let flows = match (pressure < 1.0, &self.backlog) {
            (false, _) => Vec::new(),
            (true, Some(_)) => solution.flows(|_| None),
            (true, None) => solution.flows_in_discrete_time(scale),
        };
        Estimate::new((&self.fabric, &solution.contention, scale), load, bottleneck, flows)
    }
}

impl Solution<'_> {
    fn tightest(&self) -> (Place, f64) {
        let network = &self.fabric.scenario.network;
        let channels = self.fabric.kinds.channels.iter().zip(&self.contention.pressure);
        let channels = channels.map(|(kind, &pressure)| (Place::Channel(kind.example), pressure));
        let interfaces = (0..).map(HostId).zip(&self.sources).map(|(host, source)| {
            match source.is_link_bound() {
                true => (Place::Channel(network.injection(host)), source.work.mean),
                false => (Place::Interface(host), source.work.mean),
            }
        });
        let processors =
            (0..).zip(&self.processors).map(|(n, cpu)| (Place::Processor(Rank(n)), cpu.load()));
        Place::tightest(channels.chain(interfaces).chain(processors))
    }

    fn flows_in_discrete_time(&self, scale: f64) -> Vec<FlowEstimate> {
        let workload = &self.fabric.scenario.workload;
        let longest =
            self.sources.iter().map(|source| source.work.queue_wait()).fold(0.0, f64::max);
        let method = Veselov::solve(self.fabric, self.cargoes, scale, longest);
        let flows_of = workload.flows.iter().counts_by(|flow| workload.host(flow.from));
        let mut known: HashMap<usize, (&Law, (f64, Wait))> = HashMap::new();
        self.flows(|flow| {
            let flow = &workload.flows[flow];
            let host = workload.host(flow.from);
            let (entry, source) = (self.fabric.entry(host)?, &self.sources[host.index()]);
            let spacing = if flows_of[&host] == 1 { &flow.spacing } else { &Law::Exponential };
            if known.get(&entry).is_none_or(|known| known.0 != spacing) {
                let service = source.work.mean / source.rate;
                known.insert(entry, (spacing, method.source(entry, source.rate, service, spacing)));
            }
            Some(known[&entry].1.clone())
        })
    }

    /// `solved` may give a flow's mean wait at its source, and the distribution of all its waits.
    fn flows(&self, mut solved: impl FnMut(usize) -> Option<(f64, Wait)>) -> Vec<FlowEstimate> {
        let workload = &self.fabric.scenario.workload;
        let passages = self.fabric.of_flows(&self.contention.passages, &self.rates, self.cargoes);
        let receiving = workload.at_receivers(|rank| self.processors[rank.index()].receive_wait());
        let flows = passages.into_iter().zip(receiving).enumerate();
        flows
            .map(|(flow, (passage, receiving))| self.flow(flow, passage, receiving, solved(flow)))
            .collect()
    }

    fn flow(
        &self,
        index: usize,
        passage: Passage,
        receiving: f64,
        solved: Option<(f64, Wait)>,
    ) -> FlowEstimate {
        let Scenario { workload, machine, .. } = self.fabric.scenario;
        let (from, rate) = (workload.flows[index].from, self.rates[index]);
        let FlowCargo { remote, local, local_share } = self.cargoes[index].clone();
        let (source, processor) =
            (&self.sources[workload.host(from).index()], &self.processors[from.index()]);
        let passage = source.whole(passage);
        let waiting = source.waiting(&remote, workload.queueing, passage);
        let waits = match &solved {
            Some((queued, _)) => queued + passage.wait.mean,
            None => waiting.mean + passage.scanning,
        };
        let queued = (waits - passage.wait.mean).max(0.0);
        let in_processors = |sending: f64| {
            let mean = sending + receiving;
            Moments::with_exponential_tail(mean, 2.0 * mean * mean / processor.load().max(0.1))
        };

        let hops = passage.switches * machine.switch.hop.0;
        let slowed = remote.wire.mean * (source.slowness - 1.0);
        let sending = processor.send_wait(queued);
        // A header that follows another waits longer than one that comes at a random time. The
        // method charges that to the source's queue, and the simulator to the set-up.
        let claim = passage.claim.min(waits);
        let later = (passage.claim * remote.packets).min(waits) - claim;
        let far = Delay {
            source_queue: Micros(sending + waits - claim - later),
            setup: Micros(hops + claim),
            transfer: Micros(remote.mean_unhindered() + slowed + later + receiving),
        };
        let near = Delay {
            source_queue: Micros(processor.send_wait(0.0)),
            setup: Micros(0.0),
            transfer: Micros(local.mean_unhindered() + receiving),
        };
        let idle = 1.0 - processor.load();
        let (shift, wait) = match solved {
            Some((_, wait)) => (sending + receiving, wait),
            None => {
                let (moments, clear) = waiting.spread(passage, (1.0 - source.work.mean) * idle);
                (
                    passage.scanning,
                    Wait::Fitted { moments: moments.then(in_processors(sending)), clear },
                )
            }
        };
        let at_home = Wait::Fitted { moments: in_processors(near.source_queue.0), clear: idle };
        let parts = [
            Part {
                weight: rate * (1.0 - local_share),
                cargo: remote,
                shift: shift + hops + slowed,
                wait,
            },
            Part { weight: rate * local_share, cargo: local, shift: 0.0, wait: at_home },
        ];
        FlowEstimate {
            messages_per_us: rate,
            delay: far * (1.0 - local_share) + near * local_share,
            parts: parts.into_iter().filter(|part| part.weight > 1e-12 * rate).collect(),
        }
    }
}
