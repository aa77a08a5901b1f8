//! The transport over MPI.

use std::collections::VecDeque;
use std::mem::MaybeUninit;

use mpi::environment::Universe;
use mpi::ffi;
use mpi::topology::{Process, SimpleCommunicator};
use mpi::traits::{AsRaw, Communicator, Destination, Equivalence, Source};

use crate::clock::wait_patiently;
use crate::payload::Payloads;
use crate::{Bytes, Clock, Host, Rank, Result, SystemClock, Time, Transport};

const DATA: mpi::Tag = 0;
const CONTROL: mpi::Tag = 1;

/// MPI's default handler ends the job on any error, so no call here returns one.
///
/// Non-blocking calls go through `ffi`: the safe ones borrow a buffer for each request, and
/// outstanding receives share theirs.
pub struct Mpi<C = SystemClock> {
    world: SimpleCommunicator,
    clock: C,
    host: Host,
    payloads: Payloads,
    sends: VecDeque<ffi::MPI_Request>,
    receives: VecDeque<(ffi::MPI_Request, *mut [u8])>,
    /// Last, because dropping it finalizes MPI.
    _universe: Universe,
}

impl Mpi {
    /// Initializes MPI, which works once in a process.
    pub fn start() -> Option<Mpi> {
        Mpi::start_with(SystemClock::default())
    }
}

impl<C: Clock> Mpi<C> {
    /// For an MPI that runs in simulated time.
    pub fn start_with(clock: C) -> Option<Mpi<C>> {
        let universe = mpi::initialize()?;
        let name = mpi::environment::processor_name().unwrap_or_default();
        let host = if clock.is_real() { Host::this() } else { Host { name, ..Host::default() } };
        Some(Mpi {
            world: universe.world(),
            clock,
            host,
            payloads: Payloads::default(),
            sends: VecDeque::new(),
            receives: VecDeque::new(),
            _universe: universe,
        })
    }

    /// Ends every rank of the job.
    pub fn abort(&self, status: i32) -> ! {
        self.world.abort(status)
    }

    fn process(&self, rank: Rank) -> Process<'_> {
        self.world.process_at_rank(rank.0 as mpi::Rank)
    }
}

impl<C> Drop for Mpi<C> {
    fn drop(&mut self) {
        // Finalizing would wait for ranks that are waiting for this one.
        if std::thread::panicking() {
            self.world.abort(2);
        }
    }
}

fn count(bytes: *const [u8]) -> mpi::Count {
    bytes.len().try_into().expect("messages are limited to 1 GiB")
}

impl<C: Clock> Transport for Mpi<C> {
    fn rank(&self) -> Rank {
        Rank(self.world.rank() as u32)
    }

    fn ranks(&self) -> u32 {
        self.world.size() as u32
    }

    fn host(&self) -> Host {
        self.host.clone()
    }

