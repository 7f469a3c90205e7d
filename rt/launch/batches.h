// What a backend may know, to decide whether to hold a thread's launches back.
#pragma once

#include "rt/core/status.h"
#include "rt/include/cufrt_batches.h"

#include <stdint.h>

typedef struct Batching {
    int depth;       // of the batches that the thread is in
    bool has_waited; // for the device, since its last launch
    int64_t backlog; // the backend's estimate of its unfinished work, in nanoseconds
} Batching;

extern _Thread_local Batching cufrt_batching;

// Sends what this thread holds back. The backend's own operations do that themselves.
Status cufrt_flush_launches(void);
