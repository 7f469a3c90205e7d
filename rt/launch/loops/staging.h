// The host variables that a loop kernel's launch copies to pinned memory and back. Those that
// overlap do so there.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct Staging {
    void *const *given;
    const size_t *sizes;
    int count, changed; // those that the loop may change come first
    size_t *offsets;
} Staging;

// Whether one that the loop may change overlaps another.
bool cufrt_staging_has_aliases(const Staging *staging);

// Sets the offsets. It closes the gaps by whole slots, so that each keeps its alignment. Returns
// the size.
size_t cufrt_lay_out_staging(Staging *staging);
