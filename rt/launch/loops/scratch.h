// The memory in which loop kernels combine their blocks' results, and return them to the host.
#pragma once

#include "rt/core/backend.h"
#include "rt/include/cufrt_loops.h"

// Enough to fill a GPU; a large nest has a few times as many. It is the same on all of them, so a
// reduction's result is too.
enum { MOST_REDUCING_BLOCKS = 1024 };

typedef struct LoopScratch {
    char *partials; // device memory; see cuf_run_loop
    char *staged;   // pinned memory
} LoopScratch;

// It is this thread's until its next call, or the graph's if the stream is being captured.
Status cufrt_find_loop_scratch(Stream stream, bool is_captured, int64_t reductions,
                               size_t staged_bytes, LoopScratch *found);

// Of a stream that is about to be destroyed, or with NULL of a device that is about to be reset.
void cufrt_release_loop_scratch(int device, const Stream *stream);
