// Launches loop kernels: fits their schedules to the limits, and chooses which passes they take.
#include "rt/launch/loops.h"

#include "rt/core/capture.h"
#include "rt/core/errors.h"
#include "rt/core/least.h"
#include "rt/core/ordering.h"
#include "rt/launch/flights.h"
#include "rt/launch/loop_scratch.h"
#include "rt/launch/loop_totals.h"
#include "rt/launch/parameters.h"
#include "rt/launch/schedules.h"

#include <string.h>

enum { AXES = 3, LEAST_CPU_BLOCKS = 64 };

// One block reduces so many simple iterations sooner than several could combine their results.
enum { MOST_FOR_ONE_BLOCK = 2048 };

typedef struct Loop {
    const CufSchedule *schedule;
    int64_t grid[AXES], block[AXES];
    int64_t shared_bytes;
    struct CufLoopLimits limits[CUF_MAX_RANK]; // with each count in place of `last`
    Stream stream;
    const char *site;
    bool strides; // the grid is too small to give each thread one iteration or group
    bool is_large, ended_at_start; // the second is of the last large one
} Loop;

// The one that this thread launched last.
static _Thread_local Loop latest;

static int64_t trip_count(struct CufLoopLimits limits, const char *site) {
    if (!limits.step)
        cufrt_stop(site, "the step of a loop is zero");
    if (limits.step == 1) // a division of 128 bits is slow
        return limits.last < limits.first ? 0 : limits.last - limits.first + 1;
    __int128 count = ((__int128)limits.last - limits.first + limits.step) / limits.step;
    return count < 0 ? 0 : (int64_t)count;
}

static void read_launch(Loop *loop, const CufLoopLaunch *launch) {
    memcpy(loop->grid, launch->grid, sizeof loop->grid);
    memcpy(loop->block, launch->block, sizeof loop->block);
    loop->shared_bytes = launch->shared_bytes;
    loop->stream = loop->schedule->flags & CUF_LOOP_HAS_STREAM ? (Stream)launch->stream
                                                               : cufrt_default_stream();
    for (int i = 0; i < loop->schedule->depth; i++) {
        loop->limits[i] = launch->limits[i];
        loop->limits[i].last = trip_count(launch->limits[i], loop->site);
    }
}

void cuf_final_index_(int32_t loop, int64_t *value, int32_t *is_reached) {
    const struct CufLoopLimits *limits = &latest.limits[loop];
    *value = (int64_t)(limits->first + ((__int128)limits->last * limits->step));
    *is_reached = true;
    for (int outer = loop + 1; outer < latest.schedule->depth; outer++)
        *is_reached &= latest.limits[outer].last > 0;
}

// ---- The shape ----

static int64_t power_of_two_for(int64_t count, int64_t most) {
    int64_t power = 1;
    while (power < count && 2 * power <= most)
        power *= 2;
    return power;
}

// Any shape covers the nest, so a block that no GPU has is left to us, as if it were `*`.
static void release_oversized_block(int64_t *block, int axes) {
    int64_t threads = 1;
    for (int axis = 0; axis < axes; axis++)
        threads *= block[axis] > 0 ? least(block[axis], MAX_BLOCK_THREADS + 1) : 1;
    if (threads > MAX_BLOCK_THREADS || (axes == AXES && block[2] > MAX_BLOCK_Z))
        for (int axis = 0; axis < axes; axis++)
            block[axis] = CUF_LOOP_ANY;
}

static void choose_block(Loop *loop, const int64_t *counts, bool takes_groups) {
    const CufSchedule *schedule = loop->schedule;
    int64_t *block = loop->block;
    int axes = schedule->axes;
    release_oversized_block(block, axes);
    bool is_nest =
        axes > 1 && counts[1] * counts[2] >= schedule->block_threads / schedule->block_width;
    bool is_deep = axes > 2 && counts[1] > 1 && counts[2] > 1;
    int64_t room = takes_groups ? schedule->grouped_block_threads : schedule->block_threads;
    for (int axis = 0; axis < AXES; axis++) {
        block[axis] = axis < axes ? block[axis] : 1;
        room /= block[axis] > 0 ? block[axis] : 1;
    }
    for (int axis = 0; axis < axes; axis++) {
        if (block[axis] != CUF_LOOP_ANY)
            continue;
        int64_t most = axis == 0   ? (is_nest ? schedule->block_width : room)
                       : axis == 1 ? (is_deep && block[2] == CUF_LOOP_ANY ? room / 2 : room)
                                   : least(room, MAX_BLOCK_Z);
        block[axis] = power_of_two_for(counts[axis], least(room, most));
        room /= block[axis];
    }
}

