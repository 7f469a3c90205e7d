// Host code that the device runs.
#pragma once

#include "codegen/host/lowering.h"
#include "codegen/nest/region.h"

const Region *region_of(const Site *site, const void *source); // see region.h; may be NULL
void lower_region(Site *site, const Region *region);

// Of an expression that has a region, for the host to read. It may be in device memory.
Data lower_region_result(Site *site, const Expr *expr);

// If the device computes the expression, makes its text name the result, in host memory.
bool lower_region_value(Site *site, const Expr *expr);

const char *region_text(Site *site, const Expr *generated);
