// CUDA's error codes, the detail that goes with one, and the way to stop the program.
#pragma once

#include <stdbool.h>

// The GPU's driver can give codes that are not listed.
typedef enum Status {
#define STATUS(constant, code, sticky, name, message) STATUS_##constant = code,
#include "rt/core/status.def"
#undef STATUS
} Status;

#define TRY(call)                                                                                  \
    do {                                                                                           \
        Status failure_ = (call);                                                                  \
        if (failure_)                                                                              \
            return failure_;                                                                       \
    } while (0)

#ifndef PRINTF_LIKE
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))
#endif

const char *cufrt_status_name(Status status);
const char *cufrt_status_message(Status status);
bool cufrt_status_is_sticky(Status status);

// Returns `status`, and keeps the detail for this thread's next cufrt_cause.
PRINTF_LIKE(2) Status cufrt_explain(Status status, const char *format, ...);
const char *cufrt_detail(Status status); // the status's message if there is none
bool cufrt_is_explained(Status status);
void cufrt_forget_detail(void);

#define BOUNDS_ADVICE "-fcheck=bounds may find the line"
#define MEMORY_ADVICE "use smaller arrays, or deallocate others first"

// The message, the name and any detail. The text lasts until this thread's next call.
const char *cufrt_cause(Status status);

// Set by a library that holds a copy of the runtime in another's process. The runtime then gives it
// the reports, prints nothing, and ends the process neither for a setting nor for a STOP.
extern void (*cufrt_host_report)(const char *line);

// `site` may be NULL.
PRINTF_LIKE(2) void cufrt_report(const char *site, const char *format, ...);
PRINTF_LIKE(2) _Noreturn void cufrt_stop(const char *site, const char *format, ...);

// Comes before `exit`. It returns in only the first thread to call it, so many that fail at once
// give one message.
void cufrt_begin_stop(void);
bool cufrt_is_stopping(void);

bool cufrt_under_sanitizer(void); // NVIDIA's compute-sanitizer

// The value of an environment variable. One that is no integer in the range stops the program.
int cufrt_setting(const char *name, int least, int most, int if_unset);
