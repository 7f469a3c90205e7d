// Finds whether the scalars that a loop carries depend on only its last few trips.
#pragma once

#include "codegen/nest/spread/spreading.h"

// It has no trips if they do not. The rest of the loop's data is left for dependence_of.
WarmUp find_warm_up(Arena *arena, Flow *flow, const Stmt *loop);
