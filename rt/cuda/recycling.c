// Programs rely on the wait in cuMemFree: after DEALLOCATE they read managed and pinned results. So
// recycling waits too, for the whole context. No stream, ours or a library's, can then be using a
// block that is kept, and any stream may have it next. What is saved is the mapping and unmapping.
#include "rt/cuda/recycling.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

enum {
    MOST_BLOCKS = 256,
    MEMORY_SHARE = 16, // at most this fraction of the free memory is kept
    REVIEW_MILLISECONDS = 100,
    LEAST_STEP = 512,            // the driver's unit for small allocations
    PAGE_BYTES = 2 * 1024 * 1024 // and for those over half of this
};

typedef struct Block {
    DriverAddress address;
    size_t size;
} Block;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Block blocks[MOST_BLOCKS]; // the oldest is first
static int block_count, owner;
static size_t kept_bytes, limit, taken_since_review;
static int64_t next_review;

// It is held for reading during a wait, so that no capture begins in the middle of one.
static pthread_rwlock_t capture_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static atomic_int captures[CUF_MAX_DEVICES];

static bool is_enabled;

// Rounded sizes and blocks that are kept would hide overruns and late uses from compute-sanitizer.
static void read_setting(void) {
    is_enabled = cufrt_setting("CUF_MEMORY_POOL", 0, 1, !cufrt_under_sanitizer());
}

// Another device's streams could be using the memory, and to wait for those as well would hold up
// the threads that drive them.
static bool can_recycle(int device) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_setting);
    return is_enabled && !captures[device] && cufrt_is_only_context(device);
}

// Sizes that are close share their blocks. A small one grows by at most an eighth.
static size_t rounded(size_t size) {
    size_t step = size > PAGE_BYTES / 2 ? PAGE_BYTES : LEAST_STEP;
    while (step < PAGE_BYTES && step * 16 <= size)
        step *= 2;
    return size > SIZE_MAX - step ? size : (size + step - 1) & -step;
}

// ---- Under the lock ----

static DriverAddress take(int index) {
    Block block = blocks[index];
    memmove(&blocks[index], &blocks[index + 1], (--block_count - index) * sizeof block);
    kept_bytes -= block.size;
    return block.address;
}

// It may be in another device's context, or in a capture.
static void trim(size_t most_bytes, int most_blocks) {
    if (kept_bytes <= most_bytes && block_count <= most_blocks)
        return;
    DriverContext callers = NULL;
    unsigned mode = CAPTURE_RELAXED;
    cufrt_driver.cuCtxGetCurrent(&callers);
    cufrt_driver.cuThreadExchangeStreamCaptureMode(&mode);
    cufrt_enter(owner);
    while (kept_bytes > most_bytes || block_count > most_blocks)
        cufrt_driver.cuMemFree(take(0));
    cufrt_driver.cuThreadExchangeStreamCaptureMode(&mode);
    cufrt_driver.cuCtxSetCurrent(callers);
}

// Libraries and other processes cannot ask for what is kept, so the limit follows the free memory.
// To measure that takes too long to do each time.
static void review_limit(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    int64_t now = (time.tv_sec * 1000) + (time.tv_nsec / 1000000);
    if (now < next_review && taken_since_review <= limit)
        return;
    size_t available, total;
    limit =
        cufrt_driver.cuMemGetInfo(&available, &total) ? 0 : (available + kept_bytes) / MEMORY_SHARE;
    next_review = now + REVIEW_MILLISECONDS;
    taken_since_review = 0;
    trim(limit, MOST_BLOCKS);
}

// ---- Allocation and release ----

static bool reuse(int device, size_t size, DriverAddress *address) {
    pthread_mutex_lock(&lock);
    int index = owner == device ? block_count - 1 : -1;
    while (index >= 0 && blocks[index].size != size)
        index--;
    if (index >= 0)
        *address = take(index);
    pthread_mutex_unlock(&lock);
    return index >= 0;
}

Status cufrt_allocate_device_memory(int device, size_t size, DriverAddress *address) {
    if (!can_recycle(device)) {
        if (!cufrt_is_only_context(device))
            cufrt_drop_recycled();
        return WITH_ROOM(cufrt_driver.cuMemAlloc(address, size));
    }
    size = rounded(size);
    if (reuse(device, size, address))
        return STATUS_OK;
    TRY(WITH_ROOM(cufrt_driver.cuMemAlloc(address, size)));
    pthread_mutex_lock(&lock);
    taken_since_review += size;
    if (block_count)
        review_limit();
    pthread_mutex_unlock(&lock);
    return STATUS_OK;
}

// A block is short if it was allocated in a capture, and gone if C code has freed it.
static bool is_whole(Block block) {
    Block found;
    return !cufrt_driver.cuMemGetAddressRange(&found.address, &found.size, block.address) &&
           found.address == block.address && found.size >= block.size;
}

static bool keep(int device, Block block) {
    pthread_mutex_lock(&lock);
    if (owner != device)
        trim(0, 0);
    owner = device;
    review_limit();
    bool fits = block.size <= limit;
    if (fits) {
        trim(limit - block.size, MOST_BLOCKS - 1);
        blocks[block_count++] = block;
        kept_bytes += block.size;
    } else {
        next_review = 0; // its release may make room for the next
    }
    pthread_mutex_unlock(&lock);
    return fits;
}

Status cufrt_recycle(int device, DriverAddress address, size_t size, bool waits) {
    Block block = {address, rounded(size)};
    pthread_rwlock_rdlock(&capture_lock);
    bool is_wanted = can_recycle(device) && is_whole(block);
    Status status = is_wanted && waits ? cufrt_driver.cuCtxSynchronize() : STATUS_OK;
    pthread_rwlock_unlock(&capture_lock);
    if (is_wanted && !status && keep(device, block))
        return STATUS_OK;
    cufrt_enter(device);
    return cufrt_driver.cuMemFree(address);
}

bool cufrt_is_recycled(DriverAddress address) {
    bool is_kept = false;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < block_count; i++)
        is_kept |= address - blocks[i].address < blocks[i].size;
    pthread_mutex_unlock(&lock);
    return is_kept;
}

bool cufrt_drop_recycled(void) {
    pthread_mutex_lock(&lock);
    bool any = block_count > 0;
    trim(0, 0);
    next_review = 0;
    pthread_mutex_unlock(&lock);
    return any;
}

// ---- Captures ----

void cufrt_count_capture(int device) {
    cufrt_finish_assignments(); // a stream in a capture can be neither marked nor awaited
    pthread_rwlock_wrlock(&capture_lock);
    captures[device]++;
    pthread_rwlock_unlock(&capture_lock);
}

bool cufrt_is_capturing(int device) {
    return captures[device] > 0;
}

// CUDA C may have begun the capture.
void cufrt_discount_capture(int device) {
    pthread_rwlock_wrlock(&capture_lock);
    captures[device] -= captures[device] > 0;
    pthread_rwlock_unlock(&capture_lock);
}

void cufrt_reset_recycling(int device) {
    cufrt_drop_recycled();
    captures[device] = 0;
}
