// A stand-in for libcuda.so.1, compiled against cuda.h, with two devices. It runs nothing on a GPU.
// It holds its caller to the documented rules, and does a device's work only when something waits
// for it, so a missing wait gives wrong data. A "PTX" module is a list of its constants' names, and
// a kernel is a function of the test program, or does nothing if there is none. The runtime's own
// kernel for copies is imitated. One with "faulty"
// in its name faults, and a "greedy" one needs too many registers. FAKE_VERSION sets the driver's
// version, FAKE_HOPPER its compute capability to 9.0, FAKE_LEAKS makes it count at exit what was not freed, and with FAKE_LATE_EVENTS no event
// has a time while work is left.
#include "rt/cuda/copies/strided.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if __has_include(<cuda.h>)
#include <cuda.h>
#include <cudaProfiler.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xmmintrin.h>

// The driver fixes the signatures, and dlsym finds the names.
// NOLINTBEGIN(misc-unused-parameters,misc-use-internal-linkage,bugprone-invalid-enum-default-initialization)
#pragma GCC diagnostic ignored "-Wunused-parameter"
#undef cuEventElapsedTime

enum {
    DEVICES = 2,
    CONSTANT_BYTES = 64,
    PARAMETER_BYTES = 2048,
    INLINE_BYTES = 4096,
    PAGE_BYTES = 4096,
    MEMORY_BYTES = 1 << 30
};

#define RULE(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), abort()))

// As the real driver may, where it compiles PTX or starts threads.
#define DOES_ARITHMETIC RULE(_MM_GET_EXCEPTION_MASK() == _MM_MASK_MASK)

struct CUctx_st {
    int retains;
    unsigned flags;
    CUresult fault;
    bool peer;
};
struct CUmod_st {
    CUcontext context;
    char *text;
    char constant[CONSTANT_BYTES];
};
struct CUlib_st {
    char *text;
    CUmodule module;
};
struct CUlinkState_st {
    char *text;
    size_t size;
    FILE *joined;
};
typedef bool FakeKernel(const void *parameters, const void *constant); // false for a fault
struct CUfunc_st {
    CUmodule module;
    FakeKernel *code;
    int carveout;
    bool is_greedy;
};
struct CUevent_st {
    CUcontext context;
    bool timed, recorded;
    long microseconds;
};

typedef struct Work {
    struct Work *next;
    CUcontext context;
    CUDA_MEMCPY3D copy;
    int unit; // of a fill, whose value is in `bytes`
    CUfunction function;
    char bytes[INLINE_BYTES]; // or parameters
} Work;

// Only those that are built node by node have any.
enum { MOST_NODES = 128 };
struct CUgraph_st {
    int count;
    Work nodes[MOST_NODES];
    bool follows[MOST_NODES][MOST_NODES];
};
struct CUgraphExec_st {
    CUgraph source;
    struct CUgraph_st copy;
};

typedef struct Memory {
    struct Memory *next;
    char *address;
    size_t size;
    unsigned type;
} Memory;

// Tests read these, and may change the last two.
int fake_copies, fake_loads, fake_allocations, fake_jit_option;
int fake_free_bytes = MEMORY_BYTES, fake_refuses_pinning;
int fake_mirror; // they may change this too
int fake_launches, fake_host_waits, fake_stream_waits, fake_records;
int fake_early_starts, fake_executables, fake_replays, fake_updates;
int fake_refuses_graphs; // they may change this

// Tests may set these: the time of a launch from its module's text, without which any two events are
// a millisecond apart; and the registers of every function.
int (*fake_microseconds)(const char *text);
int fake_registers;
static atomic_long microseconds;

// Of cuLibraryLoadData. Tests set the last two; a text with "held" in it waits while the last is 1.
atomic_int fake_compilations, fake_compiling, fake_most_compiling;
atomic_int fake_compile_milliseconds, fake_holds;

// Of this thread's last launch.
_Thread_local const char *fake_module_text;
_Thread_local int fake_carveout;

