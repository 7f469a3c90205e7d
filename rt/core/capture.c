// A temporary knows only its stream. So it joins a graph when a capture ends and that stream is
// found to be captured no longer.
#include "rt/core/capture.h"

#include "rt/core/devices.h"
#include "rt/memory/memory.h"
#include "rt/memory/transfer.h"

#include <pthread.h>
#include <stdlib.h>

bool cufrt_is_captured(Stream stream) {
    unsigned state;
    return (uintptr_t)stream >= LAST_BUILT_IN_STREAM &&
           !cufrt_backend->graphs->get_capture_state(cufrt_device(), stream, &state) &&
           state != CAPTURE_NONE;
}

unsigned cufrt_relax_capture(void) {
    unsigned mode = CAPTURE_RELAXED;
    cufrt_backend->graphs->exchange_capture_mode(&mode);
    return mode;
}

void cufrt_restore_capture(unsigned mode) {
    cufrt_backend->graphs->exchange_capture_mode(&mode);
}

Status cufrt_initialize(void *address, CufMemory memory, int64_t count, const void *value,
                        int64_t size) {
    Section whole = {.address = address,
                     .memory = memory,
                     .element_size = size,
                     .rank = 1,
                     .extents = {count},
                     .strides = {size}};
    Stream side;
    unsigned mode = cufrt_relax_capture();
    Status status = cufrt_backend->graphs->get_side_stream(cufrt_device(), &side)
                        ?: cufrt_fill_by_copies(&whole, value, side)
                        ?: cufrt_await(side);
    cufrt_restore_capture(mode);
    return status;
}

// ---- Temporaries ----

// Captures that have ended are numbered from 1. One that CUDA C ended has graphs that we never see.
enum { STILL_CAPTURED = 0, UNKNOWN_CAPTURE = -1 };

typedef struct Temporary {
    struct Temporary *next;
    int64_t capture;
    Stream stream;
    pthread_t thread;
    int device;
    void *address;
} Temporary;

// A graph or an executable graph whose capture had temporaries.
typedef struct User {
    struct User *next;
    int64_t capture;
    const void *handle;
} User;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Temporary *temporaries;
static User *users;
static int64_t last_capture;

Status cufrt_allocate_for_graph(CufMemory memory, size_t size, Stream stream, void **address) {
    Temporary *temporary = malloc(sizeof *temporary);
    if (!temporary)
        return STATUS_MEMORY_ALLOCATION;
    unsigned mode = cufrt_relax_capture();
    Status status = cufrt_allocate(memory, size, OWNER_ADDRESS, address);
    cufrt_restore_capture(mode);
    if (status) {
        free(temporary);
        return status;
    }
    pthread_mutex_lock(&lock);
    *temporary =
        (Temporary){temporaries, STILL_CAPTURED, stream, pthread_self(), cufrt_device(), *address};
    temporaries = temporary;
    pthread_mutex_unlock(&lock);
    return STATUS_OK;
}

// Returns whether there was any.
static bool give_ended_temporaries_to(int64_t capture) {
    bool any = false;
    for (Temporary *each = temporaries; each; each = each->next) {
        bool names_another_stream = (uintptr_t)each->stream == LAST_BUILT_IN_STREAM &&
                                    !pthread_equal(each->thread, pthread_self());
        unsigned state;
        if (each->capture == STILL_CAPTURED && !names_another_stream &&
            !cufrt_backend->graphs->get_capture_state(cufrt_device(), each->stream, &state) &&
            state == CAPTURE_NONE) {
            each->capture = capture;
            any = true;
        }
    }
    return any;
}

static void release_temporaries(int64_t capture) {
    unsigned mode = cufrt_relax_capture();
    for (Temporary **link = &temporaries, *each; (each = *link);)
        if (each->capture == capture) {
            *link = each->next;
            cufrt_release_own(each->address);
            free(each);
        } else {
            link = &each->next;
        }
    cufrt_restore_capture(mode);
}

void cufrt_forget_captured_stream(Stream stream) {
    pthread_mutex_lock(&lock);
    for (Temporary *each = temporaries; each; each = each->next)
        if (each->capture == STILL_CAPTURED && each->stream == stream)
            each->capture = UNKNOWN_CAPTURE;
    pthread_mutex_unlock(&lock);
}

void cufrt_forget_graph_memory(int device) {
    pthread_mutex_lock(&lock);
    for (Temporary **link = &temporaries, *each; (each = *link);)
        if (each->device == device) {
            *link = each->next;
            free(each);
        } else {
            link = &each->next;
        }
    pthread_mutex_unlock(&lock);
}

// ---- Graphs ----

static void add_user(const void *handle, int64_t capture) {
    User *user = malloc(sizeof *user);
    if (user) {
        *user = (User){users, capture, handle};
        users = user;
        return;
    }
    for (Temporary *each = temporaries; each; each = each->next)
        if (each->capture == capture)
            each->capture = UNKNOWN_CAPTURE;
}

static User **find_user(const void *handle) {
    User **link = &users;
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

static void remove_user(const void *handle) {
    User **link = find_user(handle), *user = *link;
    if (!user)
        return;
    *link = user->next;
    const User *other = users;
    while (other && other->capture != user->capture)
        other = other->next;
    if (!other)
        release_temporaries(user->capture);
    free(user);
}

Status cufrt_start_graph(Stream stream, unsigned mode) {
    pthread_mutex_lock(&lock);
    give_ended_temporaries_to(UNKNOWN_CAPTURE);
    pthread_mutex_unlock(&lock);
    return cufrt_backend->graphs->begin_capture(cufrt_device(), stream, mode);
}

Status cufrt_finish_graph(Stream stream, Graph *graph) {
    pthread_mutex_lock(&lock);
    give_ended_temporaries_to(UNKNOWN_CAPTURE);
    Status status = cufrt_backend->graphs->end_capture(cufrt_device(), stream, graph);
    if (give_ended_temporaries_to(++last_capture)) {
        if (status)
            release_temporaries(last_capture);
        else
            add_user(*graph, last_capture);
    }
    pthread_mutex_unlock(&lock);
    return status;
}

Status cufrt_instantiate_graph(Graph graph, uint64_t flags, ExecutableGraph *executable) {
    TRY(cufrt_backend->graphs->instantiate(cufrt_device(), graph, flags, executable));
    pthread_mutex_lock(&lock);
    const User *user = *find_user(graph);
    if (user)
        add_user(*executable, user->capture);
    pthread_mutex_unlock(&lock);
    return STATUS_OK;
}

// The lock was taken before the handle was destroyed, since the next graph can have its value.
static Status unlock_without(const void *handle, Status destroyed) {
    if (!destroyed)
        remove_user(handle);
    pthread_mutex_unlock(&lock);
    return destroyed;
}

Status cufrt_destroy_graph(Graph graph) {
    pthread_mutex_lock(&lock);
    return unlock_without(graph, cufrt_backend->graphs->destroy(cufrt_device(), graph));
}

Status cufrt_destroy_executable(ExecutableGraph executable) {
    pthread_mutex_lock(&lock);
    return unlock_without(executable,
                          cufrt_backend->graphs->destroy_executable(cufrt_device(), executable));
}
