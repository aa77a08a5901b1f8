/* Rank 0 computes for 0.2 s and then sends. Rank 1 polls for the message all that time. */
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int rank, done = 0;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        usleep(200000);
        MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else if (rank == 1) {
        MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
        while (!done) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
