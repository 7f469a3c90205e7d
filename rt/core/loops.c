// Launches the kernels of `!$cuf kernel do`: chooses what the program left to us of their shape,
// and brings back their reductions.
#include "rt/core/loops.h"

#include "rt/core/capture.h"
#include "rt/core/errors.h"
#include "rt/core/flights.h"
#include "rt/core/least.h"
#include "rt/core/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    AXES = 3,
    BLOCK_THREADS = 256,
    // Enough to fill a GPU. It is the same on all of them, so a reduction's result is too.
    MOST_REDUCING_BLOCKS = 1024,
    LEAST_GROUPED_ITERATIONS = 1 << 19, // fewer would leave a GPU short of threads
    LEAST_CPU_BLOCKS = 64,
    CPU_BLOCK_ITERATIONS = 4096,
};

typedef struct Loop {
    CufLoopPlan plan;
    struct CufLoopLimits limits[CUF_MAX_RANK]; // with each count in place of `last`
    Stream stream;
    const char *site;
    bool strides; // the grid is too small to give each thread one turn
} Loop;

// A loop's arguments call no function, so nothing can come between the push and the launch.
static _Thread_local Loop pushed;

static int64_t trip_count(struct CufLoopLimits limits, const char *site) {
    if (!limits.step)
        cufrt_stop(site, "the step of a loop is zero");
    __int128 count = ((__int128)limits.last - limits.first + limits.step) / limits.step;
    return count < 0 ? 0 : (int64_t)count;
}

void cuf_push_loop_(const CufLoopPlan *plan, const int64_t *stream, const char *site) {
    pushed.plan = *plan;
    const struct CufLoopLimits *limits = (const void *)(plan + 1);
    for (int i = 0; i < plan->depth; i++) {
        pushed.limits[i] = limits[i];
        pushed.limits[i].last = trip_count(limits[i], site);
    }
    pushed.stream = stream ? (Stream)*stream : cufrt_default_stream();
    pushed.site = site;
}

// ---- The shape ----

static int64_t power_of_two_for(int64_t count, int64_t most) {
    int64_t power = 1;
    while (power < count && 2 * power <= most)
        power *= 2;
    return power;
}

// A nest's block is a compact piece of it, so that a stencil's neighbours are in the cache.
static void choose_block(int64_t *block, const int64_t *counts, int axes, bool takes_groups) {
    bool is_nest = axes > 1 && counts[1] * counts[2] >= BLOCK_THREADS / WARP_SIZE;
    bool is_deep = axes > 2 && counts[1] > 1 && counts[2] > 1;
    int64_t room = is_nest && takes_groups ? BLOCK_THREADS / 2 : BLOCK_THREADS;
    for (int axis = 0; axis < AXES; axis++) {
        block[axis] = axis < axes ? block[axis] : 1;
        room /= block[axis] > 0 ? block[axis] : 1;
    }
    for (int axis = 0; axis < axes; axis++) {
        if (block[axis] != CUF_LOOP_ANY)
            continue;
        int64_t most = axis == 0   ? (is_nest ? WARP_SIZE : room)
                       : axis == 1 ? (is_deep && block[2] == CUF_LOOP_ANY ? room / 2 : room)
                                   : least(room, MAX_BLOCK_Z);
        block[axis] = power_of_two_for(counts[axis], least(room, most));
        room /= block[axis];
    }
}

static void choose_grid(CufLoopPlan *plan, const int64_t *counts) {
    int64_t room = plan->reductions ? MOST_REDUCING_BLOCKS : INT64_MAX;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t threads = plan->block[axis] > 0 ? plan->block[axis] : 1;
        int64_t needed = least(((counts[axis] - 1) / threads) + 1, axis ? MAX_GRID_YZ : INT32_MAX);
        int64_t *blocks = &plan->grid[axis];
        *blocks = least(*blocks == CUF_LOOP_ANY ? needed : least(*blocks, needed), room);
        room /= *blocks > 0 ? *blocks : 1;
    }
}

