// The backend that runs device code on the host's cores. Each operation is done when it returns.
// Its devices share the cores, and can all reach one another's memory.
#include "rt/core/threads.h"
#include "rt/cpu/capture.h"
#include "rt/cpu/copies.h"
#include "rt/cpu/cpu_parts.h"
#include "rt/cpu/handles.h"
#include "rt/cpu/kernel/faults.h"
#include "rt/cpu/kernel/grid.h"
#include "rt/cpu/kernels.h"
#include "rt/cpu/level.h"
#include "rt/cpu/registered.h"
#include "rt/cpu/storage.h"

#include <stdatomic.h>
#include <stdio.h>

static atomic_uint device_flags[CUF_MAX_DEVICES];
static atomic_bool peer_access[CUF_MAX_DEVICES][CUF_MAX_DEVICES];

static Status start(BackendFacts *facts) {
    *facts = (BackendFacts){.device_count = cufrt_setting("CUF_CPU_DEVICES", 1, CUF_MAX_DEVICES, 1),
                            .driver_version = CUDA_VERSION_FOLLOWED,
                            .launches_wait = true};
    cufrt_start_pool();
    cufrt_choose_cpu_level();
    cufrt_start_storage();
    facts->reaches_host_memory = !cufrt_storage_is_strict();
    cufrt_start_catching_faults();
    return STATUS_OK;
}

// ---- Devices ----

static Status describe(int device, DeviceProperties *properties) {
    size_t free, total;
    TRY(cufrt_storage_measure(device, &free, &total));
    snprintf(properties->name, sizeof properties->name, "CPU (%d thread%s)", cufrt_pool_size(),
             cufrt_pool_size() == 1 ? "" : "s");
    properties->totalGlobalMem = (int64_t)total;
#define PROPERTY(type, component, attribute, cpu_value) properties->component = (cpu_value);
#include "rt/core/properties.def"
#undef PROPERTY
    return STATUS_OK;
}

static Status select_device(int device) {
    (void)device;
    return STATUS_OK;
}

static Status get_flags(int device, unsigned *flags) {
    *flags = device_flags[device];
    return STATUS_OK;
}

static Status set_flags(int device, unsigned flags) {
    device_flags[device] = flags;
    return STATUS_OK;
}

static Status synchronize(int device) {
    TRY(cufrt_forbid_capture_on(device));
    cufrt_await_grids();
    return STATUS_OK;
}

static Status reset(int device) {
    cufrt_destroy_handles(device);
    cufrt_reset_settings(device);
    cufrt_unregister_all(device);
    device_flags[device] = 0;
    for (int peer = 0; peer < CUF_MAX_DEVICES; peer++)
        peer_access[device][peer] = peer_access[peer][device] = false;
    return STATUS_OK;
}

static Status can_access_peer(int device, int peer, int *can) {
    *can = device != peer;
    return STATUS_OK;
}

static Status set_peer_access(int device, int peer, bool enabled) {
    if (atomic_exchange(&peer_access[device][peer], enabled) != enabled)
        return STATUS_OK;
    return enabled ? STATUS_PEER_ACCESS_ALREADY_ENABLED : STATUS_PEER_ACCESS_NOT_ENABLED;
}

// ---- Memory ----

static Status allocate(int device, CufMemory memory, size_t size, void **address) {
    return cufrt_check_unsafe_call() ?: cufrt_storage_allocate(device, memory, size, address);
}

static CufMemory classify(const void *address) {
    return cufrt_registering_device(address) == NOT_REGISTERED ? CUF_MEMORY_HOST
                                                               : CUF_MEMORY_PINNED;
}

static Status release(int device, CufMemory memory, void *address) {
    if (classify(address) == CUF_MEMORY_PINNED)
        return STATUS_INVALID_VALUE;
    return cufrt_check_unsafe_call() ?: cufrt_storage_release(device, memory, address);
}

// A copy or a fill may go in a stream of any device.
static Status copy_or_fill(int device, const CopyPlan *plan, const Pattern *pattern,
                           Stream stream) {
    TRY(cufrt_check_any_stream(stream));
    Step step = {pattern ? STEP_FILL : STEP_COPY, device, .copy.plan = *plan};
    if (pattern)
        step.copy.pattern = *pattern;
    Status status;
    if (cufrt_intercept(&step, stream, &status))
        return status;
    cufrt_run_copy(plan, pattern);
    return STATUS_OK;
}

static Status copy_on_device(int device, const CopyPlan *plan, Stream stream) {
    return copy_or_fill(device, plan, NULL, stream);
}

static Status copy(int device, const Box *box, Stream stream) {
    struct BoxSide target = box->target, source = box->source;
    CopyPlan plan = {.target = target.address,
                     .source = source.address,
                     .width = box->width,
                     .rank = 2,
                     .axes = {{box->rows, target.pitch, source.pitch},
                              {box->slices, target.slice_pitch, source.slice_pitch}}};
    return copy_on_device(device, &plan, stream);
}

// ---- Kernels ----

static Status launch_kernel(int device, const Launch *launch) {
    TRY(cufrt_check_stream(device, launch->stream));
    if (!launch->kernel->cpu_entries[launch->variant])
        return STATUS_NO_KERNEL_IMAGE_FOR_DEVICE;
    Status status;
    if (cufrt_intercept(&(Step){STEP_LAUNCH, device, .launch = *launch}, launch->stream, &status))
        return status;
    return cufrt_run_grid(device, launch);
}

static Status count_resident_blocks(int device, const Launch *launch, int32_t *blocks) {
    (void)device;
    (void)launch;
    *blocks = cufrt_pool_size();
    return STATUS_OK;
}

// CPU code reads the variable itself.
static Status publish_constant(int device, const CufVariable *variable, int owner, Stream stream) {
    (void)device;
    (void)variable;
    (void)owner;
    (void)stream;
    return STATUS_OK;
}

static void forget_image(CufImage *image) {
    (void)image;
    cufrt_await_grids();
}

const Backend cufrt_cpu_backend = {
    .name = "CPU",
    .start = start,
    .describe = describe,
    .select = select_device,
    .get_flags = get_flags,
    .set_flags = set_flags,
    .synchronize = synchronize,
    .reset = reset,
    .can_access_peer = can_access_peer,
    .set_peer_access = set_peer_access,
    .allocate = allocate,
    .release = release,
    .retire = cufrt_storage_retire,
    .measure_memory = cufrt_storage_measure,
    .classify = classify,
    .copy = copy,
    .copy_on_device = copy_on_device,
    .fill = copy_or_fill,
    .launch = launch_kernel,
    .count_resident_blocks = count_resident_blocks,
    .publish_constant = publish_constant,
    .forget_image = forget_image,
    .create_stream = cufrt_create_stream,
    .destroy_stream = cufrt_destroy_stream,
    .query_stream = cufrt_query_stream,
    .await_stream = cufrt_query_stream,
    .order_after_event = cufrt_order_after_event,
    .create_event = cufrt_create_event,
    .destroy_event = cufrt_destroy_event,
    .record_event = cufrt_record_event,
    .query_event = cufrt_query_event,
    .await_event = cufrt_query_event,
    .time_events = cufrt_time_events,
    .forbid_capture = cufrt_forbid_capture_on,
    .open_memory = cufrt_open_storage_to_all,
    .close_memory = cufrt_close_storage_to_all,
    .graphs = &cufrt_cpu_graphs,
    .memory = &cufrt_cpu_memory,
    .kernels = &cufrt_cpu_kernels,
    .settings = &cufrt_cpu_settings,
};
