// Our declarations of the Driver API agree with cuda.h: symbols, types, layouts and numbers.
//
// REQUIRES: cuda-headers
// RUN: %cc_rt -isystem %cuda_include %s -o %t && %t
#include "Inputs/support.h"
#include "rt/cuda/driver.h"

#if __has_include(<cuda.h>)
#include <cuda.h>
#include <cudaProfiler.h>
#include <cudaTypedefs.h>

#define SAME(a, b) _Static_assert((intptr_t)(a) == (intptr_t)(b), #a " is " #b)
#define CONSTANT(name) SAME(DRIVER_##name, CU_##name)
CONSTANT(DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
CONSTANT(DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES);
CONSTANT(JIT_ERROR_LOG_BUFFER);
CONSTANT(JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
CONSTANT(MEM_ATTACH_GLOBAL);
CONSTANT(MEMHOSTALLOC_PORTABLE);
CONSTANT(MEMHOSTALLOC_DEVICEMAP);
CONSTANT(MEMORYTYPE_HOST);
CONSTANT(MEMORYTYPE_DEVICE);
CONSTANT(MEMORYTYPE_UNIFIED);
CONSTANT(POINTER_ATTRIBUTE_MEMORY_TYPE);
CONSTANT(POINTER_ATTRIBUTE_DEVICE_POINTER);
CONSTANT(POINTER_ATTRIBUTE_HOST_POINTER);
CONSTANT(POINTER_ATTRIBUTE_IS_MANAGED);
CONSTANT(POINTER_ATTRIBUTE_DEVICE_ORDINAL);
CONSTANT(DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
CONSTANT(MEMHOSTREGISTER_PORTABLE);
CONSTANT(MEMHOSTREGISTER_DEVICEMAP);
SAME(ATTACH_GLOBAL, CU_MEM_ATTACH_GLOBAL);
SAME(ATTACH_HOST, CU_MEM_ATTACH_HOST);
SAME(ATTACH_SINGLE, CU_MEM_ATTACH_SINGLE);
SAME(UUID_BYTES, sizeof(CUuuid));
SAME(HOST_AS_DEVICE, CU_DEVICE_CPU);
SAME(CAPTURE_GLOBAL, CU_STREAM_CAPTURE_MODE_GLOBAL);
SAME(CAPTURE_THREAD_LOCAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
SAME(CAPTURE_RELAXED, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME(CAPTURE_NONE, CU_STREAM_CAPTURE_STATUS_NONE);
SAME(CAPTURE_ACTIVE, CU_STREAM_CAPTURE_STATUS_ACTIVE);
SAME(CAPTURE_INVALIDATED, CU_STREAM_CAPTURE_STATUS_INVALIDATED);
SAME(LAST_CACHE_PREFERENCE, CU_FUNC_CACHE_PREFER_EQUAL);
SAME(PEER_PERFORMANCE_RANK, CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK);
#define LIMIT(name) SAME(LIMIT_##name, CU_LIMIT_##name)
LIMIT(STACK_SIZE);
LIMIT(PRINTF_FIFO_SIZE);
LIMIT(MALLOC_HEAP_SIZE);
LIMIT(DEV_RUNTIME_SYNC_DEPTH);
LIMIT(DEV_RUNTIME_PENDING_LAUNCH_COUNT);
LIMIT(MAX_L2_FETCH_GRANULARITY);
LIMIT(PERSISTING_L2_CACHE_SIZE);
SAME(STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING);
SAME(EVENT_BLOCKING_SYNC, CU_EVENT_BLOCKING_SYNC);
SAME(EVENT_DISABLE_TIMING, CU_EVENT_DISABLE_TIMING);
SAME(DEVICE_SCHEDULE_MASK, CU_CTX_SCHED_MASK);
SAME(DEVICE_MAP_HOST, CU_CTX_MAP_HOST);
SAME(DEVICE_RESIZE_LOCAL, CU_CTX_LMEM_RESIZE_TO_MAX);

#define ERROR(ours, theirs) SAME(STATUS_##ours, CUDA_ERROR_##theirs)
ERROR(INVALID_VALUE, INVALID_VALUE);
ERROR(MEMORY_ALLOCATION, OUT_OF_MEMORY);
ERROR(NO_DEVICE, NO_DEVICE);
ERROR(INVALID_PTX, INVALID_PTX);
ERROR(INVALID_RESOURCE_HANDLE, INVALID_HANDLE);
ERROR(SYMBOL_NOT_FOUND, NOT_FOUND);
ERROR(NOT_READY, NOT_READY);
ERROR(ILLEGAL_ADDRESS, ILLEGAL_ADDRESS);
ERROR(LAUNCH_OUT_OF_RESOURCES, LAUNCH_OUT_OF_RESOURCES);
ERROR(LAUNCH_FAILURE, LAUNCH_FAILED);

#define FIELD(ours, theirs)                                                                        \
    SAME(offsetof(DriverCopy, ours), offsetof(CUDA_MEMCPY3D, theirs));                             \
    SAME(sizeof((DriverCopy){0}.ours), sizeof((CUDA_MEMCPY3D){0}.theirs))
#define SIDE(ours, theirs)                                                                         \
    FIELD(ours.memory_type, theirs##MemoryType);                                                   \
    FIELD(ours.address, theirs##Device);                                                           \
    FIELD(ours.pitch, theirs##Pitch);                                                              \
    FIELD(ours.height, theirs##Height)
SIDE(source, src);
SIDE(target, dst);
FIELD(width, WidthInBytes);
FIELD(height, Height);
FIELD(depth, Depth);
SAME(sizeof(DriverCopy), sizeof(CUDA_MEMCPY3D));

CONSTANT(LAUNCH_ATTRIBUTE_COOPERATIVE);
SAME(sizeof(DriverLaunchAttribute), sizeof(CUlaunchAttribute));
SAME(offsetof(DriverLaunchAttribute, value), offsetof(CUlaunchAttribute, value));
SAME(sizeof(DriverLaunch), sizeof(CUlaunchConfig));
SAME(offsetof(DriverLaunch, shared_bytes), offsetof(CUlaunchConfig, sharedMemBytes));
SAME(offsetof(DriverLaunch, attributes), offsetof(CUlaunchConfig, attrs));
CONSTANT(GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC);
CONSTANT(GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC);
SAME(sizeof(DriverKernelNode), sizeof(CUDA_KERNEL_NODE_PARAMS));
SAME(offsetof(DriverKernelNode, shared_bytes), offsetof(CUDA_KERNEL_NODE_PARAMS, sharedMemBytes));
SAME(offsetof(DriverKernelNode, extra), offsetof(CUDA_KERNEL_NODE_PARAMS, extra));
SAME(sizeof(DriverEdge), sizeof(CUgraphEdgeData));
SAME(offsetof(DriverEdge, type), offsetof(CUgraphEdgeData, type));
#define KERNEL(ours, theirs) SAME(KERNEL_##ours, CU_FUNC_ATTRIBUTE_##theirs)
KERNEL(MOST_THREADS, MAX_THREADS_PER_BLOCK);
KERNEL(SHARED_BYTES, SHARED_SIZE_BYTES);
KERNEL(CONSTANT_BYTES, CONST_SIZE_BYTES);
KERNEL(LOCAL_BYTES, LOCAL_SIZE_BYTES);
KERNEL(REGISTERS, NUM_REGS);
KERNEL(PTX_VERSION, PTX_VERSION);
KERNEL(BINARY_VERSION, BINARY_VERSION);
KERNEL(CACHES_ALL, CACHE_MODE_CA);
KERNEL(MOST_DYNAMIC_SHARED_BYTES, MAX_DYNAMIC_SHARED_SIZE_BYTES);
KERNEL(CARVEOUT, PREFERRED_SHARED_MEMORY_CARVEOUT);
KERNEL(ALLOWS_LARGE_CLUSTERS, NON_PORTABLE_CLUSTER_SIZE_ALLOWED);

// The attribute behind each component of cudaDeviceProp.
#define ATTRIBUTE(component, name) SAME(ATTRIBUTE_##component, CU_DEVICE_ATTRIBUTE_##name)
#include "Inputs/attributes.def"

// cuda.h makes a name a macro for the newest symbol.
#define EXPANDED(name) #name

int main(void) {
    EXPECT((void *)DRIVER_LAUNCH_PARAM_END_AS_INT == CU_LAUNCH_PARAM_END);
    EXPECT((void *)DRIVER_LAUNCH_PARAM_BUFFER_POINTER_AS_INT == CU_LAUNCH_PARAM_BUFFER_POINTER);
    EXPECT((void *)DRIVER_LAUNCH_PARAM_BUFFER_SIZE_AS_INT == CU_LAUNCH_PARAM_BUFFER_SIZE);
    EXPECT((CUstream)LAST_BUILT_IN_STREAM == CU_STREAM_PER_THREAD);
#define DriverLaunch CUlaunchConfig
#define DriverKernelNode CUDA_KERNEL_NODE_PARAMS
#define DriverEdge CUgraphEdgeData
#define DriverCopy CUDA_MEMCPY3D
#define DRIVER(name, suffix, parameters)                                                           \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), CUresult parameters), #name);    \
    EXPECT(strcmp(#name suffix, EXPANDED(name)) == 0 || strcmp(#name, "cuEventElapsedTime") == 0);
#define DRIVER_SUPERSEDED(name, version, parameters)                                               \
    _Static_assert(__builtin_types_compatible_p(PFN_##name##_v##version, CUresult(*) parameters),  \
                   #name);
#include "rt/cuda/driver.def"
}
#endif
