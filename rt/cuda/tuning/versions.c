#include "rt/cuda/tuning/versions.h"

#include "rt/core/threads.h"
#include "rt/cuda/jit/jit_cache.h"
#include "rt/cuda/modules.h"
#include "rt/cuda/tuning/budget.h"
#include "rt/cuda/tuning/choices.h"
#include "rt/cuda/tuning/idleness.h"
#include "rt/launch/coarsening.h"
#include "rt/launch/linking.h"
#include "rt/launch/schedules.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MILLISECOND = 1000 * 1000,
    QUICK_LOAD = 25 * MILLISECOND, // any from the driver's cache
};

static Copy *to_load; // those that have a version with a compilation
static bool has_driver_forgotten;

// ---- The log ----

static const CufParameter *parameter_at(const CufKernel *kernel, int offset) {
    const CufParameter *parameter = kernel->parameters;
    while (parameter + 1 < kernel->parameters + kernel->parameter_count &&
           parameter[1].offset <= offset)
        parameter++;
    return parameter;
}

static int32_t extent_of(const Copy *copy, unsigned axis) {
    return (int32_t)(copy->block >> (16 * axis) & UINT16_MAX);
}

PRINTF_LIKE(3)
static void log_version(const Copy *copy, const Version *version, const char *format, ...) {
    if (!cufrt_jit_is_logging())
        return;
    flockfile(stderr);
    fprintf(stderr, "cuf: kernel '%s'", copy->kernel->name);
    for (int i = 0; i < copy->count; i++) {
        const CufFixable *place = &copy->fixed[i].place;
        const CufParameter *parameter = parameter_at(copy->kernel, place->offset);
        unsigned spare = 64 - (8 * place->size);
        if (parameter->form == CUF_FORM_VALUE) // NOLINTNEXTLINE(hicpp-signed-bitwise): for its sign
            fprintf(stderr, " %s=%" PRId64, parameter->name,
                    (int64_t)(copy->fixed[i].bits << spare) >> spare);
    }
    if (copy->total > copy->count)
        fprintf(stderr, " guesses=%d", copy->total - copy->count);
    if (copy->block)
        fprintf(stderr, " block=%dx%dx%d", extent_of(copy, 0), extent_of(copy, 1),
                extent_of(copy, 2));
    if (version->registers)
        fprintf(stderr, " registers=%d", version->registers);
    if (version->factor)
        fprintf(stderr, " factor=%d", version->factor);
    fputs(": ", stderr);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    funlockfile(stderr);
}

// ---- Compiling ----

static Version *add_version(Copy *copy, int registers, int factor) {
    Version *version = &copy->versions[copy->version_count++];
    version->registers = registers;
    version->factor = factor;
    Compilation *compilation = cufrt_new_compilation(copy->kernel, copy->variant, copy->total);
    if (!(version->compilation = compilation))
        return version;
    compilation->registers = registers;
    compilation->wanted.settings.factor = factor;
    for (int i = 0; i < copy->count; i++)
        compilation->values[i] = (CufjitValue){copy->fixed[i].place.parameter, copy->fixed[i].bits};
    for (int i = copy->count; i < copy->total; i++)
        compilation->values[i] = (CufjitValue){
            copy->kernel->fixable_count - copy->fixed[i].index - 1, copy->fixed[i].bits};
    for (int axis = 0; axis < 3; axis++)
        compilation->wanted.settings.block[axis] = extent_of(copy, axis);
    return version;
}

static Copy **link_to(const Copy *copy) {
    Copy **link = &to_load;
    while (*link && *link != copy)
        link = &(*link)->next_to_load;
    return link;
}

// Only a context can link, and the compiler's process has none.
static void compile_later(Copy *copy, Version *version, int64_t priority) {
    if (!version->compilation)
        return;
    int major, minor;
    if (!copy->kernel->image->import_count && cufrt_read_capability(copy->device, &major, &minor))
        version->compilation->architecture = (10 * major) + minor;
    version->compilation->priority = priority;
    cufrt_compile_later(version->compilation);
    *link_to(copy) = copy;
}

// ---- Loading ----

