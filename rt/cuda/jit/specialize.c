// A launch's values are one for each of the kernel's CufFixables, and then its block's shape.
// Whatever goes wrong here, the ordinary kernel runs.
#include "rt/cuda/jit/specialize.h"

#include "rt/core/capture.h"
#include "rt/cuda/jit/choices.h"
#include "rt/cuda/jit/jit.h"

#include <stdlib.h>
#include <string.h>

// More than the stages of a time step, so that the step's own number is seen to change.
enum { HOT_REPEATS = 5 };

// ---- Finding a copy ----

static uint64_t bits_at(const Launch *launch, const CufFixable *place) {
    const char *bytes = (const char *)launch->parameters + place->offset;
    uint64_t bits = 0;
    if (place->size == sizeof(uint64_t)) // a constant size makes it one load
        memcpy(&bits, bytes, sizeof(uint64_t));
    else if (place->size == sizeof(uint32_t))
        memcpy(&bits, bytes, sizeof(uint32_t));
    else
        memcpy(&bits, bytes, place->size);
    return bits & place->mask;
}

static bool fits(const Copy *copy, const Launch *launch) {
    if (copy->block && copy->block != cufrt_pack_block(launch->block))
        return false;
    for (int i = 0; i < copy->count; i++)
        if (bits_at(launch, &copy->fixed[i].place) != copy->fixed[i].bits)
            return false;
    return true;
}

// Earlier copies have more constants.
Copy *cufrt_find_copy(const Copies *copies, const Launch *launch) {
    for (int i = 0, count = copies->count; i < count; i++)
        if (fits(copies->items[i], launch))
            return copies->items[i];
    return NULL;
}

bool cufrt_choose_copy(const Copies *copies, const Launch *launch, DriverFunction *function) {
    const Copy *copy = cufrt_find_copy(copies, launch);
    const Version *best = copy ? copy->best : NULL;
    if (cufrt_suits(best, launch))
        *function = best->function;
    return copy || copies->is_closed;
}

// ---- Making one ----

static Copy *new_copy(int device, const Launch *launch, bool is_eager) {
    Copy *copy = calloc(1, sizeof *copy + (launch->kernel->fixable_count * sizeof *copy->fixed));
    if (copy) {
        copy->device = device;
        copy->kernel = launch->kernel;
        copy->variant = launch->variant;
        copy->is_eager = is_eager;
    }
    return copy;
}

static void fix(Copy *copy, int index, uint64_t bits) {
    copy->fixed[copy->count++] = (struct Fixed){copy->kernel->fixables[index], index, bits};
}

static void add(Copies *copies, Copy *copy) {
    copies->items[copies->count] = copy;
    if (++copies->count == MOST_COPIES)
        copies->is_closed = true;
}

// NULL until that many launches have had these values.
static Copy *observe(Copies *copies, int device, const Launch *launch, int repeats, bool is_eager) {
    const CufKernel *kernel = launch->kernel;
    Stability *stability = &copies->stability;
    int count = kernel->fixable_count;
    if (!stability->width && !cufrt_start_stability(stability, count + 1)) {
        copies->is_closed = true;
        return NULL;
    }
    uint64_t values[count + 1];
    for (int i = 0; i < count; i++)
        values[i] = bits_at(launch, &kernel->fixables[i]);
    values[count] = cufrt_pack_block(launch->block);
    Copy *copy =
        cufrt_observe(stability, values) < repeats ? NULL : new_copy(device, launch, is_eager);
    if (!copy)
        return NULL;
    for (int i = 0; i < count; i++)
        if (!stability->varies[i])
            fix(copy, i, values[i]);
    copy->block = stability->varies[count] ? 0 : values[count];
    return copy;
}

// A graph repeats its launches without us.
void cufrt_specialize_now(Copies *copies, int device, const Launch *launch, int launches) {
    Copy *copy =
        observe(copies, device, launch, cufrt_is_captured(launch->stream) ? 1 : launches, true);
    if (!copy)
        return;
    if (copy->count || copy->block)
        cufrt_make_copy_now(copy);
    add(copies, copy);
    if (!copy->best)
        copies->is_closed = true;
}

Copy *cufrt_specialize_later(Copies *copies, int device, const Launch *launch, int64_t priority) {
    Copy *copy = cufrt_find_copy(copies, launch);
    if (copy || copies->is_closed || !(copy = observe(copies, device, launch, HOT_REPEATS, false)))
        return copy;
    cufrt_make_copy_later(copy, priority);
    add(copies, copy);
    if (cufrt_jit_is_missing())
        copies->is_closed = true;
    return copy;
}

void cufrt_recall_copy(Copies *copies, int device, const Launch *launch, bool is_eager) {
    enum { FIRST_VALUE = sizeof(Verdict) / sizeof(uint64_t) };
    if (copies->is_closed || cufrt_find_copy(copies, launch))
        return;
    const CufKernel *kernel = launch->kernel;
    Subject subject = {device, kernel, launch->variant, cufrt_kind_of_verdict(is_eager)};
    int most = FIRST_VALUE + (2 * kernel->fixable_count), count;
    uint64_t numbers[most];
    for (const char *place = NULL;
         (count = cufrt_recall(subject, &place, numbers, most)) >= FIRST_VALUE;) {
        Copy *copy = new_copy(device, launch, is_eager);
        if (!copy)
            return;
        Verdict verdict;
        memcpy(&verdict, numbers, sizeof verdict);
        copy->block = verdict.block;
        for (int i = FIRST_VALUE; i + 1 < count && numbers[i] < (size_t)kernel->fixable_count;
             i += 2)
            fix(copy, (int)numbers[i], numbers[i + 1]);
        if (fits(copy, launch)) {
            cufrt_restore_copy(copy, verdict);
            add(copies, copy);
            return;
        }
        free(copy);
    }
}

void cufrt_free_copies(Copies *copies) {
    for (int i = 0; i < copies->count; i++)
        cufrt_free_copy(copies->items[i]);
    cufrt_end_stability(&copies->stability);
}
