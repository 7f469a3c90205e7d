// Decides which of a launch's values are stable, and when they have come often enough to compile.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { REMEMBERED_LAUNCHES = 8 };

typedef struct Stability {
    int width; // how many values a launch has
    bool *varies;
    int count;
    int repeats[REMEMBERED_LAUNCHES];
    uint64_t *launches; // `count` different ones, one after another
} Stability;

bool cufrt_start_stability(Stability *stability, int width); // false when out of memory
void cufrt_end_stability(Stability *stability);

// Updates `varies`, and returns how many launches so far agree with this one in all other values.
int cufrt_observe(Stability *stability, const uint64_t *values);
