//! The figures of docs/replay.md: `cargo bench --bench replay -- [peers] [analysis] [prediction]`.
//!
//! | Variable | What it names |
//! |---|---|
//! | `LOGGOPSIM` | the folder of `LogGOPSim` and `txt2bin`; SimGrid's `smpirun` is taken from the path |
//! | `WORMCAL_DATA` | the folder of public samples |
//! | `NPB` | the folder of the NAS programs, such as `cg.A.x`; needs `--features mpi` |
//! | `LAUNCHES` | how many times each is run |

mod analysis;
mod peers;
mod prediction;
#[path = "../support.rs"]
mod support;

fn main() {
    support::run_sections(&[
        ("peers", peers::shifts),
        ("analysis", analysis::against_simulation),
        ("prediction", prediction::against_real_runs),
    ]);
}
