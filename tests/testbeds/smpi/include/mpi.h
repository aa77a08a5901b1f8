/* SimGrid's header as bindgen must see it for rsmpi to compile. */
#define MPI_Comm_spawn_multiple declared_without_const
#include <smpi/mpi.h>
#undef MPI_Comm_spawn_multiple
int MPI_Comm_spawn_multiple(int count, char **commands, char ***arguments, const int *processes,
                            const MPI_Info *info, int root, MPI_Comm communicator, MPI_Comm *children,
                            int *errors);

/* An enumerator there, which bindgen would give another name. */
#define MPI_SUCCESS 0
