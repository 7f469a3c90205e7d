// Copies and fills of device memory with any strides, by a kernel of the runtime's own.
#pragma once

#include "rt/core/backend.h"

enum { STRIDED_AXES = 8, STRIDED_BLOCK = 256 };

// The parameters of that kernel. It moves `count` units of a size that divides every address.
typedef struct StridedParameters {
    char *target, *source; // which is NULL for a fill
    uint32_t count, unit, rank, unused;
    char pattern[MOST_PATTERN_BYTES];
    struct StridedAxis {
        // An index over the extent is (index + (index * multiplier >> 32)) >> shift.
        uint32_t extent, multiplier, shift, unused;
        int64_t target_stride, source_stride;
    } axes[STRIDED_AXES];
} StridedParameters;

Status cufrt_launch_strided(int device, const CopyPlan *plan, const Pattern *pattern,
                            Stream stream);

// Of two launches of that kernel: whether neither writes a byte that the other uses.
bool cufrt_is_strided_kernel(const CufKernel *kernel);
bool cufrt_strided_are_independent(const StridedParameters *a, const StridedParameters *b);
