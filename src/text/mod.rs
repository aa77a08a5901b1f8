//! Text files as people really save them, for the readers of logs and traces.

#[macro_use]
pub mod patterns;

pub mod cells;
pub mod extent;
pub mod inputs;
pub mod lines;
pub mod numbers;
