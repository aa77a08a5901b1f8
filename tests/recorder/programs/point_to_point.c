/* Every kind of send, receive, probe and wait, between pairs. For an even number of ranks. */
#include "expect.h"

static MPI_Comm comm;
static int partner; /* as a world rank */
static int peer;    /* as a rank of comm */
static int out[100000], in[100000];

static void barrier(void) {
    MPI_Barrier(comm);
    expect("barrier $r");
}

static void blocking(void) {
    MPI_Datatype strided;
    MPI_Type_vector(3, 2, 5, MPI_DOUBLE, &strided);
    MPI_Type_commit(&strided);
    if (rank < partner) {
        MPI_Send(out, 100000, MPI_INT, peer, 1, comm);
        expect("send %d 400000 1 $r", partner);
        MPI_Ssend(out, 2, strided, peer, 2, comm);
        expect("ssend %d 96 2 $r", partner);
        MPI_Bsend(out, 0, MPI_INT, peer, 3, comm);
        expect("bsend %d 0 3 $r", partner);
    } else {
        MPI_Status status;
        MPI_Recv(in, 100000, MPI_INT, peer, 1, comm, MPI_STATUS_IGNORE);
        expect("recv %d 400000 1 $r", partner);
        MPI_Recv(in, 50, strided, MPI_ANY_SOURCE, 2, comm, &status);
        expect("recv %d 96 2 $r", partner);
        CHECK(status.MPI_SOURCE == peer && status.MPI_TAG == 2);
        MPI_Recv(in, 50, MPI_INT, peer, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
        expect("recv %d 0 3 $r", partner);
    }
    MPI_Type_free(&strided);
    MPI_Sendrecv(out, 3, MPI_INT, peer, 4, in, 9, MPI_INT, MPI_ANY_SOURCE, 4, comm, MPI_STATUS_IGNORE);
    expect("irecv %d 12 4 $r +a\nisend %d 12 4 $r +b\nwait $a $b", partner, partner);
    CHECK(in[0] == partner);
    MPI_Sendrecv_replace(in, 5, MPI_INT, peer, 5, peer, 5, comm, MPI_STATUS_IGNORE);
    expect("irecv %d 20 5 $r +a\nisend %d 20 5 $r +b\nwait $a $b", partner, partner);
    CHECK(in[0] == rank);
}

static void modes(void) {
    MPI_Request requests[9];
    MPI_Status statuses[9];
    for (int tag = 0; tag < 5; tag++) {
        MPI_Irecv(in + 10 * tag, 10, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &requests[tag]);
        expect("irecv %d 8 %d $r +r%d", partner, 30000 + tag, tag);
    }
    barrier();
    MPI_Isend(out, 2, MPI_INT, peer, 30000, comm, &requests[5]);
    expect("isend %d 8 30000 $r +a", partner);
    MPI_Issend(out, 2, MPI_INT, peer, 30001, comm, &requests[6]);
    expect("issend %d 8 30001 $r +b", partner);
    MPI_Ibsend(out, 2, MPI_INT, peer, 30002, comm, &requests[7]);
    expect("ibsend %d 8 30002 $r +c", partner);
    MPI_Irsend(out, 2, MPI_INT, peer, 30003, comm, &requests[8]);
    expect("isend %d 8 30003 $r +d", partner);
    MPI_Rsend(out, 2, MPI_INT, peer, 30004, comm);
    expect("send %d 8 30004 $r", partner);
    MPI_Waitall(9, requests, statuses);
    expect("wait $r0 $r1 $r2 $r3 $r4 $a $b $c $d");
    CHECK(statuses[4].MPI_TAG == 30004);
    barrier();
}

/* Completes a null request and two wildcard receives, which the partner sends in reverse order. */
static void completion(int how) {
    MPI_Request requests[3] = {MPI_REQUEST_NULL};
    for (int i = 1; i < 3; i++) {
        MPI_Irecv(in + 10 * i, 10, MPI_INT, MPI_ANY_SOURCE, i, comm, &requests[i]);
        expect("irecv %d %d %d $r +r%d", partner, 4 * i, i, i);
    }
    for (int i = 2; i > 0; i--) {
        MPI_Send(out, i, MPI_INT, peer, i, comm);
        expect("send %d %d %d $r", partner, 4 * i, i);
    }
    for (int left = 2; left > 0;) {
        int done = 1, indices[3] = {left, 2};
        switch (how) {
        case 0: MPI_Wait(&requests[left], MPI_STATUS_IGNORE); break;
        case 1: MPI_Test(&requests[left], &done, MPI_STATUS_IGNORE); break;
        case 2: MPI_Waitany(3, requests, indices, MPI_STATUS_IGNORE); break;
        case 3: MPI_Testany(3, requests, indices, &done, MPI_STATUS_IGNORE); break;
        case 4: MPI_Waitsome(3, requests, &done, indices, MPI_STATUSES_IGNORE); break;
        case 5: MPI_Testsome(3, requests, &done, indices, MPI_STATUSES_IGNORE); break;
        case 6: MPI_Request_get_status(requests[left], &done, MPI_STATUS_IGNORE); break;
        case 7:
            MPI_Testall(3, requests, &done, MPI_STATUSES_IGNORE);
            done *= 2, indices[0] = 1;
        }
        if (done) expect(done == 1 ? "wait $r%d" : "wait $r%d $r%d", indices[0], indices[1]);
        left -= done;
    }
    int index;
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    MPI_Waitany(3, requests, &index, MPI_STATUS_IGNORE);
    MPI_Waitsome(3, requests, &index, in, MPI_STATUSES_IGNORE);
    MPI_Waitall(0, NULL, MPI_STATUSES_IGNORE);
}

/* Small sends are complete at once, and the libraries give them all the same handle. */
static void shared_handles(void) {
    MPI_Request sends[3];
    MPI_Isend(out, 1, MPI_INT, peer, 6, comm, &sends[0]);
    MPI_Isend(out, 1, MPI_INT, MPI_PROC_NULL, 6, comm, &sends[1]);
    MPI_Isend(out, 1, MPI_INT, peer, 6, comm, &sends[2]);
    expect("isend %d 4 6 $r +a\nisend %d 4 6 $r +b", partner, partner);
    for (int i = 0; i < 2; i++) {
        MPI_Recv(in, 1, MPI_INT, peer, 6, comm, MPI_STATUS_IGNORE);
        expect("recv %d 4 6 $r", partner);
    }
    for (int i = 2; i >= 0; i--) MPI_Wait(&sends[i], MPI_STATUS_IGNORE);
    expect("wait $b\nwait $a");
}

static void persistent(void) {
    MPI_Request requests[9];
    for (int i = 0; i < 4; i++) MPI_Recv_init(in + 10 * i, 7, MPI_INT, peer, MPI_ANY_TAG, comm, &requests[i]);
    MPI_Send_init(out, 7, MPI_INT, peer, 0, comm, &requests[4]);
    MPI_Ssend_init(out, 7, MPI_INT, peer, 1, comm, &requests[5]);
    MPI_Bsend_init(out, 7, MPI_INT, peer, 2, comm, &requests[6]);
    MPI_Rsend_init(out, 7, MPI_INT, peer, 3, comm, &requests[7]);
    MPI_Send_init(out, 7, MPI_INT, MPI_PROC_NULL, 0, comm, &requests[8]);
    for (int round = 0; round < 2; round++) {
        MPI_Startall(4, requests);
        for (int i = 0; i < 4; i++) expect("irecv %d 28 %d $r +r%d", partner, i, i);
        barrier();
        for (int i = 4; i < 9; i++) MPI_Start(&requests[i]);
        expect("isend %d 28 0 $r +a\nissend %d 28 1 $r +b", partner, partner);
        expect("ibsend %d 28 2 $r +c\nisend %d 28 3 $r +d", partner, partner);
        MPI_Waitall(9, requests, MPI_STATUSES_IGNORE);
        expect("wait $r0 $r1 $r2 $r3 $a $b $c $d");
    }
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    for (int i = 0; i < 9; i++) MPI_Request_free(&requests[i]);
}

static void probes(void) {
    MPI_Request sends[3], request;
    MPI_Message first, second;
    int found;
    MPI_Iprobe(peer, 99, comm, &found, MPI_STATUS_IGNORE);
    for (int i = 0; i < 3; i++) {
        MPI_Isend(out, i + 1, MPI_INT, peer, 7, comm, &sends[i]);
        expect("isend %d %d 7 $r +s%d", partner, 4 * (i + 1), i);
    }
    MPI_Probe(MPI_ANY_SOURCE, 7, comm, MPI_STATUS_IGNORE);
    do MPI_Iprobe(peer, MPI_ANY_TAG, comm, &found, MPI_STATUS_IGNORE); while (!found);
    expect("probe %d 7 $r\nprobe %d 7 $r", partner, partner);
    MPI_Mprobe(MPI_ANY_SOURCE, 7, comm, &first, MPI_STATUS_IGNORE);
    expect("probe %d 7 $r\nirecv %d 4 7 $r +a", partner, partner);
    do MPI_Improbe(peer, 7, comm, &found, &second, MPI_STATUS_IGNORE); while (!found);
    expect("probe %d 7 $r\nirecv %d 8 7 $r +b", partner, partner);
    MPI_Recv(in, 9, MPI_INT, peer, 7, comm, MPI_STATUS_IGNORE);
    expect("recv %d 12 7 $r", partner);
    MPI_Imrecv(in, 9, MPI_INT, &second, &request);
    MPI_Mrecv(in + 9, 9, MPI_INT, &first, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Waitall(3, sends, MPI_STATUSES_IGNORE);
    expect("wait $a\nwait $b\nwait $s0 $s1 $s2");
}

static void abandoned(void) {
    MPI_Request request;
    MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 98, comm, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 1, MPI_INT, peer, 98, comm, &request);
    MPI_Cancel(&request);
    MPI_Request_free(&request);
    expect("other MPI_Cancel\nother MPI_Cancel");

    MPI_Irecv(in, 1, MPI_INT, peer, 8, comm, &request);
    expect("irecv %d 4 8 $r +late", partner);
    MPI_Request send;
    MPI_Isend(out, 1, MPI_INT, peer, 8, comm, &send);
    MPI_Request_free(&send);
    expect("isend %d 4 8 $r +a\nfree $a", partner);
    /* Messages keep their order, so after this one it is too late to cancel. */
    MPI_Sendrecv_replace(in + 1, 1, MPI_INT, peer, 8, peer, 8, comm, MPI_STATUS_IGNORE);
    expect("irecv %d 4 8 $r +a\nisend %d 4 8 $r +b\nwait $a $b", partner, partner);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect("wait $late");
}

static void nobody(void) {
    MPI_Request requests[2];
    MPI_Message message;
    MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, 0, comm);
    MPI_Recv(in, 1, MPI_INT, MPI_PROC_NULL, 0, comm, MPI_STATUS_IGNORE);
    MPI_Isend(out, 1, MPI_INT, MPI_PROC_NULL, 0, comm, &requests[0]);
    MPI_Irecv(in, 1, MPI_INT, MPI_PROC_NULL, 0, comm, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Probe(MPI_PROC_NULL, 0, comm, MPI_STATUS_IGNORE);
    MPI_Mprobe(MPI_PROC_NULL, 0, comm, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    int to = rank < partner ? peer : MPI_PROC_NULL, from = rank < partner ? MPI_PROC_NULL : peer;
    MPI_Sendrecv(out, 1, MPI_INT, to, 9, in, 1, MPI_INT, from, 9, comm, MPI_STATUS_IGNORE);
    expect("%s %d 4 9 $r +a\nwait $a", rank < partner ? "isend" : "irecv", partner);
}

int main(int argc, char **argv) {
    static char buffer[10000];
    void *detached;
    int size;
    MPI_Init(&argc, &argv);
    begin(argc, argv);
    MPI_Request request;
    MPI_Irecv(in, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect("other MPI_Cancel"); /* in place of the shortest line that there is */

    comm = reversed();
    partner = rank ^ 1, peer = ranks - 1 - partner, out[0] = rank;
    MPI_Buffer_attach(buffer, sizeof buffer);
    blocking();
    modes();
    for (int how = 0; how < 8; how++) completion(how);
    shared_handles();
    persistent();
    probes();
    abandoned();
    nobody();
    MPI_Buffer_detach(&detached, &size);
    expect("other MPI_Buffer_detach");
    return MPI_Finalize();
}
