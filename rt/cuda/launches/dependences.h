// Launches that follow each other in one stream, and which of them need that order.
#pragma once

#include "rt/cuda/launches/submit.h"

enum { MOST_RUN_LAUNCHES = 128, MOST_RUN_BYTES = 64 * 1024 };

// The parameters of each start at its offset, which suits any of them.
typedef struct Run {
    int count;
    const Submission *launches[MOST_RUN_LAUNCHES];
    size_t offsets[MOST_RUN_LAUNCHES + 1];
    _Alignas(16) char bytes[MOST_RUN_BYTES];
} Run;

typedef unsigned __int128 LaunchSet; // a bit for each place in a run

typedef struct RunOrder {
    LaunchSet earlier[MOST_RUN_LAUNCHES]; // all that must end before each begins
    LaunchSet nearest[MOST_RUN_LAUNCHES]; // those of them that no other of them follows
    int overlapped;                       // the launches, less the length of the longest chain
} RunOrder;

// Two launches keep their order unless `may_overlap`, and neither writes what the other uses.
void cufrt_order_run(const Run *run, bool may_overlap, RunOrder *order);

// Whether an order that was found for other parameters serves these too.
bool cufrt_order_serves(const Run *run, const RunOrder *order);
