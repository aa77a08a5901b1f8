//! The streams of `bench`, from several senders to one receiver.

use super::Closed;
use crate::analysis::cargo::FlowCargo;
use crate::measurements::{Ack, Pattern, Point};
use crate::model::Machine;
use crate::network::{HostId, Shape, Topology};
use crate::scenario::{Destinations, Flow, Load, Pace, Scenario, Workload};
use crate::{Error, Micros, Rank, Result, Time};

/// The time per message of each stream, with all hosts on one switch.
pub fn contending_streams(machine: &Machine, point: &Point) -> Result<Micros> {
    let senders = point.peers;
    if (point.pattern, point.ack, point.delay) != (Pattern::Stream, Ack::Each, Time::ZERO) {
        let problem = "only streams that acknowledge each message, with no delay, can contend";
        return Err(Error::new(problem, "give --pattern stream --ack each, or drop --peers"));
    }
    let flow = |from| Flow {
        pace: Pace::Greedy,
        window: Some(point.window),
        ..Flow::poisson(Rank(from), Destinations::only(Rank(0)), point.size)
    };
    let workload = Workload {
        placement: (0..=senders).map(HostId).collect(),
        flows: (1..=senders).map(flow).collect(),
        ..Workload::default()
    };
    let shape: Shape = format!("crossbar:{}", senders + 1).parse()?;
    let scenario = Scenario::new(shape.build(), machine.on_one_switch(senders), workload)?;
    let closed = Closed::solve(&scenario, &FlowCargo::of_flows(&scenario, None), Load(1.0));
    Ok(Micros(closed.solution[0].throughput.recip()))
}
