// A kernel's launches are sorted by size, in powers of two. Most only count down, and take the best
// that is known so far. Now and then one is a visit, which takes the lock, collects the times that
// have arrived, and moves that size on by a step:
//
//     timed at ever longer intervals -> hot -> knobs (settings.c) -> copies (specialize.c)
//
// A visit waits neither for a compiler nor for another thread, and does only what budget.c allows.
#include "rt/cuda/tuning/tuner.h"

#include "rt/core/capture.h"
#include "rt/core/least.h"
#include "rt/core/threads.h"
#include "rt/core/traps.h"
#include "rt/cuda/recycling.h"
#include "rt/cuda/tuning/budget.h"
#include "rt/cuda/tuning/idleness.h"
#include "rt/cuda/tuning/settings.h"
#include "rt/cuda/tuning/specialize.h"
#include "rt/include/cufrt.h"
#include "rt/launch/linking.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    MICROSECOND = 1000,
    MILLISECOND = 1000 * MICROSECOND,

    // A size is hot once it has had this many samples, this much of the GPU's time, and one part in
    // so many of the time since it was first seen. A shorter kernel's time is mostly its launch's.
    HOT_SAMPLES = 3,
    HOT_TIME = 20 * MILLISECOND,
    HOT_SHARE = 200,
    SHORTEST_KERNEL = 10 * MICROSECOND,

    // Of a size's own time on the GPU, between visits.
    HOT_PERIOD = 2 * MILLISECOND,
    LONGEST_PERIOD = 200 * MILLISECOND,

    CLOSE_VISITS = 12, // launches that are all visits, at first and after each step
    LONGEST_INTERVAL = 1 << 16,
    BUSY_TIME = 50 * MILLISECOND, // after a visit that had work to do; see cuf_is_tuning
    SIZE_COUNT = 64,
    EAGER_LAUNCHES = 2,
};

typedef struct Size {
    atomic_int countdown; // to the next visit; threads may lose counts
    int interval, quiet_visits;
    int64_t launches, first_seen;
    unsigned jitter;
    Pace pace;
    Settings settings;
} Size;

// A kernel on one device.
typedef struct Tuned {
    bool is_timed;
    int eager_launches; // with the same values, after which a launch waits for a copy; or 0
    Size *_Atomic sizes[SIZE_COUNT];
    Copies variants[CUF_VARIANT_COUNT];
} Tuned;

// The `copies` of a kernel.
typedef struct Known {
    CufKernel *kernel;
    struct Known *next;
    Tuned *_Atomic devices[CUF_MAX_DEVICES];
} Known;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Known *all_known;
static atomic_bool is_off;
static _Atomic int64_t busy_until;

// ---- A kernel's state. NULL means that there is no memory ----

static bool may_poll(CufImage *image) {
    const Linked *linked;
    bool polls = cufrt_linked_images(image, &linked) != STATUS_OK;
    for (int i = 0; !polls && i < linked->count; i++)
        polls = linked->images[i]->flags & CUF_IMAGE_POLLS;
    return polls;
}

// Blocks that wait for one another must fit on the device together, as a copy's might not.
static Tuned *new_tuned(CufKernel *kernel) {
    enum { UNSET = -1, MOST_LAUNCHES = 1000000 };
    Tuned *tuned = calloc(1, sizeof *tuned);
    if (!tuned)
        return NULL;
    int launches = cufrt_setting("CUF_SPECIALIZE", 0, MOST_LAUNCHES, UNSET);
    is_off = launches == 0;
    bool polls = may_poll(kernel->image);
    if (polls)
        cufrt_note_poller();
    if (kernel->flags & CUF_KERNEL_SPECIALIZES)
        tuned->eager_launches = launches == UNSET ? EAGER_LAUNCHES : launches;
    else if (kernel->flags & CUF_KERNEL_TUNES)
        tuned->eager_launches = launches == UNSET ? 0 : launches;
    tuned->is_timed = (kernel->flags & CUF_KERNEL_TUNES) && !polls && !is_off;
    return tuned;
}

static Tuned *provide_tuned(int device, CufKernel *kernel) {
    Known *known = kernel->copies;
    if (!known) {
        if (!(known = calloc(1, sizeof *known)))
            return NULL;
        known->kernel = kernel;
        known->next = all_known;
        all_known = known;
        __atomic_store_n(&kernel->copies, known, __ATOMIC_RELEASE);
    }
    if (!known->devices[device])
        known->devices[device] = new_tuned(kernel);
    return known->devices[device];
}

static Tuned *tuned_of(int device, CufKernel *kernel) {
    const Known *known = __atomic_load_n(&kernel->copies, __ATOMIC_ACQUIRE);
    Tuned *tuned = known ? known->devices[device] : NULL;
    if (tuned)
        return tuned;
    pthread_mutex_lock(&lock);
    tuned = provide_tuned(device, kernel);
    pthread_mutex_unlock(&lock);
    return tuned;
}

static int size_number(int64_t work) {
    return SIZE_COUNT - 1 - __builtin_clzll(work);
}

