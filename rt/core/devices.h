// The backend in use, and each host thread's current device and default stream.
#pragma once

#include "rt/core/backend.h"

// Both are set once cufrt_start has succeeded.
extern const Backend *cufrt_backend;
extern BackendFacts cufrt_facts;

static inline bool cufrt_on_gpu(void) {
    return cufrt_backend && cufrt_backend->is_gpu;
}

// Chooses and starts the backend on the first call. Nothing else does, so a program can set itself
// up (MPI_Init, CUDA_VISIBLE_DEVICES) before CUDA starts.
Status cufrt_start(void);
Status cufrt_start_on(const char *target); // in place of CUF_DEVICE, unless NULL
bool cufrt_has_started(void);

// True once the process has begun to exit, when the driver may be gone, and in a fork that has lost
// it.
bool cufrt_is_exiting(void);

// Inline, because a launch asks several times.
extern _Thread_local int cufrt_current_device;
static inline int cufrt_device(void) {
    return cufrt_current_device;
}

Status cufrt_check_device(int device); // starts the backend
Status cufrt_choose_device(int device);

Stream cufrt_default_stream(void);
void cufrt_set_default_stream(Stream stream);
void cufrt_forget_default_streams(int device); // of every thread
