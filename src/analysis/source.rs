//! The queue in each host's interface.

use smallvec::SmallVec;

use super::arrivals::Arrivals;
use super::cargo::{Cargo, FlowCargo};
use super::demand::Mass;
use super::fabric::Passage;
use super::moments::{Moments, ratio};
use crate::scenario::{Flow, Queueing, Scenario, Workload};

/// The messages that one host puts on the network. Times are multiplied by their rates.
#[derive(Clone, Default)]
pub struct Source<'a> {
    pub rate: f64,
    /// The interface's time for a message while more are waiting.
    pub work: Moments,
    /// The same on a network with no other traffic, and that packet by packet.
    feed: Moments,
    packet_feeds: Moments,
    /// The wire time of the packets after a message's first, and of all.
    later: f64,
    wire: f64,
    packets: f64,
    arrivals: Arrivals<'a>,
    cargoes: SmallVec<[(&'a Cargo, f64); 1]>,
    /// How many requests to the network a message makes.
    requests: f64,
    /// Its rate to every rank; and its rates to those that it lists, added up and squared.
    to_each: f64,
    listed: f64,
    listed_squares: f64,
    /// By how much slow links lengthen its transfers.
    pub slowness: f64,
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
        self.rate += rate;
        self.feed += cargo.feed * rate;
        self.packet_feeds += cargo.packet_feeds * rate;
        self.later += cargo.later * rate;
        self.cargoes.push((cargo, rate));
        self.wire += cargo.wire.mean * rate;
        self.packets += cargo.packets * rate;
        self.arrivals.add(&flow.spacing, rate);
        let shares = flow.to.targets.iter().map(|target| target.1 * rate);
        self.to_each += workload.spread_share(flow) * rate;
        self.listed += shares.clone().sum::<f64>();
        self.listed_squares += shares.map(|rate| rate * rate).sum::<f64>();
    }

    /// `feed` as the network sees it: see [`Mass::transfer`].
    fn train(&self) -> Moments {
        self.packet_feeds.as_train(ratio(self.later, self.rate))
    }

    /// Takes in the requests on its link, and how long each holds that.
    pub fn meet(&mut self, requests: Mass, holding: Moments) {
        self.requests = (requests.rate / self.rate).max(1.0);
        self.slowness = ratio(requests.wire.mean, self.wire);
        let [transfer, holding] =
            [requests.transfer(), holding].map(|time| time.repeated(self.requests));
        let feed = self.train() * self.rate.recip();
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
        let same = self.to_each * (self.rate + self.listed) + self.listed_squares;
        match queueing {
            Queueing::Fifo => 0.0,
            Queueing::PerConnection => (1.0 - ratio(same, self.rate * self.rate)).max(0.0),
        }
    }

    /// Whether its link holds it back, rather than its DMA or its gap.
    pub fn is_link_bound(&self) -> bool {
        self.feed.mean <= self.wire * (1.0 + 1e-9) || self.work.mean > 2.0 * self.feed.mean
    }

    /// Of a whole message, from that of one request.
    pub fn whole(&self, passage: Passage) -> Passage {
        let requests = self.requests.max(1.0);
        Passage {
            wait: passage.wait.repeated(requests),
            scanning: passage.scanning * requests,
            ..passage
        }
    }

    /// All waits of a message of this cargo, here and on its way, but for idle scans.
    pub fn waiting(&self, cargo: &Cargo, queueing: Queueing, passage: Passage) -> Waiting {
        let (load, queue) = (self.work.mean, self.work.queue_moments());
        let on_way = passage.wait.mean - passage.scanning;
        if load <= 0.0 {
            return Waiting { queue, mean: on_way, scale: 1.0, tail: 1.0 };
        }
        // Once it has started, a message is slowed alike whatever the sizes. Before that it waits for
        // whole messages, so their true sizes count.
        let (all, packets) = (queue.mean + on_way, self.packets / self.rate);
        let stretch = (passage.claim * packets - passage.scanning).min(all).max(0.0);
        let (before, sizes) = (all - stretch, ratio(self.feed.square, self.train().square));
        let memory = self.work.residual() + queue.mean;
        let bunching = self.arrivals.extra_wait(self.work * self.rate.recip(), memory * sizes);
        let in_order = (before * sizes + bunching).max(-stretch);
        // Connections share the link packet by packet, so short messages overtake long ones.
        let own = (cargo.packets / packets - 1.0) * (load / self.rate) * load / (1.0 - load);
        let (apart, shared) = (self.apart(queueing), (before + own + bunching).max(0.0));
        Waiting {
            queue,
            mean: (stretch * cargo.packets / packets + in_order + apart * (shared - in_order))
                .max(0.0),
            scale: (sizes + ratio(bunching, memory) + apart * load * (1.0 - sizes)).max(0.0),
            tail: ratio(self.feed.cube, self.train().cube * sizes * sizes),
        }
    }
}

pub struct Waiting {
    /// At the source, for Poisson flows of geometric numbers of packets.
    queue: Moments,
    /// Of all waits, for the true flows.
    pub mean: f64,
    /// How much longer a wait that is not 0 lasts for those.
    scale: f64,
    /// How much larger its square is besides, while it is a wait for one message.
    tail: f64,
}

impl Waiting {
    /// The moments of all waits and the chance of none, given the chance that the host is idle.
    pub fn spread(&self, passage: Passage, idle: f64) -> (Moments, f64) {
        let contended = passage.wait.minus(Moments::fixed(passage.scanning)).possible();
        let (mut moments, clear) = (self.queue.then(contended), passage.clear * idle);
        // A queue at the source grows while the way is contended, so the two waits go together.
        let together = 2.0 * self.queue.mean * contended.residual() * (1.0 - passage.clear);
        let wider = (1.0 + ratio(together, moments.square)) * (1.0 + clear * (self.tail - 1.0));
        moments.square *= wider;
        moments.cube *= wider * wider;
        let often = ratio(self.mean, moments.mean * self.scale);
        ((moments.stretched(self.scale) * often).possible(), clear.powf(often))
    }
}
