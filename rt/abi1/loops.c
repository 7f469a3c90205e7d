// Launches the loop kernels of objects with runtime ABI 1. Those push a plan and then call their
// launcher, and all have the same schedule.
#include "rt/launch/loops/loops.h"

#include <string.h>

enum { TAKES_GROUPS = 1024 }; // in CufKernel.flags

typedef struct Plan {
    int64_t grid[3], block[3];
    int64_t shared_bytes, reductions, host_results, depth;
    struct CufLoopLimits limits[];
} Plan;

// A loop's arguments call no function, so nothing can come between the push and the launch.
static _Thread_local struct {
    CufSchedule schedule;
    const char *site;
    union {
        CufLoopLaunch launch;
        char room[sizeof(CufLoopLaunch) + (CUF_MAX_RANK * sizeof(struct CufLoopLimits))];
    };
} pushed;

// NOLINTBEGIN(misc-use-internal-linkage): only old objects declare them
void cuf_push_loop_(const Plan *plan, const int64_t *stream, const char *site) {
    pushed.schedule = (CufSchedule){.depth = (int32_t)plan->depth,
                                    .flags = (stream ? CUF_LOOP_HAS_STREAM : 0) |
                                             (plan->host_results ? CUF_LOOP_REDUCES_ON_HOST : 0),
                                    .accumulators = (int32_t)plan->reductions,
                                    .host_results = (int32_t)plan->host_results,
                                    .axes = plan->depth < 3 ? (int32_t)plan->depth : 3,
                                    .least_grouped = 1 << 19,
                                    .block_threads = 256,
                                    .block_width = WARP_SIZE,
                                    .cpu_group = 4096};
    memcpy(pushed.launch.grid, plan->grid, sizeof plan->grid);
    memcpy(pushed.launch.block, plan->block, sizeof plan->block);
    memcpy(pushed.launch.limits, plan->limits, plan->depth * sizeof *plan->limits);
    pushed.launch.shared_bytes = plan->shared_bytes;
    pushed.launch.stream = stream ? *stream : 0;
    pushed.site = site;
}

void cuf_launch_loop(CufKernel *kernel, void *const *arguments) {
    pushed.schedule.group = kernel->flags & TAKES_GROUPS ? 4 : 1;
    pushed.schedule.grouped_block_threads =
        pushed.schedule.group > 1 && pushed.schedule.depth > 1 ? 128 : 256;
    cufrt_run_loop(kernel, &pushed.schedule, &pushed.launch, pushed.site, arguments);
}
// NOLINTEND(misc-use-internal-linkage)
