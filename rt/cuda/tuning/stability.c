#include "rt/cuda/tuning/stability.h"

#include <stdlib.h>
#include <string.h>

// A size for each of a few grids is worth its compilations. The number of a time step is not.
enum { MOST_DIFFERENT_VALUES = 4 };

bool cufrt_start_stability(Stability *stability, int width) {
    *stability = (Stability){.width = width,
                             .varies = calloc(width, sizeof(bool)),
                             .launches = calloc(width, REMEMBERED_LAUNCHES * sizeof(uint64_t))};
    return stability->varies && stability->launches;
}

void cufrt_end_stability(Stability *stability) {
    free(stability->varies);
    free(stability->launches);
}

static uint64_t *launch_at(const Stability *stability, int index) {
    return stability->launches + ((size_t)index * stability->width);
}

static int count_different(const Stability *stability, int place, uint64_t latest) {
    int different = 1;
    for (int i = 0; i < stability->count; i++) {
        uint64_t value = launch_at(stability, i)[place];
        bool is_new = value != latest;
        for (int k = 0; k < i; k++)
            is_new &= launch_at(stability, k)[place] != value;
        different += is_new;
    }
    return different;
}

static void give_up_beyond(Stability *stability, const uint64_t *values, int most_different) {
    for (int place = 0; place < stability->width; place++)
        stability->varies[place] |=
            count_different(stability, place, values[place]) > most_different;
}

// `count` if there is none.
static int find_alike(const Stability *stability, const uint64_t *values) {
    for (int i = 0; i < stability->count; i++) {
        bool alike = true;
        for (int place = 0; place < stability->width; place++)
            alike &= stability->varies[place] || launch_at(stability, i)[place] == values[place];
        if (alike)
            return i;
    }
    return stability->count;
}

int cufrt_observe(Stability *stability, const uint64_t *values) {
    give_up_beyond(stability, values, MOST_DIFFERENT_VALUES);
    int index = find_alike(stability, values);
    if (index == REMEMBERED_LAUNCHES) { // too many combinations: keep only what has never changed
        give_up_beyond(stability, values, 1);
        index = 0;
    } else if (index == stability->count) {
        memcpy(launch_at(stability, stability->count++), values, stability->width * sizeof *values);
    }
    return ++stability->repeats[index];
}
