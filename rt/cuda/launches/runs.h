// Finds the runs of launches that a batch repeats, and replays them as graphs.
#pragma once

#include "rt/cuda/launches/submit.h"

// Whether this thread's launches on the device may be held back now.
bool cufrt_may_hold_launches(int device);

// The device's context is current. The launch is sent, or if `may_hold` it may wait for a flush.
Status cufrt_queue_launch(int device, const Submission *submission, void *parameters,
                          bool may_hold);

// Sends what this thread holds, and ends its run.
Status cufrt_flush_run(void);

// Before a function is unloaded or its settings change, on any device.
void cufrt_forget_runs(void);
