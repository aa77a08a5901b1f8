//! Sums over the ranks that flows send to, without listing all pairs for uniform traffic.

use std::ops::{Add, Mul};

use super::{Flow, Workload};
use crate::Rank;

impl Workload {
    /// How many ranks each host runs.
    pub fn ranks_on(&self, hosts: u32) -> Vec<f64> {
        let mut counts = vec![0.0; hosts as usize];
        self.placement.iter().for_each(|host| counts[host.index()] += 1.0);
        counts
    }

    /// The share of a flow's messages that its even spread gives to each rank.
    pub fn spread_share(&self, flow: &Flow) -> f64 {
        flow.to.spread / f64::from(self.ranks() - u32::from(!self.to_self))
    }

    /// The ranks that a flow sends to, with their shares. One may come twice.
    pub fn receivers(&self, flow: &Flow) -> impl Iterator<Item = (Rank, f64)> {
        let each = self.spread_share(flow);
        let all = (0..if each > 0.0 { self.ranks() } else { 0 }).map(Rank);
        let spread = all.filter(move |&rank| self.to_self || rank != flow.from);
        spread.map(move |rank| (rank, each)).chain(flow.to.targets.iter().copied())
    }

    /// For each rank, the sum of its shares of an amount of each flow.
    pub fn per_receiver<T>(&self, amount: impl Fn(usize) -> T) -> Vec<T>
    where
        T: Copy + Default + Add<Output = T> + Mul<f64, Output = T>,
    {
        let (mut sums, mut to_all) = (vec![T::default(); self.placement.len()], T::default());
        for (index, flow) in self.flows.iter().enumerate() {
            let (amount, each) = (amount(index), self.spread_share(flow));
            to_all = to_all + amount * each;
            let own = (flow.from, if self.to_self { 0.0 } else { -each });
            for &(rank, share) in flow.to.targets.iter().chain([&own]) {
                sums[rank.index()] = sums[rank.index()] + amount * share;
            }
        }
        sums.into_iter().map(|sum| sum + to_all).collect()
    }

    /// For each flow, the mean of a value of the ranks that it sends to.
    pub fn at_receivers(&self, value: impl Fn(Rank) -> f64) -> Vec<f64> {
        let all: f64 = (0..self.ranks()).map(Rank).map(&value).sum();
        let mean = |flow: &Flow| {
            let spread = all - if self.to_self { 0.0 } else { value(flow.from) };
            let listed = flow.to.targets.iter().map(|&(rank, share)| share * value(rank));
            spread * self.spread_share(flow) + listed.sum::<f64>()
        };
        self.flows.iter().map(mean).collect()
    }
}
