#include "driver/command/compile.h"

#include "driver/command/cmake.h"
#include "driver/command/config.h"
#include "driver/command/dependencies.h"
#include "driver/command/files.h"
#include "driver/command/module_files.h"
#include "driver/command/objects.h"
#include "driver/command/outputs.h"
#include "driver/command/ptxas.h"
#include "driver/command/repairs.h"
#include "driver/command/report.h"
#include "driver/command/tools.h"
#include "driver/command/used_types.h"
#include "driver/command/warnings.h"
#include "driver/command/workspace.h"
#include "frontend/parse/parse.h"
#include "frontend/sema/openacc.h"
#include "frontend/support/diagnostics.h"
#include "frontend/support/extensions.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

typedef struct Halves {
    const Request *request;
    Context *context;
    const char *source;
    const Program *program;
    const Edits *edits;
    bool host_ended, host_done;
} Halves;

static bool await_host(Halves *halves) {
    if (halves->host_ended)
        return halves->host_done;
    halves->host_ended = true;
    if (!halves->request->host_warnings)
        return halves->host_done = workspace_wait();
    Buffer messages = {.arena = halves->request->arena};
    bool compiled = workspace_wait_for_messages(&messages);
    halves->host_done =
        warnings_report(halves->request, halves->program, halves->edits, buffer_text(&messages)) &&
        compiled;
    return halves->host_done;
}

static bool assemble(Assembly *assembly, void *state) {
    Halves *halves = state;
    return await_host(halves) &&
           ptxas_assemble(halves->request, halves->context, halves->source, assembly);
}

// gfortran compiles the host code while we compile the device code.
static bool compile_both_parts(const Request *request, Context *context, Program *program,
                               const char *source, const char *object) {
    const char *generated = workspace_path("host.f90");
    const char *host_object = object ? workspace_path("host.o") : NULL;
    Buffer fortran = {.arena = &context->arena};
    // With its folder, gfortran would prefer an old module there to one that it has just written.
    source_add_marker(&fortran, 1, path_name(source));
    Halves halves = {.request = request, .context = context, .source = source, .program = program};
    if (!codegen_host_fortran(context, program, &fortran, &halves.edits) ||
        !workspace_write(generated, &fortran))
        return false;
    // For a check, the device code comes first, so that one mistake is not reported twice.
    if (!object && !codegen_check_device(context, program))
        return false;

    StringList check = compile_generated_command(request, source, generated, NULL);
    module_files_hide_old(request, program, check);
    StringList host = compile_generated_command(request, source, generated, host_object);
    if (!(request->host_warnings ? workspace_start_quietly(host) : workspace_start(host)))
        return false;
    bool has_device_part = object && codegen_has_device_part(program);
    if (request->host_only_flag && (program->kernels.count || program->device_procedures.count))
        diag_warning(context, NOWHERE, "'%s' does not apply to the device code of '%s'",
                     request->host_only_flag, source);
    DeviceObject device = {.source_path = source,
                           .assembler = ptxas_is_wanted(request) ? assemble : NULL,
                           .assembler_state = &halves,
                           .bytes.arena = &context->arena,
                           .report.arena = &context->arena};
    bool device_done = !has_device_part || codegen_device_object(context, program, &device);
    // After an error in device code, gfortran is not waited for; closing the workspace ends it.
    if (!device_done || !await_host(&halves) || !module_files_publish(request, context, program))
        return false;
    fputs(buffer_text(&device.report), stderr);

    StringList replaced = codegen_replaced_symbols(context, program);
    if (!object)
        return true;
    Buffer notes = object_notes(context, program, source);
    codegen_note_unadapted_calls(context, program, &notes);
    StringList markers = codegen_marker_symbols(context, program);
    if (!has_device_part && !replaced.count)
        return add_hooks(request, host_object, &notes, markers, object);
    StringList parts = {0};
    VEC_PUSH(request->arena, &parts, workspace_path("hooked.o"));
    if (has_device_part)
        VEC_PUSH(request->arena, &parts, workspace_path("device.o"));
    return add_hooks(request, host_object, &notes, markers, parts.items[0]) &&
           (!has_device_part || workspace_write(parts.items[1], &device.bytes)) &&
           workspace_run(merge_command(request, parts, replaced, object));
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
    return program && compile_both_parts(request, context, program, input->word, output);
}

