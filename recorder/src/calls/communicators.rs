//! Making and freeing communicators. The numbers are the index of the new one among the arguments.

use std::ffi::c_int;

use crate::arg::{Arg, Function, MOST_ARGS};
use crate::communicators::Groups;
use crate::intercept::{Call, intercept, recorder};
use crate::library::SUCCESS;

intercept! { Recorded:
    Comm_dup => |call| derive(call, 1, None);
    Comm_dup_with_info Comm_create Cart_sub Intercomm_merge => |call| derive(call, 2, None);
    Comm_split => |call| derive(call, 3, None);
    Comm_split_type => |call| derive(call, 4, None);
    Cart_create Graph_create => |call| derive(call, 5, None);
    Dist_graph_create => |call| derive(call, 8, None);
    Dist_graph_create_adjacent => |call| derive(call, 9, None);
    Comm_idup => |call| derive(call, 1, Some(call.args[2]));
    Comm_idup_with_info => |call| derive(call, 2, Some(call.args[3]));
    Comm_create_group => |call| make_alone(call, 3);
    Comm_create_from_group => |call| make_alone(call, 4);
    Intercomm_create => |call| make_alone(call, 5);
    Intercomm_create_from_groups => |call| make_alone(call, 7);
}

// Libraries free their own communicators in the callbacks that freeing another one runs.
intercept! { Always:
    Comm_free Comm_disconnect => free;
}

/// For calls that are collective over a parent, which is their first argument.
fn derive(call: &Call, new: usize, request: Option<Arg>) -> c_int {
    let abi = &call.library.abi;
    call.record(|recorder| {
        let (parent, new) = (abi.handle(call.args[0]), abi.read_handle(call.args[new], 0));
        let origin = recorder.communicators.next_child(parent)?;
        let parent = recorder.communicators.get(parent)?.clone();
        recorder.collective("barrier", parent.id, request).end();
        if new != abi.null_comm {
            // A duplicate may not be asked anything until its request is complete.
            let groups =
                if request.is_some() { parent.groups } else { Groups::of(call.library, new)? };
            recorder.declare(new, origin, groups);
        }
        Some(())
    })
}

/// For calls that are collective over the new communicator.
fn make_alone(call: &Call, new: usize) -> c_int {
    call.record(|recorder| {
        let new = call.library.abi.read_handle(call.args[new], 0);
        if new != call.library.abi.null_comm {
            let id = recorder.declare_made_alone(new)?;
            recorder.collective("barrier", id, None).end();
        }
        Some(())
    })
}

fn free(next: Function, args: &[Arg; MOST_ARGS]) -> c_int {
    let known = recorder().as_ref().and_then(|recorder| {
        let handle = recorder.library.abi.read_handle(args[0], 0);
        Some((handle, recorder.communicators.get(handle)?.id))
    });
    let code = next.call(*args);
    if let (SUCCESS, Some((handle, id)), Some(recorder)) = (code, known, &mut *recorder()) {
        recorder.communicators.forget(handle, id);
    }
    code
}
