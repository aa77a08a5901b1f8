//! The commands that the manual and `--help` show are run, so that they cannot go stale.
//!
//! A command is what follows the word `wormcal`, up to a shell operator or a comment, on a line of
//! an `sh` or `console` block in README.md or docs/*.md, or among the examples of a `--help`.
//! Each page's commands run in order, in a folder of their own that `sandbox` fills. Those that
//! would measure this machine or launch a program are only parsed; `tests/live` runs their like.

mod sandbox;
mod shown;
#[allow(dead_code, reason = "the other test programs use the rest")]
#[path = "../suite/support.rs"]
mod support;

use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;

use itertools::Itertools;
use rayon::prelude::*;

use sandbox::Sandbox;
use shown::Shown;

/// What went wrong with each of these commands, run in order.
fn failures(source: &str, commands: &[Shown]) -> Vec<String> {
    let sandbox = Sandbox::new();
    let failure = |shown: &Shown| {
        let words = std::iter::once("wormcal").chain(shown.arguments.iter().map(String::as_str));
        if let Err(error) = wormcal::cli::command().try_get_matches_from(words) {
            return error.use_stderr().then(|| error.to_string());
        }
        if shown.measures() {
            return None;
        }
        let output = sandbox.command(shown).output().unwrap();
        if let Some(name) = &shown.redirect {
            fs::write(sandbox.path().join(name), &output.stdout).unwrap();
        }
        (!shown.may_end_with(output.status))
            .then(|| format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr)))
    };
    let described = |shown: &Shown| Some(format!("{source}: {shown}\n{}", failure(shown)?));
    commands.iter().filter_map(described).collect()
}

fn assert_none(failures: Vec<String>) {
    let hint = "A new input file needs a stand-in in tests/manual/sandbox.rs.";
    assert!(failures.is_empty(), "{}\n{hint}", failures.join("\n"));
}

/// A command's name, and the examples that open the text after its options.
fn examples_of(command: &clap::Command) -> (String, Vec<Shown>) {
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let first_paragraph = help.split("\n\n").next().unwrap_or_default();
    (command.get_name().to_owned(), shown::in_script(first_paragraph))
}

fn examples() -> Vec<(String, Vec<Shown>)> {
    wormcal::cli::command().get_subcommands().map(examples_of).collect()
}

#[test]
fn the_commands_in_the_manual_work() {
    let docs = fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    let pages = pages
        .chain(["README.md".into()])
        .map(|path| {
            (path.display().to_string(), shown::in_page(&fs::read_to_string(path).unwrap()))
        })
        .collect_vec();
    assert!(pages.iter().filter(|page| !page.1.is_empty()).count() >= 7);
    assert_none(pages.par_iter().flat_map(|(name, commands)| failures(name, commands)).collect());
}

#[test]
fn each_command_has_examples_in_its_help_and_they_work() {
    let mut examples = examples();
    for (name, commands) in &examples {
        assert!(commands.iter().any(|shown| shown.arguments[0] == *name), "{name} has no example");
    }
    examples.push(examples_of(&wormcal::cli::command()));
    assert_none(
        examples.par_iter().flat_map(|(name, commands)| failures(name, commands)).collect(),
    );
}

#[test]
fn no_command_minds_closed_pipes_and_each_reports_a_full_disk() {
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    let full = || Stdio::from(File::options().write(true).open("/dev/full").unwrap());
    examples().par_iter().for_each(|(name, commands)| {
        let Some(shown) = commands.iter().find(|shown| !shown.measures()) else { return };
        let status = Sandbox::new().command(shown).stdout(closed()).stderr(closed()).status();
        assert!(shown.may_end_with(status.unwrap()), "{shown}");

        // The error cannot be told either, and still decides the exit status.
        let status = Sandbox::new().command(shown).stdout(full()).stderr(full()).status();
        assert_eq!(status.unwrap().code(), Some(2), "{name}");
    });
    // Of a program that makes no MPI call, there is no trace.
    let trace = &shown::in_script("wormcal trace -- true")[0];
    let status = Sandbox::new().command(trace).stdout(closed()).stderr(closed()).status();
    assert_eq!(status.unwrap().code(), Some(2));
}

#[test]
fn help_files_cover_every_command() {
    let share = tempfile::tempdir().unwrap();
    support::stdout(support::wormcal("help-files").arg(share.path()));
    let read = |name: &str| fs::read_to_string(share.path().join(Path::new(name))).unwrap();
    for (name, _) in examples() {
        assert!(read(&format!("man/man1/wormcal-{name}.1")).contains(".SH EXAMPLES"), "{name}");
        for completions in [
            "bash-completion/completions/wormcal",
            "zsh/site-functions/_wormcal",
            "fish/vendor_completions.d/wormcal.fish",
        ] {
            assert!(read(completions).contains(&name), "{name} in {completions}");
        }
    }
}
