// Finds the variables from outside a loop kernel that it assigns, which of them are reductions, and
// which may be other names for each other.
#include "codegen/nest/analysis.h"
#include "codegen/nest/passes/arrays.h"
#include "frontend/effects/paths.h"
#include "frontend/effects/updates.h"
#include "frontend/sema/rules/host_data.h"

static bool is_index(const Nest *nest, const Expr *data) {
    VEC_EACH (loop, nest->loops)
        if (expr_same(flow_resolve(ARENA_OF(&nest->analysis->checker), loop->control.variable),
                      data))
            return true;
    return false;
}

static bool is_host_datum(const Nest *nest, const Datum *datum) {
    return expr_is_variable(datum->key) && host_is_out_of_reach(datum->key) &&
           !is_index(nest, datum->key);
}

// The host evaluates the limits of the mapped loops.
static bool is_in_heading(const Analysis *analysis, const Step *step) {
    VEC_EACH (level, analysis->levels) {
        const Extent *extent = map_get(&analysis->flow->extents, level->loop);
        if (step->index >= extent->heading.begin && step->index < extent->heading.end)
            return true;
    }
    return false;
}

static void collect_steps(Analysis *analysis, Datum *datum) {
    STEPS_EACH (step, analysis->flow, analysis->outermost->all)
        if (step_accesses(step) &&
            designator_covers(datum->key, step->data, SUBSCRIPTS_ARE_FIXED) &&
            !is_in_heading(analysis, step))
            VEC_PUSH(ARENA_OF(&analysis->checker), &datum->steps, step);
}

static bool is_written(const Datum *datum) {
    VEC_EACH (step, datum->steps)
        if (step_writes(*step))
            return true;
    return false;
}

LoopVariable *add_loop_variable(Nest *nest, Datum *datum) {
    Checker *checker = &nest->analysis->checker;
    const Expr *named = datum->steps.count && datum->steps.items[0]->expr && !datum->key->rank
                            ? datum->steps.items[0]->expr
                            : datum->key;
    LoopVariable *variable = datum->variable = ARENA_NEW(ARENA_OF(checker), LoopVariable);
    *variable = (LoopVariable){.name = describe_expr(checker, named),
                               .location = named->span.location,
                               .is_changed = is_written(datum)};
    VEC_PUSH(ARENA_OF(checker), &nest->variables, variable);
    return variable;
}

// ---- Reductions ----

static Combiner combiner_of_clause(Checker *checker, const Clause *clause, const Expr *variable) {
    Combiner combiner = combiner_spelled(clause->operation);
    Location at = variable->span.location;
    if (!combiner)
        diag_error(checker->context, at, "'%s' is not an operation for a reduction",
                   clause->operation);
    else if (!expr_is_variable(variable) || (variable->rank && !array_can_be_reduced(variable)))
        diag_error(
            checker->context, at,
            "%s must be a scalar variable, or a small array of constant size, to take a reduction",
            describe_expr(checker, variable));
    else if (!combiner_suits(combiner, variable->type))
        diag_error(checker->context, at, "%s is %s, so it cannot be reduced with '%s'",
                   describe_expr(checker, variable), type_text(checker->context, variable->type),
                   clause->operation);
    else
        return combiner;
    return COMBINE_NONE;
}

static void declare_reduction(Analysis *analysis, const Clause *clause, Expr *variable) {
    Combiner combiner = combiner_of_clause(&analysis->checker, clause, variable);
    const Expr *key = flow_resolve(ARENA_OF(&analysis->checker), variable);
    VEC_EACH (group, analysis->groups)
        if (expr_same(group->datum.key, key))
            group->datum.declared = combiner;
    VEC_EACH (datum, analysis->device_data)
        if (expr_same(datum->key, key))
            datum->declared = combiner;
}

static bool is_whole_or_elements(const Expr *data, const Expr *variable) {
    return expr_same(data, variable) ||
           (data->kind == EXPR_SUBSCRIPT && expr_same(data->subscript.base, variable));
}

