#include "rt/cuda/tuning/readings.h"

#include "rt/core/threads.h"
#include "rt/memory/allocations.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

// The dummy may be absent, or an address that the kernel never uses.
static bool read_bits(int device, const Launch *launch, const CufGuessable *place, uint64_t *bits) {
    const char *parameters = launch->parameters, *base;
    if (place->source == CUF_IN_PARAMETER) {
        memcpy(bits, parameters + place->base + place->offset, place->size);
        return true;
    }
    if (place->source == CUF_IN_CONSTANT)
        base = launch->kernel->image->constants[place->base].variable->addresses[device];
    else
        memcpy((void *)&base, parameters + place->base, sizeof base);
    Allocation allocation;
    return cufrt_find_allocation(base, &allocation) &&
           base + place->offset + place->size <= allocation.address + allocation.size &&
           !IN_CONTEXT(device,
                       cuMemcpyAsync((DriverAddress)bits, (DriverAddress)(base + place->offset),
                                     place->size, launch->stream));
}

void cufrt_take_readings(Readings *readings, int device, const Launch *launch) {
    int count = cufrt_count_guessables(launch);
    assert(count > 0);
    bool is_first = !readings->items;
    readings->time = cufrt_nanoseconds();
    if (is_first && !(readings->items = calloc(count, sizeof *readings->items)))
        return;
    uint64_t bits[count];
    memset(bits, 0, sizeof bits);
    for (int i = 0; i < count; i++)
        if (!readings->items[i].varies &&
            !read_bits(device, launch, &launch->kernel->guessables[i], &bits[i]))
            readings->items[i].varies = true;
    bool has_failed = cufrt_driver.cuStreamSynchronize(launch->stream);
    for (int i = 0; i < count; i++) {
        readings->items[i].varies |=
            has_failed || (!is_first && readings->items[i].bits != bits[i]);
        readings->items[i].bits = bits[i];
    }
}

bool cufrt_is_steady(const Readings *readings, int index, uint64_t bits) {
    return readings->items && !readings->items[index].varies && readings->items[index].bits == bits;
}
