//! Progress on standard error, and measurements to disk.

use std::io::IsTerminal;
use std::path::Path;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::Result;
use crate::measure::Recorder;
use crate::measurements::Series;
use crate::run_folder::Recording;

const STEPS: u64 = 1000;
/// Drawing happens between samples, so it should be rare.
const DRAWS_PER_SECOND: u8 = 5;

pub struct Console<'a> {
    recording: Option<&'a mut Recording>,
    bar: ProgressBar,
    step: String,
}

impl<'a> Console<'a> {
    pub fn new(recording: Option<&'a mut Recording>) -> Self {
        let style = ProgressStyle::with_template("{msg:38} {bar:30} {percent:>3}%")
            .expect("the template is valid");
        let bar = ProgressBar::with_draw_target(
            Some(STEPS),
            ProgressDrawTarget::stderr_with_hz(DRAWS_PER_SECOND),
        );
        Console {
            recording,
            bar: bar.with_style(style).with_finish(ProgressFinish::AndClear),
            step: String::new(),
        }
    }
}

impl Recorder for Console<'_> {
    fn record(&mut self, series: &Series) -> Result<()> {
        self.recording.as_mut().map_or(Ok(()), |recording| recording.append(series))
    }

    fn doubt(&mut self, reason: Option<String>) -> Result<()> {
        self.recording.as_ref().map_or(Ok(()), |recording| recording.doubt(reason))
    }

    fn progress(&mut self, step: &str, done: f64) {
        if step != self.step {
            self.step = step.to_owned();
            self.bar.set_message(self.step.clone());
            // Launchers pass standard error through a pipe, where a bar cannot be drawn.
            if self.bar.is_hidden() {
                eprintln!("{step}");
            }
        }
        self.bar.set_position((done * STEPS as f64) as u64);
    }
}

/// Says where the measurements of a run that ends early are, and what to do with them.
pub fn point_to(folder: &Path) {
    // On a terminal, the bar or the echo of Ctrl-C is on this line.
    let start = if std::io::stderr().is_terminal() { "\n" } else { "" };
    let folder = crate::files::quoted(folder);
    eprintln!("{start}note: the measurements so far are kept; `wormcal fit {folder}` fits them");
}
