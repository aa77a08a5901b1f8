/* Beside each call, a program states the trace lines that it must give, without their times.
 * They go to FOLDER/expected-RANK.txt if the program is given a FOLDER.
 * "+name" stands for an identifier that appears here first, and "$name" for the same one later. */
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, ranks;
static FILE *expected;

static void expect(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(expected, format, arguments);
    va_end(arguments);
    fputc('\n', expected);
}

/* Call it after MPI_Init. */
static void begin(int argc, char **argv) {
    char path[4096] = "/dev/null";
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc > 1) snprintf(path, sizeof path, "%s/expected-%d.txt", argv[1], rank);
    expected = fopen(path, "w");
    expect("comm +self %d", rank);
}

/* The recorder must not change what the program sees. */
#define CHECK(condition) \
    if (!(condition)) fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(9)

/* The text " first first+step ...", valid until the next call. */
static const char *series(int count, int first, int step) {
    static char text[4096];
    for (int i = 0, length = 0; i < count; i++) length += sprintf(text + length, " %d", first + i * step);
    return text;
}

/* The world in reverse, on which ranks differ from world ranks. It is "$r". */
static MPI_Comm reversed(void) {
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm);
    expect("barrier 0\ncomm +r%s", series(ranks, ranks - 1, -1));
    return comm;
}
