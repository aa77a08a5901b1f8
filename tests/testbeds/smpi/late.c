/* Appended to rsmpi's C shim: what it needs that SimGrid offers late or not at all. */
#undef RSMPI_COMM_WORLD
#undef RSMPI_COMM_SELF
MPI_Comm RSMPI_COMM_WORLD;
MPI_Comm RSMPI_COMM_SELF;

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
    int status = PMPI_Init_thread(argc, argv, required, provided);
    RSMPI_COMM_SELF = MPI_COMM_SELF;
    RSMPI_COMM_WORLD = MPI_COMM_WORLD;
    return status;
}

/* rsmpi asks when it finalizes, and SimGrid's own version aborts. */
int MPI_Comm_get_parent(MPI_Comm *parent) {
    *parent = MPI_COMM_NULL;
    return MPI_SUCCESS;
}
