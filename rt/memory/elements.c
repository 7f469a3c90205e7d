// Gathers and scatters elements that no descriptor describes, such as d(indices) or d%x, from a
// list of their addresses. It touches nothing between them, which a thread or a stream may be
// writing. A few runs of evenly spaced elements are ordinary transfers; more take a kernel.
#include "rt/core/errors.h"
#include "rt/include/cufrt_copies.h"
#include "rt/memory/memory.h"
#include "rt/memory/transfer.h"

#include <stdlib.h>
#include <string.h>

// A launch costs about as much as this many transfers.
enum { MOST_RUNS = 8 };

typedef struct Elements {
    char *const *addresses;
    int64_t count, size;
    bool scatters;
    const char *site;
} Elements;

intptr_t cuf_address_of_(const void *element) {
    return (intptr_t)element;
}

static int64_t run_length(const Elements *elements, int64_t first) {
    char *const *at = elements->addresses + first;
    int64_t length = 1;
    while (first + length < elements->count && at[length] != at[length - 1] &&
           at[length] - at[length - 1] == at[1] - at[0])
        length++;
    return length;
}

static bool has_few_runs(const Elements *elements) {
    int64_t first = 0;
    for (int runs = 0; runs < MOST_RUNS && first < elements->count; runs++)
        first += run_length(elements, first);
    return first == elements->count;
}

typedef union Vector {
    CufDescriptor descriptor;
    char room[sizeof(CufDescriptor) + sizeof(struct CufDimension)];
} Vector;

static const CufDescriptor *describe(Vector *vector, void *first, int64_t count, int64_t size,
                                     int64_t stride) {
    vector->descriptor = (CufDescriptor){.base = first, .element_size = size, .rank = 1, .span = 1};
    vector->descriptor.dimensions[0] = (struct CufDimension){stride, 1, count};
    return &vector->descriptor;
}

// `strided` is device memory, and is the target if `uploads`.
static void transfer(void *strided, int64_t stride, void *packed, CufMemory memory, int64_t count,
                     int64_t size, bool uploads, const char *site) {
    Vector left, right;
    const CufDescriptor *far = describe(&left, strided, count, size, stride);
    const CufDescriptor *near = describe(&right, packed, count, size, size);
    if (uploads)
        cuf_assign_section_(far, CUF_MEMORY_DEVICE, near, memory, site);
    else
        cuf_assign_section_(near, memory, far, CUF_MEMORY_DEVICE, site);
}

static void transfer_runs(const Elements *elements, char *packed, CufMemory memory) {
    for (int64_t first = 0, length; first < elements->count; first += length) {
        char *const *at = elements->addresses + first;
        length = run_length(elements, first);
        transfer(at[0], length > 1 ? at[1] - at[0] : elements->size,
                 packed + (first * elements->size), memory, length, elements->size,
                 elements->scatters, elements->site);
    }
}

// `space` is device memory with room for an offset of each element, and then for the elements.
static Status launch(const Elements *elements, CufMover *mover, char *space, char *packed,
                     CufMemory memory) {
    int64_t count = elements->count, size = elements->size;
    char *lowest = elements->addresses[0], *highest = lowest;
    for (int64_t i = 1; i < count; i++) {
        lowest = elements->addresses[i] < lowest ? elements->addresses[i] : lowest;
        highest = elements->addresses[i] > highest ? elements->addresses[i] : highest;
    }
    Section range = cufrt_byte_section(lowest, highest - lowest + size, CUF_MEMORY_DEVICE);
    Allocation allocation;
    TRY(cufrt_place_section(&range, &allocation));

    int64_t *offsets = malloc(count * sizeof *offsets);
    if (!offsets)
        return STATUS_MEMORY_ALLOCATION;
    char *staged = space + (count * sizeof *offsets);
    for (int64_t i = 0; i < count; i++)
        offsets[i] = (range.address - staged) + (elements->addresses[i] - lowest);
    transfer(space, sizeof *offsets, offsets, CUF_MEMORY_HOST, count, sizeof *offsets, true,
             elements->site);
    free(offsets);

    if (elements->scatters)
        transfer(staged, size, packed, memory, count, size, true, elements->site);
    Stream stream = allocation.stream ?: cufrt_default_stream();
    mover((const int64_t *)space, count, staged, size, elements->scatters, (int64_t)stream);
    if (elements->scatters)
        TRY(cufrt_after_write(&allocation, stream));
    TRY(cufrt_await(stream));
    if (!elements->scatters)
        transfer(staged, size, packed, memory, count, size, false, elements->site);
    return STATUS_OK;
}

static void move_on_host(const Elements *elements, char *packed) {
    for (int64_t i = 0; i < elements->count; i++, packed += elements->size)
        memcpy(elements->scatters ? elements->addresses[i] : packed,
               elements->scatters ? packed : elements->addresses[i], elements->size);
}

static bool are_on_host(const Elements *elements) {
    return cufrt_memory_at(elements->addresses[0]) == CUF_MEMORY_HOST;
}

static Status move(const Elements *elements, CufMover *mover, char *packed, CufMemory memory) {
    // A procedure can use its argument in any stream, so all of them are awaited.
    if (memory != CUF_MEMORY_HOST)
        TRY(cufrt_backend->synchronize(cufrt_device()));
    if (memory == CUF_MEMORY_MANAGED && are_on_host(elements)) {
        move_on_host(elements, packed);
        return STATUS_OK;
    }
    if (has_few_runs(elements)) {
        transfer_runs(elements, packed, memory);
        return STATUS_OK;
    }
    void *space;
    TRY(cufrt_allocate(CUF_MEMORY_DEVICE, elements->count * (sizeof(int64_t) + elements->size),
                       OWNER_ADDRESS, &space));
    Status status = launch(elements, mover, space, packed, memory);
    cufrt_release_own(space);
    return status;
}

void cuf_move_elements_(const CufDescriptor *addresses, const CufDescriptor *packed, int32_t memory,
                        int32_t scatters, CufMover *mover, const char *site) {
    Section shape = cufrt_section_of(addresses, CUF_MEMORY_HOST);
    Elements elements = {(char *const *)addresses->base, cufrt_element_count(&shape),
                         packed->element_size, scatters, site};
    if (!elements.count || !elements.size)
        return;
    if (memory == CUF_MEMORY_HOST && are_on_host(&elements))
        move_on_host(&elements, packed->base);
    else
        cufrt_require(WHEN_READY(move(&elements, mover, packed->base, memory)), site,
                      "copy %s the chosen elements of device data", scatters ? "to" : "from");
}
