// Decides where a device scalar lives while a loop kernel assigns it, if it is not a reduction.
//
//     if (a(i) < 0) bad = 1               In place: no order of the stores changes the result.
//     t = a(i)**2; b(i) = t               In each thread, and the last value is stored afterwards.
//     if (i == 1) s = 2; b(i) = s         In place, and the loop runs in one thread.
//
// The directive vouches for the elements of arrays, and atomics ask for any order. So those stay in
// place unless many iterations plainly update them.
#include "codegen/nest/analysis.h"
#include "frontend/sema/rules/host_data.h"

// ---- Steps that one iteration takes ----

static bool is_same_in_all_iterations(Analysis *analysis, const Expr *expr) {
    return !expr || (expr->kind == EXPR_VARIABLE && !may_change(&analysis->changes, expr)) ||
           host_can_compute(ARENA_OF(&analysis->checker), &analysis->changes, (Expr *)expr);
}

// The equality by which the condition fixes the index, as `i == 1 .and. j == n` does for each of
// the two. It has no `left` if there is none.
static Relation fixing_in(Analysis *analysis, const Expr *index, const Expr *condition,
                          bool holds) {
    bool is_operation = condition && condition->kind == EXPR_OPERATION;
    if (is_operation && condition->operation.op == OP_PARENTHESES)
        return fixing_in(analysis, index, condition->operation.left, holds);
    if (is_operation && condition->operation.op == (holds ? OP_AND : OP_OR)) {
        Relation first = fixing_in(analysis, index, condition->operation.left, holds);
        return first.left ? first : fixing_in(analysis, index, condition->operation.right, holds);
    }
    Relation relation = relation_of(condition);
    if (relation.left && !expr_same(relation.left, index))
        relation = relation_reversed(relation);
    bool fixes = expr_same(relation.left, index) && relation.low == relation.high &&
                 holds != relation.is_negated &&
                 is_same_in_all_iterations(analysis, relation.right);
    return fixes ? relation : (Relation){0};
}

static Relation fixing_of(Analysis *analysis, const Expr *index, const Step *step) {
    Relation fixing = {0};
    for (; !fixing.left && !is_unconditional(analysis, step); step = step->guard)
        fixing = fixing_in(analysis, index, step->guard->test->condition, step->guard->holds);
    return fixing;
}

static bool are_in_one_iteration(const Nest *nest, const Step *a, const Step *b) {
    VEC_EACH (loop, nest->loops) {
        if (expr_same(loop->control.first, loop->control.last))
            continue;
        Relation of_a = fixing_of(nest->analysis, loop->control.variable, a);
        Relation of_b = fixing_of(nest->analysis, loop->control.variable, b);
        if (!of_a.left || !of_b.left || of_a.low != of_b.low || !expr_same(of_a.right, of_b.right))
            return false;
    }
    return true;
}

// ---- Flags ----

// Whether the statement that reads the flag, with all that it may jump past, only sets the flag.
static bool decides_only_itself(const Analysis *analysis, const Datum *flag, const Step *read) {
    const Extent *extent = map_get(&analysis->flow->extents, read->stmt);
    StepRange own = extent ? extent->all : iteration_steps(analysis), decided = own;
    STEPS_EACH (step, analysis->flow, own)
        VEC_EACH (next, step->next)
            if ((*next)->index < own.begin || (*next)->index > own.end)
                decided = iteration_steps(analysis);
    STEPS_EACH (step, analysis->flow, decided)
        if (step->kind >= STEP_SIDE_EFFECT ||
            (step_writes(step) && !expr_same(step->data, flag->key)))
            return false;
    return true;
}

// With one constant, the first iteration to store it has seen what it would in the serial loop.
static bool is_flag(const Analysis *analysis, const Datum *datum) {
    const Expr *constant = NULL;
    VEC_EACH (item, datum->steps) {
        const Step *step = *item;
        if (step->kind == STEP_READ && !decides_only_itself(analysis, datum, step))
            return false;
        if (step->kind == STEP_READ)
            continue;
        constant = constant ?: step->stored;
        if (!step->stored || !expr_same(step->stored, constant))
            return false;
    }
    return true;
}

