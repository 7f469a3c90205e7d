// A short PTX text is assembled whole. A long one is cut into parts, which can be assembled at
// once, and the object gets only the usual variants: the driver compiles any other that runs. The
// parts depend on the text alone, so the object is the same on any number of cores.
#include "driver/compile/ptxas.h"

#include "driver/command/files.h"
#include "driver/command/outputs.h"
#include "driver/command/report.h"
#include "driver/command/toolkit.h"
#include "driver/command/workspace.h"
#include "frontend/support/diagnostics.h"
#include "frontend/support/work/tasks.h"
#include "rt/cuda/code/ptx_index.h"
#include "rt/cuda/code/ptx_target.h"
#include "rt/cuda/driver.h"

#include <stdlib.h>
#include <string.h>

enum { REPORTED_ARCHITECTURE = 90 }; // when the command line names none

static const char *find_ptxas(const Request *request) {
    const char *chosen = getenv("CUF_PTXAS");
    return chosen && *chosen ? if_executable(chosen) : toolkit_program(request, "ptxas");
}

static bool reports(const Request *request) {
    return request->ptx_info || request->options.report_loops;
}

// A program that is run once is quicker to leave to the driver, which compiles only what runs.
static bool serves_present_gpus(const Request *request) {
    return !request->architectures.count && request->goal != GOAL_RUN;
}

typedef struct Part {
    int number; // 0 for the whole text
    bool is_embedded, calls_other_images;
    StringList names; // of its entries and variables
    size_t length;    // of the entries
} Part;

// Of ptxas, on one part for one GPU.
typedef struct Run {
    const Part *part;
    int architecture;
    const char *log;
    Buffer cubin;
    bool is_done;
} Run;

typedef struct Job {
    const Request *request;
    Context *context;
    Assembly *assembly;
    const char *ptxas, *stem;
    const PtxIndex *index;
    VEC(int) architectures;
    bool embeds;
    VEC(Part) parts;
    VEC(Run) runs;
} Job;

// ---- What to assemble ----

static void add_architecture(Job *job, int architecture) {
    VEC_EACH (earlier, job->architectures)
        if (*earlier == architecture)
            return;
    VEC_PUSH(&job->context->arena, &job->architectures, architecture);
}

// The driver starts threads, which must leave the signals to ours.
static void add_present_gpus(Job *job) {
    BackendFacts facts;
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    int count = cufrt_open_driver(&facts) ? 0 : facts.device_count;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    for (int device = 0, major, minor; device < count; device++)
        if (cufrt_read_capability(device, &major, &minor) &&
            (10 * major) + minor >= job->assembly->architecture)
            add_architecture(job, (10 * major) + minor);
}

static void choose_architectures(Job *job) {
    VEC_EACH (architecture, job->request->architectures)
        add_architecture(job, *architecture);
    if (serves_present_gpus(job->request))
        add_present_gpus(job);
    job->embeds = job->architectures.count;
    int oldest = job->assembly->architecture;
    if (!job->embeds && reports(job->request))
        add_architecture(job, oldest > REPORTED_ARCHITECTURE ? oldest : REPORTED_ARCHITECTURE);
}

// Returns the number of the part that takes it.
static int add_entry(Job *job, const char *entry, bool is_embedded, bool calls_other_images) {
    Arena *arena = &job->context->arena;
    Part *part = NULL;
    VEC_EACH (open, job->parts)
        if (open->is_embedded == is_embedded && open->calls_other_images == calls_other_images &&
            open->length < PTX_SHORT_BYTES)
            part = open;
    if (!part) {
        Part next = {job->parts.count + 1, is_embedded, calls_other_images, {0}, 0};
        VEC_PUSH(arena, &job->parts, next);
        part = &VEC_LAST(job->parts);
        VEC_EACH (variable, job->assembly->variables)
            VEC_PUSH(arena, &part->names, *variable);
    }
    VEC_PUSH(arena, &part->names, entry);
    part->length += cufrt_entry_length(job->index, entry);
    return part->number;
}

// A kernel that calls another object is linked when the program runs. One that polls needs the rest
// of its file loaded with it.
static void choose_parts(Job *job) {
    bool calls = job->assembly->calls_other_images;
    if (!cufrt_can_cut_ptx(job->index) || strstr(job->assembly->ptx, CUF_POLL_MARK) ||
        (!calls && cufrt_ptx_length(job->index) <= PTX_SHORT_BYTES)) {
        Part whole = {.is_embedded = job->embeds && !calls, .calls_other_images = calls};
        if (whole.is_embedded || reports(job->request))
            VEC_PUSH(&job->context->arena, &job->parts, whole);
        return;
    }
    VEC_EACH (kernel, job->assembly->kernels)
        if (job->embeds && !kernel->calls_other_images)
            kernel->part = add_entry(job, kernel->usual, true, false);
    if (!reports(job->request))
        return;
    VEC_EACH (kernel, job->assembly->kernels) {
        if (!kernel->part)
            add_entry(job, kernel->usual, false, kernel->calls_other_images);
        if (kernel->general)
            add_entry(job, kernel->general, false, kernel->calls_other_images);
    }
}

