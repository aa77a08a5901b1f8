//! Input that is too large, damaged or hostile.

mod found;
mod fuzzing;
mod limits;
mod mutated;
mod names;
#[allow(dead_code, reason = "the other test programs use the rest")]
#[path = "../suite/support.rs"]
mod support;
