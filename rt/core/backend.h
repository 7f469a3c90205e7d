// All that the core asks of a target. Every operation is safe from several threads. Its `device` is
// the calling thread's current one unless noted, and is valid, as are sizes, flags and shapes.
#pragma once

#include "rt/core/status.h"
#include "rt/include/cufrt_abi.h"

// Every GPU has these limits, so the CPU target has them too.
enum {
    WARP_SIZE = 32,
    MAX_BLOCK_THREADS = 1024,
    MAX_BLOCK_Z = 64,
    MAX_GRID_YZ = 65535,
    MAX_SHARED_BYTES = 48 * 1024,
    MAX_STACK_BUDGET = 256 * 1024,
    CPU_SHARED_BYTES = 227 * 1024, // for a kernel that asks, as on an H100
    MAX_PITCH = INT32_MAX,
    ALLOCATION_ALIGNMENT = 256,
};

static inline int cufrt_stack_setting(int if_unset) {
    return cufrt_setting("CUF_STACK_SIZE", 256, MAX_STACK_BUDGET, if_unset);
}

// The version of CUDA whose behaviour the runtime follows.
enum { CUDA_VERSION_FOLLOWED = 12000 };

// On the GPU these are the driver's own handles, so CUDA's libraries can share them.
typedef struct CUstream_st *Stream;
typedef struct CUevent_st *Event;

// The values of cudafor's flags, which the driver shares.
enum { LAST_BUILT_IN_STREAM = 2, STREAM_NON_BLOCKING = 1 };
enum { EVENT_BLOCKING_SYNC = 1, EVENT_DISABLE_TIMING = 2 };
enum { DEVICE_SCHEDULE_MASK = 7, DEVICE_MAP_HOST = 8, DEVICE_RESIZE_LOCAL = 16 };

enum { UUID_BYTES = 16 };

// cudaDeviceProp, but with a NUL after the name.
typedef struct DeviceProperties {
    char name[256];
    char uuid[UUID_BYTES];
    int64_t totalGlobalMem;
#define PROPERTY(type, component, attribute, cpu_value) type component;
#include "rt/core/properties.def"
#undef PROPERTY
} DeviceProperties;

// The driver's number for each of them.
enum {
#define PROPERTY(type, component, attribute, cpu_value) ATTRIBUTE_##component = (attribute),
#include "rt/core/properties.def"
#undef PROPERTY
};

// Slices of rows of `width` bytes. With several rows, a pitch is from `width` to MAX_PITCH. With
// several slices, a slice pitch is a multiple of the pitch, and holds all the rows.
typedef struct Box {
    struct BoxSide {
        char *address;
        int64_t pitch, slice_pitch;
    } target, source;
    int64_t width, rows, slices;
} Box;

// Rows of `width` bytes, along any number of axes. The target's strides are positive, and ascend.
// A source's may be negative or 0. A fill has its target for its source.
typedef struct Axis {
    int64_t extent, target_stride, source_stride;
} Axis;

typedef struct CopyPlan {
    char *target, *source;
    int64_t width;
    int rank;
    Axis axes[CUF_MAX_RANK + 1]; // with room for one along the rows
} CopyPlan;

// Its bytes repeat after `period`, a power of two that divides a fill's address, width and strides.
enum { MOST_PATTERN_BYTES = 16, MOST_MEMSET_BYTES = 4 };
typedef struct Pattern {
    char bytes[MOST_PATTERN_BYTES];
    int period;
} Pattern;

typedef struct Launch {
    CufKernel *kernel;
    int variant;
    int32_t grid[3], block[3];
    int32_t dynamic_shared_bytes;
    Stream stream;
    void *parameters;
    Event start; // if not NULL, to be recorded once the kernel is loaded
} Launch;

typedef struct BackendFacts {
    int device_count;
    int driver_version;
    bool launches_wait;       // so a fault that a launch returns is that kernel's own
    bool reaches_host_memory; // a kernel may use pageable memory
} BackendFacts;

// In backend_parts.h.
typedef struct GraphOperations GraphOperations;
typedef struct KernelOperations KernelOperations;
typedef struct MemoryOperations MemoryOperations;
typedef struct SettingOperations SettingOperations;

