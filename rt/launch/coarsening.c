#include "rt/launch/coarsening.h"

#include "rt/core/least.h"
#include "rt/launch/knobs.h"
#include "rt/launch/schedules.h"

#include <string.h>

enum { LEAST_THREADS = 1 << 20 }; // fewer cannot spare three in four, and still fill a large GPU

// The user's dynamic shared memory may be there to limit the blocks that run at once.
static bool is_allowed(const Launch *launch, const CufCoarsening *how) {
    return launch->variant == CUF_VARIANT_USUAL && !launch->dynamic_shared_bytes &&
           (!how->block_extent || how->block_extent == launch->block[how->axis]);
}

static int64_t threads_of(const Launch *launch) {
    const int32_t *grid = launch->grid, *block = launch->block;
    return least((int64_t)grid[0] * grid[1] * grid[2], INT32_MAX) * block[0] * block[1] * block[2];
}

static int32_t blocks_for(int32_t extent, int factor) {
    return ((extent - 1) / factor) + 1;
}

// At most a fifth of the lanes may be beyond the grid.
static bool is_filled(int32_t extent, int factor) {
    return INT64_C(4) * blocks_for(extent, factor) * factor <= INT64_C(5) * extent;
}

// Small blocks always gain, since the GPU cannot start them fast enough. Narrow ones write parts of
// the cache's lines, which then wait longer for the rest. On x no loads are shared, and the last
// wave of blocks costs more than the gain unless there are several.
static bool is_likely_quicker(const Launch *launch, const CufCoarsening *how) {
    enum { SMALL_BLOCK = 64, LEAST_WIDTH = 16 };
    const int32_t *block = launch->block;
    int threads = block[0] * block[1] * block[2];
    if (how->largest_block && threads > how->largest_block)
        return false;
    if (threads <= SMALL_BLOCK)
        return true;
    if (!how->axis)
        return threads_of(launch) / (threads > MAX_BLOCK_THREADS / 2 ? 4 : 2) >= LEAST_THREADS;
    return block[0] >= (block[how->axis] > 1 ? 2 * LEAST_WIDTH : LEAST_WIDTH);
}

static bool is_quicker(const Launch *launch, const CufCoarsening *how) {
    int64_t work = threads_of(launch);
    if (work < LEAST_THREADS || !is_filled(launch->grid[how->axis], how->factor))
        return false;
    return is_likely_quicker(launch, how) != cufrt_knob(launch->kernel, KNOB_COARSENING, 2, work);
}

static bool take_copy(Launch *launch) {
    const CufKernel *kernel = launch->kernel;
    CufKernel *coarse = kernel->coarse_kernels[cufrt_on_gpu()];
    if (!coarse || !is_allowed(launch, coarse->coarsening))
        return false;
    int32_t *extent = &launch->grid[coarse->coarsening->axis];
    if (!cufrt_forced("large", false) && !is_quicker(launch, coarse->coarsening))
        return false;
    char *parameters = launch->parameters;
    memset(parameters + kernel->parameter_bytes, 0,
           coarse->parameter_bytes - kernel->parameter_bytes);
    int32_t last = cufrt_sweeps_backward(coarse->coarsening->alternates) ? -1 - *extent : *extent;
    memcpy(parameters + coarse->parameter_bytes - sizeof last, &last, sizeof last);
    *extent = blocks_for(*extent, coarse->coarsening->factor);
    launch->kernel = coarse;
    return true;
}

void cufrt_coarsen(Launch *launch) {
    if (!((launch->kernel->flags & CUF_KERNEL_COARSENS) && take_copy(launch)) &&
        threads_of(launch) >= LEAST_THREADS)
        cufrt_sweeps_backward(false);
}

static int32_t users_extent(const Launch *launch) {
    int32_t last;
    memcpy(&last, (char *)launch->parameters + launch->kernel->parameter_bytes - sizeof last,
           sizeof last);
    return last < 0 ? -1 - last : last;
}

bool cufrt_suits_factor(const Launch *launch, int factor) {
    return is_filled(users_extent(launch), factor);
}

void cufrt_change_factor(Launch *launch, int factor) {
    launch->grid[launch->kernel->coarsening->axis] = blocks_for(users_extent(launch), factor);
}
