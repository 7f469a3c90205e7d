// Takes a program's sources through the driver's pipeline, or finds the result in the disk cache.
#include "driver/jit/jit_parts.h"

#include "driver/libdevice.h"
#include "driver/pipeline.h"
#include "frontend/ast/constant.h"
#include "frontend/parse/parse.h"
#include "frontend/support/diagnostics.h"
#include "rt/core/devices.h"
#include "rt/core/own_thread.h"
#include "rt/cuda/jit/jit_cache.h"

#include <ctype.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { STACK_BYTES = 256 << 20 }; // for the deepest tree; only what is touched costs memory

// ---- The installation ----

static struct {
    Arena arena;
    const char *modules, *libdevice;
    Digest identity; // of all that decides a result but the program
} installation;

static Digest digest_text(Digest digest, const char *text) {
    return cufrt_digest(digest, text, strlen(text) + 1);
}

static Digest digest_file(Digest digest, const char *path) {
    struct stat status;
    if (!path || stat(path, &status) != 0)
        return digest;
    const int64_t facts[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    return cufrt_digest(digest_text(digest, path), facts, sizeof facts);
}

// At load time, since the loader's name for the library may be relative to the working folder.
__attribute__((constructor)) static void find_library(void) {
    cufrt_host_report = jit_note_report;
    Dl_info self;
    char *path = dladdr(&installation, &self) ? realpath(self.dli_fname, NULL) : NULL;
    Arena *arena = &installation.arena;
    const char *own = arena_format(arena, "%.*s/cuf-llvm",
                                   path ? (int)(strrchr(path, '/') - path) : 0, path ? path : "");
    installation.modules = arena_format(arena, "%s/modules", own);
    installation.libdevice = libdevice_find(arena, own);
    installation.identity =
        digest_file(digest_file(cufrt_empty_digest(), path), installation.libdevice);
    free(path);
}

// ---- The pipeline ----

static Options options_of(const CufjitProgram *program, Arena *arena) {
    Options options = program->options;
    options.libdevice = installation.libdevice;
    options.macros = options.include_paths = (StringList){0};
    VEC_PUSH(arena, &options.macros, "_CUDA=1");
    VEC_PUSH(arena, &options.macros, "__CUF_LLVM__=1");
    VEC_EACH (macro, program->options.macros)
        VEC_PUSH(arena, &options.macros, *macro);
    VEC_EACH (folder, program->options.include_paths)
        VEC_PUSH(arena, &options.include_paths, *folder);
    VEC_PUSH(arena, &options.include_paths, installation.modules);
    return options;
}

static StatementTextList read_sources(Context *context, const CufjitProgram *program) {
    StatementTextList all = {0};
    VEC_EACH (source, program->sources) {
        const char *suffix = strrchr(source->name, '.');
        suffix = suffix ? suffix + 1 : "";
        context->options.preprocess =
            program->options.preprocess || isupper((unsigned char)*suffix);
        context->options.fixed_form =
            strcasecmp(suffix, "f") == 0 || strcasecmp(suffix, "for") == 0;
        StatementTextList texts = prescan_file(
            context, source_from_text(&context->arena, source->name, source->text, source->length));
        VEC_EACH (text, texts)
            VEC_PUSH(&context->arena, &all, *text);
    }
    return all;
}

static void apply_fix(Context *context, const Program *checked, const Fix *fix) {
    const Procedure *found = NULL;
    int kernels = 0;
    VEC_EACH (kernel, checked->kernels) {
        const char *name = jit_full_name(context, (*kernel)->symbol);
        if (!jit_name_matches(name, fix->kernel))
            continue;
        found = *kernel;
        bool is_whole_name = strcasecmp(name, fix->kernel) == 0;
        kernels = is_whole_name ? 1 : kernels + 1;
        if (is_whole_name)
            break;
    }
    Symbol *argument = NULL;
    if (found)
        VEC_EACH (dummy, found->dummies)
            argument = *dummy && strcasecmp((*dummy)->name, fix->argument) == 0 ? *dummy : argument;
    if (kernels != 1 || !argument) {
        diag_error(context, NOWHERE, "no single kernel '%s' has an argument '%s' to fix",
                   fix->kernel, fix->argument);
        return;
    }
    Type type = argument->type;
    bool is_whole = type.category == TYPE_INTEGER || type.category == TYPE_LOGICAL;
    bool fits = fix->is_real
                    ? type.category == TYPE_REAL
                    : is_whole && (type.kind >= 8 ||
                                   (fix->integer >> ((8 * type.kind) - 1)) == (fix->integer >> 63));
    if (!SYMBOL_HAS(argument, VALUE) || SYMBOL_HAS(argument, OPTIONAL) || !fits) {
        diag_error(context, argument->location,
                   "'%s' cannot be fixed: it must have VALUE, not be optional, and have a type "
                   "that holds the value",
                   argument->name);
        return;
    }
    Constant *value = constant_new(context, type, 0, NULL);
    if (fix->is_real)
        value->elements[0].number.re = real_round(fix->real, type.kind);
    else if (type.category == TYPE_LOGICAL)
        value->elements[0].logical = fix->integer != 0;
    else
        value->elements[0].integer = fix->integer;
    argument->fixed_value = value;
}

// Host code is not compiled, so nothing could launch a loop kernel, or call from another object.
static void drop_host_parts(Program *checked) {
    ProcedureList *lists[] = {&checked->kernels, &checked->device_procedures};
    for (int i = 0; i < COUNT_OF(lists); i++) {
        int kept = 0;
        VEC_EACH (procedure, *lists[i])
            if (!(*procedure)->loop)
                lists[i]->items[kept++] = *procedure;
        lists[i]->count = kept;
    }
    checked->exported.count = 0;
}

typedef struct Run {
    const CufjitProgram *program;
    CompileJob *job;
    void *state;
    Context context;
    bool succeeded, finished;
} Run;

static _Noreturn void give_up(void) {
    pthread_exit(NULL);
}

static void run(void *state) {
    Run *run = state;
    Context *context = &run->context;
    context->arena.when_exhausted = give_up;
    context->options = options_of(run->program, &context->arena);
    Program *checked = pipeline_check_statements(context, read_sources(context, run->program));
    if (checked) {
        drop_host_parts(checked);
        VEC_EACH (fix, run->program->fixes)
            apply_fix(context, checked, fix);
    }
    run->succeeded = checked && !context->error_count && run->job(context, checked, run->state);
    context->arena.when_exhausted = NULL;
    run->finished = true;
}

static void keep_messages(Context *context, CufjitProgram *program) {
    Arena *arena = &program->arena;
    Buffer log = {.arena = arena};
    diag_render(context, &log);
    program->log = buffer_text(&log);
    VEC_EACH (message, context->diagnostics) {
        Location at = message->location;
        VEC_PUSH(arena, &program->diagnostics,
                 (CufjitDiagnostic){(CufjitSeverity)message->severity,
                                    at.file ? arena_format(arena, "%s", at.file->path) : NULL,
                                    at.line, at.column,
                                    arena_format(arena, "%s", message->message)});
    }
}

CufjitStatus jit_run_compiler(const CufjitProgram *program, CompileJob *job, void *state,
                              CufjitProgram *keeps_messages) {
    Run work = {.program = program, .job = job, .state = state};
    cufrt_run_on_own_thread(run, &work, STACK_BYTES);

    CufjitStatus status =
        work.finished ? CUFJIT_OK : jit_fail(CUFJIT_ERROR_MEMORY, "cannot compile: out of memory");
    if (work.finished && keeps_messages)
        keep_messages(&work.context, keeps_messages);
    if (work.finished && !work.succeeded) {
        Buffer log = {.arena = &work.context.arena};
        diag_render(&work.context, &log);
        status = jit_fail(CUFJIT_ERROR_COMPILE, "%s", buffer_text(&log));
    }
    arena_release(&work.context.arena);
    return status;
}

// ---- The cache ----

static Digest key_of(const CufjitProgram *program) {
    const Options *options = &program->options;
    const int64_t numbers[] = {options->preprocess,          options->optimization,
                               options->gpu_architecture,    options->macros.count,
                               options->include_paths.count, program->fixes.count};
    Digest key =
        cufrt_digest(digest_text(installation.identity, "catalogue"), numbers, sizeof numbers);
    VEC_EACH (macro, options->macros)
        key = digest_text(key, *macro);
    VEC_EACH (folder, options->include_paths)
        key = digest_text(key, *folder);
    VEC_EACH (fix, program->fixes) {
        key = digest_text(digest_text(digest_text(key, fix->kernel), fix->argument),
                          fix->is_real ? "real" : "integer");
        key = cufrt_digest(cufrt_digest(key, &fix->integer, sizeof fix->integer), &fix->real,
                           sizeof fix->real);
    }
    VEC_EACH (source, program->sources)
        key = cufrt_digest(
            digest_text(cufrt_digest(key, &source->length, sizeof source->length), source->name),
            source->text, source->length);
    return key;
}

static bool has_other_inputs(const Context *context) {
    VEC_EACH (path, context->input_paths)
        if (strncmp(*path, installation.modules, strlen(installation.modules)) != 0)
            return true;
    return false;
}

static bool catalogue(Context *context, Program *checked, void *state) {
    CufjitProgram *program = state;
    Buffer text = {.arena = &context->arena};
    if (!jit_write_catalogue(context, checked, &text))
        return false;
    if (has_other_inputs(context))
        program->catalogue = arena_copy(&program->arena, text.data, text.length);
    // The key says nothing of other inputs or the time, and a hit gives no warnings.
    if (!program->skips_cache && !program->catalogue && !context->read_clock &&
        !context->diagnostics.count)
        cufrt_cache_write(key_of(program), buffer_text(&text));
    return jit_read_catalogue(program, buffer_text(&text));
}

CufjitStatus cufjit_compile(CufjitProgram *program) {
    if (!program || program->has_run || !program->sources.count)
        return jit_fail(CUFJIT_ERROR_ARGUMENT, "the program %s",
                        program && program->has_run ? "has been compiled already"
                                                    : "has no source");
    program->has_run = true;
    char *cached = program->skips_cache ? NULL : cufrt_cache_read(key_of(program));
    bool found = cached && jit_read_catalogue(program, cached);
    free(cached);
    return found ? CUFJIT_OK : jit_run_compiler(program, catalogue, program, program);
}