// A shape that a GPU would refuse is left for the launch to refuse.
static void reshape_for_cpu(CufLoopPlan *plan, int64_t iterations) {
    int64_t threads = 1;
    int64_t blocks = 1;
    for (int axis = 0; axis < AXES; axis++) {
        if (plan->grid[axis] < 1 || plan->block[axis] < 1 || plan->block[axis] > MAX_BLOCK_THREADS)
            return;
        threads *= plan->block[axis];
        blocks *= least(plan->grid[axis], MOST_REDUCING_BLOCKS);
    }
    if (threads > MAX_BLOCK_THREADS || plan->block[2] > MAX_BLOCK_Z)
        return;
    int64_t wanted = least(iterations / CPU_BLOCK_ITERATIONS, MOST_REDUCING_BLOCKS);
    wanted = wanted > LEAST_CPU_BLOCKS ? wanted : LEAST_CPU_BLOCKS;
    for (int axis = 0; axis < AXES; axis++)
        plan->grid[axis] = plan->block[axis] = 1;
    plan->grid[0] = least(least(wanted, iterations), blocks * threads);
}

// Returns false when there is no iteration.
static bool choose_shape(Loop *loop, const CufKernel *kernel) {
    int64_t counts[AXES] = {1, 1, 1};
    int depth = (int)loop->plan.depth;
    for (int i = 0; i < depth; i++)
        counts[i < AXES ? i : AXES - 1] *= loop->limits[i].last;
    int64_t iterations = counts[0] * counts[1] * counts[2];
    if (!iterations)
        return false;
    bool takes_groups = (kernel->flags & CUF_KERNEL_TAKES_GROUPS) &&
                        iterations >= LEAST_GROUPED_ITERATIONS &&
                        counts[0] >= CUF_LOOP_GROUP * WARP_SIZE;
    if (takes_groups)
        counts[0] = ((counts[0] - 1) / CUF_LOOP_GROUP) + 1;
    choose_block(loop->plan.block, counts, depth < AXES ? depth : AXES, takes_groups);
    choose_grid(&loop->plan, counts);
    if (cufrt_backend == &cufrt_cpu_backend)
        reshape_for_cpu(&loop->plan, iterations);
    loop->strides = false;
    for (int axis = 0; axis < AXES && cufrt_backend != &cufrt_cpu_backend; axis++)
        loop->strides |= (__int128)loop->plan.grid[axis] * loop->plan.block[axis] < counts[axis];
    return true;
}

// ---- Memory for reductions ----

// The kernels of one stream run in turn, so they can share it. So can those of one host thread that
// waits for each, but only `results` relies on that.
typedef struct Scratch {
    struct Scratch *next;
    int device;
    Stream stream;
    pthread_t thread;
    int64_t reductions;
    char *partials; // device memory
    char *results;  // pinned memory
} Scratch;

static pthread_mutex_t scratch_lock = PTHREAD_MUTEX_INITIALIZER;
static Scratch *all_scratch;

static size_t bytes_of_partials(int64_t reductions) {
    return (1 + ((size_t)reductions * MOST_REDUCING_BLOCKS)) * CUF_LOOP_SLOT_BYTES;
}

static Status clear_first_slot(char *partials) {
    return cufrt_initialize(partials, CUF_MEMORY_DEVICE, CUF_LOOP_SLOT_BYTES, &(char){0}, 1);
}

static Status fill_scratch(Scratch *scratch) {
    unsigned mode = cufrt_relax_capture(); // of another stream
    Status status =
        cufrt_allocate(CUF_MEMORY_DEVICE, bytes_of_partials(scratch->reductions), OWNER_ADDRESS,
                       (void **)&scratch->partials)
            ?: cufrt_allocate(CUF_MEMORY_PINNED, (size_t)scratch->reductions * CUF_LOOP_SLOT_BYTES,
                              OWNER_ADDRESS, (void **)&scratch->results);
    cufrt_restore_capture(mode);
    return status ?: clear_first_slot(scratch->partials);
}

static void destroy_scratch(Scratch *scratch) {
    unsigned mode = cufrt_relax_capture();
    cufrt_release_own(scratch->partials);
    cufrt_release_own(scratch->results);
    cufrt_restore_capture(mode);
    free(scratch);
}

// A graph can run in any stream, and outlive this one, so its loops have memory of their own.
static Status make_graph_scratch(const Loop *loop, Scratch *scratch) {
    if (loop->plan.host_results)
        cufrt_stop(loop->site, "a captured loop cannot reduce into a host variable, which would "
                               "need its result now; give the variable the device attribute");
    TRY(cufrt_allocate_for_graph(CUF_MEMORY_DEVICE, bytes_of_partials(loop->plan.reductions),
                                 loop->stream, (void **)&scratch->partials));
    return clear_first_slot(scratch->partials);
}

