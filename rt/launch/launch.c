// Checks a launch, and hands it to the backend. Once a kernel has run, this allocates nothing.
#include "rt/core/errors.h"
#include "rt/core/trace.h"
#include "rt/launch/coarsening.h"
#include "rt/launch/images.h"
#include "rt/launch/linking.h"
#include "rt/launch/loops/loops.h"
#include "rt/launch/parameters.h"
#include "rt/launch/spreading.h"
#include "rt/memory/section.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { MAX_PARAMETER_BYTES = 32764, MAX_NESTED_LAUNCHES = 16 };

typedef struct Configuration {
    int64_t grid[3], block[3];
    bool has_chevrons;
    bool fills_device; // the grid is `*`
    int64_t shared_bytes;
    Stream stream;
    const char *site;
} Configuration;

// A stack, because a function among a launch's arguments can itself launch.
static _Thread_local Configuration pushed[MAX_NESTED_LAUNCHES];
static _Thread_local int pushed_count;

// An integer array in place of a dim3.
static void read_extents(int64_t shape[3], const CufDescriptor *given, const char *site) {
    struct CufDimension along = given->dimensions[0];
    CufDescriptor element = *given;
    element.rank = 0;
    for (int i = 0; i < 3 && i <= along.upper - along.lower; i++) {
        element.base = given->base + (i * along.stride * given->element_size);
        shape[i] = cufrt_integer(&element, site, "an extent of a grid or block");
    }
}

static inline void read_shape(int64_t shape[3], const CufDescriptor *given, const char *site) {
    shape[0] = shape[1] = shape[2] = 1;
    if (given && given->element_size == sizeof(int32_t[3]))
        for (int i = 0; i < 3; i++)
            shape[i] = ((const int32_t *)given->base)[i];
    else if (given && given->rank)
        read_extents(shape, given, site);
    else if (given)
        shape[0] = cufrt_integer(given, site, "a grid or block that is not a dim3");
}

void cufrt_push_launch(const int64_t grid[3], const int64_t block[3], int64_t shared_bytes,
                       Stream stream, const char *site) {
    if (pushed_count == MAX_NESTED_LAUNCHES)
        cufrt_stop(site, "more than %d launches are nested in each other's arguments",
                   MAX_NESTED_LAUNCHES);
    Configuration *configuration = &pushed[pushed_count++];
    *configuration = (Configuration){.shared_bytes = shared_bytes, .stream = stream, .site = site};
    memcpy(configuration->grid, grid, sizeof configuration->grid);
    memcpy(configuration->block, block, sizeof configuration->block);
}

void cuf_push_launch_(const CufDescriptor *grid, const CufDescriptor *block, int64_t shared_bytes,
                      const int64_t *stream, const char *site) {
    int64_t blocks[3], threads[3];
    read_shape(blocks, grid, site);
    read_shape(threads, block, site);
    cufrt_push_launch(blocks, threads, shared_bytes,
                      stream ? (Stream)*stream : cufrt_default_stream(), site);
    pushed[pushed_count - 1].has_chevrons = true;
    pushed[pushed_count - 1].fills_device = !grid;
}

// ---- Limits ----

static inline Status take_shape(int32_t shape[3], const int64_t given[3], const int32_t most[3],
                                const char *name) {
    for (int i = 0; i < 3; i++) {
        if (given[i] < 1 || given[i] > most[i])
            return cufrt_explain(STATUS_INVALID_CONFIGURATION,
                                 "the %s's %c is %" PRId64 ", but must be from 1 to %d", name,
                                 "xyz"[i], given[i], most[i]);
        shape[i] = (int32_t)given[i];
    }
    return STATUS_OK;
}

static inline Status take_shapes(Launch *launch, const Configuration *configuration) {
    static const int32_t most_grid[] = {INT32_MAX, MAX_GRID_YZ, MAX_GRID_YZ};
    static const int32_t most_block[] = {MAX_BLOCK_THREADS, MAX_BLOCK_THREADS, MAX_BLOCK_Z};
    TRY(take_shape(launch->grid, configuration->grid, most_grid, "grid"));
    return take_shape(launch->block, configuration->block, most_block, "block");
}

static Status configure(Launch *launch, const Configuration *configuration) {
    const CufKernel *kernel = launch->kernel;
    TRY(take_shapes(launch, configuration));

    int threads = launch->block[0] * launch->block[1] * launch->block[2];
    int most_threads = cufrt_most_threads(kernel);
    bool bounded = most_threads < MAX_BLOCK_THREADS;
    if (threads > most_threads)
        return cufrt_explain(STATUS_INVALID_CONFIGURATION, "a block has %d threads, but %s is %d",
                             threads, bounded ? "its launch_bounds" : "the limit", most_threads);

    if (configuration->shared_bytes < 0)
        return cufrt_explain(STATUS_INVALID_VALUE,
                             "the bytes of shared memory are %" PRId64 ", but cannot be negative",
                             configuration->shared_bytes);
    if (configuration->shared_bytes > cufrt_most_dynamic_shared(kernel))
        return cufrt_explain(STATUS_INVALID_VALUE,
                             "a block has %d static and %" PRId64
                             " dynamic bytes of shared memory, but the limit is %d in all; "
                             "cudaFuncSetAttribute sets it",
                             kernel->static_shared_bytes, configuration->shared_bytes,
                             kernel->static_shared_bytes + cufrt_most_dynamic_shared(kernel));
    launch->dynamic_shared_bytes = (int32_t)configuration->shared_bytes;

    if (kernel->parameter_bytes > MAX_PARAMETER_BYTES)
        return cufrt_explain(STATUS_INVALID_VALUE,
                             "its parameters take %d bytes, but the limit is %d",
                             kernel->parameter_bytes, MAX_PARAMETER_BYTES);
    return STATUS_OK;
}

