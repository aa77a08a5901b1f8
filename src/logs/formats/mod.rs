//! One reader for each kind of log.

mod fi_pingpong;
mod imb;
mod mx;
mod nccl;
mod netgauge;
mod netpipe;
mod osu;
mod perftest;
mod plain;
mod simgrid;
mod ucx;
mod wormcal;

use std::str::FromStr;

use regex::Regex;

pub use wormcal::json;

use super::Options;
use super::scan::Format;
use crate::text::lines::Line;

/// In the order in which they are shown a line. A plain table is the last resort.
pub fn all(options: &Options) -> Vec<Box<dyn Format + '_>> {
    vec![
        Box::new(wormcal::Wormcal(options)),
        Box::new(netgauge::Netgauge),
        Box::new(osu::Osu::new(options)),
        Box::new(perftest::Perftest::default()),
        Box::new(imb::Imb::new(options)),
        Box::new(netpipe::Netpipe::new(options)),
        Box::new(mx::Mx),
        Box::new(fi_pingpong::FiPingpong),
        Box::new(ucx::Ucx::default()),
        Box::new(simgrid::Simgrid(options)),
        Box::new(nccl::Nccl::default()),
        Box::new(plain::Plain::new(options)),
    ]
}

/// The pattern's first group, if the line matches.
fn captured<T: FromStr>(pattern: &Regex, line: &Line) -> Option<T> {
    // Few lines match, and asking only that is far cheaper.
    pattern.is_match(line.text()).then(|| pattern.captures(line.text()))??[1].parse().ok()
}
