// Fits a loop kernel's schedule to the limits of one launch.
#pragma once

#include "rt/core/backend.h"
#include "rt/include/cufrt_loops.h"

enum { AXES = 3, NO_AXIS = -1 };

typedef struct Loop {
    const CufSchedule *schedule;
    int64_t grid[AXES], block[AXES];
    int64_t shared_bytes;
    struct CufLoopLimits limits[CUF_MAX_RANK]; // with each count in place of `last`
    Stream stream;
    const char *site;
    int32_t group_axis;
    int variant; // the general one if the grid is too small for the nest, or the nest too large
    bool is_large;
    bool keeps_order; // of the loops in CufSchedule.serial_axes
} Loop;

// Fills in each `*` of the grid and the block. Returns false when there is no iteration.
bool cufrt_choose_loop_shape(Loop *loop, CufKernel *kernel);
