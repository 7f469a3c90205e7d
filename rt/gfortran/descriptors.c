// Fills gfortran's descriptors, so that its own code can pass and free device data.
#include "rt/core/errors.h"
#include "rt/include/cufrt_copies.h"
#include "rt/memory/memory.h"
#include "rt/memory/section.h"
#include "rt/memory/variables.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static Status allocate_pageable(int64_t size, void **address) {
    *address = malloc(size ? size : 1);
    return *address ? STATUS_OK : STATUS_MEMORY_ALLOCATION;
}

void cuf_allocate_(CufDescriptor *variable, int32_t memory, const int64_t *lower,
                   const int64_t *upper, const char *site, int32_t *stat, int32_t *pinned) {
    int64_t size = cufrt_set_bounds(variable, lower, upper);
    void *address = NULL;
    Status status = STATUS_MEMORY_ALLOCATION;
    if (size >= 0 && memory != CUF_MEMORY_HOST)
        status = cufrt_allocate(memory, size, OWNER_FORTRAN, &address);
    if (pinned)
        *pinned = memory == CUF_MEMORY_PINNED && !status;
    if (size >= 0 && status && cufrt_is_host_memory(memory)) {
        cufrt_forget_detail();
        status = allocate_pageable(size, &address);
    }
    if (size < 0)
        cufrt_explain(status, "the size overflows; check the bounds");
    variable->base = address;
    cufrt_set_element_size(address, size, variable->element_size);

    if (stat)
        *stat = cufrt_answer(status);
    else if (size < 0)
        cufrt_require(status, site, "allocate 2**63 or more bytes of %s memory",
                      cufrt_memory_name(memory));
    else
        cufrt_require(status, site, "allocate %" PRId64 " bytes of %s memory", size,
                      cufrt_memory_name(memory));
}

void cuf_allocate_temporary_(CufDescriptor *variable, const int64_t *lower, const int64_t *upper,
                             const int64_t *stream, const char *site) {
    int64_t size = cufrt_set_bounds(variable, lower, upper);
    cufrt_require(
        size < 0 ? STATUS_MEMORY_ALLOCATION
                 : WHEN_READY(cufrt_allocate_temporary(
                       size, (Stream)*stream ?: cufrt_default_stream(), (void **)&variable->base)),
        site, "allocate a temporary for the assignment");
    if (*stream)
        cufrt_set_allocation_stream(variable->base, (Stream)*stream);
}

void cuf_find_tie_(const CufDescriptor *data, int64_t *stream) {
    Allocation allocation;
    if (cufrt_has_tied_streams && !*stream && cufrt_find_allocation(data->base, &allocation))
        *stream = (int64_t)allocation.stream;
}

int32_t cuf_overlaps_(const CufDescriptor *target, const CufDescriptor *source,
                      int32_t is_elementwise) {
    Section a = cufrt_section_of(target, CUF_MEMORY_DEVICE);
    Section b = cufrt_section_of(source, CUF_MEMORY_DEVICE);
    return a.address && b.address && cufrt_element_count(&a) * a.element_size > 0 &&
           cufrt_element_count(&b) * b.element_size > 0 &&
           !(is_elementwise && cufrt_is_same_section(&a, &b)) && cufrt_may_overlap(&a, &b);
}

// Of a vector that has an allocation to itself, and else 0.
static int64_t own_capacity(const CufDescriptor *variable) {
    Allocation own;
    return variable->element_size && cufrt_find_allocation(variable->base, &own) &&
                   own.owner == OWNER_FORTRAN && own.address == variable->base
               ? (int64_t)own.size / variable->element_size
               : 0;
}

static bool can_stay(const CufDescriptor *variable, int64_t extent) {
    int64_t capacity = own_capacity(variable);
    return capacity && extent <= capacity && 2 * extent >= capacity;
}

// How many more results must suit a vector's memory before the next is expected to. It only
// decides speed, so vectors may share a count.
enum { DOUBT_COUNTS = 61, DOUBTS_AFTER_MOVE = 2 };
static _Thread_local unsigned char doubts[DOUBT_COUNTS];

static unsigned char *doubts_of(const CufDescriptor *variable) {
    return &doubts[(uintptr_t)variable % DOUBT_COUNTS];
}

int64_t cuf_capacity_(const CufDescriptor *variable) {
    return variable->base && !*doubts_of(variable) ? own_capacity(variable) : 0;
}

void cuf_resize_(CufDescriptor *variable, const int64_t *extent) {
    if (!variable->base)
        return;
    if (*extent != cufrt_extent(variable, 0) && can_stay(variable, *extent))
        cufrt_set_bounds(variable, NULL, extent);
    unsigned char *count = doubts_of(variable);
    *count = *extent != cufrt_extent(variable, 0) ? DOUBTS_AFTER_MOVE : *count - (*count > 0);
}

