//! Telling apart the runs that one plain table holds, so that they are not averaged.

use itertools::Itertools;

use crate::logs::findings::Findings;
use crate::logs::grid::NOT_POINT_TO_POINT;
use crate::logs::timings::Timings;
use crate::measurements::Row;
use crate::text::cells::Cells;

/// With more than this, a column holds remarks and repeated sweeps are raw samples.
const MOST_RUNS: usize = 64;
const FEWEST_ROWS: usize = 3;

/// The collective or one-sided operation that the text names.
pub fn collective(text: &str) -> Option<&str> {
    let names = pattern!(
        r"(?i)(?:\b|_)(i?(?:all_?(?:reduce|gather|to_?all)v?|bcast|broadcast|reduce_scatter|sendrecv|nccl)|(?:mpi|osu)_i?(?:reduce|gather|scatter|barrier|put|get))(?:\b|_)"
    );
    names.is_match(text).then(|| names.captures(text))??.get(1).map(|name| name.as_str())
}

/// The words in each row, such as the name of a fabric.
#[derive(Default)]
pub struct Labels {
    distinct: Vec<String>,
    of_row: Vec<u8>,
    too_many: bool,
}

impl Labels {
    pub fn push(&mut self, cells: &Cells) {
        if self.too_many {
            return;
        }
        let is_word = |cell: &&str| cell.starts_with(char::is_alphabetic);
        let words: Vec<_> = cells.iter().filter(is_word).collect();
        let label = words.join("-");
        // Most labels are empty, and `memcmp` is slow on the dangling pointer of an empty string.
        let is_same = |known: &String| known.bytes().eq(label.bytes());
        let index = self.distinct.iter().position(is_same).unwrap_or_else(|| {
            self.distinct.push(label);
            self.distinct.len() - 1
        });
        self.too_many = index >= MOST_RUNS;
        self.of_row.push(index as u8);
    }

    /// Makes a series for each label, and for each sweep over the same sizes.
    pub fn finish(self, mut timings: Timings, findings: &mut Findings) {
        let rows = std::mem::take(&mut timings.rows);
        let divided = self.distinct.len() > 1;
        for (label, rows) in self.split(rows) {
            if let Some(name) = collective(&label) {
                findings.skip(timings.line, &format!("the rows of {name}"), NOT_POINT_TO_POINT);
                continue;
            }
            let mut timings = timings.clone();
            if divided && !label.is_empty() {
                timings.test = label.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
            }
            for rows in sweeps(rows) {
                let mut sweep = timings.clone();
                sweep.rows = rows;
                sweep.finish(findings);
            }
        }
    }

    fn split(mut self, rows: Vec<Row>) -> Vec<(String, Vec<Row>)> {
        if self.distinct.len() <= 1 {
            return vec![(self.distinct.pop().unwrap_or_default(), rows)];
        }
        let counts = self.of_row.iter().counts();
        let are_runs = counts.values().filter(|&&count| count >= FEWEST_ROWS).count() > 1;
        if self.too_many || !are_runs || self.distinct.contains(&String::new()) {
            return vec![(String::new(), rows)];
        }
        let mut runs: Vec<_> = self.distinct.into_iter().map(|label| (label, Vec::new())).collect();
        rows.into_iter()
            .zip(self.of_row)
            .for_each(|(row, label)| runs[usize::from(label)].1.push(row));
        runs
    }
}

fn sweeps(rows: Vec<Row>) -> Vec<Vec<Row>> {
    let sweeps = rows.chunk_by(|a, b| a.point.size < b.point.size);
    let alike = sweeps.clone().map(|sweep| sweep[0].point.size).all_equal();
    let long = sweeps.clone().all(|sweep| sweep.len() >= FEWEST_ROWS);
    if alike && long && (2..=MOST_RUNS).contains(&sweeps.clone().count()) {
        return sweeps.map(<[Row]>::to_vec).collect();
    }
    vec![rows]
}
