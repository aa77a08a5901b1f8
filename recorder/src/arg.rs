//! The arguments of a C function, without its prototype.
//!
//! Every argument of an MPI function is an integer or a pointer. On x86-64 and AArch64 each of
//! those takes one register or stack slot, and the caller clears the stack. So any such function
//! can be entered and called as if it had the most arguments that one has; the surplus is ignored.

use std::ffi::c_int;

use crate::system::Address;

/// `MPI_Rget_accumulate` has this many.
pub const MOST_ARGS: usize = 13;

#[derive(Clone, Copy, Default, PartialEq)]
#[repr(transparent)]
pub struct Arg(pub usize);

impl Arg {
    pub fn pointing_at<T: ?Sized>(place: &mut T) -> Arg {
        Arg((&raw mut *place).cast::<u8>().expose_provenance())
    }

    /// The upper half of an `int`'s slot holds rubbish.
    pub fn int(self) -> c_int {
        self.0 as c_int
    }

    /// An `int` that counts something.
    pub fn count(self) -> usize {
        self.int().max(0) as usize
    }

    /// Points `bytes` further on.
    pub fn offset(self, bytes: usize) -> Arg {
        Arg(self.0 + bytes)
    }

    /// An element of the array that this points at. It is for arguments that the MPI standard
    /// requires to be such arrays: where they are not, MPI itself reads the same bad address.
    pub fn read<T: Copy>(self, index: usize) -> T {
        // SAFETY: as above.
        unsafe { std::ptr::with_exposed_provenance::<T>(self.0).add(index).read_unaligned() }
    }

    pub fn read_int(self, index: usize) -> c_int {
        self.read(index)
    }
}

#[derive(Clone, Copy)]
pub struct Function(Prototype);

#[rustfmt::skip]
type Prototype = extern "C" fn(Arg, Arg, Arg, Arg, Arg, Arg, Arg, Arg, Arg, Arg, Arg, Arg, Arg) -> c_int;

impl Function {
    pub fn at(address: Address) -> Function {
        // SAFETY: only the addresses of MPI functions come here; see the head of this file.
        Function(unsafe { std::mem::transmute::<Address, Prototype>(address) })
    }

    pub fn call<const N: usize>(self, args: [Arg; N]) -> c_int {
        let [a, b, c, d, e, f, g, h, i, j, k, l, m] =
            std::array::from_fn(|index| args.get(index).copied().unwrap_or_default());
        self.0(a, b, c, d, e, f, g, h, i, j, k, l, m)
    }
}

/// Runs `work` on `count` default values, which need no allocation if they are few.
pub fn with_room<T: Copy + Default, R>(count: usize, work: impl FnOnce(&mut [T]) -> R) -> R {
    let (mut few, mut many) = ([T::default(); 8], Vec::new());
    work(few.get_mut(..count).unwrap_or_else(|| {
        many.resize(count, T::default());
        &mut many
    }))
}
