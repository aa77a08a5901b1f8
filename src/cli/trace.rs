use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::record::{self, Destination, Summary, Totals};
use crate::table::Table;
use crate::{Error, Result, row};

/// Record the MPI calls of an unmodified C or Fortran program
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wormcal trace -- mpirun -np 16 ./solver input.dat
  wormcal trace --out /scratch/solver-trace -- srun ./solver")]
pub struct Args {
    /// The folder for the trace, which all hosts must share [default: runs/DATE-TIME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace a trace that is already there, once the new one is complete
    #[arg(long)]
    force: bool,
    /// The command that starts the program
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// The command's own failure is passed on, in place of the one that it causes here.
pub fn run(args: Args) -> Result<ExitCode> {
    let mut destination = Destination::claim(args.out.as_deref(), args.force)?;
    let launched = record::launch(&args.command[0], &args.command[1..], destination.path())?;
    match conclude(&mut destination, launched.refusal, &args.command) {
        Err(error) if launched.exit_code == 0 => return Err(error),
        Err(error) => eprintln!("error: {error}"),
        Ok(()) => {}
    }
    Ok(launched.exit_code.into())
}

fn conclude(
    destination: &mut Destination,
    refusal: Option<Error>,
    command: &[OsString],
) -> Result<()> {
    let Some(summary) = Summary::read(destination.path())? else {
        return Err(refusal.unwrap_or_else(|| record::nothing_recorded(command)));
    };
    let whole = refusal.map_or_else(|| summary.check(), Err);
    whole.map_err(|error| error.in_file(destination.path().display()))?;
    destination.commit()?;
    describe(&summary, destination.path());
    Ok(())
}

fn describe(summary: &Summary, folder: &Path) {
    let Totals { messages, bytes, collectives } = summary.totals;
    let seconds = summary.elapsed_ns as f64 / 1e9;
    let totals = Table::new(
        &["ranks", "hosts", "messages", "bytes", "collectives", "run_time_s"],
        [row![summary.ranks, summary.hosts.len(), messages, bytes, collectives, seconds]],
    );
    eprintln!("\n{}\n", totals.aligned());
    if !summary.uncovered.is_empty() {
        let rows = summary.uncovered.iter().map(|(name, count)| row![name, count]);
        eprintln!("{}\n", Table::new(&["uncovered", "calls"], rows).aligned());
        eprintln!(
            "Warning: The trace does not describe these calls fully, so a replay may be off."
        );
    }
    eprintln!("Next: wormcal simulate CAL --trace {}", crate::files::quoted(folder));
}
