// Allocation through the backend, with the table kept in step.
#include "rt/memory/memory.h"

#include "rt/core/backend_parts.h"
#include "rt/core/capture.h"
#include "rt/core/errors.h"
#include "rt/core/ordering.h"
#include "rt/memory/lost_memory.h"
#include "rt/memory/packed.h"

#include <stdatomic.h>

// The backend sees constant data as device data.
static CufMemory backing(CufMemory memory) {
    return memory == CUF_MEMORY_CONSTANT ? CUF_MEMORY_DEVICE : memory;
}

static Status explain_shortage(CufMemory memory) {
    enum { MIB_SHIFT = 20 };
    size_t available, total;
    if (backing(memory) != CUF_MEMORY_DEVICE || ON_DEVICE(measure_memory, &available, &total))
        return STATUS_MEMORY_ALLOCATION;
    return cufrt_explain(STATUS_MEMORY_ALLOCATION,
                         "device %d has %zu of %zu MiB free; " MEMORY_ADVICE, cufrt_device(),
                         available >> MIB_SHIFT, total >> MIB_SHIFT);
}

static Status obtain(Allocation *allocation, size_t alignment, Stream stream) {
    void *given;
    Status status =
        allocation->is_stream_ordered
            ? ON_DEVICE(memory->allocate_in_stream, allocation->size, stream, &given)
            : ON_DEVICE(allocate, backing(allocation->memory), allocation->size, &given);
    if (status)
        return status == STATUS_MEMORY_ALLOCATION ? explain_shortage(allocation->memory) : status;
    // The runtime's own pinned memory does not count, so cudafor notes what it gives by address.
    if (allocation->memory < CUF_MEMORY_DEVICE && allocation->owner != OWNER_ADDRESS)
        cufrt_note_host_observer(allocation->memory);
    allocation->padding = -(uintptr_t)given % alignment;
    allocation->address = (char *)given + allocation->padding;
    allocation->size -= allocation->padding;
    if (cufrt_shadows_lost_memory(allocation)) {
        allocation->owner = OWNER_LOST;
        allocation->variable = NULL;
    }
    status = cufrt_list_allocation(allocation);
    if (status)
        cufrt_backend->release(allocation->device, backing(allocation->memory), given);
    return status;
}

static Status allocate_aligned(Allocation wanted, size_t alignment, Stream stream, void **address) {
    wanted.size += (wanted.size == 0) + (alignment - 1);
    wanted.device = cufrt_device();
    Allocation allocation;
    do {
        allocation = wanted;
        TRY(obtain(&allocation, alignment, stream));
    } while (allocation.owner == OWNER_LOST);
    *address = allocation.address;
    return STATUS_OK;
}

static Status allocate(Allocation wanted, Stream stream, void **address) {
    return allocate_aligned(wanted, 1, stream, address);
}

Status cufrt_allocate_aligned(CufMemory memory, size_t size, size_t alignment, void **address) {
    return allocate_aligned((Allocation){.size = size, .memory = memory, .owner = OWNER_FORTRAN},
                            alignment, NULL, address);
}

Status cufrt_allocate(CufMemory memory, size_t size, Owner owner, void **address) {
    return allocate((Allocation){.size = size, .memory = memory, .owner = owner}, NULL, address);
}

Status cufrt_allocate_in_stream(size_t size, Owner owner, Stream stream, void **address) {
    return allocate(
        (Allocation){
            .size = size, .memory = CUF_MEMORY_DEVICE, .owner = owner, .is_stream_ordered = true},
        stream, address);
}

Status cufrt_allocate_variable(CufVariable *variable, void **address) {
    return allocate((Allocation){.size = variable->size,
                                 .memory = variable->memory,
                                 .owner = OWNER_VARIABLE,
                                 .variable = variable},
                    NULL, address);
}

// The last small temporary to be freed stays listed for the next, since listing one costs a quarter
// of a launch.
enum { MOST_SPARE_BYTES = 1 << 20 };
static void *_Atomic spare;

static bool take_spare(size_t size, void **address) {
    Allocation allocation;
    *address = atomic_exchange(&spare, NULL);
    if (!*address || !cufrt_find_allocation(*address, &allocation))
        return false;
    if (allocation.device == cufrt_device() && allocation.size >= size)
        return true;
    cufrt_release(&allocation);
    return false;
}

static bool keep_as_spare(const Allocation *allocation) {
    void *none = NULL;
    return allocation->owner == OWNER_ASSIGNMENT && cufrt_backend->recycle && !allocation->stream &&
           allocation->size <= MOST_SPARE_BYTES && allocation->device == cufrt_device() &&
           atomic_compare_exchange_strong(&spare, &none, allocation->address);
}

