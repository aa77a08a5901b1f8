//! Arguments and output that several commands share.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::calibration::{Calibration, Class};
use crate::model::Machine;
use crate::table::Format;
use crate::{Result, files};

#[derive(clap::Args)]
pub struct CalibrationArg {
    /// A calibration file, a run folder, or a preset (ideal, myrinet-2000)
    #[arg(value_name = "CAL")]
    pub source: PathBuf,
    /// The class of paths to use [default: the calibration's first]
    #[arg(long)]
    pub class: Option<String>,
}

impl CalibrationArg {
    /// The whole file, with a warning if its measurements were unreliable.
    pub fn read(&self) -> Result<Calibration> {
        let calibration = Calibration::load(&self.source)?;
        if let Some(doubt) = calibration.doubt() {
            eprintln!("warning: {} is unreliable: {doubt}", self.source.display());
        }
        Ok(calibration)
    }

    pub fn load(&self) -> Result<(Class, Machine)> {
        let calibration = self.read()?;
        let class = calibration.class(self.class.as_deref())?;
        Ok((class.clone(), calibration.machine(class)))
    }
}

#[derive(clap::Args)]
pub struct FormatArg {
    /// How to print results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,
}

/// `5%` or `0.05`. A bare `5` could mean either, so it is refused.
pub fn parse_share(text: &str) -> std::result::Result<f64, String> {
    let share = match text.strip_suffix('%') {
        Some(percent) => percent.trim().parse().ok().map(|percent: f64| percent / 100.0),
        None => text.parse().ok().filter(|share| *share < 1.0),
    };
    share.filter(|share| (0.0..1e6).contains(share)).ok_or("write a share as 5% or 0.05".into())
}

/// Writes results to standard output. A reader that stops early, such as `head`, is no error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(files::write_error(Path::new("standard output"), error))
        }
        _ => Ok(()),
    }
}

/// Writes a line to standard error if it can. One write keeps it whole among those of other ranks.
pub fn tell(line: String) {
    let _ = io::stderr().write_all((line + "\n").as_bytes());
}
