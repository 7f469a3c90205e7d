// Gives out and takes back pinned, managed and device memory.
#pragma once

#include "rt/memory/allocations.h"

// On the current device. Even an empty allocation has an address of its own.
Status cufrt_allocate(CufMemory memory, size_t size, Owner owner, void **address);
Status cufrt_allocate_aligned(CufMemory memory, size_t size, size_t alignment, void **address);
Status cufrt_allocate_variable(CufVariable *variable, void **address);
Status cufrt_allocate_in_stream(size_t size, Owner owner, Stream stream, void **address);

// Device memory for an assignment in the stream. It goes to cufrt_free_if_listed once that has
// ended, which does not wait: all later work follows the assignment.
Status cufrt_allocate_temporary(size_t size, Stream stream, void **address);

// Of an allocation that cufrt_find_allocation gave. One that is refused can be released later,
// unless its device is spoiled.
Status cufrt_release(const Allocation *allocation);
Status cufrt_release_in_stream(const Allocation *allocation, Stream stream);

// For memory that only the runtime uses. NULL is ignored.
void cufrt_release_own(void *address);

// Does the work of `free`, if the address is the runtime's business.
bool cufrt_free_if_listed(void *address);

// Releases the chosen allocations behind their owners' backs. A later `free` of one is harmless.
void cufrt_confiscate(AllocationTest *chosen, const void *argument);

// It also knows memory from other users of CUDA, once the backend has started.
CufMemory cufrt_memory_at(const void *address);

const char *cufrt_memory_name(CufMemory memory);

static inline bool cufrt_is_host_memory(CufMemory memory) {
    return memory == CUF_MEMORY_HOST || memory == CUF_MEMORY_PINNED;
}
