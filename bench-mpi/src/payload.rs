//! The memory that messages leave from and arrive in.

use crate::{Bytes, Error, Result};

/// How buffers are used, for a run's record: it can change large messages' times severalfold.
pub const BUFFER_POLICY: &str =
    "one page-aligned send buffer and one receive buffer, reused untouched";

const PAGE: usize = 4096;

#[derive(Default)]
struct Aligned(Vec<u8>);

impl Aligned {
    /// Grows to `length`, and touches every page so that none faults while timing.
    fn reserve(&mut self, length: usize) -> Result<()> {
        if self.0.len() < length + PAGE {
            self.0 = Vec::new();
            self.0
                .try_reserve_exact(length + PAGE)
                .map_err(|_| Error::Memory(Bytes(length as u64)))?;
            self.0.resize(length + PAGE, 1);
        }
        Ok(())
    }

    fn start(&mut self) -> *mut u8 {
        let base = self.0.as_mut_ptr();
        base.wrapping_add(base.align_offset(PAGE))
    }
}

/// Raw pointers, because many outstanding receives share one buffer, as they do in OSU and IMB.
/// They stay valid until the next `prepare`.
#[derive(Default)]
pub struct Payloads {
    outgoing: Aligned,
    incoming: Aligned,
    size: usize,
    /// When checking, each outstanding receive has a slot of its own; otherwise this is 0.
    slots: usize,
    next_slot: usize,
    pub corrupt: u32,
}

fn expected(size: usize) -> impl Iterator<Item = u8> {
    // Unlike a repeating pattern, this shows a block that is misplaced by any distance.
    (size..2 * size).map(|index| ((index as u32).wrapping_mul(0x9E37_79B1) >> 24) as u8)
}

impl Payloads {
    pub fn prepare(&mut self, size: Bytes, outstanding: u32, checked: bool) -> Result<()> {
        self.size = size.0 as usize;
        self.slots = if checked { outstanding as usize } else { 0 };
        self.corrupt = 0;
        self.outgoing.reserve(self.size)?;
        self.incoming.reserve(self.size * self.slots.max(1))?;
        if checked {
            let start = self.outgoing.start();
            // SAFETY: `size` bytes were just reserved, and nothing is outstanding.
            let bytes = unsafe { std::slice::from_raw_parts_mut(start, self.size) };
            bytes.iter_mut().zip(expected(self.size)).for_each(|(byte, value)| *byte = value);
        }
        Ok(())
    }

    fn length(&self, size: Bytes) -> usize {
        assert!(size.0 as usize <= self.size, "a message is larger than was prepared for");
        size.0 as usize
    }

    pub fn outgoing(&mut self, size: Bytes) -> &[u8] {
        // SAFETY: `prepare` reserved at least this length, and only it writes here.
        unsafe { std::slice::from_raw_parts(self.outgoing.start(), self.length(size)) }
    }

    pub fn incoming(&mut self, size: Bytes) -> *mut [u8] {
        let length = self.length(size);
        let mut start = self.incoming.start();
        if self.slots > 0 && length > 0 {
            self.next_slot = (self.next_slot + 1) % self.slots;
            start = start.wrapping_add(self.next_slot * self.size);
            // SAFETY: the slot was reserved, and its last receive has finished.
            let bytes = unsafe { std::slice::from_raw_parts_mut(start, length) };
            bytes.iter_mut().zip(expected(length)).for_each(|(byte, value)| *byte = !value);
        }
        std::ptr::slice_from_raw_parts_mut(start, length)
    }

    /// # Safety
    /// `message` came from `incoming` since the last `prepare`, and its receive has finished.
    pub unsafe fn arrived(&mut self, message: *mut [u8]) {
        // SAFETY: when checking, no other receive uses this slot.
        if self.slots > 0 && !unsafe { &*message }.iter().copied().eq(expected(message.len())) {
            self.corrupt += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checking_catches_a_flipped_bit_and_a_message_that_never_came() {
        let size = Bytes(1000);
        let mut payloads = Payloads::default();
        payloads.prepare(size, 3, true).unwrap();
        let sent = payloads.outgoing(size).to_vec();
        let [whole, flipped, missing] = [(); 3].map(|()| payloads.incoming(size));
        // SAFETY: the three slots are distinct, and nothing else writes to them.
        unsafe {
            (*whole).copy_from_slice(&sent);
            (*flipped).copy_from_slice(&sent);
            (*flipped)[999] ^= 4;
            payloads.arrived(whole);
            assert_eq!(payloads.corrupt, 0);
            payloads.arrived(flipped);
            payloads.arrived(missing);
        }
        assert_eq!(payloads.corrupt, 2);
    }
}
