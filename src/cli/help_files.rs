use std::path::PathBuf;
use std::process::ExitCode;

use clap_complete::{Generator, Shell};
use clap_mangen::Man;

use super::common::print;
use crate::{Result, files};

/// Write the man pages, and completions for bash, zsh and fish
#[derive(clap::Args)]
#[command(after_help = "Example:\n  wormcal help-files ~/.local/share")]
pub struct Args {
    /// A `share` folder; the files go where man and the shells look in it
    #[arg(value_name = "DIR")]
    share: PathBuf,
}

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions/wormcal"),
    (Shell::Zsh, "zsh/site-functions/_wormcal"),
    (Shell::Fish, "fish/vendor_completions.d/wormcal.fish"),
];

pub fn run(args: Args) -> Result<ExitCode> {
    let mut command = super::command().bin_name("wormcal").disable_help_subcommand(true);
    command.build();
    let mut written = Vec::new();
    for page in std::iter::once(&command).chain(command.get_subcommands()) {
        let page = Man::new(page.clone()).source(concat!("wormcal ", env!("CARGO_PKG_VERSION")));
        let path = args.share.join("man/man1").join(page.get_filename());
        let mut roff = Vec::new();
        page.render(&mut roff).expect("memory is writable");
        files::replace(&path, with_examples_section(&String::from_utf8_lossy(&roff)).as_bytes())?;
        written.push(path);
    }
    for (shell, name) in COMPLETIONS {
        let path = args.share.join(name);
        files::replace_with(&path, |out| shell.try_generate(&command, out))?;
        written.push(path);
    }
    print(|out| written.iter().try_for_each(|path| writeln!(out, "{}", path.display())))?;
    Ok(ExitCode::SUCCESS)
}

/// The examples arrive as running text under "EXTRA", where their lines would be refilled.
fn with_examples_section(roff: &str) -> String {
    let section = ".SH EXAMPLES\n.nf\n";
    roff.replace(".SH EXTRA\nExamples:\n", section).replace(".SH EXTRA\nExample:\n", section)
}
