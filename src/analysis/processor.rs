//! The queue at each rank's processor.

use super::cargo::{Cargo, FlowCargo};
use super::moments::Moments;
use crate::scenario::Workload;

/// Times are multiplied by their rates.
#[derive(Clone, Copy, Default)]
pub struct Processor {
    send: Moments,
    receive: Moments,
    spaced_receive: Moments,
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
