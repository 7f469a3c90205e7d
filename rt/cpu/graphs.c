#include "rt/cpu/graphs.h"

#include "rt/cpu/capture.h"
#include "rt/cpu/handles.h"
#include "rt/cpu/storage.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 16 };

// ---- Recordings ----

Recording *cufrt_new_recording(void) {
    Recording *recording = calloc(1, sizeof *recording);
    if (recording)
        recording->users = 1;
    return recording;
}

void cufrt_drop_recording(Recording *recording) {
    if (--recording->users > 0)
        return;
    for (int i = 0; i < recording->count; i++) {
        const Step *step = &recording->steps[i];
        if (step->kind == STEP_LAUNCH)
            free(step->launch.parameters);
        else if (step->kind == STEP_RELEASE)
            cufrt_storage_release(step->device, CUF_MEMORY_DEVICE, step->released);
    }
    free(recording->steps);
    free(recording);
}

Status cufrt_add_step(Recording *recording, const Step *step) {
    if (recording->count == recording->capacity) {
        int larger = recording->capacity ? 2 * recording->capacity : FIRST_CAPACITY;
        Step *moved = realloc(recording->steps, larger * sizeof *moved);
        if (!moved)
            return STATUS_MEMORY_ALLOCATION;
        recording->steps = moved;
        recording->capacity = larger;
    }
    Step *copy = &recording->steps[recording->count];
    *copy = *step;
    if (step->kind == STEP_LAUNCH) {
        size_t size = step->launch.kernel->parameter_bytes;
        if (!(copy->launch.parameters = malloc(size + 1)))
            return STATUS_MEMORY_ALLOCATION;
        memcpy(copy->launch.parameters, step->launch.parameters, size);
    }
    recording->count++;
    return STATUS_OK;
}

static Status perform(const Step *step) {
    const Backend *cpu = &cufrt_cpu_backend;
    switch (step->kind) {
    case STEP_JOIN:
    case STEP_RELEASE: break;
    case STEP_COPY: return cpu->copy_on_device(step->device, &step->copy.plan, CPU_SIDE_STREAM);
    case STEP_FILL:
        return cpu->fill(step->device, &step->copy.plan, &step->copy.pattern, CPU_SIDE_STREAM);
    case STEP_LAUNCH: {
        Launch launch = step->launch;
        launch.stream = CPU_SIDE_STREAM;
        return cpu->launch(step->device, &launch);
    }
    }
    return STATUS_OK;
}

static Status replay(const Recording *recording, const CufKernel **culprit) {
    for (int i = 0; i < recording->count; i++) {
        const Step *step = &recording->steps[i];
        Status status = perform(step);
        if (cufrt_status_is_sticky(status) && step->kind == STEP_LAUNCH)
            *culprit = step->launch.kernel;
        TRY(status);
    }
    return STATUS_OK;
}

// ---- Handles ----

// A handle is a number that is never used again, so one that was destroyed is found out.
typedef struct Holder {
    uintptr_t handle;
    bool is_executable;
    Recording *recording;
    struct Holder *next;
} Holder;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Holder *holders;
static uintptr_t last_handle;

// Returns NULL if there is no memory.
static void *hold(Recording *recording, bool is_executable) {
    Holder *holder = recording ? malloc(sizeof *holder) : NULL;
    if (!holder) {
        if (recording)
            cufrt_drop_recording(recording);
        return NULL;
    }
    pthread_mutex_lock(&lock);
    uintptr_t handle = ++last_handle;
    *holder = (Holder){handle, is_executable, recording, holders};
    holders = holder;
    pthread_mutex_unlock(&lock);
    return (void *)handle;
}

// The caller becomes a user of the recording: one more, or with `ends_handle` in its place.
static Recording *take(const void *handle, bool is_executable, bool ends_handle) {
    pthread_mutex_lock(&lock);
    Holder **link = &holders;
    while (*link && (*link)->handle != (uintptr_t)handle)
        link = &(*link)->next;
    Holder *holder = *link;
    Recording *found = holder && holder->is_executable == is_executable ? holder->recording : NULL;
    if (found && ends_handle) {
        *link = holder->next;
        free(holder);
    } else if (found) {
        found->users++;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

static Status end_handle(const void *handle, bool is_executable) {
    Recording *recording = take(handle, is_executable, true);
    if (!recording)
        return STATUS_INVALID_VALUE;
    cufrt_drop_recording(recording);
    return STATUS_OK;
}

Status cufrt_make_graph(Recording *recording, Graph *graph) {
    return (*graph = hold(recording, false)) ? STATUS_OK : STATUS_MEMORY_ALLOCATION;
}

// ---- Operations ----

static Status get_side_stream(int device, Stream *stream) {
    (void)device;
    *stream = CPU_SIDE_STREAM;
    return STATUS_OK;
}

static Status load_image(int device, CufImage *image, const CufVariable *constant) {
    (void)device;
    (void)image;
    (void)constant;
    return STATUS_OK;
}

static Status create(int device, Graph *graph) {
    (void)device;
    return cufrt_make_graph(cufrt_new_recording(), graph);
}

static Status destroy(int device, Graph graph) {
    (void)device;
    return end_handle(graph, false);
}

static Status instantiate(int device, Graph graph, uint64_t flags, ExecutableGraph *executable) {
    (void)device;
    (void)flags;
    Recording *recording = take(graph, false, false);
    if (!recording)
        return STATUS_INVALID_VALUE;
    return (*executable = hold(recording, true)) ? STATUS_OK : STATUS_MEMORY_ALLOCATION;
}

static Status destroy_executable(int device, ExecutableGraph executable) {
    (void)device;
    return end_handle(executable, true);
}

static Status launch(int device, ExecutableGraph executable, Stream stream,
                     const CufKernel **culprit) {
    TRY(cufrt_check_any_stream(stream));
    TRY(cufrt_forbid_capture_of(device, stream));
    Recording *recording = take(executable, true, false);
    if (!recording)
        return STATUS_INVALID_VALUE;
    Status status = replay(recording, culprit);
    cufrt_drop_recording(recording);
    return status;
}

const GraphOperations cufrt_cpu_graphs = {
    .begin_capture = cufrt_begin_capture,
    .end_capture = cufrt_end_capture,
    .get_capture_state = cufrt_get_capture_state,
    .exchange_capture_mode = cufrt_exchange_capture_mode,
    .get_side_stream = get_side_stream,
    .load_image = load_image,
    .create = create,
    .destroy = destroy,
    .instantiate = instantiate,
    .destroy_executable = destroy_executable,
    .launch = launch,
};
