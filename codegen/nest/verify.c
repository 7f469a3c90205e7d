// The invariants of regions, nests and schedules, which are checked after every pass.
#include "codegen/nest/analysis.h"
#include "codegen/nest/passes/arrays.h"
#include "frontend/ast/linkage.h"

typedef struct Verifier {
    Context *context;
    const Nest *nest;
    const char *pass;
} Verifier;

static void require(const Verifier *verifier, bool holds, const char *invariant) {
    if (!holds)
        diag_internal(verifier->context, verifier->nest->owner->symbol->location,
                      "after the pass '%s', it is not so that %s", verifier->pass, invariant);
}

static bool is_scalar_integer(const Expr *expr) {
    return expr && !expr->rank && expr->type.category == TYPE_INTEGER;
}

static void verify_loops(const Verifier *verifier) {
    const Nest *nest = verifier->nest;
    require(verifier, nest->loops.count > 0, "a nest has a loop");
    int lines = nest->body.count;
    VEC_EACH (loop, nest->loops) {
        require(verifier, loop->independence != ITERATIONS_SERIAL,
                "only parallel loops are shared out");
        require(verifier,
                is_scalar_integer(loop->control.variable) && loop->control.first &&
                    loop->control.last,
                "a loop has an integer index and limits");
        lines += loop->prologue.count;
    }
    require(verifier, lines == nest->iteration.count, "an iteration is the prologues and the body");
    require(verifier, nest->order != LOOP_IN_ORDER || nest->can_run_in_order,
            "a nest that must run in order can");
    int totals = 0;
    VEC_EACH (clause, nest->reductions)
        totals += clause->variables.count;
    if (nest->sets_totals && nest->kernel)
        require(verifier, nest->variables.count == totals, "a nest's variables are its totals");
}

static void verify_accesses(const Verifier *verifier) {
    const Nest *nest = verifier->nest;
    VEC_EACH (access, nest->accesses)
        for (int d = 0; d < access->element->subscript.subscripts.count; d++)
            VEC_EACH (term, access->subscripts[d].terms)
                require(verifier,
                        term->factor && term->loop < nest->loops.count + nest->inner_loops.count,
                        "a subscript's terms are not zero, and are of the nest's loops");
}

static bool is_access(const Nest *nest, const Expr *element) {
    VEC_EACH (access, nest->accesses)
        if (access->element == element)
            return true;
    return false;
}

// One with no group has not been chosen yet.
static void verify_schedule(const Verifier *verifier, const Schedule *schedule) {
    const Nest *nest = verifier->nest;
    require(verifier, schedule->axes <= LOOP_AXES && schedule->axes <= nest->loops.count,
            "each axis has a loop");
    require(verifier, nest->order != LOOP_IN_ORDER || !schedule->axes,
            "a nest that carries a value has one thread");
    require(verifier, schedule->group <= 1 || schedule->axes, "groups are on an axis");
    require(verifier,
            !schedule->group_axis || (schedule->group > 1 && schedule->group_axis < schedule->axes),
            "only groups have an axis of their own");
    require(verifier, schedule->group || !nest->kernel, "a kernel has a schedule");
    VEC_EACH (element, schedule->held)
        require(verifier, schedule->group > 1 && is_access(nest, *element),
                "what a group holds is one of the nest's accesses");
    VEC_EACH (vector, schedule->vectors)
        require(verifier, schedule->group > 1 && is_access(nest, *vector),
                "a vector is one of the nest's accesses, in a group");
}

static void verify_outlined_expr(Expr **slot, void *state) {
    const Verifier *verifier = state;
    Expr *expr = *slot;
    if (expr->value)
        return;
    if (expr->kind == EXPR_VARIABLE && !SYMBOL_HAS(expr->symbol, PARAMETER)) {
        const Symbol *symbol = expr->symbol;
        require(verifier,
                symbol->owner->procedure == verifier->nest->kernel->procedure ||
                    symbol->predefined || linkage_has_record(symbol) || linkage_has_locator(symbol),
                "a kernel names only its own variables and static device data");
    }
    expr_visit_operands(expr, verify_outlined_expr, state);
}

static void verify_outlined_stmt(Stmt *stmt, void *verifier) {
    stmt_visit_expressions(stmt, verify_outlined_expr, verifier);
    stmt_visit_children(stmt, verify_outlined_stmt, verifier);
}

static void verify_data(const Verifier *verifier, const Region *region) {
    VEC_EACH (datum, region->data) {
        require(verifier,
                datum->role != DATUM_REDUCED || !datum->data->rank ||
                    array_can_be_reduced(datum->data),
                "only scalars and small arrays are reduced");
        for (const RegionDatum *other = region->data.items; other < datum; other++)
            require(verifier, !expr_same(other->data, datum->data), "a region has each datum once");
    }
}

void verify_region(Work *work, const Region *region, const char *after_pass) {
    VEC_EACH (nest, region->nests) {
        Verifier verifier = {work->checker.context, *nest, after_pass};
        require(&verifier, (*nest)->region == region, "a nest knows its region");
        verify_loops(&verifier);
        verify_accesses(&verifier);
        for (ScheduleTarget target = 0; target < SCHEDULE_TARGETS; target++)
            verify_schedule(&verifier, &(*nest)->schedules[target]);
        if (nest == region->nests.items)
            verify_data(&verifier, region);
        if ((*nest)->kernel)
            VEC_EACH (stmt, (*nest)->kernel->procedure->unit->statements)
                verify_outlined_stmt(*stmt, &verifier);
    }
}