// A thread's partial result is never absent, so a callee must not be left to ask.
Combiner combiner_of_datum(const Datum *datum) {
    if (datum->declared || !datum->steps.count)
        return datum->declared;
    if (datum->key->rank && !array_can_be_reduced(datum->key))
        return COMBINE_NONE;
    Combiner combiner = datum->steps.items[0]->combiner;
    bool is_optional = SYMBOL_HAS(expr_root_symbol(datum->key), OPTIONAL);
    VEC_EACH (step, datum->steps)
        if ((*step)->combiner != combiner || !is_whole_or_elements((*step)->data, datum->key) ||
            (is_optional && (*step)->is_by_callee))
            return COMBINE_NONE;
    return combiner;
}

void set_combiner(LoopVariable *variable, const Datum *datum) {
    variable->combiner = combiner_of_datum(datum);
    variable->is_updated_by_test =
        variable->combiner == COMBINE_MAX || variable->combiner == COMBINE_MIN;
    VEC_EACH (step, datum->steps)
        if (step_writes(*step) && update_in((*step)->stmt).combiner)
            variable->is_updated_by_test = false;
}

// ---- Device data ----

static void find_device_data(Analysis *analysis) {
    Arena *arena = ARENA_OF(&analysis->checker);
    STEPS_EACH (step, analysis->flow, iteration_steps(analysis)) {
        if (!step_writes(step) || step->data->rank || host_is_out_of_reach(step->data) ||
            is_of_device_code(expr_root_symbol(step->data)) ||
            SYMBOL_HAS(expr_root_symbol(step->data), VOLATILE) ||
            !host_can_locate(arena, &analysis->changes, step->data))
            continue;
        bool is_known = false;
        VEC_EACH (datum, analysis->device_data)
            is_known |= expr_same(datum->key, step->data);
        if (is_known)
            continue;
        VEC_PUSH(arena, &analysis->device_data, (Datum){.key = step->data});
        collect_steps(analysis, &VEC_LAST(analysis->device_data));
    }
}

bool can_leave_device_memory(const Analysis *analysis, const Datum *datum) {
    Arena *arena = ARENA_OF(&analysis->checker);
    const Symbol *root = expr_root_symbol(datum->key);
    VEC_EACH (step, datum->steps)
        if (!(*step)->expr || is_of_device_code(expr_root_symbol((*step)->expr)) ||
            !expr_same(flow_resolve(arena, (*step)->expr), datum->key))
            return false;
    Combiner combiner = combiner_of_datum(datum);
    STEPS_EACH (step, analysis->flow, analysis->outermost->all)
        if (step_accesses(step) && expr_root_symbol(step->data) == root &&
            !expr_same(step->data, datum->key) && data_meet(step->data, datum->key) &&
            !(combiner && step->combiner && host_can_locate(arena, &analysis->changes, step->data)))
            return false;
    return true;
}

// ---- Aliases ----

static void find_aliases(Nest *nest, Datum *changed) {
    VEC_EACH (group, nest->analysis->groups) {
        Datum *other = &group->datum;
        if (other == changed || !is_host_datum(nest, other) || !data_meet(changed->key, other->key))
            continue;
        if (!other->variable)
            add_loop_variable(nest, other);
        changed->variable->may_be_aliased = other->variable->may_be_aliased = true;
        nest->can_run_in_order = true;
    }
}

void find_variables(Nest *nest) {
    Analysis *analysis = nest->analysis;
    VEC_EACH (group, analysis->groups)
        if (expr_is_variable(group->datum.key))
            collect_steps(analysis, &group->datum);
    find_device_data(analysis);
    VEC_EACH (clause, nest->reductions)
        VEC_EACH (variable, clause->variables)
            declare_reduction(analysis, clause, *variable);
    VEC_EACH (group, analysis->groups)
        if (is_host_datum(nest, &group->datum) && is_written(&group->datum))
            set_combiner(add_loop_variable(nest, &group->datum), &group->datum);
    VEC_EACH (datum, analysis->device_data)
        if (combiner_of_datum(datum) && !is_index(nest, datum->key) &&
            can_leave_device_memory(analysis, datum))
            set_combiner(add_loop_variable(nest, datum), datum);
    VEC_EACH (group, analysis->groups)
        if (group->datum.variable && group->datum.variable->is_changed)
            find_aliases(nest, &group->datum);
    VEC_EACH (group, analysis->groups)
        if (group->source->rank && host_is_out_of_reach(group->source))
            check_host_array(nest, group);
}
