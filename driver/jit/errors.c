// Each thread's last failure.
#include "driver/jit/jit_parts.h"

#include "rt/output/mailbox.h"

#include <stdio.h>
#include <string.h>

enum { ERROR_BYTES = 1024 };

static _Thread_local char last_error[ERROR_BYTES], report[ERROR_BYTES / 2];

const char *cufjit_error(void) {
    return last_error;
}

CufjitStatus jit_fail(CufjitStatus status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    return status;
}

void jit_note_report(const char *line) {
    if (!*report)
        snprintf(report, sizeof report, "; %s", line);
}

CufjitStatus jit_device_result(Status status, const char *action) {
    if (!status)
        return CUFJIT_OK;
    *report = '\0';
    cufrt_read_mail(cufrt_status_is_sticky(status));
    // On the CPU target, the cause has the place of a STOP already.
    const char *cause = cufrt_cause(status);
    bool repeats = *report && strstr(cause, "STOP");
    return jit_fail(status == STATUS_MEMORY_ALLOCATION ? CUFJIT_ERROR_MEMORY : CUFJIT_ERROR_DEVICE,
                    "cannot %s: %s%s", action, cause, repeats ? "" : report);
}
