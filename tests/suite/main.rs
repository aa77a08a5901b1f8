//! Tests through the binary and the library, built as one program to link only once.

mod analyze;
mod architecture;
mod calibration_file;
mod closed;
mod closed_form;
mod compare;
mod engine;
mod export;
mod fit_logs;
mod logs;
mod network;
mod planted;
mod replay;
mod run_folder;
mod simulate;
mod simulate_reference;
mod support;
