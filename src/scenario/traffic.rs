//! Who sends to whom.

use std::str::FromStr;

use itertools::Itertools;
use rand::seq::SliceRandom;
use rand::{Rng, RngExt, SeedableRng};

use super::distribution::number;
use crate::{Error, Rank, Result};

const FORMS: &str = "write uniform, hotspot[:SHARE[@RANK]], incast[:RANK], permutation[:SEED], \
    transpose, complement or shift[:DISTANCE]";

/// Where one sender's messages go. The shares add up to 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Destinations {
    /// The share that is spread evenly over all other ranks, or over all if ranks send to
    /// themselves. It is one number, so uniform traffic needs no table of pairs.
    pub spread: f64,
    /// Ranks with a share of their own.
    pub targets: Vec<(Rank, f64)>,
}

impl Destinations {
    /// Every rank alike.
    pub const UNIFORM: Destinations = Destinations { spread: 1.0, targets: Vec::new() };

    /// Everything to one rank.
    pub fn only(rank: Rank) -> Destinations {
        Destinations { spread: 0.0, targets: vec![(rank, 1.0)] }
    }

    /// One of `ranks`. The even spread leaves out `except`.
    pub fn sample(&self, ranks: u32, except: Option<Rank>, random: &mut impl Rng) -> Rank {
        if let Some((last, others)) = self.targets.split_last() {
            let mut left = random.random::<f64>() - self.spread;
            if left >= 0.0 {
                let reached = others.iter().find(|target| {
                    left -= target.1;
                    left < 0.0
                });
                return reached.unwrap_or(last).0;
            }
        }
        let drawn = random.random_range(0..ranks - u32::from(except.is_some()));
        Rank(drawn + u32::from(except.is_some_and(|except| drawn >= except.0)))
    }
}

/// A pattern of traffic among any number of ranks.
pub trait Traffic {
    /// Each sender with its destinations. A rank that is left out is silent.
    fn senders(&self, ranks: u32) -> Result<Vec<(Rank, Destinations)>>;
}

/// The patterns that `--traffic` names.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Pattern {
    /// Each rank sends to all others alike.
    #[default]
    Uniform,
    /// The others send this share to one rank, and the rest as in uniform traffic.
    Hotspot {
        /// Above 0, and at most 1.
        share: f64,
        /// The one that gets it.
        rank: Rank,
    },
    /// All others send to this rank.
    Incast(Rank),
    /// Shuffled by the seed; without one, a fixed scramble that any program can reproduce.
    Permutation {
        /// The same seed gives the same pairs.
        seed: Option<u64>,
    },
    /// On a square of ranks, (x, y) sends to (y, x).
    Transpose,
    /// The first rank sends to the last, and so on.
    Complement,
    /// Each rank sends to the one so many further on, round a ring.
    Shift(u32),
}

impl Traffic for Pattern {
    fn senders(&self, ranks: u32) -> Result<Vec<(Rank, Destinations)>> {
        let each = |to: &dyn Fn(u32) -> Option<Destinations>| {
            Ok((0..ranks).filter_map(|from| Some((Rank(from), to(from)?))).collect())
        };
        let pairs =
            |to: &dyn Fn(u32) -> u32| each(&|from| Some(Destinations::only(Rank(to(from)))));
        match *self {
            Pattern::Uniform => each(&|_| Some(Destinations::UNIFORM)),
            Pattern::Hotspot { share, rank } => each(&|from| {
                let hot = Destinations { spread: 1.0 - share, targets: vec![(rank, share)] };
                Some(if from == rank.0 { Destinations::UNIFORM } else { hot })
            }),
            Pattern::Incast(rank) => {
                each(&|from| (from != rank.0).then(|| Destinations::only(rank)))
            }
            Pattern::Permutation { seed } => {
                let images = permutation(ranks, seed);
                pairs(&|from| images[from as usize])
            }
            Pattern::Transpose => match ranks.isqrt() {
                side if side * side == ranks => pairs(&|from| from % side * side + from / side),
                _ => Err(Error::new(
                    format!("transpose needs a square number of ranks, and there are {ranks}"),
                    "choose another pattern, or a square number of hosts with --hosts",
                )),
            },
            Pattern::Complement => pairs(&|from| ranks - 1 - from),
            Pattern::Shift(distance) => pairs(&|from| (from + distance % ranks) % ranks),
        }
    }
}

fn permutation(ranks: u32, seed: Option<u64>) -> Vec<u32> {
    let mut images = (0..ranks).collect_vec();
    match seed {
        Some(seed) => images.shuffle(&mut rand_pcg::Pcg64Mcg::seed_from_u64(seed)),
        None => {
            let key = |&rank: &u32| (u64::from(rank + 1) % 10_007).pow(3) * 7_919 % 10_007;
            (0..)
                .zip((0..ranks).sorted_by_key(key))
                .for_each(|(at, rank)| images[rank as usize] = at);
        }
    }
    images
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Pattern, String> {
        let lower = text.trim().to_lowercase();
        let (kind, detail) = lower.split_once(':').map_or((&*lower, None), |(k, d)| (k, Some(d)));
        let whole = |text: &str| text.trim().parse::<u32>().ok();
        let pattern = || match (kind, detail) {
            ("uniform", None) => Some(Pattern::Uniform),
            ("transpose", None) => Some(Pattern::Transpose),
            ("complement", None) => Some(Pattern::Complement),
            ("incast", _) => Some(Pattern::Incast(Rank(whole(detail.unwrap_or("0"))?))),
            ("shift", _) => Some(Pattern::Shift(whole(detail.unwrap_or("1"))?)),
            ("permutation", None) => Some(Pattern::Permutation { seed: None }),
            ("permutation", Some(seed)) => {
                Some(Pattern::Permutation { seed: Some(seed.parse().ok()?) })
            }
            ("hotspot", _) => {
                let detail = detail.unwrap_or("0.2");
                let (share, rank) = detail.split_once('@').unwrap_or((detail, "0"));
                let share = number(share).ok().filter(|&share| share > 0.0 && share <= 1.0)?;
                Some(Pattern::Hotspot { share, rank: Rank(whole(rank)?) })
            }
            _ => None,
        };
        pattern().ok_or_else(|| format!("'{text}' is not a pattern of traffic: {FORMS}"))
    }
}
