// The target, the caller's CUDA contexts, and memory. The library has a copy of the runtime to
// itself, in which each context that it has met is a device.
#include "driver/jit/jit_parts.h"

#include "rt/core/devices.h"
#include "rt/cuda/driver.h"

#include <pthread.h>
#include <search.h>

CufjitStatus cufjit_start(CufjitTarget wanted, CufjitTarget *chosen) {
    CufjitStatus status = jit_device_result(cufrt_start_on(wanted == CUFJIT_GPU   ? "gpu"
                                                           : wanted == CUFJIT_CPU ? "cpu"
                                                                                  : NULL),
                                            "start");
    if (status)
        return status;
    CufjitTarget target = cufrt_on_gpu() ? CUFJIT_GPU : CUFJIT_CPU;
    if (chosen)
        *chosen = target;
    return wanted == CUFJIT_ANY || wanted == target
               ? CUFJIT_OK
               : jit_fail(CUFJIT_ERROR_ARGUMENT, "the process has started on the %s already",
                          cufrt_backend->name);
}

static Status enter(const int *device, Visit *visit) {
    TRY(cufrt_start());
    if (cufrt_on_gpu()) {
        TRY(cufrt_driver.cuCtxGetCurrent((DriverContext *)&visit->callers_context));
        if (device)
            visit->device = *device;
        else
            TRY(cufrt_adopt_context(&visit->device));
        TRY(cufrt_enter(visit->device));
    }
    cufrt_current_device = visit->device;
    return STATUS_OK;
}

// The driver compiles PTX on this thread, and the caller's floating-point traps would end that.
CufjitStatus jit_enter(const int *device, Visit *visit) {
    *visit = (Visit){0};
    fegetenv(&visit->callers_arithmetic);
    fesetenv(FE_DFL_ENV);
    Status status = enter(device, visit);
    if (status)
        fesetenv(&visit->callers_arithmetic);
    return jit_device_result(status, "use a device");
}

void jit_leave(const Visit *visit) {
    if (cufrt_on_gpu())
        cufrt_driver.cuCtxSetCurrent(visit->callers_context);
    fesetenv(&visit->callers_arithmetic);
}

// The CPU target trusts an address that it is given to free; a GPU's driver checks it.
static void *cpu_allocations;
static pthread_mutex_t allocations_lock = PTHREAD_MUTEX_INITIALIZER;

static int compare_addresses(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static Status allocate_on_cpu(CufMemory memory, size_t bytes, void **address) {
    TRY(cufrt_backend->allocate(cufrt_device(), memory, bytes, address));
    pthread_mutex_lock(&allocations_lock);
    bool is_listed = tsearch(*address, &cpu_allocations, compare_addresses);
    pthread_mutex_unlock(&allocations_lock);
    if (is_listed)
        return STATUS_OK;
    cufrt_backend->release(cufrt_device(), memory, *address);
    *address = NULL;
    return STATUS_MEMORY_ALLOCATION;
}

// The GPU backend would pool and stage, and so keep memory in contexts that the caller may destroy.
Status jit_allocate(CufMemory memory, size_t bytes, void **address) {
    bytes = bytes ? bytes : 1;
    if (!cufrt_on_gpu())
        return allocate_on_cpu(memory, bytes, address);
    if (memory == CUF_MEMORY_DEVICE)
        return cufrt_driver.cuMemAlloc((DriverAddress *)address, bytes);
    return cufrt_backend->allocate(cufrt_device(), memory, bytes, address);
}

Status jit_release(CufMemory memory, void *address) {
    if (!address)
        return STATUS_OK;
    if (cufrt_on_gpu())
        return cufrt_driver.cuMemFree((DriverAddress)address);
    pthread_mutex_lock(&allocations_lock);
    bool was_listed = tdelete(address, &cpu_allocations, compare_addresses);
    pthread_mutex_unlock(&allocations_lock);
    return was_listed ? cufrt_backend->release(cufrt_device(), memory, address)
                      : cufrt_explain(STATUS_INVALID_VALUE, "%p is not allocated", address);
}

Status jit_copy(void *target, const void *source, size_t bytes) {
    if (!bytes)
        return STATUS_OK;
    Box box = {.target.address = target,
               .source.address = (char *)source,
               .width = (int64_t)bytes,
               .rows = 1,
               .slices = 1};
    TRY(cufrt_on_gpu()
            ? cufrt_driver.cuMemcpyAsync((DriverAddress)target, (DriverAddress)source, bytes, NULL)
            : cufrt_backend->copy(cufrt_device(), &box, NULL));
    return cufrt_backend->await_stream(cufrt_device(), NULL);
}

#define IN_CALLERS_CONTEXT(call, action)                                                           \
    Visit visit;                                                                                   \
    CufjitStatus status = jit_enter(NULL, &visit);                                                 \
    if (status)                                                                                    \
        return status;                                                                             \
    status = jit_device_result(call, action);                                                      \
    jit_leave(&visit);                                                                             \
    return status

CufjitStatus cufjit_allocate(size_t bytes, void **address) {
    if (!address)
        return jit_fail(CUFJIT_ERROR_ARGUMENT, "an argument is NULL");
    *address = NULL;
    IN_CALLERS_CONTEXT(jit_allocate(CUF_MEMORY_DEVICE, bytes, address), "allocate");
}

CufjitStatus cufjit_free(void *address) {
    IN_CALLERS_CONTEXT(jit_release(CUF_MEMORY_DEVICE, address), "free");
}

CufjitStatus cufjit_copy(void *target, const void *source, size_t bytes) {
    if (bytes && (!target || !source))
        return jit_fail(CUFJIT_ERROR_ARGUMENT, "an argument is NULL");
    IN_CALLERS_CONTEXT(jit_copy(target, source, bytes), "copy");
}
