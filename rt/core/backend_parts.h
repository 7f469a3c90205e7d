// The parts of a backend that only some programs use. The rules of backend.h hold for them.
#pragma once

#include "rt/core/backend.h"

// ---- Capture and graphs ----

typedef struct CUgraph_st *Graph;
typedef struct CUgraphExec_st *ExecutableGraph;

// The values of cudafor's constants, which the driver shares.
enum { CAPTURE_GLOBAL, CAPTURE_THREAD_LOCAL, CAPTURE_RELAXED };
enum { CAPTURE_NONE, CAPTURE_ACTIVE, CAPTURE_INVALIDATED };

struct GraphOperations {
    Status (*begin_capture)(int device, Stream stream, unsigned mode);
    Status (*end_capture)(int device, Stream stream, Graph *graph);
    Status (*get_capture_state)(int device, Stream stream, unsigned *state);
    Status (*exchange_capture_mode)(unsigned *mode); // of this thread

    // A stream for the runtime's own work. It is never captured, and no other stream waits for it.
    Status (*get_side_stream)(int device, Stream *stream);
    // Makes the image's kernels ready to launch. With a constant variable, it is for all the code
    // that reads that, so that `publish_constant` reaches it.
    Status (*load_image)(int device, CufImage *image, const CufVariable *constant);

    Status (*create)(int device, Graph *graph);
    Status (*destroy)(int device, Graph graph);
    Status (*instantiate)(int device, Graph graph, uint64_t flags, ExecutableGraph *executable);
    Status (*destroy_executable)(int device, ExecutableGraph executable);
    // If the status is a fault, and the backend knows whose, it sets `culprit`.
    Status (*launch)(int device, ExecutableGraph executable, Stream stream,
                     const CufKernel **culprit);
};

// ---- Kernels ----

// The driver's numbers, which cudafor shares for those that can be set.
typedef enum KernelAttribute {
    KERNEL_MOST_THREADS = 0,
    KERNEL_SHARED_BYTES = 1,
    KERNEL_CONSTANT_BYTES = 2,
    KERNEL_LOCAL_BYTES = 3,
    KERNEL_REGISTERS = 4,
    KERNEL_PTX_VERSION = 5,
    KERNEL_BINARY_VERSION = 6,
    KERNEL_CACHES_ALL = 7,
    KERNEL_MOST_DYNAMIC_SHARED_BYTES = 8,
    KERNEL_CARVEOUT = 9,
    KERNEL_ALLOWS_LARGE_CLUSTERS = 14,
} KernelAttribute;

struct KernelOperations {
    Status (*get_attribute)(int device, CufKernel *kernel, KernelAttribute which, int *value);
    Status (*set_attribute)(int device, CufKernel *kernel, KernelAttribute which, int value);
    Status (*set_cache_preference)(int device, CufKernel *kernel, unsigned preference);
    // That one multiprocessor can run at once.
    Status (*count_blocks)(int device, CufKernel *kernel, int32_t threads, int32_t shared_bytes,
                           int32_t *blocks);
};

// ---- Memory ----

enum { HOST_AS_DEVICE = -1 }; // cudaCpuDeviceId
enum { ATTACH_GLOBAL = 1, ATTACH_HOST = 2, ATTACH_SINGLE = 4 };

// Some systems give registered host memory another address on the device.
typedef struct Residence {
    int device;                          // negative if the memory is none of CUDA's
    void *host_address, *device_address; // NULL where it cannot be reached
} Residence;

struct MemoryOperations {
    // For device memory. `release` can also take it, but does not wait for the work that uses it.
    Status (*allocate_in_stream)(int device, size_t size, Stream stream, void **address);
    Status (*release_in_stream)(int device, void *address, Stream stream);

    Status (*register_host)(int device, void *address, size_t size, unsigned flags);
    Status (*unregister_host)(int device, void *address);
    Residence (*locate)(int device, void *address); // of memory that only `classify` knows

    // For managed memory. A `place` is a device or HOST_AS_DEVICE.
    Status (*advise)(int device, void *address, size_t size, unsigned advice, int place);
    Status (*prefetch)(int device, void *address, size_t size, int place, Stream stream);
    Status (*attach)(int device, void *address, size_t size, unsigned flags, Stream stream);
};

// ---- Settings ----

typedef enum Limit {
    LIMIT_STACK_SIZE,
    LIMIT_PRINTF_FIFO_SIZE,
    LIMIT_MALLOC_HEAP_SIZE,
    LIMIT_DEV_RUNTIME_SYNC_DEPTH,
    LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT,
    LIMIT_MAX_L2_FETCH_GRANULARITY,
    LIMIT_PERSISTING_L2_CACHE_SIZE,
    LIMIT_COUNT,
} Limit;

enum { LAST_CACHE_PREFERENCE = 3 };
enum { PEER_PERFORMANCE_RANK = 1, LAST_PEER_ATTRIBUTE = 4 };

struct SettingOperations {
    // These three are about any devices.
    Status (*get_attribute)(int device, int attribute, int *value);
    Status (*get_peer_attribute)(int device, int peer, int attribute, int *value);
    Status (*get_uuid)(int device, char uuid[UUID_BYTES]);

    Status (*get_limit)(int device, Limit limit, size_t *value);
    Status (*set_limit)(int device, Limit limit, size_t value);
    Status (*get_cache_preference)(int device, unsigned *preference);
    Status (*set_cache_preference)(int device, unsigned preference);
    Status (*set_profiling)(int device, bool on);

    // A lower number is a greater priority. One outside the range is moved into it.
    Status (*get_priority_range)(int device, int *least, int *greatest);
    Status (*create_stream)(int device, unsigned flags, int priority, Stream *stream);
    Status (*describe_stream)(int device, Stream stream, unsigned *flags, int *priority);
};
