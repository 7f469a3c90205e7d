// The source is read once: parsed, checked and lowered, with our messages held back. That decides
// which text gfortran gets:
//
// - The lowered one, if a stage called extension_note, or if the source has to do with CUDA.
// - A repaired one (repairs.h), if gfortran would accept the source and then get it wrong.
// - Otherwise the source itself. So does one that we cannot read, since it may be GNU Fortran.
//
// The source does not tell what this release of gfortran refuses. So if it refuses a source, it
// gets the lowered text after all, in which the macros and continuation lines are also ours.
#include "driver/compile/plain.h"

#include "driver/command/report.h"
#include "driver/command/tools.h"
#include "driver/command/workspace.h"
#include "driver/compile/cuda_uses.h"
#include "driver/compile/halves.h"
#include "driver/compile/module_files.h"
#include "driver/compile/repairs.h"
#include "driver/compile/warnings.h"
#include "frontend/parse/parse.h"
#include "frontend/sema/rules/openacc.h"
#include "frontend/support/diagnostics.h"

#include <stdio.h>

typedef struct PlainFile {
    const Request *request;
    const Input *input;
    Options options; // as they were asked for
    Context context;
    SourceUnit *source; // NULL if its lines could not be read
    Program *program;   // NULL if the parser or the checker found an error
    HostCode lowered;   // of use if `is_lowered`
    bool is_lowered;
    CudaUses cuda;
    Buffer messages; // gfortran's, about the source or its repaired text
} PlainFile;

// ---- Reading ----

// Reports what is wrong with the OpenACC and OpenMP target directives, and nothing else.
static bool check_directives(PlainFile *plain, StatementTextList texts) {
    Context *context = &plain->context;
    Context held = *context;
    context->options = plain->options;
    context->diagnostics = (Context){0}.diagnostics;
    context->error_count = 0;
    openacc_check(context, texts, plain->program);
    bool passed = !context->error_count;
    if (!passed || !plain->request->no_warnings)
        report_diagnostics(context);
    context->options = held.options;
    context->diagnostics = held.diagnostics;
    context->error_count = held.error_count;
    return passed;
}

static bool has_device_code_or_data(const Program *program) {
    return program->device_procedures.count || program->kernels.count ||
           program->static_variables.count;
}

// False after reporting an error that gfortran might pass over, such as `#ELSE` under -std=.
static bool read_source(PlainFile *plain) {
    Context *context = &plain->context;
    const char *path = plain->input->word;
    context->options.openacc = context->options.openmp_offload = false; // see check_directives
    context->options.openmp |= repairs_has_host_flag(plain->request, "openmp-simd"); // `!$` lines
    const SourceFile *file = source_read(&context->arena, path);
    if (!file)
        return true;
    StatementTextList texts = TIMED(context, "prescan", prescan_file(context, file));
    plain->source =
        context->error_count ? NULL : TIMED(context, "parse", parse_statements(context, texts));
    Program *checked = context->error_count ? NULL : pipeline_analyse(context, plain->source);
    plain->program = context->error_count ? NULL : checked;
    plain->cuda = find_cuda_uses(context, texts, checked);
    if (!check_directives(plain, texts))
        return false;
    plain->is_lowered = plain->program && !has_device_code_or_data(plain->program) &&
                        halves_lower(context, plain->program, path, &plain->lowered);
    if (context->refused_extension)
        report_diagnostics(context);
    return !context->refused_extension;
}

static bool lowering_differs(const PlainFile *plain) {
    return plain->is_lowered && codegen_changed_source(plain->lowered.edits);
}

// gfortran does not see the CUDA attributes of what such a module holds.
static bool uses_cuda_module(const Program *program) {
    VEC_EACH (entry, program->modules.entries) {
        const Scope *module = entry->value;
        if (module->imported && module->unit && !module->intrinsic)
            return true;
    }
    return false;
}

static bool needs_lowering(const PlainFile *plain) {
    return plain->is_lowered &&
           (plain->context.uses_extension || plain->cuda.type || plain->options.managed ||
            (uses_cuda_module(plain->program) && lowering_differs(plain)));
}

// ---- The source, or its repaired text ----

static bool run_gfortran(const PlainFile *plain, StringList command, Buffer *messages) {
    if (plain->request->writes_to_terminal)
        VEC_PUSH(plain->request->arena, &command, "-fdiagnostics-color");
    return module_files_run_plain(plain->request, plain->options, plain->input->word, command,
                                  messages);
}

// With no object it is only checked.
static bool compile_as_written(PlainFile *plain, const char *object) {
    return run_gfortran(plain, compile_plain_command(plain->request, plain->input, object),
                        &plain->messages);
}