static struct CUctx_st contexts[DEVICES];
static _Thread_local CUcontext current;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Work *queue, **queue_end = &queue;
static Memory *memories;
static CUstream captured;
static _Thread_local CUstreamCaptureMode capture_mode;

#define UNSAFE_IN_CAPTURE RULE(!captured || capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
#define NOT_LEGACY_IN_CAPTURE(stream) RULE(!captured || (stream))

// ---- Work ----

static void perform(const Work *work) {
    const CUDA_MEMCPY3D *c = &work->copy;
    if (work->function && work->function->code &&
        !work->function->code(work->bytes, work->function->module->constant))
        work->function->module->context->fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    for (size_t i = 0; work->unit && i < c->WidthInBytes; i += work->unit)
        memcpy((char *)c->dstDevice + i, work->bytes, work->unit);
    for (size_t z = 0; z < c->Depth; z++)
        for (size_t y = 0; y < c->Height; y++) {
            char *to = (char *)c->dstDevice + (z * c->dstHeight + y) * c->dstPitch;
            char *from = (char *)c->srcDevice + (z * c->srcHeight + y) * c->srcPitch;
            RULE(to + c->WidthInBytes <= from || from + c->WidthInBytes <= to);
            memcpy(to, from, c->WidthInBytes);
        }
}

static CUresult state(void) {
    RULE(current && current->retains > 0);
    return current->fault;
}

static CUresult submit(Work work) {
    Work *queued = malloc(sizeof work);
    RULE(queued);
    *queued = work;
    queued->context = current;
    pthread_mutex_lock(&lock);
    *queue_end = queued;
    queue_end = &queued->next;
    fake_copies += !work.function;
    fake_launches += work.function != NULL;
    pthread_mutex_unlock(&lock);
    return state();
}

// Does the work of one context, or of all for NULL.
static CUresult drain(CUcontext context) {
    pthread_mutex_lock(&lock);
    fake_host_waits++;
    queue_end = &queue;
    for (Work *work; (work = *queue_end);) {
        if (context && work->context != context) {
            queue_end = &work->next;
            continue;
        }
        *queue_end = work->next;
        perform(work);
        free(work);
    }
    pthread_mutex_unlock(&lock);
    return state();
}

// ---- Memory ----

// Freed memory cannot be read. The page of a small allocation stays ours, and is given out again.
static char *spare_pages[64];
static size_t spare_count;

static bool map(char **address, size_t size) {
    pthread_mutex_lock(&lock);
    char *spare = size <= PAGE_BYTES && spare_count ? spare_pages[--spare_count] : NULL;
    pthread_mutex_unlock(&lock);
    *address = mmap(spare, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | (spare ? MAP_FIXED : 0), -1, 0);
    return *address != MAP_FAILED;
}

// Under the lock.
static void unmap(char *address, size_t size) {
    if (size > PAGE_BYTES || spare_count == sizeof spare_pages / sizeof *spare_pages)
        munmap(address, size);
    else
        mprotect(spare_pages[spare_count++] = address, size, PROT_NONE);
}

