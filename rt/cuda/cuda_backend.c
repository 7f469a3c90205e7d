// The backend for NVIDIA's GPUs. Addresses are unified, so the driver works out what each one is.
#include "rt/core/capture.h"
#include "rt/core/devices.h"
#include "rt/cuda/copies/small_copies.h"
#include "rt/cuda/copies/staging.h"
#include "rt/cuda/copies/strided.h"
#include "rt/cuda/cuda_c.h"
#include "rt/cuda/cuda_parts.h"
#include "rt/cuda/graphs.h"
#include "rt/cuda/kernels.h"
#include "rt/cuda/launches/runs.h"
#include "rt/cuda/modules.h"
#include "rt/cuda/recycling.h"
#include "rt/cuda/tuning/tuner.h"
#include "rt/launch/coarsening.h"
#include "rt/launch/images.h"
#include "rt/memory/copy_plan.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

// ---- Devices ----

// A driver that is older than an attribute refuses it.
static int attribute_of(int device, unsigned attribute) {
    static const struct {
        unsigned attribute;
        int version;
    } arrivals[] = {{115, 11020}, {116, 11030}, {120, 11080}};
    for (size_t i = 0; i < sizeof arrivals / sizeof *arrivals; i++)
        if (attribute >= arrivals[i].attribute && cufrt_facts.driver_version < arrivals[i].version)
            return 0;
    int value;
    Status status =
        cufrt_driver.cuDeviceGetAttribute(&value, attribute, cufrt_driver_device(device));
    return status ? 0 : value;
}

static Status describe(int device, DeviceProperties *properties) {
    DriverDevice handle = cufrt_driver_device(device);
    size_t total;
    TRY(cufrt_driver.cuDeviceGetName(properties->name, sizeof properties->name, handle));
    TRY(cufrt_driver.cuDeviceTotalMem(&total, handle));
    properties->totalGlobalMem = (int64_t)total;
#define PROPERTY(type, component, attribute, cpu_value)                                            \
    properties->component = attribute_of(device, attribute);
#include "rt/core/properties.def"
#undef PROPERTY
    return STATUS_OK;
}

static Status get_flags(int device, unsigned *flags) {
    int active;
    return cufrt_driver.cuDevicePrimaryCtxGetState(cufrt_driver_device(device), flags, &active);
}

static Status set_flags(int device, unsigned flags) {
    return cufrt_driver.cuDevicePrimaryCtxSetFlags(cufrt_driver_device(device), flags);
}

// The core also waits for other devices than the current one, which must then stay current for the
// CUDA libraries.
static Status synchronize(int device) {
    DriverContext callers, own;
    TRY(cufrt_flush_run());
    TRY(cufrt_context(device, &own));
    TRY(cufrt_driver.cuCtxGetCurrent(&callers));
    if (callers == own)
        return cufrt_driver.cuCtxSynchronize();
    Status status = IN_CONTEXT(device, cuCtxSynchronize());
    if (callers)
        cufrt_driver.cuCtxSetCurrent(callers);
    return status;
}

static Status reset(int device) {
    cufrt_forget_runs();
    cufrt_forget_tuning_on(device);
    cufrt_forget_modules(device);
    cufrt_forget_side_stream(device);
    cufrt_reset_recycling(device);
    Status status = cufrt_reset_context(device);
    cufrt_forget_staging(device);
    cufrt_forget_small_copies(device);
    return status;
}

static Status can_access_peer(int device, int peer, int *can) {
    return cufrt_driver.cuDeviceCanAccessPeer(can, cufrt_driver_device(device),
                                              cufrt_driver_device(peer));
}

static Status set_peer_access(int device, int peer, bool enabled) {
    DriverContext context;
    TRY(cufrt_context(peer, &context));
    return enabled ? IN_CONTEXT(device, cuCtxEnablePeerAccess(context, 0))
                   : IN_CONTEXT(device, cuCtxDisablePeerAccess(context));
}

// ---- Memory ----

// The driver may promise more, or try to pin it, and the system then kills the process.
static bool could_ever_fit(int device, CufMemory memory, size_t size) {
    size_t on_host = (size_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), on_device;
    return size <= on_host ||
           (memory == CUF_MEMORY_MANAGED &&
            !cufrt_driver.cuDeviceTotalMem(&on_device, cufrt_driver_device(device)) &&
            (size - on_host) / cufrt_facts.device_count <= on_device);
}

