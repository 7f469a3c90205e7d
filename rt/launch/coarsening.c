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

// At most a fifth of the lanes may be beyond the grid.
static bool is_quicker(const Launch *launch, const CufCoarsening *how, int64_t blocks) {
    const int32_t *grid = launch->grid, *block = launch->block;
    int threads = block[0] * block[1] * block[2];
    int64_t work = threads_of(launch);
    if (work < LEAST_THREADS || 4 * blocks * how->factor > 5 * (int64_t)grid[how->axis])
        return false;
    bool is_likely = !how->largest_block || threads <= how->largest_block;
    return is_likely != cufrt_knob(launch->kernel, KNOB_COARSENING, 2, work);
}

static bool take_copy(Launch *launch) {
    const CufKernel *kernel = launch->kernel;
    CufKernel *coarse = kernel->coarse_kernels[cufrt_on_gpu()];
    if (!coarse || !is_allowed(launch, coarse->coarsening))
        return false;
    int32_t *extent = &launch->grid[coarse->coarsening->axis];
    int32_t blocks = ((*extent - 1) / coarse->coarsening->factor) + 1;
    if (!cufrt_forced("large", false) && !is_quicker(launch, coarse->coarsening, blocks))
        return false;
    char *parameters = launch->parameters;
    memset(parameters + kernel->parameter_bytes, 0,
           coarse->parameter_bytes - kernel->parameter_bytes);
    int32_t last = cufrt_sweeps_backward(coarse->coarsening->alternates) ? -1 - *extent : *extent;
    memcpy(parameters + coarse->parameter_bytes - sizeof last, &last, sizeof last);
    *extent = blocks;
    launch->kernel = coarse;
    return true;
}

void cufrt_coarsen(Launch *launch) {
    if (!((launch->kernel->flags & CUF_KERNEL_COARSENS) && take_copy(launch)) &&
        threads_of(launch) >= LEAST_THREADS)
        cufrt_sweeps_backward(false);
}
