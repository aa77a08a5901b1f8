//! Saving what can be saved when a run is ended from outside, or by an error.

use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// A rescue that prints to a pipe which nobody reads must not keep the process alive.
const PATIENCE: Duration = Duration::from_secs(2);

type Action = Box<dyn FnOnce() + Send>;

static ACTION: Mutex<Option<Action>> = Mutex::new(None);

fn action() -> MutexGuard<'static, Option<Action>> {
    ACTION.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes a write past `ulimit -f` an error like any other full disk, instead of a core dump.
pub fn survive_file_size_limit() {
    // Without the handler, things are only as they were.
    let _ = signal_hook::flag::register(SIGXFSZ, Arc::default());
}

/// Something to do on Ctrl-C or SIGTERM, or when this is dropped, unless it was dismissed.
/// There is one at a time.
pub struct Rescue(());

impl Rescue {
    pub fn new(rescue: impl FnOnce() + Send + 'static) -> Rescue {
        static WATCHING: Once = Once::new();
        WATCHING.call_once(watch);
        *action() = Some(Box::new(rescue));
        Rescue(())
    }

    pub fn dismiss(self) {
        action().take();
    }
}

impl Drop for Rescue {
    fn drop(&mut self) {
        if let Some(rescue) = action().take() {
            rescue();
        }
    }
}

/// A thread of its own does the work, since the main one may be waiting for a rank that is dead.
fn watch() {
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) else { return };
    thread::spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        let (done, wait) = mpsc::channel();
        thread::spawn(move || {
            let mut action = action();
            if let Some(rescue) = action.take() {
                rescue();
            }
            // The lock is kept, so that the main thread cannot go on to report a success.
            std::mem::forget(action);
            done.send(())
        });
        let _ = wait.recv_timeout(PATIENCE);
        // Dying of the signal, rather than exiting, also stops a shell loop that started this.
        let _ = emulate_default_handler(signal);
    });
}
