//! The MPI functions that are intercepted. Each file starts with its table of them.

mod collectives;
mod communicators;
mod completion;
mod lifetime;
mod point_to_point;
mod uncovered;
