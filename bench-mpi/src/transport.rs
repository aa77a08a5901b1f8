//! What the experiments need from a network.

use crate::{Bytes, Clock, Host, Rank, Time};

/// The result of anything that uses a transport.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure between ranks, after which the job cannot go on.
#[allow(missing_docs, reason = "each variant's message describes it")]
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the connection failed: {0}")]
    Connection(#[from] std::io::Error),
    #[error("a rank sent an order or report that this one cannot read")]
    Garbled(#[from] postcard::Error),
    #[error("{count} messages of {size} arrived with the wrong contents")]
    Corrupt { count: u32, size: Bytes },
    #[error("there is no memory for a buffer of {0}")]
    Memory(Bytes),
}

/// One rank's end of a network. It owns the payloads, so experiments speak only of sizes.
///
/// Sends and receives finish in the order they were started. After [`prepare`](Self::prepare),
/// nothing but `tell` and `hear` may allocate.
pub trait Transport {
    /// This rank.
    fn rank(&self) -> Rank;
    /// How many the job has.
    fn ranks(&self) -> u32;
    /// Where this rank runs.
    fn host(&self) -> Host;
    /// The name and version of what carries the messages.
    fn library(&self) -> String;
    /// This rank's clock.
    fn clock(&self) -> &dyn Clock;

    /// Makes room for `outstanding` sends and receives of `size`. With `checked`, the contents of
    /// each message received are compared with what was sent.
    fn prepare(&mut self, _size: Bytes, _outstanding: u32, _checked: bool) -> Result<()> {
        Ok(())
    }
    /// How many messages failed that comparison since `prepare`.
    fn corrupt_messages(&self) -> u32 {
        0
    }

    /// Posts a send.
    fn start_send(&mut self, to: Rank, size: Bytes) -> Result<()>;
    /// Waits for the oldest send.
    fn finish_send(&mut self) -> Result<()>;
    /// Finishes the oldest send if that is possible before `deadline`.
    fn finish_send_by(&mut self, deadline: Time) -> Result<bool>;
    /// Posts a receive from one rank, or from any.
    fn start_receive(&mut self, from: Option<Rank>, size: Bytes) -> Result<()>;
    /// Returns who sent the message.
    fn finish_receive(&mut self) -> Result<Rank>;

    /// A blocking send. No other send may be outstanding.
    fn send(&mut self, to: Rank, size: Bytes) -> Result<()> {
        self.start_send(to, size)?;
        self.finish_send()
    }

    /// A blocking receive. No other receive may be outstanding.
    fn receive(&mut self, from: Rank, size: Bytes) -> Result<()> {
        self.start_receive(Some(from), size)?;
        self.finish_receive().map(drop)
    }

    /// Sends a control message, which is never timed and never matches a receive.
    fn tell(&mut self, to: Rank, message: &[u8]) -> Result<()>;
    /// Waits for a control message.
    fn hear(&mut self, from: Rank) -> Result<Vec<u8>>;
    /// Like `hear`, for a message that may be long in coming.
    fn hear_patiently(&mut self, from: Rank) -> Result<Vec<u8>> {
        self.hear(from)
    }
}
