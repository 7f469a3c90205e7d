#include "rt/mpi/buffers.h"

#include "rt/core/errors.h"
#include "rt/core/ordering.h"
#include "rt/core/trace.h"
#include "rt/memory/memory.h"
#include "rt/memory/transfer.h"

#include <stdlib.h>

static void require(Status status, const char *routine) {
    cufrt_require(status, NULL, "stage a buffer of %s through the host", routine);
}

static Status await_kernels(const void *address) {
    TRY(cufrt_ready());
    Allocation allocation = {.device = cufrt_device()};
    cufrt_find_allocation(address, &allocation);
    if (allocation.device != cufrt_device())
        TRY(cufrt_backend->synchronize(allocation.device));
    else if (allocation.stream)
        TRY(cufrt_await(allocation.stream));
    if (cufrt_default_stream())
        TRY(cufrt_await(cufrt_default_stream()));
    return cufrt_await(NULL) ?: cufrt_finish_assignments();
}

void cufrt_mpi_await_kernels(const char *routine, const void *address) {
    cufrt_require(await_kernels(address), NULL, "wait for the kernels before %s", routine);
}

// ---- Making and freeing ----

static int64_t span_of(const StagedBuffer *staged) {
    return staged->layout.end - staged->layout.begin;
}

static int64_t size_of(const Section *section) {
    return cufrt_element_count(section) * section->element_size;
}

// An assumed-size array has a last extent of 0.
static bool find_strided(const CufDescriptor *array, CufMemory memory, Packed *packed) {
    *packed = (Packed){.address = array->base, .section = cufrt_section_of(array, memory)};
    return size_of(&packed->section) > 0 && !cufrt_is_contiguous(&packed->section);
}

static Status check_bounds(const StagedBuffer *staged) {
    char *begin = staged->address + staged->layout.begin, *end = begin + span_of(staged);
    Allocation allocation = {.address = staged->packed.address};
    if (staged->is_packed)
        allocation.size = size_of(&staged->packed.section);
    else if (!cufrt_find_allocation(staged->address, &allocation))
        return STATUS_OK;
    if (begin >= allocation.address && end <= allocation.address + allocation.size)
        return STATUS_OK;
    return cufrt_explain(STATUS_INVALID_VALUE,
                         "its count and datatype reach outside %zu bytes of %s memory",
                         allocation.size, cufrt_memory_name(staged->memory));
}

static void *describe_copy(StagedBuffer *staged, const CufDescriptor *original, char *address) {
    CufDescriptor *array = (CufDescriptor *)staged->descriptor;
    *array = *original;
    array->base = address;
    array->span = array->element_size;
    array->offset = 0;
    array->rank = 0; // only the address matters where there are no strides
    return array;
}

void cufrt_mpi_stage(StagedBuffer *staged, MpiCall *call, const BufferRule *rule,
                     CufMemory memory) {
    const char *site = cufrt_take_site();
    Usage usage = cufrt_mpi_usage(call, rule);
    if (usage == UNUSED)
        return;
    *staged = (StagedBuffer){.routine = call->routine->name,
                             .site = site,
                             .address = cufrt_mpi_buffer_address(call, rule),
                             .memory = memory,
                             .is_written = usage == WRITTEN,
                             .layout = cufrt_mpi_layout(call, rule)};
    if (!staged->layout.count)
        return;
    void **argument = &call->arguments[rule->at - 1];
    staged->is_packed =
        (call->has_descriptors && find_strided(*argument, memory, &staged->packed)) ||
        cufrt_find_packed(staged->address, &staged->packed);
    require(check_bounds(staged), staged->routine);
    // The gaps of a wide datatype cost nothing, since their pages are not touched.
    staged->copy = cufrt_mpi_require_memory(malloc(span_of(staged)));
    char *address = (char *)((uintptr_t)staged->copy - staged->layout.begin);
    *argument = call->has_descriptors ? describe_copy(staged, *argument, address) : address;
}

