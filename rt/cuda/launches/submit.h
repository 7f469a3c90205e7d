// One launch as the driver takes it.
#pragma once

#include "rt/cuda/driver.h"

// All but the values of its parameters. It has no padding, so two can be compared as bytes.
typedef struct Submission {
    DriverFunction function;
    const CufKernel *confined; // its record, if it reaches only what its parameters point to
    Stream stream;
    unsigned grid[3], block[3], shared_bytes;
    uint32_t parameter_bytes;
    uint32_t flags;
    uint32_t lanes; // the threads of the user's whose work each thread does
} Submission;

enum {
    SUBMISSION_IS_COOPERATIVE = 1,
    SUBMISSION_MAY_START_EARLY = 2, // as the kernel before it ends, since it begins by waiting
    SUBMISSION_READS_CONSTANTS = 4,
};

// The device's context is current in both. `may_start_early` is false for a launch that is timed
// or captured, or that follows a copy of its own.
Submission cufrt_describe_launch(int device, const Launch *launch, DriverFunction function,
                                 bool may_start_early);
Status cufrt_submit(int device, const Submission *submission, void *parameters);

// An estimate from its size of how much longer the GPU takes over it than the host takes to send
// it, in nanoseconds, up to MOST_EXCESS.
enum { HOST_NANOSECONDS = 2600, MOST_EXCESS = 1000 * 1000 };
int64_t cufrt_excess_of(const Submission *launch);

// After work that may write constant data has been put in a stream.
void cufrt_note_constant_write(void);

// Whether a kernel has been launched in any stream but 0, so that several may run at once.
bool cufrt_kernels_use_streams(void);
