#include "rt/cuda/launches/submit.h"

#include "rt/core/least.h"
#include "rt/launch/coarsening.h"

#include <stdatomic.h>

_Static_assert(sizeof(Submission) == 64, "it has no padding");

enum { REMEMBERED_STREAMS = 8 };

static _Atomic uint64_t constant_writes = 1;
static atomic_bool uses_streams;

void cufrt_note_constant_write(void) {
    constant_writes++;
}

bool cufrt_kernels_use_streams(void) {
    return uses_streams;
}

// Machine code of ABI 1 does not, and nor does code that the driver links.
static bool begins_by_waiting(int device, const CufKernel *kernel) {
    const CufImage *image = kernel->image;
    return cufrt_has_dependent_launches(device) && !kernel->cluster[0] &&
           !(kernel->flags & (CUF_KERNEL_COOPERATIVE | CUF_KERNEL_CALLS_OTHER_IMAGES)) &&
           (!image->machine_code_count || (image->flags & CUF_IMAGE_RAISES_TARGET));
}

Submission cufrt_describe_launch(int device, const Launch *launch, DriverFunction function,
                                 bool may_start_early) {
    const CufKernel *kernel = launch->kernel;
    const int32_t *grid = launch->grid, *block = launch->block;
    if (launch->stream && !uses_streams)
        uses_streams = true;
    return (Submission){
        function,
        (kernel->flags & CUF_KERNEL_IS_CONFINED) && launch->variant == CUF_VARIANT_USUAL ? kernel
                                                                                         : NULL,
        launch->stream,
        {grid[0], grid[1], grid[2]},
        {block[0], block[1], block[2]},
        launch->dynamic_shared_bytes,
        kernel->parameter_bytes,
        (kernel->flags & CUF_KERNEL_COOPERATIVE ? SUBMISSION_IS_COOPERATIVE : 0) |
            (may_start_early && begins_by_waiting(device, kernel) ? SUBMISSION_MAY_START_EARLY
                                                                  : 0) |
            (kernel->image->constant_count ? SUBMISSION_READS_CONSTANTS : 0),
        cufrt_factor_of(kernel) ?: 1};
}

// As measured on an H200. A thread is taken to move a few words.
int64_t cufrt_excess_of(const Submission *launch) {
    enum { KERNEL_NANOSECONDS = 800, THREADS_PER_NANOSECOND = 160 };
    const unsigned *grid = launch->grid, *block = launch->block;
    int64_t blocks = least((int64_t)grid[0] * grid[1] * grid[2], INT32_MAX);
    return least(
        (blocks * block[0] * block[1] * block[2] * launch->lanes / THREADS_PER_NANOSECOND) +
            KERNEL_NANOSECONDS - HOST_NANOSECONDS,
        MOST_EXCESS);
}

// A kernel's wait does not cover its loads of constant data. So in each stream, the first kernel
// to read any after a write must not start early. No later kernel can start before that one has.
static bool is_first_after_constant_write(int device, Stream stream) {
    static _Thread_local struct Reader {
        int device;
        Stream stream;
        uint64_t writes;
    } readers[REMEMBERED_STREAMS];
    static _Thread_local unsigned oldest;
    uint64_t writes = constant_writes;
    for (const struct Reader *each = readers; each < readers + REMEMBERED_STREAMS; each++)
        if (each->writes == writes && each->stream == stream && each->device == device)
            return false;
    readers[oldest++ % REMEMBERED_STREAMS] = (struct Reader){device, stream, writes};
    return true;
}

static DriverLaunchAttribute *attribute_of(int device, const Submission *submission) {
    static DriverLaunchAttribute cooperative = {DRIVER_LAUNCH_ATTRIBUTE_COOPERATIVE, {1}};
    static DriverLaunchAttribute early = {DRIVER_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                          {1}};
    if (submission->flags & SUBMISSION_IS_COOPERATIVE)
        return &cooperative;
    if (!(submission->flags & SUBMISSION_MAY_START_EARLY) ||
        ((submission->flags & SUBMISSION_READS_CONSTANTS) &&
         is_first_after_constant_write(device, submission->stream)))
        return NULL;
    return &early;
}

// cuLaunchKernelEx is a little faster than cuLaunchKernel, and cuLaunchCooperativeKernel cannot
// take the parameters as one buffer.
Status cufrt_submit(int device, const Submission *submission, void *parameters) {
    const unsigned *grid = submission->grid, *block = submission->block;
    size_t size = submission->parameter_bytes;
    void **extra = size ? DRIVER_PARAMETERS(parameters, &size) : NULL;
    if (cufrt_driver.cuLaunchKernelEx) {
        DriverLaunchAttribute *attribute = attribute_of(device, submission);
        DriverLaunch configuration = {.grid = {grid[0], grid[1], grid[2]},
                                      .block = {block[0], block[1], block[2]},
                                      .shared_bytes = submission->shared_bytes,
                                      .stream = submission->stream,
                                      .attributes = attribute,
                                      .attribute_count = attribute != NULL};
        Status status =
            cufrt_driver.cuLaunchKernelEx(&configuration, submission->function, NULL, extra);
        if (status) // so it was not the first reader after all
            cufrt_note_constant_write();
        return status;
    }
    if (submission->flags & SUBMISSION_IS_COOPERATIVE)
        return cufrt_explain(STATUS_NOT_SUPPORTED,
                             "a grid_global kernel needs a driver for CUDA 11.8 or later");
    return cufrt_driver.cuLaunchKernel(submission->function, grid[0], grid[1], grid[2], block[0],
                                       block[1], block[2], submission->shared_bytes,
                                       submission->stream, NULL, extra);
}