void cufrt_mpi_discard(StagedBuffer *staged) {
    free(staged->layout.pieces);
    free(staged->copy);
}

// ---- Copying ----

static Status copy_piece(const StagedBuffer *staged, char *address, const Piece *piece,
                         bool to_host) {
    Section device = {.address = address + piece->offset,
                      .memory = staged->memory,
                      .element_size = piece->width,
                      .rank = piece->rank};
    for (int i = 0; i < piece->rank; i++) {
        device.extents[i] = piece->extents[i];
        device.strides[i] = piece->strides[i];
    }
    Section host = device;
    host.address = staged->copy + (piece->offset - staged->layout.begin);
    host.memory = CUF_MEMORY_HOST;
    return to_host ? cufrt_copy_section(&host, &device, NULL)
                   : cufrt_copy_section(&device, &host, NULL);
}

static Status copy_pieces(const StagedBuffer *staged, char *address, bool to_host) {
    enum { BYTES_WORTH_A_COPY = 64 * 1024 };
    const Layout *layout = &staged->layout;
    if (to_host && (layout->is_interleaved || span_of(staged) / layout->count < BYTES_WORTH_A_COPY))
        return copy_piece(staged, address,
                          &(Piece){.offset = layout->begin, .width = span_of(staged)}, true);
    for (int64_t i = 0; i < layout->count; i++)
        TRY(copy_piece(staged, address, &layout->pieces[i], to_host));
    return STATUS_OK;
}

static Status publish(const void *address) {
    Allocation allocation;
    return cufrt_find_allocation(address, &allocation) ? cufrt_after_write(&allocation, NULL)
                                                       : STATUS_OK;
}

// The temporary that gfortran packed a section in is gone by the time of a wait, so this is
// another.
static Status copy_section(const StagedBuffer *staged, bool to_host) {
    const Section *section = &staged->packed.section;
    if (staged->packed.outer_serial && !cufrt_packed_is_live(staged->packed.outer_serial))
        return cufrt_explain(STATUS_INVALID_VALUE,
                             "it is a strided section of a strided argument whose call has ended");
    Section packed = cufrt_packed_section(section, NULL, CUF_MEMORY_DEVICE);
    TRY(cufrt_allocate(packed.memory, size_of(section), OWNER_ADDRESS, (void **)&packed.address));
    char *address = packed.address + (staged->address - staged->packed.address);
    Status status =
        cufrt_copy_section(&packed, section, NULL) ?: copy_pieces(staged, address, to_host);
    if (!status && !to_host)
        status = cufrt_copy_section(section, &packed, NULL) ?: publish(section->address);
    status = status ?: cufrt_await(NULL);
    cufrt_release_own(packed.address);
    return status;
}

static Status copy_now(const StagedBuffer *staged, bool to_host) {
    if (staged->is_packed && !cufrt_packed_is_live(staged->packed.serial))
        return copy_section(staged, to_host);
    TRY(copy_pieces(staged, staged->address, to_host));
    return (to_host ? STATUS_OK : publish(staged->address)) ?: cufrt_await(NULL);
}

static Status copy(const StagedBuffer *staged, bool to_host) {
    TRY(cufrt_ready());
    TraceSpan span = cufrt_begin_span(NULL);
    return cufrt_end_span(span, copy_now(staged, to_host), staged->site, span_of(staged),
                          "%s, staged %s the host", staged->routine, to_host ? "to" : "from");
}

// Also what is to be written: a short message or a cancelled receive leaves the rest as it was.
void cufrt_mpi_fetch(const StagedBuffer *staged) {
    if (!staged->copy)
        return;
    cufrt_mpi_await_kernels(staged->routine,
                            staged->is_packed ? staged->packed.section.address : staged->address);
    require(copy(staged, true), staged->routine);
}

void cufrt_mpi_deliver(const StagedBuffer *staged) {
    if (staged->copy && staged->is_written)
        require(copy(staged, false), staged->routine);
}