// Also NULL if the kernel is not timed.
static Size *size_of(int device, CufKernel *kernel, int64_t work) {
    Tuned *tuned = tuned_of(device, kernel);
    if (!tuned || !tuned->is_timed)
        return NULL;
    int number = size_number(work);
    Size *size = tuned->sizes[number];
    if (size)
        return size;
    pthread_mutex_lock(&lock);
    if (!tuned->sizes[number] && (size = calloc(1, sizeof *size))) {
        size->interval = 1;
        size->first_seen = cufrt_tuning_age();
        if (tuned->eager_launches) // each setting would wait for a copy of its own
            size->settings.knob = KNOB_COUNT;
        else
            cufrt_recall_settings(&size->settings, device, kernel, number);
        tuned->sizes[number] = size;
    }
    pthread_mutex_unlock(&lock);
    return tuned->sizes[number];
}

// A graph would keep a challenger for ever.
uint64_t cufrt_get_knobs(int device, CufKernel *kernel, int64_t work) {
    const Size *size = is_off ? NULL : size_of(device, kernel, work);
    if (!size)
        return 0;
    return cufrt_is_capturing(device) ? size->settings.best : size->settings.next;
}

// ---- A visit. The lock is held ----

typedef struct Visit {
    int device;
    const Launch *launch;
    Knobs knobs;
    Tuned *tuned; // of the launch's own kernel
    Size *size;
    Trial trial;
    const Version *challenger;
} Visit;

// The size's part of the GPU's time, in millionths; 0 unless it is hot.
static int64_t heat_of(const Size *size) {
    int64_t used = size->launches * size->pace.nanoseconds;
    int64_t age = cufrt_tuning_age() - size->first_seen;
    bool is_hot = size->pace.samples >= HOT_SAMPLES && size->pace.nanoseconds >= SHORTEST_KERNEL &&
                  used >= HOT_TIME && used >= age / HOT_SHARE;
    return is_hot ? 1 + (used / (1 + (age / MILLISECOND))) : 0;
}

// Returns whether there is more to do.
static bool improve(Visit *visit, int64_t heat) {
    Size *size = visit->size;
    if (cufrt_improve_settings(&size->settings, visit->device, &visit->knobs,
                               size_number(visit->knobs.work), &visit->trial))
        return true;
    const Launch *launch = visit->launch;
    if (!visit->tuned->is_timed)
        return false;
    Copies *copies = &visit->tuned->variants[launch->variant];
    bool is_eager = visit->tuned->eager_launches;
    cufrt_review_guesses(copies, visit->device, launch);
    cufrt_recall_copy(copies, visit->device, launch, is_eager);
    unsigned observations = copies->observations;
    Copy *copy = is_eager ? cufrt_find_copy(copies, launch)
                          : cufrt_specialize_later(copies, visit->device, launch, heat);
    if (copy)
        return cufrt_improve_copy(copy, launch, heat, &visit->trial, &visit->challenger);
    if (copies->observations != observations)
        size->quiet_visits = 0;
    return !is_eager && !copies->is_closed;
}

// Under these, times mean nothing.
static bool is_under_tool(void) {
    static int answer = -1;
    if (answer < 0)
        answer = cufrt_under_sanitizer() || getenv("NV_COMPUTE_PROFILER_PERFWORKS_DIR");
    return answer;
}

// The first launch also loads the kernel, and may be the first to touch its data.
static bool wants_sample(const Size *size) {
    return size->launches > 1 &&
           (size->launches <= 1 + HOT_SAMPLES || size->launches > CLOSE_VISITS);
}

// The jitter keeps the visits from always meeting the same step of a cycle.
static int choose_interval(Size *size, bool is_hot) {
    if (size->quiet_visits < CLOSE_VISITS) {
        size->quiet_visits++;
        return 1;
    }
    int64_t each = size->pace.nanoseconds, period = HOT_PERIOD;
    if (!is_hot)
        period = each < SHORTEST_KERNEL
                     ? LONGEST_PERIOD
                     : least(HOT_PERIOD + (size->launches * each / 8), LONGEST_PERIOD);
    int64_t interval = each > 0 ? period / each : least(size->launches, LONGEST_INTERVAL);
    size->jitter = (size->jitter * 1664525U) + 1013904223U;
    return interval <= 1 ? 1 : (int)(least(interval, LONGEST_INTERVAL) + (size->jitter >> 29U));
}

static Probe *pay_visit(Visit *visit) {
    const Launch *launch = visit->launch;
    Size *size = visit->size;
    size->launches += size->interval;
    cufrt_collect_probes(visit->device);
    if (size->launches <= CLOSE_VISITS && visit->tuned->is_timed)
        cufrt_recall_copy(&visit->tuned->variants[launch->variant], visit->device, launch,
                          visit->tuned->eager_launches);
    cufrt_load_versions(visit->device, launch);

    int64_t heat = heat_of(size);
    bool can_time = !is_under_tool() && !cufrt_is_captured(launch->stream);
    bool is_busy = heat && can_time && improve(visit, heat);
    if (is_busy)
        busy_until = cufrt_nanoseconds() + BUSY_TIME;
    Trial *trial = &visit->trial;
    bool is_wanted = can_time && (trial->duel || (!heat && wants_sample(size)));
    Probe *probe =
        is_wanted && cufrt_can_afford_trial(trial) ? cufrt_start_probe(visit->device, trial) : NULL;

    size->settings.next = size->settings.best;
    if ((is_busy && cufrt_plan_settings(&size->settings, *trial)) || (probe && trial->duel))
        size->quiet_visits = 0;
    size->interval = choose_interval(size, heat);
    size->countdown = size->interval - 1;
    return probe;
}

