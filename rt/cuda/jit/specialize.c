// A launch's values are one for each of the kernel's CufFixables, and then its block's shape.
// Whatever goes wrong here, the ordinary kernel runs.
#include "rt/cuda/jit/specialize.h"

#include "rt/cuda/jit/jit.h"
#include "rt/cuda/jit/jit_cache.h"
#include "rt/cuda/jit/stability.h"
#include "rt/cuda/modules.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A copy is never unloaded, because a graph or a stream may hold it.
enum { MOST_COPIES = 16 };

typedef struct Copy {
    DriverFunction function; // NULL if it failed
    int most_threads;
    uint64_t block; // 0 for any
    int count;
    struct Fixed {
        CufFixable place;
        uint64_t bits;
    } fixed[];
} Copy;

// Of one variant of a kernel on one device. A launch reads the first three without the lock.
typedef struct Copies {
    atomic_int count;
    atomic_bool closed; // there will be no more
    Copy *items[MOST_COPIES];
    Stability stability;
} Copies;

typedef struct OnDevice {
    Copies variants[CUF_VARIANT_COUNT];
} OnDevice;

// The `copies` of a kernel.
typedef struct Specialized {
    CufKernel *kernel;
    struct Specialized *next;
    OnDevice *_Atomic devices[CUF_MAX_DEVICES];
} Specialized;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Specialized *all_specialized;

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

static uint64_t block_of(const Launch *launch) {
    const int32_t *block = launch->block;
    return (uint64_t)block[0] | (uint64_t)block[1] << 16U | (uint64_t)block[2] << 32U;
}

static bool fits(const Copy *copy, const Launch *launch) {
    if (copy->block && copy->block != block_of(launch))
        return false;
    for (int i = 0; i < copy->count; i++)
        if (bits_at(launch, &copy->fixed[i].place) != copy->fixed[i].bits)
            return false;
    return true;
}

// Returns whether that settles the launch. Earlier copies have more constants.
static bool choose(const Copies *copies, const Launch *launch, DriverFunction *function) {
    for (int i = 0, count = copies->count; i < count; i++) {
        const Copy *copy = copies->items[i];
        if (!fits(copy, launch))
            continue;
        DriverFunction own = copy->function;
        if (own && launch->block[0] * launch->block[1] * launch->block[2] <= copy->most_threads)
            *function = own;
        return true;
    }
    return copies->closed;
}

// ---- Making one. The lock is held ----

static OnDevice *provide(int device, CufKernel *kernel) {
    Specialized *specialized = kernel->copies;
    if (!specialized) {
        if (!(specialized = calloc(1, sizeof *specialized)))
            return NULL;
        specialized->kernel = kernel;
        specialized->next = all_specialized;
        all_specialized = specialized;
        __atomic_store_n(&kernel->copies, specialized, __ATOMIC_RELEASE);
    }
    if (!specialized->devices[device])
        specialized->devices[device] = calloc(1, sizeof(OnDevice));
    return specialized->devices[device];
}

static Status compile(const Launch *launch, const Copy *copy, char **ptx, bool *was_cached) {
    const CufKernel *kernel = launch->kernel;
    CufjitValue values[copy->count + 1];
    for (int i = 0; i < copy->count; i++)
        values[i] = (CufjitValue){copy->fixed[i].place.parameter, copy->fixed[i].bits};
    CufjitSpecialization wanted = {.version = CUFJIT_SPECIALIZE_VERSION,
                                   .is_linked = kernel->image->import_count > 0,
                                   .bitcode = kernel->image->bitcode,
                                   .entry = kernel->ptx_entries[launch->variant],
                                   .value_count = copy->count,
                                   .values = values};
    if (copy->block)
        memcpy(wanted.block, launch->block, sizeof wanted.block);
    return cufrt_specialized_ptx(&wanted, ptx, was_cached);
}

static Status load(int device, const Launch *launch, Copy *copy, const char *ptx) {
    DriverFunction function;
    TRY(cufrt_load_copy(device, launch->kernel, launch->variant, ptx, &function));
    TRY(cufrt_driver.cuFuncGetAttribute(&copy->most_threads, KERNEL_MOST_THREADS, function));
    copy->function = function;
    return STATUS_OK;
}

static const CufParameter *parameter_at(const CufKernel *kernel, int offset) {
    const CufParameter *parameter = kernel->parameters;
    while (parameter + 1 < kernel->parameters + kernel->parameter_count &&
           parameter[1].offset <= offset)
        parameter++;
    return parameter;
}

