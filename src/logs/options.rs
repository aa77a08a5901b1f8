//! What the user can say about a table that does not say it itself.

use super::numbers::DecimalMark;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Plain tables")]
#[group(id = "plain_tables")]
pub struct Options {
    /// What separates the decimals, where a table leaves it open (as in 1,234)
    #[arg(long, value_enum, value_name = "MARK", ignore_case = true)]
    pub decimal_mark: Option<DecimalMark>,
}
