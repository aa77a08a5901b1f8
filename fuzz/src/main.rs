//! libFuzzer on the target that `TARGET` names. `fuzz/run` builds and starts it.

#![no_main]

#[path = "../../tests/robust/fuzzing/mod.rs"]
mod fuzzing;

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use fuzzing::Target;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

static TARGET: LazyLock<&Target> =
    LazyLock::new(|| fuzzing::target(&env::var("TARGET").unwrap_or_default()));

fn write_seeds() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let corpus = here.join("corpus").join(TARGET.name);
    fs::create_dir_all(&corpus).unwrap();
    for (number, seed) in (TARGET.seeds)(&here.join("..")).iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
    }
}

fuzz_target!(init: write_seeds(), |input: &[u8]| {
    (TARGET.run)(input);
});

// Changes to single bytes rarely make an odd number, so half of all are the tests' own.
fuzz_mutator!(|buffer: &mut [u8], length: usize, most: usize, seed: u32| {
    if seed.is_multiple_of(2) {
        return fuzzer_mutate(buffer, length, most);
    }
    let changed = fuzzing::mutate(&buffer[..length], seed.into());
    let length = changed.len().min(most);
    buffer[..length].copy_from_slice(&changed[..length]);
    length
});
