//! The sizes, windows and delays that `bench` measures and `predict` computes.

use itertools::{Itertools, iproduct};

use crate::measurements::{self, Ack, Point};
use crate::{Bytes, Error, Result, Time};

pub const LARGEST_MESSAGE: Bytes = Bytes::mib(1024);
const LARGEST_WINDOW: i64 = 4096;
const LONGEST_DELAY: Time = Time::from_ms(10_000);
const MOST_PEERS: i64 = 1024;
const MOST_POINTS: usize = 100_000;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Pattern {
    /// One-way time: half a round trip
    #[value(alias = "ping-pong")]
    Pingpong,
    /// Time per message of a one-way stream
    Stream,
    /// Time per message at one receiver of --peers senders
    FanIn,
    /// Time per message at one sender to --peers receivers
    FanOut,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Points")]
pub struct PointsArg {
    /// The experiment; may be a list
    #[arg(long, value_delimiter = ',', default_value = "pingpong", ignore_case = true)]
    pattern: Vec<Pattern>,
    /// Message sizes, such as 8,1KiB,4M
    #[arg(long, value_delimiter = ',', conflicts_with_all = ["min_size", "max_size", "step", "factor"])]
    sizes: Vec<Bytes>,
    /// The first size
    #[arg(long, default_value = "1")]
    min_size: Bytes,
    /// No size is larger than this
    #[arg(long, default_value = "4MiB")]
    max_size: Bytes,
    /// Add this to each size to get the next
    #[arg(long, conflicts_with = "factor")]
    step: Option<Bytes>,
    /// Multiply each size by this to get the next
    #[arg(long, default_value_t = 2.0)]
    factor: f64,
    /// The most messages of a stream sent and not yet received; may be a list [default: 64]
    #[arg(long, value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=LARGEST_WINDOW))]
    window: Vec<u32>,
    /// Time to spin before each send of a stream, such as 5us; may be a list [default: 0]
    #[arg(long, value_delimiter = ',')]
    delay: Vec<Time>,
    /// When the receiver of a stream acknowledges [default: each]
    #[arg(long, ignore_case = true)]
    pub ack: Option<Ack>,
    /// The senders of a fan-in or the receivers of a fan-out; may be a list [default: 2].
    /// For predict's streams, how many contend for one receiver [default: 1]
    #[arg(long, value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=MOST_PEERS))]
    pub peers: Vec<u32>,
}

impl PointsArg {
    pub fn points(&self) -> Result<Vec<Point>> {
        let stream_only =
            self.window.iter().any(|&w| w != 1) || self.delay.iter().any(|&d| d > Time::ZERO);
        if stream_only && !self.pattern.contains(&Pattern::Stream) {
            return Err(Error::new(
                "only a stream has a window or a delay",
                "add --pattern stream",
            ));
        }
        if self.delay.iter().any(|&delay| delay > LONGEST_DELAY) {
            return Err(Error::new(
                "the delay is too long",
                format!("give at most {LONGEST_DELAY}"),
            ));
        }
        let sizes = self.sizes()?;
        let windows = if self.window.is_empty() { &[64][..] } else { &self.window };
        let delays = if self.delay.is_empty() { &[Time::ZERO][..] } else { &self.delay };
        let peers = if self.peers.is_empty() { &[2][..] } else { &self.peers };
        let ack = self.ack.unwrap_or_default();

        let pingpongs = sizes.iter().map(|&size| Point::pingpong(size));
        let streams = iproduct!(windows, delays, &sizes)
            .map(|(&window, &delay, &size)| Point { delay, ..Point::stream(size, window, ack) });
        let fans = |pattern| {
            iproduct!(peers, &sizes)
                .map(move |(&peers, &size)| Point { peers, ..Point::new(pattern, size) })
        };
        let wanted = |pattern| if self.pattern.contains(&pattern) { MOST_POINTS + 1 } else { 0 };
        let points = pingpongs
            .take(wanted(Pattern::Pingpong))
            .chain(streams.take(wanted(Pattern::Stream)))
            .chain(fans(measurements::Pattern::FanIn).take(wanted(Pattern::FanIn)))
            .chain(fans(measurements::Pattern::FanOut).take(wanted(Pattern::FanOut)))
            .collect_vec();
        if points.len() > MOST_POINTS {
            let problem = format!("that is more than {MOST_POINTS} points");
            return Err(Error::new(problem, "use a larger --step or --factor, or shorter lists"));
        }
        Ok(points.into_iter().unique().collect())
    }

    fn sizes(&self) -> Result<Vec<Bytes>> {
        if self.sizes.iter().max().unwrap_or(&self.max_size) > &LARGEST_MESSAGE {
            return Err(Error::new(
                "a size is too large",
                format!("give at most {LARGEST_MESSAGE}"),
            ));
        }
        if !self.sizes.is_empty() {
            return Ok(self.sizes.clone());
        }
        if self.min_size > self.max_size {
            let problem = format!(
                "the smallest size, {}, is above the largest, {}",
                self.min_size, self.max_size
            );
            return Err(Error::new(problem, "lower --min-size or raise --max-size"));
        }
        if self.step == Some(Bytes::ZERO) || self.factor <= 1.0 || self.factor.is_nan() {
            return Err(Error::new(
                "the sizes would not grow",
                "give a --step above 0 or a --factor above 1",
            ));
        }
        let next = |size: &Bytes| match self.step {
            Some(step) => Some(*size + step),
            None => Some(Bytes(((size.as_f64() * self.factor).round() as u64).max(size.0 + 1))),
        };
        let sizes = std::iter::successors(Some(self.min_size), |size| {
            next(size).filter(|next| *next <= self.max_size)
        });
        Ok(sizes.take(MOST_POINTS + 1).collect())
    }
}
