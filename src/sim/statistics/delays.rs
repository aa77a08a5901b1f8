//! The delays of one flow or of all, with an interval by batch means.

use derive_more::AddAssign;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::histogram::Histogram;
use crate::Micros;
use crate::sim::Record;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Delays<const BITS: u32> {
    pub total: Sums,
    batch: Sums,
    squares: Squares,
    pub histogram: Histogram<BITS>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, AddAssign, Serialize, Deserialize)]
pub struct Sums {
    pub messages: u64,
    pub bytes: f64,
    pub source_queue_ps: f64,
    pub setup_ps: f64,
    pub transfer_ps: f64,
}

/// Over batches of n messages with a total delay of d. A flow's n varies, so its mean is a ratio.
#[derive(Clone, Copy, Debug, Default, PartialEq, AddAssign, Serialize, Deserialize)]
struct Squares {
    batches: f64,
    nn: f64,
    nd: f64,
    dd: f64,
}

impl Sums {
    pub fn delay_ps(&self) -> f64 {
        self.source_queue_ps + self.setup_ps + self.transfer_ps
    }

    /// One of the sums for each message, if there was any.
    pub fn mean(&self, sum_ps: f64) -> Option<Micros> {
        (self.messages > 0).then(|| Micros(sum_ps / self.messages as f64 / 1e6))
    }
}

impl<const BITS: u32> Delays<BITS> {
    pub fn record(&mut self, record: &Record) {
        self.batch += Sums {
            messages: 1,
            bytes: record.size.0 as i64 as f64,
            source_queue_ps: record.source_queue.ps() as f64,
            setup_ps: record.setup.ps() as f64,
            transfer_ps: record.transfer.ps() as f64,
        };
        self.histogram.record(record.delay());
    }

    pub fn end_batch(&mut self) -> Sums {
        let batch = std::mem::take(&mut self.batch);
        let (n, d) = (batch.messages as f64, batch.delay_ps());
        if batch.messages > 0 {
            self.squares += Squares { batches: 1.0, nn: n * n, nd: n * d, dd: d * d };
            self.total += batch;
        }
        batch
    }

    pub fn merge(&mut self, other: &Self) {
        self.total += other.total;
        self.squares += other.squares;
        self.histogram.merge(&other.histogram);
    }

    /// Half the width of the 95% interval of the mean.
    pub fn half_width(&self) -> Option<Micros> {
        let Squares { batches, nn, nd, dd } = self.squares;
        let t = StudentsT::new(0.0, 1.0, batches - 1.0).ok()?.inverse_cdf(0.975);
        let mean = self.total.delay_ps() / self.total.messages as f64;
        let residuals = (dd - 2.0 * mean * nd + mean * mean * nn).max(0.0);
        self.total.mean(t * (residuals * batches / (batches - 1.0)).sqrt())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Time;

    #[test]
    fn equal_batches_give_the_textbook_interval() {
        let mut delays = Delays::<5>::default();
        for us in [1, 2, 3, 4, 5] {
            let record = Record { transfer: Time::from_ns(1000 * us), ..Record::default() };
            (0..7).for_each(|_| delays.record(&record));
            delays.end_batch();
        }
        // t(4) = 2.776, and the standard error is √(2.5 / 5).
        assert!((delays.half_width().unwrap().0 - 2.776 * 0.5f64.sqrt()).abs() < 1e-3);
    }
}
