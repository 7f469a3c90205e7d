// gfortran's SYSTEM_CLOCK has a clock for each kind, and a call reads that of its narrowest
// argument. nvfortran has one, so programs divide integer(8) counts by a default rate. If a file's
// counts have one kind, and it never asks for that clock's rate, the calls that ask for a rate get
// that clock.
#include "codegen/host/extensions/routines/library_routines.h"
#include "frontend/ast/intrinsics/intrinsics.h"

enum { COUNT, RATE, MAXIMUM, ARGUMENTS };

// Sets of kinds, each of which is a bit.
typedef struct Clocks {
    int of_counts, counted, rated;
} Clocks;

static bool reads_clock(const Expr *call) {
    return call->kind == EXPR_INTRINSIC && call->intrinsic.which->id == INTRINSIC_SYSTEM_CLOCK;
}

static int clock_of(const Expr *call) {
    int narrowest = 8;
    VEC_EACH (argument, call->intrinsic.arguments)
        if (*argument && (*argument)->type.kind < narrowest)
            narrowest = (*argument)->type.kind;
    return narrowest;
}

static void survey_statement(Stmt *stmt, void *state) {
    Clocks *clocks = state;
    stmt_visit_children(stmt, survey_statement, clocks);
    if (stmt->kind != STMT_CALL || !reads_clock(stmt->call.expr))
        return;
    Expr **arguments = stmt->call.expr->intrinsic.arguments.items;
    int clock = clock_of(stmt->call.expr);
    clocks->of_counts |= arguments[COUNT] ? arguments[COUNT]->type.kind ?: 1 : 0;
    clocks->counted |= arguments[COUNT] ? clock : 0;
    clocks->rated |= arguments[RATE] ? clock : 0;
}

static void survey_unit(const Unit *unit, void *state) {
    VEC_EACH (stmt, unit->statements)
        survey_statement(*stmt, state);
}

void match_clock_kinds(Site *site, const Expr *call) {
    if (!reads_clock(call) || clock_of(call) < 4)
        return;
    Clocks clocks = {0};
    units_visit(site->lowering->program->source->units, survey_unit, &clocks);
    int kind = clocks.of_counts;
    if ((kind != 4 && kind != 8) || !(clocks.counted & kind) || !clocks.rated ||
        (clocks.rated & kind) || clock_of(call) == kind)
        return;
    site_note_extension(site, EXTENSION_CLOCK_KINDS, call->span);
    for (int i = RATE; i < ARGUMENTS; i++) {
        const Expr *actual = call->intrinsic.arguments.items[i];
        if (!actual)
            continue;
        const char *variable = site_associate(site, site_read(site, actual));
        Data own = site_temporary(site, (Data){.type = type_of(TYPE_INTEGER, kind)}, MEMORY_HOST);
        site_replace(site, actual->span, "%s", own.text);
        StringList after = {0};
        VEC_PUSH(
            site->lowering->arena, &after,
            lowering_format(site->lowering, "%s = %s", variable,
                            i == MAXIMUM && actual->type.kind < kind ? "2147483647" : own.text));
        site_follow_with(site, after);
    }
}
