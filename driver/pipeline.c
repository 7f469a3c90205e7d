#include "driver/pipeline.h"

#include "codegen/nest/passes.h"
#include "frontend/ast/print.h"
#include "frontend/parse/parse.h"
#include "frontend/sema/sema.h"

static SourceUnit *parse(Context *context, StatementTextList statements) {
    SourceUnit *source = TIMED(context, "parse", parse_statements(context, statements));
    // A statement that did not parse would show up in the checker as errors in correct ones.
    return context->error_count ? NULL : source;
}

static Program *analyse(Context *context, SourceUnit *source, Buffer *nests) {
    Program *program = TIMED(context, "check", sema_check(context, source));
    timing_begin(context->options.timings, "nests");
    nest_run_passes(context, program, nests);
    timing_end(context->options.timings);
    timing_begin(context->options.timings, "check");
    sema_finish(context, program);
    timing_end(context->options.timings);
    nest_reshape_kernels(context, program);
    return program;
}

Program *pipeline_analyse(Context *context, SourceUnit *source) {
    return analyse(context, source, NULL);
}

Program *pipeline_check_statements(Context *context, StatementTextList statements) {
    SourceUnit *source = parse(context, statements);
    Program *program = source ? pipeline_analyse(context, source) : NULL;
    return context->error_count ? NULL : program;
}

Program *pipeline_check(Context *context, const SourceFile *file) {
    return pipeline_check_statements(context,
                                     TIMED(context, "prescan", prescan_file(context, file)));
}

bool pipeline_text(Context *context, const SourceFile *file, TextForm form, Buffer *text) {
    SourceUnit *source;
    Program *program;
    switch (form) {
    case FORM_PREPROCESSED: preprocess_file(context, file, text); break;
    case FORM_PARSE_TREE:
        if ((source = parse(context, prescan_file(context, file))))
            parse_dump(context, source, text);
        break;
    case FORM_CHECKED_TREE:
        if ((program = pipeline_check(context, file)))
            VEC_EACH (unit, program->source->units)
                print_unit(&(Printer){.context = context, .text = text}, *unit);
        break;
    case FORM_NESTS:
        if ((source = parse(context, prescan_file(context, file))))
            analyse(context, source, text);
        break;
    case FORM_HOST_FORTRAN:
        return (program = pipeline_check(context, file)) &&
               codegen_host_fortran(context, program, text, &(const Edits *){NULL});
    case FORM_LLVM_IR:
        return (program = pipeline_check(context, file)) &&
               codegen_llvm_text(context, program, text);
    case FORM_PTX:
        return (program = pipeline_check(context, file)) && codegen_ptx(context, program, text);
    }
    return !context->error_count;
}
