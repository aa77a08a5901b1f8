//! A network under load by queueing analysis. docs/analyze.md describes the methods.
//!
//! All of them work on the turns of the routes, from the destinations backwards, and solve each
//! kind of turn once.

mod arrivals;
mod backlog;
mod cargo;
mod check;
mod closed;
mod demand;
mod estimate;
mod fabric;
mod finding;

mod moments;
mod neighbours;
mod open;
mod processor;
mod saturation;
mod scans;
mod source;
mod spectrum;
mod symmetry;
mod tail;
mod turns;
mod veselov;

pub use check::Doubt;
pub(crate) use closed::contending_streams;
pub use closed::{Chain, Circulation, ClosedNetwork, Visit};
pub use estimate::{ChannelEstimate, Delay, Estimate, FlowEstimate, Place};
pub use finding::{Finding, Origin};
pub use saturation::Saturation;

use crate::scenario::{Load, Pace, Scenario};
use crate::{Error, Result};
use cargo::FlowCargo;
use closed::Closed;
use open::Open;

/// Pairs of a sender and a receiver, and turns.
const MOST_PAIRS: usize = 1 << 24;
const MOST_WINDOWED_PAIRS: usize = 1 << 14;
const MOST_TURNS: usize = 1 << 22;

/// How the waits for channels are found, for flows without windows.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Method {
    /// Each input is charged the holding time that it sees while backlogged
    #[default]
    Backlog,
    /// Each channel is an independent polling system in discrete time. It is less accurate
    Veselov,
}

/// The queueing model of one scenario, which can be solved at any load.
pub struct Analysis<'a> {
    scenario: &'a Scenario,
    method: Method,
    cargoes: Vec<FlowCargo>,
    /// The traffic at every load, if all flows follow the load and none has a window.
    scalable: Option<Open<'a>>,
}

impl<'a> Analysis<'a> {
    /// Fails if the scenario is past the limits, or the method does not cover it.
    pub fn new(scenario: &'a Scenario, method: Method) -> Result<Analysis<'a>> {
        let cargoes = FlowCargo::of_flows(scenario, None);
        let mut analysis = Analysis { scenario, method, cargoes, scalable: None };
        analysis.check_limits()?;
        let flows = &scenario.workload.flows;
        if !analysis.is_closed() && flows.iter().all(|flow| matches!(flow.pace, Pace::Weight(_))) {
            analysis.scalable = Some(analysis.open(Load(1.0))?);
        }
        Ok(analysis)
    }

    /// Whether some flow has a window, so that the closed model is used.
    pub(crate) fn is_closed(&self) -> bool {
        self.scenario.workload.flows.iter().any(|flow| flow.window.is_some())
    }

    /// The equations can have solutions past `saturation`, which mean nothing and are left out.
    pub fn at(&self, load: Load, saturation: Option<Saturation>) -> Result<Estimate> {
        let estimate = self.solve(load)?;
        Ok(match saturation.filter(|saturation| load >= saturation.load) {
            Some(saturation) => estimate.saturated_at(saturation.place),
            None => estimate,
        })
    }

    fn solve(&self, load: Load) -> Result<Estimate> {
        Ok(match &self.scalable {
            Some(open) => open.estimate(&self.cargoes, load)?,
            None if self.is_closed() => {
                Closed::solve(self.scenario, &self.cargoes, load).estimate()
            }
            None => self.open(load)?.estimate(&self.cargoes, load)?,
        })
    }

    fn open(&self, load: Load) -> Result<Open<'a>> {
        Open::new(self.scenario, &self.cargoes, self.method, load)
    }

    fn check_limits(&self) -> Result<()> {
        let Scenario { network, workload, .. } = self.scenario;
        let (ends, most) = match self.is_closed() {
            true => (workload.ranks(), MOST_WINDOWED_PAIRS),
            false => (workload.ranks().min(network.host_count()), MOST_PAIRS),
        };
        let spreading = workload.flows.iter().filter(|flow| flow.to.spread > 0.0).count();
        let listing = workload.flows.iter().filter(|flow| flow.to.spread == 0.0);
        let listed: usize = listing.map(|flow| flow.to.targets.len()).sum();
        let pairs = spreading.min(ends as usize) * ends as usize + listed;
        let turns =
            network.channel_ids().map(|channel| network.scan_length(channel) as usize).sum();
        for (count, most, what) in
            [(pairs, most, "pairs of ends"), (turns, MOST_TURNS, "turns at switches")]
        {
            if count > most {
                let problem =
                    format!("the traffic has {count} {what}, and the analysis takes {most}");
                return Err(Error::new(problem, "use `wormcal simulate`, or fewer hosts"));
            }
        }
        if self.is_closed() && self.method == Method::Veselov {
            return Err(Error::new(
                "Veselov's method has no windows",
                "drop --method, or the windows",
            ));
        }
        let is_instant = |cargo: &FlowCargo| {
            cargo.blend(|c| moments::Moments::fixed(c.mean_unhindered())).mean <= 0.0
        };
        if workload
            .flows
            .iter()
            .zip(&self.cargoes)
            .any(|(f, cargo)| f.pace == Pace::Greedy && is_instant(cargo))
        {
            return Err(Error::new(
                "these messages take no time, so a window gives them no rate",
                "give a larger --size",
            ));
        }
        Ok(())
    }
}
