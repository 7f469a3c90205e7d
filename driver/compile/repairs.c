// Any format that is made at run time is cause for a repair: libgfortran takes `(f, a)` for
// `(f0.0, a)`, and reads 0.
#include "driver/compile/repairs.h"

#include "codegen/codegen.h"
#include "codegen/host/extensions/io/formats.h"
#include "driver/command/files.h"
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

static void survey_unit(const Unit *unit, void *state) {
    ((PlainRepairs *)state)->main_program |= unit->kind == UNIT_PROGRAM;
    VEC_EACH (stmt, unit->statements)
        survey_statement(*stmt, state);
}

bool repairs_has_host_flag(const Request *request, const char *name) {
    bool is_on = false;
    VEC_EACH (flag, request->host_flags) {
        const char *word = text_after(*flag, "-f") ?: "";
        const char *denied = text_after(word, "no-");
        if (strcmp(denied ?: word, name) == 0)
            is_on = !denied;
    }
    return is_on;
}

bool repair_plain_fortran(const Request *request, Context *context, const SourceUnit *source,
                          const Program *program, const char *path, Buffer *text) {
    source_add_marker(text, 1, path_name(path));
    if (!program)
        return codegen_guard_formats(context, source, text);
    PlainRepairs repairs = {0};
    units_visit(source->units, survey_unit, &repairs);
    repairs.main_program &= repairs_has_host_flag(request, "recursive") ||
                            request->options.openmp || request->options.gfortran_openacc;
    return (repairs.formats || repairs.main_program) &&
           codegen_plain_fortran(context, program, repairs, text);
}
