//! Sends, receives and probes.

use std::ffi::c_int;

use crate::arg::Arg;
use crate::intercept::{Call, intercept};
use crate::library::ANY_TAG;
use crate::recorder::Recorder;
use crate::requests::{Message, Mode, Request};

intercept! { Recorded:
    Send Rsend => |call| send(call, Mode::Send);
    Ssend => |call| send(call, Mode::Synchronous);
    Bsend => |call| send(call, Mode::Buffered);
    Recv => receive;
    Isend Irsend => |call| post(call, Mode::Send);
    Issend => |call| post(call, Mode::Synchronous);
    Ibsend => |call| post(call, Mode::Buffered);
    Irecv => |call| post(call, Mode::Receive);
    Send_init Rsend_init => |call| prepare(call, Mode::Send);
    Ssend_init => |call| prepare(call, Mode::Synchronous);
    Bsend_init => |call| prepare(call, Mode::Buffered);
    Recv_init => |call| prepare(call, Mode::Receive);
    Start => |call| start(call, 1, call.args[0]);
    Startall => |call| start(call, call.args[0].count(), call.args[1]);
    Sendrecv => |call| exchange(call, 10);
    Sendrecv_replace => |call| exchange(call, 7);
    Probe => |call| probe(call, Probe { flag: None, message: None, status: 3 });
    Iprobe => |call| probe(call, Probe { flag: Some(3), message: None, status: 4 });
    Mprobe => |call| probe(call, Probe { flag: None, message: Some(3), status: 4 });
    Improbe => |call| probe(call, Probe { flag: Some(3), message: Some(4), status: 5 });
    Mrecv => |call| receive_claimed(call, None);
    Imrecv => |call| receive_claimed(call, Some(call.args[4]));
    Buffer_detach Buffer_detach_c => detach;
}

/// The message that a call's arguments describe. The outer `None` is for a communicator that is
/// not covered, and the inner one for `MPI_PROC_NULL`.
fn described(recorder: &Recorder, call: &Call, mode: Mode, comm: Arg) -> Option<Option<Message>> {
    let [_buffer, count, datatype, peer, tag, ..] = *call.args;
    let bytes = call.library.bytes(count.int(), datatype);
    message(recorder, mode, [peer.int(), tag.int()], bytes, comm)
}

/// The same for the message that a status describes.
fn matched(recorder: &Recorder, status: Arg, comm: Arg) -> Option<Option<Message>> {
    let status = recorder.library.abi.read_status(status, 0);
    message(recorder, Mode::Receive, [status.source, status.tag], status.bytes, comm)
}

fn message(
    recorder: &Recorder,
    mode: Mode,
    [peer, tag]: [c_int; 2],
    bytes: u64,
    comm: Arg,
) -> Option<Option<Message>> {
    let abi = &recorder.library.abi;
    if peer == abi.null_process {
        return Some(None);
    }
    let comm = recorder.communicators.get(abi.handle(comm))?.clone();
    let peer = if peer == abi.any_source { None } else { Some(comm.groups.world_rank(peer)?) };
    Some(Some(Message { mode, peer, bytes, tag: (tag != ANY_TAG).then_some(tag as u32), comm }))
}

fn send(call: &Call, mode: Mode) -> c_int {
    call.record(|recorder| {
        if let Some(message) = described(recorder, call, mode, call.args[5])? {
            recorder.transfer(&message);
        }
        Some(())
    })
}

fn receive(call: &mut Call) -> c_int {
    call.with_statuses(6, 1, |call, status| {
        call.record(|recorder| {
            if let Some(message) = matched(recorder, status, call.args[5])? {
                recorder.transfer(&message);
            }
            Some(())
        })
    })
}

fn post(call: &Call, mode: Mode) -> c_int {
    call.record(|recorder| {
        let message = described(recorder, call, mode, call.args[5])?;
        post_at(recorder, call.args[6], message);
        Some(())
    })
}

fn post_at(recorder: &mut Recorder, place: Arg, message: Option<Message>) {
    let request =
        message.map_or(Request::Silent, |message| Request::Posted(recorder.post(message)));
    recorder.track(place, request);
}

fn prepare(call: &Call, mode: Mode) -> c_int {
    call.record(|recorder| {
        let message = described(recorder, call, mode, call.args[5])?;
        let handle = call.library.abi.read_handle(call.args[6], 0);
        recorder.requests.persistent.insert(handle, message);
        Some(())
    })
}

fn start(call: &Call, count: usize, requests: Arg) -> c_int {
    let abi = &call.library.abi;
    abi.with_handles(requests, count, |before| {
        call.record(|recorder| {
            let mut covered = true;
            for (index, handle) in before.iter().enumerate() {
                let Some(message) = recorder.requests.persistent.remove(handle) else {
                    covered = false;
                    continue;
                };
                // Open MPI changes the handle if the previous message is still on its way.
                let handle = abi.read_handle(requests, index);
                recorder.requests.persistent.insert(handle, message.clone());
                post_at(recorder, abi.handle_place(requests, index), message);
            }
            covered.then_some(())
        })
    })
}

/// The communicator is argument `comm`, and the status follows it.
fn exchange(call: &mut Call, comm: usize) -> c_int {
    call.with_statuses(comm + 1, 1, |call, status| {
        call.record(|recorder| {
            let received = matched(recorder, status, call.args[comm])?;
            let sent = described(recorder, call, Mode::Send, call.args[comm])?;
            received.into_iter().chain(sent).for_each(|message| recorder.post_for_wait(message));
            recorder.wait();
            Some(())
        })
    })
}

/// Which arguments of a probe hold its results.
struct Probe {
    flag: Option<usize>,
    message: Option<usize>,
    status: usize,
}

/// A matched probe takes its message out of the queue, so it posts the receive too. That keeps the
/// order in which messages are matched.
fn probe(call: &mut Call, probe: Probe) -> c_int {
    call.with_statuses(probe.status, 1, |call, status| {
        call.record(|recorder| {
            if probe.flag.is_some_and(|flag| call.args[flag].read_int(0) == 0) {
                recorder.timeline.poll_failed();
                return Some(());
            }
            let Some(found) = matched(recorder, status, call.args[2])? else { return Some(()) };
            let fields = [found.peer?.into(), found.tag?.into(), found.comm.id];
            recorder.timeline.poll_succeeded();
            recorder.line().word("probe").numbers(fields).end();
            if let Some(message) = probe.message {
                let id = recorder.post(found).id;
                let handle = call.library.abi.read_handle(call.args[message], 0);
                recorder.requests.claimed.insert(handle, id);
            }
            Some(())
        })
    })
}

fn receive_claimed(call: &Call, request: Option<Arg>) -> c_int {
    let abi = &call.library.abi;
    let message = abi.read_handle(call.args[3], 0);
    call.record(|recorder| {
        let claimed = if message == abi.null_process_message {
            Request::Silent
        } else {
            Request::Fixed(recorder.requests.claimed.remove(&message)?)
        };
        match request {
            Some(place) => recorder.track(place, claimed),
            None => {
                recorder.complete(claimed, None);
                recorder.wait();
            }
        }
        Some(())
    })
}

/// It blocks until the buffered messages have left.
fn detach(call: &mut Call) -> c_int {
    call.record(|recorder| {
        recorder.other(call.name);
        Some(())
    })
}
