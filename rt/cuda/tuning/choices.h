// What tuning has chosen for an image's kernels on one kind of GPU, in this run or an earlier one.
// A choice is a line in the cache on disk: an entry's name, a word for its kind, and numbers.
// Callers hold one lock between them.
#pragma once

#include "rt/core/backend.h"

typedef struct Subject {
    int device;
    const CufKernel *kernel;
    int variant;
    const char *kind;
} Subject;

// Gives the earlier runs' choices one at a time, the latest first. `*place` starts as NULL. Returns
// how many numbers it has, at most `most`; or 0 after the last.
int cufrt_recall(Subject subject, const char **place, uint64_t *numbers, int most);

// Another thread writes it.
void cufrt_remember(Subject subject, const uint64_t *numbers, int count);

void cufrt_forget_choices_of(const CufImage *image);
