//! Choosing the transport from how the process was started.

use bench_mpi::launcher::{self, Launch};
use bench_mpi::{Conductor, over_loopback};

use crate::{Error, Result};

#[derive(clap::Args)]
#[command(next_help_heading = "Measuring")]
pub struct MeasureArg {
    /// Measure TCP loopback even under a launcher, as in a shell that srun started
    #[arg(long)]
    pub loopback: bool,
    /// After each sample, send it again untimed and compare what arrives
    #[arg(long)]
    pub check: bool,
    /// Fixes the order of the points and the choice of random ones
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

impl MeasureArg {
    /// Runs `job` on rank 0: over MPI under a launcher, and otherwise over loopback. The other
    /// ranks get `None`.
    pub fn launch<T>(&self, job: impl FnOnce(&mut Conductor) -> Result<T>) -> Result<Option<T>> {
        match launcher::detect() {
            Some(launch) if !self.loopback => over_mpi(launch, job),
            launch => alone(launch, "--loopback").and_then(|()| over_loopback(job)?.map(Some)),
        }
    }
}

/// Fails if a launcher started several copies of a job that is for one process.
pub fn alone(launch: Option<Launch>, flag: &str) -> Result<()> {
    match launch.and_then(|launch| launch.processes) {
        Some(count @ 2..) => Err(Error::new(
            format!("{flag} is for one process, and the launcher started {count}"),
            "start it without the launcher",
        )),
        _ => Ok(()),
    }
}

/// Fails under the launcher of another MPI, where every process would believe it is alone.
#[cfg(feature = "mpi")]
pub fn start_mpi(launch: Launch) -> Result<bench_mpi::Mpi> {
    use bench_mpi::Transport;

    let mpi = bench_mpi::Mpi::start().expect("MPI starts once");
    if mpi.ranks() > 1 || launch.processes == Some(1) {
        return Ok(mpi);
    }
    Err(Error::new(
        format!(
            "a launcher started this process ({} is set), but {} sees only one rank",
            launch.evidence,
            mpi.library()
        ),
        "use that MPI's own mpirun (with srun, choose --mpi=pmix or pmi2), or rebuild wormcal against the \
         launcher's MPI: `cargo clean --release -p mpi-sys`, then build with MPICC set",
    ))
}

#[cfg(not(feature = "mpi"))]
pub fn built_without_mpi(launch: Launch) -> Error {
    Error::new(
        format!(
            "a launcher started this process ({} is set), but this wormcal was built without MPI",
            launch.evidence
        ),
        "rebuild it with `--features mpi`, or start it without the launcher",
    )
}

#[cfg(feature = "mpi")]
fn over_mpi<T>(launch: Launch, job: impl FnOnce(&mut Conductor) -> Result<T>) -> Result<Option<T>> {
    use bench_mpi::{Rank, Transport, follow};

    let mut mpi = start_mpi(launch)?;
    if mpi.ranks() == 1 {
        let remedy = "start two or more, as in `mpirun -np 2 wormcal ...`, or give --loopback";
        return Err(Error::new("there is only one rank, and a network needs two", remedy));
    }
    let outcome = match mpi.rank() {
        Rank(0) => Conductor::lead(&mut mpi, |conductor| job(conductor).map(Some)),
        _ => follow(&mut mpi).map(|()| Ok(None)),
    };
    // After a failure between ranks the others may be waiting, so finalizing would hang.
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {}", Error::from(error));
        mpi.abort(2)
    })
}

#[cfg(not(feature = "mpi"))]
fn over_mpi<T>(launch: Launch, _: impl FnOnce(&mut Conductor) -> Result<T>) -> Result<Option<T>> {
    Err(built_without_mpi(launch))
}
