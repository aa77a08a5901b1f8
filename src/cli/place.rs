use std::process::ExitCode;

use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode> {
    Err(Error::new("place is not built yet", "use another command"))
}
