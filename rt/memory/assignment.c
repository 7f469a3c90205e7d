// Assignment to and from device data. It is ordered in the default stream. One that needs nothing
// more of the host may be left unfinished, as rt/core/ordering.h allows. Any other is done on
// return, unless the stream is being captured.
#include "rt/core/capture.h"
#include "rt/core/errors.h"
#include "rt/core/ordering.h"
#include "rt/core/trace.h"
#include "rt/launch/batches.h"
#include "rt/launch/flights.h"
#include "rt/memory/memory.h"
#include "rt/memory/peers.h"
#include "rt/memory/transfer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static Status check_shapes(const Section *target, const Section *source) {
    if (source->element_size != target->element_size)
        return cufrt_explain(STATUS_INVALID_VALUE,
                             "elements have %" PRId64 " bytes on the left and %" PRId64
                             " on the right",
                             target->element_size, source->element_size);
    if (source->rank != 0 && source->rank != target->rank)
        return cufrt_explain(STATUS_INVALID_VALUE, "the rank is %d on the left and %d on the right",
                             target->rank, source->rank);
    // libgfortran does not keep the other extents of an empty result of a reduction.
    if (cufrt_element_count(source) == 0 && cufrt_element_count(target) == 0)
        return STATUS_OK;
    for (int i = 0; i < source->rank; i++)
        if (source->extents[i] != target->extents[i])
            return cufrt_explain(STATUS_INVALID_VALUE,
                                 "dimension %d has %" PRId64 " elements on the left and %" PRId64
                                 " on the right",
                                 i + 1, target->extents[i], source->extents[i]);
    return STATUS_OK;
}

static Status broadcast(const Section *target, const Section *scalar, Stream stream) {
    if (scalar->memory == CUF_MEMORY_HOST && !cufrt_is_host_memory(target->memory))
        return cufrt_fill_section(target, scalar->address, stream);
    void *value = malloc(scalar->element_size);
    if (!value)
        return STATUS_MEMORY_ALLOCATION;
    Section fetched = cufrt_packed_section(scalar, value, CUF_MEMORY_HOST);
    Status status = cufrt_copy_section(&fetched, scalar, stream)
                        ?: cufrt_await(stream)
                        ?: cufrt_fill_section(target, value, stream);
    free(value);
    return status;
}

// A scalar in pageable memory gives its present value, as it does to a kernel. An array there may
// be a temporary of this statement, and a result there is read as soon as the statement ends.
static Status capture(const Section *target, const Section *source, Stream stream) {
    if (source->rank == 0 && source->memory == CUF_MEMORY_HOST && target->memory != CUF_MEMORY_HOST)
        return cufrt_fill_section(target, source->address, stream);
    if (target->memory == CUF_MEMORY_HOST || source->memory == CUF_MEMORY_HOST)
        return cufrt_explain(STATUS_STREAM_CAPTURE_UNSUPPORTED,
                             "a graph can hold this only if the host data is a pinned variable");
    if (source->rank < target->rank)
        return cufrt_explain(STATUS_STREAM_CAPTURE_UNSUPPORTED,
                             "a graph can fill an array only with a value that the host has now");
    return cufrt_copy_section(target, source, stream);
}

static bool copy_small(const Section *target, const Section *source, Stream stream,
                       Status *status) {
    bool is_upload = source->memory == CUF_MEMORY_HOST && target->memory == CUF_MEMORY_DEVICE;
    bool is_download = source->memory == CUF_MEMORY_DEVICE && target->memory == CUF_MEMORY_HOST;
    return cufrt_backend->copy_small && (is_upload || is_download) &&
           source->rank == target->rank && cufrt_is_contiguous(target) &&
           cufrt_is_contiguous(source) &&
           cufrt_backend->copy_small(cufrt_device(), target->address, source->address,
                                     cufrt_element_count(target) * target->element_size, is_upload,
                                     stream, status);
}

static Status transfer(const Section *target, const Section *source, const Allocation *written,
                       Stream stream) {
    Status status;
    uint64_t mark = cufrt_flight_mark();
    if (copy_small(target, source, stream, &status))
        return cufrt_land_flights(mark, &stream, status);
    TRY(source->rank < target->rank ? broadcast(target, source, stream)
                                    : cufrt_copy_section(target, source, stream));
    TRY(cufrt_after_write(written, stream));
    return cufrt_await(stream);
}

// A scalar goes as a fill where that may join a graph.
static bool is_fill(const Section *target, const Section *source) {
    return source->memory == CUF_MEMORY_HOST && !source->rank &&
           (target->rank || (cufrt_batching.depth && target->element_size <= MOST_PATTERN_BYTES));
}

