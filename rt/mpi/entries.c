// The symbols that stand in for MPI's. Objects from cuf-llvm call cuf_NAME, and the linker's --wrap
// sends other objects to __wrap_NAME. MPI's own symbols are weak here, since no MPI has them all.
#include "rt/mpi/bindings.def"
#include "rt/mpi/routines.h"

// Every argument is an address or a length. Those beyond a routine's last are passed on, unused.
#define BINDING(name, suffix, descriptors, wide)                                                   \
    __attribute__((weak)) MpiProcedure name##suffix, __real_##name##suffix;                        \
    void cuf_##name##suffix(void *a, void *b, void *c, void *d, void *e, void *f, void *g,         \
                            void *h, void *i, void *j, void *k, void *l, void *m) {                \
        cufrt_mpi_call(&(MpiCall){&name##_routine,                                                 \
                                  __real_##name##suffix ?: name##suffix,                           \
                                  descriptors,                                                     \
                                  wide,                                                            \
                                  {a, b, c, d, e, f, g, h, i, j, k, l, m}});                       \
    }                                                                                              \
    __attribute__((                                                                                \
        alias("cuf_" #name #suffix))) __typeof__(cuf_##name##suffix) __wrap_##name##suffix;

#define ROUTINE(routine, routine_kind, ...)                                                        \
    static const Routine routine##_routine = {                                                     \
        .name = #routine, .kind = routine_kind, __VA_ARGS__};                                      \
    BINDINGS(routine)

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#include "rt/mpi/routines.def"
