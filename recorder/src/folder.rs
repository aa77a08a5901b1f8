//! The names in a trace folder, which the recorder and the `trace` command both use.

/// Why a process did not record: a line for the problem, and one for its remedy.
pub const REFUSAL: &str = "refusal.txt";

pub fn rank_file(rank: u32) -> String {
    format!("rank-{rank}.trace")
}