// A reduction has few blocks, which must then have equal work. So they are spread over the outer
// axes first: a block that kept to the last part of each row would have another load.
static void choose_grid(Loop *loop, const int64_t *counts) {
    int64_t room = loop->schedule->accumulators ? MOST_REDUCING_BLOCKS : INT64_MAX;
    for (int axis = AXES - 1; axis >= 0; axis--) {
        int64_t threads = loop->block[axis] > 0 ? loop->block[axis] : 1;
        int64_t needed = least(((counts[axis] - 1) / threads) + 1, axis ? MAX_GRID_YZ : INT32_MAX);
        int64_t *blocks = &loop->grid[axis];
        *blocks = *blocks == CUF_LOOP_ANY ? needed : least(*blocks, needed);
        if (*blocks > room)
            *blocks = axis ? ((*blocks - 1) / (((*blocks - 1) / room) + 1)) + 1 : room;
        room /= *blocks > 0 ? *blocks : 1;
    }
}

// A shape that a GPU would refuse is left for the launch to refuse.
static void reshape_for_cpu(Loop *loop, int64_t iterations) {
    int64_t threads = 1;
    int64_t blocks = 1;
    for (int axis = 0; axis < AXES; axis++) {
        if (loop->grid[axis] < 1 || loop->block[axis] < 1)
            return;
        threads *= loop->block[axis];
        blocks *= least(loop->grid[axis], MOST_REDUCING_BLOCKS);
    }
    int64_t wanted = least(iterations / loop->schedule->cpu_group, MOST_REDUCING_BLOCKS);
    wanted = wanted > LEAST_CPU_BLOCKS ? wanted : LEAST_CPU_BLOCKS;
    for (int axis = 0; axis < AXES; axis++)
        loop->grid[axis] = loop->block[axis] = 1;
    loop->grid[0] = least(least(wanted, iterations), blocks * threads);
}

// Returns false when there is no iteration.
static bool choose_shape(Loop *loop, bool has_gpu_schedule) {
    const CufSchedule *schedule = loop->schedule;
    int64_t counts[AXES] = {1, 1, 1};
    int last_axis = schedule->axes ? schedule->axes - 1 : 0;
    for (int i = 0; i < schedule->depth; i++)
        counts[i < last_axis ? i : last_axis] *= loop->limits[i].last;
    int64_t iterations = counts[0] * counts[1] * counts[2];
    if (!iterations && !(schedule->flags & CUF_LOOP_SETS_TOTALS))
        return false;
    if (!iterations)
        iterations = counts[0] = counts[1] = counts[2] = 1;
    if (schedule->accumulators && schedule->group > 1 && schedule->depth == 1 &&
        iterations <= MOST_FOR_ONE_BLOCK && loop->grid[0] == CUF_LOOP_ANY &&
        loop->block[0] == CUF_LOOP_ANY)
        loop->grid[0] = 1;
    bool is_forced = cufrt_forced("large", false);
    loop->is_large =
        schedule->least_grouped && (is_forced || iterations >= schedule->least_grouped);
    bool takes_groups =
        loop->is_large && (is_forced || counts[0] >= (int64_t)schedule->group * WARP_SIZE);
    if (takes_groups)
        counts[0] = ((counts[0] - 1) / schedule->group) + 1;
    choose_block(loop, counts, takes_groups);
    choose_grid(loop, counts);
    if (!has_gpu_schedule)
        reshape_for_cpu(loop, iterations);
    loop->strides = false;
    for (int axis = 0; axis < AXES && has_gpu_schedule; axis++)
        loop->strides |= (__int128)loop->grid[axis] * loop->block[axis] < counts[axis];
    return true;
}

// ---- Staged arguments ----

// The host variables that a launch copies to pinned memory and back. Those that overlap do so
// there.
typedef struct Staging {
    void *const *given;
    const size_t *sizes;
    int count, changed; // those that the loop may change come first
    size_t *offsets;
} Staging;