static Status allocate(int device, CufMemory memory, size_t size, void **address) {
    TRY(cufrt_make_current(device));
    if (memory != CUF_MEMORY_DEVICE && !could_ever_fit(device, memory, size))
        return STATUS_MEMORY_ALLOCATION;
    if (memory == CUF_MEMORY_PINNED)
        return cufrt_driver.cuMemHostAlloc(
            address, size, DRIVER_MEMHOSTALLOC_PORTABLE | DRIVER_MEMHOSTALLOC_DEVICEMAP);
    DriverAddress given;
    TRY(memory == CUF_MEMORY_MANAGED
            ? cufrt_driver.cuMemAllocManaged(&given, size, DRIVER_MEM_ATTACH_GLOBAL)
            : cufrt_allocate_device_memory(device, size, &given));
    *address = (void *)given;
    return STATUS_OK;
}

static Status release(int device, CufMemory memory, void *address) {
    return memory == CUF_MEMORY_PINNED ? IN_CONTEXT(device, cuMemFreeHost(address))
                                       : IN_CONTEXT(device, cuMemFree((DriverAddress)address));
}

static Status recycle(int device, void *address, size_t size, bool waits) {
    return (waits ? cufrt_enter : cufrt_make_current)(device)
               ?: cufrt_recycle(device, (DriverAddress)address, size, waits);
}

// The program may offer what is free to a library, which could not get at recycled memory.
static Status measure_memory(int device, size_t *free, size_t *total) {
    cufrt_drop_recycled();
    return IN_CONTEXT(device, cuMemGetInfo(free, total));
}

// To the program, recycled memory is gone, and cannot be freed again.
static CufMemory classify(const void *address) {
    CufMemory memory = cufrt_classify(address);
    return memory == CUF_MEMORY_DEVICE && cufrt_is_recycled((DriverAddress)address)
               ? CUF_MEMORY_HOST
               : memory;
}

static struct DriverCopySide side_of(const Box *box, struct BoxSide side) {
    return (struct DriverCopySide){
        .memory_type = DRIVER_MEMORYTYPE_UNIFIED,
        .address = (DriverAddress)side.address,
        .pitch = side.pitch,
        .height = box->slices > 1 ? side.slice_pitch / side.pitch : box->rows,
    };
}

// Rows also go as a 3-D copy: cuMemcpy2DAsync may refuse a pitch that cuMemAllocPitch did not give.
static Status copy(int device, const Box *box, Stream stream) {
    TRY(cufrt_prepare_stream(device, stream));
    TRY(cufrt_enter(device));
    Status status;
    if (cufrt_stage_copy(device, box, stream, &status))
        return status;
    if (box->rows == 1 && box->slices == 1)
        return cufrt_driver.cuMemcpyAsync((DriverAddress)box->target.address,
                                          (DriverAddress)box->source.address, box->width, stream);
    DriverCopy order = {.source = side_of(box, box->source),
                        .target = side_of(box, box->target),
                        .width = box->width,
                        .height = box->rows,
                        .depth = box->slices};
    return cufrt_driver.cuMemcpy3DAsync(&order, stream);
}

// The kernel is quicker than the driver even for one row, but a few would not repay its loading.
static Status copy_on_device(int device, const CopyPlan *plan, Stream stream) {
    enum { DRIVERS_COPIES = 4 };
    static atomic_int copies;
    if (plan->rank || copies >= DRIVERS_COPIES || atomic_fetch_add(&copies, 1) >= DRIVERS_COPIES)
        return cufrt_launch_strided(device, plan, NULL, stream);
    return ENQUEUE(device, stream,
                   cuMemcpyAsync((DriverAddress)plan->target, (DriverAddress)plan->source,
                                 plan->width, stream));
}

// Only a kernel can join a batch's graph. An assignment's target is the device's own memory.
static bool fills_in_batch(int device, const CopyPlan *plan) {
    enum { DRIVERS_FILLS = 64, MOST_BYTES = 4 << 20 };
    static atomic_int fills;
    return cufrt_is_assigning && plan->width <= MOST_BYTES && cufrt_may_hold_launches(device) &&
           (fills >= DRIVERS_FILLS || atomic_fetch_add(&fills, 1) >= DRIVERS_FILLS);
}

