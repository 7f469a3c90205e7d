// Divides a launch into parts, which share the trips of its threads' loops.
#pragma once

#include "rt/core/devices.h"

// Sets the spread word, once the other parameters are in place.
void cufrt_choose_parts(const Launch *launch);

Status cufrt_launch_in_parts(const Launch *launch);

// Hands it to the backend.
static inline Status cufrt_submit_launch(const Launch *launch) {
    return launch->kernel->flags & CUF_KERNEL_SPREADS
               ? cufrt_launch_in_parts(launch)
               : cufrt_backend->launch(cufrt_device(), launch);
}
