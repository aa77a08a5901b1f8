//! The machine as the evaluators see it: plain numbers, with no file format and no I/O.
//!
//! ```text
//! sender CPU → send DMA → wire and switches → receive DMA → receiver CPU
//!  per message  └──────────── per packet ────────────┘       per message
//! ```

pub mod closed_form;
mod costs;
mod machine;

pub use costs::{Amount, Costs, Line, Part, Stage, Term};
pub use machine::{Arbitration, Machine, Packets, Regime, Switch};
