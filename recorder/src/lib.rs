//! Preloaded into an MPI program, this library writes each rank's calls to a file beside itself.
//! docs/record.md has the format.
//!
//! It defines every function under both its `MPI_` and its `PMPI_` name. All Fortran bindings of
//! Open MPI and MPICH end in one of the two, with their handles and constants already converted,
//! so one wrapper serves every language. A call made inside another is passed on unrecorded.
//!
//! It runs nothing before `MPI_Init`, and sends no message of its own, so a rank that lacks it
//! cannot hang the others.

#![cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]

mod arg;
mod calls;
mod communicators;
mod file;
mod folder;
mod handle;
mod intercept;
mod library;
mod recorder;
mod requests;
mod system;
mod timeline;
