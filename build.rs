//! Compiles the recorder, which the binary carries inside it: `cargo install` copies nothing else.
//!
//! It calls rustc itself, as the recorder has no dependencies. A nested Cargo would need the
//! registry settings of this one, and would inherit its wrappers and flags.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=recorder/src");
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"));
    let library = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it")).join("recorder.so");
    let target = variable("TARGET");
    if !["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"].contains(&target.as_str()) {
        // The other commands still work, and `trace` says why it does not.
        return fs::write(library, []).expect("OUT_DIR is writable");
    }
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args(["recorder/src/lib.rs", "--crate-name=recorder", "--crate-type=cdylib"]);
    rustc.args(["--edition=2024", "--target", &target, "-o"]).arg(library);
    rustc.args(["-Copt-level=3", "-Clto", "-Ccodegen-units=1", "-Cpanic=abort", "-Cstrip=symbols"]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    assert!(rustc.status().is_ok_and(|status| status.success()), "{rustc:?} failed");
}
