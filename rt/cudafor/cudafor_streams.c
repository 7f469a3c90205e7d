// The routines of cuf_streams.cuf.
#include "rt/core/capture.h"
#include "rt/core/errors.h"
#include "rt/core/lost_handles.h"
#include "rt/core/ordering.h"
#include "rt/cudafor/cudafor.h"
#include "rt/launch/flights.h"
#include "rt/launch/images.h"
#include "rt/launch/loops/scratch.h"
#include "rt/memory/allocations.h"
#include "rt/memory/section.h"

Stream cufrt_stream_argument(Any stream) {
    return stream ? (Stream)cufrt_integer(stream, NULL, "a stream") : cufrt_default_stream();
}

int32_t cuf_stream_create(Stream *stream) {
    return cuf_stream_create_with_flags(stream, 0);
}

int32_t cuf_stream_create_with_flags(Stream *stream, int32_t flags) {
    *stream = NULL;
    return cufrt_answer(flags & ~STREAM_NON_BLOCKING ? STATUS_INVALID_VALUE
                                                     : ON_DEVICE(create_stream, flags, stream));
}

int32_t cuf_stream_create_with_priority(Stream *stream, int32_t flags, int32_t priority) {
    *stream = NULL;
    return ANSWER_IF(!(flags & ~STREAM_NON_BLOCKING), cufrt_backend->settings->create_stream(
                                                          cufrt_device(), flags, priority, stream));
}

int32_t cuf_device_get_stream_priority_range(int32_t *least, int32_t *greatest) {
    *least = *greatest = 0;
    return cufrt_answer(ON_DEVICE(settings->get_priority_range, least, greatest));
}

static int32_t describe_stream(Any stream, unsigned *flags, int32_t *priority) {
    *flags = *priority = 0;
    return cufrt_answer(
        ON_DEVICE(settings->describe_stream, cufrt_stream_argument(stream), flags, priority));
}

int32_t cuf_stream_get_flags_(Any stream, unsigned *flags) {
    return describe_stream(stream, flags, &(int32_t){0});
}

int32_t cuf_stream_get_priority_(Any stream, int32_t *priority) {
    return describe_stream(stream, &(unsigned){0}, priority);
}

// Later work that would have gone to the stream by default must still follow what is in it.
static Status destroy_stream(Stream stream) {
    if ((uintptr_t)stream <= LAST_BUILT_IN_STREAM)
        return STATUS_INVALID_RESOURCE_HANDLE;
    bool is_default = cufrt_forget_allocation_stream(stream);
    if (stream == cufrt_default_stream()) {
        cufrt_set_default_stream(NULL);
        is_default = true;
    }
    if (is_default)
        TRY(ON_DEVICE(await_stream, stream));
    cufrt_release_loop_scratch(cufrt_device(), &stream);
    cufrt_forget_captured_stream(stream);
    cufrt_forget_ordered_stream(stream);
    return ON_DEVICE(destroy_stream, stream);
}

int32_t cuf_stream_destroy_(Any stream) {
    return cufrt_answer(destroy_stream(cufrt_stream_argument(stream)));
}

int32_t cuf_stream_query_(Any stream) {
    return cufrt_answer(ON_DEVICE(query_stream, cufrt_stream_argument(stream)));
}

int32_t cuf_stream_synchronize_(Any stream) {
    return cufrt_answer(WHEN_READY(cufrt_await_flights(&(Stream){cufrt_stream_argument(stream)})));
}

// An event that was never created is often all zeros.
#define WITH_EVENT(event, call)                                                                    \
    cufrt_answer((event) ? cufrt_check_handle(event) ?: (call) : STATUS_INVALID_RESOURCE_HANDLE)

int32_t cuf_stream_wait_event_(Any stream, Event event, const int32_t *flags) {
    if (flags && *flags)
        return cufrt_answer(STATUS_INVALID_VALUE);
    return WITH_EVENT(event, ON_DEVICE(order_after_event, cufrt_stream_argument(stream), event));
}

int32_t cuf_set_default_stream_(Any stream) {
    cufrt_set_default_stream(cufrt_stream_argument(stream));
    return STATUS_OK;
}

int32_t cuf_set_array_stream_(Any array, Any stream) {
    bool found = cufrt_set_allocation_stream(array->base, cufrt_stream_argument(stream));
    return cufrt_answer(found ? STATUS_OK : STATUS_INVALID_VALUE);
}

Stream cuf_get_default_stream_(void) {
    return cufrt_default_stream();
}

Stream cuf_get_array_stream_(Any array) {
    Allocation allocation;
    bool has_own = cufrt_find_allocation(array->base, &allocation) && allocation.stream;
    return has_own ? allocation.stream : cufrt_default_stream();
}

int32_t cuf_event_create(Event *event) {
    return cuf_event_create_with_flags(event, 0);
}

int32_t cuf_event_create_with_flags(Event *event, int32_t flags) {
    *event = NULL;
    // So that what the program is about to time leaves out the compiling of PTX.
    if (!(flags & EVENT_DISABLE_TIMING) && !cufrt_ready())
        cufrt_load_all_images();
    return cufrt_answer(flags & ~(EVENT_BLOCKING_SYNC | EVENT_DISABLE_TIMING)
                            ? STATUS_INVALID_VALUE
                            : CREATE_HANDLE(event, ON_DEVICE(create_event, flags, event)));
}

int32_t cuf_event_destroy(Event event) {
    return WITH_EVENT(event, cufrt_drop_handle(event) ?: ON_DEVICE(destroy_event, event));
}

int32_t cuf_event_record_(Event event, Any stream) {
    return WITH_EVENT(event, ON_DEVICE(record_event, event, cufrt_stream_argument(stream)));
}

int32_t cuf_event_query(Event event) {
    return WITH_EVENT(event, ON_DEVICE(query_event, event));
}

int32_t cuf_event_synchronize(Event event) {
    return WITH_EVENT(event, ON_DEVICE(await_event, event));
}

// A program may have left it to an assignment to wait for the events.
static Status time_events(Event start, Event end, float *milliseconds) {
    Status status = ON_DEVICE(time_events, start, end, milliseconds);
    if (status != STATUS_NOT_READY)
        return status;
    return cufrt_finish_assignments() ?: ON_DEVICE(time_events, start, end, milliseconds);
}

int32_t cuf_event_elapsed_time(float *milliseconds, Event start, Event end) {
    *milliseconds = 0;
    return WITH_EVENT(end ? start : NULL,
                      cufrt_check_handle(end) ?: time_events(start, end, milliseconds));
}