// A launch that the ordinary kernel has too few registers for must fail as it would have.
static Status load_text(const Copy *copy, Version *version, const char *ptx) {
    DriverFunction ordinary, function;
    int own_most, ordinary_most;
    TRY(cufrt_find_function(copy->device, copy->kernel, copy->variant, &ordinary));
    TRY(cufrt_load_copy(copy->device, copy->kernel, copy->variant, ptx, &function));
    TRY(cufrt_driver.cuFuncGetAttribute(&own_most, KERNEL_MOST_THREADS, function));
    TRY(cufrt_driver.cuFuncGetAttribute(&ordinary_most, KERNEL_MOST_THREADS, ordinary));
    version->most_threads = own_most < ordinary_most ? own_most : ordinary_most;
    version->function = function;
    return STATUS_OK;
}

// Its compilation is done. Returns the nanoseconds that this took.
static int64_t load(Copy *copy, Version *version) {
    int64_t start = cufrt_nanoseconds();
    Compilation *compilation = version->compilation;
    Status status = compilation->ptx ? load_text(copy, version, compilation->ptx)
                                     : cufrt_explain(STATUS_NOT_SUPPORTED, "%s",
                                                     compilation->cause ?: "out of memory");
    bool is_new = !compilation->was_cached || (version->registers && !version->is_trusted);
    const char *success = is_new ? "compiled" : "from the cache";
    log_version(copy, version, "%s", status ? cufrt_detail(status) : success);
    cufrt_forget_detail();
    cufrt_free_compilation(compilation);
    version->compilation = NULL;
    if (version->is_trusted && version->function)
        copy->best = version;
    return cufrt_nanoseconds() - start;
}

static int64_t expected_load(const Copy *copy, const Compilation *compilation) {
    if (compilation->load_nanoseconds || !compilation->ptx)
        return compilation->load_nanoseconds;
    size_t bytes = strlen(compilation->ptx);
    const Linked *linked;
    for (int i = 1; !cufrt_linked_images(copy->kernel->image, &linked) && i < linked->count; i++)
        bytes += linked->images[i]->ptx ? strlen(linked->images[i]->ptx) : 0;
    return (int64_t)bytes * COMPILE_NANOSECONDS;
}

// Returns whether any is left.
static bool load_compiled(Copy *copy, const Launch **launch) {
    bool is_left = false;
    for (Version *each = copy->versions; each < copy->versions + copy->version_count; each++) {
        if (each->compilation && each->compilation->is_done) {
            if (!each->compiled_at) {
                each->compiled_at = cufrt_nanoseconds();
                each->load_nanoseconds = expected_load(copy, each->compilation);
            }
            if (!each->compilation->ptx) {
                load(copy, each);
            } else if (cufrt_can_afford(each->load_nanoseconds) &&
                       (!*launch || cufrt_await_device(copy->device, *launch,
                                                       cufrt_nanoseconds() - each->compiled_at))) {
                cufrt_charge(load(copy, each));
                *launch = NULL;
            }
        }
        is_left |= each->compilation != NULL;
    }
    return is_left;
}

static void stop_loading(Copy **link) {
    Copy *copy = *link;
    *link = copy->next_to_load;
    copy->next_to_load = NULL;
}

void cufrt_load_versions(int device, const Launch *launch) {
    for (Copy **link = &to_load, *copy; (copy = *link);)
        if (copy->device != device || load_compiled(copy, &launch))
            link = &copy->next_to_load;
        else
            stop_loading(link);
}

// ---- Starting a copy ----

static Version *add_trusted_version(Copy *copy, int registers, int factor) {
    Version *version = add_version(copy, registers, factor);
    version->is_trusted = true;
    copy->judged_count = 1;
    return version;
}

static int forced_registers(const Copy *copy) {
    return copy->kernel->flags & CUF_KERNEL_LIMITS_REGISTERS ? 0
                                                             : (int)cufrt_forced("registers", 0);
}

static int forced_factor(const Copy *copy) {
    return cufrt_factor_of(copy->kernel) ? (int)cufrt_forced("factor", 0) : 0;
}

void cufrt_make_copy_now(Copy *copy) {
    Version *version = add_trusted_version(copy, forced_registers(copy), forced_factor(copy));
    if (!version->compilation)
        return;
    cufrt_compile_now(version->compilation);
    load(copy, version);
}

void cufrt_make_copy_later(Copy *copy, int64_t priority) {
    compile_later(copy, add_version(copy, forced_registers(copy), forced_factor(copy)), priority);
}

