//! The way from an exported symbol to its handler, and on to the MPI library.

use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use crate::arg::{Arg, Function, MOST_ARGS, with_room};
use crate::library::{Library, SUCCESS, StatusRoom};
use crate::recorder::Recorder;
use crate::system;

/// `MPI_ERR_OTHER` in Open MPI, and an error in any library.
const NO_SUCH_FUNCTION: c_int = 16;

/// Set once recording has begun.
pub static LIBRARY: OnceLock<Library> = OnceLock::new();
static RECORDER: Mutex<Option<Recorder>> = Mutex::new(None);

thread_local! {
    /// Whether this thread is in a recorded call.
    pub static INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// It is never held while a call of the program runs, so threads may wait for each other in MPI.
pub fn recorder() -> MutexGuard<'static, Option<Recorder>> {
    RECORDER.lock().unwrap_or_else(PoisonError::into_inner)
}

pub enum Handler {
    /// For the outermost call of a thread, in a process that records.
    Recorded(fn(&mut Call) -> c_int),
    /// For every call. Those that it makes in turn count as outermost.
    Always(fn(Function, &[Arg; MOST_ARGS]) -> c_int),
}

/// One exported function.
pub struct Entry {
    pub name: &'static str,
    /// The name that it is exported under, and a zero.
    pub symbol: &'static str,
    pub handler: Handler,
    /// The next of the same name, so that other profiling tools still see the call.
    pub next: OnceLock<Option<Function>>,
}

impl Entry {
    #[inline(never)]
    pub fn enter(&self, args: &mut [Arg; MOST_ARGS]) -> c_int {
        let Some(next) = *self.next.get_or_init(|| self.find_next()) else {
            return NO_SUCH_FUNCTION;
        };
        match (&self.handler, LIBRARY.get()) {
            (Handler::Always(handler), _) => handler(next, args),
            (Handler::Recorded(handler), Some(library)) if !INSIDE.replace(true) => {
                let code = handler(&mut Call { name: self.name, args, library, next });
                INSIDE.set(false);
                code
            }
            _ => next.call(*args),
        }
    }

    fn find_next(&self) -> Option<Function> {
        let symbol = CStr::from_bytes_with_nul(self.symbol.as_bytes()).ok()?;
        let next = system::next_function(symbol).map(Function::at);
        if next.is_none() {
            system::complain(&format!("{} was called, and no library defines it", self.name));
        }
        next
    }
}

pub struct Call<'a> {
    pub name: &'static str,
    pub args: &'a mut [Arg; MOST_ARGS],
    pub library: &'static Library,
    next: Function,
}

impl Call<'_> {
    /// Makes the call, and lets `describe` write it down. It is uncovered if it fails, as its
    /// arguments may then be invalid, or if `describe` gives `None`.
    pub fn record(&self, describe: impl FnOnce(&mut Recorder) -> Option<()>) -> c_int {
        self.record_outcome(|recorder, succeeded| succeeded.then(|| describe(recorder))?)
    }

    /// The same, but `describe` also sees a call that failed.
    pub fn record_outcome(
        &self,
        describe: impl FnOnce(&mut Recorder, bool) -> Option<()>,
    ) -> c_int {
        let start = system::now();
        let code = self.next.call(*self.args);
        let end = system::now();
        if let Some(recorder) = &mut *recorder() {
            recorder.enter(start, end);
            if describe(recorder, code == SUCCESS).is_none() {
                recorder.uncovered(self.name);
            }
            recorder.leave();
        }
        code
    }

    /// Runs `work` with argument `index` pointing at `count` statuses, even if the program
    /// ignores them.
    pub fn with_statuses(
        &mut self,
        index: usize,
        count: usize,
        work: impl FnOnce(&Call, Arg) -> c_int,
    ) -> c_int {
        let is_ignored = self.args[index] == self.library.abi.ignored_status;
        with_room::<StatusRoom, _>(if is_ignored { count } else { 0 }, |room| {
            if is_ignored {
                self.args[index] = Arg::pointing_at(room);
            }
            work(self, self.args[index])
        })
    }
}

/// Exports functions, by their names without `MPI_`, as in `Send Rsend => handler;`.
macro_rules! intercept {
    ($kind:ident: $($($name:ident)+ => $handler:expr;)+) => {$(
        const _: () = {
            use $crate::intercept::Handler;
            const HANDLER: Handler = Handler::$kind($handler);
            $(
                intercept!(@export "MPI_" $name: a b c d e f g h i j k l m);
                intercept!(@export "PMPI_" $name: a b c d e f g h i j k l m);
            )+
        };
    )+};
    (@export $prefix:literal $name:ident: $($arg:ident)+) => {
        const _: () = {
            static ENTRY: $crate::intercept::Entry = $crate::intercept::Entry {
                name: concat!("MPI_", stringify!($name)),
                symbol: concat!($prefix, stringify!($name), "\0"),
                handler: HANDLER,
                next: std::sync::OnceLock::new(),
            };

            #[unsafe(export_name = concat!($prefix, stringify!($name)))]
            extern "C" fn exported($($arg: $crate::arg::Arg),+) -> std::ffi::c_int {
                ENTRY.enter(&mut [$($arg),+])
            }
        };
    };
}
pub(crate) use intercept;
