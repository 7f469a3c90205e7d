#include "rt/memory/copy_plan.h"

#include "rt/core/least.h"

#include <string.h>

Axis cufrt_take_axis(CopyPlan *plan, int index) {
    Axis axis = plan->axes[index];
    plan->rank--;
    memmove(&plan->axes[index], &plan->axes[index + 1], (plan->rank - index) * sizeof axis);
    return axis;
}

void cufrt_add_axis(CopyPlan *plan, Axis axis) {
    if (axis.target_stride < 0) {
        plan->target += (axis.extent - 1) * axis.target_stride;
        plan->source += (axis.extent - 1) * axis.source_stride;
        axis = (Axis){axis.extent, -axis.target_stride, -axis.source_stride};
    }
    int place = plan->rank++;
    for (; place > 0 && plan->axes[place - 1].target_stride > axis.target_stride; place--)
        plan->axes[place] = plan->axes[place - 1];
    plan->axes[place] = axis;
}

void cufrt_narrow_axis(CopyPlan *plan, int index, int64_t first, int64_t count) {
    Axis *axis = &plan->axes[index];
    plan->target += first * axis->target_stride;
    plan->source += first * axis->source_stride;
    axis->extent = count;
}

void cufrt_plan_copy(CopyPlan *plan, const Section *target, const Section *source) {
    plan->target = target->address;
    plan->source = source->address;
    plan->width = target->element_size;
    plan->rank = 0;
    for (int i = 0; i < target->rank; i++)
        if (target->extents[i] > 1)
            cufrt_add_axis(plan, (Axis){target->extents[i], target->strides[i],
                                        source->rank ? source->strides[i] : 0});

    for (int i = plan->rank - 1; i > 0; i--) {
        Axis *inner = &plan->axes[i - 1];
        if (plan->axes[i].target_stride == inner->extent * inner->target_stride &&
            plan->axes[i].source_stride == inner->extent * inner->source_stride)
            inner->extent *= cufrt_take_axis(plan, i).extent;
    }
    if (plan->rank > 0 && plan->axes[0].target_stride == plan->width &&
        plan->axes[0].source_stride == plan->width)
        plan->width *= cufrt_take_axis(plan, 0).extent;
}

int cufrt_plan_alignment(const CopyPlan *plan) {
    uint64_t bits =
        MOST_PATTERN_BYTES | (uintptr_t)plan->target | (uintptr_t)plan->source | plan->width;
    for (int i = 0; i < plan->rank; i++)
        bits |= plan->axes[i].target_stride | plan->axes[i].source_stride;
    return (int)(bits & -bits);
}

// ---- On the host ----

// A fill copies from this much of its pattern, which stays in the cache.
enum { RUN_BYTES = 8 * 1024 };

typedef struct Rows {
    const CopyPlan *plan;
    const char *run; // NULL for a copy
    bool is_one_byte;
} Rows;

static void move_row(const Rows *rows, char *target, const char *source) {
    int64_t width = rows->plan->width;
    if (!rows->run)
        memmove(target, source, width);
    else if (rows->is_one_byte)
        memset(target, *rows->run, width);
    else
        for (int64_t done = 0; done < width; done += RUN_BYTES)
            memcpy(target + done, rows->run, least(width - done, RUN_BYTES));
}

// The usual widths are spelled out so that they need no call.
static void move_first_axis(const Rows *rows, char *target, const char *source) {
    Axis axis = rows->plan->axes[0];
    if (rows->run) {
        source = rows->run;
        axis.source_stride = 0;
    }
#define EACH_ROW(call)                                                                             \
    for (; axis.extent-- > 0; target += axis.target_stride, source += axis.source_stride)          \
        (call);                                                                                    \
    break
    switch (rows->plan->width) {
    case 1: EACH_ROW(*target = *source);
    case 4: EACH_ROW(memmove(target, source, 4));
    case 8: EACH_ROW(memmove(target, source, 8));
    case 16: EACH_ROW(memmove(target, source, 16));
    default: EACH_ROW(move_row(rows, target, source));
    }
}

static void move_axes(const Rows *rows, int rank, char *target, const char *source) {
    if (rank <= 1) {
        (rank ? move_first_axis : move_row)(rows, target, source);
        return;
    }
    Axis axis = rows->plan->axes[rank - 1];
    for (int64_t i = 0; i < axis.extent; i++)
        move_axes(rows, rank - 1, target + (i * axis.target_stride),
                  source + (i * axis.source_stride));
}

void cufrt_copy_on_host(const CopyPlan *plan) {
    move_axes(&(Rows){.plan = plan}, plan->rank, plan->target, plan->source);
}

void cufrt_fill_on_host(const CopyPlan *plan, const Pattern *pattern) {
    char run[RUN_BYTES];
    int64_t needed = pattern->period == 1 ? MOST_PATTERN_BYTES : least(plan->width, RUN_BYTES);
    for (int64_t done = 0; done < needed; done += MOST_PATTERN_BYTES)
        memcpy(run + done, pattern->bytes, MOST_PATTERN_BYTES);
    move_axes(&(Rows){plan, run, pattern->period == 1}, plan->rank, plan->target, plan->source);
}
