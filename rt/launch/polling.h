// Waits for results that a kernel stores in pinned memory as its last act. The host sees them
// arrive sooner than the driver could tell it that the kernel has ended.
#pragma once

#include "rt/core/backend.h"

// The kernel stores each aligned word of one, or all of a shorter one, whole and only once.
typedef struct Results {
    void *const *addresses;
    const size_t *sizes;
    int count;
} Results;

void cufrt_unset_results(Results results); // before the launch

// Waits for the stream itself if they are slow to come. So a fault is still reported, and a result
// may have any value.
Status cufrt_await_results(Results results, Stream stream);
