// The texts of errors, and reports on stderr.
#include "rt/core/status.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { DETAIL_BYTES = 1024, LINE_BYTES = 2 * DETAIL_BYTES };

typedef struct StatusRow {
    Status status;
    bool sticky;
    const char *name, *message;
} StatusRow;

static const StatusRow *row_of(Status status) {
    static const StatusRow rows[] = {
#define STATUS(constant, code, sticky, name, message) {code, sticky, name, message},
#include "rt/core/status.def"
#undef STATUS
    };
    static const StatusRow unlisted = {STATUS_UNKNOWN, false, "unrecognized error code",
                                       "unrecognized error code"};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        if (rows[i].status == status)
            return &rows[i];
    return &unlisted;
}

const char *cufrt_status_name(Status status) {
    return row_of(status)->name;
}

const char *cufrt_status_message(Status status) {
    return row_of(status)->message;
}

bool cufrt_status_is_sticky(Status status) {
    return row_of(status)->sticky;
}

static _Thread_local Status explained;
static _Thread_local char detail[DETAIL_BYTES];

Status cufrt_explain(Status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    return explained = status;
}

const char *cufrt_detail(Status status) {
    return explained == status ? detail : cufrt_status_message(status);
}

bool cufrt_is_explained(Status status) {
    return explained == status;
}

void cufrt_forget_detail(void) {
    explained = STATUS_OK;
}

const char *cufrt_cause(Status status) {
    static _Thread_local char cause[DETAIL_BYTES + 256];
    const StatusRow *row = row_of(status);
    int length = row->status == status
                     ? snprintf(cause, sizeof cause, "%s (%s)", row->message, row->name)
                     : snprintf(cause, sizeof cause, "CUDA error %d", status);
    if (explained == status)
        snprintf(cause + length, sizeof cause - length, ": %s", detail);
    cufrt_forget_detail();
    return cause;
}

void (*cufrt_host_report)(const char *line);

// One write, so that the lines of several threads or MPI ranks do not mix.
static void report(const char *site, const char *format, va_list arguments) {
    char line[LINE_BYTES];
    vsnprintf(line, sizeof line, format, arguments);
    if (cufrt_host_report) {
        char whole[2 * LINE_BYTES];
        snprintf(whole, sizeof whole, "%s: %s", site ? site : "cufrt", line);
        cufrt_host_report(whole);
        return;
    }
    fflush(stdout);
    fprintf(stderr, "%s: error: %s\n", site ? site : "cufrt", line);
}

void cufrt_report(const char *site, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(site, format, arguments);
    va_end(arguments);
}

static atomic_bool stopping;

void cufrt_begin_stop(void) {
    static _Thread_local bool this_thread_stops;
    if (this_thread_stops)
        _exit(EXIT_FAILURE);
    this_thread_stops = true;
    while (atomic_exchange(&stopping, true))
        pause();
}

bool cufrt_is_stopping(void) {
    return stopping;
}

void cufrt_stop(const char *site, const char *format, ...) {
    cufrt_begin_stop();
    va_list arguments;
    va_start(arguments, format);
    report(site, format, arguments);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

// The tool tells the library that it injects where to reach it.
bool cufrt_under_sanitizer(void) {
    return getenv("NV_SANITIZER_INJECTION_PORT_BASE") ||
           getenv("NV_SANITIZER_INJECTION_PORT_RANGE_BEGIN");
}

int cufrt_setting(const char *name, int least, int most, int if_unset) {
    const char *text = getenv(name);
    if (!text || !*text)
        return if_unset;
    char *end;
    long value = strtol(text, &end, 10);
    bool is_wrong = *end || value < least || value > most;
    if (is_wrong && cufrt_host_report)
        return if_unset;
    if (is_wrong)
        cufrt_stop(NULL, "%s is '%s', but must be an integer from %d to %d", name, text, least,
                   most);
    return (int)value;
}