static uintptr_t start_of(const Staging *staging, int i) {
    return (uintptr_t)staging->given[i];
}

static uintptr_t end_of(const Staging *staging, int i) {
    return start_of(staging, i) ? start_of(staging, i) + staging->sizes[i] : 0;
}

static bool has_aliases(const Staging *staging) {
    for (int i = 0; i < staging->changed; i++)
        for (int j = i + 1; j < staging->count; j++)
            if (start_of(staging, i) < end_of(staging, j) &&
                start_of(staging, j) < end_of(staging, i))
                return true;
    return false;
}

// Closes the gaps between them, by whole slots so that each keeps its alignment. Returns the size.
static size_t lay_out(Staging *staging) {
    uintptr_t covered = 0, removed = 0;
    for (int i = 0; i < staging->count; i++)
        staging->offsets[i] = SIZE_MAX;
    for (int placed = 0; placed < staging->count; placed++) {
        int next = -1;
        for (int i = 0; i < staging->count; i++)
            if (staging->offsets[i] == SIZE_MAX &&
                (next < 0 || start_of(staging, i) < start_of(staging, next)))
                next = i;
        if (start_of(staging, next) > covered)
            removed += (start_of(staging, next) - covered) & -(uintptr_t)CUF_LOOP_SLOT_BYTES;
        staging->offsets[next] = start_of(staging, next) - removed;
        covered = end_of(staging, next) > covered ? end_of(staging, next) : covered;
    }
    return covered - removed;
}

// ---- The launch ----

static void push_pass(const Loop *loop, bool is_parallel) {
    static const int64_t one[AXES] = {1, 1, 1};
    const int64_t *block = is_parallel ? loop->block : one;
    int64_t bytes =
        loop->schedule->accumulators
            ? least(block[0] * block[1] * block[2], MAX_BLOCK_THREADS) * CUF_LOOP_SLOT_BYTES
            : 0;
    cufrt_push_launch(is_parallel ? loop->grid : one, block,
                      loop->shared_bytes > bytes ? loop->shared_bytes : bytes, loop->stream,
                      loop->site);
}

static void launch_passes(const Loop *loop, CufKernel *kernel, void *const *arguments,
                          int64_t *pass) {
    bool is_parallel = *pass == CUF_PASS_PARALLEL;
    int variant = is_parallel && loop->strides && !loop->schedule->accumulators
                      ? CUF_VARIANT_GENERAL
                      : CUF_VARIANT_USUAL;
    push_pass(loop, is_parallel);
    cufrt_launch(kernel, arguments, variant);
    if (!is_parallel || !(loop->schedule->passes & (1U << CUF_PASS_REVIEW)))
        return;
    *pass = CUF_PASS_REVIEW;
    push_pass(loop, false);
    cufrt_launch(kernel, arguments, variant);
}

// That pass uses work arrays where they are, so they need not fit on a stack.
static bool takes_one_in_order(const Loop *loop) {
    for (int i = 0; i < loop->schedule->depth; i++)
        if (loop->limits[i].last != 1)
            return false;
    return (loop->schedule->passes & (1U << CUF_PASS_IN_ORDER)) && !loop->schedule->changed_aliases;
}

// A captured loop does not run now, so it leaves the host's variables as they are.
static LoopScratch scratch_for(const Loop *loop, Staging *staging, bool *waits) {
    LoopScratch scratch = {0};
    bool needs_partials =
        loop->schedule->accumulators || (loop->schedule->passes & (1U << CUF_PASS_REVIEW));
    if (!needs_partials && !staging->count)
        return scratch;
    bool is_captured = cufrt_is_captured(loop->stream);
    if (is_captured && (loop->schedule->flags & CUF_LOOP_REDUCES_ON_HOST))
        cufrt_stop(loop->site, "a captured loop cannot reduce into a host variable, which would "
                               "need its result now; give the variable the device attribute");
    *waits = staging->count && !is_captured;
    cufrt_require(cufrt_find_loop_scratch(loop->stream, is_captured, loop->schedule->accumulators,
                                          lay_out(staging), &scratch),
                  loop->site, "make room for a reduction");
    return scratch;
}