static Status fit_clusters(Launch *launch, bool fills_device) {
    const int32_t *cluster = launch->kernel->cluster;
    int32_t *grid = launch->grid;
    if (fills_device) {
        int32_t count = grid[0] / (cluster[0] * cluster[1] * cluster[2]);
        memcpy(grid, cluster, sizeof launch->grid);
        grid[0] *= count ? count : 1;
    }
    for (int i = 0; i < 3; i++)
        if (grid[i] % cluster[i])
            return cufrt_explain(STATUS_INVALID_CLUSTER_SIZE,
                                 "the grid's %c is %d, which is not a multiple of the cluster's %d",
                                 "xyz"[i], grid[i], cluster[i]);
    return STATUS_OK;
}

// ---- The launch ----

static Status start(Launch *launch, const char *site) {
    return cufrt_tracing ? cufrt_trace_launch(launch, site) : cufrt_submit_launch(launch);
}

static Status launch_kernel(CufKernel *kernel, const Configuration *configuration,
                            void *const *arguments, int variant) {
    _Alignas(16) char parameters[MAX_PARAMETER_BYTES];
    Launch launch = {.kernel = kernel,
                     .variant = variant,
                     .stream = configuration->stream,
                     .parameters = parameters};
    TRY(configure(&launch, configuration));
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    if ((kernel->flags & CUF_KERNEL_CHECKS_RACES) && cufrt_on_gpu() &&
        !atomic_flag_test_and_set(&has_warned))
        fputs("cufrt: warning: -fcheck=race checks nothing on a GPU; set CUF_DEVICE=cpu\n", stderr);
    TRY(cufrt_prepare_constants());
    if (kernel->flags & CUF_KERNEL_CALLS_OTHER_IMAGES)
        TRY(cufrt_update_module_tables(kernel->image));
    TRY(cufrt_put_parameters(&launch, kernel->parameters, kernel->parameter_count,
                             kernel->parameter_bytes, arguments));
    TRY(cufrt_check_addresses(&launch));
    if (cufrt_needs_general_variant(&launch))
        launch.variant = CUF_VARIANT_GENERAL;
    if (configuration->fills_device)
        TRY(cufrt_backend->count_resident_blocks(cufrt_device(), &launch, &launch.grid[0]));
    if (kernel->cluster[0])
        TRY(fit_clusters(&launch, configuration->fills_device));
    if (kernel->flags & CUF_KERNEL_SETS_DEFAULTS) {
        char *last = parameters + kernel->parameter_bytes - sizeof(int32_t);
        memcpy(last, &(int32_t){1}, sizeof(int32_t));
        TRY(start(&launch, configuration->site));
        memset(last, 0, sizeof(int32_t));
    }
    if (kernel->flags & CUF_KERNEL_SPREADS)
        cufrt_choose_parts(&launch);
    if ((kernel->flags & CUF_KERNEL_COARSENS) || configuration->has_chevrons)
        cufrt_coarsen(&launch);
    return start(&launch, configuration->site);
}

void cufrt_launch(CufKernel *kernel, void *const *arguments, int variant) {
    if (pushed_count == 0)
        cufrt_stop(NULL, "kernel '%s' was called without <<<grid, block>>>", kernel->name);
    const Configuration *configuration = &pushed[--pushed_count];
    cufrt_note_launch(kernel, configuration->site, configuration->stream,
                      WHEN_READY(launch_kernel(kernel, configuration, arguments, variant)));
}

Status cufrt_try_launch(CufKernel *kernel, void *const *arguments) {
    return launch_kernel(kernel, &pushed[--pushed_count], arguments, CUF_VARIANT_USUAL);
}

bool cufrt_has_pushed_launch(void) {
    return pushed_count > 0;
}

Status cufrt_pop_foreign_launch(Launch *launch, const char **site) {
    const Configuration *configuration = &pushed[--pushed_count];
    *site = configuration->site;
    if (configuration->fills_device)
        return cufrt_explain(STATUS_NOT_SUPPORTED, "only a Fortran kernel's grid can be *");
    if (configuration->shared_bytes < 0 || configuration->shared_bytes > INT32_MAX)
        return STATUS_INVALID_VALUE;
    launch->dynamic_shared_bytes = (int32_t)configuration->shared_bytes;
    launch->stream = configuration->stream;
    return take_shapes(launch, configuration);
}

void cuf_launch(CufKernel *kernel, void *const *arguments) {
    cufrt_launch(kernel, arguments, CUF_VARIANT_USUAL);
}
