// Copies and fills on the CPU target. Large ones are shared among its threads.
#pragma once

#include "rt/core/backend.h"

void cufrt_run_copy(const CopyPlan *plan, const Pattern *pattern); // NULL unless it is a fill
