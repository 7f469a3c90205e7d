// Runs kernels on the CPU, one at a time.
#pragma once

#include "rt/core/backend.h"
#include "rt/core/threads.h"

// Returns when the kernel has ended. A sticky status is its fault.
Status cufrt_run_grid(int device, const Launch *launch);

// cufrt_share_work for other work than a kernel. Returns false, with nothing done, if the threads
// are in use.
bool cufrt_share_if_idle(Work *other_work, void *job, int workers);

// Waits for a kernel that another host thread is running.
void cufrt_await_grids(void);

// For a thread of a kernel: whether the address is of its own stack, or of shared memory.
bool cufrt_is_kernel_memory(const void *address);
