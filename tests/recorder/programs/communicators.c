/* Communicators made in every way, each used once. For four ranks. */
#include "expect.h"

/* Sends to a rank of comm, which has the given world rank, and receives the same from it. */
static void exchange(MPI_Comm comm, int peer, int world_peer) {
    int value = rank;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, peer, 0, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
    CHECK(value == world_peer);
    expect("irecv %d 4 0 $c +a\nisend %d 4 0 $c +b\nwait $a $b", world_peer, world_peer);
}

static void use_whole(MPI_Comm comm) {
    expect("barrier 0\ncomm +c 0 1 2 3");
    exchange(comm, rank ^ 1, rank ^ 1);
    MPI_Comm_free(&comm);
}

/* MPI_Finalize runs this, as it does the clean-up of many libraries. */
static int farewell(MPI_Comm comm, int key, void *value, void *state) {
    expect("barrier 0");
    return MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
    MPI_Comm world = MPI_COMM_WORLD, comm, half, inter, twins[2];
    MPI_Request requests[2];
    MPI_Init(&argc, &argv);
    begin(argc, argv);
    int partner = rank ^ 1, one = 1, key;

    MPI_Comm_dup(world, &comm);
    use_whole(comm);
    MPI_Comm_dup_with_info(world, MPI_INFO_NULL, &comm);
    use_whole(comm);
    MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &comm);
    use_whole(comm);
    MPI_Graph_create(world, 4, (int[]){1, 2, 3, 4}, (int[]){1, 0, 3, 2}, 0, &comm);
    use_whole(comm);
    MPI_Dist_graph_create(world, 1, &rank, &one, &partner, &one, MPI_INFO_NULL, 0, &comm);
    use_whole(comm);
    MPI_Dist_graph_create_adjacent(world, 1, &partner, &one, 1, &partner, &one, MPI_INFO_NULL, 0, &comm);
    use_whole(comm);

    MPI_Cart_create(world, 2, (int[]){2, 2}, (int[]){0, 0}, 0, &comm);
    expect("barrier 0\ncomm +grid 0 1 2 3");
    MPI_Cart_sub(comm, (int[]){1, 0}, &half);
    expect("barrier $grid\ncomm +c %d %d", rank % 2, rank % 2 + 2);
    exchange(half, 1 - rank / 2, rank ^ 2);

    /* Two with the same members, which half of the ranks start in the other order. */
    for (int turn = 0; turn < 2; turn++) {
        int i = (turn + rank) % 2;
        MPI_Comm_idup(i ? comm : world, &twins[i], &requests[i]);
        expect("ibarrier %s +r%d\ncomm +twin%d 0 1 2 3", i ? "$grid" : "0", i, i);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    expect("wait $r0 $r1");
    for (int i = 0; i < 2; i++) {
        MPI_Bcast(&key, i, MPI_INT, 0, twins[i]);
        expect("bcast $twin%d %d 0", i, 4 * i);
    }

    /* Ranks 1 and 2 are left out of these, and must still agree on the next. */
    MPI_Group all, ends;
    MPI_Comm_group(world, &all);
    MPI_Group_incl(all, 2, (int[]){3, 0}, &ends);
    MPI_Comm_create(world, ends, &comm);
    expect("barrier 0");
    if (comm != MPI_COMM_NULL) {
        expect("comm +c 3 0");
        exchange(comm, rank / 3, 3 - rank);
        for (int again = 0; again < 2; again++) {
            MPI_Comm_create_group(world, ends, 5, &comm);
            expect("comm +c 3 0\nbarrier $c");
            exchange(comm, rank / 3, 3 - rank);
        }
    }
    MPI_Comm_dup(world, &comm);
    use_whole(comm);

    MPI_Intercomm_create(half, 0, world, 1 - rank % 2, 7, &inter);
    expect("comm +c 0 2 1 3\nbarrier $c");
    exchange(inter, rank / 2, partner);
    MPI_Intercomm_merge(inter, 1 - rank % 2, &comm);
    expect("barrier $c\ncomm +c 1 3 0 2");
    exchange(comm, rank / 2 + 2 * (rank % 2), partner);

    MPI_Allreduce(&one, &key, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    expect("allreduce $self 4");

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, farewell, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    return MPI_Finalize();
}