void cuf_shrink_(CufDescriptor *variable, const int64_t *lower, const int64_t *upper) {
    int64_t wanted = *upper - *lower + 1;
    if (variable->base && wanted < cufrt_extent(variable, 0) && can_stay(variable, wanted))
        cufrt_set_bounds(variable, lower, upper);
}

static bool conforms(const CufDescriptor *variable, const CufDescriptor *source, bool in_bounds) {
    if (!variable->base)
        return false;
    for (int i = 0; i < variable->rank; i++) {
        int64_t extent = cufrt_extent(variable, i);
        if (extent != cufrt_extent(source, i) ||
            (in_bounds && extent && variable->dimensions[i].lower != source->dimensions[i].lower))
            return false;
    }
    return true;
}

void cuf_assign_allocatable_(CufDescriptor *variable, int32_t memory, int32_t home,
                             const CufDescriptor *source, int32_t source_memory,
                             const int64_t *lower, int32_t shrinks, const char *site) {
    int64_t first[CUF_MAX_RANK] = {0}, last[CUF_MAX_RANK] = {0};
    bool is_empty = false;
    for (int i = 0; i < variable->rank; i++) {
        first[i] = lower ? lower[i] : source->dimensions[i].lower;
        last[i] = first[i] + (cufrt_extent(source, i) - 1);
        is_empty |= last[i] < first[i];
    }
    // Neither side is allocated. An empty value may have no address either.
    if (!variable->base && !source->base && !is_empty)
        return;
    if (shrinks)
        cuf_shrink_(variable, first, last);
    if (conforms(variable, source, !lower)) {
        variable->span = variable->element_size; // which gfortran may leave unset
        cuf_assign_section_(variable, memory, source, source_memory, site);
        return;
    }
    // The old memory is freed last, since the source may be part of it.
    union {
        CufDescriptor descriptor;
        char room[sizeof(CufDescriptor) + (CUF_MAX_RANK * sizeof(struct CufDimension))];
    } fresh = {.descriptor = *variable};
    cuf_allocate_(&fresh.descriptor, home, first, last, site, NULL, NULL);
    cuf_assign_section_(&fresh.descriptor, home, source, source_memory, site);
    cuf_free(variable->base);
    memcpy(variable, &fresh, sizeof *variable + (variable->rank * sizeof *variable->dimensions));
}

void cuf_relocate_(void **variable, size_t size, int32_t memory, const char *site) {
    size = cuf_size_to_move(*variable, size);
    void *address = memory == CUF_MEMORY_HOST ? calloc(size ? size : 1, 1) : NULL;
    Status status = memory != CUF_MEMORY_HOST
                        ? cufrt_allocate(memory, size, OWNER_FORTRAN, &address)
                    : address ? STATUS_OK
                              : STATUS_MEMORY_ALLOCATION;
    cufrt_require(status, site, "allocate %zu bytes of %s memory", size, cufrt_memory_name(memory));
    if (address && memory != CUF_MEMORY_HOST)
        memcpy(address, *variable, size);
    cuf_free(*variable);
    *variable = address;
}

void cuf_copy_bytes_(void *target, const void *source, size_t count) {
    memcpy(target, source, count);
}

static pthread_mutex_t view_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static _Thread_local int holds; // of that lock

void cuf_hold_views_(void) {
    pthread_mutex_lock(&view_lock);
    holds++;
}

void cuf_release_views_(void) {
    holds--;
    pthread_mutex_unlock(&view_lock);
}

void cuf_bind_(CufDescriptor *variable, CufVariable *record, const int64_t *lower,
               const int64_t *upper, const char *site) {
    void *address = NULL;
    cufrt_require(cufrt_variable_address(record, &address), site, "allocate the %s data '%s'",
                  cufrt_memory_name(record->memory), record->name);
    if (!holds && record->memory != CUF_MEMORY_MANAGED && !cufrt_has_unheld_view)
        cufrt_has_unheld_view = true;
    if (__atomic_load_n(&variable->base, __ATOMIC_ACQUIRE) == address)
        return;
    cuf_hold_views_();
    cufrt_note_binding();
    if (!variable->base) { // other threads may be reading the bounds, which never change
        cufrt_set_bounds(variable, lower, upper);
        cufrt_keep_view(variable, record);
    }
    __atomic_store_n(&variable->base, address, __ATOMIC_RELEASE);
    cuf_release_views_();
}

void cuf_borrow_(CufDescriptor *variable, void *address, const int64_t *extents) {
    if (variable->base)
        cufrt_end_borrow(variable->base);
    if (address)
        cufrt_require(cufrt_add_borrow(address), NULL, "do C_F_POINTER");
    cufrt_set_bounds(variable, NULL, extents);
    variable->base = address;
}

void cuf_locate_(const CufDescriptor *variable, CufDescriptor *result) {
    if (variable && variable->base)
        memcpy(result, variable, sizeof *variable + variable->rank * sizeof *variable->dimensions);
    else
        result->base = NULL;
}
