// A kernel is taken to use the whole of each allocation that a parameter points into, since
// programs do pass the bounds of their dummies. Only two of the runtime's own copies are compared
// exactly.
#include "rt/cuda/launches/dependences.h"

#include "rt/cuda/copies/strided.h"
#include "rt/launch/images.h"
#include "rt/memory/allocations.h"

#include <string.h>

enum { MOST_USES = 24, ANYTHING = -1 };

typedef struct Footprint {
    int count; // or ANYTHING
    uint32_t written;
    const char *allocations[MOST_USES];
} Footprint;

// A large kernel leaves no room beside it, and would spoil another's use of the cache. The host may
// poll pinned or managed memory, and another stream's kernel any, and take what arrives there to
// mean that all before has ended.
static void find_footprint(const Run *run, int index, Footprint *footprint) {
    const Submission *launch = run->launches[index];
    const CufKernel *kernel =
        cufrt_excess_of(launch) < 0 && !cufrt_program_polls() ? launch->confined : NULL;
    footprint->count = kernel ? 0 : ANYTHING;
    footprint->written = 0;
    for (int i = 0; kernel && i < kernel->parameter_count; i++) {
        const CufParameter *parameter = &kernel->parameters[i];
        void *address = NULL;
        if (parameter->form >= CUF_FORM_ADDRESS)
            memcpy((void *)&address, run->bytes + run->offsets[index] + parameter->offset,
                   sizeof address);
        if (!address)
            continue;
        Allocation allocation;
        if (footprint->count == MOST_USES || !cufrt_find_allocation(address, &allocation) ||
            allocation.memory < CUF_MEMORY_DEVICE) {
            footprint->count = ANYTHING;
            return;
        }
        footprint->written |= parameter->aliasing & CUF_ONLY_READ ? 0 : 1U << footprint->count;
        footprint->allocations[footprint->count++] = allocation.address;
    }
}

static bool share_written_memory(const Footprint *a, const Footprint *b) {
    for (int i = 0; i < a->count; i++)
        for (int j = 0; j < b->count; j++)
            if (a->allocations[i] == b->allocations[j] &&
                (((a->written >> i) | (b->written >> j)) & 1U))
                return true;
    return false;
}

static bool conflict(const Run *run, const Footprint *footprints, int a, int b) {
    if (footprints[a].count == ANYTHING || footprints[b].count == ANYTHING)
        return true;
    return share_written_memory(&footprints[a], &footprints[b]) &&
           !(cufrt_is_strided_kernel(run->launches[a]->confined) &&
             cufrt_is_strided_kernel(run->launches[b]->confined) &&
             cufrt_strided_are_independent((const void *)(run->bytes + run->offsets[a]),
                                           (const void *)(run->bytes + run->offsets[b])));
}

static bool has(LaunchSet set, int index) {
    return (set >> index) & 1U;
}

void cufrt_order_run(const Run *run, bool may_overlap, RunOrder *order) {
    Footprint footprints[MOST_RUN_LAUNCHES];
    int chains[MOST_RUN_LAUNCHES], longest = 0; // that end with each
    for (int i = 0; i < run->count; i++) {
        find_footprint(run, i, &footprints[i]);
        order->earlier[i] = order->nearest[i] = 0;
        chains[i] = 1;
        for (int j = i - 1; j >= 0; j--) {
            if (has(order->earlier[i], j) || (may_overlap && !conflict(run, footprints, i, j)))
                continue;
            order->nearest[i] |= (LaunchSet)1 << j;
            order->earlier[i] |= order->nearest[i] | order->earlier[j];
            chains[i] = chains[j] < chains[i] ? chains[i] : chains[j] + 1;
        }
        longest = chains[i] > longest ? chains[i] : longest;
    }
    order->overlapped = run->count - longest;
}

bool cufrt_order_serves(const Run *run, const RunOrder *order) {
    Footprint footprints[MOST_RUN_LAUNCHES];
    for (int i = 0; i < run->count; i++) {
        find_footprint(run, i, &footprints[i]);
        for (int j = 0; j < i; j++)
            if (!has(order->earlier[i], j) && conflict(run, footprints, i, j))
                return false;
    }
    return true;
}