static Status find_scratch(const Loop *loop, Scratch **found) {
    Scratch wanted = {.device = cufrt_device(),
                      .stream = loop->stream,
                      .thread = pthread_self(),
                      .reductions = 4};
    pthread_mutex_lock(&scratch_lock);
    Scratch *scratch = all_scratch;
    while (scratch && !(scratch->device == wanted.device && scratch->stream == wanted.stream &&
                        pthread_equal(scratch->thread, wanted.thread) &&
                        scratch->reductions >= loop->plan.reductions))
        scratch = scratch->next;
    pthread_mutex_unlock(&scratch_lock);
    if ((*found = scratch))
        return STATUS_OK;

    while (wanted.reductions < loop->plan.reductions)
        wanted.reductions *= 2;
    if (!(scratch = malloc(sizeof *scratch)))
        return STATUS_MEMORY_ALLOCATION;
    *scratch = wanted;
    Status status = fill_scratch(scratch);
    if (status) {
        destroy_scratch(scratch);
        return status;
    }
    pthread_mutex_lock(&scratch_lock);
    scratch->next = all_scratch;
    all_scratch = *found = scratch;
    pthread_mutex_unlock(&scratch_lock);
    return STATUS_OK;
}

void cufrt_release_loop_scratch(int device, const Stream *stream) {
    pthread_mutex_lock(&scratch_lock);
    for (Scratch **link = &all_scratch; *link;) {
        Scratch *scratch = *link;
        if (stream ? scratch->stream == *stream : scratch->device == device) {
            *link = scratch->next;
            destroy_scratch(scratch);
        } else {
            link = &scratch->next;
        }
    }
    pthread_mutex_unlock(&scratch_lock);
}

// ---- The launch ----

void cuf_launch_loop(CufKernel *kernel, void *const *given) {
    Loop *loop = &pushed;
    cufrt_require(cufrt_ready(), loop->site, "run a loop on the device");
    if (!choose_shape(loop, kernel))
        return;
    Scratch for_graph = {0}, *scratch = loop->plan.reductions ? &for_graph : NULL;
    if (scratch)
        cufrt_require(cufrt_is_captured(loop->stream) ? make_graph_scratch(loop, scratch)
                                                      : find_scratch(loop, &scratch),
                      loop->site, "make room for a reduction");

    void *arguments[kernel->parameter_count];
    int count = 0;
    for (int i = 0; i < loop->plan.depth; i++) {
        arguments[count++] = &loop->limits[i].first;
        arguments[count++] = &loop->limits[i].last;
        arguments[count++] = &loop->limits[i].step;
    }
    arguments[count++] = scratch ? scratch->partials : NULL;
    for (int i = count; i < kernel->parameter_count; i++)
        arguments[i] = kernel->parameters[i].source == CUF_FROM_ARGUMENT ? given[i - count] : NULL;
    int results = scratch ? (int)loop->plan.host_results : 0;
    for (int i = 0; i < results; i++) {
        arguments[count + i] = scratch->results + ((size_t)i * CUF_LOOP_SLOT_BYTES);
        memcpy(arguments[count + i], given[i], kernel->parameters[count + i].size);
    }

    const int64_t *block = loop->plan.block;
    int64_t for_reductions =
        scratch ? least(block[0] * block[1] * block[2], MAX_BLOCK_THREADS) * CUF_LOOP_SLOT_BYTES
                : 0;
    cufrt_push_launch(loop->plan.grid, block,
                      loop->plan.shared_bytes > for_reductions ? loop->plan.shared_bytes
                                                               : for_reductions,
                      loop->stream, loop->site);
    cufrt_launch(kernel, arguments,
                 loop->strides && !loop->plan.reductions ? CUF_VARIANT_GENERAL : CUF_VARIANT_USUAL);
    if (results)
        cufrt_require(WHEN_READY(cufrt_await_flights(&loop->stream)), loop->site,
                      "finish a reduction");
    for (int i = 0; i < results; i++)
        memcpy(given[i], arguments[count + i], kernel->parameters[count + i].size);
}
