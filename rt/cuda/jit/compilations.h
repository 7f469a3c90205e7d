// The making of one specialised PTX text: from the cache on disk, or by libcufjit.so. Callers hold
// one lock between them.
#pragma once

#include "rt/core/backend.h"
#include "rt/include/cufjit_specialize.h"
#include "rt/include/cufrt_digest.h"

enum { COMPILE_NANOSECONDS = 5000 }; // roughly, for each byte of PTX

typedef struct Compilation {
    CufjitSpecialization wanted;
    int registers;    // a limit for each thread, or 0
    int architecture; // of the GPU that the driver is to compile it for beforehand, or 0
    int64_t priority; // the highest is made first

    _Atomic bool is_done; // these four are then set
    char *ptx;            // NULL if it failed
    char *cause;          // why it did; may be NULL
    bool was_cached;
    int64_t load_nanoseconds; // that the driver will take, or 0 if that is not known

    Digest key;
    struct Compilation *next;
    int64_t not_before;
    int64_t cost; // the nanoseconds that it should take of an only core; or 0
    bool is_running;
    _Atomic bool is_abandoned;
    CufjitValue values[];
} Compilation;

// For a variant, with room for that many values and the settings of its image. NULL if there is no
// memory.
Compilation *cufrt_new_compilation(const CufKernel *kernel, int variant, int value_count);

// One of these follows. The first returns false, and leaves it not done, if the cache lacks it.
bool cufrt_find_compiled(Compilation *compilation);
void cufrt_compile_now(Compilation *compilation);
void cufrt_compile_later(Compilation *compilation);

// At any stage. It may be NULL.
void cufrt_free_compilation(Compilation *compilation);

// Any thread may ask these. The second is whether one is done, and not yet freed.
bool cufrt_is_compiling(void);
bool cufrt_has_compiled(void);
