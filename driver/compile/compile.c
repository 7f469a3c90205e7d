#include "driver/compile/compile.h"

#include "driver/command/config.h"
#include "driver/command/files.h"
#include "driver/command/outputs.h"
#include "driver/command/report.h"
#include "driver/command/tools.h"
#include "driver/command/workspace.h"
#include "driver/compile/cmake.h"
#include "driver/compile/dependencies.h"
#include "driver/compile/halves.h"
#include "driver/compile/plain.h"
#include "frontend/modules/uses.h"
#include "frontend/parse/parse.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static Options options_for(const Request *request, const Input *input) {
    static const char *const predefined[] = {"_CUDA=1", "__CUDA_API_VERSION=12000",
                                             "CUDA_VERSION=12000", "__CUF_LLVM__=1",
                                             GFORTRAN_MACROS};
    Options options = request->options;
    options.preprocess = input->preprocess;
    options.gfortran_release = (int)strtol(GFORTRAN_VERSION, NULL, 10);
    options.own_modules = own_modules(request);
    options.fixed_form = input->fixed_form;
    options.include_paths = search_folders(request, input->word);
    options.macros = (StringList){0};
    options.plain = input->kind != INPUT_CUDA_FORTRAN;
    for (int i = options.plain ? 4 : 0; i < COUNT_OF(predefined);
         i++) // gfortran lacks the first four
        VEC_PUSH(request->arena, &options.macros, predefined[i]);
    if (options.openmp)
        VEC_PUSH(request->arena, &options.macros, GFORTRAN_OPENMP_MACRO);
    if (options.gfortran_openacc)
        VEC_PUSH(request->arena, &options.macros, "_OPENACC=201711");
    VEC_EACH (macro, request->options.macros)
        VEC_PUSH(request->arena, &options.macros, *macro);
    return options;
}

static void spare_inputs(const Context *context) {
    VEC_EACH (path, context->input_paths)
        outputs_spare(*path);
}

static bool compile_in_context(const Request *request, Context *context, const Input *input,
                               const char *output) {
    const SourceFile *file = source_read(&context->arena, input->word);
    if (!file)
        return report_error("cannot read '%s': %s", input->word, strerror(errno));
    if (request->goal == GOAL_TEXT) {
        Buffer text = {.arena = &context->arena};
        return pipeline_text(context, file, request->form, &text) && workspace_write(output, &text);
    }
    Program *program = pipeline_check(context, file);
    HostCode code;
    return program && halves_lower(context, program, input->word, &code) &&
           halves_compile(request, context, &code, input->word, output);
}

static bool compile_cuda_fortran(const Request *request, const Input *input, const char *output) {
    Context context = {.options = options_for(request, input)};
    bool done = compile_in_context(request, &context, input, output);
    if (done && request->no_warnings)
        context.diagnostics.count = 0;
    report_diagnostics(&context);
    spare_inputs(&context);
    arena_release(&context.arena);
    return done;
}

// Whether only our preprocessor can read the source.
static bool has_loose_directives(const Request *request, const Input *input) {
    Context context = {.options = options_for(request, input)};
    const SourceFile *file = source_read(&context.arena, input->word);
    if (file)
        preprocess_file(&context, file, &(Buffer){.arena = &context.arena});
    arena_release(&context.arena);
    return context.uses_extension;
}

static bool compile_by_kind(const Request *request, const Input *input, const char *output) {
    if (input->kind == INPUT_FORTRAN && request->goal != GOAL_TEXT)
        return plain_compile(request, options_for(request, input), input, output);
    if (input->kind == INPUT_CUDA_FORTRAN ||
        (input->kind == INPUT_FORTRAN && has_loose_directives(request, input)))
        return compile_cuda_fortran(request, input, output);
    return workspace_run(compile_plain_command(request, input, output));
}

// Only the prescanner reads the source, since gfortran may accept what our parser does not.
static bool attend_to_included_files(const Request *request, const Input *input,
                                     const char *output) {
    bool marks = request->goal == GOAL_TEXT && request->form == FORM_PREPROCESSED;
    bool may_overwrite = input->kind == INPUT_FORTRAN && request->output &&
                         strcmp(path_suffix(request->output), ".o") != 0;
    if (input->kind == INPUT_C || !(marks || may_overwrite))
        return true;
    Context context = {.options = options_for(request, input)};
    const SourceFile *file = source_read(&context.arena, input->word);
    if (file)
        prescan_file(&context, file);
    spare_inputs(&context);
    bool done = !marks || cmake_mark_included_files(&context, output);
    arena_release(&context.arena);
    return done;
}

bool compile_source(const Request *request, const Input *input, const char *output) {
    workspace_set_source(input->word);
    return compile_by_kind(request, input, output) &&
           attend_to_included_files(request, input, output);
}

typedef struct Listing {
    Arena *arena;
    ModuleNames names;
} Listing;

static void list_name(Arena *arena, StringList *list, NameRef module) {
    if (module.name)
        VEC_PUSH(arena, list, arena_format(arena, "%s", module.name));
}

static void list_use(const Use *use, void *state) {
    Listing *listing = state;
    list_name(listing->arena, &listing->names.used, use->module);
}

ModuleNames compile_list_modules(const Request *request, const Input *input) {
    if (input->kind == INPUT_C)
        return (ModuleNames){.are_known = true};
    workspace_set_source(input->word);
    Context context = {.options = options_for(request, input)};
    context.options.openmp = true; // gfortran also reads `!$ use` under -fopenmp-simd
    const SourceFile *file = source_read(&context.arena, input->word);
    StatementTextList statements = file ? prescan_file(&context, file) : (StatementTextList){0};
    SourceUnit *source =
        file && !context.error_count ? parse_statements(&context, statements) : NULL;
    Listing listing = {request->arena, {.are_known = source && !context.error_count}};
    for (int i = 0; listing.names.are_known && i < source->units.count; i++) {
        const Unit *unit = source->units.items[i];
        if (unit->kind == UNIT_MODULE || unit->kind == UNIT_SUBMODULE)
            list_name(request->arena, &listing.names.defined, unit->name);
        list_name(request->arena, &listing.names.used, unit->ancestor);
        list_name(request->arena, &listing.names.used, unit->parent);
        uses_in_unit(unit, list_use, &listing);
    }
    arena_release(&context.arena);
    return listing.names;
}

bool compile_rule(const Request *request, const Input *input, Buffer *rule) {
    workspace_set_source(input->word);
    if (input->kind == INPUT_C)
        return dependencies_of_c(request, input, rule);
    Context context = {.options = options_for(request, input)};
    bool done = dependencies_of_fortran(request, &context, input, rule);
    spare_inputs(&context);
    arena_release(&context.arena);
    return done;
}
