// Our own declarations of the CUDA Driver API, so that building needs no toolkit, and running needs
// no driver. The symbols are those of CUDA 11.0.
#pragma once

#include "rt/core/backend_parts.h"
#include "rt/core/lost_handles.h"
#include "rt/core/ordering.h"

typedef int DriverDevice;
typedef unsigned long long DriverAddress;
typedef struct CUctx_st *DriverContext;
typedef struct CUlinkState_st *DriverLink;
typedef struct CUlib_st *DriverLibrary;
typedef struct CUmod_st *DriverModule;
typedef struct CUfunc_st *DriverFunction;
typedef struct CUgraphNode_st *DriverNode;
typedef struct CUuuid_st DriverUuid;

// Each is cuda.h's constant with DRIVER in place of CU.
enum {
    DRIVER_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED = 115,
    DRIVER_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    DRIVER_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR = 39,
    DRIVER_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES = 100,
    DRIVER_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3,
    DRIVER_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC = 1,
    DRIVER_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC = 1,
    DRIVER_JIT_INPUT_PTX = 1,
    DRIVER_JIT_INPUT_FATBINARY = 2,
    DRIVER_JIT_ERROR_LOG_BUFFER = 5,
    DRIVER_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
    DRIVER_JIT_GENERATE_DEBUG_INFO = 11,
    DRIVER_JIT_GENERATE_LINE_INFO = 13,
    DRIVER_LAUNCH_ATTRIBUTE_COOPERATIVE = 2,
    DRIVER_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION = 6,
    DRIVER_LAUNCH_PARAM_END_AS_INT = 0,
    DRIVER_LAUNCH_PARAM_BUFFER_POINTER_AS_INT = 1,
    DRIVER_LAUNCH_PARAM_BUFFER_SIZE_AS_INT = 2,
    DRIVER_MEM_ATTACH_GLOBAL = 1,
    DRIVER_MEMHOSTALLOC_PORTABLE = 1,
    DRIVER_MEMHOSTALLOC_DEVICEMAP = 2,
    DRIVER_MEMHOSTREGISTER_PORTABLE = 1,
    DRIVER_MEMHOSTREGISTER_DEVICEMAP = 2,
    DRIVER_MEMORYTYPE_HOST = 1,
    DRIVER_MEMORYTYPE_DEVICE = 2,
    DRIVER_MEMORYTYPE_UNIFIED = 4,
    DRIVER_POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
    DRIVER_POINTER_ATTRIBUTE_DEVICE_POINTER = 3,
    DRIVER_POINTER_ATTRIBUTE_HOST_POINTER = 4,
    DRIVER_POINTER_ATTRIBUTE_IS_MANAGED = 8,
    DRIVER_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,
};

// CUDA_MEMCPY3D
typedef struct DriverCopy {
    struct DriverCopySide {
        size_t x, y, z, level;
        unsigned memory_type;
        const void *host;
        DriverAddress address;
        void *array, *reserved;
        size_t pitch, height;
    } source, target;
    size_t width, height, depth;
} DriverCopy;

// CUlaunchAttribute
typedef struct DriverLaunchAttribute {
    unsigned id;
    _Alignas(8) int value[16];
} DriverLaunchAttribute;

// CUlaunchConfig
typedef struct DriverLaunch {
    unsigned grid[3], block[3], shared_bytes;
    Stream stream;
    DriverLaunchAttribute *attributes;
    unsigned attribute_count;
} DriverLaunch;

// CUDA_KERNEL_NODE_PARAMS
typedef struct DriverKernelNode {
    DriverFunction function;
    unsigned grid[3], block[3], shared_bytes;
    void **parameters, **extra;
    void *kernel, *context;
} DriverKernelNode;

// CUgraphEdgeData
typedef struct DriverEdge {
    unsigned char from_port, to_port, type, reserved[5];
} DriverEdge;

// The `extra` of a launch whose parameters are one buffer. `size` points to a size_t.
#define DRIVER_PARAMETERS(bytes, size)                                                             \
    ((void *[]){(void *)DRIVER_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, bytes,                          \
                (void *)DRIVER_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, size,                              \
                (void *)DRIVER_LAUNCH_PARAM_END_AS_INT})

typedef struct Driver {
#define DRIVER(name, suffix, parameters) Status(*name) parameters;
#include "rt/cuda/driver.def"
#undef DRIVER
} Driver;

extern Driver cufrt_driver;

// Opens libcuda.so.1, and starts it.
Status cufrt_open_driver(BackendFacts *facts);

DriverDevice cufrt_driver_device(int device);
bool cufrt_read_capability(int device, int *major, int *minor);
bool cufrt_has_dependent_launches(int device);

// The device's primary context, which CUDA C and the CUDA libraries also use.
Status cufrt_context(int device, DriverContext *context);

bool cufrt_is_only_context(int device); // whether the runtime has used no other device

// False if the stream is known to be another device's, in which an event cannot be recorded.
bool cufrt_may_own_stream(int device, Stream stream);

// Makes that context this thread's current one. Other code can change it between our calls.
Status cufrt_make_current(int device);

// The same, once the launches that this thread holds back are sent. It comes before anything that
// must follow them.
Status cufrt_enter(int device);

// For a runtime that is a guest, in place of the primary contexts: gives a device's number to this
// thread's context, or to the first GPU's primary one if it has none.
Status cufrt_adopt_context(int *device);

Status cufrt_reset_context(int device);

CufMemory cufrt_classify(const void *address);

// Calls a function of the driver in the device's context.
#define IN_CONTEXT(device, call) (cufrt_enter(device) ?: cufrt_driver.call)
#define IN_STREAM(device, stream, call) (cufrt_check_handle(stream) ?: IN_CONTEXT(device, call))

// Every operation that puts work in a stream starts with one of these.
static inline Status cufrt_prepare_stream(int device, Stream stream) {
    return cufrt_check_handle(stream) ?: cufrt_follow_assignments(device, stream);
}
#define ENQUEUE(device, stream, call)                                                              \
    (cufrt_prepare_stream(device, stream) ?: IN_CONTEXT(device, call))
