// Decides whether a loop kernel's iterations can run at once, given the scalars that it assigns.
// arrays.c does the same for arrays.
//
// A read depends on an earlier iteration if a path from the start of the body reaches it without
// an assignment, and the tests on that path leave some iteration free to assign the variable.
//
//     if (a(i) > 0) t = 1                 A sound program may never take such a path, so where
//     if (a(i) <= 0) t = 2                assignments come before the read, as here, the loop stays
//     b(i) = t                            parallel and the read is checked as it runs.
//
// If the check fails, a loop that reads nothing that it stores runs again in order. Any other has
// lost its input, so it stops the program. A loop that plainly carries a value runs in order.
#include "codegen/nest/analysis.h"
#include "codegen/nest/passes/arrays.h"
#include "frontend/effects/paths.h"
#include "frontend/sema/rules/host_data.h"

static bool is_one(const Expr *expr) {
    int64_t value;
    return expr_integer_value(expr, &value) && value == 1;
}

bool is_meant_for_one_thread(const Nest *nest) {
    bool has_one_iteration = true;
    VEC_EACH (loop, nest->loops)
        has_one_iteration &= expr_same(loop->control.first, loop->control.last);
    return has_one_iteration || (is_one(nest->launch.grid[0]) && is_one(nest->launch.block[0]));
}

void run_in_order(Nest *nest, Location at, const char *cause, const char *advice) {
    Context *context = nest->analysis->checker.context;
    if (nest->order != LOOP_IN_ORDER && !is_meant_for_one_thread(nest)) {
        diag_warning(context, at, "this loop kernel runs in one thread, since %s", cause);
        diag_note(context, NOWHERE, "%s", advice);
    }
    nest->order = LOOP_IN_ORDER;
    nest->can_run_in_order = true;
}

void carry_in_order(Nest *nest, const Step *read) {
    Checker *checker = &nest->analysis->checker;
    const Expr *named = read->expr ? read->expr : read->data;
    run_in_order(nest, read->expr ? named->span.location : read->stmt->span.location,
                 arena_format(ARENA_OF(checker),
                              "%s carries a value from one iteration to the next",
                              describe_expr(checker, named)),
                 "for the iterations to run at once, a reduction must be used in nothing but its "
                 "own update, and each must assign any other scalar before it reads it");
}

// ---- Reads that may need an earlier iteration ----

bool is_known_write(const Analysis *analysis, const Step *step) {
    return step_writes(step) && !step->is_presumed &&
           step->index >= iteration_steps(analysis).begin;
}

// The nearest outcomes that the step needs of tests that are the same in all iterations.
static StepList invariant_guards(const Analysis *analysis, const Step *step) {
    enum { MOST_GUARDS = 16 };
    StepList guards = {0};
    for (; !is_unconditional(analysis, step) && guards.count < MOST_GUARDS; step = step->guard)
        if (!first_variant_step(&analysis->changes, step->guard->test->reads))
            VEC_PUSH(ARENA_OF(&analysis->checker), &guards, (Step *)step->guard);
    return guards;
}

static bool may_follow_other_write(const Analysis *analysis, const Datum *datum, const Reach *reach,
                                   const Step *read) {
    VEC_EACH (write, datum->steps) {
        if (!is_known_write(analysis, *write) || !expr_same((*write)->data, reach->data))
            continue;
        StepList given = invariant_guards(analysis, *write);
        if (!given.count || paths_are_feasible(reach, read, given))
            return true;
    }
    return false;
}

// `part` is what some write assigns.
static void find_carries_of(Analysis *analysis, Datum *datum, Expr *part, CarryList *carries) {
    Arena *arena = ARENA_OF(&analysis->checker);
    const Extent *body = analysis->innermost;
    Reach reach = {analysis->flow,
                   {(Step **)&body->body_start, 1, 1},
                   body->body_end,
                   part,
                   .subscripts = host_can_locate(arena, &analysis->changes, part)
                                     ? SUBSCRIPTS_ARE_FIXED
                                     : SUBSCRIPTS_MAY_CHANGE};
    paths_search(arena, &reach);
    VEC_EACH (item, reach.reached) {
        Step *step = *item;
        bool is_own_read = step->kind == STEP_READ &&
                           designator_covers(datum->key, step->data, SUBSCRIPTS_ARE_FIXED);
        if (!(is_own_read || step == reach.limit) ||
            !paths_are_feasible(&reach, step, (StepList){0}))
            continue;
        if (!is_own_read)
            datum->is_always_assigned = false;
        else if (!may_follow_other_write(analysis, datum, &reach, step))
            datum->needs_first_value = true;
        else
            VEC_PUSH(arena, carries, (Carry){step, paths_doubt(arena, &reach, step)});
    }
}

