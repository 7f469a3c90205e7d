#include "rt/mpi/requests.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { BUCKETS = 1021, STATUS_INTEGERS = 16 }; // no MPI has a larger status

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Operation *buckets[BUCKETS];
static atomic_int listed;
static Operation *_Atomic abandoned; // sends whose requests the program has freed

static Operation **bucket_of(int32_t handle) {
    return &buckets[(uint32_t)handle % BUCKETS];
}

static void list(Operation *operation) {
    pthread_mutex_lock(&lock);
    operation->next = *bucket_of(operation->handle);
    *bucket_of(operation->handle) = operation;
    listed++;
    pthread_mutex_unlock(&lock);
}

static void unlist(const Operation *operation) {
    pthread_mutex_lock(&lock);
    Operation **link = bucket_of(operation->handle);
    while (*link != operation)
        link = &(*link)->next;
    *link = operation->next;
    listed--;
    pthread_mutex_unlock(&lock);
}

// Before MPI has the handle: once it is freed, another thread may be given the same.
static Operation *find(int32_t handle, bool is_file) {
    if (!listed)
        return NULL;
    pthread_mutex_lock(&lock);
    Operation *found = *bucket_of(handle);
    while (found && (found->handle != handle || (found->routine->kind == BEGINS) != is_file))
        found = found->next;
    pthread_mutex_unlock(&lock);
    return found;
}

void cufrt_mpi_fetch_all(Operation *operation) {
    for (int i = 0; i < MPI_BUFFERS; i++)
        cufrt_mpi_fetch(&operation->buffers[i]);
    operation->is_active = true;
}

static void deliver_all(Operation *operation) {
    for (int i = 0; operation->is_active && i < MPI_BUFFERS; i++)
        cufrt_mpi_deliver(&operation->buffers[i]);
    operation->is_active = false;
}

void cufrt_mpi_free_operation(Operation *operation) {
    deliver_all(operation);
    for (int i = 0; i < MPI_BUFFERS; i++)
        cufrt_mpi_discard(&operation->buffers[i]);
    free(operation);
}

// This leaves the request as it is. One that has failed is over too, and its wait will say so.
static bool is_over(int32_t request) {
    int32_t is_done = false, error = 0, status[STATUS_INTEGERS];
    pmpi_request_get_status_(&request, &is_done, status, &error);
    return is_done || error;
}

static void abandon(Operation *operation) {
    operation->next = abandoned;
    while (!atomic_compare_exchange_weak(&abandoned, &operation->next, operation)) {
    }
}

static void collect_abandoned(void) {
    for (Operation *next, *each = atomic_exchange(&abandoned, NULL); each; each = next) {
        next = each->next;
        if (is_over(each->handle)) {
            ASK_MPI(request_free, &each->handle);
            cufrt_mpi_free_operation(each);
        } else {
            abandon(each);
        }
    }
}

void cufrt_mpi_follow(Operation *operation, const MpiCall *call) {
    const Routine *routine = call->routine;
    const int32_t *error =
        routine->kind == BEGINS ? NULL : cufrt_mpi_argument(call, routine->request + 1);
    operation->handle = cufrt_mpi_integer(call, routine->request);
    // Requests that are over at once may all have one handle.
    if ((error && *error) || (routine->kind == NONBLOCKING && is_over(operation->handle)))
        cufrt_mpi_free_operation(operation);
    else
        list(operation);
    collect_abandoned();
}

static int32_t count_requests(const MpiCall *call) {
    if (call->routine->request == 1)
        return 1;
    return call->is_from_c ? (int32_t)(intptr_t)cufrt_mpi_argument(call, 1)
                           : cufrt_mpi_integer(call, 1);
}

// As Fortran's handle.
static int32_t request_at(const MpiCall *call, int index) {
    const void *requests = call->has_request_by_value
                               ? (const void *)call->arguments
                               : cufrt_mpi_argument(call, call->routine->request);
    return call->is_from_c ? cufrt_mpi_c_request(requests, index)
                           : ((const int32_t *)requests)[index];
}

void cufrt_mpi_start(MpiCall *call) {
    for (int i = 0; listed && i < count_requests(call); i++) {
        Operation *operation = find(request_at(call, i), false);
        if (operation)
            cufrt_mpi_fetch_all(operation);
    }
    cufrt_mpi_forward(call);
}

// Asking about each request afterwards serves every form of wait and test, whatever it reports.
void cufrt_mpi_complete(MpiCall *call) {
    int32_t count = count_requests(call);
    if (!listed || count <= 0) {
        cufrt_mpi_forward(call);
        return;
    }
    Operation **found = cufrt_mpi_require_memory(calloc(count, sizeof *found));
    for (int i = 0; i < count; i++)
        found[i] = find(request_at(call, i), false);
    cufrt_mpi_forward(call);
    for (int i = 0; i < count; i++) {
        Operation *operation = found[i];
        bool is_freed = operation && request_at(call, i) != operation->handle;
        if (!operation || !(is_freed || (operation->is_active && is_over(operation->handle))))
            continue;
        deliver_all(operation);
        if (is_freed || operation->routine->kind != PERSISTENT) {
            unlist(operation);
            cufrt_mpi_free_operation(operation);
        }
    }
    free(found);
}

void cufrt_mpi_end_split(MpiCall *call) {
    Operation *operation = find(cufrt_mpi_integer(call, call->routine->request), true);
    if (operation)
        unlist(operation);
    cufrt_mpi_forward(call);
    if (operation)
        cufrt_mpi_free_operation(operation);
}

void cufrt_mpi_free_request(MpiCall *call) {
    Operation *operation = listed ? find(request_at(call, 0), false) : NULL;
    if (operation)
        unlist(operation);
    if (!operation || !operation->is_active || is_over(operation->handle)) {
        cufrt_mpi_forward(call);
        if (operation)
            cufrt_mpi_free_operation(operation);
        return;
    }
    for (int i = 0; i < MPI_BUFFERS; i++)
        if (operation->buffers[i].copy && operation->buffers[i].is_written)
            cufrt_stop(NULL,
                       "cannot stage a buffer of %s through the host: mpi_request_free was called "
                       "before its data arrived",
                       operation->routine->name);
    abandon(operation);
    if (call->is_from_c) {
        cufrt_mpi_clear_c_request(cufrt_mpi_argument(call, 1));
        return;
    }
    int32_t *request = cufrt_mpi_argument(call, 1), *error = cufrt_mpi_argument(call, 2);
    *request = cufrt_mpi()->constants.request_null;
    if (error)
        *error = 0;
}
