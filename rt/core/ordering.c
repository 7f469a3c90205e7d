// Each assignment follows the one before, so only the latest unfinished one is remembered. Another
// stream follows it by waiting for a marker: an event that is recorded just before the first other
// work, so that nothing waits for more than the assignment. Most programs never use their markers,
// and stop paying for them; if one then needs a marker after all, it gets a late one, once.
//
// All this is for the first thread that uses a GPU. The runtime cannot see how a program's threads
// wait for one another, so once there is a second, every assignment waits.
#include "rt/core/ordering.h"

#include "rt/core/capture.h"
#include "rt/core/devices.h"
#include "rt/launch/flights.h"
#include "rt/memory/allocations.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MOST_UNUSED_MARKERS = 32, MOST_FOLLOWERS = 32 };

typedef enum Progress {
    FINISHED,
    LAST,     // no other work has come since
    MARKED,   // its device's marker follows it
    UNMARKED, // other work has come in its stream, with no marker between
} Progress;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    _Atomic Progress progress;
    int device;
    Stream stream;
    int follower_count;
    Stream followers[MOST_FOLLOWERS]; // they wait for the marker already
} latest;
static Event markers[CUF_MAX_DEVICES];
static int unused_markers;
static bool always_marks;

static atomic_bool has_first_thread, always_waits, has_host_observer, has_managed_memory;

// There has been work in another stream than the default, or in one that is not known, since
// cufrt_defer_device_wait last had its caller wait.
static atomic_bool has_other_streams;

// What the host has waited for. It holds until there is other work than an assignment.
static _Thread_local struct {
    bool holds, is_whole_device;
    int device;
    Stream stream;
} awaited;

static _Thread_local bool is_first_thread, is_locked;
_Thread_local bool cufrt_is_assigning;
static _Thread_local struct {
    Stream stream;
    bool is_captured, waits;
    Status status;
} current;

// The backend's operations come back to this file, which then lets them pass.
#define LOCKED(call)                                                                               \
    __extension__({                                                                                \
        pthread_mutex_lock(&lock);                                                                 \
        is_locked = true;                                                                          \
        Status status_ = (call);                                                                   \
        is_locked = false;                                                                         \
        pthread_mutex_unlock(&lock);                                                               \
        status_;                                                                                   \
    })

static bool admit_thread(void) {
    if (!is_first_thread && !always_waits) {
        is_first_thread = !atomic_exchange(&has_first_thread, true);
        if (!is_first_thread)
            always_waits = true;
    }
    return is_first_thread;
}

// ---- Under the lock ----

static Status mark(void) {
    Event *marker = &markers[latest.device];
    if (!*marker)
        TRY(cufrt_backend->create_event(latest.device, EVENT_DISABLE_TIMING, marker));
    TRY(cufrt_backend->record_event(latest.device, *marker, latest.stream));
    latest.progress = MARKED;
    unused_markers++;
    return STATUS_OK;
}

static void note_need_of_marker(void) {
    always_marks |= latest.progress == UNMARKED;
    unused_markers = 0;
}

// A fault finishes it too.
static Status finish(void) {
    if (latest.progress == FINISHED)
        return STATUS_OK;
    admit_thread();
    note_need_of_marker();
    unsigned mode = cufrt_relax_capture(); // of another stream
    Status status = latest.progress == MARKED
                        ? cufrt_backend->await_event(latest.device, markers[latest.device])
                        : cufrt_backend->await_stream(latest.device, latest.stream);
    cufrt_restore_capture(mode);
    latest.progress = FINISHED;
    if (latest.device != cufrt_device())
        cufrt_backend->select(cufrt_device());
    return status;
}

static bool is_follower(Stream stream) {
    for (int i = 0; i < latest.follower_count; i++)
        if (latest.followers[i] == stream)
            return true;
    return false;
}

static bool is_ordered(int device, Stream stream) {
    return device == latest.device && (stream == latest.stream || is_follower(stream));
}

static Status follow(int device, Stream stream) {
    if (latest.progress == FINISHED)
        return STATUS_OK;
    if (device != latest.device || latest.follower_count == MOST_FOLLOWERS)
        return finish();
    if (latest.progress == LAST && stream == latest.stream) {
        if (always_marks || unused_markers < MOST_UNUSED_MARKERS)
            return mark();
        latest.progress = UNMARKED;
    }
    // Captured work does not run now. Its graph's launch will follow.
    if (is_ordered(device, stream) || cufrt_is_captured(stream))
        return STATUS_OK;
    note_need_of_marker();
    if (latest.progress != MARKED)
        TRY(mark());
    TRY(cufrt_backend->order_after_event(device, stream, markers[device]));
    latest.followers[latest.follower_count++] = stream;
    return STATUS_OK;
}

// Another thread may have come since the assignment began.
static Status leave_unfinished(void) {
    latest.device = cufrt_device();
    latest.stream = current.stream;
    latest.follower_count = 0;
    latest.progress = LAST;
    return always_waits ? finish() : STATUS_OK;
}

static Status forget_if_awaited(const Stream *stream) {
    if (stream ? is_ordered(cufrt_device(), *stream) : latest.device == cufrt_device())
        latest.progress = FINISHED;
    return STATUS_OK;
}

static Status forget_marker(int device) {
    markers[device] = NULL;
    return STATUS_OK;
}

// ---- What must follow ----

static bool may_be_unfinished(void) {
    return latest.progress != FINISHED;
}