static CUresult allocate(char **address, size_t size, CUmemorytype type) {
    UNSAFE_IN_CAPTURE;
    RULE(size > 0);
    if (state())
        return state();
    if ((type == CU_MEMORYTYPE_DEVICE && size > (size_t)fake_free_bytes) ||
        (type == CU_MEMORYTYPE_HOST && fake_refuses_pinning) || !map(address, size))
        return CUDA_ERROR_OUT_OF_MEMORY;
    Memory *memory = malloc(sizeof *memory);
    RULE(memory);
    pthread_mutex_lock(&lock);
    *memory = (Memory){memories, *address, size, type};
    memories = memory;
    fake_free_bytes -= type == CU_MEMORYTYPE_DEVICE ? (int)size : 0;
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

static Memory **link_to(CUdeviceptr address) {
    Memory **link = &memories;
    while (*link && address - (CUdeviceptr)(*link)->address >= (*link)->size)
        link = &(*link)->next;
    return link;
}

static Memory memory_at(CUdeviceptr address) {
    pthread_mutex_lock(&lock);
    const Memory *memory = *link_to(address);
    Memory found = memory ? *memory : (Memory){0};
    pthread_mutex_unlock(&lock);
    return found;
}

static CUresult release(void *address) {
    UNSAFE_IN_CAPTURE;
    CUresult result = drain(NULL);
    pthread_mutex_lock(&lock);
    Memory **link = link_to((CUdeviceptr)address), *memory = *link;
    RULE(memory && memory->address == address);
    *link = memory->next;
    fake_free_bytes += memory->type == CU_MEMORYTYPE_DEVICE ? (int)memory->size : 0;
    unmap(address, memory->size);
    pthread_mutex_unlock(&lock);
    free(memory);
    return result;
}

__attribute__((destructor)) static void count_leaks(void) {
    RULE(!fake_compiling);
    if (!getenv("FAKE_LEAKS"))
        return;
    int count = 0;
    for (const Memory *each = memories; each; each = each->next)
        count++;
    fprintf(stderr, "leaks: %d\n", count);
}

// With fake_mirror set, registered memory has its device address that many bytes further on.
static Memory registered;

static void describe_pointer(CUpointer_attribute which, void *value, CUdeviceptr address) {
    CUdeviceptr start = (CUdeviceptr)registered.address;
    bool is_mirror = address - fake_mirror - start < registered.size;
    bool is_registered = is_mirror || address - start < registered.size;
    CUdeviceptr on_host = is_mirror ? address - fake_mirror : address;
    unsigned type = is_registered ? CU_MEMORYTYPE_HOST : memory_at(address).type;
    if (which == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
        *(unsigned *)value = type;
    else if (which == CU_POINTER_ATTRIBUTE_HOST_POINTER)
        *(CUdeviceptr *)value = type && type != CU_MEMORYTYPE_DEVICE ? on_host : 0;
    else if (which == CU_POINTER_ATTRIBUTE_DEVICE_POINTER)
        *(CUdeviceptr *)value = is_registered ? on_host + fake_mirror : type ? address : 0;
}

// ---- Compiling ----

// Writes it to the folder that FAKE_TEXTS names.
static void note_text(const char *text) {
    static atomic_int count;
    char path[PAGE_BYTES];
    const char *folder = getenv("FAKE_TEXTS");
    snprintf(path, sizeof path, "%s/%d.ptx", folder ? folder : "", ++count);
    FILE *file = folder ? fopen(path, "w") : NULL;
    RULE(!folder || (file && fputs(text, file) >= 0 && fclose(file) == 0));
}

static bool is_spreader(const char *text) {
    return strstr(text, "cuf_spread_constant");
}

// The runtime's kernel that writes a constant's copies counts as one copy.
static CUresult spread(const CUdeviceptr *given, unsigned threads, unsigned targets,
                       CUstream stream) {
    RULE(given[1] <= threads && (2 + targets) * sizeof *given <= PARAMETER_BYTES);
    for (unsigned i = 0; i < targets; i++)
        cuMemcpyAsync(given[2 + i], given[0], given[1], stream);
    fake_copies -= (int)targets - 1;
    return state();
}

#ifndef OLD_DRIVER
CUresult cuLibraryLoadData(CUlibrary *library, const void *text, CUjit_option *options,
                           void **values, unsigned count, CUlibraryOption *library_options,
                           void **library_values, unsigned library_count) {
    DOES_ARITHMETIC;
    pthread_mutex_lock(&lock);
    if (++fake_compiling > fake_most_compiling)
        fake_most_compiling = fake_compiling;
    fake_jit_option = count ? (int)options[0] : 0;
    pthread_mutex_unlock(&lock);
    note_text(text);
    usleep(1000 * fake_compile_milliseconds);
    while (fake_holds && strstr(text, "held"))
        usleep(1000);
    RULE((*library = malloc(sizeof **library)));
    **library = (struct CUlib_st){strdup(text), NULL};
    fake_compilations++;
    fake_compiling--;
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library) {
    CUresult result = cuModuleLoadData(module, library->text);
    library->module = result ? NULL : *module;
    return result;
}

CUresult cuLibraryUnload(CUlibrary library) {
    if (library->module)
        free(library->module->text);
    free(library->module);
    free(library->text);
    free(library);
    return CUDA_SUCCESS;
}
#endif

// ---- The interface ----

static int own_version(void) {
    const char *text = getenv("FAKE_VERSION");
    return text ? (int)strtol(text, NULL, 10) : 12040;
}

static bool fault(const void *parameters, const void *constant) {
    return false;
}

static bool move_units(const void *parameters, const void *constant) {
    StridedParameters given;
    memcpy(&given, parameters, sizeof given);
    RULE(given.count <= INT32_MAX && given.rank >= 1 && given.rank <= STRIDED_AXES);
    for (uint32_t unit = 0; unit < given.count; unit++) {
        char *to = given.target, *from = given.source;
        for (uint32_t i = 0, index = unit, quotient; i < given.rank; i++, index = quotient) {
            const struct StridedAxis *axis = &given.axes[i];
            quotient =
                (index + (uint32_t)((uint64_t)index * axis->multiplier >> 32)) >> axis->shift;
            to += (index - (quotient * axis->extent)) * axis->target_stride;
            from += given.source ? (index - (quotient * axis->extent)) * axis->source_stride : 0;
        }
        RULE(((uintptr_t)to | (uintptr_t)from) % given.unit == 0);
        memmove(to, given.source ? from : given.pattern, given.unit);
    }
    return true;
}

// The name ends at any "$".
static FakeKernel *code_of(const char *entry) {
    char name[PAGE_BYTES];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(entry, "$"), entry);
    return strstr(name, "faulty")        ? fault
           : strstr(name, "cuf_strided") ? move_units
                                         : (FakeKernel *)dlsym(RTLD_DEFAULT, name);
}

// clang-format off
#define GIVE(place, value) (*(place) = (value), CUDA_SUCCESS)
#define MAKE(place, ...) (*(place) = malloc(sizeof **(place)), **(place) = (__typeof__(**(place))){__VA_ARGS__}, state())

CUresult cuInit(unsigned flags) { DOES_ARITHMETIC; const char *visible = getenv("CUDA_VISIBLE_DEVICES"); return visible && !*visible ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int *version) { return GIVE(version, own_version()); }
CUresult cuDeviceGetCount(int *count) { return GIVE(count, DEVICES); }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { return GIVE(device, ordinal); }
CUresult cuDeviceGetName(char *name, int size, CUdevice device) { return snprintf(name, size, "Fake") < 0; }
CUresult cuDeviceTotalMem(size_t *size, CUdevice device) { return GIVE(size, MEMORY_BYTES); }
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) { return GIVE(value, which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? (getenv("FAKE_HOPPER") ? 9 : 8) : which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? (getenv("FAKE_HOPPER") ? 0 : 6) : which == CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES ? 0 : which == CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR && fake_registers ? 2048 : (int)which); }
CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) { return GIVE(can, 1); }

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) { DOES_ARITHMETIC; contexts[device].retains++; return GIVE(context, &contexts[device]); }
CUresult cuDevicePrimaryCtxRelease(CUdevice device) { RULE(contexts[device].retains-- > 0); return CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxReset(CUdevice device) { RULE(!fake_compiling); return GIVE(&contexts[device], (struct CUctx_st){0}); }
CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) { RULE(!(flags & CU_CTX_MAP_HOST)); return GIVE(&contexts[device].flags, flags); }
CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) { *active = 1; return GIVE(flags, contexts[device].flags); }
CUresult cuCtxGetCurrent(CUcontext *context) { return GIVE(context, current); }
CUresult cuCtxSetCurrent(CUcontext context) { return GIVE(&current, context); }
CUresult cuCtxSynchronize(void) { RULE(!captured); return drain(current); }
CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) { RULE(peer != current); return current->peer ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED : GIVE(&current->peer, true); }
CUresult cuCtxDisablePeerAccess(CUcontext peer) { return current->peer ? GIVE(&current->peer, false) : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED; }

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) { fake_allocations++; return allocate((char **)address, size, CU_MEMORYTYPE_DEVICE); }
CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags) { return allocate((char **)address, size, CU_MEMORYTYPE_UNIFIED); }
CUresult cuMemHostAlloc(void **address, size_t size, unsigned flags) { return allocate((char **)address, size, CU_MEMORYTYPE_HOST); }
CUresult cuMemFreeHost(void *address) { return release(address); }
CUresult cuMemFree(CUdeviceptr address) { return release((void *)address); }
CUresult cuMemGetInfo(size_t *free, size_t *total) { *free = fake_free_bytes; *total = MEMORY_BYTES; return state(); }
CUresult cuMemGetAddressRange(CUdeviceptr *base, size_t *size, CUdeviceptr address) { Memory found = memory_at(address); *size = found.size; return found.size ? GIVE(base, (CUdeviceptr)found.address) : CUDA_ERROR_NOT_FOUND; }
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *which, void **values, CUdeviceptr address) { for (unsigned i = 0; i < count; i++) describe_pointer(which[i], values[i], address); return CUDA_SUCCESS; }

