// All memory is equally near, so hints are checked and then have no effect. Settings are kept, so
// that a program reads back what it set.
#include "rt/cpu/cpu_parts.h"

#include "rt/core/threads.h"
#include "rt/cpu/capture.h"
#include "rt/cpu/handles.h"
#include "rt/cpu/registered.h"
#include "rt/cpu/storage.h"

#include <stdatomic.h>
#include <string.h>

// ---- Memory ----

static Status allocate_in_stream(int device, size_t size, Stream stream, void **address) {
    TRY(cufrt_check_stream(device, stream));
    return cufrt_storage_allocate(device, CUF_MEMORY_DEVICE, size, address);
}

static Status release_in_stream(int device, void *address, Stream stream) {
    TRY(cufrt_check_any_stream(stream));
    Status status;
    if (cufrt_intercept(&(Step){STEP_RELEASE, device, .released = address}, stream, &status))
        return status;
    return cufrt_storage_release(device, CUF_MEMORY_DEVICE, address);
}

static Status advise(int device, void *address, size_t size, unsigned advice, int place) {
    (void)device;
    (void)address;
    (void)size;
    (void)advice;
    (void)place;
    return STATUS_OK;
}

// A graph cannot hold this or the next.
static Status prefetch(int device, void *address, size_t size, int place, Stream stream) {
    (void)address;
    (void)size;
    (void)place;
    return cufrt_check_any_stream(stream) ?: cufrt_forbid_capture_of(device, stream);
}

static Status attach(int device, void *address, size_t size, unsigned flags, Stream stream) {
    (void)flags;
    return prefetch(device, address, size, device, stream);
}

static Residence locate(int device, void *address) {
    (void)device;
    return (Residence){cufrt_registering_device(address), address, address};
}

const MemoryOperations cufrt_cpu_memory = {
    .allocate_in_stream = allocate_in_stream,
    .release_in_stream = release_in_stream,
    .register_host = cufrt_register_host,
    .unregister_host = cufrt_unregister_host,
    .locate = locate,
    .advise = advise,
    .prefetch = prefetch,
    .attach = attach,
};

// ---- Settings ----

enum { LAST_ATTRIBUTE = 147, MIB = 1024 * 1024 };

typedef struct Settings {
    atomic_size_t limits[LIMIT_COUNT];
    atomic_bool limit_is_set[LIMIT_COUNT];
    atomic_uint cache_preference;
} Settings;

static Settings settings[CUF_MAX_DEVICES];

void cufrt_reset_settings(int device) {
    for (int limit = 0; limit < LIMIT_COUNT; limit++)
        settings[device].limit_is_set[limit] = false;
    settings[device].cache_preference = 0;
}

// The attributes that cudaDeviceProp lacks are of features that the CPU lacks.
static Status get_attribute(int device, int attribute, int *value) {
    (void)device;
    if (attribute < 1 || attribute > LAST_ATTRIBUTE)
        return STATUS_INVALID_VALUE;
    const int values[LAST_ATTRIBUTE + 1] = {
#define PROPERTY(type, component, attribute, cpu_value) [attribute] = (cpu_value),
#include "rt/core/properties.def"
#undef PROPERTY
    };
    *value = values[attribute];
    return STATUS_OK;
}

static Status get_peer_attribute(int device, int peer, int attribute, int *value) {
    (void)device;
    (void)peer;
    *value = attribute != PEER_PERFORMANCE_RANK;
    return STATUS_OK;
}

static Status get_uuid(int device, char uuid[UUID_BYTES]) {
    memset(uuid, 0, UUID_BYTES);
    uuid[UUID_BYTES - 1] = (char)(device + 1);
    return STATUS_OK;
}

static Status get_limit(int device, Limit limit, size_t *value) {
    static const size_t defaults[LIMIT_COUNT] = {
        [LIMIT_STACK_SIZE] = 1024,
        [LIMIT_PRINTF_FIFO_SIZE] = MIB,
        [LIMIT_MALLOC_HEAP_SIZE] = 8 * MIB,
        [LIMIT_DEV_RUNTIME_SYNC_DEPTH] = 2,
        [LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT] = 2048,
        [LIMIT_MAX_L2_FETCH_GRANULARITY] = 64,
    };
    const Settings *own = &settings[device];
    *value = own->limit_is_set[limit] ? own->limits[limit] : defaults[limit];
    return STATUS_OK;
}

static Status set_limit(int device, Limit limit, size_t value) {
    settings[device].limits[limit] = value;
    settings[device].limit_is_set[limit] = true;
    return STATUS_OK;
}

static Status get_cache_preference(int device, unsigned *preference) {
    *preference = settings[device].cache_preference;
    return STATUS_OK;
}

static Status set_cache_preference(int device, unsigned preference) {
    settings[device].cache_preference = preference;
    return STATUS_OK;
}

// As on a GPU with no profiler attached.
static Status set_profiling(int device, bool on) {
    (void)device;
    (void)on;
    return STATUS_OK;
}

// As on a GPU without priorities, there is only 0.
static Status get_priority_range(int device, int *least, int *greatest) {
    (void)device;
    *least = *greatest = 0;
    return STATUS_OK;
}

static Status create_stream(int device, unsigned flags, int priority, Stream *stream) {
    (void)priority;
    return cufrt_create_stream(device, flags, stream);
}

static Status describe_stream(int device, Stream stream, unsigned *flags, int *priority) {
    *priority = 0;
    return cufrt_describe_stream(stream, flags, &device);
}

const SettingOperations cufrt_cpu_settings = {
    .get_attribute = get_attribute,
    .get_peer_attribute = get_peer_attribute,
    .get_uuid = get_uuid,
    .get_limit = get_limit,
    .set_limit = set_limit,
    .get_cache_preference = get_cache_preference,
    .set_cache_preference = set_cache_preference,
    .set_profiling = set_profiling,
    .get_priority_range = get_priority_range,
    .create_stream = create_stream,
    .describe_stream = describe_stream,
};
