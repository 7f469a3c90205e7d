// Rewrites a file's host code as standard Fortran, one scope at a time, by editing the texts of its
// statements. What touches nothing of CUDA is left as it was written.
#include "codegen/codegen.h"
#include "codegen/host/batches/batches.h"
#include "codegen/host/data/unallocated.h"
#include "codegen/host/excerpts.h"
#include "codegen/host/extensions/calls/loose_calls.h"
#include "codegen/host/extensions/io/formats.h"
#include "codegen/host/extensions/main_program.h"
#include "codegen/host/lowering.h"
#include "codegen/host/openmp/workshare.h"

#include <string.h>
#include <strings.h>

// The statements of a unit or BLOCK.
typedef struct Body {
    StmtList statements;
    int first_executable;
    int first_text; // the index of the text after the header
} Body;

static void enter(Lowering *lowering, Frame *frame, Scope *scope) {
    *frame = (Frame){.outer = lowering->frame, .scope = scope};
    lowering->frame = frame;
    lowering->scope = scope;
}

static void insert_before(Lowering *lowering, int index, LineList lines) {
    edits_append(&lowering->edits, &lowering->edits.of_text[index].leading, lines);
}

// The index of the text after the last declaration.
static int end_of_declarations(Body body) {
    for (int i = body.first_executable - 1; i >= 0; i--) {
        const Stmt *stmt = body.statements.items[i];
        if (stmt->text->kind == TEXT_STATEMENT)
            return (stmt->end_text ? stmt->end_text : stmt->text)->index + 1;
    }
    return body.first_text;
}

static bool is_declarative(const char *directive) {
    static const char *const words[] = {"attributes", "declare", "requires", "routine",
                                        "threadprivate"};
    const char *word = directive + strcspn(directive, " \t");
    word += strspn(word, " \t");
    for (int i = 0; i < COUNT_OF(words); i++)
        if (strncasecmp(word, words[i], strlen(words[i])) == 0)
            return true;
    return false;
}

// Entry code goes after `!$omp threadprivate`, but before `!$omp parallel`.
static int start_of_execution(const Lowering *lowering, int index) {
    for (bool continues = false;; index++) {
        const StatementText *text = lowering->edits.texts.items[index];
        if (text->kind == TEXT_COMPILER_DIRECTIVE)
            continue;
        if (text->kind != TEXT_HOST_DIRECTIVE || !(continues || is_declarative(text->text)))
            return index;
        continues = strchr(text->text + strlen("!$omp&"), '&') != NULL;
    }
}

// gfortran makes an implicitly typed variable local to the construct where it first meets it. So
// such variables are mentioned before any construct of ours.
static LineList mention_implicit_variables(Lowering *lowering) {
    const Frame *frame = lowering->frame;
    LineList lines = {0};
    VEC_EACH (item, frame->scope->declared) {
        const Symbol *symbol = *item;
        if (symbol->kind == SYMBOL_VARIABLE && !symbol->is_dummy && !symbol->is_result &&
            !symbol->attributes && !symbol->shape.rank && symbol->type.category != TYPE_UNKNOWN &&
            !symbol->cray_pointer && !map_get(&frame->declared, symbol))
            lowering_add(lowering, &lines, symbol->location, "if (.false.) %s = %s", symbol->name,
                         symbol->name);
    }
    return lines;
}

static void check_entries(Lowering *lowering, Body body) {
    VEC_EACH (stmt, body.statements)
        if ((*stmt)->kind == STMT_ENTRY)
            diag_unsupported(lowering->context, (*stmt)->span.location,
                             "ENTRY in a procedure with local device or managed data");
}

static void prepend(Lowering *lowering, int index, LineList lines) {
    LineList *leading = &lowering->edits.of_text[index].leading;
    edits_append(&lowering->edits, &lines, *leading);
    *leading = lines;
}

// gfortran finds C_PTR ambiguous if it meets the type in a module that does not export it, then in
// ISO_C_BINDING, then in cudafor. So ISO_C_BINDING goes first, and the generated USEs last.
static void arrange_uses(Lowering *lowering, Body body) {
    LineList first = {0};
    int end = body.first_text;
    for (int i = 0; i < body.first_executable; i++) {
        const Stmt *stmt = body.statements.items[i];
        if (stmt->kind != STMT_USE)
            continue;
        if (end != body.first_text && name_is(stmt->use.module.name, "iso_c_binding")) {
            lowering_add(lowering, &first, stmt->span.location, "%s",
                         edits_read(&lowering->edits, stmt->text, stmt->span));
            edits_of(&lowering->edits, stmt->text)->removed = true;
        }
        end = stmt->text->index + 1;
    }
    prepend(lowering, end, lowering->frame->uses);
    prepend(lowering, body.first_text, first);
}

