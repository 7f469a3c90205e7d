// The routines of cuf_residence.cuf.
#include "rt/core/errors.h"
#include "rt/core/ordering.h"
#include "rt/cudafor/cudafor.h"
#include "rt/memory/memory.h"
#include "rt/memory/section.h"

// ---- Host memory ----

enum { HOST_PORTABLE = 1, HOST_MAPPED = 2, HOST_REGISTER_FLAGS = 15 };

static Status register_host(void *address, size_t size, unsigned flags) {
    Allocation allocation;
    if (cufrt_find_allocation(address, &allocation))
        return allocation.memory == CUF_MEMORY_PINNED ? STATUS_HOST_MEMORY_ALREADY_REGISTERED
                                                      : STATUS_INVALID_VALUE;
    cufrt_note_host_observer(CUF_MEMORY_PINNED);
    return cufrt_backend->memory->register_host(cufrt_device(), address, size, flags);
}

int32_t cuf_host_register_(void *address, Any given_size, const int32_t *given_flags) {
    int64_t size = cufrt_integer(given_size, NULL, "a size");
    int32_t flags = given_flags ? *given_flags : 0;
    return ANSWER_IF(address && size > 0 && !(flags & ~HOST_REGISTER_FLAGS),
                     register_host(address, size, flags));
}

int32_t cuf_host_unregister(void *address) {
    return ANSWER_IF(address, cufrt_backend->memory->unregister_host(cufrt_device(), address));
}

static Status check_pinned(const void *address) {
    return cufrt_memory_at(address) == CUF_MEMORY_PINNED ? STATUS_OK : STATUS_INVALID_VALUE;
}

// Of memory that is not pageable. The runtime's own has one address, since addresses are unified.
static Residence residence_of(void *address) {
    Allocation allocation;
    if (!cufrt_find_allocation(address, &allocation))
        return cufrt_backend->memory->locate(cufrt_device(), address);
    bool is_hidden = allocation.memory >= CUF_MEMORY_DEVICE;
    return (Residence){allocation.device, is_hidden ? NULL : address, address};
}

static Status find_device_address(void *address, void **device_address) {
    TRY(check_pinned(address));
    *device_address = residence_of(address).device_address;
    return *device_address ? STATUS_OK : STATUS_INVALID_VALUE;
}

int32_t cuf_host_get_device_pointer(void **device_address, void *address, int32_t flags) {
    *device_address = NULL;
    return ANSWER_IF(!flags, find_device_address(address, device_address));
}

int32_t cuf_host_get_flags(int32_t *flags, void *address) {
    Status status = WHEN_READY(check_pinned(address));
    *flags = status ? 0 : HOST_PORTABLE | HOST_MAPPED;
    return cufrt_answer(status);
}

// ---- Addresses ----

enum { TYPE_UNREGISTERED, TYPE_HOST, TYPE_DEVICE, TYPE_MANAGED };
enum { NO_DEVICE = -2 };

int32_t cuf_pointer_get_attributes_d_(PointerAttributes *attributes, void *address) {
    static const int32_t types[] = {
        [CUF_MEMORY_HOST] = TYPE_UNREGISTERED, [CUF_MEMORY_PINNED] = TYPE_HOST,
        [CUF_MEMORY_MANAGED] = TYPE_MANAGED,   [CUF_MEMORY_DEVICE] = TYPE_DEVICE,
        [CUF_MEMORY_CONSTANT] = TYPE_DEVICE,
    };
    Status status = cufrt_ready();
    int32_t type = status ? TYPE_UNREGISTERED : types[cufrt_memory_at(address)];
    Residence found =
        type == TYPE_UNREGISTERED ? (Residence){NO_DEVICE, address, NULL} : residence_of(address);
    *attributes =
        (PointerAttributes){.type = type == TYPE_DEVICE && found.host_address ? TYPE_HOST : type,
                            .device = found.device,
                            .device_address = found.device_address,
                            .host_address = found.host_address};
    return cufrt_answer(status);
}

int32_t cuf_pointer_get_attributes_h_(PointerAttributes *attributes, void *address) {
    return cuf_pointer_get_attributes_d_(attributes, address);
}

int32_t cuf_pointer_get_attributes_(PointerAttributes *attributes, Any data) {
    return cuf_pointer_get_attributes_d_(attributes, data->base);
}

// ---- Managed memory ----

enum { FIRST_ADVICE = 1, UNSET_READ_MOSTLY = 2, UNSET_PREFERRED_LOCATION = 4, LAST_ADVICE = 6 };