static CUresult fill(CUdeviceptr address, unsigned value, int unit, size_t count) {
    RULE(address % unit == 0);
    Work work = {.copy = {.dstDevice = address, .WidthInBytes = count * unit}, .unit = unit};
    memcpy(work.bytes, &value, sizeof value);
    return submit(work);
}
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) { NOT_LEGACY_IN_CAPTURE(stream); return fill(to, value, 1, count); }
CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) { NOT_LEGACY_IN_CAPTURE(stream); return fill(to, value, 2, count); }
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) { NOT_LEGACY_IN_CAPTURE(stream); return fill(to, value, 4, count); }

CUresult cuLinkCreate(unsigned count, CUjit_option *options, void **values, CUlinkState *link) { RULE((*link = malloc(sizeof **link))); (*link)->joined = open_memstream(&(*link)->text, &(*link)->size); return state(); }
CUresult cuLinkAddData(CUlinkState link, CUjitInputType type, void *data, size_t size, const char *name, unsigned count, CUjit_option *options, void **values) { DOES_ARITHMETIC; note_text(data); return fputs(data, link->joined) < 0; }
CUresult cuLinkComplete(CUlinkState link, void **cubin, size_t *size) { fflush(link->joined); *size = link->size + 1; return GIVE(cubin, link->text); }
CUresult cuLinkDestroy(CUlinkState link) { fclose(link->joined); free(link->text); free(link); return CUDA_SUCCESS; }
CUresult cuModuleLoadData(CUmodule *module, const void *text) { UNSAFE_IN_CAPTURE; DOES_ARITHMETIC; fake_loads += !is_spreader(text); return strstr(text, "wrong") ? CUDA_ERROR_INVALID_PTX : own_version() < 11010 && strstr(text, ".version 7.1") ? CUDA_ERROR_UNSUPPORTED_PTX_VERSION : MAKE(module, .context = current, .text = strdup(text)); }
CUresult cuModuleLoadDataEx(CUmodule *module, const void *text, unsigned count, CUjit_option *options, void **values) { if (count == 1 && values[0]) { fake_jit_option = (int)options[0]; return cuModuleLoadData(module, text); } snprintf(values[0], (size_t)values[1], "line 1; fatal"); return CUDA_ERROR_INVALID_PTX; }
CUresult cuFuncGetAttribute(int *value, CUfunction_attribute which, CUfunction function) { return GIVE(value, which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 512 : which == CU_FUNC_ATTRIBUTE_NUM_REGS ? fake_registers : 0); }
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) { if (which == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) function->carveout = value; return state(); }
CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache preference) { return state(); }
CUresult cuModuleUnload(CUmodule module) { RULE(module->context == current); free(module->text); free(module); return state(); }
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) { return MAKE(function, .module = module, .code = code_of(name), .is_greedy = strstr(name, "greedy")); }
CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name) { *size = CONSTANT_BYTES; return strstr(module->text, name) ? GIVE(address, (CUdeviceptr)module->constant) : CUDA_ERROR_NOT_FOUND; }
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads, size_t shared) { return GIVE(blocks, 2); }