static Status fill(int device, const CopyPlan *plan, const Pattern *pattern, Stream stream) {
    if (plan->rank || pattern->period > MOST_MEMSET_BYTES || fills_in_batch(device, plan))
        return cufrt_launch_strided(device, plan, pattern, stream);
    uint32_t word;
    memcpy(&word, pattern->bytes, sizeof word);
    DriverAddress target = (DriverAddress)plan->target;
    size_t width = plan->width;
    switch (cufrt_plan_alignment(plan)) {
    case 1: return ENQUEUE(device, stream, cuMemsetD8Async(target, word, width, stream));
    case 2: return ENQUEUE(device, stream, cuMemsetD16Async(target, word, width / 2, stream));
    default: return ENQUEUE(device, stream, cuMemsetD32Async(target, word, width / 4, stream));
    }
}

// ---- Kernels ----

// Whether other work for the device comes before or after the kernel, as part of its launch.
static bool has_other_work(const Launch *launch) {
    const CufKernel *kernel = launch->kernel;
    return launch->start || (kernel->flags & CUF_KERNEL_CALLS_OTHER_IMAGES) ||
           (cufrt_any_constant_is_exposed && kernel->image->constant_count);
}

// A user's graph would keep an early start in a form that older drivers lack.
static Status submit(int device, DriverFunction function, const Launch *launch) {
    const CufKernel *kernel = launch->kernel;
    bool is_plain = !has_other_work(launch) && !cufrt_is_captured(launch->stream);
    Submission submission = cufrt_describe_launch(device, launch, function, is_plain);
    return cufrt_queue_launch(device, &submission, launch->parameters,
                              is_plain && !kernel->cluster[0] &&
                                  !(kernel->flags & CUF_KERNEL_COOPERATIVE) &&
                                  cufrt_may_hold_launches(device));
}

static bool calls_cuda_c(const CufKernel *kernel) {
    return kernel->flags & CUF_KERNEL_CALLS_OTHER_IMAGES && cufrt_calls_cuda_c(kernel->image);
}

static Status launch_function(int device, const Launch *launch, DriverFunction function) {
    bool shares_variables = calls_cuda_c(launch->kernel);
    if (has_other_work(launch))
        TRY(cufrt_flush_run());
    if (shares_variables)
        TRY(cufrt_borrow_cuda_c_variables(device, launch));
    if (cufrt_any_constant_is_exposed)
        TRY(cufrt_renew_exposed_constants(device, launch, function));
    if (launch->start)
        TRY(cufrt_driver.cuEventRecord(launch->start, launch->stream));
    Status status = submit(device, function, launch);
    if (status == STATUS_LAUNCH_OUT_OF_RESOURCES)
        return cufrt_explain(status,
                             "a block of %d threads needs more registers than the GPU has; use "
                             "fewer threads, or give the kernel launch_bounds",
                             launch->block[0] * launch->block[1] * launch->block[2]);
    return !status && shares_variables ? cufrt_return_cuda_c_variables(device, launch) : status;
}

static Status launch_kernel(int device, const Launch *launch) {
    DriverFunction function;
    TRY(cufrt_make_current(device));
    TRY(cufrt_find_function_for(device, launch, &function));
    Choice choice = calls_cuda_c(launch->kernel) ? (Choice){0} : cufrt_tune(device, launch);
    function = choice.function ?: function;
    if (!choice.probe && !choice.factor)
        return launch_function(device, launch, function);
    Launch own = *launch;
    if (choice.factor)
        cufrt_change_factor(&own, choice.factor);
    if (choice.probe)
        cufrt_begin_timing(device, choice.probe, &own);
    Status status = launch_function(device, &own, function);
    if (choice.probe)
        cufrt_end_timing(device, choice.probe, &own, status);
    return status;
}

// A first launch takes memory for the kernel's code and stacks.
static Status launch_with_room(int device, const Launch *launch) {
    return cufrt_prepare_stream(device, launch->stream) ?: WITH_ROOM(launch_kernel(device, launch));
}