static bool is_quick_upload(const Section *target, const Section *source, Stream stream) {
    return source->memory == CUF_MEMORY_HOST && cufrt_backend->copies_at_once &&
           cufrt_is_contiguous(target) && cufrt_is_contiguous(source) &&
           cufrt_backend->copies_at_once(cufrt_device(), source->address,
                                         cufrt_element_count(source) * source->element_size) &&
           !cufrt_is_captured(stream);
}

// `saved` is room for the source, if that overlaps the target.
static Status start_on_device(const Section *target, const Section *source, void *saved,
                              Stream stream) {
    if (is_fill(target, source))
        return cufrt_fill_on_device(target, source->address, stream);
    if (source->memory == CUF_MEMORY_HOST)
        return cufrt_copy_section(target, source, stream);
    if (!saved)
        return cufrt_copy_on_device(target, source, stream);
    Section copy = cufrt_squeezed_section(source, saved, CUF_MEMORY_DEVICE);
    return cufrt_copy_on_device(&copy, source, stream)
               ?: cufrt_copy_on_device(target, &copy, stream);
}

static Status assign_on_device(const Section *target, const Section *source,
                               const Allocation *written, Stream stream, const char *site) {
    void *saved = NULL;
    if (cufrt_may_overlap(target, source))
        TRY(cufrt_allocate_temporary(cufrt_element_count(source) * source->element_size, stream,
                                     &saved));
    cufrt_begin_assignment(stream);
    TraceSpan span = cufrt_begin_span(stream);
    Status status =
        start_on_device(target, source, saved, stream) ?: cufrt_after_write(written, stream);
    if (span.is_open)
        cufrt_end_copy_span(span, status, site, "copy", target, source);
    status = cufrt_end_assignment(status, false);
    if (saved)
        cufrt_free_if_listed(saved);
    return status;
}

static Status assign(Section *target, Section *source, const char *site) {
    bool empty = cufrt_element_count(target) == 0 || target->element_size == 0;
    // The bounds of unallocated data mean nothing, so that is the error to give.
    if (empty || (target->address && source->address))
        TRY(check_shapes(target, source));
    if (empty)
        return STATUS_OK;
    Allocation written, read;
    TRY(cufrt_place_section(target, &written));
    TRY(cufrt_place_section(source, &read));

    Stream stream = written.stream ?: read.stream ?: cufrt_default_stream();
    if (cufrt_is_on_device(&written, stream) &&
        (is_fill(target, source) || cufrt_is_on_device(&read, stream) ||
         is_quick_upload(target, source, stream)))
        return assign_on_device(target, source, &written, stream, site);
    if (cufrt_is_captured(stream))
        return capture(target, source, stream) ?: cufrt_after_write(&written, stream);
    TRY(cufrt_order_with_owner(target, &written, stream));
    TRY(cufrt_order_with_owner(source, &read, stream));
    TraceSpan span = cufrt_begin_span(stream);
    return cufrt_end_copy_span(span, transfer(target, source, &written, stream), site, "copy",
                               target, source);
}

// nvfortran checks no shapes, and programs copy data into an array that has room for more.
// That has only one meaning if the last dimension alone is longer.
static void narrow_to_source(Section *target, const Section *source, const char *site) {
    int last = target->rank - 1;
    if (last < 0 || source->rank != target->rank || !source->address ||
        target->extents[last] <= source->extents[last] || cufrt_element_count(source) == 0)
        return;
    for (int i = 0; i < last; i++)
        if (target->extents[i] != source->extents[i])
            return;
    static atomic_bool has_warned;
    if (!atomic_exchange(&has_warned, true))
        fprintf(stderr,
                "%s: warning: the last dimension has %" PRId64 " elements on the left and %" PRId64
                " on the right; the rest are left unchanged\n",
                site ?: "cufrt", target->extents[last], source->extents[last]);
    target->extents[last] = source->extents[last];
}

int64_t cuf_fetch_integer(const void *address, int32_t size, const char *site) {
    int64_t value = 0;
    size = size < (int32_t)sizeof value ? size : (int32_t)sizeof value;
    Section host = cufrt_byte_section(&value, size, CUF_MEMORY_HOST);
    Section device = cufrt_byte_section((void *)address, size, CUF_MEMORY_DEVICE);
    cufrt_require(WHEN_READY(assign(&host, &device, site)), site, "read a size from device data");
    int64_t half = size < (int32_t)sizeof value ? INT64_C(1) << ((8 * size) - 1) : 0;
    return value < half ? value : value - (2 * half);
}

void cuf_assign_section_(const CufDescriptor *target, int32_t target_memory,
                         const CufDescriptor *source, int32_t source_memory, const char *site) {
    Section left, right;
    cufrt_read_section(&left, target, target_memory);
    cufrt_read_section(&right, source, source_memory);
    narrow_to_source(&left, &right, site);
    Status status = WHEN_READY(assign(&left, &right, site));
    cufrt_require(status, site, "copy %s data to %s data", cufrt_memory_name(source_memory),
                  cufrt_memory_name(target_memory));
}
