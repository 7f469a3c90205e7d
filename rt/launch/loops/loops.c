// Launches loop kernels: fits their schedules to the limits, and chooses which passes they take.
#include "rt/launch/loops/loops.h"

#include "rt/core/capture.h"
#include "rt/core/errors.h"
#include "rt/core/least.h"
#include "rt/core/ordering.h"
#include "rt/launch/flights.h"
#include "rt/launch/loops/scratch.h"
#include "rt/launch/loops/shapes.h"
#include "rt/launch/loops/staging.h"
#include "rt/launch/loops/tiles.h"
#include "rt/launch/parameters.h"
#include "rt/launch/polling.h"
#include "rt/launch/schedules.h"
#include "rt/memory/allocations.h"
#include "rt/memory/memory.h"

#include <string.h>

// The one that this thread launched last.
static _Thread_local Loop latest;
static _Thread_local bool was_declined;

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

void cuf_final_index_(int32_t loop, int32_t outer_loops, int64_t *value, int32_t *is_reached) {
    const struct CufLoopLimits *limits = &latest.limits[loop];
    *value = (int64_t)(limits->first + ((__int128)limits->last * limits->step));
    *is_reached = true;
    for (int outer = 0; outer < latest.schedule->depth; outer++)
        if ((unsigned)outer_loops & (1U << (unsigned)outer))
            *is_reached &= latest.limits[outer].last > 0;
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

static bool launch_tiles(const Loop *loop, const CufLoopLaunch *launch, void *const *arguments) {
    const CufTiling *tiling = loop->schedule->tiling;
    if (!tiling)
        return false;
    int64_t trips[tiling->inner_loops + 1];
    for (int i = 0; i < tiling->inner_loops; i++)
        trips[i] = trip_count(launch->limits[loop->schedule->depth + i], loop->site);
    return cufrt_launch_tiles(loop, trips, arguments);
}

static void launch_passes(const Loop *loop, CufKernel *kernel, void *const *arguments,
                          int64_t *pass) {
    bool is_parallel = *pass == CUF_PASS_PARALLEL;
    int variant = is_parallel ? loop->variant : CUF_VARIANT_USUAL;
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
    int64_t waves = loop->grid[0] > 0 ? ((loop->grid[0] - 1) / MOST_REDUCING_BLOCKS) + 1 : 1;
    *waits = staging->count && !is_captured;
    cufrt_require(cufrt_find_loop_scratch(loop->stream, is_captured,
                                          loop->schedule->accumulators * waves,
                                          cufrt_lay_out_staging(staging), &scratch),
                  loop->site, "make room for a reduction");
    return scratch;
}

static bool declines(CufKernel *kernel, uint32_t flags, void *const *arguments) {
    bool is_assignment = flags & CUF_LOOP_IS_ASSIGNMENT;
    return ((flags & CUF_LOOP_DECLINES_CPU) && !cufrt_has_gpu_schedule(kernel)) ||
           ((flags & CUF_LOOP_DECLINES_VIEWS) && cufrt_borrow_count) ||
           (is_assignment && cufrt_has_tied_streams) ||
           ((flags & CUF_LOOP_DECLINES_WAITING) && cufrt_has_observers()) ||
           !cufrt_has_separate_arrays(kernel, arguments, flags & CUF_LOOP_DECLINES_POINTERS,
                                      is_assignment && cufrt_facts.device_count > 1);
}

// With no iteration, the arguments need not exist.
static bool must_keep_order(const Loop *loop, CufKernel *kernel, void *const *arguments) {
    bool may = loop->schedule->serial_axes;
    for (int i = 0; may && i < loop->schedule->depth; i++)
        may = loop->limits[i].last;
    return may && cufrt_judge_arguments(kernel, arguments) == SUITS_ONLY_PROGRAMS_ORDER;
}

void cuf_await_transfer_(const CufDescriptor *data, const char *site) {
    if (!cufrt_has_observers() || !data || !data->base ||
        cufrt_memory_at(data->base) != CUF_MEMORY_PINNED ||
        cufrt_is_captured(cufrt_default_stream()))
        return;
    Stream stream = cufrt_default_stream();
    cufrt_require(WHEN_READY(cufrt_await_flights(cufrt_has_tied_streams ? NULL : &stream)), site,
                  "wait for a transfer");
}

void cuf_was_launched_(int32_t *answer) {
    *answer = !was_declined;
    was_declined = false;
}

// NOLINTBEGIN(clang-analyzer-security.ArrayBound): the kernel has the parameters of its

// Its other stores may not yet be where the host, or code that the runtime does not see, would
// look.
static bool can_poll(const CufSchedule *schedule, Results totals) {
    for (int i = 0; i < totals.count; i++)
        if (!totals.addresses[i])
            return false;
    return (schedule->flags & (CUF_LOOP_SETS_TOTALS | CUF_LOOP_ENDS_WITH_RESULTS)) &&
           !cufrt_facts.launches_wait && !cufrt_has_observers();
}

void cufrt_run_loop(CufKernel *kernel, const CufSchedule *schedule, const CufLoopLaunch *launch,
                    const char *site, void *const *given) {
    Loop *loop = &latest;
    loop->schedule = schedule;
    loop->site = site;
    read_launch(loop, launch);
    cufrt_require(cufrt_ready(), loop->site, "run a loop on the device");

    int64_t pass = CUF_PASS_PARALLEL;
    void *arguments[kernel->parameter_count];
    int count = 0;
    // schedule
    for (int i = 0; i < schedule->depth; i++) {
        arguments[count++] = &loop->limits[i].first;
        arguments[count++] = &loop->limits[i].last;
        arguments[count++] = &loop->limits[i].step;
    }
    void **partials = &arguments[count++];
    if (schedule->passes)
        arguments[count++] = &pass;
    if (schedule->group_axes)
        arguments[count++] = &loop->group_axis;
    bool alternates = schedule->flags & CUF_LOOP_ALTERNATES;
    int64_t is_backward = 0;
    if (alternates)
        arguments[count++] = &is_backward;
    for (int i = count; i < kernel->parameter_count; i++)
        arguments[i] = kernel->parameters[i].source == CUF_FROM_ARGUMENT ? given[i - count] : NULL;

    *partials = NULL;
    loop->keeps_order = must_keep_order(loop, kernel, arguments);
    bool has_iterations = cufrt_choose_loop_shape(loop, kernel);
    // The lines between the loops may assign a result even so.
    if (!has_iterations && !((schedule->passes & (1U << CUF_PASS_IN_ORDER)) &&
                             schedule->host_results && loop->limits[schedule->depth - 1].last))
        return;
    is_backward = loop->is_large && cufrt_sweeps_backward(alternates);
    was_declined =
        (schedule->flags & CUF_LOOP_DECLINES) && declines(kernel, schedule->flags, arguments);
    if (was_declined)
        return;
    if ((schedule->flags & (CUF_LOOP_IS_ASSIGNMENT | CUF_LOOP_HAS_STREAM)) ==
        CUF_LOOP_IS_ASSIGNMENT)
        loop->stream = cufrt_tied_stream(kernel, arguments) ?: loop->stream;

    int results = schedule->host_results, changed = results + schedule->changed_aliases;
    int staged = changed + schedule->read_aliases;
    size_t sizes[staged + 1], offsets[staged + 1];
    for (int i = 0, arrays = 0; i < staged; i++)
        sizes[i] = kernel->parameters[count + i].rank ? *(const int64_t *)given[staged + arrays++]
                                                      : kernel->parameters[count + i].size;
    Staging staging = {given, sizes, staged, changed, offsets};
    if (schedule->passes && (!has_iterations || !(schedule->passes & (1U << CUF_PASS_PARALLEL)) ||
                             cufrt_staging_has_aliases(&staging) || takes_one_in_order(loop)))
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
    Results totals = {arguments + count, sizes, results};
    bool polls = waits && can_poll(schedule, totals);
    if (polls)
        cufrt_unset_results(totals);
    if (is_assignment)
        cufrt_begin_assignment(loop->stream);
    uint64_t mark = cufrt_flight_mark();
    if (pass != CUF_PASS_PARALLEL || !launch_tiles(loop, launch, arguments))
        launch_passes(loop, kernel, arguments, &pass);
    if (polls && cufrt_flight_mark() == mark) { // the launch failed, and left its last error
        polls = false;
        staging.changed = 0;
    }
    if (is_assignment)
        cufrt_require(cufrt_end_assignment(STATUS_OK, schedule->flags & CUF_LOOP_IS_OPAQUE),
                      loop->site, "finish an assignment");
    if (!waits)
        return;
    cufrt_require(WHEN_READY(polls ? cufrt_await_results(totals, loop->stream)
                                   : cufrt_await_flights(&loop->stream)),
                  loop->site,
                  schedule->flags & CUF_LOOP_REDUCES_ON_HOST ? "finish a reduction"
                                                             : "finish a loop");
    for (int i = 0; i < staging.changed; i++)
        if (given[i])
            memcpy(given[i], arguments[count + i], sizes[i]);
}

// NOLINTEND(clang-analyzer-security.ArrayBound)

void cuf_run_loop(CufKernel *kernel, void *const *arguments) {
    cufrt_run_loop(kernel, kernel->schedule, arguments[0], arguments[1],
                   arguments + CUF_LOOP_OWN_ARGUMENTS);
}
