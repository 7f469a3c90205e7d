// Finds the work arrays whose stores no one needs.
//
// Such an array is one that only this file's statements can reach, and of which every read is in a
// fused nest that has just computed the element. So it does not matter how long the array lives, or
// what loops and calls are around those nests. If one of them is declined, its own statements store
// the elements before they read them.
//
// A nest may also read elements that it leaves out, such as a halo. Those must not be ones that an
// earlier launch would have stored, so it must be the only such nest, and always have the same
// limits.
//
// Planning starts by taking each candidate to be dead. One that turns out to have another read is
// revived, and since that may change the plans, they are made again.
#include "codegen/nest/fusion/fusion.h"
#include "codegen/nest/passes/arrays.h"

typedef struct WorkArray {
    bool may_be_dead;
    StepList reads;

    // In the present plans.
    Map supplied; // the Expr of each read that they take from a register, to its nest's first Stmt
    bool has_uncovered_read;
} WorkArray;

bool may_be_dead(Fuser *fuser, const Expr *array) {
    Work *work = fuser->work;
    if (array->kind != EXPR_VARIABLE || host_memory(array) != MEMORY_DEVICE ||
        !pass_is_on(&work->checker.context->options, "work-arrays"))
        return false;
    WorkArray *known = map_get(&fuser->work_arrays, array->symbol);
    if (!known) {
        known = ARENA_NEW(ARENA_OF(&work->checker), WorkArray);
        known->may_be_dead = find_all_reads(&work->liveness, array, &known->reads);
        map_put(ARENA_OF(&work->checker), &fuser->work_arrays, array->symbol, known);
    }
    return known->may_be_dead;
}

// That of a procedure's local which is not saved, or of the main program; otherwise NULL.
static const Unit *unit_of_one_life(const Options *options, const Symbol *array) {
    const Scope *scope = array->owner;
    while (!scope->unit)
        scope = scope->parent;
    return scope->kind == SCOPE_PROGRAM || (scope->kind == SCOPE_PROCEDURE &&
                                            !symbol_is_static(array) && !options->saves_locals)
               ? scope->unit
               : NULL;
}

bool has_fixed_reach(const Plan *plan, const ArrayReference *store) {
    Work *work = plan->fuser->work;
    ExprList unknowns = {0};
    for (int end = 0; end < 2 * store->rank; end++) {
        Affine limit = end % 2 ? store->reach[end / 2].high : store->reach[end / 2].low;
        VEC_EACH (term, limit.terms)
            VEC_EACH (scale, term->scales)
                VEC_PUSH(plan->arena, &unknowns, *scale);
    }
    const Unit *unit = unit_of_one_life(&work->checker.context->options, store->array->symbol);
    if (!store->fills_reach || !unknowns.count || !unit)
        return store->fills_reach && !unknowns.count;
    // A construct gives its names other values each time that it is entered.
    ExprList variables = {0};
    VEC_EACH (unknown, unknowns)
        add_variables_in(plan->arena, *unknown, &variables);
    VEC_EACH (variable, variables)
        if (!expr_root_symbol(*variable)->owner->unit &&
            expr_root_symbol(*variable)->owner->kind != SCOPE_MODULE)
            return false;
    VEC_EACH (step, flow_of_unit(&work->effects, unit)->steps)
        if ((*step)->expr == store->expr)
            return keeps_value_after(plan->arena, unit, *step, unknowns);
    return false;
}

void note_supplied_reads(Fuser *fuser, const Plan *plan) {
    VEC_EACH (part, plan->parts)
        VEC_EACH (use, part->uses) {
            if (!is_of_dropped_store(use))
                continue;
            WorkArray *known = map_get(&fuser->work_arrays, use->reference->array->symbol);
            map_put(fuser->builder.arena, &known->supplied, use->reference->expr,
                    plan->parts.items[0].member->stmt);
            known->has_uncovered_read |= use->supplier && !use->is_covered;
        }
}

static bool has_other_reader(const WorkArray *known) {
    VEC_EACH (read, known->reads) {
        const Stmt *nest = (*read)->expr ? map_get(&known->supplied, (*read)->expr) : NULL;
        if (!nest || (known->has_uncovered_read && nest != known->supplied.entries.items[0].value))
            return true;
    }
    return false;
}

bool revive_work_arrays(Fuser *fuser) {
    bool any = false;
    VEC_EACH (entry, fuser->work_arrays.entries) {
        WorkArray *known = entry->value;
        bool revives = known->may_be_dead && has_other_reader(known);
        *known = (WorkArray){known->may_be_dead && !revives, .reads = known->reads};
        any |= revives;
    }
    return any;
}
