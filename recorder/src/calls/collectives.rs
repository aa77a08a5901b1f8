//! Collectives. Only arguments that are significant on this rank are read.

use std::ffi::c_int;

use crate::arg::Arg;
use crate::communicators::Groups;
use crate::file::Text;
use crate::intercept::{Call, intercept};

/// A row has the blocking function and the non-blocking one, the operation, the index of the
/// communicator among the arguments, and what writes the remaining fields.
macro_rules! collectives {
    ($($blocking:ident $immediate:ident $name:literal $comm:literal $fields:expr;)+) => {
        intercept! { Recorded: $(
            $blocking => |call| record(call, $name, $comm, None, $fields);
            $immediate => |call| record(call, $name, $comm, Some(call.args[$comm + 1]), $fields);
        )+}
    };
}

collectives! {
    Barrier Ibarrier "barrier" 0 |_| {};
    Bcast Ibcast "bcast" 4 |line| line.block(1).root(3);
    Reduce Ireduce "reduce" 6 |line| line.block(2).root(5);
    Allreduce Iallreduce "allreduce" 5 |line| _ = line.block(2);
    Scan Iscan "scan" 5 |line| _ = line.block(2);
    Exscan Iexscan "exscan" 5 |line| _ = line.block(2);
    Gather Igather "gather" 7 |line| line.block(if line.is_root(6) { 4 } else { 1 }).root(6);
    Scatter Iscatter "scatter" 7 |line| line.block(if line.is_root(6) { 1 } else { 4 }).root(6);
    Allgather Iallgather "allgather" 6 |line| _ = line.block(4);
    Alltoall Ialltoall "alltoall" 6 |line| _ = line.block(4);
    Gatherv Igatherv "gatherv" 8 |line| line.rooted_blocks(1, 4, 6);
    Scatterv Iscatterv "scatterv" 8 |line| line.rooted_blocks(5, 1, 3);
    Allgatherv Iallgatherv "allgatherv" 7 |line| line.blocks(4, 6);
    Reduce_scatter Ireduce_scatter "reduce_scatter" 5 |line| line.blocks(2, 3);
    Reduce_scatter_block Ireduce_scatter_block "reduce_scatter" 5 |line| line.equal_blocks(2);
    Alltoallv Ialltoallv "alltoallv" 8 |line| line.blocks(line.sent(), line.sent() + 2);
    Alltoallw Ialltoallw "alltoallv" 8 |line| line.typed_blocks(line.sent(), line.sent() + 2);
}

fn record(
    call: &Call,
    name: &str,
    comm: usize,
    request: Option<Arg>,
    fields: fn(&mut Line),
) -> c_int {
    call.record(|recorder| {
        let comm = recorder.communicators.get(call.library.abi.handle(call.args[comm]));
        let comm = comm.filter(|comm| !comm.groups.is_inter())?.clone();
        let text = recorder.collective(name, comm.id, request);
        fields(&mut Line { call, groups: &comm.groups, text });
        text.end();
        Some(())
    })
}

/// The fields after the communicator. Its methods take the indices of arguments.
struct Line<'a> {
    call: &'a Call<'a>,
    groups: &'a Groups,
    text: &'a mut Text,
}

/// The index of the root in `MPI_Gatherv` and `MPI_Scatterv`.
const VECTOR_ROOT: usize = 7;

impl Line<'_> {
    fn is_root(&self, root: usize) -> bool {
        self.call.args[root].count() == self.groups.rank
    }

    /// The counts that an all-to-all sends: in place, those that it receives.
    fn sent(&self) -> usize {
        if self.call.args[0] == self.call.library.abi.in_place { 5 } else { 1 }
    }

    fn root(&mut self, root: usize) {
        self.text.numbers(self.groups.world_rank(self.call.args[root].int()).map(u64::from));
    }

    /// The bytes of a count and the datatype that follows it.
    fn block(&mut self, count: usize) -> &mut Self {
        let args = &self.call.args;
        self.text.number(self.call.library.bytes(args[count].int(), args[count + 1]));
        self
    }

    fn equal_blocks(&mut self, count: usize) {
        self.groups.members.iter().for_each(|_| _ = self.block(count));
    }

    fn block_of(&mut self, member: usize, counts: usize, datatype: Arg) {
        let count = self.call.args[counts].read_int(member);
        self.text.number(self.call.library.bytes(count, datatype));
    }

    fn blocks(&mut self, counts: usize, datatype: usize) {
        for member in 0..self.groups.members.len() {
            self.block_of(member, counts, self.call.args[datatype]);
        }
    }

    fn typed_blocks(&mut self, counts: usize, datatypes: usize) {
        for member in 0..self.groups.members.len() {
            let datatype = self.call.library.abi.read_handle(self.call.args[datatypes], member);
            self.block_of(member, counts, Arg(datatype.0));
        }
    }

    /// The root's own block is read from its list, which holds in place too.
    fn rooted_blocks(&mut self, own_count: usize, counts: usize, datatype: usize) {
        if self.is_root(VECTOR_ROOT) {
            self.block_of(self.groups.rank, counts, self.call.args[datatype]);
            self.root(VECTOR_ROOT);
            self.blocks(counts, datatype);
        } else {
            self.block(own_count).root(VECTOR_ROOT);
        }
    }
}