// If one load is slow, the driver's cache has lost them, and the rest are compiled again.
void cufrt_restore_copy(Copy *copy, Verdict verdict) {
    copy->is_settled = verdict.is_final || !verdict.has_won;
    if (!verdict.has_won)
        return;
    Version *version = add_trusted_version(copy, (int)verdict.registers, (int)verdict.factor);
    version->load_nanoseconds = (int64_t)verdict.load_nanoseconds;
    if (version->compilation && version->load_nanoseconds < QUICK_LOAD && !has_driver_forgotten &&
        cufrt_can_await_device() && cufrt_find_compiled(version->compilation))
        has_driver_forgotten = load(copy, version) > QUICK_LOAD;
    else
        compile_later(copy, version, INT64_MAX);
}

// ---- Judging ----

static void remember(const Copy *copy) {
    enum { FIRST_VALUE = sizeof(Verdict) / sizeof(uint64_t) };
    const Version *best = copy->best;
    Verdict verdict = {copy->is_settled,
                       best != NULL,
                       best ? best->registers : 0,
                       best ? best->factor : 0,
                       best ? best->load_nanoseconds : 0,
                       copy->block};
    uint64_t numbers[FIRST_VALUE + (2 * copy->total)];
    memcpy(numbers, &verdict, sizeof verdict);
    for (int i = 0; i < copy->total; i++) {
        numbers[FIRST_VALUE + (2 * i)] = copy->fixed[i].index;
        numbers[FIRST_VALUE + (2 * i) + 1] = copy->fixed[i].bits;
    }
    cufrt_remember(
        (Subject){copy->device, copy->kernel, copy->variant, cufrt_kind_of_verdict(copy->is_eager)},
        numbers, FIRST_VALUE + (2 * copy->total));
}

// They follow the first versions of other kernels, which usually gain more.
static void add_rivals(Copy *copy, const Launch *launch, int64_t priority) {
    enum { LEAST_FACTOR = 2, MOST_FACTOR = 8 };
    copy->has_rivals = true;
    int usual = cufrt_factor_of(copy->kernel), factors[MOST_FACTORS] = {usual / 2, 2 * usual};
    for (const int *each = factors; each < factors + MOST_FACTORS; each++)
        if (*each >= LEAST_FACTOR && *each <= MOST_FACTOR && cufrt_suits_factor(launch, *each))
            compile_later(copy, add_version(copy, 0, *each), priority / 4);
    if (copy->kernel->flags & CUF_KERNEL_LIMITS_REGISTERS)
        return;
    int limits[MOST_REGISTER_LIMITS];
    int count =
        cufrt_choose_register_limits(copy->device, copy->versions[0].function, launch, limits);
    for (int i = 0; i < count; i++)
        compile_later(copy, add_version(copy, limits[i], 0), priority / 4);
}

static void judge(Copy *copy, const Version *version, Side winner) {
    const struct Record *records = copy->duel.records;
    if (records[CHALLENGER].timed)
        log_version(copy, version, "%s, at %d%% of the time",
                    winner == CHALLENGER ? "kept" : "dropped", cufrt_percentage(&copy->duel));
    cufrt_restart_duel(&copy->duel);
    copy->judged_count++;
    if (winner != CHALLENGER)
        return;
    copy->best = version;
    if (copy->judged_count == 1 && copy->version_count > 1) // in case the run ends first
        remember(copy);
}

bool cufrt_improve_copy(Copy *copy, const Launch *launch, int64_t priority, Trial *trial,
                        const Version **challenger) {
    copy->pace = copy->pace ?: trial->pace;
    if (copy->is_settled || copy->pace != trial->pace)
        return false;
    if (copy->versions[0].compilation)
        return true;
    if (copy->versions[0].function && !copy->has_rivals)
        add_rivals(copy, launch, priority);
    while (copy->judged_count < copy->version_count) {
        const Version *version = &copy->versions[copy->judged_count];
        if (version->compilation)
            return true;
        Side winner = cufrt_suits(version, launch) ? cufrt_winner(&copy->duel) : INCUMBENT;
        if (winner == NEITHER) {
            trial->side = cufrt_next_side(&copy->duel);
            trial->duel = trial->side == NEITHER ? NULL : &copy->duel;
            *challenger = trial->side == CHALLENGER ? version : NULL;
            return true;
        }
        judge(copy, version, winner);
    }
    copy->is_settled = true;
    if (copy->versions[0].function) // a later run may have the library
        remember(copy);
    return false;
}

void cufrt_retire_copy(Copy *copy) {
    copy->is_retired = true;
    if (*link_to(copy))
        stop_loading(link_to(copy));
    for (Version *each = copy->versions; each < copy->versions + copy->version_count; each++) {
        cufrt_free_compilation(each->compilation);
        each->compilation = NULL;
    }
}
