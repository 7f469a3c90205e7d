// The GPU can reach only pinned memory, so the driver passes pageable data through a buffer, at the
// speed of one core. Here each of several threads has a lane: two pinned buffers, one for the GPU
// to work on while the thread works on the other.
#include "rt/cuda/copies/staging.h"

#include "rt/core/least.h"
#include "rt/core/threads.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    KIB = 1024,
    MIB = 1024 * KIB,
    LEAST_BYTES = 4 * MIB,
    SET_UP_BYTES = 192 * MIB, // to pin the buffers costs about as much as staging saves on this
    MOST_LANES = 12,          // which fill PCIe 5
    CHUNK_BYTES = 2 * MIB,
    LEAST_CHUNK_BYTES = 512 * KIB,
    TAPER = 8, // about the link's speed over a core's
};

typedef struct Slot {
    char *buffer;
    Event copied; // follows the GPU's last use of the buffer
} Slot;

typedef Slot Lane[2];

typedef struct Stage {
    int64_t bytes_unstaged;
    bool was_tried;
    int lane_count;
    char *buffers;
    size_t buffer_bytes;
    Stream stream;
    Event turn; // of the copy, in the program's stream
    Lane lanes[MOST_LANES];
} Stage;

typedef struct Job {
    int device;
    const Stage *stage;
    bool is_upload;
    char *host, *on_device;
    int64_t size;
    _Atomic int64_t claimed;
    _Atomic Status failure;
} Job;

typedef struct Chunk {
    int64_t offset, size; // the size is 0 when none is left
} Chunk;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Stage stages[CUF_MAX_DEVICES];

// ---- Setting up ----

static int count_lanes(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, cufrt_start_pool);
    return (int)least(cufrt_pool_size(), MOST_LANES);
}

// Such a GPU, as in Grace Hopper, copies pageable memory by itself.
bool cufrt_shares_page_tables(int device) {
    int shares;
    return !cufrt_driver.cuDeviceGetAttribute(
               &shares, DRIVER_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES,
               cufrt_driver_device(device)) &&
           shares;
}

// Huge pages are quicker to pin than those that cuMemHostAlloc takes. After a fork, an old kernel
// could give this process copies of them, which the GPU would not see.
static Status pin_buffers(Stage *stage, size_t size) {
    char *buffers = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffers == MAP_FAILED)
        return STATUS_MEMORY_ALLOCATION;
    madvise(buffers, size, MADV_HUGEPAGE);
    madvise(buffers, size, MADV_DONTFORK);
    Status status = cufrt_driver.cuMemHostRegister(buffers, size, 0);
    if (status) {
        munmap(buffers, size);
        return status;
    }
    stage->buffers = buffers;
    stage->buffer_bytes = size;
    return STATUS_OK;
}

static Status set_up(int device, Stage *stage) {
    int count = count_lanes();
    if (count < 2 || cufrt_shares_page_tables(device))
        return STATUS_NOT_SUPPORTED;
    TRY(pin_buffers(stage, (size_t)count * 2 * CHUNK_BYTES));
    TRY(cufrt_driver.cuStreamCreate(&stage->stream, STREAM_NON_BLOCKING));
    TRY(cufrt_driver.cuEventCreate(&stage->turn, EVENT_DISABLE_TIMING));
    for (char *next = stage->buffers; stage->lane_count < count; stage->lane_count++)
        for (int i = 0; i < 2; i++, next += CHUNK_BYTES) {
            Slot *slot = &stage->lanes[stage->lane_count][i];
            slot->buffer = next;
            TRY(cufrt_driver.cuEventCreate(&slot->copied, EVENT_DISABLE_TIMING));
        }
    return STATUS_OK;
}

// If the set-up fails, the lanes that it did make will do.
static bool is_ready(int device, Stage *stage, int64_t size) {
    if (!stage->was_tried && (stage->bytes_unstaged += size) >= SET_UP_BYTES) {
        stage->was_tried = true;
        set_up(device, stage);
    }
    return stage->lane_count > 1;
}

// The reset has unpinned the buffers, and destroyed the stream and events.
void cufrt_forget_staging(int device) {
    pthread_mutex_lock(&lock);
    if (stages[device].buffers)
        munmap(stages[device].buffers, stages[device].buffer_bytes);
    stages[device] = (Stage){0};
    pthread_mutex_unlock(&lock);
}

// ---- A lane's work ----