    fn library(&self) -> String {
        let version = mpi::environment::library_version().unwrap_or_default();
        let name = version.split([',', '\n', '\0']).next().unwrap_or_default();
        name.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn clock(&self) -> &dyn Clock {
        &self.clock
    }

    fn prepare(&mut self, size: Bytes, outstanding: u32, checked: bool) -> Result<()> {
        assert!(self.sends.is_empty() && self.receives.is_empty(), "MPI still uses the buffers");

        self.sends.reserve(outstanding as usize);
        self.receives.reserve(outstanding as usize);
        self.payloads.prepare(size, outstanding, checked)
    }

    fn corrupt_messages(&self) -> u32 {
        self.payloads.corrupt
    }

    fn start_send(&mut self, to: Rank, size: Bytes) -> Result<()> {
        let bytes = self.payloads.outgoing(size);
        let (kind, world) = (u8::equivalent_datatype().as_raw(), self.world.as_raw());
        let mut request = MaybeUninit::uninit();
        // SAFETY: the buffer lasts until `prepare`, which refuses while requests are outstanding.
        self.sends.push_back(unsafe {
            let start = bytes.as_ptr().cast();
            ffi::MPI_Isend(
                start,
                count(bytes),
                kind,
                to.0 as i32,
                DATA,
                world,
                request.as_mut_ptr(),
            );
            request.assume_init()
        });
        Ok(())
    }

    fn finish_send(&mut self) -> Result<()> {
        let mut request = self.sends.pop_front().expect("a send was started");
        // SAFETY: the request is live, and is not used again.
        unsafe { ffi::MPI_Wait(&mut request, ffi::RSMPI_STATUS_IGNORE) };
        Ok(())
    }

    fn finish_send_by(&mut self, deadline: Time) -> Result<bool> {
        let mut done = 0;
        while done == 0 && self.clock.now() < deadline {
            // SAFETY: the request is live, and is removed below once MPI has freed it.
            unsafe { ffi::MPI_Test(&mut self.sends[0], &mut done, ffi::RSMPI_STATUS_IGNORE) };
        }
        if done != 0 {
            self.sends.pop_front();
        }
        Ok(done != 0)
    }

    fn start_receive(&mut self, from: Option<Rank>, size: Bytes) -> Result<()> {
        let bytes = self.payloads.incoming(size);
        let (kind, world) = (u8::equivalent_datatype().as_raw(), self.world.as_raw());
        let mut request = MaybeUninit::uninit();
        // SAFETY: as in `start_send`; Rust reads the buffer only when no other receive shares it.
        let request = unsafe {
            let from = from.map_or(ffi::RSMPI_ANY_SOURCE, |rank| rank.0 as i32);
            ffi::MPI_Irecv(
                bytes.cast(),
                count(bytes),
                kind,
                from,
                DATA,
                world,
                request.as_mut_ptr(),
            );
            request.assume_init()
        };
        self.receives.push_back((request, bytes));
        Ok(())
    }

    fn finish_receive(&mut self) -> Result<Rank> {
        let (mut request, bytes) = self.receives.pop_front().expect("a receive was started");
        let mut status = MaybeUninit::uninit();
        // SAFETY: the request is live; waiting fills the status and ends MPI's use of `bytes`.
        unsafe {
            ffi::MPI_Wait(&mut request, status.as_mut_ptr());
            self.payloads.arrived(bytes);
            Ok(Rank(status.assume_init().MPI_SOURCE as u32))
        }
    }

    fn send(&mut self, to: Rank, size: Bytes) -> Result<()> {
        self.world.process_at_rank(to.0 as i32).send_with_tag(self.payloads.outgoing(size), DATA);
        Ok(())
    }

    fn receive(&mut self, from: Rank, size: Bytes) -> Result<()> {
        assert!(self.receives.is_empty(), "another receive is using the buffer");
        let bytes = self.payloads.incoming(size);
        // SAFETY: no other receive is outstanding, so this is the only reference.
        unsafe {
            self.process(from).receive_into_with_tag(&mut *bytes, DATA);
            self.payloads.arrived(bytes);
        }
        Ok(())
    }

    /// The length goes first, so that hearing needs no probe: some MPIs probe by sleeping, which
    /// would blur the signals that start an experiment.
    fn tell(&mut self, to: Rank, message: &[u8]) -> Result<()> {
        self.process(to).send_with_tag(&(message.len() as u64), CONTROL);
        if !message.is_empty() {
            self.process(to).send_with_tag(message, CONTROL);
        }
        Ok(())
    }

    fn hear(&mut self, from: Rank) -> Result<Vec<u8>> {
        let (length, _) = self.process(from).receive_with_tag::<u64>(CONTROL);
        let mut message = vec![0u8; length as usize];
        if length > 0 {
            self.process(from).receive_into_with_tag(&mut message[..], CONTROL);
        }
        Ok(message)
    }

    fn hear_patiently(&mut self, from: Rank) -> Result<Vec<u8>> {
        if self.clock.is_real() {
            wait_patiently(|| self.process(from).immediate_probe_with_tag(CONTROL).is_some());
        }
        self.hear(from)
    }
}