// Copies, fills and launches are ordered in their stream, and need not be done on return. The
// backend owns the `state` of images and kernels.
typedef struct Backend {
    const char *name;
    bool is_gpu; // otherwise its device is the host's own cores and memory
    Status (*start)(BackendFacts *facts);

    Status (*describe)(int device, DeviceProperties *properties); // of any device
    Status (*select)(int device); // for other users of CUDA on this thread
    Status (*get_flags)(int device, unsigned *flags);
    Status (*set_flags)(int device, unsigned flags);
    Status (*synchronize)(int device); // any device
    Status (*reset)(int device);
    Status (*can_access_peer)(int device, int peer, int *can); // of any two devices
    Status (*set_peer_access)(int device, int peer, bool enabled);

    // For pinned, managed and device memory. Releasing waits for the work that may use it.
    Status (*allocate)(int device, CufMemory memory, size_t size, void **address);
    Status (*release)(int device, CufMemory memory, void *address);
    // Optional. It releases device memory that `allocate` gave for that size on that device, which
    // is the current one, and may keep it for the next allocation. It need not wait for memory
    // whose last user all later work will follow.
    Status (*recycle)(int device, void *address, size_t size, bool waits);
    // Optional. It gives back the memory, but keeps its addresses from other use until `release`.
    void (*retire)(CufMemory memory, void *address);
    Status (*measure_memory)(int device, size_t *free, size_t *total);
    CufMemory (*classify)(const void *address); // of memory that `allocate` did not give
    Status (*copy)(int device, const Box *box, Stream stream);
    // Optional. A shorter way to copy between host and device memory, in a stream that is not being
    // captured, and to wait for it. Returns false if it does not take the copy on.
    bool (*copy_small)(int device, void *target, const void *source, size_t size, bool is_upload,
                       Stream stream, Status *status);
    // Optional. Whether `copy` has read that much from there when it returns, whatever the stream's
    // earlier work.
    bool (*copies_at_once)(int device, const void *source, size_t size);
    // The memory and the stream are the device's own. The sides share no byte, unless the source is
    // one row of the target.
    Status (*copy_on_device)(int device, const CopyPlan *plan, Stream stream);
    // Likewise; but a single row with a period up to MOST_MEMSET_BYTES can be in any CUDA memory.
    Status (*fill)(int device, const CopyPlan *plan, const Pattern *pattern, Stream stream);

    Status (*launch)(int device, const Launch *launch);
    // Optional. In a batch, a launch may be held back until this or any later operation of its
    // thread that could tell; see cufrt_batches.h.
    Status (*flush)(void);
    Status (*count_resident_blocks)(int device, const Launch *launch, int32_t *blocks);
    // The constant variable's memory on device `owner` has been written in the stream.
    Status (*publish_constant)(int device, const CufVariable *variable, int owner, Stream stream);
    void (*forget_image)(CufImage *image);
    // Optional, for tuning. The first gives the KnobSettings for a launch of that size. The second
    // says that the program has just waited for all the device's work.
    uint64_t (*get_knobs)(int device, CufKernel *kernel, int64_t work);
    void (*note_idle)(int device);

    Status (*create_stream)(int device, unsigned flags, Stream *stream);
    Status (*destroy_stream)(int device, Stream stream);
    // Optional. False if the stream is known to be another device's, or to be gone.
    bool (*owns_stream)(int device, Stream stream);
    Status (*query_stream)(int device, Stream stream);
    Status (*await_stream)(int device, Stream stream);
    Status (*order_after_event)(int device, Stream stream, Event event);

    Status (*create_event)(int device, unsigned flags, Event *event);
    Status (*destroy_event)(int device, Event event);
    Status (*record_event)(int device, Event event, Stream stream);
    Status (*query_event)(int device, Event event);
    Status (*await_event)(int device, Event event);
    Status (*time_events)(int device, Event start, Event end, float *milliseconds);

    // Only if it is no GPU, for the CPU versions of libraries. The first fails during a capture on
    // the device. Between the others, which nest, every thread can reach device memory.
    Status (*forbid_capture)(int device);
    void (*open_memory)(void);
    void (*close_memory)(void);

    const GraphOperations *graphs;
    const KernelOperations *kernels;
    const MemoryOperations *memory;
    const SettingOperations *settings;
} Backend;

// Only devices.c names these, to choose one.
extern const Backend cufrt_cuda_backend, cufrt_cpu_backend;
