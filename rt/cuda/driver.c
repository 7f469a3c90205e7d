// Loads the driver, and keeps the primary contexts.
#include "rt/cuda/driver.h"
#include "rt/cuda/code/ptx_target.h"

#include "rt/core/traps.h"
#include "rt/cuda/launches/runs.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

Driver cufrt_driver;

static DriverDevice devices[CUF_MAX_DEVICES];
static _Atomic DriverContext contexts[CUF_MAX_DEVICES];
static pthread_mutex_t context_lock = PTHREAD_MUTEX_INITIALIZER;

static Status find_functions(void *library) {
    static const struct {
        const char *symbol;
        void *slot;
        bool is_needed;
    } functions[] = {
#define DRIVER(name, suffix, parameters) {#name suffix, &cufrt_driver.name, true},
#define DRIVER_OPTIONAL(name, suffix, parameters) {#name suffix, &cufrt_driver.name, false},
#include "rt/cuda/driver.def"
#undef DRIVER
    };
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (!(*(void **)functions[i].slot = dlsym(library, functions[i].symbol)) &&
            functions[i].is_needed)
            return cufrt_explain(STATUS_INSUFFICIENT_DRIVER,
                                 "the CUDA driver has no %s; install one for CUDA 11.0 or later",
                                 functions[i].symbol);
    return STATUS_OK;
}

static Status explain_no_device(void) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible ? cufrt_explain(STATUS_NO_DEVICE,
                                   "the CUDA driver finds no GPU with CUDA_VISIBLE_DEVICES='%s'",
                                   visible)
                   : cufrt_explain(STATUS_NO_DEVICE, "the CUDA driver finds no GPU");
}

Status cufrt_open_driver(BackendFacts *facts) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return cufrt_explain(STATUS_NO_DEVICE, "there is no CUDA driver (%s)", dlerror());
    TRY(find_functions(library));
    TRY(cufrt_driver.cuDriverGetVersion(&facts->driver_version));
    int count = 0;
    Status status = WITHOUT_TRAPS(cufrt_driver.cuInit(0)) ?: cufrt_driver.cuDeviceGetCount(&count);
    if (status == STATUS_NO_DEVICE || (!status && count < 1))
        return explain_no_device();
    if (status)
        return cufrt_explain(status, "the CUDA driver did not start (error %d, %s)", status,
                             cufrt_status_message(status));
    facts->device_count = count < CUF_MAX_DEVICES ? count : CUF_MAX_DEVICES;
    for (int device = 0; device < facts->device_count; device++)
        TRY(cufrt_driver.cuDeviceGet(&devices[device], device));
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    facts->launches_wait = blocking && *blocking == '1';
    return STATUS_OK;
}

DriverDevice cufrt_driver_device(int device) {
    return devices[device];
}

bool cufrt_read_capability(int device, int *major, int *minor) {
    return !cufrt_driver.cuDeviceGetAttribute(major, ATTRIBUTE_major, devices[device]) &&
           !cufrt_driver.cuDeviceGetAttribute(minor, ATTRIBUTE_minor, devices[device]);
}

bool cufrt_has_dependent_launches(int device) {
    static _Atomic int architectures[CUF_MAX_DEVICES];
    int major, minor;
    if (!architectures[device] && cufrt_read_capability(device, &major, &minor))
        architectures[device] = (10 * major) + minor;
    return architectures[device] >= DEPENDENT_LAUNCHES;
}

Status cufrt_context(int device, DriverContext *context) {
    if ((*context = contexts[device]))
        return STATUS_OK;
    Status status = STATUS_OK;
    pthread_mutex_lock(&context_lock);
    if (!(*context = contexts[device])) {
        status = WITHOUT_TRAPS(cufrt_driver.cuDevicePrimaryCtxRetain(context, devices[device]));
        if (!status)
            contexts[device] = *context;
    }
    pthread_mutex_unlock(&context_lock);
    return status;
}

