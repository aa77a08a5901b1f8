//! One `send`, `recv` or `calc`.

use crate::trace::formats::fields::{self, Fields, RANK, SIZE, TAG, check_rank};
use crate::trace::operation::{Label, Work};
use crate::{Bytes, Result, Time};

/// Schedgen numbers the collectives of a recorded program from here. As in MPI, a receive with any
/// tag must not take their messages.
const FIRST_COLLECTIVE_TAG: u32 = 1_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Send,
    Receive,
    Compute,
}

pub const TASKS: [(&str, Kind); 3] =
    [("send", Kind::Send), ("recv", Kind::Receive), ("calc", Kind::Compute)];

#[inline(always)]
pub fn keyword<T, const N: usize>(word: &str, known: [(&str, T); N]) -> Option<T> {
    // Capitals are rare, and the exact comparison is far cheaper.
    let is_word = |known: &(&str, T)| word == known.0 || word.eq_ignore_ascii_case(known.0);
    known.into_iter().find(is_word).map(|known| known.1)
}

/// The work, and the processor that it runs on.
pub fn task(mut fields: Fields, ranks: u32) -> Result<(Work, u8)> {
    let kind = fields.take("send, recv or calc", |word| keyword(word, TASKS))?;
    let any = (kind == Kind::Receive).then_some("-1");
    let (mut time, mut size, mut peer) = (Time::ZERO, Bytes::ZERO, None);
    if kind == Kind::Compute {
        time = fields.take("nanoseconds, up to 30 days", fields::nanoseconds)?;
    } else {
        size = fields.take(SIZE, |w| fields::size(w.trim_end_matches(['b', 'B']).parse().ok()?))?;
        let direction = if kind == Kind::Send { "to" } else { "from" };
        fields.take(direction, |word| keyword(word, [(direction, ())]))?;
        peer = fields.take_or_any(RANK, any, fields::rank)?;
    }
    let peer = peer.map(|peer| check_rank(peer, ranks)).transpose()?;
    let (mut tag, mut processor) = (Some(0), 0);
    let option = |word: &str| keyword(word, [("tag", 't'), ("cpu", 'c'), ("nic", 'n')]);
    while let Some(option) = fields.optional("tag, cpu or nic", option)? {
        let small = |word: &str| word.parse::<u8>().ok();
        match option {
            't' => tag = fields.take_or_any(TAG, any, fields::tag)?,
            'c' => processor = fields.take("0 to 255", small)?,
            // A host has one interface.
            _ => _ = fields.take("0 to 255", small)?,
        }
    }
    let label = Label::new(usize::from(tag >= Some(FIRST_COLLECTIVE_TAG)), tag);
    let work = match (kind, peer) {
        (Kind::Compute, _) => Work::Compute(time),
        (Kind::Send, Some(to)) => Work::Send { to, size, label },
        (_, from) => Work::Receive { from, label },
    };
    Ok((work, processor))
}
