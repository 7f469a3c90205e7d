// On a GPU a span is a pair of events in its stream. They are read once they have passed, so
// tracing adds no waits, and a transfer is not charged for the kernels that it waits for.
#include "rt/core/trace.h"
#include "rt/launch/spreading.h"

#include "rt/core/capture.h"
#include "rt/core/devices.h"
#include "rt/memory/memory.h"

#include <inttypes.h>
#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WHAT_BYTES = 128 };

// It has its own text, since the object that holds a site may be unloaded.
typedef struct TraceRow {
    const char *site, *what;
    int64_t count, bytes;
    double seconds;
} TraceRow;

typedef struct Pending {
    struct Pending *next;
    TraceRow *row;
    Event start, end;
} Pending;

bool cufrt_tracing;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *row_tree;
static TraceRow **rows;
static size_t row_count;
static struct Queue {
    Pending *first, *last;
} queues[CUF_MAX_DEVICES];
static double start_of_trace;

static _Thread_local bool is_in_span;
static _Thread_local const char *noted_site;
static _Thread_local int64_t noted_uses;

void cuf_note_site_(const char *site) {
    noted_uses = site == noted_site ? noted_uses + 1 : 1;
    noted_site = site;
}

const char *cufrt_take_site(void) {
    if (!noted_uses)
        return NULL;
    noted_uses--;
    return noted_site;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + ((double)time.tv_nsec * 1e-9);
}

void cufrt_start_trace(void) {
    cufrt_tracing = cufrt_setting("CUF_TRACE", 0, 1, 0);
    start_of_trace = now();
}

// ---- Rows and events; the lock is held ----

static void *required(void *memory) {
    if (memory)
        return memory;
    cufrt_tracing = false;
    cufrt_stop(NULL, "there is no memory for CUF_TRACE");
}

static int compare_names(const void *first, const void *second) {
    const TraceRow *a = first, *b = second;
    return strverscmp(a->site, b->site) ?: strcmp(a->what, b->what);
}

static TraceRow *row_for(const char *site, const char *what) {
    void *found = tfind(&(TraceRow){.site = site, .what = what}, &row_tree, compare_names);
    if (found)
        return *(TraceRow **)found;
    TraceRow *row = required(malloc(sizeof *row));
    *row = (TraceRow){.site = required(strdup(site)), .what = required(strdup(what))};
    required(tsearch(row, &row_tree, compare_names));
    rows = (TraceRow **)required(reallocarray((void *)rows, row_count + 1, sizeof *rows));
    return rows[row_count++] = row;
}

static void discard(int device, Event event) {
    if (event)
        cufrt_backend->destroy_event(device, event);
}

static void read_events(int device, bool waits) {
    for (Pending *oldest; (oldest = queues[device].first); free(oldest)) {
        Status status =
            (waits ? cufrt_backend->await_event : cufrt_backend->query_event)(device, oldest->end);
        if (status == STATUS_NOT_READY)
            return;
        float milliseconds;
        if (!status &&
            !cufrt_backend->time_events(device, oldest->start, oldest->end, &milliseconds))
            oldest->row->seconds += milliseconds * 1e-3;
        discard(device, oldest->start);
        discard(device, oldest->end);
        queues[device].first = oldest->next;
    }
}

static void await_later(TraceRow *row, Event start, Event end) {
    struct Queue *queue = &queues[cufrt_device()];
    Pending *pending = required(malloc(sizeof *pending));
    *pending = (Pending){.row = row, .start = start, .end = end};
    *(queue->first ? &queue->last->next : &queue->first) = pending;
    queue->last = pending;
    unsigned mode = cufrt_relax_capture(); // of another stream
    read_events(cufrt_device(), false);
    cufrt_restore_capture(mode);
}

// ---- Spans ----

// NULL if the device has failed, which the work itself will report.
static Event new_event(void) {
    Event event;
    return cufrt_backend->create_event(cufrt_device(), 0, &event) ? NULL : event;
}

static Event event_now(Stream stream) {
    Event event = new_event();
    if (event)
        cufrt_backend->record_event(cufrt_device(), event, stream);
    return event;
}

static TraceSpan open_span(Stream stream, bool starts_now) {
    if (is_in_span || cufrt_is_captured(stream))
        return (TraceSpan){0};
    is_in_span = true;
    if (!cufrt_on_gpu())
        return (TraceSpan){.is_open = true, .seconds = now()};
    return (TraceSpan){true, stream, .start = starts_now ? event_now(stream) : new_event()};
}

TraceSpan cufrt_open_span(Stream stream) {
    return open_span(stream, true);
}