CUresult cuStreamCreate(CUstream *stream, unsigned flags) { *stream = malloc(1); return state(); }
CUresult cuStreamDestroy(CUstream stream) { free(stream); return state(); }
CUresult cuStreamQuery(CUstream stream) { return queue ? CUDA_ERROR_NOT_READY : state(); }
CUresult cuStreamSynchronize(CUstream stream) { UNSAFE_IN_CAPTURE; RULE(!captured || (stream && stream != captured)); return drain(stream ? NULL : current); }
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) { fake_stream_waits++; return event->context == current ? state() : drain(event->context); }
CUresult cuEventCreate(CUevent *event, unsigned flags) { return MAKE(event, .context = current, .timed = !(flags & CU_EVENT_DISABLE_TIMING)); }
CUresult cuEventDestroy(CUevent event) { free(event); return state(); }
CUresult cuEventRecord(CUevent event, CUstream stream) { fake_records++; return event->context == current ? (event->microseconds = microseconds, GIVE(&event->recorded, true)) : CUDA_ERROR_INVALID_HANDLE; }
CUresult cuEventQuery(CUevent event) { return cuStreamQuery(NULL); }
CUresult cuEventSynchronize(CUevent event) { return drain(event->context); }
CUresult cuEventElapsedTime(float *time, CUevent a, CUevent b) { return getenv("FAKE_LATE_EVENTS") && queue ? CUDA_ERROR_NOT_READY : a->timed && a->recorded && b->timed && b->recorded ? GIVE(time, fake_microseconds ? (float)(b->microseconds - a->microseconds) / 1000 : 1) : CUDA_ERROR_INVALID_HANDLE; }

CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute which, CUdevice device, CUdevice peer) { return GIVE(value, 1); }
CUresult cuCtxGetLimit(size_t *value, CUlimit limit) { return GIVE(value, 1024); }
CUresult cuCtxSetLimit(CUlimit limit, size_t value) { return state(); }
CUresult cuCtxGetCacheConfig(CUfunc_cache *preference) { return GIVE(preference, CU_FUNC_CACHE_PREFER_NONE); }
CUresult cuCtxSetCacheConfig(CUfunc_cache preference) { return state(); }
CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) { *least = 0; return GIVE(greatest, -1); }
CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) { return cuStreamCreate(stream, flags); }
CUresult cuStreamGetFlags(CUstream stream, unsigned *flags) { return GIVE(flags, 0); }
CUresult cuStreamGetPriority(CUstream stream, int *priority) { return GIVE(priority, 0); }
CUresult cuProfilerStart(void) { return state(); }
CUresult cuProfilerStop(void) { return state(); }
CUresult cuMemHostRegister(void *address, size_t size, unsigned flags) { if (fake_mirror) registered = (Memory){.address = address, .size = size}; return fake_refuses_pinning ? CUDA_ERROR_OUT_OF_MEMORY : state(); }
CUresult cuMemHostUnregister(void *address) { return state(); }
CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t size, unsigned flags) { return state(); }

// A captured stream's work is queued like any other's. Only what would break the capture is checked.
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) { return GIVE(&captured, stream); }
CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) { RULE(stream == captured); captured = NULL; return cuGraphCreate(graph, 0); }
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) { return GIVE(status, stream && stream == captured); }
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) { CUstreamCaptureMode before = capture_mode; capture_mode = *mode; return GIVE(mode, before); }
CUresult cuGraphCreate(CUgraph *graph, unsigned flags) { return GIVE(graph, calloc(1, sizeof **graph)); }
CUresult cuGraphDestroy(CUgraph graph) { free(graph); return state(); }
CUresult cuGraphExecDestroy(CUgraphExec executable) { fake_executables--; free(executable); return CUDA_SUCCESS; }
// clang-format on