CarryList find_carries(Analysis *analysis, Datum *datum) {
    CarryList carries = {0};
    ExprList parts = {0};
    datum->is_always_assigned = true;
    VEC_EACH (write, datum->steps) {
        bool is_new = is_known_write(analysis, *write);
        VEC_EACH (part, parts)
            is_new = is_new && !expr_same(*part, (*write)->data);
        if (!is_new)
            continue;
        VEC_PUSH(ARENA_OF(&analysis->checker), &parts, (*write)->data);
        find_carries_of(analysis, datum, (*write)->data, &carries);
    }
    return carries;
}

// ---- Whether the loop can run twice ----

static bool is_threads_own(const Analysis *analysis, const Step *step) {
    VEC_EACH (datum, analysis->device_data)
        if (datum->variable && designator_covers(datum->key, step->data, SUBSCRIPTS_ARE_FIXED))
            return true;
    const Symbol *root = expr_root_symbol(step->data);
    bool leads_elsewhere = goes_through_pointer(step->data) || root->cray_pointer;
    return host_is_out_of_reach(step->data) && !(is_of_device_code(root) && leads_elsewhere);
}

static bool can_run_again(const Nest *nest) {
    const Analysis *analysis = nest->analysis;
    VEC_EACH (variable, nest->variables)
        if ((*variable)->may_be_aliased)
            return false;
    ExprList loaded = {0}, stored = {0};
    STEPS_EACH (step, analysis->flow, analysis->outermost->all)
        if (step_accesses(step) && !is_threads_own(analysis, step))
            VEC_PUSH(ARENA_OF(&analysis->checker), step_writes(step) ? &stored : &loaded,
                     step->data);
    VEC_EACH (store, stored)
        VEC_EACH (load, loaded)
            if (may_overlap(*store, *load))
                return false;
    return !analysis->changes.has_side_effect;
}

static bool stores_last(const Nest *nest) {
    const Analysis *analysis = nest->analysis;
    const Step *store = NULL;
    STEPS_EACH (step, analysis->flow, iteration_steps(analysis)) {
        if (store && step_accesses(step))
            return false;
        if (step_writes(step) && !is_threads_own(analysis, step))
            store = step;
        VEC_EACH (next, step->next)
            if (store && (*next)->index <= store->index) // a DO WHILE, or a jump back
                return false;
    }
    // Whatever an iteration reads before it might also be used after it.
    VEC_EACH (variable, nest->variables)
        if (store && (*variable)->combiner)
            return false;
    return !analysis->changes.has_side_effect &&
           !(store && (store->data->rank || store->is_by_callee));
}

// ---- Each datum ----

static bool is_written_after(const Datum *datum, const Step *read) {
    VEC_EACH (step, datum->steps)
        if (step_writes(*step) && (*step)->index > read->index)
            return true;
    return false;
}

// The index of the last step that assigns a value that only a later iteration could read, or -1.
static int last_write_left(const Analysis *analysis, const Datum *datum) {
    for (int i = datum->steps.count - 1; i >= 0; i--) {
        Step **write = &datum->steps.items[i];
        if (!step_writes(*write))
            continue;
        Reach reach = {analysis->flow,
                       {write, 1, 1},
                       analysis->innermost->body_end,
                       datum->key,
                       .subscripts = SUBSCRIPTS_ARE_FIXED};
        paths_search(ARENA_OF(&analysis->checker), &reach);
        if (reach.reached.count == 1 && reach.reached.items[0] == reach.limit)
            return (*write)->index;
    }
    return -1;
}

static bool can_check(const Analysis *analysis, const Datum *datum, const Carry *carry,
                      int last_left) {
    const Step *read = carry->read;
    if (read->is_presumed)
        return false;
    if (read->original)
        return expr_same(read->data, datum->key) && can_be_poisoned(datum);
    if (!read->expr)
        return false;
    // The variable counts as assigned from the start of a loop over it.
    if (read->stmt->kind == STMT_DO)
        VEC_EACH (control, read->stmt->loop.controls)
            if (expr_same(control->variable, read->expr))
                return false;
    if (carry->doubt == DOUBT_MANY_PATHS)
        return analysis->can_run_again || read->index > last_left;
    return carry->doubt == DOUBT_ONE_ARM && !is_written_after(datum, read) &&
           analysis->can_run_again;
}

