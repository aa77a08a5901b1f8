//! wormcal beside its peers, measured in one run. docs/results.md has the figures.
//!
//! `cargo bench --features mpi --bench peers -- [osu] [calibrate] [pycewise]`
//!
//! | Variable | What it names |
//! |---|---|
//! | `OSU` | the folder of `osu_latency` and `osu_bw` |
//! | `NETGAUGE` | the `netgauge` program |
//! | `WORMCAL_DATA` | the folder of public samples; `python3` must have pycewise |
//! | `LAUNCHES` | how many times each is launched (10) |

mod fitting;
mod measuring;
#[path = "../support.rs"]
mod support;

fn main() {
    support::run_sections(&[
        ("osu", measuring::osu),
        ("calibrate", measuring::calibrate),
        ("pycewise", fitting::pycewise),
    ]);
}
