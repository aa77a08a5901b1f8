//! The results of `analyze` as tables. A load's figures all come from the analysis, or all from
//! the simulation that overruled it.

use itertools::Itertools;
use serde_json::Value;

use super::simulate_tables::{
    DELAY_COLUMNS, Ranking, Tables, delay_cells, figure, flow_ends, time,
};
use crate::Micros;
use crate::analysis::{Delay, Finding, Method, Saturation};
use crate::network::ChannelId;
use crate::row;
use crate::scenario::{Load, Study};
use crate::table::{Table, rounded};

#[derive(Clone, Copy)]
pub struct Results<'a> {
    pub study: &'a Study,
    pub findings: &'a [Finding],
    pub saturation: Option<Saturation>,
    pub method: Method,
}

impl Results<'_> {
    fn throughput(&self, finding: &Finding, flow: usize) -> Option<f64> {
        let size = self.study.scenario.workload.flows[flow].size.mean_bytes;
        Some(finding.estimate.flows.get(flow)?.messages_per_us * size)
    }

    fn flow_cells(&self, finding: &Finding, flow: usize) -> Vec<Value> {
        if let Some(check) = finding.overruling() {
            return delay_cells(&check.flows[flow].delay);
        }
        let estimate = finding.estimate.flows.get(flow);
        let percentiles = estimate.and_then(|estimate| estimate.percentiles());
        analytic(
            estimate.map(|estimate| estimate.delay),
            percentiles,
            self.throughput(finding, flow),
        )
    }
}

impl Tables for Results<'_> {
    const IN_SWEEP: &'static [&'static str] = &[
        "load",
        "state",
        "origin",
        "mean_delay_us",
        "p99_us",
        "saturation_load",
        "saturation_by",
        "bottleneck",
    ];

    fn study(&self) -> &Study {
        self.study
    }

    fn loads(&self) -> Vec<(Option<Load>, bool)> {
        self.findings
            .iter()
            .map(|finding| (finding.estimate.load, finding.mean_delay().is_some()))
            .collect()
    }

    fn only(&self, index: usize) -> Self {
        Results { findings: &self.findings[index..=index], ..*self }
    }

    fn summary(&self) -> Table {
        let workload = &self.study.scenario.workload;
        let is_closed = workload.flows.iter().any(|flow| flow.window.is_some());
        let row = |finding: &Finding| {
            let (Finding { estimate, doubts, .. }, check) = (finding, finding.check());
            let throughput =
                (0..workload.flows.len()).map(|flow| self.throughput(finding, flow)).sum();
            let delays = match finding.overruling() {
                Some(check) => delay_cells(&check.delay),
                None => analytic(estimate.delay, estimate.percentiles(), throughput),
            };
            let load = |load: Option<Load>| load.map(|load| rounded(load.0, 4));
            let last = row![
                load(self.saturation.map(|saturation| saturation.reported())),
                self.saturation.map(|saturation| saturation.origin().to_string()),
                estimate.bottleneck.name(&self.study.scenario),
                if is_closed { "closed".into() } else { self.method.to_string() },
                time(estimate.delay.map(|delay| delay.mean())),
                time(check.and_then(|check| check.delay.mean_delay_us)),
                time(check.and_then(|check| check.delay.half_width_us)),
                load(self.saturation.map(|saturation| saturation.load)),
                load(self.saturation.and_then(|saturation| saturation.simulated)),
                (!doubts.is_empty()).then(|| doubts.iter().join("; ")),
            ];
            [row![estimate.load, finding.state(), finding.origin().to_string()], delays, last]
                .concat()
        };
        let last = [
            "saturation_load",
            "saturation_by",
            "bottleneck",
            "method",
            "analytic_us",
            "check_us",
            "half_width_us",
            "analytic_load",
            "check_load",
            "doubts",
        ];
        Table::new(
            &[&["load", "state", "origin"][..], &DELAY_COLUMNS, &last].concat(),
            self.findings.iter().map(row),
        )
    }

    fn flows(&self, top: Option<usize>) -> Table {
        let scenario = &self.study.scenario;
        let rows = self.findings.iter().flat_map(|finding| {
            let delay = |flow: usize| match finding.overruling() {
                Some(check) => check.flows[flow].delay.mean_delay_us,
                None => finding.estimate.flows.get(flow).map(|flow| flow.delay.mean()),
            };
            let slowness = |&flow: &usize| delay(flow).map_or(f64::INFINITY, |delay| delay.0);
            let mut flows = (0..scenario.workload.flows.len()).collect_vec();
            if let Some(top) = top {
                flows.sort_by(|a, b| slowness(b).total_cmp(&slowness(a)));
                flows.truncate(top);
            }
            flows.into_iter().map(move |flow| {
                let ends = flow_ends(scenario, &scenario.workload.flows[flow]);
                [row![finding.estimate.load], ends, self.flow_cells(finding, flow)].concat()
            })
        });
        Table::new(&[&["load", "from", "to"][..], &DELAY_COLUMNS].concat(), rows)
    }

    fn channels(&self, ranking: Ranking, top: Option<usize>) -> Table {
        let rows = self.findings.iter().flat_map(|finding| {
            let channels: Vec<(ChannelId, f64, Option<f64>, Option<Micros>)> =
                match finding.overruling() {
                    Some(check) => (check.channels.iter().filter(|c| c.packets > 0))
                        .map(|c| (c.channel, c.busy, Some(c.waiting), Some(c.mean_wait)))
                        .collect(),
                    None => (finding.estimate.channels.iter())
                        .map(|c| {
                            (
                                c.channel,
                                c.busy,
                                c.mean_wait.map(|w| w.0 * c.packets_per_us),
                                c.mean_wait,
                            )
                        })
                        .collect(),
                };
            let heat =
                |busy: f64, waiting: Option<f64>| ranking.heat(busy, waiting.unwrap_or(busy));
            let hottest =
                channels.into_iter().sorted_by(|a, b| heat(b.1, b.2).total_cmp(&heat(a.1, a.2)));
            hottest.take(top.unwrap_or(usize::MAX)).map(|(channel, busy, waiting, wait)| {
                let name = self.study.scenario.network.channel_name(channel);
                row![finding.estimate.load, name, figure(busy), waiting.map(figure), time(wait)]
            })
        });
        Table::new(&["load", "channel", "busy", "waiting", "mean_wait_us"], rows)
    }
}

fn analytic(
    delay: Option<Delay>,
    percentiles: Option<[Micros; 3]>,
    throughput: Option<f64>,
) -> Vec<Value> {
    let [p50, p90, p99] = [0, 1, 2].map(|at| percentiles.map(|all| Micros(rounded(all[at].0, 3))));
    let part = |of: fn(Delay) -> Micros| delay.map(of);
    let times = [
        part(|d| d.mean()),
        p50,
        p90,
        p99,
        part(|d| d.source_queue),
        part(|d| d.setup),
        part(|d| d.transfer),
    ];
    [times.map(time).into(), row![throughput.map(figure)]].concat()
}
