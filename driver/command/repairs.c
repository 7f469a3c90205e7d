// Most sources need nothing, so each is only parsed unless its syntax gives cause to check it. Any
// format that is made at run time is cause: libgfortran takes `(f, a)` for `(f0.0, a)`, and reads
// 0.
#include "driver/command/repairs.h"

#include "codegen/codegen.h"
#include "codegen/host/extensions/formats.h"
#include "driver/command/files.h"
#include "driver/command/report.h"
#include "frontend/parse/parse.h"
#include "frontend/support/extensions.h"
#include "rt/include/edit_descriptors.h"

static void survey_statement(Stmt *stmt, void *repairs) {
    const Expr *format = formats_of_statement(stmt);
    bool *needed = &((PlainRepairs *)repairs)->formats;
    if (stmt->kind == STMT_FORMAT)
        *needed |= format_lacks_width(stmt->format, (int64_t)strlen(stmt->format));
    else if (format && format->kind == EXPR_LITERAL)
        *needed |= format_lacks_width(format->literal.text, format->literal.length);
    else if (format)
        *needed |= format->kind != EXPR_STAR;
    stmt_visit_children(stmt, survey_statement, repairs);
}

static void survey_units(PlainRepairs *repairs, UnitList units) {
    VEC_EACH (unit, units) {
        repairs->main_program |= (*unit)->kind == UNIT_PROGRAM;
        VEC_EACH (stmt, (*unit)->statements)
            survey_statement(*stmt, repairs);
        survey_units(repairs, (*unit)->contained);
    }
}

// Whether the last of -fNAME and -fno-NAME is the first.
static bool has_host_flag(const Request *request, const char *name) {
    bool is_on = false;
    VEC_EACH (flag, request->host_flags) {
        const char *word = text_after(*flag, "-f") ?: "";
        const char *denied = text_after(word, "no-");
        if (strcmp(denied ?: word, name) == 0)
            is_on = !denied;
    }
    return is_on;
}

static bool repair(const Request *request, Context *context, const char *path, Repair *result) {
    Buffer *text = &result->text;
    const SourceFile *file = source_read(&context->arena, path);
    StatementTextList texts = file ? prescan_file(context, file) : (StatementTextList){0};
    SourceUnit *source = file && !context->error_count ? parse_statements(context, texts) : NULL;
    result->has_slips = extension_was_reported(context);
    if (!source)
        return false;
    source_add_marker(text, 1, path_name(path));
    if (context->error_count)
        return codegen_guard_formats(context, source, text);
    PlainRepairs repairs = {0};
    survey_units(&repairs, source->units);
    repairs.main_program &= has_host_flag(request, "recursive") || request->options.openmp ||
                            request->options.gfortran_openacc;
    if (!repairs.formats && !repairs.main_program)
        return false;
    const Program *program = sema_check(context, source);
    return context->error_count ? codegen_guard_formats(context, source, text)
                                : codegen_plain_fortran(context, program, repairs, text);
}

Repair repair_plain_fortran(const Request *request, Options options, const char *source) {
    Context context = {.options = options};
    context.options.openacc = context.options.openmp_offload = false; // checked already
    context.options.openmp |= has_host_flag(request, "openmp-simd");  // for `!$` lines
    Repair result = {.text.arena = request->arena};
    if (!repair(request, &context, source, &result))
        result.text.length = 0;
    if (result.has_slips && options.standard_flag)
        report_diagnostics(&context);
    arena_release(&context.arena);
    return result;
}
