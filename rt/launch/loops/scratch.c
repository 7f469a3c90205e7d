#include "rt/launch/loops/scratch.h"

#include "rt/core/capture.h"
#include "rt/core/devices.h"
#include "rt/memory/memory.h"

#include <pthread.h>
#include <stdlib.h>

// The kernels of one stream run in turn, so they can share it. So can those of one host thread that
// waits for each, but only `staged` relies on that.
typedef struct Scratch {
    struct Scratch *next;
    int device;
    Stream stream;
    pthread_t thread;
    int64_t reductions;
    size_t staged_bytes;
    LoopScratch memory;
} Scratch;

static pthread_mutex_t scratch_lock = PTHREAD_MUTEX_INITIALIZER;
static Scratch *all_scratch;

static size_t bytes_of_partials(int64_t reductions) {
    return (1 + ((size_t)reductions * MOST_REDUCING_BLOCKS)) * CUF_LOOP_SLOT_BYTES;
}

static Status clear_first_slot(char *partials) {
    return cufrt_initialize(partials, CUF_MEMORY_DEVICE, CUF_LOOP_SLOT_BYTES, &(char){0}, 1);
}

static Status fill_scratch(Scratch *scratch) {
    unsigned mode = cufrt_relax_capture(); // of another stream
    Status status = cufrt_allocate(CUF_MEMORY_DEVICE, bytes_of_partials(scratch->reductions),
                                   OWNER_ADDRESS, (void **)&scratch->memory.partials)
                        ?: cufrt_allocate(CUF_MEMORY_PINNED, scratch->staged_bytes, OWNER_ADDRESS,
                                          (void **)&scratch->memory.staged);
    cufrt_restore_capture(mode);
    return status ?: clear_first_slot(scratch->memory.partials);
}

static void destroy_scratch(Scratch *scratch) {
    unsigned mode = cufrt_relax_capture();
    cufrt_release_own(scratch->memory.partials);
    cufrt_release_own(scratch->memory.staged);
    cufrt_restore_capture(mode);
    free(scratch);
}

// A graph can run in any stream, and outlive this one, so its loops have memory of their own.
static Status make_for_graph(Stream stream, int64_t reductions, size_t staged_bytes,
                             LoopScratch *made) {
    if (staged_bytes)
        TRY(cufrt_allocate_for_graph(CUF_MEMORY_PINNED, staged_bytes, stream,
                                     (void **)&made->staged));
    TRY(cufrt_allocate_for_graph(CUF_MEMORY_DEVICE, bytes_of_partials(reductions), stream,
                                 (void **)&made->partials));
    return clear_first_slot(made->partials);
}

static const Scratch *find_kept(const Scratch *wanted) {
    pthread_mutex_lock(&scratch_lock);
    const Scratch *scratch = all_scratch;
    while (scratch && !(scratch->device == wanted->device && scratch->stream == wanted->stream &&
                        pthread_equal(scratch->thread, wanted->thread) &&
                        scratch->reductions >= wanted->reductions &&
                        scratch->staged_bytes >= wanted->staged_bytes))
        scratch = scratch->next;
    pthread_mutex_unlock(&scratch_lock);
    return scratch;
}

Status cufrt_find_loop_scratch(Stream stream, bool is_captured, int64_t reductions,
                               size_t staged_bytes, LoopScratch *found) {
    if (is_captured)
        return make_for_graph(stream, reductions, staged_bytes, found);
    Scratch wanted = {NULL, cufrt_device(), stream, pthread_self(), 4, .staged_bytes = 256};
    while (wanted.reductions < reductions)
        wanted.reductions *= 2;
    while (wanted.staged_bytes < staged_bytes)
        wanted.staged_bytes *= 2;
    const Scratch *kept = find_kept(&wanted);
    if (kept) {
        *found = kept->memory;
        return STATUS_OK;
    }
    Scratch *scratch = malloc(sizeof *scratch);
    if (!scratch)
        return STATUS_MEMORY_ALLOCATION;
    *scratch = wanted;
    Status status = fill_scratch(scratch);
    if (status) {
        destroy_scratch(scratch);
        return status;
    }
    *found = scratch->memory;
    pthread_mutex_lock(&scratch_lock);
    scratch->next = all_scratch;
    all_scratch = scratch;
    pthread_mutex_unlock(&scratch_lock);
    return STATUS_OK;
}

void cufrt_release_loop_scratch(int device, const Stream *stream) {
    pthread_mutex_lock(&scratch_lock);
    for (Scratch **link = &all_scratch; *link;) {
        Scratch *scratch = *link;
        if (stream ? scratch->stream == *stream : scratch->device == device) {
            *link = scratch->next;
            destroy_scratch(scratch);
        } else {
            link = &scratch->next;
        }
    }
    pthread_mutex_unlock(&scratch_lock);
}
