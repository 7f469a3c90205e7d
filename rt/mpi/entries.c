// The symbols that stand in for MPI's. Objects from cuf-llvm call cuf_NAME, and the linker's --wrap
// sends other objects to __wrap_NAME. MPI's own symbols are weak here, since no MPI has them all.
#include "rt/mpi/bindings.def"
#include "rt/mpi/interposers.h"

#include <stddef.h>

// Under --wrap, MPI's routine is __real_NAME, and NAME is the stand-in itself.
static MpiProcedure *choose(MpiProcedure *real, MpiProcedure *named, const void *stand_in) {
    return real ?: (const void *)named == stand_in ? NULL : named;
}

// Every argument is an address or a length. Those beyond a routine's last are passed on, unused.
#define BINDING(name, suffix, descriptors, wide)                                                   \
    __attribute__((weak)) MpiProcedure name##suffix, __real_##name##suffix;                        \
    void cuf_##name##suffix(void *a, void *b, void *c, void *d, void *e, void *f, void *g,         \
                            void *h, void *i, void *j, void *k, void *l, void *m, void *n) {       \
        cufrt_mpi_call(&(MpiCall){&cufrt_##name##_routine,                                         \
                                  choose(__real_##name##suffix, name##suffix, cuf_##name##suffix), \
                                  descriptors,                                                     \
                                  wide,                                                            \
                                  {a, b, c, d, e, f, g, h, i, j, k, l, m, n}});                    \
    }                                                                                              \
    __attribute__((                                                                                \
        alias("cuf_" #name #suffix))) __typeof__(cuf_##name##suffix) __wrap_##name##suffix;

#define ROUTINE(routine, routine_kind, ...)                                                        \
    __attribute__((visibility("hidden"))) const Routine cufrt_##routine##_routine = {              \
        .name = #routine, .kind = routine_kind, __VA_ARGS__};                                      \
    BINDINGS(routine)

__attribute__((used)) static const char *const interposers = &cufrt_mpi_interposers;

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#include "rt/mpi/routines.def"
