// What gfortran's code calls in place of free and realloc.
#include "rt/core/errors.h"
#include "rt/core/lost_memory.h"
#include "rt/core/memory.h"
#include "rt/core/transfer.h"

#include <stdlib.h>

void cuf_free(void *address) {
    if (!cufrt_may_be_listed(address) || !cufrt_free_if_listed(address))
        free(address);
}

static Status move_to_new(const Allocation *old, char *address, size_t size, void **moved) {
    TRY(cufrt_allocate(old->memory, size, OWNER_FORTRAN, moved));
    size_t held = old->address + old->size - address;
    int64_t kept = (int64_t)(held < size ? held : size);
    if (kept == 0)
        return STATUS_OK;
    Section target = cufrt_byte_section(*moved, kept, old->memory);
    Section source = cufrt_byte_section(address, kept, old->memory);
    TRY(cufrt_backend->synchronize(cufrt_device()));
    TRY(cufrt_copy_section(&target, &source, NULL));
    return cufrt_await(NULL);
}

// The data stays in its kind of memory.
void *cuf_realloc(void *address, size_t size) {
    if (!cufrt_may_be_listed(address))
        return realloc(address, size);
    Allocation old;
    if (cufrt_forget_lost_memory(address) || !cufrt_find_allocation(address, &old))
        return realloc(cufrt_end_borrow(address) ? NULL : address, size);
    void *moved = NULL;
    cufrt_require(move_to_new(&old, address, size, &moved), NULL,
                  "reallocate %zu bytes of %s memory", size, cufrt_memory_name(old.memory));
    cufrt_free_if_listed(address);
    return moved;
}