static void lower_body(Lowering *lowering, Body body) {
    Frame *frame = lowering->frame;
    Map declared_bounds = {0};
    for (int i = 0; i < body.first_executable; i++) {
        Stmt *stmt = body.statements.items[i];
        lower_specification(lowering, stmt, &declared_bounds);
        if (stmt->kind == STMT_DECLARATION)
            survey_lower_intents(lowering, stmt);
        else if (stmt->kind == STMT_TYPE_DEFINITION)
            overrides_wrap(lowering, &stmt->type_definition);
    }
    storage_define(lowering, &declared_bounds);
    for (int i = body.first_executable; i < body.statements.count; i++)
        lower_statement(lowering, body.statements.items[i]);

    arrange_uses(lowering, body);
    int declared = end_of_declarations(body);
    insert_before(lowering, declared, frame->declarations);
    if (frame->scope->kind == SCOPE_MODULE || frame->scope->kind == SCOPE_INTERFACE_BODY)
        return;
    int start = start_of_execution(lowering, declared);
    if (frame->has_constructs)
        insert_before(lowering, start, mention_implicit_variables(lowering));
    insert_before(lowering, start, frame->mentions);
    insert_before(lowering, start, frame->entry);
    if (frame->entry.count)
        check_entries(lowering, body);
}

void lower_block(Lowering *lowering, Stmt *stmt) {
    Scope *outer = lowering->scope;
    Frame frame;
    enter(lowering, &frame, stmt->block.scope);
    lower_body(lowering,
               (Body){stmt->block.body, stmt->block.first_executable, stmt->text->index + 1});
    lowering->frame = frame.outer;
    lowering->scope = outer;
}

static int first_text_of(const Unit *unit) {
    if (unit->header)
        return unit->header->index + 1;
    if (unit->statements.count)
        return unit->statements.items[0]->text->index;
    return (unit->contains ? unit->contains : unit->end)->index;
}

static Body body_of(const Unit *unit) {
    return (Body){unit->statements, unit->first_executable, first_text_of(unit)};
}

static void lower_host_unit(Lowering *lowering, Unit *unit) {
    lower_header(lowering, unit);
    formats_collect(lowering, unit);
    main_program_save_large_variables(lowering, unit);
    generics_keep_for_submodules(lowering, unit);
    extensions_lower_unit(lowering, unit);
    unallocated_survey(lowering, unit->statements);
    lower_body(lowering, body_of(unit));
    VEC_EACH (inner, unit->contained)
        lower_unit(lowering, *inner, false);
    LineList procedures = lowering->frame->procedures;
    if (procedures.count && !unit->contains)
        lowering_add(lowering, &edits_of(&lowering->edits, unit->end)->leading,
                     procedures.items[0].location, "contains");
    insert_before(lowering, unit->end->index, procedures);
}

void lower_unit(Lowering *lowering, Unit *unit, bool is_abstract) {
    if (!unit->scope)
        return;
    Scope *outer = lowering->scope;
    Frame frame;
    enter(lowering, &frame, unit->scope);
    if (unit->procedure && !unit->procedure->on_host)
        lower_device_procedure(lowering, unit, is_abstract);
    else
        lower_host_unit(lowering, unit);
    lowering->frame = frame.outer;
    lowering->scope = outer;
}

static Lowering lowering_of(Context *context, const Program *program) {
    return (Lowering){.context = context,
                      .program = program,
                      .arena = &context->arena,
                      .edits = edits_new(&context->arena, program->source->texts),
                      .scope = program->global};
}

bool codegen_host_fortran(Context *context, Program *program, Buffer *fortran,
                          const Edits **edits) {
    Lowering lowering = lowering_of(context, program);
    int errors = context->error_count;
    survey_host_calls(context, program);
    batches_plan(&lowering);
    VEC_EACH (unit, program->source->units)
        lower_unit(&lowering, *unit, false);
    workshare_replace_if_lowered(&lowering);
    if (context->error_count != errors)
        return false;
    excerpts_make(&lowering);
    Edits *kept = ARENA_NEW(lowering.arena, Edits);
    *kept = lowering.edits;
    *edits = kept;
    Buffer text = {.arena = lowering.arena};
    edits_write(&lowering.edits, &text);
    replace_refused_names(&lowering, program, buffer_text(&text), fortran);
    return true;
}

// ---- Plain Fortran ----

typedef struct Mending {
    Lowering lowering;
    PlainRepairs repairs;
    bool has_changed;
} Mending;

static void mend_format(Stmt *stmt, void *state) {
    Mending *mending = state;
    Site site = site_at(&mending->lowering, stmt->text, stmt->span.location);
    mending->has_changed |= formats_complete(&site, stmt);
    stmt_visit_children(stmt, mend_format, mending);
}

static void mend_unit(Mending *mending, const Unit *unit) {
    Lowering *lowering = &mending->lowering;
    if (!unit->scope)
        return;
    Frame frame;
    enter(lowering, &frame, unit->scope);
    if (mending->repairs.formats) {
        formats_collect(lowering, unit);
        VEC_EACH (stmt, unit->statements)
            mend_format(*stmt, mending);
    }
    if (mending->repairs.main_program)
        main_program_save_large_variables(lowering, unit);
    mending->has_changed |= frame.declarations.count || frame.formats.entries.count;
    prepend(lowering, first_text_of(unit), frame.uses);
    insert_before(lowering, end_of_declarations(body_of(unit)), frame.declarations);
    VEC_EACH (inner, unit->contained)
        mend_unit(mending, *inner);
    lowering->frame = frame.outer;
}

bool codegen_plain_fortran(Context *context, const Program *program, PlainRepairs repairs,
                           Buffer *fortran) {
    Mending mending = {lowering_of(context, program), repairs, false};
    VEC_EACH (unit, program->source->units)
        mend_unit(&mending, *unit);
    if (mending.has_changed)
        edits_write(&mending.lowering.edits, fortran);
    return mending.has_changed;
}
