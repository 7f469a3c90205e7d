// The launch of a kernel's coarse copy; see codegen/target/coarsening/coarsening.h.
#pragma once

#include "rt/core/backend.h"
#include "rt/include/cufrt_coarsening.h"

// For a hand-written kernel, once its launch has been checked. If it has a copy that suits, this
// changes the launch's kernel and grid, and adds a parameter.
void cufrt_coarsen(Launch *launch);

// 0 unless it is a coarse copy. A record of ABI 1 ends before the field.
static inline int cufrt_factor_of(const CufKernel *kernel) {
    return kernel->image->abi_version > 1 && kernel->coarsening ? kernel->coarsening->factor : 0;
}

// These two are for a launch of a coarse copy, and a specialised one with another factor. The first
// says whether that would have few enough lanes beyond the grid, and the second changes the grid.
bool cufrt_suits_factor(const Launch *launch, int factor);
void cufrt_change_factor(Launch *launch, int factor);
