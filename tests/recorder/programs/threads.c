/* Two threads of each rank send 200 messages each to the other, through their own rank. */
#include <mpi.h>
#include <pthread.h>

static void *converse(void *first) {
    int value = 0, tag = first != NULL;
    for (int round = 0; round < 200; round++) {
        MPI_Request request;
        MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, tag, MPI_COMM_SELF, &request);
        MPI_Ssend(&round, 1, MPI_INT, 0, 1 - tag, MPI_COMM_SELF);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return NULL;
}

int main(int argc, char **argv) {
    int provided;
    pthread_t second;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    pthread_create(&second, NULL, converse, NULL);
    converse(&provided);
    pthread_join(second, NULL);
    return MPI_Finalize();
}