// Large chunks take fewer calls. But the link is idle while the first of an upload is gathered, and
// while the last of a download is delivered, so chunks taper toward that end.
static Chunk claim(Job *job) {
    int64_t offset = job->claimed, size;
    do {
        int64_t left = job->failure ? 0 : job->size - offset;
        size = (LEAST_CHUNK_BYTES + ((job->is_upload ? offset : left) / TAPER)) & -(4 * KIB);
        size = least(least(size, CHUNK_BYTES), left);
    } while (!atomic_compare_exchange_weak(&job->claimed, &offset, offset + size));
    return (Chunk){offset, size};
}

static Status start_copy(const Job *job, const Slot *slot, Chunk chunk) {
    DriverAddress buffer = (DriverAddress)slot->buffer;
    DriverAddress place = (DriverAddress)job->on_device + chunk.offset;
    TRY(cufrt_driver.cuMemcpyAsync(job->is_upload ? place : buffer, job->is_upload ? buffer : place,
                                   chunk.size, job->stage->stream));
    return cufrt_driver.cuEventRecord(slot->copied, job->stage->stream);
}

static Status upload(Job *job, const Lane lane) {
    int turn = 0;
    for (Chunk chunk; (chunk = claim(job)).size; turn++) {
        const Slot *slot = &lane[turn % 2];
        if (turn >= 2)
            TRY(cufrt_driver.cuEventSynchronize(slot->copied));
        memcpy(slot->buffer, job->host + chunk.offset, chunk.size);
        TRY(start_copy(job, slot, chunk));
    }
    return STATUS_OK;
}

static Status download(Job *job, const Lane lane) {
    Chunk arriving = {0};
    for (int turn = 0;; turn++) {
        const Slot *slot = &lane[turn % 2], *other = &lane[(turn + 1) % 2];
        if (arriving.size)
            TRY(cufrt_driver.cuEventSynchronize(other->copied));
        Chunk chunk = claim(job);
        if (chunk.size)
            TRY(start_copy(job, slot, chunk));
        memcpy(job->host + arriving.offset, other->buffer, arriving.size);
        if (!chunk.size)
            return STATUS_OK;
        arriving = chunk;
    }
}

static void work(void *shared, int worker) {
    Job *job = shared;
    const Slot *lane = job->stage->lanes[worker];
    unsigned mode = CAPTURE_RELAXED; // another stream may be being captured
    cufrt_driver.cuThreadExchangeStreamCaptureMode(&mode);
    Status status = cufrt_enter(job->device) ?: (job->is_upload ? upload : download)(job, lane);
    if (status)
        job->failure = status;
    cufrt_driver.cuThreadExchangeStreamCaptureMode(&mode);
}

// ---- The copy ----

// The driver judges a stream that cannot take the event, such as another device's.
static bool run_in_turn(Job *job, Stream stream, Status *status) {
    Stage *stage = &stages[job->device];
    if (!is_ready(job->device, stage, job->size) || !cufrt_may_own_stream(job->device, stream) ||
        cufrt_driver.cuEventRecord(stage->turn, stream))
        return false;
    if ((*status = cufrt_driver.cuEventSynchronize(stage->turn)))
        return true;
    job->stage = stage;
    cufrt_share_work(work, job, (int)least(stage->lane_count, job->size / LEAST_CHUNK_BYTES));
    Status waited = cufrt_driver.cuStreamSynchronize(stage->stream);
    *status = job->failure ?: waited;
    return true;
}

bool cufrt_stage_copy(int device, const Box *box, Stream stream, Status *status) {
    if (box->rows > 1 || box->slices > 1 || box->width < LEAST_BYTES)
        return false;
    char *target = box->target.address, *source = box->source.address;
    bool is_upload = cufrt_classify(source) == CUF_MEMORY_HOST;
    Job job = {.device = device,
               .is_upload = is_upload,
               .host = is_upload ? source : target,
               .on_device = is_upload ? target : source,
               .size = box->width};
    unsigned capture, mode = CAPTURE_RELAXED;
    if (cufrt_classify(job.host) != CUF_MEMORY_HOST ||
        cufrt_classify(job.on_device) != CUF_MEMORY_DEVICE ||
        cufrt_driver.cuStreamIsCapturing(stream, &capture) || capture != CAPTURE_NONE)
        return false;
    // If another thread has the lanes, its stream may be waiting for this one.
    if (pthread_mutex_trylock(&lock))
        return false;
    cufrt_driver.cuThreadExchangeStreamCaptureMode(&mode);
    bool was_staged = run_in_turn(&job, stream, status);
    cufrt_driver.cuThreadExchangeStreamCaptureMode(&mode);
    pthread_mutex_unlock(&lock);
    return was_staged;
}
