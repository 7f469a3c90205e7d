// What a kernel's CufGuessables have been seen to hold. A copy checks its guesses on the GPU, so a
// reading that is out of date costs only time. Callers hold one lock between them.
#pragma once

#include "rt/cuda/driver.h"

typedef struct Readings {
    int64_t time; // of the last; 0 before the first
    struct Reading {
        uint64_t bits;
        bool varies; // or could not be read
    } *items;
} Readings;

// How many a launch's copy could guess.
static inline int cufrt_count_guessables(const Launch *launch) {
    const CufKernel *kernel = launch->kernel;
    return (kernel->flags & CUF_KERNEL_TUNES) && launch->variant == CUF_VARIANT_USUAL
               ? kernel->guessable_count
               : 0;
}

// It waits for the launch's stream, which is not being captured.
void cufrt_take_readings(Readings *readings, int device, const Launch *launch);

// Whether that one has always been seen with these bits.
bool cufrt_is_steady(const Readings *readings, int index, uint64_t bits);
