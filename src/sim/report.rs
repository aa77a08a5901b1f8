//! A tally as the figures that people read.

use itertools::Itertools;

use super::statistics::Delays;
use super::{Bottleneck, ChannelReport, State, Tally};
use crate::Micros;

use crate::scenario::{Load, Scenario};

/// What one simulation finds. docs/simulate.md defines the figures.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    /// Absent if no flow follows it.
    pub load: Option<Load>,
    pub state: State,
    /// What a sender gets through on average, in the unit of the load.
    pub accepted_load: f64,
    pub delay: DelayReport,
    pub packets: u64,
    pub warm_up_packets: u64,
    pub duration: Micros,
    pub bottleneck: Bottleneck,
    /// In the scenario's order.
    pub flows: Vec<FlowReport>,
    /// Indexed by channel.
    pub channels: Vec<ChannelReport>,
}

/// Times are absent where no message arrived, or where overload leaves them without a limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DelayReport {
    pub mean_delay_us: Option<Micros>,
    /// Of the 95% interval of the mean.
    pub half_width_us: Option<Micros>,
    pub p50_us: Option<Micros>,
    pub p90_us: Option<Micros>,
    pub p99_us: Option<Micros>,
    pub source_queue_us: Option<Micros>,
    pub setup_us: Option<Micros>,
    pub transfer_us: Option<Micros>,
    pub throughput_mb_s: f64,
    pub messages: u64,
}

/// One flow's part of a [`Report`].
#[derive(Clone, Debug, PartialEq)]
pub struct FlowReport {
    pub is_overloaded: bool,
    pub delay: DelayReport,
}

impl Report {
    pub(super) fn new(scenario: &Scenario, load: Load, tally: &Tally) -> Report {
        let duration_us = tally.activity.duration_us;
        let senders = scenario.workload.flows.iter().map(|flow| flow.from).unique().count();
        let link_us = (tally.flows.iter().enumerate())
            .map(|(index, flow)| scenario.link_time(index).0 * flow.total.messages as f64);
        // When only the sum of the backlogs shows overload, any flow may be part of it.
        let is_shared = tally.state == State::Overloaded && !tally.is_overloaded.contains(&true);
        let flows = tally.flows.iter().zip(&tally.is_overloaded).map(|(delays, &is_overloaded)| {
            let is_overloaded = is_overloaded || is_shared;
            FlowReport {
                is_overloaded,
                delay: DelayReport::new(delays, duration_us, is_overloaded),
            }
        });

        Report {
            load: scenario.workload.follows_load().then_some(load),
            state: tally.state,
            accepted_load: link_us.sum::<f64>() / duration_us / senders as f64,
            delay: DelayReport::new(&tally.overall, duration_us, tally.state == State::Overloaded),
            packets: tally.counts.packets,
            warm_up_packets: tally.counts.discarded,
            duration: Micros(duration_us),
            bottleneck: tally.activity.bottleneck(&scenario.network),
            flows: flows.collect(),
            channels: tally.activity.channels(&scenario.network),
        }
    }
}

impl DelayReport {
    fn new<const BITS: u32>(delays: &Delays<BITS>, duration_us: f64, is_overloaded: bool) -> Self {
        let (sums, bounded) =
            (delays.total, |time: Option<Micros>| time.filter(|_| !is_overloaded));
        let quantile = |share| bounded(delays.histogram.quantile(share).map(Micros::from));
        DelayReport {
            mean_delay_us: bounded(sums.mean(sums.delay_ps())),
            half_width_us: bounded(delays.half_width()),
            p50_us: quantile(0.5),
            p90_us: quantile(0.9),
            p99_us: quantile(0.99),
            source_queue_us: bounded(sums.mean(sums.source_queue_ps)),
            setup_us: sums.mean(sums.setup_ps),
            transfer_us: sums.mean(sums.transfer_ps),
            throughput_mb_s: sums.bytes / duration_us,
            messages: sums.messages,
        }
    }
}