static Status count_resident_blocks(int device, const Launch *launch, int32_t *blocks) {
    DriverFunction function;
    TRY(cufrt_enter(device));
    TRY(cufrt_find_function_for(device, launch, &function));
    int each;
    TRY(cufrt_driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(
        &each, function, launch->block[0] * launch->block[1] * launch->block[2],
        launch->dynamic_shared_bytes));
    *blocks = each * attribute_of(device, DRIVER_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    return *blocks ? STATUS_OK : STATUS_LAUNCH_OUT_OF_RESOURCES;
}

static void forget_image(CufImage *image) {
    cufrt_forget_runs();
    cufrt_forget_tuning_of(image);
    cufrt_unload_image(image);
}

// ---- Streams and events ----

static Status create_stream(int device, unsigned flags, Stream *stream) {
    return CREATE_HANDLE(stream, IN_CONTEXT(device, cuStreamCreate(stream, flags)));
}

static Status destroy_stream(int device, Stream stream) {
    return cufrt_drop_handle(stream) ?: IN_CONTEXT(device, cuStreamDestroy(stream));
}

static bool owns_stream(int device, Stream stream) {
    return (uintptr_t)stream <= LAST_BUILT_IN_STREAM ||
           (!cufrt_check_handle(stream) && cufrt_may_own_stream(device, stream));
}

static Status query_stream(int device, Stream stream) {
    return IN_STREAM(device, stream, cuStreamQuery(stream));
}

static Status await_stream(int device, Stream stream) {
    return IN_STREAM(device, stream, cuStreamSynchronize(stream));
}

static Status order_after_event(int device, Stream stream, Event event) {
    return ENQUEUE(device, stream, cuStreamWaitEvent(stream, event, 0));
}

static Status create_event(int device, unsigned flags, Event *event) {
    return IN_CONTEXT(device, cuEventCreate(event, flags));
}

static Status destroy_event(int device, Event event) {
    return IN_CONTEXT(device, cuEventDestroy(event));
}

static Status record_event(int device, Event event, Stream stream) {
    return cufrt_check_handle(stream) ?: cufrt_follow_with_event(device, stream) ?: IN_CONTEXT(device, cuEventRecord(event, stream));
}

static Status query_event(int device, Event event) {
    return IN_CONTEXT(device, cuEventQuery(event));
}

static Status await_event(int device, Event event) {
    return IN_CONTEXT(device, cuEventSynchronize(event));
}

static Status time_events(int device, Event start, Event end, float *milliseconds) {
    return IN_CONTEXT(device, cuEventElapsedTime(milliseconds, start, end));
}

const Backend cufrt_cuda_backend = {
    .name = "GPU",
    .is_gpu = true,
    .start = cufrt_open_driver,
    .describe = describe,
    .select = cufrt_enter,
    .get_flags = get_flags,
    .set_flags = set_flags,
    .synchronize = synchronize,
    .reset = reset,
    .can_access_peer = can_access_peer,
    .set_peer_access = set_peer_access,
    .allocate = allocate,
    .release = release,
    .recycle = recycle,
    .measure_memory = measure_memory,
    .classify = classify,
    .copy = copy,
    .copy_small = cufrt_copy_small,
    .copies_at_once = cufrt_copies_at_once,
    .copy_on_device = copy_on_device,
    .fill = fill,
    .launch = launch_with_room,
    .flush = cufrt_flush_run,
    .count_resident_blocks = count_resident_blocks,
    .publish_constant = cufrt_publish_constant,
    .forget_image = forget_image,
    .get_knobs = cufrt_get_knobs,
    .note_idle = cufrt_note_idle,
    .create_stream = create_stream,
    .destroy_stream = destroy_stream,
    .owns_stream = owns_stream,
    .query_stream = query_stream,
    .await_stream = await_stream,
    .order_after_event = order_after_event,
    .create_event = create_event,
    .destroy_event = destroy_event,
    .record_event = record_event,
    .query_event = query_event,
    .await_event = await_event,
    .time_events = time_events,
    .graphs = &cufrt_cuda_graphs,
    .memory = &cufrt_cuda_memory,
    .kernels = &cufrt_cuda_kernels,
    .settings = &cufrt_cuda_settings,
};
