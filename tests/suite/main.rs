//! Tests through the binary and the library, built as one program to link only once.

mod calibration_file;
mod engine;
mod export;
mod logs;
mod network;
mod planted;
mod simulate;
mod simulate_reference;
mod support;
