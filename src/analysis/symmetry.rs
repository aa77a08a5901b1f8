//! The turns and channels that traffic cannot tell apart, each kind listed once. A fat tree under
//! uniform traffic has four kinds of channel, whatever its size.
//!
//! Kinds are found by colour refinement: turns start with a hash of their traffic, and take in
//! the hashes of their neighbours until no more of them come apart.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::demand::Mass;
use super::moments::{Moments, ratio};
use super::turns::Turns;
use crate::network::{ChannelId, Network};

pub struct TurnKind {
    /// One of its turns.
    pub example: usize,
    pub count: f64,
    pub input: Option<usize>,
    pub output: usize,
    pub mass: Mass,
    /// The wire time of one request, and that of its packets after the first.
    pub transfer: Moments,
    pub later: f64,
    /// Its share of its input's requests.
    pub share: f64,
    /// The kinds that its requests take next, with their shares.
    pub next: Vec<(usize, f64)>,
}

pub struct ChannelKind {
    pub example: ChannelId,
    pub mass: Mass,
    /// The wire times of the other lanes of its link, times their rate.
    pub other_lanes: Moments,
    /// The kinds of turn into it, and how many there are of each.
    pub inputs: Vec<(usize, f64)>,
    pub outputs: Vec<(usize, f64)>,
}

pub struct Kinds {
    pub turns: Vec<TurnKind>,
    /// Each comes before all that lead to it.
    pub channels: Vec<ChannelKind>,
    /// Absent where there is no traffic.
    pub of_turn: Vec<Option<usize>>,
    pub of_channel: Vec<Option<usize>>,
}

/// Adds up the values of equal keys.
pub fn totals<K: Ord + Copy>(items: impl Iterator<Item = (K, f64)>) -> Vec<(K, f64)> {
    let merge =
        |a: (K, f64), b: (K, f64)| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) };
    items.coalesce(merge).sorted_by_key(|item| item.0).coalesce(merge).collect()
}

impl Kinds {
    /// Whether it starts at a switch, and so is not a host's own channel.
    pub fn leaves_switch(&self, channel: &ChannelKind) -> bool {
        self.turns[channel.inputs[0].0].input.is_some()
    }

    pub fn new(network: &Network, turns: &Turns) -> Kinds {
        let on = |channel| turns.all[turns.entering(channel)].iter().map(|turn| turn.mass);
        let masses =
            network.channel_ids().map(|c| on(c).fold(Mass::default(), |a, b| a + b)).collect_vec();
        let mut on_links = vec![Moments::default(); network.graph().links().len()];
        for (channel, mass) in network.channels().iter().zip(&masses) {
            on_links[channel.link.index()] += mass.wire;
        }
        let lanes = network.channels().iter().zip(&masses);
        let other_lanes = lanes.map(|(c, mass)| on_links[c.link.index()] - mass.wire).collect_vec();
        let (turn_colours, channel_colours) = colours(turns, &other_lanes);

        let used = network.downstream_first().iter().filter(|c| masses[c.index()].rate > 0.0);
        let (of_channel, channels) = number(used.clone().map(|c| c.index()), &channel_colours);
        let used = used.flat_map(|&c| turns.entering(c)).filter(|&t| turns.all[t].mass.rate > 0.0);
        let (of_turn, examples) = number(used, &turn_colours);

        let kind = |channel: ChannelId| of_channel[channel.index()].expect("it carries traffic");
        let mut counts = vec![0.0; examples.len()];
        of_turn.iter().flatten().for_each(|&kind| counts[kind] += 1.0);
        let turn_kind = |(example, count): (usize, f64)| {
            let turn = &turns.all[example];
            let next = turn.next.iter().filter_map(|n| Some((of_turn[n.0]?, n.1 / turn.mass.rate)));
            TurnKind {
                example,
                count,
                input: turn.input.map(kind),
                output: kind(turn.output),
                mass: turn.mass,
                transfer: turn.mass.transfer(),
                later: turn.mass.later(),
                share: turn.input.map_or(1.0, |c| ratio(turn.mass.rate, masses[c.index()].rate)),
                next: totals(next),
            }
        };
        let leaving = turns.all.iter().zip(&of_turn).filter_map(|(turn, &of)| {
            let input = turn.input.filter(|&c| of.is_some() && channels[kind(c)] == c.index())?;
            Some((kind(input), (of?, 1.0)))
        });
        let mut leaving = leaving.into_group_map();
        let channel_kind = |(kind, &index): (usize, &usize)| {
            let example = ChannelId(index as u32);
            ChannelKind {
                example,
                mass: masses[index],
                other_lanes: other_lanes[index],
                inputs: totals(turns.entering(example).filter_map(|t| Some((of_turn[t]?, 1.0)))),
                outputs: totals(leaving.remove(&kind).unwrap_or_default().into_iter()),
            }
        };
        Kinds {
            channels: channels.iter().enumerate().map(channel_kind).collect(),
            turns: examples.into_iter().zip(counts).map(turn_kind).collect(),
            of_turn,
            of_channel,
        }
    }
}

/// Numbers the colours in the order that they appear, and gives the first item of each.
fn number(items: impl Iterator<Item = usize>, colours: &[u64]) -> (Vec<Option<usize>>, Vec<usize>) {
    let (mut kinds, mut examples, mut known) =
        (vec![None; colours.len()], vec![], FxHashMap::default());
    for item in items {
        kinds[item] = Some(*known.entry(colours[item]).or_insert_with(|| {
            examples.push(item);
            examples.len() - 1
        }));
    }
    (kinds, examples)
}

/// Of the turns and of the channels.
fn colours(turns: &Turns, other_lanes: &[Moments]) -> (Vec<u64>, Vec<u64>) {
    let start = |Mass { rate, packets, wire, bytes_time, lag, later }| {
        [rate, packets, wire.mean, wire.square, wire.cube, bytes_time, lag, later]
            .map(coarse)
            .into_iter()
            .fold(0, mix)
    };
    let mut of_turns = turns.all.iter().map(|turn| start(turn.mass)).collect_vec();
    let mut count = 0;
    loop {
        let mut of_channels = other_lanes.iter().map(|lanes| coarse(lanes.mean)).collect_vec();
        for (turn, &colour) in turns.all.iter().zip(&of_turns) {
            for (side, channel) in [(1, turn.input), (2, Some(turn.output))] {
                if let Some(sum) = channel.map(|channel| &mut of_channels[channel.index()]) {
                    *sum = sum.wrapping_add(mix(colour, side));
                }
            }
        }
        let refined = turns.all.iter().zip(&of_turns).map(|(turn, &colour)| {
            let next = turn.next.iter().map(|&(next, rate)| mix(of_turns[next], coarse(rate)));
            let input = turn.input.map_or(0, |input| of_channels[input.index()]);
            let around = [input, of_channels[turn.output.index()], next.fold(0, u64::wrapping_add)];
            around.into_iter().fold(colour, mix)
        });
        of_turns = refined.collect();
        let distinct = of_turns.iter().dedup().collect::<FxHashSet<_>>().len();
        if std::mem::replace(&mut count, distinct) >= distinct {
            return (of_turns, of_channels);
        }
    }
}

/// Seven digits or so, which sums taken in different orders agree on.
fn coarse(value: f64) -> u64 {
    u64::from((value as f32).to_bits())
}

fn mix(hash: u64, value: u64) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let once = (hash.rotate_left(23) ^ value).wrapping_add(ODD).wrapping_mul(ODD);
    let twice = (once ^ (once >> 32)).wrapping_mul(ODD);
    twice ^ (twice >> 29)
}
