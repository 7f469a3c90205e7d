// Waits for the totals that a kernel stores in pinned memory as its last act. The host sees them
// arrive sooner than the driver could tell it that the kernel has ended.
#pragma once

#include "rt/core/backend.h"

void cufrt_unset_totals(void *const *totals, const size_t *sizes, int count); // before the launch

// Waits for the stream itself if they are slow to come. So a fault is still reported, and a total
// may have any value.
Status cufrt_await_totals(void *const *totals, const size_t *sizes, int count, Stream stream);