static void log_copy(const Launch *launch, const Copy *copy, const char *outcome) {
    flockfile(stderr);
    fprintf(stderr, "cuf: kernel '%s'", launch->kernel->name);
    for (int i = 0; i < copy->count; i++) {
        const CufFixable *place = &copy->fixed[i].place;
        const CufParameter *parameter = parameter_at(launch->kernel, place->offset);
        unsigned spare = 64 - (8 * place->size);
        if (parameter->form == CUF_FORM_VALUE) // NOLINTNEXTLINE(hicpp-signed-bitwise): for its sign
            fprintf(stderr, " %s=%" PRId64, parameter->name,
                    (int64_t)(copy->fixed[i].bits << spare) >> spare);
    }
    if (copy->block)
        fprintf(stderr, " block=%dx%dx%d", launch->block[0], launch->block[1], launch->block[2]);
    fprintf(stderr, ": %s\n", outcome);
    funlockfile(stderr);
}

static Copy *describe_copy(const CufKernel *kernel, const uint64_t *values, const bool *varies) {
    int count = kernel->fixable_count;
    Copy *copy = calloc(1, sizeof *copy + (count * sizeof *copy->fixed));
    if (!copy)
        return NULL;
    for (int i = 0; i < count; i++)
        if (!varies[i])
            copy->fixed[copy->count++] = (struct Fixed){kernel->fixables[i], values[i]};
    copy->block = varies[count] ? 0 : values[count];
    return copy;
}

static void build(int device, const Launch *launch, Copy *copy) {
    char *ptx = NULL;
    bool was_cached = false;
    Status status = cufrt_find_jit(launch->kernel->image->bitcode)
                        ? compile(launch, copy, &ptx, &was_cached)
                        : cufrt_explain(STATUS_NOT_SUPPORTED, "libcufjit.so was not found");
    status = status ?: load(device, launch, copy, ptx);
    free(ptx);
    if (cufrt_jit_is_logging()) {
        const char *success = was_cached ? "from the cache" : "compiled";
        log_copy(launch, copy, status ? cufrt_detail(status) : success);
    }
    cufrt_forget_detail();
}

// A graph repeats its launches without us.
static bool is_captured(Stream stream) {
    unsigned state;
    return !cufrt_driver.cuStreamIsCapturing(stream, &state) && state != CAPTURE_NONE;
}

// Returns false if there are to be no more copies.
static bool consider(int device, const Launch *launch, OnDevice *own) {
    enum { USUAL_LAUNCHES = 2, MOST_LAUNCHES = 1000000 };
    const CufKernel *kernel = launch->kernel;
    Copies *copies = &own->variants[launch->variant];
    Stability *stability = &copies->stability;
    int launches = cufrt_setting("CUF_SPECIALIZE", 0, MOST_LAUNCHES, USUAL_LAUNCHES);
    int count = kernel->fixable_count;
    if (!launches || (!stability->width && !cufrt_start_stability(stability, count + 1)))
        return false;
    uint64_t values[count + 1];
    for (int i = 0; i < count; i++)
        values[i] = bits_at(launch, &kernel->fixables[i]);
    values[count] = block_of(launch);
    if (cufrt_observe(stability, values) < launches && !is_captured(launch->stream))
        return true;

    Copy *copy = describe_copy(kernel, values, stability->varies);
    if (!copy)
        return false;
    if (copy->count || copy->block)
        build(device, launch, copy);
    copies->items[copies->count] = copy;
    return ++copies->count < MOST_COPIES && copy->function;
}

void cufrt_specialize(int device, const Launch *launch, DriverFunction *function) {
    Specialized *specialized = __atomic_load_n(&launch->kernel->copies, __ATOMIC_ACQUIRE);
    OnDevice *own = specialized ? specialized->devices[device] : NULL;
    if (own && choose(&own->variants[launch->variant], launch, function))
        return;
    pthread_mutex_lock(&lock);
    own = provide(device, launch->kernel);
    Copies *copies = own ? &own->variants[launch->variant] : NULL;
    if (copies && !choose(copies, launch, function)) {
        copies->closed = !consider(device, launch, own);
        choose(copies, launch, function);
    }
    pthread_mutex_unlock(&lock);
}

// ---- Forgetting ----

static void forget(Specialized *specialized, int device) {
    OnDevice *own = atomic_exchange(&specialized->devices[device], NULL);
    for (int variant = 0; own && variant < CUF_VARIANT_COUNT; variant++) {
        Copies *copies = &own->variants[variant];
        for (int i = 0; i < copies->count; i++)
            free(copies->items[i]);
        cufrt_end_stability(&copies->stability);
    }
    free(own);
}

void cufrt_forget_copies_on(int device) {
    pthread_mutex_lock(&lock);
    for (Specialized *each = all_specialized; each; each = each->next)
        forget(each, device);
    pthread_mutex_unlock(&lock);
}

void cufrt_forget_copies_of(const CufImage *image) {
    pthread_mutex_lock(&lock);
    for (Specialized **link = &all_specialized, *each; (each = *link);) {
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
