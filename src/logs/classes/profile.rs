//! What is known of one series: its curves, and what its name says of its origin.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::curve::{Curve, curves};
use crate::measurements::{Pattern, Point, Role, Series};

/// Words in a file's name that tell the test and not the machine.
const TEST_WORDS: [&str; 24] = [
    "osu",
    "imb",
    "lat",
    "latency",
    "bw",
    "bibw",
    "bandwidth",
    "mbw",
    "mr",
    "multi",
    "pingpong",
    "pingping",
    "uniband",
    "biband",
    "stream",
    "send",
    "isend",
    "recv",
    "netpipe",
    "np",
    "mpi",
    "measurements",
    "stdin",
    "slurm",
];

pub struct Profile {
    /// The series' place among those that were read.
    pub index: usize,
    pub pairs: Option<u32>,
    pub pingpongs: usize,
    /// Empty unless the name has the form `file:table:test`.
    pub file: String,
    pub test: String,
    /// The words of the file's name that may tell the machine.
    pub words: Vec<String>,
    /// Whether it can found a class. Other series join one.
    pub leads: bool,
    curves: BTreeMap<Point, Curve>,
}

impl Profile {
    pub fn of(index: usize, series: &Series) -> Profile {
        let parts = series.name.rsplitn(3, ':').collect_tuple();
        let (test, _, file) = parts.unwrap_or((series.name.as_str(), "", ""));
        let words = file.split(['_', '-', '/']).map(str::to_lowercase);
        let mut profile = Profile {
            index,
            pairs: series.pairs,
            pingpongs: series
                .rows
                .iter()
                .filter(|row| row.point.pattern == Pattern::Pingpong)
                .count(),
            file: file.into(),
            test: test.into(),
            words: words
                .filter(|word| !word.is_empty() && !TEST_WORDS.contains(&word.as_str()))
                .collect(),
            leads: false,
            curves: curves(series),
        };
        profile.leads = series.role == Role::Fit && profile.pingpong().is_some();
        profile
    }

    pub fn pingpong(&self) -> Option<&Curve> {
        self.curves
            .iter()
            .find(|(setting, _)| setting.pattern == Pattern::Pingpong)
            .map(|entry| entry.1)
    }

    /// The curve with the widest window among those that show the rate of large messages.
    pub fn rate(&self) -> Option<&Curve> {
        let patterns = [Pattern::Stream, Pattern::Bistream, Pattern::Pingping];
        let of =
            |pattern| self.curves.iter().filter(move |(setting, _)| setting.pattern == pattern);
        let widest =
            |pattern| of(pattern).max_by_key(|(setting, _)| (-setting.delay.ps(), setting.window));
        patterns.into_iter().find_map(widest).map(|entry| entry.1)
    }

    pub fn is_two_way(&self) -> bool {
        self.curves
            .keys()
            .all(|setting| matches!(setting.pattern, Pattern::Bistream | Pattern::Pingping))
    }

    /// `None` if the two have no setting in common.
    pub fn distance(&self, other: &Profile) -> Option<f64> {
        if let Some((own, theirs)) = self.pingpong().zip(other.pingpong()) {
            return Some(own.distance(theirs));
        }
        let shared = self
            .curves
            .iter()
            .filter_map(|(setting, curve)| Some(curve.distance(other.curves.get(setting)?)));
        shared.reduce(f64::max)
    }

    pub fn shared_words(&self, other: &Profile) -> usize {
        self.words.iter().filter(|word| other.words.contains(word)).count()
    }
}
