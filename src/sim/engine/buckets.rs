//! Shaped links. Each saves up its idle time, to at most the burst, and packets spend that first.

use crate::Time;
use crate::network::{HostId, Network};

pub struct Buckets {
    burst: Time,
    /// By channel: when it would have carried all its packets at its rate.
    paid_until: Vec<Time>,
}

impl Buckets {
    /// `None` if links are not shaped.
    pub fn new(network: &Network, burst: Time) -> Option<Buckets> {
        let full = || vec![Time::ZERO - burst; network.channels().len()];
        (burst > Time::ZERO).then(|| Buckets { burst, paid_until: full() })
    }

    /// Charges a packet that is ready `at` to its route. Returns the share of its wire time that is left.
    pub fn spend(
        &mut self,
        network: &Network,
        [from, to]: [HostId; 2],
        at: Time,
        wire: Time,
    ) -> f64 {
        let left = network.route(from, to).map(|channel| {
            let (paid_until, wire) =
                (&mut self.paid_until[channel.index()], wire * network.slowness(channel));
            *paid_until = (*paid_until).max(at - self.burst) + wire;
            (*paid_until - at) / wire
        });
        left.fold(0.0, f64::max).min(1.0)
    }
}
