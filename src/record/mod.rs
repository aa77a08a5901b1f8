//! Running an MPI program with the recorder preloaded, and checking what it left.

mod command_line;
mod destination;
#[path = "../../recorder/src/folder.rs"]
mod folder;
mod launch;
mod preload;
mod summary;

pub use destination::Destination;
pub use launch::{launch, nothing_recorded};
pub use summary::{Summary, Totals};
