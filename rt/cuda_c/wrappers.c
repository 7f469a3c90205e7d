// Stands between nvcc's objects and libcudart, by `ld --wrap`, so that CUDA C and Fortran share a
// current device, a last error and their memory. A kernel's host function in such an object gathers
// the arguments, pops a configuration and launches; when Fortran calls it, the configuration is
// ours.
#include "rt/core/errors.h"
#include "rt/core/ordering.h"
#include "rt/cuda/recycling.h"
#include "rt/cuda_c/registry.h"
#include "rt/cudafor/cudafor.h"
#include "rt/launch/flights.h"
#include "rt/launch/images.h"
#include "rt/launch/loops/loops.h"
#include "rt/memory/allocations.h"

// The linker chose these names, and calls them.
// NOLINTBEGIN(bugprone-reserved-identifier,misc-use-internal-linkage)

typedef struct Shape {
    unsigned axes[3];
} Shape;

// nvcc's __fatBinC_Wrapper_t
typedef struct Fatbins {
    int magic, version;
    const void *linked;
    const void *const *relocatable; // in version 2; ends with NULL
} Fatbins;

#define WRAP(result, name, ...)                                                                    \
    result __real_##name(__VA_ARGS__);                                                             \
    result __wrap_##name(__VA_ARGS__)

Status cudaGetSymbolAddress(void **address, const void *shadow);

static _Thread_local int pushed_by_c;
static _Thread_local const char *fortran_site; // of the launch that is under way

static void require_gpu(const char *site) {
    cufrt_require(cufrt_start(), site, "launch a kernel of CUDA C");
    if (!cufrt_on_gpu())
        cufrt_stop(site, "a kernel of CUDA C cannot run on the CPU target");
}

WRAP(unsigned, __cudaPushCallConfiguration, Shape grid, Shape block, size_t shared, Stream stream) {
    require_gpu(NULL);
    unsigned failure = __real___cudaPushCallConfiguration(grid, block, shared, stream);
    pushed_by_c += !failure;
    return failure;
}

static const CufKernel any_kernel = {.name = "(CUDA C)"};

WRAP(Status, __cudaPopCallConfiguration, Shape *grid, Shape *block, size_t *shared,
     Stream *stream) {
    if (pushed_by_c || !cufrt_has_pushed_launch()) {
        pushed_by_c -= pushed_by_c > 0;
        return __real___cudaPopCallConfiguration(grid, block, shared, stream);
    }
    Launch launch = {0};
    const char *site;
    Status status = cufrt_pop_foreign_launch(&launch, &site);
    if (!status) {
        require_gpu(site);
        status = WHEN_READY(cufrt_backend->select(cufrt_device()));
    }
    if (status) {
        cufrt_note_launch(&any_kernel, site, launch.stream, status);
        return status;
    }
    for (int i = 0; i < 3; i++) {
        grid->axes[i] = launch.grid[i];
        block->axes[i] = launch.block[i];
    }
    *shared = launch.dynamic_shared_bytes;
    *stream = launch.stream;
    fortran_site = site;
    return STATUS_OK;
}

static Status note_launch(Stream stream, Status status) {
    if (fortran_site)
        cufrt_note_launch(&any_kernel, fortran_site, stream, status);
    else if (status)
        cufrt_answer(status);
    else
        cufrt_note_other_work();
    fortran_site = NULL;
    return status;
}

