//! One run at one load: a warm-up, then a measurement in batches.

use super::driver::Driver;
use super::statistics::{BATCHES, Recorder, Tally};
use super::{Arbiter, Record, Report};
use crate::scenario::{Load, Scenario};
use crate::{Error, Result, Time};

const HORIZON: Time = Time::from_ms(30 * 24 * 3_600_000);
const DEFAULT_PACKETS: u64 = 1_000_000;
const DEFAULT_PACKETS_PER_FLOW: u64 = 100;
/// A round of the warm-up has at least this many messages for each flow.
const ROUND_PER_FLOW: u64 = 5;
/// The warm-up goes on while each round's mean delay is this many times the one before.
const STILL_RISING: f64 = 1.02;

/// Statistics of the caller's own, over the messages that are measured.
pub trait Observer {
    fn record(&mut self, record: &Record);

    /// Called after each of the equal parts of the measurement.
    fn end_batch(&mut self) {}
}

impl Observer for () {
    fn record(&mut self, _: &Record) {}
}

/// How many packets to discard and to measure. What is absent is chosen to suit the scenario.
#[derive(Clone, Copy, Debug, Default)]
pub struct Length {
    pub warm_up: Option<u64>,
    pub packets: Option<u64>,
}

/// One simulation of a scenario at one load.
pub struct Run<'a> {
    driver: Driver<'a>,
    load: Load,
}

impl<'a> Run<'a> {
    /// The same seed gives the same numbers.
    pub fn new(scenario: &'a Scenario, load: Load, seed: u64) -> Run<'a> {
        Run { driver: Driver::new(scenario, load, seed), load }
    }

    /// Replaces the machine's rule of arbitration.
    pub fn with_arbiter(self, arbiter: impl Arbiter + 'a) -> Run<'a> {
        Run { driver: self.driver.with_arbiter(Box::new(arbiter)), ..self }
    }

    /// Warms up, measures, and shows each measured message to the observer.
    pub fn report(self, length: Length, observer: &mut impl Observer) -> Result<Report> {
        let (scenario, load) = (self.driver.scenario, self.load);
        Ok(Report::new(scenario, load, &self.tally(length, observer)?))
    }

    pub(super) fn tally(mut self, length: Length, observer: &mut impl Observer) -> Result<Tally> {
        let flows = self.driver.scenario.workload.flows.len() as u64;
        let packets =
            length.packets.unwrap_or(DEFAULT_PACKETS.max(DEFAULT_PACKETS_PER_FLOW * flows));
        if packets == 0 {
            return Err(Error::new("there are no packets to measure", "give more --packets"));
        }
        self.driver.check_memory()?;
        let batch = packets.div_ceil(BATCHES);
        let discarded = match length.warm_up {
            Some(packets) => self.advance(packets, 0, |_| {})?,
            None => self.warm_up(batch, ROUND_PER_FLOW * flows)?,
        };
        let mut recorder = Recorder::start(&mut self.driver, discarded);
        for _ in 0..BATCHES {
            self.advance(batch, 1, |record| {
                recorder.record(record);
                observer.record(record);
            })?;
            recorder.end_batch(&self.driver);
            observer.end_batch();
        }
        Ok(recorder.finish(&mut self.driver, self.load))
    }

    /// An empty network fills, so its delay rises at first. Under overload it never stops.
    fn warm_up(&mut self, packets: u64, messages: u64) -> Result<u64> {
        let (mut discarded, mut previous) = (0, 0.0);
        for _ in 0..BATCHES {
            let (mut count, mut sum) = (0.0, 0.0);
            discarded += self.advance(packets, messages, |record| {
                count += 1.0;
                sum += record.delay().ps() as f64;
            })?;
            if sum / count <= STILL_RISING * previous {
                break;
            }
            previous = sum / count;
        }
        Ok(discarded)
    }

    /// Runs until at least so many packets and messages are received, and returns the packets.
    fn advance(
        &mut self,
        packets: u64,
        messages: u64,
        mut each: impl FnMut(&Record),
    ) -> Result<u64> {
        let (mut packets_seen, mut messages_seen) = (0, 0);
        while packets_seen < packets || messages_seen < messages {
            let record = self.driver.next_before(HORIZON).ok_or_else(|| {
                let problem = "the run needs more than 30 days of simulated time";
                Error::new(problem, "give fewer --packets, a higher --load or a smaller --size")
            })?;
            packets_seen += record.packets;
            messages_seen += 1;
            each(&record);
        }
        Ok(packets_seen)
    }
}
