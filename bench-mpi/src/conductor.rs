//! Rank 0 decides what to run, and the others follow. So only rank 0 needs files or arguments.

use serde::{Deserialize, Serialize};

use crate::{Clock, Error, Host, Outcome, Rank, Result, Transport, Trial, protocol};

const CONDUCTOR: Rank = Rank(0);

#[derive(Serialize, Deserialize)]
enum Order {
    Run(Trial),
    Finish,
}

/// The whole job of every rank but 0.
pub fn follow(net: &mut dyn Transport) -> Result<()> {
    net.tell(CONDUCTOR, &postcard::to_stdvec(&net.host())?)?;
    while let Order::Run(trial) = postcard::from_bytes(&net.hear_patiently(CONDUCTOR)?)? {
        let outcome = protocol::run(net, &trial)?;
        net.tell(CONDUCTOR, &postcard::to_stdvec(&outcome)?)?;
    }
    Ok(())
}

/// Rank 0's hold on a job: it runs trials on any of the ranks.
pub struct Conductor<'a> {
    net: &'a mut dyn Transport,
    hosts: Vec<Host>,
}

impl Conductor<'_> {
    /// Runs `job` on rank 0, then lets the other ranks go.
    pub fn lead<T>(net: &mut dyn Transport, job: impl FnOnce(&mut Conductor) -> T) -> Result<T> {
        let followers = (1..net.ranks()).map(Rank);
        let mut hosts = vec![net.host()];
        for rank in followers.clone() {
            hosts.push(postcard::from_bytes(&net.hear(rank)?)?);
        }
        let result = job(&mut Conductor { net, hosts });
        let finish = postcard::to_stdvec(&Order::Finish)?;
        followers.into_iter().try_for_each(|rank| net.tell(rank, &finish))?;
        Ok(result)
    }

    /// Each rank's host, by rank.
    pub fn hosts(&self) -> &[Host] {
        &self.hosts
    }

    /// The name and version of what carries the messages.
    pub fn library(&self) -> String {
        self.net.library()
    }

    /// Rank 0's clock.
    pub fn clock(&self) -> &dyn Clock {
        self.net.clock()
    }

    /// Runs one trial, while the ranks outside it sleep.
    pub fn run(&mut self, trial: &Trial) -> Result<Outcome> {
        Ok(self.run_together(std::slice::from_ref(trial))?.remove(0))
    }

    /// Runs trials at the same time. No rank may be in two of them.
    pub fn run_together(&mut self, trials: &[Trial]) -> Result<Vec<Outcome>> {
        let followers =
            |trial: &Trial| trial.task.ranks.clone().into_iter().filter(|&r| r != CONDUCTOR);
        let takes_part = |trial: &Trial| trial.task.ranks.contains(&CONDUCTOR);
        for trial in trials {
            let order = postcard::to_stdvec(&Order::Run(trial.clone()))?;
            followers(trial).try_for_each(|rank| self.net.tell(rank, &order))?;
        }
        let mut outcomes = vec![Outcome::default(); trials.len()];
        if let Some(own) = trials.iter().position(takes_part) {
            outcomes[own] = protocol::run(self.net, &trials[own])?;
        }
        for (trial, outcome) in trials.iter().zip(&mut outcomes) {
            for rank in followers(trial) {
                let report: Outcome = postcard::from_bytes(&self.net.hear_patiently(rank)?)?;
                outcome.elapsed += report.elapsed;
                outcome.delayed += report.delayed;
                outcome.waited += report.waited;
                outcome.corrupt += report.corrupt;
                outcome.arrivals.extend(report.arrivals);
            }
        }
        match trials.iter().zip(&outcomes).find(|(_, outcome)| outcome.corrupt > 0) {
            Some((trial, outcome)) => {
                Err(Error::Corrupt { count: outcome.corrupt, size: trial.task.size })
            }
            None => Ok(outcomes),
        }
    }
}
