/* Usage: ring ROUNDS [abort | fail | limit]
 *
 * Passes 8 bytes round a ring ROUNDS times, with three calls each, and prints the ns per call.
 * A wildcard receive is open all the while, and one more message ends it.
 * Then rank 0 aborts with 7, or every rank fails with 5. "limit" lets no file pass 200,000 bytes. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

int main(int argc, char **argv) {
    int rank, ranks, rounds = argc > 1 ? atoi(argv[1]) : 10;
    const char *twist = argc > 2 ? argv[2] : "";
    double out = 0, in, last;
    MPI_Request open, request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
    if (!strcmp(twist, "limit")) setrlimit(RLIMIT_FSIZE, &(struct rlimit){200000, 200000});

    MPI_Irecv(&last, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, &open);
    double start = MPI_Wtime();
    for (int round = 0; round < rounds; round++) {
        MPI_Irecv(&in, 1, MPI_DOUBLE, previous, 1, MPI_COMM_WORLD, &request);
        MPI_Send(&out, 1, MPI_DOUBLE, next, 1, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    if (rank == 0) printf("ns per call: %f\n", (MPI_Wtime() - start) * 1e9 / (3.0 * rounds));
    if (rank == 0 && !strcmp(twist, "abort")) MPI_Abort(MPI_COMM_WORLD, 7);
    MPI_Send(&out, 1, MPI_DOUBLE, next, 2, MPI_COMM_WORLD);
    MPI_Wait(&open, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return strcmp(twist, "fail") ? 0 : 5;
}
