//! The transport between two threads over TCP on 127.0.0.1.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, IoSlice, IoSliceMut, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};

use crate::clock::wait_patiently;
use crate::payload::Payloads;
use crate::{Bytes, Clock, Conductor, Host, Rank, Result, SystemClock, Time, Transport, follow};

/// What this transport calls its library.
pub const LOOPBACK: &str = "built-in TCP loopback";

/// A whole cache line, since the kernel copies a payload that is a few bytes out of line slowly.
const HEADER: usize = 64;

/// Runs `job` as rank 0 of two, with a thread as the other rank.
pub fn over_loopback<T>(job: impl FnOnce(&mut Conductor) -> T) -> Result<T> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let (data, control) = (connect(&listener)?, connect(&listener)?);
    drop(listener);
    std::thread::scope(|scope| {
        // If the follower fails its sockets close, and the conductor reports that.
        scope.spawn(|| follow(&mut Loopback::new(Rank(1), data.1, control.1)));
        Conductor::lead(&mut Loopback::new(Rank(0), data.0, control.0), job)
    })
}

fn connect(listener: &TcpListener) -> io::Result<(Polled, Polled)> {
    let near = TcpStream::connect(listener.local_addr()?)?;
    loop {
        let (far, address) = listener.accept()?;
        // Another local process could have connected first.
        if address == near.local_addr()? {
            return Ok((Polled::new(near)?, Polled::new(far)?));
        }
    }
}

/// A socket that is polled, as MPI libraries do, because waking from a blocking call takes
/// longer than the message does.
struct Polled(TcpStream);

impl Polled {
    fn new(socket: TcpStream) -> io::Result<Polled> {
        socket.set_nodelay(true)?;
        socket.set_nonblocking(true)?;
        Ok(Polled(socket))
    }

    fn retry(mut call: impl FnMut() -> io::Result<usize>) -> io::Result<usize> {
        loop {
            match call() {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Err(e) if matches!(e.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    std::thread::yield_now();
                }
                other => return other,
            }
        }
    }

    /// Each message starts with its length, so that an empty one crosses too.
    fn write(&mut self, body: &[u8]) -> io::Result<()> {
        let mut header = [0; HEADER];
        header[..4].copy_from_slice(&(body.len() as u32).to_le_bytes());
        let mut rest = &mut [IoSlice::new(&header), IoSlice::new(body)][..];
        while !rest.is_empty() {
            let written = Polled::retry(|| self.0.write_vectored(rest))?;
            IoSlice::advance_slices(&mut rest, written);
        }
        Ok(())
    }

    fn read(&mut self, mut rest: &mut [IoSliceMut]) -> io::Result<()> {
        IoSliceMut::advance_slices(&mut rest, 0);
        while !rest.is_empty() {
            let read = Polled::retry(|| self.0.read_vectored(rest))?;
            IoSliceMut::advance_slices(&mut rest, read);
        }
        Ok(())
    }
}

struct Loopback {
    rank: Rank,
    data: Polled,
    control: Polled,
    clock: SystemClock,
    payloads: Payloads,
    receives: VecDeque<Bytes>,
}

impl Loopback {
    fn new(rank: Rank, data: Polled, control: Polled) -> Loopback {
        let (clock, payloads, receives) = Default::default();
        Loopback { rank, data, control, clock, payloads, receives }
    }
}

impl Transport for Loopback {
    fn rank(&self) -> Rank {
        self.rank
    }

    fn ranks(&self) -> u32 {
        2
    }

    fn host(&self) -> Host {
        Host::this()
    }

    fn library(&self) -> String {
        LOOPBACK.into()
    }

    fn clock(&self) -> &dyn Clock {
        &self.clock
    }

    fn prepare(&mut self, size: Bytes, outstanding: u32, checked: bool) -> Result<()> {
        self.receives.reserve(outstanding as usize);
        self.payloads.prepare(size, 1, checked)
    }

    fn corrupt_messages(&self) -> u32 {
        self.payloads.corrupt
    }

    fn start_send(&mut self, _: Rank, size: Bytes) -> Result<()> {
        Ok(self.data.write(self.payloads.outgoing(size))?)
    }

    /// The kernel has taken the whole message by the time `start_send` returns.
    fn finish_send(&mut self) -> Result<()> {
        Ok(())
    }

    fn finish_send_by(&mut self, _: Time) -> Result<bool> {
        Ok(true)
    }

    fn start_receive(&mut self, _: Option<Rank>, size: Bytes) -> Result<()> {
        self.receives.push_back(size);
        Ok(())
    }

    fn finish_receive(&mut self) -> Result<Rank> {
        let bytes =
            self.payloads.incoming(self.receives.pop_front().expect("a receive was started"));
        // SAFETY: the buffer is written only here, one message at a time.
        unsafe {
            self.data
                .read(&mut [IoSliceMut::new(&mut [0; HEADER]), IoSliceMut::new(&mut *bytes)])?;
            self.payloads.arrived(bytes);
        }
        Ok(Rank(1 - self.rank.0))
    }

    fn tell(&mut self, _: Rank, message: &[u8]) -> Result<()> {
        Ok(self.control.write(message)?)
    }

    fn hear(&mut self, _: Rank) -> Result<Vec<u8>> {
        let mut length = [0; 4];
        self.control
            .read(&mut [IoSliceMut::new(&mut length), IoSliceMut::new(&mut [0; HEADER - 4])])?;
        let mut message = vec![0; u32::from_le_bytes(length) as usize];
        self.control.read(&mut [IoSliceMut::new(&mut message)])?;
        Ok(message)
    }

    fn hear_patiently(&mut self, from: Rank) -> Result<Vec<u8>> {
        let nothing_yet = |error: io::Error| error.kind() == ErrorKind::WouldBlock;
        wait_patiently(|| !self.control.0.peek(&mut [0]).is_err_and(nothing_yet));
        self.hear(from)
    }
}
