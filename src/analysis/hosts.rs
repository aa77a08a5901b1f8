//! The queues inside hosts: each interface's, and each rank's processor's.

use smallvec::SmallVec;

use super::arrivals::Arrivals;
use super::cargo::{Cargo, FlowCargo};
use super::demand::Mass;
use super::moments::{Moments, ratio};

use crate::scenario::{Flow, Queueing, Scenario, Workload};

/// The messages that one host puts on the network. Times are multiplied by their rates.
#[derive(Clone, Default)]
pub struct Source<'a> {
    pub rate: f64,
    /// The interface's time for a message while more are waiting.
    pub work: Moments,
    /// The same on a network with no other traffic.
    feed: Moments,
    wire: f64,
    packets: f64,
    /// `feed` with the true sizes, in place of geometric numbers of packets.
    true_feed: Moments,
    arrivals: Arrivals<'a>,
    cargoes: SmallVec<[(&'a Cargo, f64); 1]>,
    /// How many requests to the network a message makes.
    pub requests: f64,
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

/// By host, before the network is known.
pub fn sources<'a>(
    scenario: &'a Scenario,
    rates: &[f64],
    cargoes: &'a [FlowCargo],
) -> Vec<Source<'a>> {
    let Scenario { network, workload, .. } = scenario;
    let mut sources = vec![Source::default(); network.host_count() as usize];
    for ((flow, rate), cargo) in workload.flows.iter().zip(rates).zip(cargoes) {
        let rate = rate * (1.0 - cargo.local_share);
        sources[workload.host(flow.from).index()].add(workload, flow, rate, &cargo.remote);
    }
    sources
}

impl<'a> Source<'a> {
    fn add(&mut self, workload: &Workload, flow: &'a Flow, rate: f64, cargo: &'a Cargo) {
        let each = workload.spread_share(flow);
        let listed = flow.to.targets.iter().map(|target| target.1 * (target.1 + 2.0 * each));
        self.rate += rate;
        self.feed += cargo.packet_feeds.as_train(cargo.later) * rate;
        self.true_feed += cargo.feed * rate;
        self.cargoes.push((cargo, rate));
        self.wire += cargo.wire.mean * rate;
        self.packets += cargo.packets * rate;
        self.arrivals.add(&flow.spacing, rate);
        self.sameness += (each * flow.to.spread + listed.sum::<f64>()) * rate * rate;
    }

    /// Takes in the requests on its link, and how long each holds that.
    pub fn meet(&mut self, requests: Mass, holding: Moments) {
        self.requests = (requests.rate / self.rate).max(1.0);
        self.slowness = ratio(requests.wire.mean, self.wire);
        let [transfer, holding] =
            [requests.transfer(), holding].map(|time| time.repeated(self.requests));
        let feed = self.feed * self.rate.recip();
        if feed.mean - transfer.mean <= 1e-9 * feed.mean {
            self.work = holding * self.rate;
            return;
        }
        // The DMA works on the next packet meanwhile, so blocking counts only beyond its time.
        let blocking = holding.minus(transfer).possible();
        let of_packet = blocking.residual() * self.rate / self.packets;
        let felt = self.cargoes.iter().map(|(cargo, rate)| {
            let links = cargo.idle_links.iter();
            rate * cargo.packets
                * links.map(|&(idle, share)| share * (-ratio(idle, of_packet)).exp()).sum::<f64>()
        });
        self.work = feed.then(blocking * (felt.sum::<f64>() / self.packets)) * self.rate;
    }

    /// The chance that two of its messages are in different queues.
    pub fn apart(&self, queueing: Queueing) -> f64 {
        match queueing {
            Queueing::Fifo => 0.0,
            Queueing::PerConnection => (1.0 - ratio(self.sameness, self.rate * self.rate)).max(0.0),
        }
    }

    /// Whether its link holds it back, rather than its DMA or its gap.
    pub fn is_link_bound(&self) -> bool {
        self.feed.mean <= self.wire * (1.0 + 1e-9) || self.work.mean > 2.0 * self.feed.mean
    }

    /// All waits of a message, at the source and on its way. `on_way` is the mean of the latter that
    /// goes with the source's queue, and `stretch` the part of all that passes once it has started.
    pub fn waiting(&self, cargo: &Cargo, queueing: Queueing, on_way: f64, stretch: f64) -> Waiting {
        let (load, poisson) = (self.work.mean, self.work.queue_wait());
        if load <= 0.0 {
            return Waiting { queue: Moments::default(), mean: on_way, scale: 1.0, tail: 1.0 };
        }
        let square = 2.0 * poisson * poisson + self.work.cube / (3.0 * (1.0 - load));
        let cube =
            1.5 * square * self.work.square + poisson * self.work.cube + self.work.fourth() / 4.0;
        let cube = cube / (1.0 - load);
        // Until it starts, a message waits for whole messages, so their true sizes count.
        let sizes = ratio(self.true_feed.square, self.feed.square);
        let tail = ratio(self.true_feed.cube, self.feed.cube * sizes * sizes);
        let stretch = stretch.min(poisson + on_way);
        let before = poisson + on_way - stretch;
        let usual = self.work.residual() + poisson;
        let service = self.work * self.rate.recip();
        let bunching = self.arrivals.extra_wait(service, usual * sizes);
        let in_order = (before * sizes + bunching).max(-stretch);
        // Connections share the link packet by packet, and overtake each other.
        let later = |time: f64, packets: f64| time * (1.0 - packets.recip());
        let longer = later(cargo.feed.mean, cargo.packets)
            - later(self.feed.mean / self.rate, self.packets / self.rate);
        let own = longer * ratio(load, self.feed.mean) * load / (1.0 - load);
        let (apart, shared) = (self.apart(queueing), (before + own + bunching).max(0.0));
        Waiting {
            queue: Moments { mean: poisson, square, cube },
            mean: stretch + in_order + apart * (shared - in_order),
            scale: (sizes + ratio(bunching, usual) + apart * load * (1.0 - sizes)).max(0.0),
            tail,
        }
    }
}

pub struct Waiting {
    /// At the source, for Poisson flows of trains.
    pub queue: Moments,
    /// Of all waits, for the true flows.
    pub mean: f64,
    /// How much longer a wait that is not 0 lasts for those.
    pub scale: f64,
    /// How much larger its square is besides, while it is a wait for one message.
    pub tail: f64,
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