typedef struct Stretch {
    char *address;
    int64_t size; // negative if the count was wrong
} Stretch;

static Stretch stretch_of(void *address, int64_t unit, Any count) {
    int64_t size, elements = count ? cufrt_integer(count, NULL, "a count") : 0;
    return (Stretch){address, __builtin_mul_overflow(elements, unit, &size) ? -1 : size};
}

static bool manages_pageable_memory(void) {
    int can;
    return !cufrt_backend->settings->get_attribute(cufrt_device(), ATTRIBUTE_pageableMemoryAccess,
                                                   &can) &&
           can;
}

static Status check_managed(Stretch stretch) {
    Allocation allocation;
    if (!stretch.address || stretch.size < 0 ||
        (cufrt_find_allocation(stretch.address, &allocation) &&
         stretch.size > allocation.address + allocation.size - stretch.address))
        return STATUS_INVALID_VALUE;
    CufMemory memory = cufrt_memory_at(stretch.address);
    return memory == CUF_MEMORY_MANAGED || (memory == CUF_MEMORY_HOST && manages_pageable_memory())
               ? STATUS_OK
               : STATUS_INVALID_VALUE;
}

static Status check_place(int place) {
    return place == HOST_AS_DEVICE ? STATUS_OK : cufrt_check_device(place);
}

// CUDA refuses a size of 0, but a Fortran array can be empty.
static Status advise(Stretch stretch, int advice, int place) {
    if (advice < FIRST_ADVICE || advice > LAST_ADVICE)
        return STATUS_INVALID_VALUE;
    if (advice <= UNSET_READ_MOSTLY || advice == UNSET_PREFERRED_LOCATION)
        place = cufrt_device(); // these ignore it
    TRY(check_place(place));
    if (stretch.size == 0)
        return STATUS_OK;
    TRY(check_managed(stretch));
    return ON_DEVICE(memory->advise, stretch.address, stretch.size, advice, place);
}

static Status prefetch(Stretch stretch, int place, Any stream) {
    TRY(check_place(place));
    if (stretch.size == 0)
        return STATUS_OK;
    TRY(check_managed(stretch));
    return ON_DEVICE(memory->prefetch, stretch.address, stretch.size, place,
                     cufrt_stream_argument(stream));
}

// It applies to a whole allocation. A size of 0 also means that.
static Status attach(Any given_stream, Stretch stretch, const int32_t *given_flags) {
    Stream stream = cufrt_stream_argument(given_stream);
    int32_t flags = given_flags ? *given_flags : ATTACH_SINGLE;
    TRY(check_managed(stretch));
    Allocation allocation;
    if (cufrt_find_allocation(stretch.address, &allocation) &&
        (stretch.address != allocation.address ||
         (stretch.size && (size_t)stretch.size != allocation.size)))
        return STATUS_INVALID_VALUE;
    bool is_legacy = (uintptr_t)stream < LAST_BUILT_IN_STREAM;
    if (flags == ATTACH_SINGLE ? is_legacy : flags != ATTACH_GLOBAL && flags != ATTACH_HOST)
        return STATUS_INVALID_VALUE;
    return ON_DEVICE(memory->attach, stretch.address, stretch.size, flags, stream);
}

int32_t cuf_mem_advise_(Any data, Any count, int32_t advice, int32_t place) {
    Stretch stretch = stretch_of(data->base, data->element_size, count);
    return cufrt_answer(WHEN_READY(advise(stretch, advice, place)));
}

int32_t cuf_mem_advise_d_(void *address, Any size, int32_t advice, int32_t place) {
    return cufrt_answer(WHEN_READY(advise(stretch_of(address, 1, size), advice, place)));
}

int32_t cuf_mem_prefetch_(Any data, Any count, int32_t place, Any stream) {
    Stretch stretch = stretch_of(data->base, data->element_size, count);
    return cufrt_answer(WHEN_READY(prefetch(stretch, place, stream)));
}

int32_t cuf_mem_prefetch_d_(void *address, Any size, int32_t place, Any stream) {
    return cufrt_answer(WHEN_READY(prefetch(stretch_of(address, 1, size), place, stream)));
}

int32_t cuf_stream_attach_(Any stream, Any data, Any count, const int32_t *flags) {
    Stretch stretch = stretch_of(data->base, data->element_size, count);
    return cufrt_answer(WHEN_READY(attach(stream, stretch, flags)));
}

int32_t cuf_stream_attach_d_(Any stream, void *address, Any size, const int32_t *flags) {
    return cufrt_answer(WHEN_READY(attach(stream, stretch_of(address, 1, size), flags)));
}