void cufrt_run_loop(CufKernel *kernel, const CufSchedule *schedule, const CufLoopLaunch *launch,
                    const char *site, void *const *given) {
    Loop *loop = &latest;
    loop->schedule = schedule;
    loop->site = site;
    read_launch(loop, launch);
    cufrt_require(cufrt_ready(), loop->site, "run a loop on the device");
    bool has_iterations = choose_shape(loop, cufrt_has_gpu_schedule(kernel));
    // The lines between the loops may assign a result even so.
    if (!has_iterations && !((schedule->passes & (1U << CUF_PASS_IN_ORDER)) &&
                             schedule->host_results && loop->limits[schedule->depth - 1].last))
        return;

    int64_t pass = CUF_PASS_PARALLEL;
    void *arguments[kernel->parameter_count];
    int count = 0;
    for (int i = 0; i < schedule->depth; i++) {
        arguments[count++] = &loop->limits[i].first;
        arguments[count++] = &loop->limits[i].last;
        arguments[count++] = &loop->limits[i].step;
    }
    void **partials = &arguments[count++];
    if (schedule->passes)
        arguments[count++] = &pass;
    bool alternates = schedule->flags & CUF_LOOP_ALTERNATES;
    int64_t is_backward = alternates && loop->is_large && !loop->ended_at_start;
    if (loop->is_large)
        loop->ended_at_start = is_backward;
    if (alternates)
        arguments[count++] = &is_backward;
    for (int i = count; i < kernel->parameter_count; i++)
        arguments[i] = kernel->parameters[i].source == CUF_FROM_ARGUMENT ? given[i - count] : NULL;

    if ((schedule->flags & (CUF_LOOP_IS_ASSIGNMENT | CUF_LOOP_HAS_STREAM)) ==
        CUF_LOOP_IS_ASSIGNMENT) {
        *partials = NULL;
        loop->stream = cufrt_tied_stream(kernel, arguments) ?: loop->stream;
    }

    int results = schedule->host_results, changed = results + schedule->changed_aliases;
    int staged = changed + schedule->read_aliases;
    size_t sizes[staged + 1], offsets[staged + 1];
    for (int i = 0, arrays = 0; i < staged; i++)
        sizes[i] = kernel->parameters[count + i].rank ? *(const int64_t *)given[staged + arrays++]
                                                      : kernel->parameters[count + i].size;
    Staging staging = {given, sizes, staged, changed, offsets};
    if (schedule->passes && (!has_iterations || !(schedule->passes & (1U << CUF_PASS_PARALLEL)) ||
                             has_aliases(&staging) || takes_one_in_order(loop)))
        pass = CUF_PASS_IN_ORDER;
    else
        staging.count = staging.changed = results;
    bool waits = false;
    LoopScratch scratch = scratch_for(loop, &staging, &waits);
    *partials = scratch.partials;
    for (int i = 0; i < staged; i++)
        arguments[count + i] = i < staging.count && given[i]
                                   ? memcpy(scratch.staged + offsets[i], given[i], sizes[i])
                                   : NULL;

    bool is_assignment = (schedule->flags & CUF_LOOP_IS_ASSIGNMENT) && !waits;
    bool polls = waits && (schedule->flags & CUF_LOOP_SETS_TOTALS) && !cufrt_facts.launches_wait &&
                 !cufrt_has_observers();
    if (polls)
        cufrt_unset_totals(arguments + count, sizes, results);
    if (is_assignment)
        cufrt_begin_assignment(loop->stream);
    launch_passes(loop, kernel, arguments, &pass);
    if (is_assignment)
        cufrt_require(cufrt_end_assignment(STATUS_OK, schedule->flags & CUF_LOOP_IS_OPAQUE),
                      loop->site, "finish an assignment");
    if (!waits)
        return;
    cufrt_require(
        WHEN_READY(polls ? cufrt_await_totals(arguments + count, sizes, results, loop->stream)
                         : cufrt_await_flights(&loop->stream)),
        loop->site,
        schedule->flags & CUF_LOOP_REDUCES_ON_HOST ? "finish a reduction" : "finish a loop");
    for (int i = 0; i < staging.changed; i++)
        if (given[i])
            memcpy(given[i], arguments[count + i], sizes[i]);
}

void cuf_run_loop(CufKernel *kernel, void *const *arguments) {
    cufrt_run_loop(kernel, kernel->schedule, arguments[0], arguments[1],
                   arguments + CUF_LOOP_OWN_ARGUMENTS);
}