// Another thread may be capturing a stream, and the program may trap on floating-point exceptions.
static Probe *visit_safely(Visit *visit) {
    unsigned mode = cufrt_relax_capture();
    Probe *probe = WITHOUT_TRAPS(pay_visit(visit));
    cufrt_restore_capture(mode);
    return probe;
}

// ---- Launches ----

static bool is_due(Size *size) {
    int left = atomic_load_explicit(&size->countdown, memory_order_relaxed);
    if (left > 0)
        atomic_store_explicit(&size->countdown, left - 1, memory_order_relaxed);
    return left <= 0;
}

static const Version *choose_version(int device, Tuned *tuned, const Launch *launch) {
    Copies *copies = &tuned->variants[launch->variant];
    const Version *version = NULL;
    if (cufrt_choose_copy(copies, launch, &version) || !tuned->eager_launches)
        return version;
    pthread_mutex_lock(&lock);
    bool may_wait = (launch->kernel->flags & CUF_KERNEL_SPECIALIZES) || !cufrt_has_poller();
    if (may_wait && !cufrt_choose_copy(copies, launch, &version)) {
        cufrt_specialize_now(copies, device, launch, tuned->eager_launches);
        cufrt_choose_copy(copies, launch, &version);
    }
    pthread_mutex_unlock(&lock);
    return version;
}

Choice cufrt_tune(int device, const Launch *launch) {
    Tuned *tuned = is_off ? NULL : tuned_of(device, launch->kernel);
    if (!tuned)
        return (Choice){0};
    Knobs knobs = cufrt_take_knobs(launch);
    Size *size = size_of(device, knobs.kernel, knobs.work);
    Probe *probe = NULL;
    const Version *version = NULL;
    if (size && is_due(size) && pthread_mutex_trylock(&lock) == 0) {
        Trial trial = {.pace = &size->pace, .work = knobs.work, .image = knobs.image};
        Visit visit = {device, launch, knobs, tuned, size, trial, NULL};
        probe = visit_safely(&visit);
        pthread_mutex_unlock(&lock);
        version = probe ? visit.challenger : NULL;
    }
    version = version ?: choose_version(device, tuned, launch);
    return version ? (Choice){version->function, version->factor, probe} : (Choice){.probe = probe};
}

void cufrt_begin_timing(int device, const Probe *probe, Launch *launch) {
    if (launch->start) // CUF_TRACE's
        (void)IN_CONTEXT(device, cuEventRecord(probe->start, launch->stream));
    else
        launch->start = probe->start;
}

void cufrt_end_timing(int device, Probe *probe, const Launch *launch, Status status) {
    status = status ?: IN_CONTEXT(device, cuEventRecord(probe->end, launch->stream));
    pthread_mutex_lock(&lock);
    cufrt_queue_probe(device, probe, !status);
    pthread_mutex_unlock(&lock);
}

void cufrt_note_idle(int device) {
    if (!cufrt_has_compiled() || pthread_mutex_trylock(&lock) != 0)
        return;
    if (!cufrt_enter(device))
        cufrt_load_versions(device, NULL);
    pthread_mutex_unlock(&lock);
}

bool cuf_is_tuning(void) {
    return cufrt_is_compiling() || cufrt_nanoseconds() < busy_until;
}

// ---- Forgetting ----

static void forget(Known *known, int device) {
    Tuned *tuned = atomic_exchange(&known->devices[device], NULL);
    for (int variant = 0; tuned && variant < CUF_VARIANT_COUNT; variant++)
        cufrt_free_copies(&tuned->variants[variant]);
    for (int i = 0; tuned && i < SIZE_COUNT; i++)
        free(tuned->sizes[i]);
    free(tuned);
}

void cufrt_forget_tuning_on(int device) {
    pthread_mutex_lock(&lock);
    cufrt_forget_probes_on(device);
    for (Known *each = all_known; each; each = each->next) {
        forget(each, device);
        cufrt_forget_choices_of(each->kernel->image); // so that this run's are read too
    }
    pthread_mutex_unlock(&lock);
}

void cufrt_forget_tuning_of(const CufImage *image) {
    pthread_mutex_lock(&lock);
    cufrt_forget_probes_of(image);
    cufrt_forget_choices_of(image);
    for (Known **link = &all_known, *each; (each = *link);) {
        if (each->kernel->image != image) {
            link = &each->next;
            continue;
        }
        for (int device = 0; device < CUF_MAX_DEVICES; device++)
            forget(each, device);
        each->kernel->copies = NULL;
        *link = each->next;
        free(each);
    }
    pthread_mutex_unlock(&lock);
}
