//! One reader for each kind of log.

mod wormcal;

use super::Options;
use super::scan::Format;

/// In the order in which they are shown a line.
pub fn all(options: &Options) -> Vec<Box<dyn Format>> {
    vec![Box::new(wormcal::Wormcal(options.decimal_mark))]
}