// Weak, since each release of libcudart has only some.
#define WRAP_LAUNCH(name)                                                                          \
    __attribute__((weak)) WRAP(Status, name, void *kernel, Shape grid, Shape block,                \
                               void **arguments, size_t shared, Stream stream) {                   \
        require_gpu(NULL);                                                                         \
        return note_launch(stream, __real_##name(kernel, grid, block, arguments, shared, stream)); \
    }

WRAP_LAUNCH(cudaLaunchKernel)
WRAP_LAUNCH(cudaLaunchKernel_ptsz)
WRAP_LAUNCH(__cudaLaunchKernel)
WRAP_LAUNCH(__cudaLaunchKernel_ptsz)

WRAP(Status, cudaSetDevice, int device) {
    return __real_cudaSetDevice(device) ?: cufrt_choose_device(device);
}

// ---- What the runtime keeps a record of ----

static bool is_runtimes(const void *address) {
    return cufrt_find_allocation(address, &(Allocation){0});
}

WRAP(Status, cudaFree, void *address) {
    return is_runtimes(address) ? (Status)cuf_free_device_(address) : __real_cudaFree(address);
}

WRAP(Status, cudaFreeHost, void *address) {
    return is_runtimes(address) ? (Status)cuf_free_host(address) : __real_cudaFreeHost(address);
}

WRAP(Status, cudaDeviceReset, void) {
    return cufrt_has_started() ? (Status)cuf_device_reset() : __real_cudaDeviceReset();
}

// To keep freed memory takes a wait, which would break a capture.
#define WRAP_STREAM_CALLS(suffix, own_default)                                                     \
    __attribute__((weak)) WRAP(Status, cudaFreeAsync##suffix, void *address, Stream stream) {      \
        Stream meant = stream ?: (Stream)(own_default);                                            \
        CufDescriptor scalar = {                                                                   \
            .base = (char *)&meant, .element_size = sizeof(int64_t), .type = 1};                   \
        return is_runtimes(address) ? (Status)cuf_free_async_(address, &scalar)                    \
                                    : __real_cudaFreeAsync##suffix(address, stream);               \
    }                                                                                              \
    WRAP(Status, cudaStreamBeginCapture##suffix, Stream stream, int mode) {                        \
        cufrt_count_capture(cufrt_device());                                                       \
        Status status = __real_cudaStreamBeginCapture##suffix(stream, mode);                       \
        if (status)                                                                                \
            cufrt_discount_capture(cufrt_device());                                                \
        return status;                                                                             \
    }                                                                                              \
    WRAP(Status, cudaStreamEndCapture##suffix, Stream stream, void **graph) {                      \
        Status status = __real_cudaStreamEndCapture##suffix(stream, graph);                        \
        if (!status)                                                                               \
            cufrt_discount_capture(cufrt_device());                                                \
        return status;                                                                             \
    }

WRAP_STREAM_CALLS(, 0)
WRAP_STREAM_CALLS(_ptsz, LAST_BUILT_IN_STREAM)

// ---- Registration ----

WRAP(void *, __cudaRegisterFatBinary, const Fatbins *fatbins) {
    cufrt_note_foreign_user();
    cufrt_note_unknown_kernels();
    void *owner = __real___cudaRegisterFatBinary(fatbins);
    for (int i = 0; fatbins->version == 2 && fatbins->relocatable[i]; i++)
        cufrt_add_cuda_c((CudaCItem){.owner = owner, .fatbin = fatbins->relocatable[i]});
    return owner;
}

WRAP(void, __cudaUnregisterFatBinary, void *owner) {
    cufrt_remove_cuda_c(owner);
    __real___cudaUnregisterFatBinary(owner);
}

#define WRAP_VARIABLE(function, its_memory)                                                        \
    WRAP(void, function, void *owner, void *shadow, char *address, const char *name,               \
         int is_external, size_t size, int is_constant, int is_global) {                           \
        __real_##function(owner, shadow, address, name, is_external, size, is_constant,            \
                          is_global);                                                              \
        if (!is_external && cufrt_is_relocatable(owner))                                           \
            cufrt_add_cuda_c((CudaCItem){.owner = owner,                                           \
                                         .name = name,                                             \
                                         .shadow = shadow,                                         \
                                         .size = size,                                             \
                                         .memory = is_constant ? CUF_MEMORY_CONSTANT : its_memory, \
                                         .locate = cudaGetSymbolAddress});                         \
    }

WRAP_VARIABLE(__cudaRegisterVar, CUF_MEMORY_DEVICE)
WRAP_VARIABLE(__cudaRegisterManagedVar, CUF_MEMORY_MANAGED)

// NOLINTEND(bugprone-reserved-identifier,misc-use-internal-linkage)
