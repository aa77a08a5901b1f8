//! The queues inside hosts: each interface's, and each rank's processor's.

use super::cargo::{Cargo, FlowCargo};
use super::fabric::{Contention, Fabric};
use super::moments::{Moments, ratio};
use crate::network::HostId;
use crate::scenario::{Flow, Queueing, Scenario, Workload};

/// The messages that one host puts on the network. Times are multiplied by their rates.
#[derive(Clone, Copy, Default)]
pub struct Source {
    pub rate: f64,
    /// The interface's time for a message while more are waiting.
    pub work: Moments,
    /// The same on a network with no other traffic.
    feed: Moments,
    wire: f64,
    packets: f64,
    /// The variability of each flow's spacing, times its rate squared; and those squares alone.
    burstiness: f64,
    squares: f64,
    /// The sum over its connections of their rates squared.
    sameness: f64,
    /// By how much slow links lengthen its transfers.
    pub slowness: f64,
}

/// Times are multiplied by their rates.
#[derive(Clone, Copy, Default)]
pub struct Processor {
    send: Moments,
    receive: Moments,
    spaced_receive: Moments,
}

pub fn sources(
    fabric: &Fabric,
    contention: &Contention,
    rates: &[f64],
    cargoes: &[FlowCargo],
) -> Vec<Source> {
    let Scenario { network, workload, .. } = fabric.scenario;
    let mut sources = vec![Source::default(); network.host_count() as usize];
    for ((flow, rate), cargo) in workload.flows.iter().zip(rates).zip(cargoes) {
        let rate = rate * (1.0 - cargo.local_share);
        sources[workload.host(flow.from).index()].add(workload, flow, rate, &cargo.remote);
    }
    for (host, source) in (0..).map(HostId).zip(&mut sources) {
        let Some(entry) = fabric.entry(host).map(|entry| &fabric.kinds.turns[entry]) else {
            continue;
        };
        let (transfer, feed) = (entry.mass.transfer(), source.feed * source.rate.recip());
        let holding = contention.holding[entry.output];
        // The DMA works on the next packet meanwhile, so blocking counts only beyond its time.
        let service = match feed.mean - transfer.mean {
            slack if slack > 1e-9 * feed.mean => {
                feed.then(holding.minus(transfer).possible().beyond(slack))
            }
            _ => holding,
        };
        source.work = service * source.rate;
        source.slowness = ratio(transfer.mean * source.rate, source.wire);
    }
    sources
}

impl Source {
    fn add(&mut self, workload: &Workload, flow: &Flow, rate: f64, cargo: &Cargo) {
        let each = workload.spread_share(flow);
        let listed = flow.to.targets.iter().map(|target| target.1 * (target.1 + 2.0 * each));
        self.rate += rate;
        self.feed += cargo.feed * rate;
        self.wire += cargo.wire.mean * rate;
        self.packets += cargo.packets * rate;
        self.burstiness += flow.spacing.variance() * rate * rate;
        self.squares += rate * rate;
        self.sameness += (each * flow.to.spread + listed.sum::<f64>()) * rate * rate;
    }

    /// Whether its link holds it back, rather than its DMA or its gap.
    pub fn is_link_bound(&self) -> bool {
        self.feed.mean <= self.wire * (1.0 + 1e-9) || self.work.mean > 2.0 * self.feed.mean
    }

    /// The variability of the times between its messages. Many flows together look like Poisson's
    /// until the queue is long enough to tell them apart (Whitt, 1983).
    fn spacing_variability(&self) -> f64 {
        let flows = ratio(self.rate * self.rate, self.squares);
        let weight = 1.0 / (1.0 + 4.0 * (1.0 - self.work.mean).powi(2) * (flows - 1.0));
        1.0 + weight * (ratio(self.burstiness, self.squares) - 1.0)
    }

    /// The wait of a message of this cargo.
    pub fn wait(&self, cargo: &Cargo, queueing: Queueing) -> Moments {
        let (load, poisson) = (self.work.mean, self.work.queue_wait());
        if load <= 0.0 {
            return Moments::default();
        }
        // Krämer and Langenbach-Belz's correction for spacings that are not exponential.
        let (spacing, service) =
            (self.spacing_variability(), (self.work * self.rate.recip()).variability());
        let exponent = match spacing < 1.0 {
            true => 2.0 * (1.0 - spacing).powi(2) / (3.0 * load * (spacing + service).max(1e-9)),
            false => (spacing - 1.0) / (spacing + 4.0 * service),
        };
        let in_order =
            poisson * (spacing + service) / (1.0 + service) * ((load - 1.0) * exponent).exp();
        let square = 2.0 * poisson * poisson + self.work.cube / (3.0 * (1.0 - load));
        let (mut mean, mut disorder) = (in_order, 1.0);
        if queueing == Queueing::PerConnection {
            // Connections share the link packet by packet, and overtake each other.
            let apart = 1.0 - ratio(self.sameness, self.rate * self.rate);
            let own = load * ratio(cargo.feed.mean, self.feed.mean) * (1.0 - cargo.packets.recip());
            let shared = in_order * self.rate / self.packets + own * load / (1.0 - load);
            mean += apart * (shared - in_order);
            disorder += apart * load / (2.0 - load);
        }
        let scale = ratio(mean, poisson);
        Moments::with_exponential_tail(mean, square * disorder * scale * scale.max(1.0))
    }
}

pub fn processors(workload: &Workload, rates: &[f64], cargoes: &[FlowCargo]) -> Vec<Processor> {
    let received = |time: fn(&Cargo) -> Moments| {
        workload.per_receiver(|flow| cargoes[flow].blend(time) * rates[flow])
    };
    let receiving =
        received(|cargo| cargo.receive).into_iter().zip(received(|cargo| cargo.spaced_receive));
    let idle = Moments::default();
    let mut processors: Vec<_> = receiving
        .map(|(receive, spaced_receive)| Processor { send: idle, receive, spaced_receive })
        .collect();
    for ((flow, &rate), cargo) in workload.flows.iter().zip(rates).zip(cargoes) {
        processors[flow.from.index()].send += cargo.blend(|cargo| cargo.send) * rate;
    }
    processors
}

impl Processor {
    pub fn load(&self) -> f64 {
        self.send.mean + self.receive.mean
    }

    /// What it adds to the wait of a send. Of two stages in a row, only the slower has a queue.
    pub fn send_wait(&self, interface_wait: f64) -> f64 {
        (self.send + self.receive).queue_wait() - self.send.queue_wait().min(interface_wait)
    }

    pub fn receive_wait(&self) -> f64 {
        (self.send + self.receive).queue_wait() - self.spaced_receive.queue_wait()
    }
}