// An operand is evaluated again for the check, so it must only read.
static void add_provisos(const Analysis *analysis, const Step *read, CheckedRead *check) {
    for (const Step *guard = read->guard; guard && guard->test->kind == TEST_OF_OPERAND;
         guard = guard->guard) {
        bool only_reads = true;
        STEPS_EACH (step, analysis->flow, guard->test->reads)
            only_reads &= step->kind <= STEP_READ;
        if (only_reads)
            VEC_PUSH(ARENA_OF(&analysis->checker), &check->provisos,
                     (Proviso){guard->test->condition, guard->holds, NULL});
    }
}

static void add_check(Nest *nest, LoopVariable *variable, const Carry *carry) {
    Analysis *analysis = nest->analysis;
    Arena *arena = ARENA_OF(&analysis->checker);
    Step *read = carry->read;
    CheckedRead *check = ARENA_NEW(arena, CheckedRead);
    if (read->original) {
        variable->is_poisoned = true;
    } else {
        check->variable = variable;
        variable->is_checked = true;
        add_provisos(analysis, read, check);
    }
    if (read->original)
        map_put(arena, &analysis->checker.program->checked_reads, read->original->expr, check);
    else
        map_put(arena, &nest->checked_reads, read->expr, check);
    // After a single IF the older value is likely to be wanted, so an earlier loop must supply it.
    read->is_checked = carry->doubt == DOUBT_MANY_PATHS;
}

static void examine_host_datum(Nest *nest, Datum *datum) {
    datum->carries = find_carries(nest->analysis, datum);
    int last_left = datum->carries.count ? last_write_left(nest->analysis, datum) : -1;
    VEC_EACH (carry, datum->carries)
        if (!can_check(nest->analysis, datum, carry, last_left) || !track_assignments(nest, datum))
            carry_in_order(nest, carry->read);
}

// A GPU has no atomics for a thread's stack, and only the optimiser makes plain code of them.
static void keep_atomics_off_stack(Nest *nest) {
    const Analysis *analysis = nest->analysis;
    if (analysis->checker.context->options.optimization || !analysis->changes.has_side_effect)
        return;
    VEC_EACH (group, analysis->groups)
        VEC_EACH (step, group->datum.steps)
            if (group->datum.variable && step_writes(*step) && (*step)->is_by_callee)
                group->datum.variable->may_be_aliased = true;
}

void find_carried_values(Work *work, Nest *nest) {
    Analysis *analysis = nest->analysis;
    nest->stores_last = stores_last(nest);
    VEC_EACH (group, analysis->groups)
        if (group->source->rank && !host_is_out_of_reach(group->source))
            examine_device_array(work, nest, group);
    VEC_EACH (datum, analysis->device_data)
        if (!datum->variable)
            examine_device_scalar(nest, datum);
    analysis->can_run_again = can_run_again(nest);
    VEC_EACH (group, analysis->groups) {
        const LoopVariable *variable = group->datum.variable;
        if (!variable || !variable->is_changed || variable->combiner)
            continue;
        if (group->source->rank)
            examine_host_array(work, nest, &group->datum);
        else
            examine_host_datum(nest, &group->datum);
    }
    if (nest->order == LOOP_IN_ORDER) {
        keep_atomics_off_stack(nest);
        return;
    }
    VEC_EACH (group, analysis->groups)
        if (group->datum.variable)
            VEC_EACH (carry, group->datum.carries)
                add_check(nest, group->datum.variable, carry);
    bool has_checks = false;
    VEC_EACH (variable, nest->variables)
        has_checks |= (*variable)->is_checked;
    if (has_checks)
        nest->order = analysis->can_run_again ? LOOP_SPECULATIVE : LOOP_CHECKED;
    nest->can_run_in_order |= nest->order == LOOP_SPECULATIVE;
}

void assume_carried_values(Work *work, Nest *nest) {
    (void)work;
    bool may_carry = false;
    VEC_EACH (variable, nest->variables) {
        may_carry |= (*variable)->is_changed && !(*variable)->combiner;
        (*variable)->reads_first_value = true;
    }
    VEC_EACH (datum, nest->analysis->device_data)
        may_carry |= !datum->variable;
    VEC_EACH (group, nest->analysis->groups)
        may_carry |= group->source->rank && group->datum.declared && !group->datum.variable;
    if (!may_carry)
        return;
    nest->order = LOOP_IN_ORDER;
    nest->can_run_in_order = true;
    keep_atomics_off_stack(nest);
}
