// The pass `fuse`, and what it needs of the list of passes.
#pragma once

#include "codegen/nest/analysis.h"

void fuse_nests(Work *work);

// In passes.c. Takes a new region as far as the others have come.
void run_passes_before_fusion(Work *work, Region *region);
