// The architecture that PTX text names. The runtime and the command both raise it before PTX is
// compiled for a GPU: ptxas lets a warp's threads wait for one another only if the text itself asks
// for sm_70 or later, whatever GPU it compiles for.
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { INDEPENDENT_THREADS = 70, DEPENDENT_LAUNCHES = 90 };

#define PTX_TARGET_DIRECTIVE ".target sm_"

// As in sm_90; 0 if it names none.
static inline int ptx_target_of(const char *ptx) {
    const char *directive = ptx ? strstr(ptx, PTX_TARGET_DIRECTIVE) : NULL;
    return directive ? (int)strtol(directive + strlen(PTX_TARGET_DIRECTIVE), NULL, 10) : 0;
}

static inline bool ptx_target_is_too_low(const char *ptx, int architecture) {
    int target = ptx_target_of(ptx);
    return architecture >= INDEPENDENT_THREADS && target && target < INDEPENDENT_THREADS;
}

// For PTX of ABI 1, which has no marks. It errs towards yes.
static inline bool ptx_may_poll(const char *ptx) {
    return strstr(ptx, "atom.") || strstr(ptx, ".volatile");
}

// The text that is compiled for a GPU of that architecture, for the caller to free; NULL if there
// is no memory. From DEPENDENT_LAUNCHES on, each entry first waits for the kernel before it in its
// stream, so that it can be launched while that one ends.
char *cufrt_ptx_for_gpu(const char *ptx, int architecture);
