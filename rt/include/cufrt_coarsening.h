// A kernel's coarse copy, in which a thread does the work of several of the user's. It has a
// CufKernel of its own, with only a usual variant. Its grid on one axis is the user's divided by
// the factor and rounded up, and its parameter bytes end with one more int32_t: the user's extent
// there. If all its bits are flipped, the copy takes its blocks last to first.
#pragma once

#include "cufrt_abi.h"

enum { CUF_KERNEL_COARSENS = 1 << 23 }; // it has such a copy, for some target

struct CufCoarsening {
    int32_t axis, factor;
    int32_t block_extent;  // that the launch must have on the axis; 0 for any
    int32_t largest_block; // in threads, of a launch that is likely to gain; 0 for any
    int32_t alternates;    // launches are to use both directions
};

static inline int32_t cuf_coarse_parameter_bytes(int32_t original) {
    return ((original + 3) / 4 * 4) + 4;
}
