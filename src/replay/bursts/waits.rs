//! How long a flow's packets wait for the links of its route, while the same flows are on.
//!
//! An interface has one packet in the network, so the flows that are on make a closed queueing
//! network with one customer for each source. By mean value analysis a header finds each other
//! input as it is on average, and waits for the packet that it has there: for all of one that
//! waits, and for the rest of one that holds the link. A header that comes straight after its own
//! predecessor finds the next packet just begun.
//!
//! Sources that go round their connections do better than chance. A collision puts two of them in
//! step, and they collide again only once other waits have moved them against each other. While in
//! step, a source waits only as much as the link's capacity demands. Times are in picoseconds.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::demand::Demand;
use super::flow::{Flow, Hop, Round, Work};
use crate::model::{Arbitration, Machine};
use crate::network::{ChannelId, HostId, LinkId, Network};
use crate::sim::Usage;
use crate::{Micros, Time};

/// Sources are solved again once the work at a link has moved by this share of itself and a packet.
const TOLERANCE: f64 = 0.01;
const MOST_ROUNDS: usize = 4;

/// Of long messages, and of lone packets.
type ByLength = [Work; 2];

#[derive(Clone, Default)]
struct Link {
    work: ByLength,
    /// The source of each long message, and of each lone packet.
    users: [Vec<HostId>; 2],
    /// The work present when they were last told.
    told: [f64; 2],
    /// When the lone packets that have set out will have left it.
    free_at: f64,
    /// How many flows of the source being solved take it.
    own_flows: u32,
}

pub struct Links<'a> {
    network: &'a Network,
    hop: f64,
    scan_step: f64,
    links: Vec<Link>,
    turn_numbers: FxHashMap<(LinkId, LinkId), usize>,
    turns: Vec<ByLength>,
    affected: Vec<HostId>,
    pub usage: Usage,
}

/// The chance that two Poisson counts with this variance together are equal: e⁻ˣ·I₀(x), within 5%.
fn keeps_step(x: f64) -> f64 {
    (1.0 + 2.0 * x * (2.0 + std::f64::consts::PI * x) / (2.0 + x)).sqrt().recip()
}

