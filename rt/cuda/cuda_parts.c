#include "rt/cuda/cuda_parts.h"

#include "rt/cuda/recycling.h"
#include "rt/cuda/services.h"

#include "rt/cuda/driver.h"

#include <string.h>

static Status get_attribute(int device, int attribute, int *value) {
    return cufrt_driver.cuDeviceGetAttribute(value, attribute, cufrt_driver_device(device));
}

// ---- Memory ----

static bool has_pools(int device) {
    int supported;
    return cufrt_driver.cuMemAllocAsync && cufrt_driver.cuMemFreeAsync &&
           !get_attribute(device, DRIVER_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, &supported) &&
           supported;
}

// Memory that is ready at once is also ready in the stream's order.
static Status allocate_in_stream(int device, size_t size, Stream stream, void **address) {
    DriverAddress given;
    TRY(WITH_ROOM(has_pools(device) ? ENQUEUE(device, stream, cuMemAllocAsync(&given, size, stream))
                                    : IN_CONTEXT(device, cuMemAlloc(&given, size))));
    *address = (void *)given;
    return STATUS_OK;
}

static Status release_in_stream(int device, void *address, Stream stream) {
    return has_pools(device)
               ? ENQUEUE(device, stream, cuMemFreeAsync((DriverAddress)address, stream))
               : IN_CONTEXT(device, cuMemFree((DriverAddress)address));
}

static Status register_host(int device, void *address, size_t size, unsigned flags) {
    flags |= DRIVER_MEMHOSTREGISTER_PORTABLE | DRIVER_MEMHOSTREGISTER_DEVICEMAP;
    return IN_CONTEXT(device, cuMemHostRegister(address, size, flags));
}

static Status unregister_host(int device, void *address) {
    return IN_CONTEXT(device, cuMemHostUnregister(address));
}

// The device's address is that for the current context.
static Residence locate(int device, void *address) {
    unsigned attributes[] = {DRIVER_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                             DRIVER_POINTER_ATTRIBUTE_HOST_POINTER,
                             DRIVER_POINTER_ATTRIBUTE_DEVICE_POINTER};
    Residence found = {0};
    void *values[] = {&found.device, (void *)&found.host_address, (void *)&found.device_address};
    return IN_CONTEXT(device, cuPointerGetAttributes(3, attributes, values, (DriverAddress)address))
               ? (Residence){.device = -1}
               : found;
}

static DriverDevice driver_place(int place) {
    return place == HOST_AS_DEVICE ? HOST_AS_DEVICE : cufrt_driver_device(place);
}

static Status advise(int device, void *address, size_t size, unsigned advice, int place) {
    if (!cufrt_driver.cuMemAdvise)
        return STATUS_NOT_SUPPORTED;
    return IN_CONTEXT(device,
                      cuMemAdvise((DriverAddress)address, size, advice, driver_place(place)));
}

static Status prefetch(int device, void *address, size_t size, int place, Stream stream) {
    if (!cufrt_driver.cuMemPrefetchAsync)
        return STATUS_NOT_SUPPORTED;
    return ENQUEUE(device, stream,
                   cuMemPrefetchAsync((DriverAddress)address, size, driver_place(place), stream));
}

static Status attach(int device, void *address, size_t size, unsigned flags, Stream stream) {
    return ENQUEUE(device, stream,
                   cuStreamAttachMemAsync(stream, (DriverAddress)address, size, flags));
}

const MemoryOperations cufrt_cuda_memory = {
    .allocate_in_stream = allocate_in_stream,
    .release_in_stream = release_in_stream,
    .register_host = register_host,
    .unregister_host = unregister_host,
    .locate = locate,
    .advise = advise,
    .prefetch = prefetch,
    .attach = attach,
};

// ---- Settings ----

static Status get_peer_attribute(int device, int peer, int attribute, int *value) {
    return cufrt_driver.cuDeviceGetP2PAttribute(value, attribute, cufrt_driver_device(device),
                                                cufrt_driver_device(peer));
}

static Status get_uuid(int device, char uuid[UUID_BYTES]) {
    memset(uuid, 0, UUID_BYTES);
    if (!cufrt_driver.cuDeviceGetUuid)
        return STATUS_OK;
    return cufrt_driver.cuDeviceGetUuid((DriverUuid *)uuid, cufrt_driver_device(device));
}

static Status get_limit(int device, Limit limit, size_t *value) {
    return IN_CONTEXT(device, cuCtxGetLimit(value, limit));
}

static Status set_limit(int device, Limit limit, size_t value) {
    return WITH_ROOM(limit == LIMIT_STACK_SIZE ? cufrt_set_stack_limit(device, value)
                                               : IN_CONTEXT(device, cuCtxSetLimit(limit, value)));
}

static Status get_cache_preference(int device, unsigned *preference) {
    return IN_CONTEXT(device, cuCtxGetCacheConfig(preference));
}

static Status set_cache_preference(int device, unsigned preference) {
    return IN_CONTEXT(device, cuCtxSetCacheConfig(preference));
}

static Status set_profiling(int device, bool on) {
    return on ? IN_CONTEXT(device, cuProfilerStart()) : IN_CONTEXT(device, cuProfilerStop());
}

static Status get_priority_range(int device, int *least, int *greatest) {
    return IN_CONTEXT(device, cuCtxGetStreamPriorityRange(least, greatest));
}

static Status create_stream(int device, unsigned flags, int priority, Stream *stream) {
    return CREATE_HANDLE(stream,
                         IN_CONTEXT(device, cuStreamCreateWithPriority(stream, flags, priority)));
}

static Status describe_stream(int device, Stream stream, unsigned *flags, int *priority) {
    return IN_STREAM(device, stream, cuStreamGetFlags(stream, flags))
               ?: cufrt_driver.cuStreamGetPriority(stream, priority);
}

const SettingOperations cufrt_cuda_settings = {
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
