//! The verbs benchmarks of linux-rdma/perftest, such as `ib_send_lat` and `ib_write_bw`.

use super::captured;
use crate::Bytes;
use crate::logs::estimate::Estimate;
use crate::logs::grid;
use crate::logs::scan::{Format, Opening};
use crate::logs::timings::Timings;
use crate::logs::units::Unit;
use crate::measurements::Pattern;
use crate::text::lines::Line;

const DEFAULT_TX_DEPTH: u32 = 128;

/// Up to here, the reply to a read takes about as long as its request.
const REQUEST_SIZE: Bytes = Bytes(64);

const NO_MPI: &str =
    "perftest times the verbs layer, so MPI's own overhead is not in these figures";

#[derive(Default)]
pub struct Perftest {
    /// `send`, `write`, `read` or `atomic`.
    verb: Option<String>,
    bidirectional: bool,
    tx_depth: Option<u32>,
}

impl Format for Perftest {
    fn look(&mut self, line: &Line) -> Opening {
        let title = pattern!(
            r"(?i)^\s*(?:RDMA_)?(Send|Write|Read|Atomic)\w*(?: \w+)*? (?:BW|Latency) Test"
        );
        if let Some(verb) = captured::<String>(title, line) {
            let bidirectional = line.text().to_lowercase().contains("bidirectional");
            *self = Perftest { verb: Some(verb.to_lowercase()), bidirectional, tx_depth: None };
        }
        self.tx_depth = captured(pattern!(r"(?i)TX depth\s*:\s*(\d+)"), line).or(self.tx_depth);
        if !pattern!(r"(?i)#bytes\W+#iterations").is_match(line.text()) {
            return Ok(None);
        }
        let header = line.text().to_lowercase();
        let columns = pattern!(r"#\w+|[^\[#]+\[[^\]]*\]").find_iter(&header);
        let columns: Vec<_> = columns.map(|name| name.as_str()).collect();
        let find = |name: &str| columns.iter().position(|column| column.contains(name));
        if header.contains("[cycles]") {
            return grid::skip(line, "perftest", "its times are CPU cycles; run it without -C");
        }
        match (find("bw average"), find("t_typical[usec]").or(find("t_avg[usec]"))) {
            (Some(average), _) => {
                let in_bits = columns[average].contains("gb/s");
                self.bandwidth(
                    line,
                    (average, if in_bits { Unit::GBIT_S } else { Unit::MIB_S }),
                    find("mpps"),
                )
            }
            (None, Some(typical)) => self.latency(line, typical),
            (None, None) => grid::skip(line, "perftest", "it has neither times nor bandwidths"),
        }
    }
}

impl Perftest {
    fn timings(&self, ending: &str, pattern: Pattern, header: &Line) -> Timings {
        let test =
            self.verb.as_ref().map_or(format!("ib_{ending}"), |verb| format!("ib_{verb}_{ending}"));
        let mut timings = Timings::new(test, pattern, header);
        timings.caution(NO_MPI);
        timings.with_window(self.tx_depth.unwrap_or(DEFAULT_TX_DEPTH))
    }

    fn bandwidth(
        &self,
        header: &Line,
        (average, unit): (usize, Unit),
        rate: Option<usize>,
    ) -> Opening {
        let pattern = if self.bidirectional { Pattern::Bistream } else { Pattern::Stream };
        grid::read(header, self.timings("bw", pattern, header), move |row, timings| {
            let by_bandwidth = row.time(average, unit)? * timings.flows();
            let Some(rate) = rate else { return Some(row.reading(by_bandwidth, None)) };
            // The message rate leads, since a server can give its client's Gb/sec as MB/sec.
            let by_rate = Estimate::inverse_of(row.number(rate)?) * timings.flows();
            Some(match by_rate.is_positive() {
                true => row.reading(by_rate, Some(by_bandwidth)),
                false => row.reading(by_bandwidth, None),
            })
        })
    }

    fn latency(&self, header: &Line, column: usize) -> Opening {
        let mut timings = self.timings("lat", Pattern::Pingpong, header);
        let round_trip = matches!(self.verb.as_deref(), Some("read" | "atomic"));
        if round_trip {
            timings.caution(
                "this test prints a request and its reply; half the time of the smallest size is \
                 taken off for the request. ib_send_lat measures one way directly",
            );
        } else if self.verb.is_none() {
            timings.caution("the title is missing, so times are taken as one way, which is wrong for ib_read_lat");
        }
        let mut request = None;
        grid::read(header, timings, move |row, _| {
            let mut time = row.time(column, Unit::US)?;
            if round_trip {
                request = request.or((row.size <= REQUEST_SIZE).then_some(time.value / 2.0));
                time.value -= request.unwrap_or(f64::NAN);
            }
            Some(row.reading(time, None))
        })
    }
}
