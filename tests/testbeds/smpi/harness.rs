//! The measuring half of `calibrate`, as a library that SimGrid's `smpirun` loads.
//! Its one argument is where to write the measurements.

use std::ffi::{CStr, c_char, c_int};
use std::fs::File;

use bench_mpi::{Clock, Conductor, Mpi, Transport, follow};
use wormcal::measure::{self, Settings};
use wormcal::{Bytes, Rank, Time, measurements};

unsafe extern "C" {
    safe fn MPI_Wtime() -> f64;
    safe fn sg_actor_sleep_for(seconds: f64);
}

struct SimulatedClock;

impl Clock for SimulatedClock {
    fn now(&self) -> Time {
        Time::from_us(1e6 * MPI_Wtime())
    }

    fn resolution(&self) -> Time {
        Time::ZERO
    }

    fn spin(&self, delay: Time) -> Time {
        sg_actor_sleep_for(delay.seconds());
        delay
    }

    fn is_real(&self) -> bool {
        false
    }
}

/// # Safety
/// `arguments` holds at least two C strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn main(_: c_int, arguments: *const *const c_char) -> c_int {
    let mut mpi = Mpi::start_with(SimulatedClock).unwrap();
    if mpi.rank() != Rank(0) {
        follow(&mut mpi).unwrap();
        return 0;
    }
    // SAFETY: the caller's promise.
    let path = unsafe { CStr::from_ptr(*arguments.add(1)) }.to_str().unwrap();
    let settings = Settings {
        budget: Time::from_ms(10_000),
        max_size: Bytes::mib(1),
        pins: Default::default(),
    };
    let series = Conductor::lead(&mut mpi, |conductor| measure::series(conductor, &settings, 1));
    measurements::write_csv(&series.unwrap().unwrap(), &mut File::create(path).unwrap()).unwrap();
    0
}
