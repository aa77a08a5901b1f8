//! Many runs, over threads and over the ranks of a job. Each run's seed depends only on its
//! replication, and results are pooled in one order, so the numbers are the same either way.

use bench_mpi::Transport;
use indicatif::ProgressBar;
use itertools::{Itertools, iproduct};
use rand::{Rng, SeedableRng};
use rayon::iter::{ParallelBridge, ParallelIterator};

use super::statistics::BATCHES;
use super::{Length, Observer, Random, Record, Report, Run, Tally};
use crate::scenario::Study;
use crate::{Error, Rank, Result};

const ROOT: Rank = Rank(0);

/// The index of a load, and a replication.
type Job = (usize, u32);
type Done = Vec<(Job, Tally)>;

/// All loads and replications of a study.
pub struct Sweep<'a> {
    pub study: &'a Study,
    pub progress: ProgressBar,
}

impl Sweep<'_> {
    /// A report for each load, using all threads.
    pub fn run(&self) -> Result<Vec<Report>> {
        Ok(self.reports(self.run_share(ROOT, 1)?))
    }

    /// Every rank calls this, with its sweep or the reason it has none, so that none waits for
    /// one that has failed. Only rank 0 gets reports or errors.
    pub fn run_over(sweep: Result<Sweep>, net: &mut dyn Transport) -> Result<Option<Vec<Report>>> {
        let broken = |error: &dyn std::fmt::Display| {
            Error::new(format!("cannot gather the results: {error}"), "run one build on all ranks")
        };
        let own = sweep
            .as_ref()
            .map_err(Error::clone)
            .and_then(|sweep| sweep.run_share(net.rank(), net.ranks()));
        if net.rank() != ROOT {
            let message = postcard::to_stdvec(&own.map_err(|error| error.to_string()));
            net.tell(ROOT, &message.map_err(|e| broken(&e))?).map_err(|e| broken(&e))?;
            return Ok(None);
        }
        let messages = (1..net.ranks()).map(|rank| net.hear_patiently(Rank(rank))).collect_vec();
        let mut done = own?;
        for (rank, message) in (1..).zip(messages) {
            let share: std::result::Result<Done, String> =
                postcard::from_bytes(&message.map_err(|e| broken(&e))?).map_err(|e| broken(&e))?;
            done.extend(share.map_err(|error| {
                Error::new(format!("on rank {rank}: {error}"), "all ranks must see the same files")
            })?);
        }
        Ok(Some(sweep?.reports(done)))
    }

    fn run_share(&self, rank: Rank, ranks: u32) -> Result<Done> {
        let study = self.study;
        let jobs = self.jobs()?.into_iter().zip(0..).filter(|&(_, n)| dealt_to(n, ranks) == rank);
        let jobs = jobs.map(|(job, _)| job).collect_vec();
        self.progress.set_length(jobs.len() as u64 * BATCHES);
        let length = Length { warm_up: study.warm_up, packets: study.packets };
        let run = |job @ (load, replication): Job| {
            let run = Run::new(&study.scenario, study.loads[load], seed(study.seed, replication));
            Ok((job, run.tally(length, &mut self.progress.clone())?))
        };
        jobs.into_iter().par_bridge().map(run).collect()
    }

    /// The highest loads take longest, so they start first.
    fn jobs(&self) -> Result<Vec<Job>> {
        let Study { loads, replications, .. } = self.study;
        self.study.check_size()?;
        let order = (0..loads.len()).sorted_by(|&a, &b| loads[b].0.total_cmp(&loads[a].0));
        Ok(iproduct!(order, 0..*replications).collect())
    }

    fn reports(&self, done: Done) -> Vec<Report> {
        let by_load =
            done.into_iter().sorted_by_key(|(job, _)| *job).chunk_by(|((load, _), _)| *load);
        let report = |(load, runs): (usize, itertools::Group<_, _, _>)| {
            let pooled = runs.map(|(_, tally)| tally).reduce(Tally::pooled)?;
            Some(Report::new(&self.study.scenario, self.study.loads[load], &pooled))
        };
        by_load.into_iter().filter_map(report).collect()
    }
}

/// Back and forth, so that no rank always gets the longest run of a round.
fn dealt_to(job: u32, ranks: u32) -> Rank {
    let place = job % (2 * ranks);
    Rank(place.min(2 * ranks - 1 - place))
}

/// The first replication has the seed itself, and so equals a [`Run`] with that seed.
fn seed(seed: u64, replication: u32) -> u64 {
    let mut random = Random::seed_from_u64(seed);
    random.advance(replication.into());
    if replication == 0 { seed } else { random.next_u64() }
}

impl Observer for ProgressBar {
    fn record(&mut self, _: &Record) {}

    fn end_batch(&mut self) {
        self.inc(1);
    }
}