// False too if the source needs no repair. The repaired text has lost the source's layout and its
// constant formats, which the standard and some warnings are about. So gfortran checks the source
// too, if the flags ask for either.
static bool compile_repaired(PlainFile *plain, const char *object) {
    const Request *request = plain->request;
    const char *source = plain->input->word, *path = workspace_path("host.f90");
    Buffer text = {.arena = request->arena}, messages = text;
    if (!plain->source ||
        !repair_plain_fortran(request, &plain->context, plain->source, plain->program, source,
                              &text) ||
        !workspace_write(path, &text))
        return false;
    if ((request->plain_fortran_flags.count || request->host_warnings) &&
        !compile_as_written(plain, NULL)) {
        if (plain->options.standard_flag)
            return false;
        plain->messages.length = 0;
    }
    bool done =
        run_gfortran(plain, compile_repaired_command(request, source, path, object), &messages);
    warnings_merge(&plain->messages, buffer_text(&messages));
    return done;
}

// For a source that we could not lower, and whose data gfortran may therefore misplace. A copy on
// the host would be a wrong result. Host memory from ALLOCATE is wrong only for a kernel.
static bool check_placement(PlainFile *plain) {
    Context *context = &plain->context;
    if (!context->error_count)
        return true;
    if (plain->cuda.type) {
        diag_note(context, NOWHERE,
                  "gfortran alone cannot compile this file, since it can copy type '%s', which "
                  "has device, managed or pinned allocatables",
                  plain->cuda.type);
        report_diagnostics(context);
    } else if (plain->options.managed && !plain->request->no_warnings) {
        const Diagnostic *cause = context->diagnostics.items;
        while (cause->severity < SEVERITY_ERROR)
            cause++;
        Diagnostic first = *cause;
        context->diagnostics.count = 0;
        diag_warning(context, first.location, "-gpu=managed does not apply to this file: %s",
                     first.message);
        report_diagnostics(context);
    }
    return !plain->cuda.type;
}

static bool report_refusal(PlainFile *plain) {
    // gfortran does not name the bytes that it refuses; and it may blame an extension in vain.
    if (plain->context.refused_bytes ||
        (plain->context.error_count && plain->context.uses_extension))
        report_diagnostics(&plain->context);
    fputs(buffer_text(&plain->messages), stderr);
    return false;
}

// Fortran with no CUDA in it can still free a variable that has device components, and disagree
// with a procedure that it calls.
static bool finish_object(PlainFile *plain, const char *output) {
    Context *context = &plain->context;
    context->diagnostics.count = context->error_count = 0;
    bool done = halves_join_plain(plain->request, context, plain->program, plain->input->word,
                                  plain->cuda.may_share_memory, output);
    report_diagnostics(context);
    return done;
}

// ---- The flow ----

// gfortran can hold only the source itself to a standard.
static bool compile_lowered(PlainFile *plain, const char *output) {
    if (plain->options.standard_flag && !compile_as_written(plain, NULL))
        return report_refusal(plain);
    Context *context = &plain->context;
    bool done =
        halves_compile(plain->request, context, &plain->lowered, plain->input->word, output);
    if (context->error_count || !plain->request->no_warnings)
        report_diagnostics(context);
    return done;
}

// A mistake that is in both texts is best reported from the source, unless that has slips too.
static bool prefers_lowered_after_refusal(const PlainFile *plain) {
    return plain->is_lowered && !plain->options.standard_flag && !workspace_lost_a_tool() &&
           (lowering_differs(plain) ||
            halves_host_is_valid(plain->request, &plain->lowered, plain->input->word));
}

static bool compile_chosen_text(PlainFile *plain, const char *output) {
    if (needs_lowering(plain))
        return compile_lowered(plain, output);
    // An error in the repaired text is reported from the source.
    const char *object = output ? workspace_path("host.o") : NULL;
    if (!compile_repaired(plain, object) &&
        (workspace_lost_a_tool() || !compile_as_written(plain, object)))
        return prefers_lowered_after_refusal(plain) ? compile_lowered(plain, output)
                                                    : report_refusal(plain);
    fputs(buffer_text(&plain->messages), stderr);
    return check_placement(plain) && (!output || finish_object(plain, output)) &&
           module_files_publish_plain(plain->request);
}

bool plain_compile(const Request *request, Options options, const Input *input,
                   const char *output) {
    PlainFile plain = {request, input, options, .context.options = options,
                       .messages.arena = request->arena};
    bool done = read_source(&plain) && compile_chosen_text(&plain, output);
    arena_release(&plain.context.arena);
    return done;
}
