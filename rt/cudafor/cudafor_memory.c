// The routines of cuf_memory.cuf.
#include "rt/core/errors.h"
#include "rt/core/ordering.h"
#include "rt/cudafor/cudafor.h"
#include "rt/memory/lost_memory.h"
#include "rt/memory/memory.h"
#include "rt/memory/section.h"

#include <string.h>

// These flags are hints. Pinned memory is always portable and mapped, and managed memory global.
enum { HOST_ALLOC_FLAGS = 7 };

// What cudaMallocPitch rounds a row up to on a GPU.
enum { PITCH_ALIGNMENT = 512 };

static bool is_attachment(int64_t flags) {
    return flags == ATTACH_GLOBAL || flags == ATTACH_HOST;
}

static int64_t size_argument(Any size) {
    return cufrt_integer(size, NULL, "the size of an allocation");
}

// A size stays negative if it is wrong, and too large if it is too large.
static int64_t times(int64_t a, int64_t b) {
    int64_t product;
    return a < 0 || b < 0 ? -1 : __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

// The least number of elements that holds the row, and whose bytes keep the next row aligned.
static int64_t pitch_for(int64_t width, int64_t element_size) {
    int64_t step = PITCH_ALIGNMENT;
    for (; step > 1 && element_size % 2 == 0; element_size /= 2)
        step /= 2;
    return width <= 0 ? width : times((width - 1) / step + 1, step);
}

// `stream` is NULL unless the allocation is ordered in one.
static Status obtain(CufMemory memory, int64_t size, Owner owner, const Stream *stream,
                     void **address) {
    if (size < 0 || size == INT64_MAX)
        return size < 0 ? STATUS_INVALID_VALUE : STATUS_MEMORY_ALLOCATION;
    return stream && memory == CUF_MEMORY_DEVICE
               ? cufrt_allocate_in_stream(size, owner, *stream, address)
               : cufrt_allocate(memory, size, owner, address);
}

// ---- Allocation by address ----

static int32_t allocate(void **address, CufMemory memory, int64_t size, const Stream *stream) {
    *address = NULL;
    Status status = size ? obtain(memory, size, OWNER_ADDRESS, stream, address) : cufrt_ready();
    if (*address && memory != CUF_MEMORY_DEVICE)
        cufrt_note_host_observer(memory);
    return cufrt_answer(status);
}

int32_t cuf_malloc_(void **address, Any size) {
    return allocate(address, CUF_MEMORY_DEVICE, size_argument(size), NULL);
}

int32_t cuf_malloc_async_(void **address, Any size, Any stream) {
    return allocate(address, CUF_MEMORY_DEVICE, size_argument(size),
                    &(Stream){cufrt_stream_argument(stream)});
}

int32_t cuf_malloc_managed_(void **address, Any size, const int32_t *flags) {
    return allocate(address, CUF_MEMORY_MANAGED,
                    !flags || is_attachment(*flags) ? size_argument(size) : -1, NULL);
}

int32_t cuf_malloc_host_(void **address, Any size) {
    return cuf_host_alloc_(address, size, 0);
}

int32_t cuf_host_alloc_(void **address, Any size, int32_t flags) {
    return allocate(address, CUF_MEMORY_PINNED,
                    flags & ~HOST_ALLOC_FLAGS ? -1 : size_argument(size), NULL);
}

// The program's variable can be of any integer kind that holds the pitch.
static bool store_pitch(Any variable, int64_t pitch) {
    cufrt_integer(variable, NULL, "a pitch");
    size_t size = variable->element_size;
    memset(variable->base, 0, size);
    memcpy(variable->base, &pitch, size < sizeof pitch ? size : sizeof pitch);
    return cufrt_integer(variable, NULL, "a pitch") == pitch;
}

int32_t cuf_malloc_pitch_(void **address, Any pitch, Any width, Any height) {
    int64_t bytes = pitch_for(size_argument(width), 1), size = times(bytes, size_argument(height));
    return allocate(address, CUF_MEMORY_DEVICE, store_pitch(pitch, bytes) ? size : -1, NULL);
}

int32_t cuf_malloc_3d_(PitchedPointer *pointer, const Triple *extent) {
    *pointer = (PitchedPointer){NULL, pitch_for(extent->x, 1), extent->x, extent->y};
    return allocate(&pointer->address, CUF_MEMORY_DEVICE,
                    times(times(pointer->pitch, extent->y), extent->z), NULL);
}

// ---- Allocation of variables ----

static CufMemory memory_of(CufDeclared declared) {
    return declared & CUF_DECLARED_MANAGED ? CUF_MEMORY_MANAGED : CUF_MEMORY_DEVICE;
}

static int32_t allocate_variable(CufDescriptor *variable, CufMemory memory, const int64_t *extents,
                                 const Stream *stream) {
    int64_t size = variable->element_size;
    for (int i = 0; i < variable->rank; i++)
        size = times(size, extents[i]);
    void *address = NULL;
    Status status = obtain(memory, size, OWNER_FORTRAN, stream, &address);
    cufrt_set_bounds(variable, NULL, extents);
    variable->base = address;
    cufrt_set_element_size(address, size, variable->element_size);
    return cufrt_answer(status);
}

int32_t cuf_malloc_variable_(CufDescriptor *variable, CufDeclared declared, Any count) {
    return allocate_variable(variable, memory_of(declared), (int64_t[]){size_argument(count)},
                             NULL);
}

int32_t cuf_malloc_async_variable_(CufDescriptor *variable, CufDeclared declared, Any count,
                                   Any stream) {
    return allocate_variable(variable, memory_of(declared), (int64_t[]){size_argument(count)},
                             &(Stream){cufrt_stream_argument(stream)});
}

int32_t cuf_malloc_managed_variable_(CufDescriptor *variable, CufDeclared declared, Any count,
                                     Any flags) {
    (void)declared;
    bool is_valid = !flags || is_attachment(cufrt_integer(flags, NULL, "the flags"));
    return allocate_variable(variable, CUF_MEMORY_MANAGED,
                             (int64_t[]){is_valid ? size_argument(count) : -1}, NULL);
}

int32_t cuf_malloc_pitch_variable_(CufDescriptor *variable, CufDeclared declared, Any pitch,
                                   Any width, Any height) {
    int64_t extents[] = {pitch_for(size_argument(width), variable->element_size),
                         size_argument(height)};
    if (!store_pitch(pitch, extents[0]))
        extents[0] = -1;
    return allocate_variable(variable, memory_of(declared), extents, NULL);
}

// ---- Release ----

typedef struct Release {
    bool pinned;
    const Stream *stream; // NULL unless it is ordered in one
    bool by_owner;        // so gfortran will not free the address again
} Release;

static Status release(void *address, Release how) {
    if (!address)
        return STATUS_OK;
    CufMemory memory = cufrt_memory_at(address);
    if (memory == CUF_MEMORY_HOST || (memory == CUF_MEMORY_PINNED) != how.pinned)
        return STATUS_INVALID_VALUE;
    const Stream *stream = memory == CUF_MEMORY_DEVICE ? how.stream : NULL;
    Allocation allocation;
    if (!cufrt_find_allocation(address, &allocation)) // from CUDA C
        return stream ? ON_DEVICE(memory->release_in_stream, address, *stream)
                      : ON_DEVICE(release, memory, address);
    if (allocation.address != address || allocation.owner == OWNER_VARIABLE)
        return STATUS_INVALID_VALUE;
    bool borrows = allocation.owner == OWNER_FORTRAN && !how.by_owner;
    if (borrows)
        TRY(cufrt_add_borrow(address));
    Status status =
        stream ? cufrt_release_in_stream(&allocation, *stream) : cufrt_release(&allocation);
    if (status && borrows && cufrt_find_allocation(address, &allocation))
        cufrt_end_borrow(address);
    return status;
}

int32_t cuf_free_device_(void *address) {
    return cufrt_answer(WHEN_READY(release(address, (Release){0})));
}

int32_t cuf_free_async_(void *address, Any stream) {
    Release how = {.stream = &(Stream){cufrt_stream_argument(stream)}};
    return cufrt_answer(WHEN_READY(release(address, how)));
}

int32_t cuf_free_host(void *address) {
    return cufrt_answer(WHEN_READY(release(address, (Release){.pinned = true})));
}

// A variable that only borrows its memory can still free it, as its address could.
static int32_t release_variable(CufDescriptor *variable, CufDeclared declared,
                                const Stream *stream) {
    void *address = variable->base;
    bool borrows = address && !(declared & CUF_DECLARED_POINTER) && cufrt_end_borrow(address);
    if (borrows && cufrt_forget_lost_memory(address)) {
        variable->base = NULL;
        return STATUS_OK;
    }
    Status status = WHEN_READY(release(address, (Release){.stream = stream, .by_owner = !borrows}));
    Allocation allocation;
    if (!status || !cufrt_find_allocation(address, &allocation))
        variable->base = NULL;
    else if (borrows)
        cufrt_add_borrow(address);
    return cufrt_answer(status);
}

int32_t cuf_free_variable_(CufDescriptor *variable, CufDeclared declared) {
    return release_variable(variable, declared, NULL);
}

int32_t cuf_free_async_variable_(CufDescriptor *variable, CufDeclared declared, Any stream) {
    return release_variable(variable, declared, &(Stream){cufrt_stream_argument(stream)});
}

// ---- Inquiries ----

int32_t cuf_mem_get_info(int64_t *free, int64_t *total) {
    size_t free_bytes = 0, total_bytes = 0;
    Status status = ON_DEVICE(measure_memory, &free_bytes, &total_bytes);
    *free = (int64_t)free_bytes;
    *total = (int64_t)total_bytes;
    return cufrt_answer(status);
}

void *cuf_devloc_(Any data) {
    return data->base;
}
