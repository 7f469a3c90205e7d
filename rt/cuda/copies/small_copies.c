// A pinned buffer of our own is quicker than the driver's. That pays for the wait at the end of an
// upload, which assignment has and cudaMemcpy has not.
#include "rt/cuda/copies/small_copies.h"

#include <pthread.h>
#include <string.h>

enum {
    MOST_UPLOAD_BYTES = 64 * 1024,
    MOST_DOWNLOAD_BYTES = 512 * 1024,
    SET_UP_COPIES = 100, // a program that makes fewer would not earn back the cost of pinning
};

typedef struct Buffer {
    int64_t copies;
    void *address;
} Buffer;

static pthread_mutex_t locks[CUF_MAX_DEVICES] = {[0 ... CUF_MAX_DEVICES - 1] =
                                                     PTHREAD_MUTEX_INITIALIZER};
static Buffer buffers[CUF_MAX_DEVICES];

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

static Status copy_and_wait(void *target, const void *source, size_t size, Stream stream) {
    TRY(cufrt_driver.cuMemcpyAsync((DriverAddress)target, (DriverAddress)source, size, stream));
    return cufrt_driver.cuStreamSynchronize(stream);
}

bool cufrt_copy_small(int device, void *target, const void *source, size_t size, bool is_upload,
                      Stream stream, Status *status) {
    // Host data that C code has pinned may still be written by the stream's earlier work.
    if (size > (is_upload ? MOST_UPLOAD_BYTES : MOST_DOWNLOAD_BYTES) ||
        cufrt_prepare_stream(device, stream) || cufrt_enter(device) ||
        cufrt_classify(is_upload ? source : target) != CUF_MEMORY_HOST ||
        pthread_mutex_trylock(&locks[device]))
        return false;
    void *buffer = buffer_of(device);
    if (buffer && is_upload)
        *status = copy_and_wait(target, memcpy(buffer, source, size), size, stream);
    else if (buffer && !(*status = copy_and_wait(buffer, source, size, stream)))
        memcpy(target, buffer, size);
    pthread_mutex_unlock(&locks[device]);
    return buffer;
}

void cufrt_forget_small_copies(int device) {
    pthread_mutex_lock(&locks[device]);
    buffers[device] = (Buffer){0};
    pthread_mutex_unlock(&locks[device]);
}
