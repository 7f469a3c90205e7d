// The copies of one variant of a kernel on one device, and which of them a launch takes. Only
// cufrt_choose_copy may be called without the lock that the callers hold between them.
#pragma once

#include "rt/cuda/tuning/readings.h"
#include "rt/cuda/tuning/stability.h"
#include "rt/cuda/tuning/versions.h"

#include <stdatomic.h>

enum { MOST_COPIES = 16 };

typedef struct Copies {
    atomic_int count;
    atomic_bool is_closed; // there will be no more
    Copy *items[MOST_COPIES];
    Stability stability;
    unsigned observations; // that it has been given
    Readings readings;
    int64_t first_review;
} Copies;

// Sets `version` if a copy is in use for this launch. Returns false if none fits
// it, and one could still be made.
bool cufrt_choose_copy(const Copies *copies, const Launch *launch, const Version **version);

// Takes on what an earlier run chose for a launch like this one.
void cufrt_recall_copy(Copies *copies, int device, const Launch *launch, bool is_eager);

// Makes a copy, and waits for it, if this is that many launches with the same values.
void cufrt_specialize_now(Copies *copies, int device, const Launch *launch, int launches);

// For a hot launch. Now and then it reads what the copies guess, and retires those that are wrong.
void cufrt_review_guesses(Copies *copies, int device, const Launch *launch);

// Returns the copy that fits a hot launch. If there is none, and the launch's values have come
// often enough, it starts one.
Copy *cufrt_specialize_later(Copies *copies, int device, const Launch *launch, int64_t priority);

Copy *cufrt_find_copy(const Copies *copies, const Launch *launch); // NULL if none fits

void cufrt_free_copies(Copies *copies);
