// The launch of a kernel's coarse copy; see codegen/target/coarsening/coarsening.h.
#pragma once

#include "rt/core/backend.h"
#include "rt/include/cufrt_coarsening.h"

// For a hand-written kernel, once its launch has been checked. If it has a copy that suits, this
// changes the launch's kernel and grid, and adds a parameter.
void cufrt_coarsen(Launch *launch);
