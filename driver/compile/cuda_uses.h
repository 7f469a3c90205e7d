// What plain Fortran can do with the CUDA data of the modules that it uses.
#pragma once

#include "frontend/sema/sema.h"

typedef struct CudaUses {
    // The name of a type with device, managed or pinned allocatables, which gfortran would copy on
    // the host; or NULL.
    const char *type;
    bool may_share_memory; // with code that the runtime does not see
} CudaUses;

// `program` is NULL if the source did not parse; then only its USE statements are read.
CudaUses find_cuda_uses(Context *context, StatementTextList texts, const Program *program);
