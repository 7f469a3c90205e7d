// A graph that does what a run of launches does, and can be given other parameters each time.
#pragma once

#include "rt/cuda/launches/submit.h"

enum { MOST_RUN_LAUNCHES = 128, MOST_RUN_BYTES = 64 * 1024 };

// Launches in one stream. The parameters of each start at its offset, and end before the next's.
typedef struct Run {
    int count;
    const Submission *launches[MOST_RUN_LAUNCHES];
    size_t offsets[MOST_RUN_LAUNCHES + 1];
    char bytes[MOST_RUN_BYTES];
} Run;

typedef struct Replay Replay;

bool cufrt_driver_can_replay(void);

// The device's context is current in these. The first gives NULL if the driver refuses.
Replay *cufrt_build_replay(Run *run);
Status cufrt_launch_replay(Replay *replay, Run *run); // which has the same submissions

// It may still be running. Its context need not be current.
void cufrt_destroy_replay(Replay *replay);
