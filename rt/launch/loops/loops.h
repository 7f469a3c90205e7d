// What the launching of loop kernels shares with the rest of the runtime.
#pragma once

#include "rt/core/backend.h"
#include "rt/include/cufrt_loops.h"

// As cuf_run_loop; `given` has the kernel's own arguments.
void cufrt_run_loop(CufKernel *kernel, const CufSchedule *schedule, const CufLoopLaunch *launch,
                    const char *site, void *const *given);

// As cuf_push_launch_. Defined in launch.c.
void cufrt_push_launch(const int64_t grid[3], const int64_t block[3], int64_t shared_bytes,
                       Stream stream, const char *site);

// As cuf_launch. The arguments may rule out the usual variant, but not the general one.
void cufrt_launch(CufKernel *kernel, void *const *arguments, int variant);

// The same, but a failure is only returned.
Status cufrt_try_launch(CufKernel *kernel, void *const *arguments);

// For a kernel that another runtime launches: takes the shapes, the shared bytes and the stream.
bool cufrt_has_pushed_launch(void);
Status cufrt_pop_foreign_launch(Launch *launch, const char **site);
