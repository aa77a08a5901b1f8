/* Calls that a trace cannot describe. For two ranks; it writes a file in the current folder. */
#include "expect.h"

#define OTHER(function, ...) function(__VA_ARGS__), expect("other " #function)

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    begin(argc, argv);
    int partner = 1 - rank, got = -1, *shown;
    MPI_Request request;

    MPI_Win window;
    OTHER(MPI_Win_allocate, 4096, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &shown, &window);
    OTHER(MPI_Win_fence, 0, window);
    OTHER(MPI_Put, &rank, 1, MPI_INT, partner, 0, 1, MPI_INT, window);
    OTHER(MPI_Win_fence, MPI_MODE_NOSUCCEED, window);
    OTHER(MPI_Win_lock_all, 0, window);
    /* No function has more arguments. */
    OTHER(MPI_Rget_accumulate, &rank, 1, MPI_INT, &got, 1, MPI_INT, partner, 0, 1, MPI_INT, MPI_SUM, window, &request);
    OTHER(MPI_Wait, &request, MPI_STATUS_IGNORE);
    OTHER(MPI_Win_unlock_all, window);
    CHECK(got == rank);
    OTHER(MPI_Win_free, &window);

    /* The libraries make many MPI calls of their own in these. */
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE;
    OTHER(MPI_File_open, MPI_COMM_WORLD, "uncovered.dat", mode, MPI_INFO_NULL, &file);
    OTHER(MPI_File_write_at_all, file, 4 * rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    OTHER(MPI_File_close, &file);

    MPI_Comm line, inter;
    int neighbours[2];
    MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, (int[]){0}, 0, &line);
    expect("barrier 0\ncomm +line 0 1");
    OTHER(MPI_Neighbor_allgather, &rank, 1, MPI_INT, neighbours, 1, MPI_INT, line);
    CHECK(neighbours[partner] == partner);

    MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, partner, 0, &inter);
    expect("comm +inter 0 1\nbarrier $inter");
    OTHER(MPI_Allreduce, &rank, &got, 1, MPI_INT, MPI_SUM, inter);

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    CHECK(MPI_Send(&rank, 1, MPI_DATATYPE_NULL, 77, 0, MPI_COMM_WORLD) != MPI_SUCCESS);
    expect("other MPI_Send");

#if MPI_VERSION >= 4
    OTHER(MPI_Bcast_c, &got, 1, MPI_INT, 0, MPI_COMM_WORLD);
    OTHER(MPI_Barrier_init, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    OTHER(MPI_Start, &request);
    OTHER(MPI_Wait, &request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
#endif
    return MPI_Finalize();
}
