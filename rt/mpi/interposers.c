// The request of a staged buffer may be started, completed or freed by code that neither cuf-llvm
// nor its link has touched: C, or a shared library. So the program itself defines MPI's routines
// for requests, and the loader sends every caller here. Each goes on to the next definition, which
// may be a profiler's. They are weak, so a static MPI or the program's own routine takes their
// place.
#include "rt/mpi/interposers.h"

#include <dlfcn.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

const char cufrt_mpi_interposers = 0;

static MpiProcedure *find_next(MpiProcedure *_Atomic *next, const char *name) {
    if (!*next)
        *next = (MpiProcedure *)dlsym(RTLD_NEXT, name);
    return *next;
}

// None has more than six arguments. Those beyond the last are passed on, unused.
#define INTERPOSER(symbol, name, ...)                                                              \
    __attribute__((weak)) int symbol(void *a, void *b, void *c, void *d, void *e, void *f) {       \
        static MpiProcedure *_Atomic next;                                                         \
        MpiCall call = {.routine = &cufrt_##name##_routine,                                        \
                        .procedure = find_next(&next, #symbol),                                    \
                        .arguments = {a, b, c, d, e, f},                                           \
                        __VA_ARGS__};                                                              \
        cufrt_mpi_call(&call);                                                                     \
        return call.result;                                                                        \
    }

#define INTERPOSE(name, c_name, ...)                                                               \
    extern const Routine cufrt_##name##_routine;                                                   \
    INTERPOSER(name##_, name)                                                                      \
    INTERPOSER(name##_f08_, name)                                                                  \
    INTERPOSER(c_name, name, .is_from_c = true, __VA_ARGS__)

// NOLINTBEGIN(misc-use-internal-linkage): MPI declares them
INTERPOSE(mpi_start, MPI_Start)
INTERPOSE(mpi_startall, MPI_Startall)
INTERPOSE(mpi_wait, MPI_Wait)
INTERPOSE(mpi_waitall, MPI_Waitall)
INTERPOSE(mpi_waitany, MPI_Waitany)
INTERPOSE(mpi_waitsome, MPI_Waitsome)
INTERPOSE(mpi_test, MPI_Test)
INTERPOSE(mpi_testall, MPI_Testall)
INTERPOSE(mpi_testany, MPI_Testany)
INTERPOSE(mpi_testsome, MPI_Testsome)
INTERPOSE(mpi_request_get_status, MPI_Request_get_status, .has_request_by_value = true)
INTERPOSE(mpi_request_free, MPI_Request_free)
// NOLINTEND(misc-use-internal-linkage)