// A new context may have the address of one that is gone, but not its id.
static Status adopt(DriverContext context, int *device) {
    static unsigned long long ids[CUF_MAX_DEVICES];
    static DriverContext primary;
    DriverDevice handle;
    TRY(context && cufrt_driver.cuCtxGetDevice ? cufrt_driver.cuCtxGetDevice(&handle)
                                               : cufrt_driver.cuDeviceGet(&handle, 0));
    if (!context && !primary)
        TRY(cufrt_driver.cuDevicePrimaryCtxRetain(&primary, handle));
    context = context ? context : primary;
    unsigned long long id = 0;
    if (cufrt_driver.cuCtxGetId)
        TRY(cufrt_driver.cuCtxGetId(context, &id));
    for (*device = 0; *device < CUF_MAX_DEVICES; ++*device) {
        if (!contexts[*device]) {
            ids[*device] = id;
            devices[*device] = handle;
            contexts[*device] = context;
        }
        if (contexts[*device] == context && ids[*device] == id)
            return STATUS_OK;
    }
    return cufrt_explain(STATUS_INVALID_VALUE, "a process can use at most %d contexts",
                         CUF_MAX_DEVICES);
}

Status cufrt_adopt_context(int *device) {
    DriverContext current;
    TRY(cufrt_driver.cuCtxGetCurrent(&current));
    pthread_mutex_lock(&context_lock);
    Status status = adopt(current, device);
    pthread_mutex_unlock(&context_lock);
    return status;
}

bool cufrt_is_only_context(int device) {
    for (int other = 0; other < CUF_MAX_DEVICES; other++)
        if (other != device && contexts[other])
            return false;
    return true;
}

bool cufrt_may_own_stream(int device, Stream stream) {
    DriverContext context;
    return cufrt_is_only_context(device) || !cufrt_driver.cuStreamGetCtx ||
           cufrt_driver.cuStreamGetCtx(stream, &context) || context == contexts[device];
}

Status cufrt_make_current(int device) {
    DriverContext wanted, current;
    TRY(cufrt_context(device, &wanted));
    TRY(cufrt_driver.cuCtxGetCurrent(&current));
    return current == wanted ? STATUS_OK : cufrt_driver.cuCtxSetCurrent(wanted);
}

Status cufrt_enter(int device) {
    return cufrt_flush_run() ?: cufrt_make_current(device);
}

// A context that has been reset comes back to life only when it is retained again.
Status cufrt_reset_context(int device) {
    pthread_mutex_lock(&context_lock);
    if (contexts[device]) {
        cufrt_driver.cuCtxSetCurrent(NULL);
        cufrt_driver.cuDevicePrimaryCtxRelease(devices[device]);
        contexts[device] = NULL;
    }
    Status status = cufrt_driver.cuDevicePrimaryCtxReset(devices[device]);
    pthread_mutex_unlock(&context_lock);
    return status;
}

// Unlike cuPointerGetAttribute, this gives zeros and no error for pageable memory. Where registered
// memory has another address on the device, the host cannot use that one, so it counts as device
// memory.
CufMemory cufrt_classify(const void *address) {
    unsigned attributes[] = {DRIVER_POINTER_ATTRIBUTE_MEMORY_TYPE,
                             DRIVER_POINTER_ATTRIBUTE_IS_MANAGED,
                             DRIVER_POINTER_ATTRIBUTE_HOST_POINTER};
    unsigned type = 0, managed = 0;
    void *on_host = NULL;
    if (cufrt_driver.cuPointerGetAttributes(
            3, attributes, (void *[]){&type, &managed, (void *)&on_host}, (DriverAddress)address))
        return CUF_MEMORY_HOST;
    if (managed)
        return CUF_MEMORY_MANAGED;
    if (type == DRIVER_MEMORYTYPE_HOST)
        return on_host && on_host != address ? CUF_MEMORY_DEVICE : CUF_MEMORY_PINNED;
    return type == DRIVER_MEMORYTYPE_DEVICE ? CUF_MEMORY_DEVICE : CUF_MEMORY_HOST;
}