// A little pageable data is read at once.
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    NOT_LEGACY_IN_CAPTURE(stream);
    Work work = {.copy = {.dstDevice = to, .srcDevice = from, .WidthInBytes = size}};
    if (size <= INLINE_BYTES && !memory_at(from).type && memory_at(to).type == CU_MEMORYTYPE_DEVICE)
        memcpy(work.bytes, (const void *)from, work.unit = (int)size);
    else
        work.copy.Height = work.copy.Depth = 1;
    return submit(work);
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *c, CUstream stream) {
    RULE(c->srcMemoryType == CU_MEMORYTYPE_UNIFIED && c->dstMemoryType == CU_MEMORYTYPE_UNIFIED);
    RULE(!c->srcXInBytes && !c->srcY && !c->srcZ && !c->srcLOD && !c->reserved0);
    RULE(!c->dstXInBytes && !c->dstY && !c->dstZ && !c->dstLOD && !c->reserved1);
    RULE(c->WidthInBytes <= c->srcPitch && c->WidthInBytes <= c->dstPitch);
    RULE(c->srcPitch <= INT32_MAX && c->dstPitch <= INT32_MAX);
    RULE(c->Height <= c->srcHeight && c->Height <= c->dstHeight && c->Depth > 0);
    return submit((Work){.copy = *c});
}

static void submit_node(const struct CUgraph_st *graph, int node, bool *is_done) {
    if (is_done[node])
        return;
    is_done[node] = true;
    for (int earlier = node - 1; earlier >= 0; earlier--)
        if (graph->follows[node][earlier])
            submit_node(graph, earlier, is_done);
    submit(graph->nodes[node]);
}

// The nodes run last to first, as far as the edges allow.
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    bool is_done[MOST_NODES] = {0};
    fake_replays++;
    for (int node = executable ? executable->copy.count - 1 : -1; node >= 0; node--)
        submit_node(&executable->copy, node, is_done);
    return state();
}

static Work kernel_work(CUfunction function, void **parameters, void **extra) {
    RULE(function->module->context == current && !parameters);
    RULE(extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER && extra[2] == CU_LAUNCH_PARAM_BUFFER_SIZE);
    RULE(extra[4] == CU_LAUNCH_PARAM_END && *(size_t *)extra[3] <= PARAMETER_BYTES);
    Work work = {.function = function};
    memcpy(work.bytes, extra[1], *(size_t *)extra[3]);
    return work;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **parameters, void **extra) {
    RULE(grid_x && grid_y && grid_z && block_x && block_y && block_z);
    Work work = kernel_work(function, parameters, extra);
    if (is_spreader(function->module->text))
        return spread(extra[1], grid_x * block_x, grid_y, stream);
    if (function->is_greedy)
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    fake_module_text = function->module->text;
    fake_carveout = function->carveout;
    microseconds += fake_microseconds ? fake_microseconds(fake_module_text) : 0;
    return submit(work);
}

#ifndef OLD_DRIVER
CUresult cuLaunchKernelEx(const CUlaunchConfig *c, CUfunction function, void **parameters,
                          void **extra) {
    fake_early_starts +=
        c->numAttrs && c->attrs->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    return cuLaunchKernel(function, c->gridDimX, c->gridDimY, c->gridDimZ, c->blockDimX,
                          c->blockDimY, c->blockDimZ, c->sharedMemBytes, c->hStream, parameters,
                          extra);
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *earlier,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS *k) {
    RULE(graph->count < MOST_NODES && !count);
    graph->nodes[graph->count] = kernel_work(k->func, k->kernelParams, k->extra);
    return GIVE(node, (CUgraphNode)&graph->nodes[graph->count++]);
}

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                const CUgraphEdgeData *edges, size_t count) {
    RULE(count == 1 && (Work *)*from < (Work *)*to);
    graph->follows[(Work *)*to - graph->nodes][(Work *)*from - graph->nodes] = true;
    return state();
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags) {
    if (fake_refuses_graphs)
        return CUDA_ERROR_OUT_OF_MEMORY;
    fake_executables++;
    return MAKE(executable, graph, *graph);
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS *k) {
    fake_updates++;
    executable->copy.nodes[(Work *)node - executable->source->nodes] =
        kernel_work(k->func, k->kernelParams, k->extra);
    return state();
}
#endif
// NOLINTEND(misc-unused-parameters,misc-use-internal-linkage,bugprone-invalid-enum-default-initialization)
#endif
