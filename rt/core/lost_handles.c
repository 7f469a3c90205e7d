#include "rt/core/lost_handles.h"

#include "rt/core/devices.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>

extern void cudaStreamCreate(void) __attribute__((weak));
extern void cuStreamCreate(void) __attribute__((weak));

typedef struct Handle {
    uintptr_t value;
    int device;
    bool is_lost;
} Handle;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree;
static atomic_int lost_count;

static int compare(const void *left, const void *right) {
    const Handle *a = left, *b = right;
    return (a->value > b->value) - (a->value < b->value);
}

// Returns whether it was lost.
static bool look_up(const void *handle, bool drops) {
    pthread_mutex_lock(&lock);
    Handle **node = tfind(&(Handle){.value = (uintptr_t)handle}, &tree, compare);
    Handle *found = node ? *node : NULL;
    bool is_lost = found && found->is_lost;
    if (found && drops) {
        lost_count -= is_lost;
        tdelete(found, &tree, compare);
        free(found);
    }
    pthread_mutex_unlock(&lock);
    return is_lost;
}

void cufrt_keep_handle(const void *handle) {
    look_up(handle, true);
    Handle *kept = malloc(sizeof *kept);
    if (!kept)
        return;
    *kept = (Handle){.value = (uintptr_t)handle, .device = cufrt_device()};
    pthread_mutex_lock(&lock);
    Handle **node = tsearch(kept, &tree, compare);
    if (!node || *node != kept)
        free(kept);
    pthread_mutex_unlock(&lock);
}

Status cufrt_check_handle(const void *handle) {
    return lost_count && look_up(handle, false) ? STATUS_INVALID_RESOURCE_HANDLE : STATUS_OK;
}

Status cufrt_drop_handle(const void *handle) {
    TRY(cufrt_check_handle(handle));
    look_up(handle, true);
    return STATUS_OK;
}

// C code could be given the value of a lost handle of the driver's, and hand it to Fortran. That of
// a library is never freed, so it is not given again.
static void lose(const void *node, VISIT visit, void *device) {
    Handle *handle = *(Handle *const *)node;
    bool may_return =
        cufrt_on_gpu() && (intptr_t)handle->value > 0 && (cudaStreamCreate || cuStreamCreate);
    if ((visit == postorder || visit == leaf) && handle->device == *(int *)device &&
        !handle->is_lost && !may_return) {
        handle->is_lost = true;
        lost_count++;
    }
}

void cufrt_lose_handles(int device) {
    pthread_mutex_lock(&lock);
    twalk_r(tree, lose, &device);
    pthread_mutex_unlock(&lock);
}
