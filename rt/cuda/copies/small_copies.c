// A pinned buffer of our own is quicker than the driver's. The smallest downloads are stored there
// by a kernel, since a copy engine takes 8 us to follow a kernel, and another kernel takes 1.
#include "rt/cuda/copies/small_copies.h"

#include "rt/cuda/copies/staging.h"
#include "rt/cuda/copies/strided.h"
#include "rt/cuda/launches/submit.h"
#include "rt/launch/batches.h"
#include "rt/launch/polling.h"
#include "rt/memory/allocations.h"
#include "rt/memory/copy_plan.h"

#include <pthread.h>
#include <string.h>

enum {
    MOST_UPLOAD_BYTES = 64 * 1024,
    MOST_DOWNLOAD_BYTES = 512 * 1024,
    MOST_INLINE_BYTES = 4 * 1024, // the driver puts so many in the command itself
    MOST_POLLED_BYTES = 4 * 1024,
    SET_UP_COPIES = 100, // a program that makes fewer would not earn back the cost of pinning
};

typedef struct Buffer {
    int64_t copies;
    void *address;
} Buffer;

static pthread_mutex_t locks[CUF_MAX_DEVICES] = {[0 ... CUF_MAX_DEVICES - 1] =
                                                     PTHREAD_MUTEX_INITIALIZER};
static Buffer buffers[CUF_MAX_DEVICES];

bool cufrt_copies_at_once(int device, const void *source, size_t size) {
    return size <= MOST_INLINE_BYTES && !cufrt_shares_page_tables(device) &&
           !cufrt_make_current(device) && cufrt_classify(source) == CUF_MEMORY_HOST;
}

static void *buffer_of(int device) {
    Buffer *buffer = &buffers[device];
    // compute-sanitizer would count the buffer as a leak.
    if (++buffer->copies == SET_UP_COPIES && !cufrt_under_sanitizer()) {
        unsigned mode = CAPTURE_RELAXED; // another stream may be being captured
        cufrt_driver.cuThreadExchangeStreamCaptureMode(&mode);
        if (cufrt_driver.cuMemHostAlloc(&buffer->address, MOST_DOWNLOAD_BYTES, 0))
            buffer->address = NULL;
        cufrt_driver.cuThreadExchangeStreamCaptureMode(&mode);
    }
    return buffer->address;
}

static Status copy_and_wait(int device, void *target, const void *source, size_t size,
                            Stream stream) {
    TRY(IN_CONTEXT(device,
                   cuMemcpyAsync((DriverAddress)target, (DriverAddress)source, size, stream)));
    return cufrt_driver.cuStreamSynchronize(stream);
}

// With no kernel to follow, the copy engine is quicker. And beside another stream's kernels, ours
// might wait long for room to load or to run.
static bool suits_kernel(int device, const CopyPlan *plan, Stream stream) {
    Allocation source;
    int unit = cufrt_plan_alignment(plan);
    return plan->width <= MOST_POLLED_BYTES && (unit >= 4 || unit == plan->width) && !stream &&
           !cufrt_batching.has_waited && !cufrt_kernels_use_streams() &&
           !cufrt_has_foreign_user() && cufrt_find_allocation(plan->source, &source) &&
           source.device == device;
}

static Status download(int device, void *buffer, const void *source, size_t size, Stream stream) {
    CopyPlan plan = {buffer, (char *)source, .width = (int64_t)size};
    if (!suits_kernel(device, &plan, stream))
        return copy_and_wait(device, buffer, source, size, stream);
    Results results = {&buffer, &size, 1};
    cufrt_unset_results(results);
    return cufrt_launch_strided(device, &plan, NULL, stream)
               ?: cufrt_await_results(results, stream);
}

bool cufrt_copy_small(int device, void *target, const void *source, size_t size, bool is_upload,
                      Stream stream, Status *status) {
    // Host data that C code has pinned may still be written by the stream's earlier work.
    if (size > (is_upload ? MOST_UPLOAD_BYTES : MOST_DOWNLOAD_BYTES) ||
        cufrt_prepare_stream(device, stream) || cufrt_make_current(device) ||
        cufrt_classify(is_upload ? source : target) != CUF_MEMORY_HOST ||
        pthread_mutex_trylock(&locks[device]))
        return false;
    void *buffer = buffer_of(device);
    if (buffer && is_upload)
        *status = copy_and_wait(device, target, memcpy(buffer, source, size), size, stream);
    else if (buffer && !(*status = download(device, buffer, source, size, stream)))
        memcpy(target, buffer, size);
    pthread_mutex_unlock(&locks[device]);
    return buffer;
}

void cufrt_forget_small_copies(int device) {
    pthread_mutex_lock(&locks[device]);
    buffers[device] = (Buffer){0};
    pthread_mutex_unlock(&locks[device]);
}
