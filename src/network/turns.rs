//! Which inputs of its switch reach each output, as one bit for each.

use super::channels::Channels;
use super::{ChannelId, Port};

#[derive(Clone, Debug, Default)]
pub(super) struct Turns {
    words: Vec<u64>,
    /// Where each output's words begin, and one entry more.
    starts: Vec<usize>,
}

impl Turns {
    pub fn none(channels: &Channels) -> Turns {
        let mut starts = vec![0];
        for output in &channels.all {
            let ports = output.from.switch().map_or(0, |switch| channels.inputs(switch).len());
            starts.push(starts[starts.len() - 1] + ports.div_ceil(64));
        }
        Turns { words: vec![0; starts[starts.len() - 1]], starts }
    }

    pub fn insert(&mut self, input: Port, output: ChannelId) {
        self.words[self.starts[output.index()] + input.index() / 64] |= 1 << (input.0 % 64);
    }

    pub fn count(&self, output: ChannelId) -> u32 {
        self.of(output).iter().map(|word| word.count_ones()).sum()
    }

    /// How many of the inputs that reach `output` come before this one.
    pub fn position(&self, input: Port, output: ChannelId) -> u32 {
        let (before, rest) = self.of(output).split_at(input.index() / 64);
        let partial = rest[0] & ((1 << (input.0 % 64)) - 1);
        before.iter().map(|word| word.count_ones()).sum::<u32>() + partial.count_ones()
    }

    pub fn inputs(&self, output: ChannelId) -> impl Iterator<Item = Port> {
        (0u32..).zip(self.of(output)).flat_map(|(index, &word)| {
            let unless_empty = |bits: u64| (bits != 0).then_some(bits);
            std::iter::successors(unless_empty(word), move |bits| unless_empty(bits & (bits - 1)))
                .map(move |bits| Port(index * 64 + bits.trailing_zeros()))
        })
    }

    fn of(&self, output: ChannelId) -> &[u64] {
        &self.words[self.starts[output.index()]..self.starts[output.index() + 1]]
    }
}
