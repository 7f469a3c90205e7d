// A launch's values are one for each of the kernel's CufFixables, and then its block's shape.
// Whatever goes wrong here, the ordinary kernel runs.
#include "rt/cuda/tuning/specialize.h"

#include "rt/core/capture.h"
#include "rt/core/threads.h"
#include "rt/cuda/jit/jit.h"
#include "rt/cuda/tuning/budget.h"
#include "rt/cuda/tuning/choices.h"
#include "rt/cuda/tuning/idleness.h"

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
    if (copy->is_retired || (copy->block && copy->block != cufrt_pack_block(launch->block)))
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

bool cufrt_choose_copy(const Copies *copies, const Launch *launch, const Version **version) {
    const Copy *copy = cufrt_find_copy(copies, launch);
    const Version *best = copy ? copy->best : NULL;
    if (cufrt_suits(best, launch))
        *version = best;
    return copy || copies->is_closed;
}

// ---- Guesses ----

static bool guesses_rightly(const Copy *copy, const Readings *readings) {
    for (int i = copy->count; i < copy->total; i++)
        if (!cufrt_is_steady(readings, copy->fixed[i].index - copy->kernel->fixable_count,
                             copy->fixed[i].bits))
            return false;
    return true;
}

static void read_memory(Copies *copies, int device, const Launch *launch) {
    cufrt_take_readings(&copies->readings, device, launch);
    for (int i = 0; i < copies->count; i++)
        if (!guesses_rightly(copies->items[i], &copies->readings))
            cufrt_retire_copy(copies->items[i]);
}

// For a launch that is about to wait for a load anyway.
static void read_memory_now(Copies *copies, int device, const Launch *launch) {
    if (cufrt_count_guessables(launch) && !cufrt_is_captured(launch->stream) &&
        cufrt_can_await_device())
        read_memory(copies, device, launch);
}

void cufrt_review_guesses(Copies *copies, int device, const Launch *launch) {
    enum { READ_NANOSECONDS = 10 * 1000, LEAST_PERIOD = 10 * 1000 * 1000, REVIEWS = 16 };
    int count = cufrt_count_guessables(launch);
    const Copy *copy = count ? cufrt_find_copy(copies, launch) : NULL;
    if (copy ? copy->total == copy->count || (copy->is_settled && !copy->best)
             : !count || copies->is_closed)
        return;
    int64_t now = cufrt_nanoseconds(), last = copies->readings.time;
    copies->first_review = copies->first_review ?: now;
    bool is_due = !last || (now - last > LEAST_PERIOD && now - last > cufrt_tuning_age() / REVIEWS);
    if (!is_due || !cufrt_can_afford((int64_t)count * READ_NANOSECONDS) ||
        !cufrt_await_device(device, launch, now - (last ?: copies->first_review)))
        return;
    cufrt_charge((int64_t)count * READ_NANOSECONDS);
    read_memory(copies, device, launch);
}

// ---- Making a copy ----

static int count_values(const Launch *launch) {
    return launch->kernel->fixable_count + cufrt_count_guessables(launch);
}

static Copy *new_copy(int device, const Launch *launch, bool is_eager) {
    Copy *copy = calloc(1, sizeof *copy + (count_values(launch) * sizeof *copy->fixed));
    if (copy) {
        copy->device = device;
        copy->kernel = launch->kernel;
        copy->variant = launch->variant;
        copy->is_eager = is_eager;
    }
    return copy;
}

// In the order of their indices.
static void fix(Copy *copy, int index, uint64_t bits) {
    copy->fixed[copy->total++] = (struct Fixed){.index = index, .bits = bits};
    if (index < copy->kernel->fixable_count)
        copy->fixed[copy->count++].place = copy->kernel->fixables[index];
}

static void guess(Copy *copy, const Readings *readings, int count) {
    for (int i = 0; readings->items && i < count; i++)
        if (!readings->items[i].varies)
            fix(copy, copy->kernel->fixable_count + i, readings->items[i].bits);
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
    copies->observations++;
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
    read_memory_now(copies, device, launch);
    guess(copy, &copies->readings, cufrt_count_guessables(launch));
    if (copy->total || copy->block)
        cufrt_make_copy_now(copy);
    add(copies, copy);
    if (!copy->best)
        copies->is_closed = true;
}

Copy *cufrt_specialize_later(Copies *copies, int device, const Launch *launch, int64_t priority) {
    Copy *copy = cufrt_find_copy(copies, launch);
    int guessables = cufrt_count_guessables(launch);
    if (copy || copies->is_closed ||
        (guessables && !copies->readings.time && cufrt_can_await_device()) ||
        !(copy = observe(copies, device, launch, HOT_REPEATS, false)))
        return copy;
    guess(copy, &copies->readings, guessables);
    cufrt_make_copy_later(copy, priority);
    add(copies, copy);
    if (cufrt_jit_is_missing())
        copies->is_closed = true;
    return copy;
}

// NULL unless it serves this launch.
static Copy *copy_from(Copies *copies, int device, const Launch *launch, bool is_eager,
                       uint64_t block, const uint64_t *pairs, int count) {
    Copy *copy = new_copy(device, launch, is_eager);
    if (!copy)
        return NULL;
    copy->block = block;
    for (int i = 0; i + 1 < count && pairs[i] < (size_t)count_values(launch); i += 2)
        fix(copy, (int)pairs[i], pairs[i + 1]);
    bool suits = fits(copy, launch);
    if (suits && copy->total > copy->count && !copies->readings.time)
        read_memory_now(copies, device, launch);
    if (suits && guesses_rightly(copy, &copies->readings))
        return copy;
    free(copy);
    return NULL;
}

// Of those that serve, it takes the latest with the most constants.
void cufrt_recall_copy(Copies *copies, int device, const Launch *launch, bool is_eager) {
    enum { FIRST_VALUE = sizeof(Verdict) / sizeof(uint64_t) };
    if (copies->is_closed || cufrt_find_copy(copies, launch))
        return;
    Subject subject = {device, launch->kernel, launch->variant, cufrt_kind_of_verdict(is_eager)};
    int most = FIRST_VALUE + (2 * count_values(launch)), count;
    uint64_t numbers[most];
    Copy *best = NULL;
    Verdict verdict, best_verdict = {0};
    for (const char *place = NULL;
         (count = cufrt_recall(subject, &place, numbers, most) - FIRST_VALUE) >= 0;) {
        memcpy(&verdict, numbers, sizeof verdict);
        Copy *copy = best && count <= 2 * best->total
                         ? NULL
                         : copy_from(copies, device, launch, is_eager, verdict.block,
                                     numbers + FIRST_VALUE, count);
        if (copy) {
            free(best);
            best = copy;
            best_verdict = verdict;
        }
    }
    if (!best)
        return;
    cufrt_restore_copy(best, best_verdict);
    add(copies, best);
}

void cufrt_free_copies(Copies *copies) {
    for (int i = 0; i < copies->count; i++) {
        cufrt_retire_copy(copies->items[i]);
        free(copies->items[i]);
    }
    free(copies->readings.items);
    cufrt_end_stability(&copies->stability);
}
