//! Calls that move data and that a trace cannot describe. They are timed and counted.

use std::ffi::c_int;

use crate::intercept::{Call, intercept};

intercept! { Recorded:
    // One-sided communication.
    Accumulate Accumulate_c Compare_and_swap Fetch_and_op Get Get_accumulate Get_accumulate_c Get_c
    Put Put_c Raccumulate Raccumulate_c Rget Rget_accumulate Rget_accumulate_c Rget_c Rput Rput_c
    Win_allocate Win_allocate_c Win_allocate_shared Win_allocate_shared_c Win_complete Win_create
    Win_create_c Win_create_dynamic Win_fence Win_flush Win_flush_all Win_flush_local
    Win_flush_local_all Win_free Win_lock Win_lock_all Win_post Win_set_info Win_start Win_test
    Win_unlock Win_unlock_all Win_wait => uncovered;

    // Files.
    File_close File_delete File_get_position_shared File_iread File_iread_all File_iread_all_c
    File_iread_at File_iread_at_all File_iread_at_all_c File_iread_at_c File_iread_c
    File_iread_shared File_iread_shared_c File_iwrite File_iwrite_all File_iwrite_all_c
    File_iwrite_at File_iwrite_at_all File_iwrite_at_all_c File_iwrite_at_c File_iwrite_c
    File_iwrite_shared File_iwrite_shared_c File_open File_preallocate File_read File_read_all
    File_read_all_begin File_read_all_begin_c File_read_all_c File_read_all_end File_read_at
    File_read_at_all File_read_at_all_begin File_read_at_all_begin_c File_read_at_all_c
    File_read_at_all_end File_read_at_c File_read_c File_read_ordered File_read_ordered_begin
    File_read_ordered_begin_c File_read_ordered_c File_read_ordered_end File_read_shared
    File_read_shared_c File_seek_shared File_set_atomicity File_set_info File_set_size File_set_view
    File_sync File_write File_write_all File_write_all_begin File_write_all_begin_c File_write_all_c
    File_write_all_end File_write_at File_write_at_all File_write_at_all_begin
    File_write_at_all_begin_c File_write_at_all_c File_write_at_all_end File_write_at_c File_write_c
    File_write_ordered File_write_ordered_begin File_write_ordered_begin_c File_write_ordered_c
    File_write_ordered_end File_write_shared File_write_shared_c => uncovered;

    // Neighbourhood collectives.
    Ineighbor_allgather Ineighbor_allgather_c Ineighbor_allgatherv Ineighbor_allgatherv_c
    Ineighbor_alltoall Ineighbor_alltoall_c Ineighbor_alltoallv Ineighbor_alltoallv_c
    Ineighbor_alltoallw Ineighbor_alltoallw_c Neighbor_allgather Neighbor_allgather_c
    Neighbor_allgather_init Neighbor_allgather_init_c Neighbor_allgatherv Neighbor_allgatherv_c
    Neighbor_allgatherv_init Neighbor_allgatherv_init_c Neighbor_alltoall Neighbor_alltoall_c
    Neighbor_alltoall_init Neighbor_alltoall_init_c Neighbor_alltoallv Neighbor_alltoallv_c
    Neighbor_alltoallv_init Neighbor_alltoallv_init_c Neighbor_alltoallw Neighbor_alltoallw_c
    Neighbor_alltoallw_init Neighbor_alltoallw_init_c => uncovered;

    // Persistent collectives.
    Allgather_init Allgather_init_c Allgatherv_init Allgatherv_init_c Allreduce_init
    Allreduce_init_c Alltoall_init Alltoall_init_c Alltoallv_init Alltoallv_init_c Alltoallw_init
    Alltoallw_init_c Barrier_init Bcast_init Bcast_init_c Exscan_init Exscan_init_c Gather_init
    Gather_init_c Gatherv_init Gatherv_init_c Reduce_init Reduce_init_c Reduce_scatter_block_init
    Reduce_scatter_block_init_c Reduce_scatter_init Reduce_scatter_init_c Scan_init Scan_init_c
    Scatter_init Scatter_init_c Scatterv_init Scatterv_init_c => uncovered;

    // Partitioned and other point-to-point calls of MPI 4.
    Isendrecv Isendrecv_c Isendrecv_replace Isendrecv_replace_c Parrived Pready Pready_list
    Pready_range Precv_init Psend_init => uncovered;

    // Large counts.
    Allgather_c Allgatherv_c Allreduce_c Alltoall_c Alltoallv_c Alltoallw_c Bcast_c Bsend_c
    Bsend_init_c Exscan_c Gather_c Gatherv_c Iallgather_c Iallgatherv_c Iallreduce_c Ialltoall_c
    Ialltoallv_c Ialltoallw_c Ibcast_c Ibsend_c Iexscan_c Igather_c Igatherv_c Imrecv_c Irecv_c
    Ireduce_c Ireduce_scatter_block_c Ireduce_scatter_c Irsend_c Iscan_c Iscatter_c Iscatterv_c
    Isend_c Issend_c Mrecv_c Recv_c Recv_init_c Reduce_c Reduce_scatter_block_c Reduce_scatter_c
    Rsend_c Rsend_init_c Scan_c Scatter_c Scatterv_c Send_c Send_init_c Sendrecv_c
    Sendrecv_replace_c Ssend_c Ssend_init_c => uncovered;

    // Other jobs, and sessions.
    Comm_accept Comm_connect Comm_join Comm_spawn Comm_spawn_multiple Session_init => uncovered;
}

fn uncovered(call: &mut Call) -> c_int {
    call.record(|_| None)
}
