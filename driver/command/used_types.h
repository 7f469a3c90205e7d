// Plain Fortran too can copy a type that has CUDA components, which gfortran would do on the host.
#pragma once

#include "frontend/support/context.h"

// The name of a type with device, managed or pinned allocatables in a module that the source uses,
// or NULL. It is kept in `arena`. The rest of the source need not be one that we can read.
const char *used_cuda_type(Arena *arena, Options options, const char *source);
