//! MPI's handles, and maps from them.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

/// A pointer in Open MPI, and an `int` in MPICH.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Handle(pub usize);

pub type HandleMap<T> = HashMap<Handle, T, BuildHasherDefault<Fibonacci>>;

/// Multiplicative hashing. The standard hash would cost as much as the rest of a call's record.
#[derive(Default)]
pub struct Fibonacci(u64);

impl Hasher for Fibonacci {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_usize(byte.into()));
    }

    fn write_usize(&mut self, word: usize) {
        self.0 = (self.0 ^ word as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    /// The table indexes by the low bits, and the high ones are the well mixed.
    fn finish(&self) -> u64 {
        self.0.rotate_left(26)
    }
}
