// What a launch knows of its kernel's schedule, and the choices that tests force on it.
#pragma once

#include "rt/core/devices.h"

static inline bool cufrt_has_gpu_schedule(const CufKernel *kernel) {
    return cufrt_on_gpu() || (kernel && (kernel->flags & CUF_KERNEL_HAS_GPU_SCHEDULE));
}

// The value that CUF_SCHEDULE gives to the name, as in "large,planes=3"; 1 for a name alone.
int64_t cufrt_forced(const char *name, int64_t otherwise);

// For each large launch. Returns whether it is to take its blocks last to first, as it is if it can
// and this thread's last one did not. It then starts with what the cache still has.
bool cufrt_sweeps_backward(bool can);