static bool compile_cuda_fortran(const Request *request, const Input *input, const char *output) {
    Context context = {.options = options_for(request, input)};
    bool done = compile_in_context(request, &context, input, output);
    if (!done || !request->no_warnings)
        report_diagnostics(&context);
    spare_inputs(&context);
    arena_release(&context.arena);
    return done;
}

// Why gfortran alone might put on the host what belongs elsewhere, and what to say if it must.
typedef struct Misplacing {
    const char *cuda_type; // that the source can copy; or NULL
    bool by_option;        // -gpu=managed
    Buffer refusal;
} Misplacing;

// A copy on the host would be a wrong result. Host memory from ALLOCATE is wrong only for a kernel.
static void explain_refusal(Context *context, Misplacing *misplacing) {
    if (misplacing->cuda_type) {
        diag_note(context, NOWHERE,
                  "gfortran alone cannot compile this file, since it can copy type '%s', which "
                  "has device, managed or pinned allocatables",
                  misplacing->cuda_type);
    } else {
        const Diagnostic *cause = context->diagnostics.items;
        while (cause->severity < SEVERITY_ERROR)
            cause++;
        Diagnostic first = *cause;
        context->diagnostics.count = 0;
        diag_warning(context, first.location, "-gpu=managed does not apply to this file: %s",
                     first.message);
    }
    diag_render(context, &misplacing->refusal);
}

// For plain Fortran that may misplace data, or that gfortran has refused, perhaps for one of
// nvfortran's extensions. Returns whether our front end accepted it, and so whether `done` and
// gfortran's messages say all.
static bool compile_with_extensions(const Request *request, const Input *input, const char *output,
                                    Misplacing *misplacing, bool *done) {
    Context context = {.options = options_for(request, input)};
    context.options.openacc = context.options.openmp_offload = false; // checked already
    const SourceFile *file = source_read(&context.arena, input->word);
    Program *program = file ? pipeline_check(&context, file) : NULL;
    bool is_plain = program && !program->device_procedures.count && !program->kernels.count &&
                    !program->static_variables.count;
    bool compiled = is_plain && compile_both_parts(request, &context, program, input->word, output);
    bool accepted = is_plain && !context.error_count;
    if (accepted)
        *done = compiled;
    // gfortran does not name the bytes that it refuses.
    if (context.refused_bytes || (accepted && !request->no_warnings))
        report_diagnostics(&context);
    if (context.error_count && (misplacing->cuda_type || misplacing->by_option))
        explain_refusal(&context, misplacing);
    arena_release(&context.arena);
    return accepted;
}

// Other faults in the source are left to gfortran.
static bool check_plain_directives(const Request *request, const Input *input) {
    const Options *options = &request->options;
    if (!options->openacc && !options->openmp_offload)
        return true;
    Context context = {.options = options_for(request, input)};
    const SourceFile *file = source_read(&context.arena, input->word);
    StatementTextList texts = file ? prescan_file(&context, file) : (StatementTextList){0};
    Options asked = context.options;
    context.options.openacc = context.options.openmp_offload = false;
    const Program *program = file ? pipeline_check_statements(&context, texts) : NULL;
    context.options = asked;
    context.diagnostics.count = context.error_count = 0;
    openacc_check(&context, texts, program);
    bool passed = !context.error_count;
    if (!passed || !request->no_warnings)
        report_diagnostics(&context);
    arena_release(&context.arena);
    return passed;
}

static bool run_plain(const Request *request, const Input *input, StringList command,
                      Buffer *messages) {
    if (isatty(STDERR_FILENO))
        VEC_PUSH(request->arena, &command, "-fdiagnostics-color");
    return module_files_run_plain(request, options_for(request, input), input->word, command,
                                  messages);
}

