//! What the user can say about a log that does not say it itself.

use super::units::Unit;
use crate::Bytes;
use crate::text::numbers::DecimalMark;

/// The flags of the commands that read logs.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "What a log leaves unsaid", about = None, long_about = None)]
#[group(id = "log_options")]
pub struct Options {
    /// A plain table's column of sizes, by name or counted from 1 [default: from the header, or 1]
    #[arg(long, value_name = "COLUMN")]
    pub size_column: Option<String>,
    /// Its column of times or bandwidths [default: from the header, or 2]
    #[arg(long, value_name = "COLUMN")]
    pub value_column: Option<String>,
    /// The unit of that column, such as us, s, MB/s, MiB/s or Gbit/s
    #[arg(long)]
    pub unit: Option<Unit>,
    /// The unit of its sizes, such as KiB [default: from the header, or B]
    #[arg(long, value_name = "UNIT", value_parser = size_unit)]
    pub size_unit: Option<Bytes>,
    /// What a plain table or NetPIPE's file measured [default: pingpong for times, stream for bandwidths]
    #[arg(long, value_enum, ignore_case = true)]
    pub pattern: Option<Measured>,
    /// The window of a stream whose log does not print it [default: the tool's, or 64]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    pub window: Option<u32>,
    /// How many pairs ran at once, in a plain table or osu_multi_lat
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    pub pairs: Option<u32>,
    /// What separates the decimals, where a table leaves it open (as in 1,234)
    #[arg(long, value_enum, value_name = "MARK", ignore_case = true)]
    pub decimal_mark: Option<DecimalMark>,
    /// Put everything in one class of this name, however the logs differ
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub as_class: Option<String>,
}

fn size_unit(unit: &str) -> Result<Bytes, String> {
    match unit.starts_with(char::is_alphabetic) {
        true => format!("1 {unit}").parse(),
        false => Err("give a unit such as B, KiB or MB".into()),
    }
}

/// What the values of a plain table are.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Measured {
    /// Half a round trip
    Pingpong,
    /// A whole round trip, which is halved
    RoundTrip,
    /// Each message of a one-way stream
    Stream,
}
