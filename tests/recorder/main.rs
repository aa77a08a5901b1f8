//! `wormcal trace` on programs whose calls are known by construction, under Open MPI and MPICH.

mod calls;
mod command;
mod job;
#[allow(dead_code, reason = "the other test programs use the rest")]
#[path = "../suite/support.rs"]
mod support;
mod trace;