// A graph's temporary must outlast the statement, so to free it only ends a borrow.
Status cufrt_allocate_temporary(size_t size, Stream stream, void **address) {
    if (!cufrt_is_captured(stream))
        return take_spare(size, address)
                   ? STATUS_OK
                   : cufrt_allocate(CUF_MEMORY_DEVICE, size, OWNER_ASSIGNMENT, address);
    return cufrt_allocate_for_graph(CUF_MEMORY_DEVICE, size, stream, address)
               ?: cufrt_add_borrow(*address);
}

// A procedure with a local array would otherwise wait at every return.
static bool must_wait_for(const Allocation *allocation) {
    return allocation->owner != OWNER_ASSIGNMENT &&
           !(allocation->owner == OWNER_FORTRAN && cufrt_defer_device_wait());
}

static Status give_back(const Allocation *allocation) {
    if (cufrt_is_exiting())
        return STATUS_OK;
    char *given = allocation->address - allocation->padding;
    cufrt_finish_assignments_beyond(allocation->device);
    if (allocation->is_stream_ordered)
        TRY(cufrt_backend->synchronize(allocation->device));
    else if (cufrt_backend->recycle && allocation->memory == CUF_MEMORY_DEVICE &&
             allocation->device == cufrt_device())
        return cufrt_backend->recycle(allocation->device, given,
                                      allocation->padding + allocation->size,
                                      must_wait_for(allocation));
    return cufrt_backend->release(cufrt_device(), backing(allocation->memory), given);
}

static Status list_again_if_refused(const Allocation *allocation, Status status) {
    if (status && !cufrt_status_is_sticky(status))
        cufrt_list_allocation(allocation);
    return status;
}

// The entry goes first: once the memory is back, another thread can be given its address.
Status cufrt_release(const Allocation *allocation) {
    if (!cufrt_unlist_allocation(allocation->address))
        return STATUS_INVALID_VALUE;
    return list_again_if_refused(allocation, give_back(allocation));
}

Status cufrt_release_in_stream(const Allocation *allocation, Stream stream) {
    if (!cufrt_unlist_allocation(allocation->address))
        return STATUS_INVALID_VALUE;
    return list_again_if_refused(allocation,
                                 ON_DEVICE(memory->release_in_stream, allocation->address, stream));
}

void cufrt_release_own(void *address) {
    Allocation allocation;
    if (address && cufrt_find_allocation(address, &allocation))
        cufrt_release(&allocation);
}

bool cufrt_free_if_listed(void *address) {
    if (cufrt_end_borrow(address)) {
        cufrt_forget_lost_memory(address);
        return true;
    }
    Allocation allocation;
    if (!cufrt_find_allocation(address, &allocation))
        return false;
    if (allocation.owner == OWNER_VARIABLE)
        return true;
    if (allocation.address != address)
        cufrt_stop(NULL, "cannot deallocate a part of an allocation of %s memory",
                   cufrt_memory_name(allocation.memory));
    if (keep_as_spare(&allocation))
        return true;
    cufrt_unlist_packed(address);
    Status status = cufrt_release(&allocation);
    // A program that knows of a fault may still leave the scopes of its arrays.
    if (!cufrt_fault_was_seen(cufrt_device()) && !cufrt_fault_was_seen(allocation.device))
        cufrt_require(status, NULL, "deallocate %s memory", cufrt_memory_name(allocation.memory));
    return true;
}

void cufrt_confiscate(AllocationTest *chosen, const void *argument) {
    for (Allocation allocation; cufrt_unlist_any(chosen, argument, &allocation);) {
        atomic_compare_exchange_strong(&spare, &(void *){allocation.address}, NULL);
        if (allocation.owner != OWNER_FORTRAN || !cufrt_lose_memory(&allocation))
            give_back(&allocation); // it fails on a spoiled device, whose reset frees the memory
        for (int device = 0; allocation.variable && device < CUF_MAX_DEVICES; device++)
            if (allocation.variable->addresses[device] == allocation.address)
                allocation.variable->addresses[device] = NULL;
    }
}

CufMemory cufrt_memory_at(const void *address) {
    if (!cufrt_has_started())
        return CUF_MEMORY_HOST;
    Allocation allocation;
    return cufrt_find_allocation(address, &allocation) ? allocation.memory
                                                       : cufrt_backend->classify(address);
}

const char *cufrt_memory_name(CufMemory memory) {
    static const char *const names[] = {
        [CUF_MEMORY_HOST] = "host",         [CUF_MEMORY_PINNED] = "pinned",
        [CUF_MEMORY_MANAGED] = "managed",   [CUF_MEMORY_DEVICE] = "device",
        [CUF_MEMORY_CONSTANT] = "constant",
    };
    return names[memory];
}