// The repaired text has lost the source's layout and its constant formats, which the standard and
// some warnings are about. So gfortran checks the source too, if the flags ask for either.
static bool compile_repaired(const Request *request, const Input *input, const char *path,
                             const char *object, Buffer *messages) {
    bool is_strict = request->options.standard_flag;
    if ((request->plain_fortran_flags.count || request->host_warnings) &&
        !run_plain(request, input, compile_plain_command(request, input, NULL), messages)) {
        if (is_strict)
            return false;
        messages->length = 0;
    }
    Buffer others = {.arena = request->arena};
    bool done = run_plain(request, input,
                          compile_repaired_command(request, input->word, path, object), &others);
    warnings_merge(messages, buffer_text(&others));
    return done;
}

// Whether only our preprocessor can read the source.
static bool has_loose_directives(const Request *request, const Input *input) {
    Context context = {.options = options_for(request, input)};
    const SourceFile *file = source_read(&context.arena, input->word);
    if (file)
        preprocess_file(&context, file, &(Buffer){.arena = &context.arena});
    bool found = extension_was_reported(&context);
    arena_release(&context.arena);
    return found;
}

// Fortran with no CUDA in it can still free a variable that has device components.
static bool compile_plain(const Request *request, const Input *input, const char *output) {
    if (input->kind != INPUT_C && request->goal == GOAL_TEXT &&
        has_loose_directives(request, input))
        return compile_cuda_fortran(request, input, output);
    if (input->kind == INPUT_C || request->goal == GOAL_TEXT)
        return workspace_run(compile_plain_command(request, input, output));
    if (!check_plain_directives(request, input))
        return false;
    const char *object = output ? workspace_path("host.o") : NULL;
    Misplacing misplacing = {
        .cuda_type = used_cuda_type(request->arena, options_for(request, input), input->word),
        .by_option = request->options.managed,
        .refusal.arena = request->arena};
    // With flags that ask for the standard, gfortran first sees the source as it was written.
    bool is_lowered = misplacing.cuda_type || misplacing.by_option, done = false;
    if (is_lowered && !request->plain_fortran_flags.count &&
        compile_with_extensions(request, input, output, &misplacing, &done))
        return done;
    Repair repair = repair_plain_fortran(request, options_for(request, input), input->word);
    // gfortran would pass over some in silence, such as `#ELSE` after a false condition.
    if (repair.has_slips && request->options.standard_flag)
        return false;
    if (repair.has_slips && !misplacing.refusal.length &&
        compile_with_extensions(request, input, output, &misplacing, &done))
        return done;
    Buffer repaired = repair.text;
    const char *repaired_path = workspace_path("host.f90");
    if (repaired.length && !workspace_write(repaired_path, &repaired))
        return false;
    Buffer messages = {.arena = request->arena};
    done = repaired.length && compile_repaired(request, input, repaired_path, object, &messages);
    // An error is reported from the source as it was written.
    if (!done && !workspace_lost_a_tool())
        done = run_plain(request, input, compile_plain_command(request, input, object), &messages);
    bool is_untried = !is_lowered || request->plain_fortran_flags.count;
    bool tries_again = is_untried && (done ? is_lowered : !request->options.standard_flag);
    if (tries_again && !workspace_lost_a_tool() &&
        compile_with_extensions(request, input, output, &misplacing, &done))
        return done;
    fputs(buffer_text(&messages), stderr);
    if (done && (misplacing.cuda_type || !request->no_warnings))
        fputs(buffer_text(&misplacing.refusal), stderr);
    done &= !(misplacing.cuda_type && misplacing.refusal.length);
    return done && (!output || add_hooks(request, object, NULL, (StringList){0}, output)) &&
           module_files_publish_plain(request);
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
    bool done = input->kind == INPUT_CUDA_FORTRAN ? compile_cuda_fortran(request, input, output)
                                                  : compile_plain(request, input, output);
    return done && attend_to_included_files(request, input, output);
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
