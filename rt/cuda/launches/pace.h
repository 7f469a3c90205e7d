// Whether the host or the GPU sets the pace of a repeated run, by the GPU's own clock. Sizes cannot
// tell: a kernel with few threads may be long, and libraries have work there too.
#pragma once

#include "rt/cuda/driver.h"

enum { PACE_MARKS = 4 };

// It starts as zeros.
typedef struct Pace {
    int turn;
    bool is_pending, is_gpu_bound;
    Event events[PACE_MARKS];
    int64_t launches[PACE_MARKS];
} Pace;

// Comes just before each sending of the run, with the count of all that the thread has launched.
// Returns whether to send it as a graph, as it is now and then to find out.
bool cufrt_pace_wants_graph(Pace *pace, Stream stream, int64_t launches);
void cufrt_end_pace(const Pace *pace);