Status cufrt_finish_assignments(void) {
    admit_thread();
    awaited.holds = false;
    atomic_store_explicit(&has_other_streams, true, memory_order_relaxed);
    return may_be_unfinished() ? LOCKED(finish()) : STATUS_OK;
}

Status cufrt_finish_assignments_beyond(int device) {
    return may_be_unfinished() ? LOCKED(latest.device == device ? STATUS_OK : finish()) : STATUS_OK;
}

Status cufrt_follow_assignments(int device, Stream stream) {
    if (stream)
        atomic_store_explicit(&has_other_streams, true, memory_order_relaxed);
    if (is_locked || (cufrt_is_assigning && stream == current.stream))
        return STATUS_OK;
    if (!admit_thread())
        return cufrt_finish_assignments();
    awaited.holds = false;
    return may_be_unfinished() ? LOCKED(follow(device, stream)) : STATUS_OK;
}

static bool is_in_latest_stream(int device, Stream stream) {
    return is_first_thread && latest.device == device && latest.stream == stream;
}

Status cufrt_follow_with_event(int device, Stream stream) {
    return is_in_latest_stream(device, stream) ? STATUS_OK
                                               : cufrt_follow_assignments(device, stream);
}

void cufrt_note_wait(const Stream *stream) {
    if (!is_first_thread)
        return;
    awaited = (__typeof__(awaited)){true, !stream, cufrt_device(), stream ? *stream : NULL};
    if (may_be_unfinished())
        LOCKED(forget_if_awaited(stream));
}

// The next stream can have its handle.
void cufrt_forget_ordered_stream(Stream stream) {
    if (may_be_unfinished())
        LOCKED(is_ordered(latest.device, stream) ? finish() : STATUS_OK);
}

void cufrt_forget_ordering(int device) {
    LOCKED((finish(), forget_marker(device)));
}

// ---- What the runtime does not see ----

void cufrt_note_host_observer(CufMemory memory) {
    has_host_observer = true;
    if (memory != CUF_MEMORY_MANAGED || atomic_exchange(&has_managed_memory, true))
        return;
    // With some GPUs the host crashes if it touches any managed memory while any kernel runs.
    for (int device = 0, shares; device < cufrt_facts.device_count; device++)
        if (cufrt_backend->settings->get_attribute(device, ATTRIBUTE_concurrentManagedAccess,
                                                   &shares) ||
            !shares)
            cufrt_note_foreign_user();
}

// A fault is for the next call to report.
void cufrt_note_foreign_user(void) {
    always_waits = true;
    cufrt_finish_assignments();
}

extern const char sharing_marker __asm__(CUF_SHARING_MARKER) __attribute__((weak));

__attribute__((constructor)) static void note_marked_objects(void) {
    if (&sharing_marker)
        always_waits = true;
}

bool cufrt_has_foreign_user(void) {
    return always_waits;
}

bool cufrt_has_observers(void) {
    return has_host_observer || always_waits;
}

void cuf_note_receiver(const void *marker) {
    if (!marker)
        cufrt_note_foreign_user();
}

// ---- Assignments ----

void cufrt_begin_assignment(Stream stream) {
    current.stream = stream;
    current.is_captured = cufrt_is_captured(stream);
    current.status = STATUS_OK;
    current.waits = cufrt_facts.launches_wait || !admit_thread() || always_waits ||
                    stream == (Stream)LAST_BUILT_IN_STREAM ||
                    !cufrt_backend->owns_stream(cufrt_device(), stream);
    if (may_be_unfinished() && !is_in_latest_stream(cufrt_device(), stream) && !current.is_captured)
        current.status = current.waits ? LOCKED(finish()) : LOCKED(follow(cufrt_device(), stream));
    cufrt_is_assigning = true;
}

// The work that filled such a temporary is not in the graph, and its memory is about to be freed.
static Status refuse_uncaptured_temporary(void) {
    return cufrt_explain(STATUS_STREAM_CAPTURE_UNSUPPORTED,
                         "it made a temporary before it came to the captured stream; make that "
                         "stream the default, with cudaforSetDefaultStream(stream)");
}

void cufrt_note_operand(const void *address) {
    Allocation allocation;
    if (!address || (current.waits && !current.is_captured))
        return;
    bool is_known = cufrt_find_allocation(address, &allocation);
    current.waits |=
        !is_known || allocation.memory < CUF_MEMORY_DEVICE || allocation.device != cufrt_device();
    if (is_known && current.is_captured && allocation.owner == OWNER_ASSIGNMENT)
        current.status = refuse_uncaptured_temporary();
}

static bool follows_other_work(void) {
    return !awaited.holds || awaited.device != cufrt_device() ||
           !(awaited.is_whole_device || awaited.stream == current.stream);
}

Status cufrt_end_assignment(Status status, bool is_opaque) {
    cufrt_is_assigning = false;
    TRY(current.status ?: status);
    if (current.is_captured)
        return STATUS_OK;
    if (current.waits || (has_host_observer && (is_opaque || follows_other_work())))
        return cufrt_await_flights(&current.stream);
    // A thread that finishes the one before has set always_waits first.
    if (latest.progress == LAST && is_in_latest_stream(cufrt_device(), current.stream) &&
        !always_waits)
        return STATUS_OK;
    return LOCKED(leave_unfinished());
}

bool cufrt_defer_device_wait(void) {
    if (atomic_exchange(&has_other_streams, false) || !admit_thread() || cufrt_has_observers() ||
        cufrt_facts.launches_wait || cufrt_is_assigning)
        return false;
    cufrt_begin_assignment(NULL);
    return cufrt_end_assignment(STATUS_OK, false) == STATUS_OK;
}
