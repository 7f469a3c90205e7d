#include "rt/launch/spreading.h"

#include "rt/core/backend_parts.h"
#include "rt/core/least.h"
#include "rt/include/cufrt_spreading.h"
#include "rt/launch/knobs.h"
#include "rt/launch/parameters.h"
#include "rt/launch/schedules.h"

#include <stdatomic.h>

enum {
    WAVES = 8,               // of threads that fill the device, so that the last one matters little
    IDLE_SHARE = 4,          // registers often let it hold only one in so many
    LEAST_PART_COST = 32,    // against that of starting a thread
    LEAST_PHASED_COST = 400, // of a thread, against that of another launch
    GUESSED_TRIPS = 32,
    GUESSED_LANES = 4, // which fill a sector of memory, and lose little on a loop that is shorter
    FORCED_PARTS = 4,
};

// The threads that the device can hold.
static int64_t capacity(void) {
    static atomic_int known[CUF_MAX_DEVICES];
    int device = cufrt_device(), processors = 1, each = 1;
    if (!known[device]) {
        cufrt_backend->settings->get_attribute(device, ATTRIBUTE_multiProcessorCount, &processors);
        cufrt_backend->settings->get_attribute(device, ATTRIBUTE_maxThreadsPerMultiProcessor,
                                               &each);
        known[device] = processors * each;
    }
    return known[device];
}

static int64_t estimate_trips(const Launch *launch) {
    const CufSpreading *spreading = launch->kernel->spreading;
    if (!spreading->trips_are_known)
        return GUESSED_TRIPS;
    __int128 sum = spreading->constant;
    for (int i = 0; i < spreading->term_count; i++) {
        const CufTripTerm *term = &spreading->terms[i];
        const void *at = (const char *)launch->parameters + term->offset;
        sum += (__int128)term->factor *
               (term->size == sizeof(int32_t) ? *(const int32_t *)at : *(const int64_t *)at);
    }
    return sum < 0           ? 0
           : sum > INT64_MAX ? INT32_MAX
                             : least((int64_t)sum / CUF_TRIP_SCALE, INT32_MAX);
}

// A multiprocessor holds only so many blocks, however small they are.
static int64_t threads_of(const Launch *launch) {
    int64_t block = (int64_t)launch->block[0] * launch->block[1] * launch->block[2];
    int64_t blocks = least((int64_t)launch->grid[0] * launch->grid[1] * launch->grid[2], INT32_MAX);
    return blocks * (block < 2 * WARP_SIZE ? 2 * WARP_SIZE : block);
}

static int bits_of(int64_t parts) {
    return parts > 1 ? 63 - __builtin_clzll(parts) : 0;
}

// What parts repeat costs nothing while most of the device would be idle. A count of trips that is
// only a guess may leave most parts empty, so those do no more than fill it. Phases are worth their
// launches only until then, too.
static int64_t parts_to_fill(const CufSpreading *spreading, int64_t trips, int64_t threads) {
    int64_t cost = trips * spreading->trip_cost, room = capacity();
    int64_t sure_cost = spreading->trips_are_known ? cost : GUESSED_LANES * spreading->trip_cost;
    if (spreading->phases > 1 && (sure_cost < LEAST_PHASED_COST || threads > room))
        return 1;
    int64_t idle = room / IDLE_SHARE / threads;
    int64_t busy = least(cost / (LEAST_PART_COST + (2 * spreading->repeated_cost)),
                         (spreading->trips_are_known ? WAVES * room : room) / threads);
    return least(least(trips, cost / LEAST_PART_COST), idle > busy ? idle : busy);
}

// These are a gain even on a full device.
static int64_t parts_to_coalesce(const CufSpreading *spreading, int64_t trips) {
    if (!spreading->is_cyclic ||
        (spreading->phases > 1 && (trips < WARP_SIZE || !spreading->trips_are_known)))
        return 1;
    return least(least(trips, spreading->trips_are_known ? WARP_SIZE : GUESSED_LANES),
                 WARP_SIZE * trips * spreading->trip_cost / (8 * spreading->repeated_cost + 1));
}

static int choose_bits(const Launch *launch) {
    const CufSpreading *spreading = launch->kernel->spreading;
    int64_t trips = estimate_trips(launch), threads = threads_of(launch);
    int filling = bits_of(parts_to_fill(spreading, trips, threads));
    int coalescing = bits_of(parts_to_coalesce(spreading, trips));
    int bits = filling > coalescing ? filling : coalescing;
    int more = (int)least(bits + 2, bits_of(trips));
    if (!more || spreading->phases > 1) // the tuner would time only the first phase
        return bits;
    int settings[] = {bits, more, 0, bits / 2};
    int count = bits > 1 ? 4 : 2 + bits;
    return settings[cufrt_knob(launch->kernel, KNOB_PARTS, count,
                               least(threads, INT32_MAX) * trips)];
}

static int32_t *word_of(const Launch *launch) {
    return (int32_t *)((char *)launch->parameters + launch->kernel->spreading->word_offset);
}

// Only the usual variant is sure that no array is a view of another. Programs also give one array
// to two dummies, which is wrong but works while each thread keeps its order.
void cufrt_choose_parts(const Launch *launch) {
    if (launch->variant != CUF_VARIANT_USUAL || !cufrt_has_gpu_schedule(launch->kernel) ||
        cufrt_has_stored_alias(launch))
        return;
    int64_t forced = cufrt_forced("parts", cufrt_forced("large", 0) ? FORCED_PARTS : 0);
    *word_of(launch) = (int)least(forced ? bits_of(forced) : choose_bits(launch),
                                  bits_of(MAX_GRID_YZ / launch->grid[2]));
}

Status cufrt_launch_in_parts(const Launch *launch) {
    const CufSpreading *spreading = launch->kernel->spreading;
    int32_t *word = word_of(launch), part_bits = *word;
    if (!part_bits)
        return cufrt_backend->launch(cufrt_device(), launch);
    Launch phase = *launch;
    for (int i = 0; i < spreading->phases; i++) {
        int bits = spreading->spread_phases & (1U << i) ? part_bits : 0;
        uint32_t others = ((1U << spreading->phases) - 1) ^ (1U << i);
        *word = (int32_t)(bits | (others << CUF_SPREAD_PHASE_SHIFT));
        phase.grid[2] = launch->grid[2] << bits;
        TRY(cufrt_backend->launch(cufrt_device(), &phase));
        phase.start = NULL;
    }
    return STATUS_OK;
}