// ---- The decision ----

// An atomic, or a procedure whose body is not known, may need the variable itself.
static bool can_be_private(const Analysis *analysis, const Datum *datum) {
    const Symbol *root = expr_root_symbol(datum->key);
    bool is_passed = may_have_alias(datum->key);
    VEC_EACH (step, datum->steps)
        is_passed |= (*step)->kind == STEP_MAY_WRITE;
    STEPS_EACH (step, analysis->flow, analysis->outermost->all)
        if ((is_passed && step->kind >= STEP_SIDE_EFFECT) ||
            (step->may_use_globals && root->owner->kind == SCOPE_MODULE))
            return false;
    return !SYMBOL_HAS(root, OPTIONAL) && can_leave_device_memory(analysis, datum);
}

// For a datum that each iteration assigns before it reads it. Returns false if it cannot.
static bool make_private(Nest *nest, Datum *datum) {
    if (datum->needs_first_value || !can_be_private(nest->analysis, datum) ||
        !(datum->is_always_assigned || has_plain_assignments(datum)))
        return false;
    add_loop_variable(nest, datum)->last_value =
        datum->is_always_assigned ? LAST_VALUE_OF_LAST_ITERATION : LAST_VALUE_OF_LAST_ASSIGNMENT;
    return datum->is_always_assigned || track_assignments(nest, datum);
}

void share_in_order(Nest *nest, const Datum *datum) {
    Checker *checker = &nest->analysis->checker;
    run_in_order(nest, nest->analysis->statement->span.location,
                 arena_format(ARENA_OF(checker), "its iterations must share %s",
                              describe_expr(checker, datum->key)),
                 "give the loop a variable of its own, and pass that to its callees");
}

// Whether many iterations may store different values, with nothing to keep them apart.
static bool is_contended(const Nest *nest, const Step *write) {
    if (is_unconditional(nest->analysis, write) && write->kind == STEP_WRITE)
        return true;
    return !write->stored && !write->may_be_atomic && !are_in_one_iteration(nest, write, write);
}

// An element that is assigned under a condition is taken to be so once, as at a boundary.
static void examine_vouched(Nest *nest, Datum *datum, bool is_element) {
    bool may_race = false;
    VEC_EACH (step, datum->steps)
        may_race |= is_known_write(nest->analysis, *step) && is_contended(nest, *step);
    CarryList carries = find_carries(nest->analysis, datum);
    VEC_EACH (carry, carries)
        if (may_race && (carry->doubt != DOUBT_MANY_PATHS || datum->is_always_assigned))
            carry_in_order(nest, carry->read);
    if (!carries.count && datum->is_always_assigned && !make_private(nest, datum) && !is_element)
        share_in_order(nest, datum);
}

void examine_device_scalar(Nest *nest, Datum *datum) {
    Analysis *analysis = nest->analysis;
    bool is_read = false, is_written = false, is_atomic = false;
    bool is_confined = true;
    VEC_EACH (step, datum->steps) {
        is_read |= (*step)->kind == STEP_READ;
        is_written |= is_known_write(analysis, *step);
        is_atomic |= is_known_write(analysis, *step) && (*step)->may_be_atomic;
        is_confined &= are_in_one_iteration(nest, *step, datum->steps.items[0]);
    }
    if (!is_written || is_confined || is_meant_for_one_thread(nest) || is_flag(analysis, datum))
        return;
    bool is_element = datum->key->kind == EXPR_SUBSCRIPT;
    if (is_element || is_atomic) {
        if (is_read)
            examine_vouched(nest, datum, is_element);
        return;
    }
    CarryList carries = find_carries(analysis, datum);
    if (carries.count)
        carry_in_order(nest, carries.items[0].read);
    else if (!make_private(nest, datum))
        share_in_order(nest, datum);
}
