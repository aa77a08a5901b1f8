//! Waits, tests, and the other ends of a request.

use std::ffi::c_int;
use std::mem;

use crate::arg::Arg;
use crate::handle::Handle;
use crate::intercept::{Call, intercept};
use crate::library::{Status, UNDEFINED};
use crate::recorder::Recorder;
use crate::requests::Request;

intercept! { Recorded:
    Wait => |call| complete(call, Shape::One, None, 1);
    Test => |call| complete(call, Shape::One, Some(1), 2);
    Waitall => |call| complete(call, Shape::All, None, 2);
    Testall => |call| complete(call, Shape::All, Some(2), 3);
    Waitany => |call| complete(call, Shape::Any, None, 3);
    Testany => |call| complete(call, Shape::Any, Some(3), 4);
    Waitsome Testsome => |call| complete(call, Shape::Some, None, 4);
    Request_get_status => look;
    Cancel => cancel;
    Request_free => free;
}

/// Which of its requests a call completes.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    One,
    All,
    Any,
    Some,
}

/// `flag` and `statuses` say which arguments those are.
fn complete(call: &mut Call, shape: Shape, flag: Option<usize>, statuses: usize) -> c_int {
    let abi = &call.library.abi;
    let [first, second, result, indices, ..] = *call.args;
    let (count, requests) = if shape == Shape::One { (1, first) } else { (first.count(), second) };
    let status_count = if shape == Shape::Any { 1 } else { count };
    call.with_statuses(statuses, status_count, |call, statuses| {
        abi.with_handles(requests, count, |before| {
            call.record_outcome(|recorder, succeeded| {
                let mut ends = Ends { recorder, before, requests, has_unknown: false };
                if !succeeded {
                    let ended =
                        (0..count).filter(|&at| abi.read_handle(requests, at) != before[at]);
                    ended.for_each(|index| ends.add(index, None));
                    recorder.wait();
                    return None;
                }
                let found_nothing = flag.is_some_and(|flag| call.args[flag].read_int(0) == 0)
                    || shape == Shape::Some && count > 0 && result.read_int(0) == 0;
                if found_nothing {
                    recorder.timeline.poll_failed();
                    return Some(());
                }
                let mut add = |index, nth| ends.add(index, Some(abi.read_status(statuses, nth)));
                match shape {
                    Shape::One | Shape::All => (0..count).for_each(|index| add(index, index)),
                    _ if result.read_int(0) == UNDEFINED => {}
                    Shape::Any => add(result.read_int(0) as usize, 0),
                    Shape::Some => (0..result.read_int(0) as usize)
                        .for_each(|nth| add(indices.read_int(nth) as usize, nth)),
                }
                ends.write(call.name);
                Some(())
            })
        })
    })
}

/// The requests that one call has completed.
struct Ends<'a> {
    recorder: &'a mut Recorder,
    before: &'a [Handle],
    requests: Arg,
    /// Whether one of them came from a call that is not covered.
    has_unknown: bool,
}

impl Ends<'_> {
    fn add(&mut self, index: usize, status: Option<Status>) {
        let (abi, recorder) = (&self.recorder.library.abi, &mut *self.recorder);
        let Some(&handle) = self.before.get(index).filter(|&&handle| handle != abi.null_request)
        else {
            return;
        };
        match recorder.requests.take(handle, abi.handle_place(self.requests, index)) {
            Some(request) => recorder.complete(request, status),
            None => self.has_unknown |= !recorder.requests.persistent.contains_key(&handle),
        }
    }

    fn write(self, name: &str) {
        if !self.recorder.wait() && self.has_unknown {
            self.recorder.timeline.poll_succeeded();
            self.recorder.other(name);
        }
    }
}

/// A test that leaves the request in place. The program may act on it, so it is the wait.
fn look(call: &mut Call) -> c_int {
    let [request, flag, ..] = *call.args;
    call.with_statuses(2, 1, |call, status| {
        let abi = &call.library.abi;
        call.record(|recorder| {
            if flag.read_int(0) == 0 {
                recorder.timeline.poll_failed();
            } else if let Some(request) = recorder.requests.get_mut(abi.handle(request)) {
                let request = mem::replace(request, Request::Silent);
                recorder.complete(request, Some(abi.read_status(status, 0)));
                recorder.wait();
            }
            Some(())
        })
    })
}

/// Only the request's status will tell whether it worked.
fn cancel(call: &mut Call) -> c_int {
    let handle = call.library.abi.read_handle(call.args[0], 0);
    call.record(|recorder| {
        if let Some(Request::Posted(posted)) = recorder.requests.get_mut(handle) {
            posted.cancelling = true;
        }
        Some(())
    })
}

fn free(call: &mut Call) -> c_int {
    let place = call.args[0];
    let handle = call.library.abi.read_handle(place, 0);
    // This is the last chance to learn what it matched, or that it was cancelled.
    let is_unsettled = crate::intercept::recorder().as_mut().is_some_and(|recorder| {
        matches!(recorder.requests.get_mut(handle),
            Some(Request::Posted(posted)) if posted.cancelling || posted.message.wildcards() > 0)
    });
    let status = is_unsettled.then(|| call.library.peek(handle)).flatten();
    call.record(|recorder| {
        recorder.requests.persistent.remove(&handle);
        let request = recorder.requests.take(handle, place);
        if let Some(id) = request.and_then(|request| recorder.settle(request, status)) {
            recorder.line().word("free").number(id).end();
        }
        Some(())
    })
}
