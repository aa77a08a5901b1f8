//! The channel dependency graph. Routes can deadlock exactly when it has a cycle (Dally and Seitz).

use itertools::Itertools;

use super::{ChannelId, Network};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    New,
    Open,
    Done,
}

/// Every channel, each before all that lead to it. The search runs on the bits of the turns, since
/// a large fat tree has ten million of them, too many to copy into a graph library.
pub(super) fn downstream_first(network: &Network) -> Result<Vec<ChannelId>> {
    let mut marks = vec![Mark::New; network.channels().len()];
    let mut order = Vec::with_capacity(marks.len());
    for root in network.channel_ids() {
        if marks[root.index()] != Mark::New {
            continue;
        }
        marks[root.index()] = Mark::Open;
        let mut stack = vec![(root, network.feeders(root))];
        while let Some((channel, feeders)) = stack.last_mut() {
            match feeders.find(|feeder| marks[feeder.index()] != Mark::Done) {
                Some(feeder) if marks[feeder.index()] == Mark::Open => {
                    let open = stack.iter().rev().map(|entry| entry.0);
                    return Err(deadlock(network, open.take_while_inclusive(|&c| c != feeder)));
                }
                Some(feeder) => {
                    marks[feeder.index()] = Mark::Open;
                    stack.push((feeder, network.feeders(feeder)));
                }
                None => {
                    marks[channel.index()] = Mark::Done;
                    order.push(*channel);
                    stack.pop();
                }
            }
        }
    }
    order.reverse();
    Ok(order)
}

fn deadlock(network: &Network, cycle: impl Iterator<Item = ChannelId>) -> Error {
    let cycle = cycle.map(|channel| network.channel_name(channel)).join(", ");
    Error::new(
        format!(
            "these routes can deadlock: in this cycle each channel waits for the next: {cycle}"
        ),
        "use --routing up-down, which has no such cycle",
    )
}