impl<'a> Links<'a> {
    pub fn new(network: &'a Network, machine: &Machine) -> Links<'a> {
        let scans = machine.switch.arbitration == Arbitration::RoundRobin;
        Links {
            network,
            hop: machine.switch.hop.0 * 1e6,
            scan_step: if scans { machine.switch.scan_step.0 * 1e6 } else { 0.0 },
            links: vec![Link::default(); network.graph().links().len()],
            turn_numbers: FxHashMap::default(),
            turns: Vec::new(),
            affected: Vec::new(),
            usage: Usage {
                channels: vec![Default::default(); network.channels().len()],
                interfaces: vec![Default::default(); network.host_count() as usize],
            },
        }
    }

    /// A source whose waits have changed.
    pub fn next_affected(&mut self) -> Option<HostId> {
        self.affected.pop()
    }

    pub fn open(
        &mut self,
        message: usize,
        ends: (HostId, HostId),
        demand: Demand,
        now: Time,
    ) -> Flow {
        let (network, mut hops) = (self.network, SmallVec::new());
        let mut input = network.injection(ends.0);
        let mut slowness = network.slowness(input);
        for channel in network.route(ends.0, ends.1).skip(1) {
            let [from, link] = [input, channel].map(|channel| network.channel(channel).link);
            let turn = *self.turn_numbers.entry((from, link)).or_insert(self.turns.len());
            self.turns.resize(self.turn_numbers.len(), ByLength::default());
            self.links[link.index()].users[usize::from(demand.is_lone())].push(ends.0);
            let scan = self.scan_step * f64::from(network.scan_length(channel));
            let (behind, wait, waited, share) = Default::default();
            hops.push(Hop { channel, link: link.index(), turn, scan, behind, wait, waited, share });
            (input, slowness) = (channel, slowness.max(network.slowness(channel)));
        }
        let switching: f64 = hops.iter().map(|hop: &Hop| self.hop + hop.scan / 2.0).sum();
        let pace = demand.send_dma.max(demand.wire).max(demand.receive_dma);
        let (transfer, tail) =
            (demand.wire * slowness, demand.flight + switching - pace * demand.packets);
        let mut flow =
            Flow { message, demand, left: demand.packets, ends, hops, transfer, tail, scan: 0.0 };
        if demand.is_lone() {
            self.queue_alone(&mut flow, now.ps() as f64 + demand.send_dma);
        }
        flow
    }

    /// One packet cannot share a link. It waits for those before it, by Lindley's recursion.
    fn queue_alone(&mut self, flow: &mut Flow, mut time: f64) {
        for hop in &mut flow.hops {
            hop.behind = (self.links[hop.link].free_at - time).max(0.0);
            time += hop.behind;
        }
        let free_at = time + flow.transfer.max(flow.demand.receive_dma);
        flow.hops.iter().for_each(|hop| self.links[hop.link].free_at = free_at);
    }

    /// Returns the time until the message is delivered.
    pub fn close(&mut self, mut flow: Flow) -> Time {
        let (length, Demand { packets, .. }, (from, to)) = (flow.length(), flow.demand, flow.ends);
        let ps = |time: f64| Time::from_ps(time.round() as i64);
        let mut held = flow.transfer * packets;
        let mut account = |usage: &mut Usage, channel: ChannelId, waited: f64| {
            let sums = &mut usage.channels[channel.index()];
            sums.packets += packets as u64;
            sums.carried += ps(flow.demand.wire * packets);
            sums.held += ps(held);
            sums.waited = sums.waited + Micros(waited / 1e6);
            held += waited;
        };
        for hop in flow.hops.iter_mut().rev() {
            account(&mut self.usage, hop.channel, hop.waited);
            let users = &mut self.links[hop.link].users[length];
            users.swap_remove(users.iter().position(|&user| user == from).expect("it was opened"));
            self.publish(from, hop, length, Work::default(), 0.0);
        }
        account(&mut self.usage, self.network.injection(from), 0.0);
        self.usage.interfaces[from.index()].gap += flow.demand.gap;
        self.usage.interfaces[from.index()].send_dma += ps(flow.demand.send_dma * packets);
        self.usage.interfaces[to.index()].receive_dma += ps(flow.demand.receive_dma * packets);
        // A wait that passed while the next packet was in the send DMA still delays the last.
        let hidden_wait = (flow.demand.send_dma - flow.on_wire()).clamp(0.0, flow.waits());
        ps((flow.tail + hidden_wait).max(0.0))
    }

    /// The time in which the source sends one packet of each of its flows.
    pub fn solve(&mut self, host: HostId, flows: &mut [Flow]) -> f64 {
        let hops = || flows.iter().flat_map(|flow| &flow.hops);
        hops().for_each(|hop| self.links[hop.link].own_flows = 0);
        hops().for_each(|hop| self.links[hop.link].own_flows += 1);
        let mut round = Round::of(flows);
        for _ in 0..MOST_ROUNDS {
            flows.iter_mut().for_each(|flow| self.find_waits(flow, round));
            let before = std::mem::replace(&mut round, Round::of(flows));
            if (round.time - before.time).abs() <= TOLERANCE * round.time {
                break;
            }
        }
        let cycle = round.time;
        for flow in flows {
            let (length, transfer) = (flow.length(), flow.transfer);
            let (own, mut blocked) = (transfer.max(flow.demand.receive_dma), 0.0);
            for hop in flow.hops.iter_mut().rev() {
                let held = own + blocked;
                // Blocking comes and goes, and is taken to be as variable as an exponential time.
                let variance = flow.demand.wire_variation * transfer * transfer + blocked * blocked;
                let busy = held / cycle.max(1.0);
                let share = Work {
                    present: (hop.wait + held) * busy,
                    done: (held * held - variance) / 2.0 / cycle.max(1.0),
                    busy,
                    each_once: held,
                    jitter: busy * round.variance,
                };
                self.publish(host, hop, length, share, held);
                blocked += hop.wait;
            }
        }
        cycle
    }

    fn find_waits(&self, flow: &mut Flow, round: Round) {
        let is_lone = flow.demand.is_lone();
        let mut scan = 0.0;
        for hop in &mut flow.hops {
            let (link, turn) = (&self.links[hop.link], &self.turns[hop.turn]);
            let others = |length: usize| link.work[length] - turn[length];
            let others = if is_lone { others(0) } else { others(0) + others(1) };
            let own = f64::from(link.own_flows);
            let follows = if round.flows > 1.0 {
                (own - 1.0) / (round.flows - 1.0)
            } else {
                f64::from(!is_lone)
            };
            let by_chance = (others.present - others.done * (1.0 - follows)).max(0.0);
            let mut wait = by_chance;
            if !is_lone && others.busy > 1e-9 {
                let each = flow.transfer + flow.scan;
                let in_step = ((others.each_once - round.idle) / own + each).clamp(0.0, by_chance);
                // The waits here are what brings the two back in step, so only the others count.
                let slip =
                    round.variance + others.jitter / others.busy - 2.0 * hop.wait * flow.transfer;
                wait += (in_step - by_chance)
                    * keeps_step(slip.max(0.0) / flow.transfer.powi(2).max(1.0));
            }
            hop.wait = hop.behind + wait;
            scan = f64::max(scan, hop.scan * if is_lone { 0.0 } else { (1.0 + follows) / 2.0 });
        }
        flow.scan = scan;
    }

    fn publish(&mut self, host: HostId, hop: &mut Hop, length: usize, share: Work, packet: f64) {
        let (link, change) =
            (&mut self.links[hop.link], share - std::mem::replace(&mut hop.share, share));
        link.work[length] += change;
        self.turns[hop.turn][length] += change;
        let present = link.work[length].present;
        if (present - link.told[length]).abs() > TOLERANCE * (present + packet) {
            link.told[length] = present;
            let users = link.users[..2 - length].iter().flatten();
            self.affected.extend(users.filter(|&&user| user != host));
        }
    }
}