Status cufrt_end_span(TraceSpan span, Status status, const char *site, int64_t bytes,
                      const char *what, ...) {
    if (!span.is_open)
        return status;
    is_in_span = false;
    double seconds = cufrt_on_gpu() ? 0 : now() - span.seconds;
    Event end = span.start && !status ? event_now(span.stream) : NULL;
    if (!end)
        discard(cufrt_device(), span.start);
    if (status)
        return status;
    char text[WHAT_BYTES];
    va_list arguments;
    va_start(arguments, what);
    vsnprintf(text, sizeof text, what, arguments);
    va_end(arguments);

    pthread_mutex_lock(&lock);
    TraceRow *row = row_for(site ?: "-", text);
    row->count++;
    row->bytes += bytes;
    row->seconds += seconds;
    if (end)
        await_later(row, span.start, end);
    pthread_mutex_unlock(&lock);
    return STATUS_OK;
}

Status cufrt_end_copy_span(TraceSpan span, Status status, const char *site, const char *how,
                           const Section *target, const Section *source) {
    if (!span.is_open)
        return status;
    int64_t bytes = cufrt_element_count(target) * target->element_size;
    const char *to = cufrt_memory_name(target->memory);
    if (!source || source->rank < target->rank)
        return cufrt_end_span(span, status, site, bytes, "%s, fill %s", how, to);
    return cufrt_end_span(span, status, site, bytes, "%s, %s to %s", how,
                          cufrt_memory_name(source->memory), to);
}

Status cufrt_trace_launch(Launch *launch, const char *site) {
    // The CPU runs one kernel at a time, and the wait for a turn is not the kernel's.
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    if (!cufrt_on_gpu())
        pthread_mutex_lock(&turn);
    TraceSpan span = open_span(launch->stream, false);
    launch->start = span.start;
    Status status = cufrt_submit_launch(launch);
    status = cufrt_end_span(span, status, site, 0, "kernel %s", launch->kernel->name);
    if (!cufrt_on_gpu())
        pthread_mutex_unlock(&turn);
    return status;
}

void cufrt_settle_trace(int device) {
    if (!cufrt_tracing)
        return;
    pthread_mutex_lock(&lock);
    read_events(device, true);
    pthread_mutex_unlock(&lock);
}

// ---- The table ----

static int compare_times(const void *first, const void *second) {
    const TraceRow *a = *(TraceRow *const *)first, *b = *(TraceRow *const *)second;
    return (a->seconds < b->seconds) - (a->seconds > b->seconds) ?: compare_names(a, b);
}

static void write_table(FILE *out, const char *mark) {
    double total = 0;
    int width = (int)strlen("line");
    for (size_t i = 0; i < row_count; i++) {
        total += rows[i]->seconds;
        width = (int)strlen(rows[i]->site) > width ? (int)strlen(rows[i]->site) : width;
    }
    fprintf(out, "%s %.3f ms in kernels and transfers on the %s, in a run of %.3f ms\n", mark,
            total * 1e3, cufrt_backend->name, (now() - start_of_trace) * 1e3);
    fprintf(out, "%s %11s %6s %9s %14s  %-*s  what\n", mark, "ms", "share", "count", "bytes", width,
            "line");
    for (size_t i = 0; i < row_count; i++) {
        const TraceRow *row = rows[i];
        char bytes[WHAT_BYTES] = "-";
        if (row->bytes)
            snprintf(bytes, sizeof bytes, "%" PRId64, row->bytes);
        fprintf(out, "%s %11.3f %5.1f%% %9" PRId64 " %14s  %-*s  %s\n", mark, row->seconds * 1e3,
                total > 0 ? 100 * row->seconds / total : 0, row->count, bytes, width, row->site,
                row->what);
    }
}

// In one write, so that the tables of several ranks do not mix.
void cufrt_print_trace(void) {
    if (!cufrt_tracing)
        return;
    for (int device = 0; device < cufrt_facts.device_count; device++)
        cufrt_settle_trace(device);
    const char *rank = getenv("OMPI_COMM_WORLD_RANK") ?: getenv("PMIX_RANK") ?: getenv("PMI_RANK");
    char mark[WHAT_BYTES], *text = NULL;
    snprintf(mark, sizeof mark, "trace%s%s:", rank ? " of rank " : "", rank ?: "");
    size_t size = 0;
    FILE *table = open_memstream(&text, &size);
    pthread_mutex_lock(&lock);
    if (row_count)
        qsort((void *)rows, row_count, sizeof *rows, compare_times);
    write_table(table ?: stderr, mark);
    pthread_mutex_unlock(&lock);
    if (table && fclose(table) == 0)
        fwrite(text, 1, size, stderr);
    free(text);
}
