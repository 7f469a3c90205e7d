// A graph that does what a run of launches does, and can be given other parameters each time.
#pragma once

#include "rt/cuda/launches/dependences.h"

typedef struct Replay Replay;

bool cufrt_driver_can_replay(void);

// The device's context is current in these. The first gives NULL if the driver refuses.
Replay *cufrt_build_replay(Run *run, bool may_overlap);

// The run has the same submissions. The first is false if launches that overlap in the graph now
// depend on each other.
bool cufrt_replay_serves(Replay *replay, const Run *run);
Status cufrt_launch_replay(Replay *replay, Run *run);

// It may still be running. Its context need not be current.
void cufrt_destroy_replay(Replay *replay);
