//! Progress on standard error, and measurements to disk.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::Result;
use crate::measure::Recorder;
use crate::measurements::Series;
use crate::run_folder::Recording;

const STEPS: u64 = 1000;
/// Drawing happens between samples, so it should be rare.
const DRAWS_PER_SECOND: u8 = 5;

pub struct Console {
    recording: Option<Recording>,
    bar: ProgressBar,
    step: String,
}

impl Console {
    pub fn new(recording: Option<Recording>) -> Console {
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

impl Recorder for Console {
    fn record(&mut self, series: &Series) -> Result<()> {
        self.recording.as_mut().map_or(Ok(()), |recording| recording.append(series))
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
