#include "rt/launch/loops/staging.h"

#include "rt/include/cufrt_loops.h"

static uintptr_t start_of(const Staging *staging, int i) {
    return (uintptr_t)staging->given[i];
}

static uintptr_t end_of(const Staging *staging, int i) {
    return start_of(staging, i) ? start_of(staging, i) + staging->sizes[i] : 0;
}

bool cufrt_staging_has_aliases(const Staging *staging) {
    for (int i = 0; i < staging->changed; i++)
        for (int j = i + 1; j < staging->count; j++)
            if (start_of(staging, i) < end_of(staging, j) &&
                start_of(staging, j) < end_of(staging, i))
                return true;
    return false;
}

size_t cufrt_lay_out_staging(Staging *staging) {
    uintptr_t covered = 0, removed = 0;
    for (int i = 0; i < staging->count; i++)
        staging->offsets[i] = SIZE_MAX;
    for (int placed = 0; placed < staging->count; placed++) {
        int next = -1;
        for (int i = 0; i < staging->count; i++)
            if (staging->offsets[i] == SIZE_MAX &&
                (next < 0 || start_of(staging, i) < start_of(staging, next)))
                next = i;
        if (start_of(staging, next) > covered)
            removed += (start_of(staging, next) - covered) & -(uintptr_t)CUF_LOOP_SLOT_BYTES;
        staging->offsets[next] = start_of(staging, next) - removed;
        covered = end_of(staging, next) > covered ? end_of(staging, next) : covered;
    }
    return covered - removed;
}
