/* Every collective, blocking and not, with and without MPI_IN_PLACE. For 2 to 16 ranks.
 * Arguments that MPI ignores on a rank are invalid there. */
#include "expect.h"

static MPI_Comm comm;
static MPI_Request request;
static int out[4096], in[4096];

/* Calls both forms. The rest is the format and the values of the fields after the communicator. */
#define BOTH(blocking, immediate, arguments, name, format, ...) \
    blocking(UNPACK arguments comm); \
    expect(name " $r" format, __VA_ARGS__); \
    immediate(UNPACK arguments comm, &request); \
    MPI_Wait(&request, MPI_STATUS_IGNORE); \
    expect("i" name " $r +a" format "\nwait $a", __VA_ARGS__)
#define UNPACK(...) __VA_ARGS__,
#define IGNORED -1, MPI_DATATYPE_NULL

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    begin(argc, argv);
    comm = reversed();
    /* Rank 0 of comm is the root. Member i has a block of i + 1 ints. */
    int me = ranks - 1 - rank, root = ranks - 1, own = 4 * (me + 1);
    int counts[16], mine[16], sums[16], places[16], ones[16];
    MPI_Datatype pair, types[16], same[16];
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    for (int i = 0; i < ranks; i++) {
        counts[i] = i + 1, mine[i] = me + 1, sums[i] = me + i + 1, places[i] = 128 * i, ones[i] = 1;
        MPI_Type_contiguous(i + 1, MPI_INT, &types[i]);
        MPI_Type_commit(&types[i]);
    }
    for (int i = 0; i < ranks; i++) same[i] = types[me];

    MPI_Barrier(comm);
    MPI_Ibarrier(comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect("barrier $r\nibarrier $r +a\nwait $a");
    BOTH(MPI_Bcast, MPI_Ibcast, (in, 3, pair, 0), "bcast", " 24 %d", root);
    BOTH(MPI_Reduce, MPI_Ireduce, (me ? out : MPI_IN_PLACE, in, 5, MPI_INT, MPI_SUM, 0), "reduce", " 20 %d", root);
    BOTH(MPI_Allreduce, MPI_Iallreduce, (MPI_IN_PLACE, in, 2, MPI_DOUBLE, MPI_SUM), "allreduce", " %d", 16);
    BOTH(MPI_Scan, MPI_Iscan, (out, in, 3, MPI_INT, MPI_SUM), "scan", " %d", 12);
    BOTH(MPI_Exscan, MPI_Iexscan, (out, in, 7, MPI_INT, MPI_SUM), "exscan", " %d", 28);
    if (me == 0) {
        BOTH(MPI_Gather, MPI_Igather, (MPI_IN_PLACE, IGNORED, in, 2, pair, 0), "gather", " 16 %d", root);
        BOTH(MPI_Scatter, MPI_Iscatter, (out, 3, pair, MPI_IN_PLACE, IGNORED, 0), "scatter", " 24 %d", root);
        BOTH(MPI_Gatherv, MPI_Igatherv, (MPI_IN_PLACE, IGNORED, in, counts, places, MPI_INT, 0),
             "gatherv", " 4 %d%s", root, series(ranks, 4, 4));
        BOTH(MPI_Scatterv, MPI_Iscatterv, (out, counts, places, MPI_INT, MPI_IN_PLACE, IGNORED, 0),
             "scatterv", " 4 %d%s", root, series(ranks, 4, 4));
    } else {
        BOTH(MPI_Gather, MPI_Igather, (out, 4, MPI_INT, NULL, IGNORED, 0), "gather", " 16 %d", root);
        BOTH(MPI_Scatter, MPI_Iscatter, (NULL, IGNORED, in, 6, MPI_INT, 0), "scatter", " 24 %d", root);
        BOTH(MPI_Gatherv, MPI_Igatherv, (out, me + 1, MPI_INT, NULL, NULL, NULL, MPI_DATATYPE_NULL, 0),
             "gatherv", " %d %d", own, root);
        BOTH(MPI_Scatterv, MPI_Iscatterv, (NULL, NULL, NULL, MPI_DATATYPE_NULL, in, me + 1, MPI_INT, 0),
             "scatterv", " %d %d", own, root);
    }
    BOTH(MPI_Allgather, MPI_Iallgather, (MPI_IN_PLACE, IGNORED, in, 4, pair), "allgather", " %d", 32);
    BOTH(MPI_Alltoall, MPI_Ialltoall, (out, 10, MPI_INT, in, 5, pair), "alltoall", " %d", 40);
    BOTH(MPI_Allgatherv, MPI_Iallgatherv, (out, me + 1, MPI_INT, in, counts, places, MPI_INT),
         "allgatherv", "%s", series(ranks, 4, 4));
    BOTH(MPI_Reduce_scatter, MPI_Ireduce_scatter, (out, in, counts, MPI_INT, MPI_SUM),
         "reduce_scatter", "%s", series(ranks, 4, 4));
    BOTH(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, (out, in, 3, MPI_INT, MPI_SUM),
         "reduce_scatter", "%s", series(ranks, 12, 0));
    BOTH(MPI_Alltoallv, MPI_Ialltoallv, (out, counts, places, pair, in, mine, places, pair),
         "alltoallv", "%s", series(ranks, 8, 8));
    BOTH(MPI_Alltoallv, MPI_Ialltoallv, (MPI_IN_PLACE, NULL, NULL, MPI_DATATYPE_NULL, in, sums, places, MPI_INT),
         "alltoallv", "%s", series(ranks, own, 4));
    BOTH(MPI_Alltoallw, MPI_Ialltoallw, (out, ones, places, types, in, ones, places, same),
         "alltoallv", "%s", series(ranks, 4, 4));
    return MPI_Finalize();
}
