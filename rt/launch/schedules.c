#include "rt/launch/schedules.h"

#include <stdlib.h>
#include <string.h>

static const char *forced;

__attribute__((constructor)) static void read_variable(void) {
    forced = getenv("CUF_SCHEDULE");
}

int64_t cufrt_forced(const char *name, int64_t otherwise) {
    for (const char *item = forced; item && *item; item += strspn(item, ",")) {
        size_t length = strcspn(item, "=,");
        if (length == strlen(name) && strncmp(item, name, length) == 0)
            return item[length] == '=' ? strtoll(item + length + 1, NULL, 10) : 1;
        item += strcspn(item, ",");
    }
    return otherwise;
}

bool cufrt_sweeps_backward(bool can) {
    static _Thread_local bool did;
    return did = can && !did;
}