// ---- Running ptxas ----

static bool write_input(Arena *arena, const Job *job, const Run *run, const char *path) {
    const StringList *names = &run->part->names;
    char *cut = NULL;
    if (run->part->number && !cufrt_cut_ptx(&job->index, 1, names->items, names->count, &cut))
        return report_error("out of memory");
    char *text = cufrt_ptx_for_gpu(cut ? cut : job->assembly->ptx, run->architecture);
    free(cut);
    if (!text)
        return report_error("out of memory");
    Buffer ptx = {.arena = arena};
    buffer_add_text(&ptx, text);
    free(text);
    return workspace_write(path, &ptx);
}

static bool run_ptxas(Context *context, int index, void *state) {
    const Job *job = state;
    Run *run = &job->runs.items[index];
    Arena *arena = run->cubin.arena = &context->arena;
    const char *input = arena_format(arena, "%s/device%d.ptx", workspace_folder(), index);
    const char *output = arena_format(arena, "%s/device%d.cubin", workspace_folder(), index);
    const char *words[] = {job->ptxas, "-v", arena_format(arena, "-arch=sm_%d", run->architecture),
                           input,      "-o", output,
                           NULL,       NULL};
    int count = COUNT_OF(words) - 2;
    if (run->part->calls_other_images)
        words[count++] = "--compile-only";
    const Options *options = &context->options;
    if (options->debug)
        words[count++] = debug_keeps_variables(options) ? "-g" : "-lineinfo";
    if (!write_input(arena, job, run, input))
        return false;
    Buffer log = {.arena = arena};
    run->is_done = workspace_run_in_task(context, (StringList){words, count, count}, &log) &&
                   file_read(output, &run->cubin);
    run->log = buffer_text(&log);
    return !workspace_lost_a_tool();
}

// ---- Its results ----

static bool keep(const Job *job, const char *suffix, const Buffer *contents) {
    return !job->request->keep_device_code ||
           outputs_add(arena_format(&job->context->arena, "%s.%s", job->stem, suffix), contents,
                       0666);
}

// Each release of ptxas knows only some of the architectures.
static void warn_of_failure(const Job *job, const Run *run) {
    const char *said = run->log;
    bool is_asked_for = job->request->architectures.count || reports(job->request);
    if (job->request->ptx_info || (is_asked_for && !strstr(said, "'gpu-name'")))
        diag_warning(job->context, NOWHERE, "ptxas gave no machine code for cc%d: %.*s",
                     run->architecture, (int)strcspn(said, "\n"), said);
}

static bool take_code(const Job *job, const Run *run) {
    Arena *arena = &job->context->arena;
    int part = run->part->number;
    VEC_PUSH(arena, &job->assembly->codes,
             (MachineCode){run->architecture, part,
                           run->part->is_embedded ? run->cubin : (Buffer){0},
                           reports(job->request) ? run->log : NULL});
    const char *number = part > 1 ? arena_format(arena, "%d.", part) : "";
    return keep(job, arena_format(arena, "%ssm_%d.cubin", number, run->architecture), &run->cubin);
}

static bool take_results(const Job *job) {
    int warned_of = 0;
    VEC_EACH (run, job->runs) {
        if (run->is_done && !take_code(job, run))
            return false;
        if (!run->is_done && warned_of != run->architecture) {
            warn_of_failure(job, run);
            warned_of = run->architecture;
        }
    }
    return true;
}

static bool assemble(Job *job) {
    PtxIndex *index = cufrt_index_ptx(job->assembly->ptx);
    if (!index)
        return report_error("out of memory");
    job->index = index;
    choose_parts(job);
    VEC_EACH (architecture, job->architectures)
        VEC_EACH (part, job->parts)
            VEC_PUSH(&job->context->arena, &job->runs,
                     (Run){.part = part, .architecture = *architecture});
    bool is_done = tasks_run(job->context, job->runs.count, run_ptxas, job) && take_results(job);
    free(index);
    return is_done;
}

bool ptxas_assemble(const Request *request, Context *context, const char *source,
                    Assembly *assembly) {
    Arena *arena = &context->arena;
    Job job = {.request = request,
               .context = context,
               .assembly = assembly,
               .ptxas = find_ptxas(request),
               .stem = path_stem(arena, source)};
    Buffer ptx = {.data = (char *)assembly->ptx, .length = strlen(assembly->ptx)};
    if (!keep(&job, "ptx", &ptx))
        return false;
    if (!job.ptxas && request->ptx_info) {
        diag_warning(context, NOWHERE, "'ptxinfo' needs ptxas, which was not found");
        diag_note(context, NOWHERE, "install the CUDA toolkit, or set CUF_PTXAS to its path");
    }
    if (job.ptxas)
        choose_architectures(&job);
    return !job.architectures.count || assemble(&job);
}
