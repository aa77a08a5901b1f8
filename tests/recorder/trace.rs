//! A reading of trace files that shares nothing with wormcal's, and the rules that all must obey.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

pub struct Line {
    pub gap: u64,
    pub took: u64,
    /// The operation, or the declaration of a communicator.
    pub words: Vec<String>,
}

#[derive(Default)]
pub struct Rank {
    pub host: String,
    pub lines: Vec<Line>,
    /// Messages, bytes and collectives.
    pub total: Vec<u64>,
    pub uncovered: BTreeMap<String, u64>,
    pub elapsed: u64,
}

fn number(word: &str) -> u64 {
    word.parse().unwrap_or_else(|_| panic!("'{word}' is no number"))
}

/// A complete trace, whose files agree with themselves and with each other.
pub fn read(folder: &Path, ranks: u32) -> Vec<Rank> {
    let trace: Vec<_> = (0..ranks).map(|rank| read_rank(folder, rank, ranks)).collect();
    trace.iter().for_each(check_totals);
    check_communicators(&trace);
    check_matches(&trace);
    trace
}

fn read_rank(folder: &Path, rank: u32, ranks: u32) -> Rank {
    let text = fs::read_to_string(folder.join(format!("rank-{rank}.trace"))).unwrap();
    let head = format!("wormcal-trace 1\nrank {rank} {ranks} ");
    let (host, body) = text.strip_prefix(&head).unwrap().split_once('\n').unwrap();
    let (body, end) = body.strip_suffix('\n').unwrap().rsplit_once("\nend ").unwrap();
    let elapsed = number(end.split_once(' ').unwrap().1);
    let mut read = Rank { host: host.into(), elapsed, ..Rank::default() };
    for line in body.lines() {
        let words: Vec<_> = line.trim_end().split(' ').map(String::from).collect();
        match words[0].as_str() {
            "total" => read.total = words[1..].iter().map(|word| number(word)).collect(),
            "uncovered" => _ = read.uncovered.insert(words[1].clone(), number(&words[2])),
            "comm" => read.lines.push(Line { gap: 0, took: 0, words }),
            gap => read.lines.push(Line {
                gap: number(gap),
                took: number(&words[1]),
                words: words[2..].into(),
            }),
        }
    }
    read
}

impl Rank {
    /// The fields of the operations whose names end so.
    pub fn operations(&self, ending: &str) -> impl Iterator<Item = &[String]> {
        self.lines
            .iter()
            .filter(move |line| line.words[0].ends_with(ending))
            .map(|line| &line.words[1..])
    }

    /// Compares with what a program says of itself, as programs/expect.h describes.
    pub fn assert_is(&self, expected: &str, context: &str) {
        let mut names = BTreeMap::new();
        for (index, (line, wanted)) in self.lines.iter().zip(expected.lines()).enumerate() {
            let mut filled = Vec::new();
            for (place, word) in wanted.split(' ').enumerate() {
                if let (Some(name), Some(found)) = (word.strip_prefix('+'), line.words.get(place)) {
                    names.insert(name, found.as_str());
                }
                filled.push(
                    word.strip_prefix(['+', '$'])
                        .and_then(|name| names.get(name))
                        .map_or(word, |id| id),
                );
            }
            assert_eq!(line.words, filled, "{context}, expected line {}: {wanted}", index + 1);
        }
        assert_eq!(self.lines.len(), expected.lines().count(), "{context}");
    }
}

fn check_totals(rank: &Rank) {
    let count = |ending| rank.operations(ending).count();
    let others = ["send", "recv", "probe", "wait", "free", "other", "comm"].map(count);
    let collectives = rank.lines.len() - others.iter().sum::<usize>();
    let bytes = rank.operations("send").map(|fields| number(&fields[1])).sum();
    assert_eq!(rank.total, [count("send") as u64, bytes, collectives as u64]);
}

/// Each identifier is declared once by each of its members, with the same list, and by no other.
fn check_communicators(trace: &[Rank]) {
    let mut declarers = BTreeMap::<_, Vec<u64>>::new();
    for (rank, file) in (0..).zip(trace) {
        file.operations("comm").for_each(|fields| declarers.entry(fields).or_default().push(rank));
    }
    let ids: BTreeSet<_> = declarers.keys().map(|fields| &fields[0]).collect();
    assert_eq!(ids.len(), declarers.len());
    for (fields, ranks) in declarers {
        let mut members: Vec<_> = fields[1..].iter().map(|word| number(word)).collect();
        members.sort();
        assert_eq!(members, ranks, "{fields:?}");
    }
}

/// Between two ranks, with one tag and communicator, the same sizes are sent and received in order.
fn check_matches(trace: &[Rank]) {
    let sizes = |ending| {
        let mut sizes = BTreeMap::<_, Vec<_>>::new();
        for (rank, file) in (0..).zip(trace) {
            for fields in file.operations(ending) {
                let peer = number(&fields[0]);
                let pair = if ending == "send" { (rank, peer) } else { (peer, rank) };
                sizes.entry((pair, &fields[2..4])).or_default().push(&fields[1]);
            }
        }
        sizes
    };
    assert_eq!(sizes("send"), sizes("recv"));
}
