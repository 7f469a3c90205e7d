#include "rt/cpu/copies.h"

#include "rt/core/least.h"
#include "rt/core/threads.h"
#include "rt/cpu/kernel/grid.h"
#include "rt/cpu/storage.h"
#include "rt/memory/copy_plan.h"

#include <stdatomic.h>

enum {
    LINE_BYTES = 64,               // of the cache
    LEAST_PART_BYTES = 128 * 1024, // less would not repay the waking of a thread
    PARTS_EACH = 4,                // few, since memcpy bypasses the cache only when it is long
    ALONG_ROWS = -1,
};

// The parts divide one axis, or the lines of each row.
typedef struct Job {
    const CopyPlan *plan;
    const Pattern *pattern;
    int axis;
    int64_t steps, parts;
    _Atomic int64_t next_part;
} Job;

static void run(const CopyPlan *plan, const Pattern *pattern) {
    cufrt_open_storage();
    if (pattern)
        cufrt_fill_on_host(plan, pattern);
    else
        cufrt_copy_on_host(plan);
    cufrt_close_storage();
}

static void work(void *shared, int worker) {
    (void)worker;
    Job *job = shared;
    for (int64_t part; (part = job->next_part++) < job->parts;) {
        int64_t first = job->steps * part / job->parts, end = job->steps * (part + 1) / job->parts;
        CopyPlan plan = *job->plan;
        if (job->axis == ALONG_ROWS) {
            plan.target += first * LINE_BYTES;
            plan.source += first * LINE_BYTES;
            plan.width = least(end * LINE_BYTES, plan.width) - (first * LINE_BYTES);
        } else {
            cufrt_narrow_axis(&plan, job->axis, first, end - first);
        }
        run(&plan, job->pattern);
    }
}

void cufrt_run_copy(const CopyPlan *plan, const Pattern *pattern) {
    int64_t cost = plan->width; // in bytes, with the gaps in the lines that it touches
    if (plan->rank && cost < LINE_BYTES)
        cost = least(plan->axes[0].target_stride, LINE_BYTES);
    for (int i = 0; i < plan->rank; i++)
        cost *= plan->axes[i].extent;
    Job job = {.plan = plan,
               .pattern = pattern,
               .axis = ALONG_ROWS,
               .steps = ((plan->width - 1) / LINE_BYTES) + 1,
               .parts = least(cost / LEAST_PART_BYTES, (int64_t)cufrt_pool_size() * PARTS_EACH)};
    // The outermost axis that has enough steps, or else the one that has most.
    for (int i = 0; i < plan->rank; i++)
        if (plan->axes[i].extent >= least(job.parts, job.steps)) {
            job.axis = i;
            job.steps = plan->axes[i].extent;
        }
    job.parts = least(job.parts, job.steps);
    int workers = (int)least(job.parts, cufrt_pool_size());
    if (workers < 2 || !cufrt_share_if_idle(work, &job, workers))
        run(plan, pattern);
}
